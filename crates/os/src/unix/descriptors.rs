//! Closing file descriptors without `close_range`.
#![allow(unsafe_code)]

/// Closes every descriptor from 1 up, with one system call each.
pub(super) fn close_descriptors() {
    const MAX_DESCRIPTOR: libc::c_int = 1 << 16;
    // SAFETY: the supervisor uses none of them again.
    unsafe { (1..libc::getdtablesize().min(MAX_DESCRIPTOR)).for_each(|descriptor| _ = libc::close(descriptor)) }
}
