//! Remote entities, and vehicles that an outside model moves.

use ironbird_world::message::{ClientLeft, RemoteReports, SetExternal, SetState, encode_json};
use ironbird_world::remote::{ArticulatedReport, Report};
use serde_json::json;
use zerocopy::IntoBytes;

use super::*;

fn report(entity: u16) -> Report {
    Report {
        address: [2, 3, entity],
        position_ecef_m: [6.4e6, 0.0, 0.0],
        velocity_mps: [0.0, 10.0, 0.0],
        algorithm: 2,
        lifetime_s: 1.0,
        ..Report::default()
    }
}

impl Rig {
    fn hear(&mut self, report: Report) -> Outcome {
        self.send(3, &RemoteReports { reports: [report].into_iter().collect() })
    }

    fn hear_with_rates(&mut self, report: Report, rates: [f32; 7]) -> Outcome {
        let reports = [ArticulatedReport::new(report, rates)].into_iter().collect();
        self.send(3, &RemoteArticulatedReports { reports })
    }

    fn east_m(&self) -> f64 {
        self.simulation.remotes.record(EntityId::FIRST_REMOTE).unwrap().position_ecef_m[1]
    }

    fn drive(&mut self, seat: u8, more: serde_json::Value) -> Outcome {
        let mut fields = json!({ "entity": 1, "latitude_deg": 10, "longitude_deg": 20, "altitude_m": 3000,
            "heading_deg": 90, "pitch_deg": 0, "roll_deg": 30, "velocity_ned_mps": [0, 0, -10] });
        fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let bytes = encode_json(SetState::NAME, fields.as_object().unwrap()).unwrap();
        self.simulation.handle(ClientId::first_in(seat), &bytes)
    }
}

#[test]
fn remote_entity_is_reckoned_smoothed_and_timed_out_even_while_frozen() {
    let mut rig = Rig::trimmed();
    rig.set(EntityId::SIM, "frozen", 1.0);
    assert_eq!(rig.hear(Report { age_s: 0.25, ..report(1) }), Outcome::Tracked);
    rig.fly(26);
    assert!((rig.east_m() - 5.0).abs() < 1e-9);
    assert_eq!(rig.set(EntityId::FIRST_REMOTE, "speed_mps", 1.0), Outcome::Remote);

    rig.hear(Report { position_ecef_m: [6.4e6, 9.1, 0.0], smoothing_s: 0.5, ..report(1) });
    let path = [1, 25, 25, 10].map(|frames| (rig.fly(frames), rig.east_m()).1);
    assert!(
        path.iter()
            .zip([5.1, 9.6, 14.1, 15.1])
            .all(|(found, expected)| (found - expected).abs() < 1e-6),
        "{path:?}"
    );
    rig.fly(40);
    assert_eq!(rig.get("sim.entity_count"), 2.0);
    rig.fly(1);
    assert_eq!(rig.get("sim.entity_count"), 1.0);
    assert_eq!(
        rig.hear(Report { position_ecef_m: [f64::NAN; 3], ..report(1) }),
        Outcome::OutOfRange
    );
}

#[test]
fn turret_turns_at_its_rate_until_a_report_without_one() {
    let mut rig = Rig::trimmed();
    let azimuth_deg = |rig: &mut Rig| {
        let mut entities = [EntityState::default(); 2];
        let mut values = vec![0.0; rig.simulation.most_values()];
        let frame = FrameWriter { entities: &mut entities, values: &mut values, age: u64::MAX };
        rig.simulation.write(frame);
        let turret = remote::properties().position(|own| own.name.as_str() == "turret.azimuth_deg");
        values[entities[1].first_value as usize + turret.unwrap()]
    };
    let aimed = Report { parts: [0.0, 0.0, 0.0, 0.0, 0.0, -45.0, 0.0], age_s: 0.25, ..report(1) };
    assert_eq!(rig.hear_with_rates(aimed, [0.0, 0.0, 0.0, 0.0, 0.0, -16.0, 0.0]), Outcome::Tracked);
    rig.fly(51);
    assert!((azimuth_deg(&mut rig) + 57.0).abs() < 1e-9);
    rig.hear(aimed);
    rig.fly(51);
    assert_eq!(azimuth_deg(&mut rig), -45.0);
    assert_eq!(rig.hear_with_rates(aimed, [f32::NAN; 7]), Outcome::OutOfRange);
}

/// Blocks come back to the loop in any order, and only what has changed is written into them.
#[test]
fn every_block_is_whole_however_old_it_was_and_a_snapshot_reruns_to_the_bit() {
    let (mut rig, mut twin) = (Rig::trimmed(), Rig::trimmed());
    let room = (vec![EntityState::default(); 700], vec![0.0; rig.simulation.most_values()]);
    let mut blocks = [(); 4].map(|()| (room.clone(), -1000));
    for frame in 0..400_i64 {
        if frame == 150 {
            let snapshot = rig.simulation.snapshot_if_wanted(true).unwrap().to_vec();
            twin.simulation.restore(&snapshot, Restoring::Exactly).unwrap();
        }
        for rig in [&mut rig, &mut twin] {
            for entity in (0..frame % 23).map(|number| (frame * 37 + number * 101) % 900) {
                let appearance = Report::DEACTIVATED * u32::from((frame + entity) % 17 == 0);
                let report = Report { appearance, smoothing_s: 0.2, ..report(entity as u16) };
                rig.hear_with_rates(report, [(entity % 3) as f32; 7]);
            }
            rig.fly(1);
        }
        let write = |rig: &mut Rig, (entities, values): &mut (Vec<EntityState>, Vec<f64>), age| {
            let entities = &mut entities[..rig.simulation.entity_count()];
            let digest = rig.simulation.write(FrameWriter { entities, values, age });
            (digest, entities.as_bytes().to_vec(), values[..rig.simulation.shown_values()].to_vec())
        };
        let (block, written) = &mut blocks[(frame * frame / 7 % 4) as usize];
        let partly = write(&mut rig, block, (frame - std::mem::replace(written, frame)) as u64);
        assert!(
            frame < 150 || partly == write(&mut twin, &mut room.clone(), u64::MAX),
            "frame {frame}"
        );
    }
    assert!(rig.simulation.remotes.count() > 400);
    assert!((1000..1600).any(|entity| rig.hear(report(entity)) == Outcome::NoRoom));
}

#[test]
fn outside_model_owns_a_vehicle_which_coasts_and_then_is_stale() {
    let mut rig = Rig::trimmed();
    rig.send(1, &SetExternal { entity: OWNSHIP, external: true });
    let latitude = rig.own("latitude_deg");
    rig.fly(10);
    assert_eq!([rig.own("external.stale"), rig.own("latitude_deg")], [1.0, latitude]);

    assert_eq!(
        [1, 2].map(|seat| rig.drive(seat, json!({ "aileron_deg": 7 }))),
        [Outcome::Tracked, Outcome::NotOwner]
    );
    assert_eq!(rig.drive(1, json!({ "latitude_deg": 91 })), Outcome::OutOfRange);
    rig.set(OWNSHIP, "controls.pitch", 1.0);
    rig.fly(20);
    rig.expect("altitude_m", 3002.0, 1e-6);
    rig.expect("roll_deg", 30.0, 1e-6);
    assert_eq!([rig.own("external.stale"), rig.own("surfaces.aileron_deg")], [0.0, 7.0]);
    assert!(
        rig.own("surfaces.elevator_deg") < -5.0,
        "the type's actuator moves what the model does not"
    );
    rig.fly(200);
    rig.expect("altitude_m", 3005.0, 0.11);
    assert_eq!(rig.own("external.stale"), 1.0);

    rig.set(EntityId::SIM, "reset", 1.0);
    rig.fly(1);
    rig.drive(1, json!({ "placement": 0 }));
    rig.fly(1);
    assert!(
        (rig.own("latitude_deg") - latitude).abs() < 1e-3,
        "a state from before the reset is passed over"
    );
    rig.send(1, &ClientLeft {});
    assert_eq!(rig.drive(2, json!({})), Outcome::Tracked);
}

/// In the standard atmosphere at 3,000 m, the pressure is 70,121 Pa and sound travels at 328.58 m/s.
/// There 100 kt calibrated, an impact pressure of 1,630.3 Pa, is Mach 0.18150.
#[test]
fn outside_model_has_its_own_air_data_also_after_a_snapshot_and_until_it_gives_none() {
    let mut rig = Rig::trimmed();
    let air_data = |calibrated_airspeed_mps| SetAirData {
        entity: OWNSHIP,
        calibrated_airspeed_mps,
        alpha_deg: Some(4.0),
        beta_deg: Some(-1.0),
    };
    assert_eq!(rig.send(1, &air_data(Some(51.444))), Outcome::Tracked);
    assert_eq!(rig.send(2, &air_data(Some(9.0))), Outcome::NotOwner);
    assert_eq!(rig.send(1, &air_data(Some(-9.0))), Outcome::OutOfRange);
    rig.drive(1, json!({ "velocity_ned_mps": [15, 36, 0] }));
    let mut twin = Rig::trimmed();
    let snapshot = rig.simulation.snapshot_if_wanted(true).unwrap().to_vec();
    twin.simulation.restore(&snapshot, Restoring::Exactly).unwrap();
    for rig in [&mut rig, &mut twin] {
        rig.fly(10);
        rig.expect("calibrated_airspeed_mps", 51.444, 1e-3);
        rig.expect("airspeed_mps", 59.64, 0.01);
        rig.expect("alpha_deg", 4.0, 1e-9);
        rig.expect("beta_deg", -1.0, 1e-9);
        rig.expect("ground_speed_mps", 39.0, 1e-3);
    }
    rig.send(1, &air_data(None));
    rig.fly(1);
    rig.expect("airspeed_mps", 39.0, 1e-3);
}
