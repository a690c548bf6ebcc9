//! Scenario files: the errors that point at a mistake, and includes and overrides.

use crate::support::Rig;

/// Each text has a mistake on what will be the third line of a scenario, and is followed by words
/// of the error that it must cause.
const MISTAKES: &[(&str, &str)] = &[
    ("\nrate_hx = 100", "unknown key `rate_hx`; did you mean `rate_hz`?"),
    (
        "[wind]\ninclude = []",
        "[wind] has no key `include`; the scenario's own goes above the first",
    ),
    ("\nincludes = []", "unknown key `includes`; did you mean `include`?"),
    ("\nrate_hz = 5", "`rate_hz` must be from 10 to 10000, not 5"),
    ("\nrate_hz = \"fast\"", "`rate_hz` must be a whole number"),
    ("\nrate_hz = ", "quoted"),
    ("\nrate_hz =\u{a0}100", "no-break space"),
    ("\ncamera.view = “chase”", "curly quotes"),
    ("\n[wolrd]", "unknown key `wolrd`; did you mean `world`?"),
    ("[world]\nterrain = \"generate\"", "did you mean `generated`?"),
    ("[world]\nearth = \"wgs-84\"", "`wgs-84`; did you mean `wgs84`?"),
    (
        "[entity.ownship]\naltitude_ft = 3000",
        "did you mean `altitude_m`? Its value must be converted too",
    ),
    ("[entity.ownship]\naltitude_m = nan", "`altitude_m` must be from -1000 to 1000000, not NaN"),
    ("[entity.ownship]\naltitude_m = -5", "underground"),
    ("[entity.ownship]\ntrim = \"yes\"", "`trim` must be true or false"),
    ("[entity.ownship]\ntype = \"Trainr\"", "unknown type `Trainr`; did you mean `trainer`?"),
    ("[entity.ownship]\nairspeed_mps = 15", "cannot trim at 15.0 m/s and 1500 m: the wing"),
    ("[entity.ownship]\nbody_rates_dps = [1, \"a\", 3]", "`body_rates_dps` must be a number"),
    ("\n[entity.other]", "this table needs the key `type`"),
    ("\nentity.\"a.b\".type = \"trainer\"", "an entity's name is"),
    ("[camera]\nentity = \"ownsip\"", "did you mean `ownship`?"),
    (
        "[joystick.s]\naxes.x = { to = \"ownship.controls.throtle\" }",
        "`ownship.controls.throttle`?",
    ),
    ("[joystick.s]\naxes.throtle.to = \"ownship.controls.roll\"", "did you mean `throttle`?"),
    ("[joystick.s]\naxes.x = \"ownship.controls.roll\"", "must be a table such as { to ="),
    ("[joystick.s]\naxes.x.to = \"ownship.roll_deg\"", "`ownship.roll_deg` is read-only"),
    ("[joystick.s]\nusb_id = \"b10a\"", "as `lsusb` does"),
    ("[serial.p]\nprotocol = \"line\"\nport = \"p\"", "did you mean `lines`?"),
    (
        "[serial.p]\n\
         outputs.a = { from = \"ownship.airspeed_mps\", unit = \"kts\" }\n\
         port = \"p\"",
        "`kt`?",
    ),
    (
        "[serial.p]\n\
         inputs.a = { to = \"sim.frozen\", range = [1, 1] }\n\
         port = \"p\"",
        "two different",
    ),
    ("serial.a.port = \"p\"\nserial.b.port = \"p\"", "`serial.a` has this port too"),
    ("\n[entity.ownshp]", "or did you mean `entity.ownship`?"),
    ("[entity.ownship]\nparent = \"ownship\"", "its own ancestor"),
    ("entity.ownship.components = [\n{ type = \"treshold\" }]", "did you mean `threshold`?"),
    ("entity.ownship.components = [\n{ type = \"threshold\", abov = 1 }]", "did you mean `above`?"),
    ("\nconnection.x.type = \"seriel\"", "did you mean `serial`?"),
    ("\nproperty.ownshp.lamp.type = \"bool\"", "did you mean `ownship`?"),
    ("[property.ownship.lamp]\ntype = \"boolean\"", "did you mean `bool`? The choices are "),
    ("\nproperty.ownship.roll_deg.type = \"float\"", "there is already a property `roll_deg`"),
    (
        "property.sim.knob = { type = \"integer\", max = 3 }\njoystick.s.axes.x.to = \"sim.knob\"",
        "declare `min` and `max`",
    ),
    (
        "role.copilot = { entity = \"ownship\", groups = [\"controls\"] }\n\
         joystick.s.axes.x.to = \"ownship.controls.roll\"",
        "belongs to another role",
    ),
    (
        "role.copilot = { entity = \"ownship\", groups = [] }\njoystick.s.role = \"co-pilot\"",
        "did you mean `copilot`?",
    ),
    ("[dis]\nsend = \"127.0.0.1\"", "write it as \"127.0.0.1:3000\""),
    ("[budget]\nwork = { percentile = 0.99 }", "`percentile` must be from 1 to 100"),
];

#[test]
fn mistake_exits_2_with_file_line_and_the_nearest_valid_name() {
    let rig = Rig::new();
    rig.write("top.toml", "include = ['sub/rig.toml']");
    for (text, message) in MISTAKES {
        rig.write("sub/rig.toml", format!("include = ['circuit']\n{text}\n"));
        let ended = rig.run("run top.toml --headless --duration 0.01");
        assert_eq!(ended.code, Some(2), "{text}: {ended:?}");
        assert!(ended.stderr.starts_with("error: sub/rig.toml:3: "), "{text}: {ended:?}");
        ended.assert_stderr_contains(message);
        assert_eq!(ended.stdout, "", "{text}");
    }
    assert!(rig.bus_files().is_empty());
}

#[test]
fn unreadable_scenario_or_override_names_its_cause() {
    let rig = Rig::new();
    rig.write("a.toml", "include = ['b.toml']");
    rig.write("b.toml", "\ninclude = ['./a.toml']");
    rig.write("lost.toml", "\ninclude = ['gone.toml']");
    rig.write("latin1.toml", b"# H\xf6he");
    let cases = [
        ("cirquit", "unknown scenario `cirquit`; did you mean `circuit`?"),
        ("a.toml", "includes itself"),
        ("lost.toml", "lost.toml:2: cannot read gone.toml"),
        ("latin1.toml", "save it as UTF-8"),
        ("/dev/zero", "larger than the limit of 1 MiB"),
        ("--set rate=100", "--set rate=100: unknown key `rate`; did you mean `rate_hz`?"),
        ("--set rate_hz", "KEY=VALUE"),
    ];
    for (arguments, message) in cases {
        let ended = rig.run(&format!("run {arguments} --unpaced --duration 0.01"));
        ended.assert_status(2);
        ended.assert_stderr_contains(message);
    }
}

#[test]
fn file_from_windows_and_overrides_give_the_same_flight_as_a_clean_file() {
    let rig = Rig::new();
    let clean = "# Höhe\n\
        [entity.\"Möwe 1\"]\n\
        type = \"trainer\"\n\
        altitude_m = 900\n";
    rig.write("clean.toml", clean);
    rig.write("windows.toml", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    rig.write("low.toml", clean.replace("900", "800"));
    rig.write("over.toml", "include = ['low.toml']\nentity.'Möwe 1'.altitude_m = 900");
    let hash = |file| {
        rig.succeed(&format!("run {file} --unpaced --duration 0.1 --report r.json"));
        rig.json("r.json")["state_hash"].clone()
    };
    let clean_hash = hash("clean.toml");
    assert_eq!(hash("windows.toml"), clean_hash);
    assert_eq!(hash("over.toml"), clean_hash);
    assert_ne!(hash("low.toml"), clean_hash);
}
