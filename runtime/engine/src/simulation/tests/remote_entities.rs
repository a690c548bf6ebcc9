//! Other simulators' entities.

use ironbird_world::remote::{Address, ArticulatedReport, RemoteId, Report};
use zerocopy::IntoBytes;

use super::harness::*;
use crate::simulation::private_frame::PrivateFrame;

/// The client slot of the connection to the exercise.
const EXERCISE: u8 = 3;

/// An entity that flies east at 10 m/s, and times out after a second.
pub(super) fn report(entity: u16) -> Report {
    Report {
        address: Address::new(2, 3, entity),
        position_ecef_m: [6.4e6, 0.0, 0.0],
        velocity_mps: [0.0, 10.0, 0.0],
        algorithm: 2,
        lifetime_s: 1.0,
        ..Report::default()
    }
}

impl Harness {
    pub(super) fn send_report(&mut self, report: Report) -> Outcome {
        self.send(
            EXERCISE,
            &RemoteReports { protocol: None, reports: [report].into_iter().collect() },
        )
    }

    fn send_report_with_rates(&mut self, report: Report, rates: [f32; 7]) -> Outcome {
        let reports = [ArticulatedReport::new(report, rates)].into_iter().collect();
        self.send(EXERCISE, &RemoteArticulatedReports { protocol: None, reports })
    }

    /// How far east the first remote entity is.
    fn remote_east_m(&self) -> f64 {
        self.simulation.remotes.state_of(EntityId::FIRST_REMOTE).unwrap().position().y
    }

    fn whole_frame(&mut self) -> PrivateFrame {
        let mut frame = PrivateFrame::new(&self.simulation);
        frame.write(&mut self.simulation);
        frame
    }
}

#[test]
fn remote_entity_is_reckoned_smoothed_and_timed_out_even_while_frozen() {
    let mut harness = Harness::trimmed();
    harness.set(EntityId::SIM, "frozen", 1.0);
    assert_eq!(harness.send_report(Report { age_s: 0.25, ..report(1) }), Outcome::Tracked);
    harness.fly(26);
    assert!((harness.remote_east_m() - 5.0).abs() < 1e-9);
    assert_eq!(harness.set(EntityId::FIRST_REMOTE, "speed_mps", 1.0), Outcome::Remote);

    harness.send_report(Report {
        position_ecef_m: [6.4e6, 9.1, 0.0],
        smoothing_s: 0.5,
        ..report(1)
    });
    for (frames, expected_m) in [1, 25, 25, 10].into_iter().zip([5.1, 9.6, 14.1, 15.1]) {
        harness.fly(frames);
        assert!((harness.remote_east_m() - expected_m).abs() < 1e-6, "{}", harness.remote_east_m());
    }

    harness.fly(40);
    assert_eq!(harness.get("sim.entity_count"), 2.0);
    harness.fly(1);
    assert_eq!(harness.get("sim.entity_count"), 1.0);
    assert_eq!(
        harness.send_report(Report { position_ecef_m: [f64::NAN; 3], ..report(1) }),
        Outcome::OutOfRange
    );
}

fn turret_azimuth_deg(harness: &mut Harness) -> f64 {
    let frame = harness.whole_frame();
    let directory = harness.simulation.catalogue().directory(&frame.entities, 0);
    directory
        .find("dis-2-3-1.turret.azimuth_deg")
        .unwrap()
        .read(&frame.entities, &frame.values)
        .unwrap()
}

#[test]
fn turret_turns_at_its_rate_until_a_report_without_one() {
    let mut harness = Harness::trimmed();
    let aimed = Report { parts: [0.0, 0.0, 0.0, 0.0, 0.0, -45.0, 0.0], age_s: 0.25, ..report(1) };
    assert_eq!(
        harness.send_report_with_rates(aimed, [0.0, 0.0, 0.0, 0.0, 0.0, -16.0, 0.0]),
        Outcome::Tracked
    );
    harness.fly(51);
    assert!((turret_azimuth_deg(&mut harness) + 57.0).abs() < 1e-9);
    harness.send_report(aimed);
    harness.fly(51);
    assert_eq!(turret_azimuth_deg(&mut harness), -45.0);
    assert_eq!(harness.send_report_with_rates(aimed, [f32::NAN; 7]), Outcome::OutOfRange);
}

#[test]
fn frame_holds_each_remote_entitys_identity_after_its_values() {
    let mut harness = Harness::trimmed();
    for entity in [7, 8, 9] {
        harness.send_report(report(entity));
    }
    harness.send_report(Report { appearance: Report::DEACTIVATED, ..report(7) });
    harness.fly(1);
    let frame = harness.whole_frame();
    let identities: Vec<_> = frame
        .entities
        .iter()
        .map(|entity| RemoteId::in_frame(entity, &frame.values, harness.simulation.catalogue()))
        .collect();
    let dis = |entity| Some(RemoteId::dis(Address::new(2, 3, entity)));
    assert_eq!(identities, [None, dis(8), dis(9)]);
}

/// Reports some of 900 entities, of which some leave and some have moving parts, and flies one frame.
fn fly_exercise_frame(harness: &mut Harness, frame: u64) {
    for number in 0..frame % 23 {
        let entity = (frame * 37 + number * 101) % 900;
        let appearance = if (frame + entity).is_multiple_of(17) { Report::DEACTIVATED } else { 0 };
        let report = Report { appearance, smoothing_s: 0.2, ..report(entity as u16) };
        harness.send_report_with_rates(report, [(entity % 3) as f32; 7]);
    }
    harness.fly(1);
}

#[test]
fn snapshot_reruns_to_the_bit() {
    const SNAPSHOT_FRAME: u64 = 150;
    let mut harness = Harness::trimmed();
    let mut twin = Harness::trimmed();
    let mut kept = PrivateFrame::new(&harness.simulation);
    for frame in 0..400 {
        if frame == SNAPSHOT_FRAME {
            twin.simulation.restore(&harness.snapshot(), RestoreScope::Everything).unwrap();
        }
        fly_exercise_frame(&mut harness, frame);
        fly_exercise_frame(&mut twin, frame);

        let digest = kept.write(&mut harness.simulation);
        if frame >= SNAPSHOT_FRAME {
            let mut fresh = PrivateFrame::new(&twin.simulation);
            assert_eq!(digest, fresh.write(&mut twin.simulation), "frame {frame}");
            assert!(kept.entities.as_bytes() == fresh.entities.as_bytes(), "frame {frame}");
            assert!(kept.values == fresh.values, "frame {frame}");
        }
    }
    assert!(harness.simulation.remotes.count() > 400);
    assert!((1000..1600).any(|entity| harness.send_report(report(entity)) == Outcome::NoRoom));
}
