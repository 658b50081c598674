//! Agent files, phase files, OpenCode's agents and a phase's final message.
#![no_main]

use thresh_factory::{deploy, phases, verdict};
use thresh_host::definitions::parse;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = parse::<()>("scout", text);
    if let Ok(phase) = parse::<phases::PhaseKeys>("building", text) {
        let _ = phases::expand_instructions(&phase);
    }
    let _ = deploy::convert_opencode("building", text);
    verdict::parse_response(text, true);
});
