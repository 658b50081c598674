//! The methods of the `web` feature.

use thresh_host::SearchPin;
use thresh_host::credentials::{CredentialQuery, StoredCredential};
use thresh_web::FetchDetails;

use crate::Router;
use crate::host::session_store::ReadSearchPin;
use crate::protocol::methods;

methods! {
    engine {}
    host {
        "web/credential": CredentialQuery => StoredCredential,
        "web/pin": SearchPin => (),
        "web/pinned": ReadSearchPin => Option<SearchPin>,
        // Declared only to generate its type.
        "web/details": FetchDetails => (),
    }
}

pub(super) fn register_routes(router: &mut Router) {
    std::sync::LazyLock::force(&thresh_web::convert::PROGRAM);
    router.add_tool("web_search", thresh_web::run_search_tool);
    router.add_tool("web_fetch", thresh_web::run_fetch_tool);
    router.add_command("search", thresh_web::run_search_command);
    router.add_completions("search", |_| thresh_web::list_search_completions());
}
