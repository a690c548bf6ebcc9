//! Cockpit agreement: levers and switches against the simulation.

use super::harness::*;

fn cockpit(mode: &str) -> Harness {
    let mut harness = Harness::new(&["set.controls.throttle = 0.6"]);
    harness.simulation.configure_cockpit(parse_text(&format!("agreement = '{mode}'")).unwrap());
    harness
}

impl Harness {
    fn lever(&mut self, slot: u8, control: &str, position: f64) {
        let lever = input(&format!("controls.{control}"), position);
        self.send(slot, &Joystick { latched: Some(true), ..lever });
    }

    /// Flies one frame, and returns what has been announced of levers since the last call.
    fn disagreements(&mut self) -> Vec<String> {
        self.fly(1);
        let raised = self.raised.drain(..);
        let disagreements = raised.filter_map(|message| {
            Packet::parse(&message.bytes).unwrap().decode::<Disagreement>().ok()
        });
        disagreements
            .map(|disagreement| format!("{} {:?}", disagreement.property, disagreement.wanted))
            .collect()
    }
}

#[test]
fn lever_that_disagrees_is_named_at_its_first_input_and_at_a_reset_and_moves_its_control() {
    let mut harness = cockpit("warn");
    harness.lever(0, "throttle", 0.1);
    harness.lever(0, "flaps", 0.04);
    assert_eq!(harness.disagreements(), ["controls.throttle Some(0.6)"]);
    harness.lever(0, "throttle", 0.2);
    harness.set_ownship("controls.throttle", 1.0);
    assert!(harness.disagreements().is_empty());
    harness.set(EntityId::SIM, "reset", 1.0);
    assert_eq!(harness.disagreements(), ["controls.throttle Some(0.6)"]);
    assert_eq!([harness.ownship("controls.throttle"), harness.get("sim.frozen")], [0.2, 0.0]);

    let mut quiet = cockpit("off");
    quiet.lever(0, "throttle", 0.1);
    quiet.set(EntityId::SIM, "reset", 1.0);
    assert!(quiet.disagreements().is_empty() && quiet.ownship("controls.throttle") == 0.1);
}

#[test]
fn freeze_lasts_until_all_agree_at_once_and_every_device_has_been_read() {
    let mut harness = cockpit("freeze");
    harness.simulation.begin_start_up();
    harness.send(1, &DeviceAwaited { awaited: true });
    harness.lever(0, "throttle", 0.1);
    assert_eq!(harness.disagreements(), ["controls.throttle Some(0.6)"]);
    harness.lever(0, "throttle", 0.58);
    assert_eq!(harness.disagreements(), ["controls.throttle None"]);
    harness.lever(1, "gear_down", 0.0);
    harness.send(1, &DeviceAwaited { awaited: false });
    harness.lever(0, "throttle", 0.9);
    harness.fly(5);
    harness.lever(1, "gear_down", 1.0);
    harness.fly(5);
    assert_eq!([harness.get("sim.frame"), harness.ownship("controls.throttle")], [0.0, 0.6]);
    harness.lever(0, "throttle", 0.62);
    harness.fly(5);
    assert_eq!([harness.get("sim.frame"), harness.ownship("controls.throttle")], [5.0, 0.62]);
}

#[test]
fn restore_waits_too_and_the_instructor_can_overrule_or_stay_frozen() {
    let mut harness = cockpit("freeze");
    let saved = harness.snapshot();
    harness.lever(0, "throttle", 0.1);
    harness.simulation.restore(&saved, RestoreScope::World).unwrap();
    harness.fly(3);
    assert_eq!([harness.get("sim.cockpit.waiting"), harness.get("sim.frame")], [1.0, 0.0]);
    harness.set(EntityId::SIM, "frozen", 0.0);
    assert_eq!(
        [harness.get("sim.cockpit.waiting"), harness.ownship("controls.throttle")],
        [0.0, 0.1]
    );

    harness.set(EntityId::SIM, "frozen", 1.0);
    harness.set(EntityId::SIM, "reset", 1.0);
    harness.lever(0, "throttle", 0.6);
    harness.fly(3);
    assert_eq!([harness.get("sim.cockpit.waiting"), harness.get("sim.frozen")], [0.0, 1.0]);
}

#[test]
fn pause_switch_does_not_end_the_wait_and_counts_after_it() {
    let mut harness = cockpit("freeze");
    harness.simulation.begin_start_up();
    harness.lever(0, "throttle", 0.1);
    for paused in [0.0, 1.0] {
        harness.send(1, &Joystick { entity: EntityId::SIM, ..input("frozen", paused) });
        assert_eq!(harness.get("sim.cockpit.waiting"), 1.0);
    }
    harness.lever(0, "throttle", 0.6);
    harness.fly(3);
    assert_eq!([harness.get("sim.cockpit.waiting"), harness.get("sim.frozen")], [0.0, 1.0]);
}

#[test]
fn reposition_that_trims_waits_for_the_throttle_lever() {
    let mut harness = cockpit("freeze");
    harness.lever(0, "throttle", 0.0);
    harness.fly(1);
    let fields = serde_json::json!({ "entity": 1, "altitude_m": 2000, "airspeed_mps": 50 });
    let message = encode_json(SetLocation::NAME, fields.as_object().unwrap()).unwrap();
    assert_eq!(harness.simulation.handle(ClientId::first_in_slot(1), &message), Outcome::Applied);
    harness.fly(1);
    let trimmed = harness.ownship("controls.throttle");
    assert!(trimmed > 0.3 && harness.get("sim.frozen") == 1.0);
    harness.lever(0, "throttle", trimmed);
    harness.fly(1);
    assert_eq!(harness.get("sim.frozen"), 0.0);
}
