use super::*;

fn cockpit(mode: &str) -> Rig {
    let mut rig = Rig::new(&["set.controls.throttle = 0.6"]);
    rig.simulation.configure_cockpit(parse_text(&format!("agreement = '{mode}'")).unwrap());
    rig
}

impl Rig {
    fn lever(&mut self, seat: u8, control: &str, position: f64) {
        let lever = input(&format!("controls.{control}"), position);
        self.send(seat, &Joystick { latched: Some(true), ..lever });
    }

    /// What has been said of levers since this was last asked, after one more frame.
    fn disagreements(&mut self) -> Vec<String> {
        self.fly(1);
        let raised = self.raised.drain(..);
        let said = raised.filter_map(|(_, bytes)| Packet::parse(&bytes).unwrap().decode().ok());
        said.map(|one: Disagreement| format!("{} {:?}", one.property, one.wanted)).collect()
    }
}

#[test]
fn lever_that_disagrees_is_named_when_first_heard_and_at_a_reset_and_has_its_way() {
    let mut rig = cockpit("warn");
    rig.lever(0, "throttle", 0.1);
    rig.lever(0, "flaps", 0.04);
    assert_eq!(rig.disagreements(), ["controls.throttle Some(0.6)"]);
    rig.lever(0, "throttle", 0.2);
    rig.put("controls.throttle", 1.0);
    assert!(rig.disagreements().is_empty());
    rig.set(EntityId::SIM, "reset", 1.0);
    assert_eq!(rig.disagreements(), ["controls.throttle Some(0.6)"]);
    assert_eq!([rig.own("controls.throttle"), rig.get("sim.frozen")], [0.2, 0.0]);

    let mut quiet = cockpit("off");
    quiet.lever(0, "throttle", 0.1);
    quiet.set(EntityId::SIM, "reset", 1.0);
    assert!(quiet.disagreements().is_empty() && quiet.own("controls.throttle") == 0.1);
}

#[test]
fn freeze_lasts_until_all_agree_at_once_and_every_device_has_been_read() {
    let mut rig = cockpit("freeze");
    rig.simulation.hold_for_cockpit();
    rig.send(1, &DeviceAwaited { awaited: true });
    rig.lever(0, "throttle", 0.1);
    assert_eq!(rig.disagreements(), ["controls.throttle Some(0.6)"]);
    rig.lever(0, "throttle", 0.58);
    assert_eq!(rig.disagreements(), ["controls.throttle None"]);
    rig.lever(1, "gear_down", 0.0);
    rig.send(1, &DeviceAwaited { awaited: false });
    rig.lever(0, "throttle", 0.9);
    rig.fly(5);
    rig.lever(1, "gear_down", 1.0);
    rig.fly(5);
    assert_eq!([rig.get("sim.frame"), rig.own("controls.throttle")], [0.0, 0.6]);
    rig.lever(0, "throttle", 0.62);
    rig.fly(5);
    assert_eq!([rig.get("sim.frame"), rig.own("controls.throttle")], [5.0, 0.62]);
}

#[test]
fn restore_waits_too_and_the_instructor_can_overrule_or_stay_frozen() {
    let mut rig = cockpit("freeze");
    let saved = rig.simulation.snapshot_if_wanted(true).unwrap().to_vec();
    rig.lever(0, "throttle", 0.1);
    rig.simulation.restore(&saved, Restoring::World).unwrap();
    rig.fly(3);
    assert_eq!([rig.get("sim.cockpit.waiting"), rig.get("sim.frame")], [1.0, 0.0]);
    rig.set(EntityId::SIM, "frozen", 0.0);
    assert_eq!([rig.get("sim.cockpit.waiting"), rig.own("controls.throttle")], [0.0, 0.1]);

    rig.set(EntityId::SIM, "frozen", 1.0);
    rig.set(EntityId::SIM, "reset", 1.0);
    rig.lever(0, "throttle", 0.6);
    rig.fly(3);
    assert_eq!([rig.get("sim.cockpit.waiting"), rig.get("sim.frozen")], [0.0, 1.0]);
}

#[test]
fn pause_switch_does_not_end_the_wait_and_counts_after_it() {
    let mut rig = cockpit("freeze");
    rig.simulation.hold_for_cockpit();
    rig.lever(0, "throttle", 0.1);
    for paused in [0.0, 1.0] {
        rig.send(1, &Joystick { entity: EntityId::SIM, ..input("frozen", paused) });
        assert_eq!(rig.get("sim.cockpit.waiting"), 1.0);
    }
    rig.lever(0, "throttle", 0.6);
    rig.fly(3);
    assert_eq!([rig.get("sim.cockpit.waiting"), rig.get("sim.frozen")], [0.0, 1.0]);
}

#[test]
fn reposition_that_trims_waits_for_the_throttle_lever() {
    let mut rig = cockpit("freeze");
    rig.lever(0, "throttle", 0.0);
    rig.fly(1);
    let fields = serde_json::json!({ "entity": 1, "altitude_m": 2000, "airspeed_mps": 50 });
    let message = encode_json(SetLocation::NAME, fields.as_object().unwrap()).unwrap();
    assert_eq!(rig.simulation.handle(ClientId::first_in(1), &message), Outcome::Applied);
    rig.fly(1);
    let trimmed = rig.own("controls.throttle");
    assert!(trimmed > 0.3 && rig.get("sim.frozen") == 1.0);
    rig.lever(0, "throttle", trimmed);
    rig.fly(1);
    assert_eq!(rig.get("sim.frozen"), 0.0);
}
