//! Vehicles that an outside model moves.

use serde_json::json;

use super::harness::*;

impl Harness {
    /// Sends a state of the ownship from the client in this slot, with `more_fields` than the usual ones.
    fn send_state(&mut self, slot: u8, more_fields: serde_json::Value) -> Outcome {
        let mut fields = json!({
            "entity": 1, "latitude_deg": 10, "longitude_deg": 20, "altitude_m": 3000,
            "heading_deg": 90, "pitch_deg": 0, "roll_deg": 30, "velocity_ned_mps": [0, 0, -10]
        });
        fields.as_object_mut().unwrap().extend(more_fields.as_object().unwrap().clone());
        let bytes = encode_json(SetState::NAME, fields.as_object().unwrap()).unwrap();
        self.simulation.handle(ClientId::first_in_slot(slot), &bytes)
    }
}

#[test]
fn outside_model_owns_a_vehicle_which_coasts_and_then_is_stale() {
    let mut harness = Harness::trimmed();
    harness.send(1, &SetExternal { entity: OWNSHIP, external: true });
    let latitude_deg = harness.ownship("latitude_deg");
    harness.fly(10);
    assert_eq!(harness.ownship("external.stale"), 1.0);
    assert_eq!(harness.ownship("latitude_deg"), latitude_deg);

    assert_eq!(harness.send_state(1, json!({ "aileron_deg": 7 })), Outcome::Tracked);
    assert_eq!(harness.send_state(2, json!({ "aileron_deg": 7 })), Outcome::NotOwner);
    assert_eq!(harness.send_state(1, json!({ "latitude_deg": 91 })), Outcome::OutOfRange);
    harness.set(OWNSHIP, "controls.pitch", 1.0);
    harness.fly(20);
    harness.assert_near("altitude_m", 3002.0, 1e-6);
    harness.assert_near("roll_deg", 30.0, 1e-6);
    assert_eq!(harness.ownship("external.stale"), 0.0);
    assert_eq!(harness.ownship("surfaces.aileron_deg"), 7.0);
    assert!(
        harness.ownship("surfaces.elevator_deg") < -5.0,
        "the type's actuator moves what the model does not"
    );

    harness.fly(200);
    harness.assert_near("altitude_m", 3005.0, 0.11);
    assert_eq!(harness.ownship("external.stale"), 1.0);

    harness.set(EntityId::SIM, "reset", 1.0);
    harness.fly(1);
    harness.send_state(1, json!({ "placement": 0 }));
    harness.fly(1);
    assert!(
        (harness.ownship("latitude_deg") - latitude_deg).abs() < 1e-3,
        "a state from before the reset is passed over"
    );

    harness.send(1, &ClientLeft {});
    assert_eq!(harness.send_state(2, json!({})), Outcome::Tracked);
}

/// In the standard atmosphere at 3,000 m, the pressure is 70,121 Pa and sound travels at 328.58 m/s.
/// There 100 kt calibrated, an impact pressure of 1,630.3 Pa, is Mach 0.18150.
#[test]
fn outside_model_has_its_own_air_data_also_after_a_snapshot_and_until_it_gives_none() {
    let mut harness = Harness::trimmed();
    let air_data = |calibrated_airspeed_mps| SetAirData {
        entity: OWNSHIP,
        calibrated_airspeed_mps,
        alpha_deg: Some(4.0),
        beta_deg: Some(-1.0),
    };
    assert_eq!(harness.send(1, &air_data(Some(51.444))), Outcome::Tracked);
    assert_eq!(harness.send(2, &air_data(Some(9.0))), Outcome::NotOwner);
    assert_eq!(harness.send(1, &air_data(Some(-9.0))), Outcome::OutOfRange);
    harness.send_state(1, json!({ "velocity_ned_mps": [15, 36, 0] }));

    let mut twin = Harness::trimmed();
    twin.simulation.restore(&harness.snapshot(), RestoreScope::Everything).unwrap();
    for either in [&mut harness, &mut twin] {
        either.fly(10);
        either.assert_near("calibrated_airspeed_mps", 51.444, 1e-3);
        either.assert_near("airspeed_mps", 59.64, 0.01);
        either.assert_near("alpha_deg", 4.0, 1e-9);
        either.assert_near("beta_deg", -1.0, 1e-9);
        either.assert_near("ground_speed_mps", 39.0, 1e-3);
    }

    harness.send(1, &air_data(None));
    harness.fly(1);
    harness.assert_near("airspeed_mps", 39.0, 1e-3);
}

#[test]
fn models_engine_shows_on_the_gauges_and_drives_the_vacuum_and_the_lamps() {
    let mut harness = Harness::trimmed();
    let engine = |index, rpm| SetEngine {
        entity: OWNSHIP,
        index,
        running: None,
        rpm: Some(rpm),
        manifold_pressure_pa: None,
        fuel_flow_kgps: None,
        exhaust_degc: None,
        cylinder_degc: None,
        oil_degc: None,
        oil_pressure_pa: Some(0.0),
        power_w: None,
    };
    assert_eq!(harness.send(0, &engine(Some(1), 0.0)), Outcome::NoSuchTarget);
    assert_eq!(harness.send(0, &engine(None, -1.0)), Outcome::OutOfRange);
    assert!(!harness.simulation.entities.all()[0].is_external());
    assert_eq!(harness.send(0, &engine(None, 300.0)), Outcome::Tracked);
    assert_eq!(harness.send(1, &engine(None, 900.0)), Outcome::NotOwner);
    harness.fly(4);
    harness.assert_near("engine.rpm", 300.0, 0.0);
    assert!(harness.is_on("lamps.low_vacuum") && harness.is_on("lamps.oil_pressure"));
}
