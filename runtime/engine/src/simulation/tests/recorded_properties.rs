//! A rerun by a build that has more properties than the recording has.

use ironbird_world::property::Catalogue;
use ironbird_world::reckoning::Kinematics;
use zerocopy::IntoBytes;

use super::harness::*;
use super::remote_entities::report;
use crate::offline::OfflineEngine;
use crate::simulation::digest::Digest;

/// Both builds give the ownship a list of properties of its own, and both have a swarm, whose
/// properties follow the scenario's. The new ones therefore lie in the middle of their lists.
const OLD_PROPERTIES: &str = "ownship.old = { type = 'float', value = 3 }";
const NEW_PROPERTIES: &str = "sim.new = { type = 'float', value = 1 }\nownship.new = { type = 'float', value = 2 }\nownship.old = { type = 'float', value = 3 }";
/// The old build lacks this property of remote entities.
const NEW_REMOTE_PROPERTY: &str = "dis.force";
const REMOTE_SCHEMA: u32 = 1;
const FRAMES: usize = 30;

fn simulation_with(properties: &str) -> Simulation {
    let registry = Registry::default();
    let mut simulation =
        Scenario { properties, entities: &["trim = true", "type = 'truck'"], ..Scenario::EMPTY }
            .build(&registry)
            .unwrap();
    simulation.add_swarm("cloud", &parse_text("count = 3").unwrap(), &registry).unwrap();
    simulation
}

/// What an older build has recorded.
struct Recording {
    catalogue: Catalogue,
    keyframe: Vec<u8>,
    /// The keyframe's digest, and those of the frames after it.
    digests: Vec<Digest>,
}

/// What the remote entities of the last frame add to its digest, if they have the properties that
/// `is_hashed` picks. This follows the format of the hash, and uses none of the simulation's code for it.
fn remote_digest(engine: &OfflineEngine, is_hashed: impl Fn(&PropertyInfo) -> bool) -> Digest {
    let infos = engine.simulation().catalogue().schema(REMOTE_SCHEMA);
    let mut digest = Digest::default();
    for (number, entity) in
        (1..).zip(engine.entities().iter().filter(|entity| entity.id.is_remote()))
    {
        let all_values = infos.iter().zip(&engine.values()[entity.first_value as usize..]);
        let values: Vec<_> =
            all_values.filter(|(info, _)| is_hashed(info)).map(|(_, &value)| value).collect();
        // The marking and the type of these entities are zeros, which leaves their address.
        let mut description = [0; 32];
        description[20..26].copy_from_slice(report(number).address.as_bytes());
        let description_hash = Digest::of(Digest::NO_ENTITY, &description, &values).hash;
        digest = digest
            + Digest::of(
                entity.id.0,
                description_hash.as_bytes(),
                &Kinematics::of(entity).to_array(),
            );
    }
    digest
}

fn is_in_old_build(info: &PropertyInfo) -> bool {
    info.name.as_str() != NEW_REMOTE_PROPERTY
}

/// No scenario can change the properties of remote entities, so their share of the digest is replaced.
fn old_builds_digest(engine: &OfflineEngine) -> Digest {
    engine.digest() - remote_digest(engine, |_| true) + remote_digest(engine, is_in_old_build)
}

fn record_with_old_build() -> Recording {
    let mut engine = OfflineEngine::start(simulation_with(OLD_PROPERTIES));
    let reports =
        RemoteReports { protocol: None, reports: [report(1), report(2)].into_iter().collect() };
    engine.apply(ClientId::first_in_slot(0), &encoded(&reports));
    engine.step();
    let keyframe = engine.snapshot().unwrap();
    let mut digests = vec![old_builds_digest(&engine)];
    for _ in 0..FRAMES {
        engine.step();
        digests.push(old_builds_digest(&engine));
    }
    let present = engine.simulation().catalogue();
    let mut catalogue = Catalogue::default();
    for schema in 0..present.schema_count() {
        catalogue.add_schema(present.schema(schema).iter().copied().filter(is_in_old_build));
    }
    Recording { catalogue, keyframe, digests }
}

fn rerun_with_new_build(recording: &Recording) -> OfflineEngine {
    let mut engine = OfflineEngine::new(simulation_with(NEW_PROPERTIES));
    engine.hash_as_recorded(&recording.catalogue);
    engine.resume(&recording.keyframe).unwrap();
    engine
}

#[test]
fn new_properties_of_sim_a_vehicle_and_remote_entities_make_no_difference() {
    let recording = record_with_old_build();
    let mut unadjusted = OfflineEngine::new(simulation_with(NEW_PROPERTIES));
    assert_ne!(unadjusted.resume(&recording.keyframe).unwrap(), recording.digests[0]);

    let mut engine = rerun_with_new_build(&recording);
    assert_eq!(engine.digest(), recording.digests[0]);
    for &recorded in &recording.digests[1..] {
        assert_eq!(engine.step(), recorded);
    }
    assert_eq!(engine.simulation().sim_property("new"), Some(1.0));
}

#[test]
fn real_difference_still_shows_and_blames_its_entity() {
    let recording = record_with_old_build();
    let set =
        |entity, name| encoded(&SetProperty { entity, property: Text::clipped(name), value: 0.25 });
    let moved = RemoteReports {
        protocol: None,
        reports: [ironbird_world::remote::Report { parts: [1.0; 7], ..report(1) }]
            .into_iter()
            .collect(),
    };
    for (message, culprit) in [
        (set(OWNSHIP, "old"), OWNSHIP),
        (set(EntityId::SIM, "sky.cloud_cover"), EntityId::SIM),
        (encoded(&moved), EntityId::FIRST_REMOTE),
    ] {
        let mut engine = rerun_with_new_build(&recording);
        engine.apply(ClientId::first_in_slot(0), &message);
        let digest = engine.step();
        assert_ne!(digest, recording.digests[1]);
        assert!(digest.blames(recording.digests[1], culprit.0), "{culprit:?}");
    }
}

#[test]
fn recorded_property_that_this_build_lacks_is_a_difference() {
    let mut engine = OfflineEngine::start(simulation_with(OLD_PROPERTIES));
    let own_digest = engine.digest();
    let mut recorded = engine.simulation().catalogue().clone();
    engine.hash_as_recorded(&recorded);
    assert_eq!(engine.refresh(), own_digest);

    recorded.extend_sim(&[PropertyInfo::new("gone", Kind::Float, "", "")]);
    engine.hash_as_recorded(&recorded);
    assert_ne!(engine.refresh(), own_digest);
}

#[test]
fn new_list_of_properties_does_not_renumber_the_recorded_ones() {
    // With a property of its own, the ownship has a list that comes before the other entity's.
    let other = "other.old = { type = 'float' }";
    let old = OfflineEngine::start(simulation_with(other));
    let mut new = OfflineEngine::start(simulation_with(&format!(
        "{other}\nownship.new = {{ type = 'float' }}"
    )));
    new.hash_as_recorded(old.simulation().catalogue());
    assert_eq!(new.refresh(), old.digest());
}

#[test]
fn entity_that_gains_a_list_is_hashed_with_its_own_type_among_types_that_are_alike() {
    let with_two_trainer_types = |properties| {
        let registry = Registry::default();
        let scenario = Scenario { properties, entities: &["trim = true"], ..Scenario::EMPTY };
        let simulation = scenario.build_with_types(&["trainer", "trainer"], &registry).unwrap();
        OfflineEngine::start(simulation)
    };
    let old = with_two_trainer_types("");
    let mut new = with_two_trainer_types("ownship.new = { type = 'float' }");
    new.hash_as_recorded(old.simulation().catalogue());
    assert_eq!(new.refresh(), old.digest());
}
