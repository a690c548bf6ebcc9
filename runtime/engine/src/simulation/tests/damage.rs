//! Detonations bring damage, and damage sets failures. The trainer's figures are 60, 25 and 10 m.

use glam::DVec3;
use ironbird_world::entity::Damage;

use super::harness::*;

const ENTITY_IMPACT: u8 = 1;
const DUD: u8 = 6;

impl Harness {
    fn detonation_at(&self, distance_m: f64) -> Detonation {
        Detonation {
            entity: EntityId::SIM,
            target: None,
            munition: Text::clipped("shell"),
            quantity: None,
            velocity_ecef_mps: None,
            position_ecef_m: self.ownship_position() + DVec3::Z * distance_m,
            event: None,
            result: None,
        }
    }

    fn damage_after(&mut self, message: &impl Message) -> Damage {
        self.send(0, message);
        self.fly(1);
        self.ownship_state().damage()
    }

    fn engine_and_pitot_failures(&self) -> [bool; 2] {
        ["failures.engine", "failures.pitot_blocked"].map(|name| self.ownship(name) == 1.0)
    }
}

fn set_damage(damage: Damage) -> SetDetails {
    SetDetails { entity: OWNSHIP, display_name: None, parent: None, damage: Some(damage) }
}

#[test]
fn nearer_detonations_bring_worse_states_with_their_failures_and_none_heals() {
    let mut harness = Harness::trimmed();
    let steps = [
        (61.0, Damage::None, [false, false]),
        (59.0, Damage::Slight, [false, false]),
        (24.0, Damage::Moderate, [true, false]),
        (59.0, Damage::Moderate, [true, false]),
        (9.0, Damage::Destroyed, [true, true]),
    ];
    for (distance_m, damage, failures) in steps {
        let detonation = harness.detonation_at(distance_m);
        assert_eq!(harness.damage_after(&detonation), damage, "at {distance_m} m");
        assert_eq!(harness.engine_and_pitot_failures(), failures, "at {distance_m} m");
    }
}

#[test]
fn duds_and_flares_are_harmless_and_a_reported_hit_counts_wherever_it_is_placed() {
    let mut harness = Harness::trimmed();
    let dud = Detonation { result: Some(DUD), ..harness.detonation_at(0.0) };
    assert_eq!(harness.damage_after(&dud), Damage::None);
    let flare =
        Detonation { munition: Text::clipped("8:2:0:2:0:0:0"), ..harness.detonation_at(0.0) };
    assert_eq!(harness.damage_after(&flare), Damage::None);

    let miss = Detonation { target: Some(OWNSHIP), ..harness.detonation_at(500.0) };
    assert_eq!(harness.damage_after(&miss), Damage::None);
    let hit = Detonation { result: Some(ENTITY_IMPACT), ..miss };
    assert_eq!(harness.damage_after(&hit), Damage::Destroyed);
}

#[test]
fn repair_clears_the_failures_of_damage_and_leaves_the_instructors() {
    let mut harness = Harness::trimmed();
    harness.set_ownship("failures.pitot_blocked", 1.0);
    harness.damage_after(&set_damage(Damage::Destroyed));
    assert_eq!(harness.engine_and_pitot_failures(), [true, true]);
    let snapshot = harness.snapshot();

    let mut restored = Harness::trimmed();
    restored.simulation.restore(&snapshot, RestoreScope::World).unwrap();
    for harness in [&mut harness, &mut restored] {
        assert_eq!(harness.damage_after(&set_damage(Damage::None)), Damage::None);
        assert_eq!(harness.engine_and_pitot_failures(), [false, true]);
    }
}

#[test]
fn reset_undoes_damage_and_its_failures() {
    let mut harness = Harness::trimmed();
    let detonation = harness.detonation_at(20.0);
    assert_eq!(harness.damage_after(&detonation), Damage::Moderate);
    harness.set(EntityId::SIM, "reset", 1.0);
    harness.fly(1);
    assert_eq!(harness.ownship_state().damage(), Damage::None);
    assert_eq!(harness.engine_and_pitot_failures(), [false, false]);
}
