//! The methods of the `quota` feature.

use crate::Router;
use crate::protocol::methods;

methods! {
    engine {}
    host {}
}

pub(super) fn register_routes(router: &mut Router) {
    router.add_command("usage", |call, provider| thresh_quota::run_usage_command(call, provider).map(Some));
    router.add_completions("usage", |_| thresh_quota::list_usage_completions());
}
