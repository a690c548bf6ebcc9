//! The one wrapper over `raw_sync`'s mutex.
//!
//! `raw_sync` makes a mutex that is not robust, and its time-outs use the wall clock. So the mutex
//! is initialised as a robust one here and then adopted by `raw_sync`. It is only ever tried, and
//! never waited for.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU64;

use raw_sync::locks::{LockImpl, LockInit, Mutex};

/// Room for a `pthread_mutex_t`, which takes 40 bytes on x86-64 and 48 on AArch64. It is part of
/// the segment's layout.
pub(crate) type MutexStorage = [AtomicU64; 6];

const _: () = assert!(size_of::<libc::pthread_mutex_t>() <= size_of::<MutexStorage>());

/// One process's handle on a robust, process-shared mutex.
pub(crate) struct Lock(Box<dyn LockImpl>);

// SAFETY: the handle is two pointers into shared memory, and a pthread mutex is made to be used
// from any thread.
unsafe impl Send for Lock {}
// SAFETY: the handle never changes, and a pthread mutex may be tried by several threads at once.
unsafe impl Sync for Lock {}

impl Lock {
    /// Makes an unlocked mutex in `storage`.
    ///
    /// # Safety
    /// Nobody else may be using `storage`.
    pub(crate) unsafe fn initialise(storage: &MutexStorage) {
        let mut attribute_storage = MaybeUninit::uninit();
        let attributes = attribute_storage.as_mut_ptr();
        // SAFETY: the attributes are initialised before use, and `storage` is large enough, aligned
        // and ours alone. With these constants none of the calls can fail on Linux.
        unsafe {
            libc::pthread_mutexattr_init(attributes);
            libc::pthread_mutexattr_setpshared(attributes, libc::PTHREAD_PROCESS_SHARED);
            libc::pthread_mutexattr_setrobust(attributes, libc::PTHREAD_MUTEX_ROBUST);
            libc::pthread_mutex_init(storage.as_ptr().cast_mut().cast(), attributes);
            libc::pthread_mutexattr_destroy(attributes);
        }
    }

    /// Makes a handle on the mutex in `storage`.
    ///
    /// # Safety
    /// The mutex must be initialised before it is tried, and stay mapped while the handle lives.
    pub(crate) unsafe fn adopt(storage: &MutexStorage) -> Self {
        let address = storage.as_ptr().cast_mut().cast();
        // SAFETY: the caller guarantees the memory. No data is reached through the handle.
        let adopted = unsafe { Mutex::from_existing(address, std::ptr::null_mut()) };
        let (mutex, _size) = adopted.expect("adopting a mutex only stores its address");
        Self(mutex)
    }

    /// Takes the lock if it is free or its holder has died. Every block marks its data as complete
    /// by itself, so the holder that follows a dead one has nothing to repair.
    pub(crate) fn try_lock(&self) -> Option<Guard<'_>> {
        let mutex = self.0.as_raw().cast();
        // SAFETY: the contract of `adopt` makes this a live mutex.
        match unsafe { libc::pthread_mutex_trylock(mutex) } {
            0 => {}
            libc::EOWNERDEAD => {
                // SAFETY: the mutex is live, and this thread now holds it.
                unsafe { libc::pthread_mutex_consistent(mutex) };
            }
            _ => return None,
        }
        Some(Guard(&*self.0))
    }
}

/// Holds a [`Lock`] until it is dropped. It cannot leave its thread, as a robust mutex requires.
pub(crate) struct Guard<'a>(&'a dyn LockImpl);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        // Unlocking fails only for a thread that is not the holder.
        let _ = self.0.release();
    }
}
