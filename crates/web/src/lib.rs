//! Web search and fetch.
//!
//! [`search_web`] selects a backend, falls back to DuckDuckGo, and renders all results in one format.
//! [`fetch_url`] downloads a URL through the address filter, converts it to text in a child process, and selects the
//! lines that match an intent. [`run_search_tool`] and [`run_fetch_tool`] expose them to the model.

mod claude;
mod fetch;
mod notice;
mod search;
mod settings;
mod tools;
mod usage;

pub use fetch::{FetchDetails, FetchedPage, convert, fetch_url};
pub use search::{describe_backends, list_search_completions, run_search_command, search_web};
pub use settings::WebSettings;
pub use tools::{describe_feature, run_fetch_tool, run_search_tool};
