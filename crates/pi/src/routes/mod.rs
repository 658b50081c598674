//! Connects each method of the adapter to a feature.

pub(crate) mod context;
pub(crate) mod curation;
pub(crate) mod doctor;
pub(crate) mod expand;
pub(crate) mod factory;
pub(crate) mod quota;
pub(crate) mod subagents;
pub(crate) mod views;
pub(crate) mod web;

use thresh_host::Feature;

use crate::Router;

pub fn list_features() -> [Feature; 8] {
    [
        thresh_curation::define_expand_feature(),
        thresh_curation::define_curation_feature(),
        thresh_context::describe_feature(),
        thresh_subagents::describe_feature(),
        thresh_web::describe_feature(),
        thresh_quota::describe_feature(),
        thresh_factory::describe_feature(),
        thresh_host::doctor::feature(),
    ]
}

/// Creates a router with the handlers of every feature.
pub fn create_router() -> Router {
    let mut router = Router::default();
    let context_manager = std::sync::Arc::new(thresh_context::ContextManager::default());
    curation::register_routes(&mut router, &context_manager);
    context::register_routes(&mut router, &context_manager);
    let subagent_state = std::sync::Arc::new(thresh_subagents::Subagents::default());
    views::register_routes(&mut router, &context_manager, subagent_state.clone());
    subagents::register_routes(&mut router, subagent_state);
    web::register_routes(&mut router);
    quota::register_routes(&mut router);
    factory::register_routes(&mut router);
    router
}
