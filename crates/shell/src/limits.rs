//! The limits that keep time and memory linear in the length of a command.

/// A longer command is not parsed. Linux limits the argument of `bash -c` to half of this.
pub const MAX_COMMAND_BYTES: usize = 256 * 1024;
/// Nested groups, substitutions, wrappers and `sh -c` scripts.
pub const MAX_DEPTH: usize = 24;
/// Fields that one word expands to, through braces and loop variables.
pub const MAX_FIELDS: usize = 256;
/// Bytes that all expansions and nested scripts of one command produce.
pub const MAX_EXPANDED_BYTES: usize = 8 * MAX_COMMAND_BYTES;
/// Successive `cd` commands that a relative path depends on.
pub const MAX_DIRECTORY_CHANGES: usize = 64;
/// Paths that one glob pattern resolves to.
pub const MAX_GLOB_MATCHES: usize = 1000;
/// Directory entries that one glob pattern is compared with.
pub const MAX_GLOB_ENTRIES: usize = 50_000;
