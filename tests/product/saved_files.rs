//! Every kind of file that users type or save, as another system's editor leaves it.

use crate::support::Rig;
use crate::types::DRAG;

const SCENARIO: &str = "# Vol d'été\nrate_hz = 100\nshow.file = 'fête finale'\n\
    entity.'obus é' = { type = 'mes types/obus é.toml', altitude_m = 900, velocity_ned_mps = [90, 0, 0] }\n\
    serial.console = { protocol = 'flightgear', port = 'absent', file = 'pupitre é.xml' }\n";
const TYPE: &str = "# Traînée\nparent = 'ball'\n[daveml.aerodynamics]\nfile = 'traînée 1.dml'\n";
const PROTOCOL: &str = "<PropertyList><generic>\n<output><line_separator>newline</line_separator>\n\
    <chunk><name>Höhe</name><node>/position/altitude-ft</node></chunk></output>\n</generic></PropertyList>\n";
const DRONE: &str =
    "Time [msec],x [m],y [m],z [m],Red,Green,Blue\n0,0,0,0,9,0,0\n900,0,0,1,0,0,9\n";

/// With the limit of each in MiB.
const FILES: [(&str, &str, u64); 5] = [
    ("vol d'été.toml", SCENARIO, 1),
    ("mes types/obus é.toml", TYPE, 1),
    ("mes types/traînée 1.dml", DRAG, 32),
    ("pupitre é.xml", PROTOCOL, 1),
    ("fête finale/drone é.csv", DRONE, 64),
];

/// Puts them in a folder that is not the working one.
fn saved(save: impl Fn(&str) -> String) -> Rig {
    let rig = Rig::new();
    FILES.iter().for_each(|(name, text, _)| rig.write(&format!("Mes données/{name}"), save(text)));
    rig.write("top.toml", "include = [\"Mes données/vol d'été.toml\"]");
    rig
}

#[test]
fn crlf_and_a_byte_order_mark_change_no_bit_of_the_flight() {
    let hash = |rig: Rig| rig.rehearse("top.toml --duration 1")["state_hash"].clone();
    let clean = hash(saved(str::to_owned));
    assert_eq!(hash(saved(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")))), clean);
    assert_ne!(hash(saved(|text| text.replace(">1 1<", ">2 2<"))), clean);
}

#[test]
fn file_past_its_limit_is_refused_by_name() {
    for (name, _, limit_mib) in FILES {
        let rig = saved(str::to_owned);
        let file = std::fs::File::options().write(true).open(rig.path("Mes données").join(name));
        file.unwrap().set_len((limit_mib << 20) + 1).unwrap();
        let (ended, name) = (rig.run("check top.toml"), name.rsplit('/').next().unwrap());
        let limit = format!("limit of {limit_mib} MiB");
        assert!(
            ended.code == Some(2) && ended.err.contains(&limit) && ended.err.contains(name),
            "{name}: {ended:?}"
        );
    }
}
