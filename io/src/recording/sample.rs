//! The state of one frame, as a message for the simulation and one for each entity.

use std::borrow::Cow;

use indexmap::IndexMap;
use ironbird_world::Text;
use ironbird_world::entity::{Damage, EntityId, EntityKind, EntityState, valid_name};
use ironbird_world::property::{Catalogue, Kind, PropertyInfo, pose_values};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};

/// One frame of a recording.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sample {
    /// Counts published frames from 0. It is `sim.frame` until a run is frozen.
    pub frame: u64,
    /// In rising order of id.
    pub entities: Vec<EntityState>,
    /// The simulation's, then each entity's from its `first_value`.
    pub values: Vec<f64>,
}

/// Values under their names.
struct Named<'a>(&'a [PropertyInfo], &'a [f64]);

impl Serialize for Named<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.0
                .iter()
                .zip(self.1)
                .map(|(info, &value)| (info.name.as_str(), info.to_json(value))),
        )
    }
}

/// The same, as they are read.
type Found = IndexMap<String, Value>;

#[derive(Serialize, Deserialize)]
struct SimMessage<P> {
    frame: u64,
    /// How many entities' messages follow.
    entities: usize,
    properties: P,
}

#[derive(Serialize, Deserialize)]
struct EntityMessage<'a, P> {
    frame: u64,
    id: u32,
    name: Cow<'a, str>,
    display_name: Cow<'a, str>,
    parent: u32,
    kind: Cow<'a, str>,
    damage: Cow<'a, str>,
    halted: bool,
    dis_type: [u16; 7],
    schema: u32,
    latitude_deg: f64,
    longitude_deg: f64,
    altitude_m: f64,
    heading_deg: f64,
    pitch_deg: f64,
    roll_deg: f64,
    position_ecef_m: [f64; 3],
    velocity_ecef_mps: [f64; 3],
    acceleration_ecef_mps2: [f64; 3],
    ecef_from_body: [f64; 4],
    body_rates_radps: [f64; 3],
    properties: P,
}

/// The JSON schema of a list of properties.
pub(super) fn schema_of(properties: &[PropertyInfo]) -> Value {
    let describe = |info: &PropertyInfo| {
        let kind = match info.kind() {
            Kind::Bool => "boolean",
            Kind::Integer => "integer",
            _ => "number",
        };
        (info.name.to_string(), json!({ "type": kind, "description": info.description.as_str() }))
    };
    json!({ "type": "object", "properties": properties.iter().map(describe).collect::<Map<_, _>>() })
}

/// The number of the list of properties in an entity's message.
pub(super) fn schema_in(message: &[u8]) -> Option<u32> {
    serde_json::from_slice::<EntityMessage<'_, Found>>(message).ok().map(|entity| entity.schema)
}

impl Sample {
    /// One entity's values.
    pub(super) fn values_of(&self, entity: &EntityState, catalogue: &Catalogue) -> &[f64] {
        let own = self.values.get(entity.first_value as usize..).unwrap_or_default();
        own.get(..catalogue.schema(entity.schema).len()).unwrap_or_default()
    }

    /// One of the simulation's properties, or of an entity's.
    pub(super) fn value(
        &self,
        entity: Option<&EntityState>,
        name: &str,
        catalogue: &Catalogue,
    ) -> Option<f64> {
        let (schema, first) =
            entity.map_or((0, 0), |entity| (entity.schema, entity.first_value as usize));
        let index = catalogue.schema(schema).iter().position(|info| info.name.as_str() == name)?;
        self.values.get(first + index).copied()
    }

    pub(super) fn sim_message<'a>(&'a self, catalogue: &'a Catalogue) -> impl Serialize {
        let properties = Named(catalogue.schema(0), &self.values);
        SimMessage { frame: self.frame, entities: self.entities.len(), properties }
    }

    pub(super) fn entity_message<'a>(
        &'a self,
        entity: &'a EntityState,
        catalogue: &'a Catalogue,
    ) -> impl Serialize {
        let [latitude_deg, longitude_deg, altitude_m, heading_deg, pitch_deg, roll_deg] =
            pose_values(entity);
        EntityMessage {
            frame: self.frame,
            id: entity.id.0,
            name: entity.name.as_str().into(),
            display_name: entity.display_name.as_str().into(),
            parent: entity.parent.0,
            kind: entity.kind().name().into(),
            damage: entity.damage().name().into(),
            halted: entity.flags & EntityState::HALTED != 0,
            dis_type: std::array::from_fn(|index| entity.dis_type[index]),
            schema: entity.schema,
            latitude_deg,
            longitude_deg,
            altitude_m,
            heading_deg,
            pitch_deg,
            roll_deg,
            position_ecef_m: entity.position_ecef_m,
            velocity_ecef_mps: entity.velocity_ecef_mps,
            acceleration_ecef_mps2: entity.acceleration_ecef_mps2,
            ecef_from_body: entity.ecef_from_body,
            body_rates_radps: entity.body_rates_radps,
            properties: Named(catalogue.schema(entity.schema), self.values_of(entity, catalogue)),
        }
    }

    /// How many entities' messages follow this one of the simulation.
    pub(super) fn count_in(message: &[u8]) -> Option<usize> {
        serde_json::from_slice::<SimMessage<serde::de::IgnoredAny>>(message)
            .ok()
            .map(|sim| sim.entities)
    }

    fn extend(&mut self, schema: &[PropertyInfo], found: &Found) -> Option<()> {
        schema.iter().try_for_each(|info| {
            let value = found.get(info.name.as_str())?;
            value.as_f64().or(value.as_bool().map(f64::from)).map(|value| self.values.push(value))
        })
    }

    /// From the simulation's message, if that is sound, and those of the entities' that are.
    pub(super) fn decode(frame: u64, messages: &[Vec<u8>], catalogue: &Catalogue) -> Option<Self> {
        let mut sample = Self { frame, ..Self::default() };
        let sim: SimMessage<Found> = serde_json::from_slice(messages.first()?).ok()?;
        sample.extend(catalogue.schema(0), &sim.properties)?;
        let mut entities: Vec<EntityMessage<'_, Found>> = messages[1..]
            .iter()
            .filter_map(|message| serde_json::from_slice(message).ok())
            .collect();
        entities.sort_by_key(|entity| entity.id);
        for entity in entities {
            let length = sample.values.len();
            if sample.add(&entity, catalogue).is_none() {
                sample.values.truncate(length);
            }
        }
        Some(sample)
    }

    fn add(&mut self, entity: &EntityMessage<'_, Found>, catalogue: &Catalogue) -> Option<()> {
        let state = EntityState {
            name: valid_name(&entity.name)?,
            display_name: Text::clipped(&entity.display_name),
            id: EntityId(entity.id),
            parent: EntityId(entity.parent),
            schema: entity.schema,
            first_value: self.values.len() as u32,
            flags: if entity.halted { EntityState::HALTED } else { 0 },
            kind: EntityKind::ALL.iter().position(|kind| kind.name() == entity.kind).unwrap_or(0)
                as u16,
            damage: Damage::ALL
                .iter()
                .position(|damage| damage.name() == entity.damage)
                .unwrap_or(0) as u16,
            dis_type: std::array::from_fn(|index| entity.dis_type.get(index).copied().unwrap_or(0)),
            position_ecef_m: entity.position_ecef_m,
            velocity_ecef_mps: entity.velocity_ecef_mps,
            acceleration_ecef_mps2: entity.acceleration_ecef_mps2,
            ecef_from_body: entity.ecef_from_body,
            body_rates_radps: entity.body_rates_radps,
        };
        if state.id <= self.entities.last().map_or(EntityId::SIM, |last| last.id) {
            return None;
        }
        self.extend(catalogue.schema(entity.schema), &entity.properties)?;
        self.entities.push(state);
        Some(())
    }
}
