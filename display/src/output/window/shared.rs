//! What the two threads of a window tell each other.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::config::Size;

#[derive(Clone, Copy)]
pub(super) struct WindowState {
    pub(super) size: Size,
    /// Whether the window system has said that nothing of the window can be seen.
    pub(super) is_occluded: bool,
    pub(super) shows_help: bool,
    pub(super) is_closing: bool,
    /// The radius of what the camera follows, which the mouse's wheel needs. This is the only field
    /// that the render loop writes.
    pub(super) subject_radius_m: f64,
}

#[derive(Clone)]
pub(super) struct SharedState(Arc<Mutex<WindowState>>);

impl SharedState {
    pub(super) fn new(size: Size) -> Self {
        let state = WindowState {
            size,
            is_occluded: false,
            shows_help: true,
            is_closing: false,
            subject_radius_m: 1.0,
        };
        Self(Arc::new(Mutex::new(state)))
    }

    /// The fields do not depend on each other, so the state is still good after a thread has
    /// panicked.
    pub(super) fn lock(&self) -> MutexGuard<'_, WindowState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
