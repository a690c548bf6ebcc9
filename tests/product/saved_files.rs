//! Every kind of file that users type or save, as another system's editor leaves it.

use std::fs::File;

use serde_json::Value;

use crate::support::Rig;
use crate::support::fixtures::DRAG_MODEL;

const SCENARIO: &str = "# Vol d'été\n\
    rate_hz = 100\n\
    show.file = 'fête finale'\n\
    entity.'obus é' = { type = 'mes types/obus é.toml', altitude_m = 900, \
    velocity_ned_mps = [90, 0, 0] }\n\
    serial.console = { protocol = 'flightgear', port = 'absent', file = 'pupitre é.xml' }\n";
const TYPE: &str = "# Traînée\n\
    parent = 'ball'\n\
    [daveml.aerodynamics]\n\
    file = 'traînée 1.dml'\n";
const PROTOCOL: &str = "<PropertyList><generic>\n\
    <output><line_separator>newline</line_separator>\n\
    <chunk><name>Höhe</name><node>/position/altitude-ft</node></chunk></output>\n\
    </generic></PropertyList>\n";
const DRONE: &str =
    "Time [msec],x [m],y [m],z [m],Red,Green,Blue\n0,0,0,0,9,0,0\n900,0,0,1,0,0,9\n";

/// The folder that has the user's files. It is not the working folder.
const FOLDER: &str = "Mes données";

/// A file of one of the kinds that a scenario can name.
struct UserFile {
    name: &'static str,
    text: &'static str,
    /// The largest size that the product accepts for a file of this kind.
    limit_mib: u64,
}

const FILES: [UserFile; 5] = [
    UserFile { name: "vol d'été.toml", text: SCENARIO, limit_mib: 1 },
    UserFile { name: "mes types/obus é.toml", text: TYPE, limit_mib: 1 },
    UserFile { name: "mes types/traînée 1.dml", text: DRAG_MODEL, limit_mib: 32 },
    UserFile { name: "pupitre é.xml", text: PROTOCOL, limit_mib: 1 },
    UserFile { name: "fête finale/drone é.csv", text: DRONE, limit_mib: 64 },
];

/// Makes a rig that has all the [`FILES`], each as `editor` has left its text. `top.toml` includes
/// them.
fn rig_with_files(editor: impl Fn(&str) -> String) -> Rig {
    let rig = Rig::new();
    for file in FILES {
        rig.write(&format!("{FOLDER}/{}", file.name), editor(file.text));
    }
    rig.write("top.toml", format!("include = [\"{FOLDER}/vol d'été.toml\"]"));
    rig
}

/// Flies `top.toml` for a second, and returns the hash of its final state.
fn state_hash(rig: &Rig) -> Value {
    rig.fly_unpaced("top.toml --duration 1")["state_hash"].take()
}

#[test]
fn crlf_and_a_byte_order_mark_change_no_bit_of_the_flight() {
    let clean = state_hash(&rig_with_files(str::to_owned));
    let from_windows = rig_with_files(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(state_hash(&from_windows), clean);
    // A real change to the drag does change the hash.
    let with_more_drag = rig_with_files(|text| text.replace(">1 1<", ">2 2<"));
    assert_ne!(state_hash(&with_more_drag), clean);
}

#[test]
fn file_past_its_limit_is_refused_by_name() {
    for UserFile { name, limit_mib, .. } in FILES {
        let rig = rig_with_files(str::to_owned);
        let file = File::options().write(true).open(rig.path(FOLDER).join(name)).unwrap();
        file.set_len((limit_mib << 20) + 1).unwrap();

        let ended = rig.run("check top.toml");
        ended.assert_status(2);
        ended.assert_stderr_contains(&format!("limit of {limit_mib} MiB"));
        ended.assert_stderr_contains(name.rsplit('/').next().unwrap());
    }
}

/// Encodes text as UTF-16 with a byte-order mark, as Notepad's "Unicode" and Excel's "Unicode Text"
/// do.
fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|character| u8::try_from(character).unwrap()).collect()
}

#[test]
fn mark_or_declaration_of_another_encoding_is_honoured_and_none_is_guessed() {
    let rig = rig_with_files(str::to_owned);
    let clean = state_hash(&rig);
    let save = |name: &str, bytes: Vec<u8>| rig.write(&format!("{FOLDER}/{name}"), bytes);
    for file in FILES {
        save(file.name, utf16(file.text));
    }
    assert_eq!(state_hash(&rig), clean);

    let declared = |xml: &str| {
        latin1(&format!("<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>{xml}<!-- é -->"))
    };
    save("mes types/traînée 1.dml", declared(DRAG_MODEL));
    save("pupitre é.xml", declared(PROTOCOL));
    for title in ["Drohne Süd,,,", "Exported,30,12,2026", "Axes:,x forward,y left,z up"] {
        save("fête finale/drone é.csv", latin1(&format!("{title}\n{DRONE}")));
        assert_eq!(state_hash(&rig), clean, "{title}");
    }
    save("vol d'été.toml", SCENARIO.replace("rate_hz = 100", "rate_hz = 100.0").into());
    assert_eq!(state_hash(&rig), clean);

    save("vol d'été.toml", latin1(SCENARIO));
    rig.refuse("check top.toml", "UTF-8");
}

#[test]
fn points_between_thousands_are_not_read_as_decimals_and_a_compiled_show_is_named() {
    let rig = Rig::new();
    rig.write(
        "d/a.csv",
        "Time [msec];x [m];y [m];z [m]\n0;2,5;10;0\n1.000;2,5;10,5;1,25\n12.000;12,5;-11;20,75\n",
    );
    rig.refuse("check d", "thousands");
    rig.write("show.json", "{}");
    rig.output_of("python3", &["-m", "zipfile", "-c", "final.skyc", "show.json"]);
    rig.refuse("check final.skyc", "Skybrush");
}
