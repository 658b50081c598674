//! Returns freed memory to the OS. glibc retains it, so an idle engine would stay at its peak size.
#![allow(unsafe_code)]

/// Limits glibc to one arena. Call it before any thread starts: `malloc_trim` cannot fully trim other arenas.
pub fn use_one_heap() {
    // SAFETY: it takes no pointers.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}

pub fn trim_heap() {
    // SAFETY: it takes no pointers, and locks the heap itself.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0)
    };
}
