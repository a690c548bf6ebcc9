//! Hints that ask the processor to fetch memory into its caches.

/// What is about to be done with the memory.
#[derive(Clone, Copy)]
pub(crate) enum Intent {
    Read,
    /// The line is also taken away from other processors' caches.
    Write,
}

/// Starts to fetch the cache line at `address`, which may be any address at all.
#[inline]
pub(crate) fn prefetch(address: *const u8, intent: Intent) {
    macro_rules! hint {
        ($instruction:literal) => {
            // SAFETY: a prefetch reads no value, writes none and cannot fault.
            unsafe {
                std::arch::asm!($instruction, in(reg) address, options(nostack, preserves_flags))
            }
        };
    }
    #[cfg(target_arch = "x86_64")]
    match intent {
        Intent::Read => hint!("prefetcht0 [{}]"),
        Intent::Write => hint!("prefetchw [{}]"),
    }
    #[cfg(target_arch = "aarch64")]
    match intent {
        Intent::Read => hint!("prfm pldl1keep, [{}]"),
        Intent::Write => hint!("prfm pstl1keep, [{}]"),
    }
}
