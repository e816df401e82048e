//! glibc hands every large block back to the kernel at once, so each large call pays to fault its
//! buffers in again: a quarter of its time. This keeps them until the host has gone idle.

/// Call it before any other thread starts.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only set thresholds, and no other thread is allocating yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        // Or a thread's heap grows a page at a time, and each step stops the other threads.
        libc::mallopt(libc::M_TOP_PAD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
    }
}

pub fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only free blocks, under the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}
