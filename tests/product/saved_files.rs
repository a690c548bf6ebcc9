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

/// With its mark, as Notepad's "Unicode" and Excel's "Unicode Text" have it.
fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|letter| u8::try_from(letter).unwrap()).collect()
}

#[test]
fn mark_or_declaration_of_another_encoding_is_honoured_and_none_is_guessed() {
    let hash = |rig: &Rig| rig.rehearse("top.toml --duration 1")["state_hash"].clone();
    let rig = saved(str::to_owned);
    let clean = hash(&rig);
    let save = |name: &str, bytes: Vec<u8>| rig.write(&format!("Mes données/{name}"), bytes);
    FILES.iter().for_each(|(name, text, _)| save(name, utf16(text)));
    assert_eq!(hash(&rig), clean);

    let declared = |xml: &str| {
        latin1(&format!("<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>{xml}<!-- é -->"))
    };
    save("mes types/traînée 1.dml", declared(DRAG));
    save("pupitre é.xml", declared(PROTOCOL));
    for title in ["Drohne Süd,,,", "Exported,30,12,2026", "Axes:,x forward,y left,z up"] {
        save("fête finale/drone é.csv", latin1(&format!("{title}\n{DRONE}")));
        assert_eq!(hash(&rig), clean, "{title}");
    }
    save("vol d'été.toml", SCENARIO.replace("rate_hz = 100", "rate_hz = 100.0").into());
    assert_eq!(hash(&rig), clean);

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
