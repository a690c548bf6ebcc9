//! A session of `ironbird-scenario`, which steps a scenario with no bus, against the real command.

use std::path::Path;

use ironbird_engine::Registry;
use ironbird_io::CONNECTION_KINDS;
use ironbird_scenario::{Document, Extensions, LoadError, Session};
use ironbird_world::entity::EntityId;
use ironbird_world::message::RemoveEntity;

use crate::support::Rig;

/// A formation and a swarm in rough air, with an event and a rig.
const SCENARIO: &str = r#"
include = ["formation"]
wind = { speed_mps = 4, turbulence_mps = 0.5 }
swarm.stars.count = 20
event.gust = { at_s = 0.25, set.sim.wind.speed_mps = 8 }
head_tracker.listen = "127.0.0.1:0"
"#;

fn load(path: &Path) -> Result<Session, LoadError> {
    let mut rig_sections = vec!["camera", "channel"];
    rig_sections.extend(CONNECTION_KINDS.iter().map(|kind| kind.section));
    let document = Document::open_scenario(path, &[])?.with_rig_sections(rig_sections);
    Session::load(document, &Extensions::new(&Registry::default()))
}

#[test]
fn session_ends_with_the_state_hash_of_a_real_run() {
    let rig = Rig::new();
    rig.write("rough.toml", SCENARIO);
    let report = rig.fly_unpaced("rough.toml --duration 0.5");

    let mut session = load(&rig.path("rough.toml")).unwrap();
    session.step(500);
    assert_eq!(session.number("sim.wind.speed_mps").unwrap(), 8.0);
    assert_eq!(report["state_hash"], format!("{:016x}", session.digest().hash));
}

#[test]
fn session_repeats_a_flight_from_its_snapshot() {
    let mut session = load(Path::new("builtin:circuit")).unwrap();
    session.set("ownship.controls.roll", 0.3).unwrap();
    assert_eq!(session.number("ownship.controls.roll").unwrap(), 0.3);
    session.step(200);
    let snapshot = session.snapshot().unwrap();
    session.step(800);
    let roll_deg = session.number("ownship.roll_deg").unwrap();
    assert!(roll_deg > 5.0, "{roll_deg}");

    session.restore(&snapshot).unwrap();
    assert!(session.number("ownship.roll_deg").unwrap() < roll_deg / 2.0);
    session.step(800);
    assert_eq!(session.number("ownship.roll_deg").unwrap(), roll_deg);
}

#[test]
fn session_says_why_it_refuses_a_file_a_property_or_a_message() {
    let rig = Rig::new();
    rig.write("wrong.toml", "include = ['circuit']\n[wnd]\nspeed_mps = 3");
    let error = load(&rig.path("wrong.toml")).err().unwrap().to_string();
    assert!(error.ends_with("wrong.toml:2: unknown key `wnd`; did you mean `wind`?"), "{error}");

    let mut session = load(Path::new("builtin:circuit")).unwrap();
    let misspelt = session.number("ownship.rol_deg").unwrap_err().to_string();
    assert!(misspelt.contains("did you mean `ownship.roll_deg`?"), "{misspelt}");
    assert!(session.set("ownship.airspeed_mps", 1.0).is_err());
    assert!(session.set("ownship.controls.roll", 2.0).is_err());
    assert_eq!(session.number("ownship.controls.roll").unwrap(), 0.0);

    let removal = RemoveEntity { entity: EntityId(1) };
    session.send(&removal).unwrap();
    assert!(session.entities().is_empty());
    let refusal = session.send(&removal).unwrap_err().to_string();
    assert!(refusal.starts_with("`entity.remove` was refused: "), "{refusal}");
}
