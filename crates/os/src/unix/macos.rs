//! macOS reparents orphans to launchd, so the tree's pids are captured before any process is terminated.
//! A process that has by then lost its parent and left the program's process group is missed.
#![allow(unsafe_code)]

use libc::{c_int, pid_t};

pub(super) fn close_descriptors_except_stdin() {
    super::descriptors::close_descriptors();
}

pub(super) fn adopt_orphans() {}

pub(super) fn set_parent_death_signal() {}

/// A zero-terminated list of process ids.
pub(super) struct Descendants([pid_t; 4096]);

impl Descendants {
    pub(super) fn capture() -> Self {
        let mut pids = [0; 4096];
        let mut parent = std::process::id() as pid_t;
        for index in 0..pids.len() {
            let Some(pid_count) = pids.iter().position(|&pid| pid == 0) else { break };
            let free = &mut pids[pid_count..];
            // SAFETY: the call is given the size of the free part in bytes.
            unsafe { libc::proc_listchildpids(parent, free.as_mut_ptr().cast(), size_of_val(free) as c_int) };
            parent = pids[index];
            if parent == 0 {
                break;
            }
        }
        Self(pids)
    }

    pub(super) fn for_each_pid(&self, visit: impl FnMut(pid_t)) {
        self.0.iter().copied().take_while(|&pid| pid != 0).for_each(visit);
    }
}
