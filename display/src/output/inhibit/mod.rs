//! Keeps the host from blanking its screens and from suspending while frames are live. No desktop
//! counts a joystick or a serial board as activity.
//!
//! Every lock belongs to a connection. Closing that releases it, and so does the process's death.

mod dbus;
mod x11;

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use dbus::Argument::{Number, Text};
use dbus::{Bus, Call};
use x11::ScreenSaverLock;

/// The X server's idle time is reset this often. Desktops offer no shorter timeout than a minute.
const RENEWAL_PERIOD: Duration = Duration::from_secs(20);
/// The thread's stack is small, because the backend locks all of its threads' stacks in memory.
const STACK_BYTES: usize = 256 << 10;

const APPLICATION: dbus::Argument = Text("Ironbird");
const REASON: dbus::Argument = Text("A simulation is running");
const NO_WINDOW: dbus::Argument = Number(0);
const GNOME_SUSPEND_FLAG: dbus::Argument = Number(4);

/// The calls that hold off suspending. Each desktop answers some of them, and D-Bus refuses the
/// others.
const SLEEP_CALLS: [Call; 3] = [
    Call {
        bus: Bus::Session,
        destination: "org.gnome.SessionManager",
        path: "/org/gnome/SessionManager",
        interface: "org.gnome.SessionManager",
        method: "Inhibit",
        arguments: &[APPLICATION, NO_WINDOW, REASON, GNOME_SUSPEND_FLAG],
    },
    Call {
        bus: Bus::Session,
        destination: "org.freedesktop.PowerManagement",
        path: "/org/freedesktop/PowerManagement/Inhibit",
        interface: "org.freedesktop.PowerManagement.Inhibit",
        method: "Inhibit",
        arguments: &[APPLICATION, REASON],
    },
    logind_call(&[Text("sleep"), APPLICATION, REASON, Text("block")]),
];

/// The calls that hold off blanking on a Wayland desktop, which knows nothing of X's screen saver.
/// GNOME and KDE answer the first. swayidle, which blanks a Raspberry Pi's desktop, heeds the
/// second.
const SCREEN_CALLS: [Call; 2] = [
    Call {
        bus: Bus::Session,
        destination: "org.freedesktop.ScreenSaver",
        path: "/org/freedesktop/ScreenSaver",
        interface: "org.freedesktop.ScreenSaver",
        method: "Inhibit",
        arguments: &[APPLICATION, REASON],
    },
    logind_call(&[Text("idle"), APPLICATION, REASON, Text("block")]),
];

/// One call takes one lock, because logind may grant `idle` to a user whom it refuses `sleep`.
const fn logind_call(arguments: &'static [dbus::Argument]) -> Call {
    Call {
        bus: Bus::System,
        destination: "org.freedesktop.login1",
        path: "/org/freedesktop/login1",
        interface: "org.freedesktop.login1.Manager",
        method: "Inhibit",
        arguments,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Sleep,
    ScreenAndSleep,
}

/// Holds the host awake while it is told that frames are live, until it is dropped. Its own thread
/// talks to the desktop, so a desktop that hangs delays nobody.
pub struct Inhibitor {
    changes: Sender<bool>,
    is_live: bool,
}

impl Inhibitor {
    /// Makes an inhibitor that holds off suspending, and lets the screens blank.
    pub fn of_sleep() -> Self {
        Self::start(Scope::Sleep)
    }

    /// Makes an inhibitor that holds off suspending, the screen saver and the monitors' power
    /// saving.
    pub(crate) fn of_screen_and_sleep() -> Self {
        Self::start(Scope::ScreenAndSleep)
    }

    fn start(scope: Scope) -> Self {
        let (changes, received) = mpsc::channel();
        let builder = thread::Builder::new().name("inhibitor".into()).stack_size(STACK_BYTES);
        if let Err(error) = builder.spawn(move || hold_locks_while_live(scope, &received)) {
            tracing::warn!("cannot keep this host awake: {error}");
        }
        Self { changes, is_live: false }
    }

    /// Takes the locks or releases them. It costs nothing unless `is_live` has changed.
    pub fn set_live(&mut self, is_live: bool) {
        if self.is_live != is_live {
            self.is_live = is_live;
            // This fails only if the thread could not be started, of which there has been a
            // warning.
            let _ = self.changes.send(is_live);
        }
    }
}

fn hold_locks_while_live(scope: Scope, changes: &Receiver<bool>) {
    // The changes alternate, and the first says that frames are live. So each turn of this loop
    // takes the locks, and drops them at the next change.
    while changes.recv().is_ok() {
        let mut screen_saver = None;
        let mut calls = Vec::from(SLEEP_CALLS);
        if scope == Scope::ScreenAndSleep {
            screen_saver = ScreenSaverLock::take();
            calls.extend(SCREEN_CALLS);
        }
        let _connections = [Bus::Session, Bus::System].map(|bus| bus.send(&calls));
        while changes.recv_timeout(RENEWAL_PERIOD) == Err(RecvTimeoutError::Timeout) {
            if let Some(screen_saver) = &screen_saver {
                screen_saver.renew();
            }
        }
    }
}
