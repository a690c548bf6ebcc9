//! Holds off the X server's screen saver and its power saving for monitors, DPMS.

use x11rb::connection::Connection;
use x11rb::protocol::dpms::{ConnectionExt as _, DPMSMode};
use x11rb::protocol::screensaver::{ConnectionExt as _, State};
use x11rb::protocol::xproto::{ConnectionExt as _, ScreenSaver, Window};
use x11rb::rust_connection::RustConnection;

/// A lock against blanking, which the X server releases when this connection closes. A server may
/// lack either extension, so a request that fails is passed over.
pub(super) struct ScreenSaverLock {
    connection: RustConnection,
    root: Window,
}

impl ScreenSaverLock {
    /// Takes the lock, and wakes a screen that is already blank. Gives `None` if there is no X
    /// server.
    pub(super) fn take() -> Option<Self> {
        let (connection, screen) = RustConnection::connect(None).ok()?;
        let root = connection.setup().roots.get(screen)?.root;
        // One timer serves both the screen saver and DPMS, and this stops it.
        let _ = connection.screensaver_suspend(true.into());
        let lock = Self { connection, root };
        if lock.is_powered_down() {
            let _ = lock.connection.dpms_force_level(DPMSMode::ON);
        }
        lock.reset_idle_time();
        Some(lock)
    }

    /// Resets the server's idle time, for the desktops that read it and blank the screen
    /// themselves.
    /// A screen that somebody has blanked on purpose stays blank.
    pub(super) fn renew(&self) {
        if !self.is_powered_down() && !self.is_saver_shown() {
            self.reset_idle_time();
        }
    }

    fn reset_idle_time(&self) {
        let _ = self.connection.force_screen_saver(ScreenSaver::RESET);
        let _ = self.connection.flush();
    }

    fn is_powered_down(&self) -> bool {
        let Ok(request) = self.connection.dpms_info() else { return false };
        request.reply().is_ok_and(|dpms| dpms.state && dpms.power_level != DPMSMode::ON)
    }

    fn is_saver_shown(&self) -> bool {
        let Ok(request) = self.connection.screensaver_query_info(self.root) else { return false };
        request.reply().is_ok_and(|saver| saver.state == u8::from(State::ON))
    }
}
