//! Wires the features into the engine.

pub(crate) fn run() {
    let mut router = thresh_pi::create_router();
    router.observe_calls(|call| thresh_pi::install_logger(&call.session.agent_dir));
    crate::doctor::register(&mut router);
    thresh_pi::serve(router, std::io::stdin().lock(), std::io::stdout());
    thresh_output::remove_temporary();
}
