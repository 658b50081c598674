//! The methods of the `factory` feature.

use thresh_factory::{AcpRequest, AcpResponse, CheckRequest, StepRequest, WorkflowActions, WorkflowEvent};

use crate::Router;
use crate::protocol::methods;

methods! {
    engine {
        "factory/step": StepRequest => WorkflowActions,
        "factory/check": CheckRequest => WorkflowEvent,
        "factory/acp": AcpRequest => AcpResponse,
    }
    host {
    }
}

pub(super) fn register_routes(router: &mut Router) {
    router.add_method(thresh_factory::run_step);
    router.add_method(thresh_factory::run_check);
    router.add_method(thresh_factory::run_acp_prompt);
    router.add_completions("feature-factory", |_| thresh_factory::list_subcommands());
    router.add_completions("ff-phase", thresh_factory::list_phase_names);
}
