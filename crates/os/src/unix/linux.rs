//! Linux reparents every orphan of the tree to the supervisor, so repeatedly killing its children kills the tree.
#![allow(unsafe_code)]

use libc::{c_uint, c_ulong, pid_t};

pub(super) fn adopt_orphans() {
    // SAFETY: the name is a C string that outlives the call.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as c_ulong);
        libc::prctl(libc::PR_SET_NAME, c"thresh-keeper".as_ptr());
    }
}

/// Makes the kernel send SIGTERM to the program if the supervisor dies.
pub(super) fn set_parent_death_signal() {
    // SAFETY: it takes no pointers.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM as c_ulong) };
}

pub(super) fn close_descriptors_except_stdin() {
    // SAFETY: the supervisor uses none of the descriptors again.
    if unsafe { libc::syscall(libc::SYS_close_range, 1 as c_uint, c_uint::MAX, 0 as c_uint) } != 0 {
        super::descriptors::close_descriptors();
    }
}

pub(super) struct Descendants;

impl Descendants {
    pub(super) fn capture() -> Self {
        Self
    }

    /// Calls `visit` for each current child of the supervisor, up to a few hundred.
    pub(super) fn for_each_pid(&self, visit: impl FnMut(pid_t)) {
        let mut buffer = [0u8; 4096];
        // SAFETY: the path is a C string, and `read` is given the buffer's own length.
        let length = unsafe {
            let file = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
            let length = libc::read(file, buffer.as_mut_ptr().cast(), buffer.len());
            libc::close(file);
            length
        };
        let list = buffer.get(..length.max(0) as usize).and_then(|list| str::from_utf8(list).ok()).unwrap_or("");
        // A space follows each pid. A pid truncated by `buffer` would name an unrelated process.
        list.split_inclusive(' ').filter_map(|id| id.strip_suffix(' ')?.parse().ok()).for_each(visit);
    }
}
