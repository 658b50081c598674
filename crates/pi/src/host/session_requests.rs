//! The inputs of the adapter methods that `curation` and `expand` call.

use serde::Serialize;
use ts_rs::TS;

#[derive(Serialize, TS)]
pub(crate) struct ReadLog {
    pub start: usize,
}

#[derive(Serialize, TS)]
pub(crate) struct FindPageCursor {
    pub id: String,
}

#[derive(Serialize, TS)]
pub(crate) struct ApplyResultHooks {
    pub text: String,
}
