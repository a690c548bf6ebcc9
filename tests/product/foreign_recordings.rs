//! A recording may be someone else's, and what one holds may go to someone else.

use std::fs;
use std::net::UdpSocket;

use crate::support::fixtures::{DRAG_MODEL, SHELL_TYPE};
use crate::support::network::spare_address;
use crate::support::serial_board::Board;
use crate::support::{Rig, Signal};

#[test]
fn recording_opens_no_port_unless_the_user_gives_it() {
    let rig = Rig::new();
    let address = spare_address();
    let keys = format!(
        "serial.a = {{ port = 'port', boot_s = 0, \
         outputs.ias = {{ from = 'ownship.airspeed_mps' }} }}\n\
         dis.listen = '{address}'\n\
         bus.remote_entities = 8"
    );
    rig.write("s.toml", format!("include = ['circuit']\n{keys}"));
    rig.succeed("run s.toml --unpaced --duration 1 --record s.mcap");
    let mut board = Board::plug_in(&rig.path("port"));
    for (command, ready) in
        [("replay s.mcap --paused", "ends the replay"), ("run s.mcap", "ends the run")]
    {
        let process = rig.start(&format!("{command} --headless"));
        process.wait_for_stderr(ready);
        let files = fs::read_dir(format!("/proc/{}/fd", process.id())).unwrap();
        let opened: Vec<_> =
            files.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok()).collect();
        assert!(!opened.contains(&rig.path("port").canonicalize().unwrap()), "{command}");
        UdpSocket::bind(&address).unwrap();
        process
            .end_by(Signal::INT)
            .assert_stderr_contains("give --rig with your rig file, or --set serial.a.port=");
    }
    let _player = rig.start("replay s.mcap --paused --headless --rig s.toml");
    // The same recording drives the board once the user names the rig.
    board.wait_for_value("ias", |airspeed| airspeed.starts_with("55"));
}

#[test]
fn recording_writes_no_file_unasked() {
    let rig = Rig::new();
    let send = "{ message = 'recording.start', file = 'planted.mcap' }";
    let stop = "{ message = 'simulation.stop' }";
    rig.write(
        "s.toml",
        format!("include = ['circuit']\nevent.a = {{ at_s = 1.5, send = [{send}, {stop}] }}"),
    );
    rig.succeed("run s.toml --unpaced --duration 1 --record s.mcap");
    rig.expect_end(
        "run s.mcap --unpaced --duration 2",
        0,
        "`simulation.stop`. That is not done again",
    );
    assert!(!rig.path("planted.mcap").exists());
}

#[test]
fn recording_holds_a_type_s_model_only_if_the_run_used_it() {
    let rig = Rig::new();
    rig.write("drag.dml", format!("{DRAG_MODEL}<!-- a trade secret -->"));
    rig.write("shell.toml", SHELL_TYPE);
    rig.write("s.toml", "include = ['circuit']\ntype.secret.parent = 'shell.toml'");
    let create = "{message='entity.create',name='b',type='secret',latitude_deg=47,longitude_deg=11,\
        altitude_m=9000}";
    rig.succeed("run s.toml --unpaced --duration 1 --record unused.mcap");
    let backend = rig.fly("run s.toml --headless --record sent.mcap");
    rig.succeed(
        "send entity.create name=b type=secret latitude_deg=47 longitude_deg=11 altitude_m=9000",
    );
    backend.end_by(Signal::INT);
    rig.succeed(&format!(
        "run s.toml --unpaced --duration 1 --record planned.mcap \
         --set event.a={{at_s=1.05,send=[{create}]}}"
    ));
    for (file, is_held) in [("unused.mcap", false), ("sent.mcap", true), ("planned.mcap", true)] {
        let bytes = fs::read(rig.path(file)).unwrap();
        assert_eq!(String::from_utf8_lossy(&bytes).contains("a trade secret"), is_held, "{file}");
        rig.succeed(&format!("replay {file} --verify"));
        rig.succeed(&format!("run {file} --unpaced --duration 0.1 --enforce"));
    }
}

#[test]
fn samples_that_cannot_be_read_are_counted_and_the_rest_is_given() {
    let rig = Rig::new();
    rig.succeed("run --unpaced --duration 1 --record whole.mcap");
    rig.alter_recording("whole.mcap", "bad.mcap", |topic, text| match topic {
        "/entity/ownship" if text.contains("\"frame\":500,") => {
            text.replace("\"latitude_deg\":", "\"latitude_deg\":{")
        }
        _ => text,
    });
    rig.expect_end("export bad.mcap bad.csv", 1, "1 sample");
    assert_eq!(rig.read_text("bad.csv").lines().count(), 1 + 50);
    rig.expect_end("replay bad.mcap --headless --from 0.4", 1, "could not be read");
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let rig = Rig::new();
    rig.write("a\u{1b}[2J.toml", "include = ['circuit']");
    let backend = rig.fly("run a\u{1b}[2J.toml --headless");
    let tracer = rig.trace("simulation.*");
    rig.succeed("set attribute.page \u{9b}2J");
    rig.succeed("send simulation.comment text=\u{9b}2J");
    tracer.wait_for_stdout("\\u009b2J");
    assert_eq!(rig.get_all("attribute.page")["attribute.page"], "\u{9b}2J");
    let printed = rig.succeed("get attribute.page");
    let ended = backend.end_by(Signal::INT);
    for text in [printed, tracer.stdout(), ended.stdout, ended.stderr] {
        assert!(!text.contains(['\u{1b}', '\u{9b}']), "{text:?}");
    }
}
