//! JSON-RPC 2.0 over standard input and output, one message per line.

mod admission;
pub(crate) mod server;
#[cfg(test)]
mod tests;
