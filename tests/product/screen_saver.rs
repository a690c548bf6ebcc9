//! The screen saver and the host's sleep, against a real X server and real D-Bus daemons.

use x11rb::connection::Connection;
use x11rb::protocol::screensaver::{ConnectionExt, QueryInfoReply, State};
use x11rb::rust_connection::RustConnection;

use crate::support::{Process, Rig, Signal, wait_for, wait_until, xvfb};

/// Debian's Python, which has Debian's package of python-dbusmock.
const PYTHON: &str = "/usr/bin/python3";
/// The commands that open a window.
const WINDOWS: [&str; 2] = ["display --size 96x54", "station --size 640x480"];

fn screen_saver(server: &RustConnection) -> QueryInfoReply {
    server.screensaver_query_info(server.setup().roots[0].root).unwrap().reply().unwrap()
}

#[track_caller]
fn wait_until_blank(server: &RustConnection) {
    wait_until("the screen saver", || screen_saver(server).state == u8::from(State::ON));
}

#[track_caller]
fn wait_until_idle_and_not_blank(server: &RustConnection) {
    wait_until("an idle screen that is not blank", || {
        let saver = screen_saver(server);
        saver.ms_since_user_input > 1500 && saver.state == u8::from(State::OFF)
    });
}

#[test]
fn screen_saver_is_held_off_only_while_a_window_lives_and_has_live_frames() {
    for command in WINDOWS {
        let mut rig = Rig::new();
        let _x_server = xvfb::start(&mut rig);
        let (server, _) = RustConnection::connect(rig.screen.as_deref()).unwrap();
        // This saver is a window that covers ours, which then draw nothing.
        rig.output_of("xset", &["s", "1", "s", "noblank"]);
        let backend = rig.fly("run --headless --set world.terrain=none");
        wait_until_blank(&server);
        let window = rig.start(command);
        wait_until_idle_and_not_blank(&server);
        backend.signal(Signal::STOP);
        wait_until_blank(&server);
        backend.signal(Signal::CONT);
        wait_until_idle_and_not_blank(&server);
        window.end_by(Signal::KILL);
        wait_until_blank(&server);
    }
}

/// Starts a D-Bus daemon at the address that the rig gives to every program. `kind` is `session` or
/// `system`.
fn start_dbus(rig: &Rig, kind: &str) -> Process {
    let address = format!("--address=unix:path={}-{kind}", rig.path("dbus").display());
    let daemon = rig.start_program("dbus-daemon", &["--session", "--print-address", &address]);
    daemon.wait_for_stdout("guid=");
    daemon
}

/// Calls a D-Bus method until the service answers, and returns the answer.
fn call_dbus(rig: &Rig, bus: &str, destination: &str, path: &str, method: &[&str]) -> String {
    let destination = format!("--dest={destination}");
    let arguments = [&[bus, "--print-reply", &destination, path], method].concat();
    wait_for("an answer", || {
        let ended = rig.start_program("dbus-send", &arguments).end();
        if ended.code == Some(0) { Some(ended.stdout) } else { None }
    })
}

/// Starts a mock of a desktop's service, which prints each call of `Inhibit` that has this
/// signature.
fn start_service(rig: &Rig, name: &str, interface: &str, signature: &str) -> Process {
    let path = format!("/{}", interface.replace('.', "/"));
    let service = rig.start_program(PYTHON, &["-u", "-m", "dbusmock", name, &path, interface]);
    let signature = format!("string:{signature}");
    let add_method = "org.freedesktop.DBus.Mock.AddMethod";
    let method = [add_method, "string:", "string:Inhibit", &signature, "string:u", "string:ret=1"];
    call_dbus(rig, "--session", name, &path, &method);
    service
}

#[test]
fn desktop_is_asked_not_to_suspend_by_a_backend_and_not_to_blank_by_a_window() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let _dbus = start_dbus(&rig, "session");
    let gnome = start_service(&rig, "org.gnome.SessionManager", "org.gnome.SessionManager", "susu");
    let power_name = "org.freedesktop.PowerManagement";
    let power = start_service(&rig, power_name, &format!("{power_name}.Inhibit"), "ss");
    let saver_name = "org.freedesktop.ScreenSaver";
    let saver = start_service(&rig, saver_name, saver_name, "ss");

    let _backend = rig.fly("run --headless --set world.terrain=none");
    gnome.wait_for_stdout(r#"Inhibit "Ironbird" 0 "A simulation is running" 4"#);
    power.wait_for_stdout(r#"Inhibit "Ironbird" "A simulation is running""#);
    assert!(!saver.stdout().contains("Ironbird"));
    let _window = rig.start(WINDOWS[0]);
    saver.wait_for_stdout(r#"Inhibit "Ironbird" "A simulation is running""#);
}

/// How many inhibitor locks logind has against idling and against sleep.
#[derive(PartialEq)]
struct Locks {
    idle: usize,
    sleep: usize,
}

#[track_caller]
fn wait_for_locks(rig: &Rig, wanted: Locks) {
    let list = ["org.freedesktop.login1.Manager.ListInhibitors"];
    wait_until("logind's locks", || {
        let answer =
            call_dbus(rig, "--system", "org.freedesktop.login1", "/org/freedesktop/login1", &list);
        let found = Locks {
            idle: answer.matches("\"idle\"").count(),
            sleep: answer.matches("\"sleep\"").count(),
        };
        found == wanted
    });
}

#[test]
fn locks_of_logind_are_held_while_frames_are_live_and_end_with_their_process() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let _dbus = start_dbus(&rig, "system");
    let _logind = rig.start_program(PYTHON, &["-m", "dbusmock", "--template", "logind"]);
    wait_for_locks(&rig, Locks { idle: 0, sleep: 0 });
    let backend = rig.fly("run --headless --set world.terrain=none");
    wait_for_locks(&rig, Locks { idle: 0, sleep: 1 });
    let _window = rig.start(WINDOWS[0]);
    wait_for_locks(&rig, Locks { idle: 1, sleep: 2 });
    backend.end_by(Signal::KILL);
    wait_for_locks(&rig, Locks { idle: 0, sleep: 0 });
}
