//! Finds in which entity and in which property a rerun differs from its recording.

use indexmap::IndexMap;
use ironbird_engine::Digest;
use ironbird_io::recording::Sample;
use ironbird_scenario::Session;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::{Catalogue, POSE, pose_values};

/// The first thing in a recorded sample that is not as it was simulated.
pub(super) struct SampleDifference {
    pub(super) frame: u64,
    /// The name of the entity, or `sim`.
    pub(super) owner: String,
    pub(super) detail: String,
}

/// The contents of one frame, either recorded or simulated.
#[derive(Clone, Copy)]
struct FrameView<'a> {
    entities: &'a [EntityState],
    values: &'a [f64],
    catalogue: &'a Catalogue,
}

/// Returns the name of the one entity that the digests say has changed, if there is only one.
pub(super) fn blame(session: &Session, simulated: Digest, recorded: Digest) -> Option<String> {
    let is_blamed = |id: EntityId| simulated.blames(recorded, id.0);
    if let Some(entity) = session.entities().iter().find(|entity| is_blamed(entity.id)) {
        Some(entity.name.to_string())
    } else if is_blamed(EntityId::SIM) {
        Some("sim".into())
    } else if is_blamed(EntityId::FIRST_DRONE) {
        Some("the drones".into())
    } else {
        None
    }
}

/// Compares a sample with the session's present frame. Properties are matched by name, so one that the
/// recording lacks makes no difference.
pub(super) fn compare_sample(
    sample: &Sample,
    recorded_catalogue: &Catalogue,
    session: &Session,
) -> Option<SampleDifference> {
    let recorded = FrameView {
        entities: &sample.entities,
        values: &sample.values,
        catalogue: recorded_catalogue,
    };
    let simulated = FrameView {
        entities: session.entities(),
        values: session.values(),
        catalogue: session.simulation().catalogue(),
    };
    if is_identical(recorded, simulated) {
        return None;
    }
    let difference = |owner: &str, detail| {
        Some(SampleDifference { frame: sample.frame, owner: owner.into(), detail })
    };
    for entity in recorded.entities.iter().chain(simulated.entities) {
        if let Some(detail) = compare_entity(entity.id, recorded, simulated) {
            return difference(entity.name.as_str(), detail);
        }
    }
    difference("sim", compare_numbers(&recorded.sim_numbers(), &simulated.sim_numbers())?)
}

/// This is the quick test that nearly every sample passes.
fn is_identical(recorded: FrameView<'_>, simulated: FrameView<'_>) -> bool {
    let mut pairs = recorded.entities.iter().zip(simulated.entities);
    recorded.entities.len() == simulated.entities.len()
        && recorded.stored_values(0, 0) == simulated.stored_values(0, 0)
        && pairs.all(|(one, other)| {
            has_same_state(one, other) && recorded.values_of(one) == simulated.values_of(other)
        })
}

fn has_same_state(one: &EntityState, other: &EntityState) -> bool {
    one.id == other.id
        && one.name == other.name
        && one.display_name == other.display_name
        && one.parent == other.parent
        && one.flags == other.flags
        && one.damage == other.damage
        && one.position_ecef_m == other.position_ecef_m
        && one.velocity_ecef_mps == other.velocity_ecef_mps
        && one.acceleration_ecef_mps2 == other.acceleration_ecef_mps2
        && one.ecef_from_body == other.ecef_from_body
        && one.body_rates_radps == other.body_rates_radps
}

fn compare_entity(
    id: EntityId,
    recorded: FrameView<'_>,
    simulated: FrameView<'_>,
) -> Option<String> {
    let Some(was) = recorded.entity(id) else { return Some("it was not there, and now is".into()) };
    let Some(is) = simulated.entity(id) else { return Some("it was there, and now is not".into()) };
    if let Some(detail) = compare_numbers(&recorded.numbers_of(was), &simulated.numbers_of(is)) {
        return Some(detail);
    }
    if has_same_state(was, is) { None } else { Some("its motion or its details differ".into()) }
}

fn compare_numbers(
    recorded: &IndexMap<&str, f64>,
    simulated: &IndexMap<&str, f64>,
) -> Option<String> {
    for (name, was) in recorded {
        if let Some(is) = simulated.get(name)
            && is != was
        {
            return Some(format!("`{}` was {was}, and is now {is}", name.escape_debug()));
        }
    }
    None
}

impl<'a> FrameView<'a> {
    /// Entities lie in a frame in the order of their ids.
    fn entity(&self, id: EntityId) -> Option<&'a EntityState> {
        let index = self.entities.binary_search_by_key(&id, |entity| entity.id).ok()?;
        Some(&self.entities[index])
    }

    /// Returns an entity's stored properties and its pose, by name.
    fn numbers_of(&self, entity: &EntityState) -> IndexMap<&'a str, f64> {
        let mut numbers = self.stored_numbers(entity.schema, entity.first_value as usize);
        numbers.extend(POSE.iter().map(|property| property.name).zip(pose_values(entity)));
        numbers
    }

    fn sim_numbers(&self) -> IndexMap<&'a str, f64> {
        self.stored_numbers(0, 0)
    }

    fn values_of(&self, entity: &EntityState) -> Option<&'a [f64]> {
        self.stored_values(entity.schema, entity.first_value as usize)
    }

    fn stored_values(&self, schema: u32, first_value: usize) -> Option<&'a [f64]> {
        self.values.get(first_value..)?.get(..self.catalogue.schema(schema).len())
    }

    fn stored_numbers(&self, schema: u32, first_value: usize) -> IndexMap<&'a str, f64> {
        let names = self.catalogue.schema(schema).iter().map(|info| info.name.as_str());
        names.zip(self.values.iter().skip(first_value).copied()).collect()
    }
}
