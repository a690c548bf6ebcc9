//! The state of one frame, as a message for the simulation and one for each entity.

use std::borrow::Cow;

use indexmap::IndexMap;
use ironbird_world::Text;
use ironbird_world::entity::{Damage, EntityId, EntityKind, EntityState, valid_name};
use ironbird_world::property::{Catalogue, Kind, PropertyInfo, pose_values};
use ironbird_world::remote::RemoteId;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};

/// The number of the schema that lists the simulation's own properties.
pub(super) const SIM_SCHEMA: u32 = 0;
/// What a frame has in place of a remote entity's identity, if that is not known.
const NO_REMOTE_ID: f64 = 0.0;

/// One frame of a recording, laid out as a frame of the bus is.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sample {
    /// This counts published frames from 0. It equals `sim.frame` until a run is frozen.
    pub frame: u64,
    /// The entities, in rising order of id.
    pub entities: Vec<EntityState>,
    /// The simulation's values, and then each entity's from its `first_value`. A remote entity's
    /// listed values are followed by its [`RemoteId`].
    pub values: Vec<f64>,
}

/// Serialises values as a map from their properties' names.
struct NamedValues<'a> {
    properties: &'a [PropertyInfo],
    values: &'a [f64],
}

impl Serialize for NamedValues<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let pairs = self.properties.iter().zip(self.values);
        serializer
            .collect_map(pairs.map(|(info, &value)| (info.name.as_str(), info.to_json(value))))
    }
}

/// What [`NamedValues`] are read back as.
type ValueMap = IndexMap<String, Value>;

#[derive(Serialize, Deserialize)]
struct SimMessage<Properties> {
    frame: u64,
    /// How many entities' messages follow.
    entities: usize,
    properties: Properties,
}

#[derive(Serialize, Deserialize)]
struct EntityMessage<'a, Properties> {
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
    properties: Properties,
}

impl EntityMessage<'_, ValueMap> {
    /// Returns `None` if the entity's name is not valid.
    fn to_state(&self, first_value: u32) -> Option<EntityState> {
        let kind = EntityKind::ALL.iter().position(|kind| kind.name() == self.kind);
        let damage = Damage::ALL.iter().position(|damage| damage.name() == self.damage);
        Some(EntityState {
            name: valid_name(&self.name)?,
            display_name: Text::clipped(&self.display_name),
            id: EntityId(self.id),
            parent: EntityId(self.parent),
            schema: self.schema,
            first_value,
            flags: if self.halted { EntityState::HALTED } else { 0 },
            kind: kind.unwrap_or(0) as u16,
            damage: damage.unwrap_or(0) as u16,
            dis_type: std::array::from_fn(|index| self.dis_type.get(index).copied().unwrap_or(0)),
            position_ecef_m: self.position_ecef_m,
            velocity_ecef_mps: self.velocity_ecef_mps,
            acceleration_ecef_mps2: self.acceleration_ecef_mps2,
            ecef_from_body: self.ecef_from_body,
            body_rates_radps: self.body_rates_radps,
        })
    }
}

/// The JSON schema of a list of properties.
pub(super) fn json_schema_of(properties: &[PropertyInfo]) -> Value {
    let mut fields = Map::new();
    for info in properties {
        let json_type = match info.kind() {
            Kind::Bool => "boolean",
            Kind::Integer => "integer",
            _ => "number",
        };
        let field = json!({ "type": json_type, "description": info.description.as_str() });
        fields.insert(info.name.to_string(), field);
    }
    json!({ "type": "object", "properties": fields })
}

/// Reads the number of the catalogue's schema from an entity's message.
pub(super) fn schema_number_in(entity_message: &[u8]) -> Option<u32> {
    let entity: EntityMessage<'_, ValueMap> = serde_json::from_slice(entity_message).ok()?;
    Some(entity.schema)
}

/// Reads from the simulation's message how many entities' messages follow it.
pub(super) fn entity_count_in(sim_message: &[u8]) -> Option<usize> {
    let sim: SimMessage<IgnoredAny> = serde_json::from_slice(sim_message).ok()?;
    Some(sim.entities)
}

/// The index of the property called `name` in a schema.
pub(super) fn property_index(schema: &[PropertyInfo], name: &str) -> Option<usize> {
    schema.iter().position(|info| info.name.as_str() == name)
}

impl Sample {
    /// The values of the properties that an entity's schema lists.
    pub(super) fn values_of(&self, entity: &EntityState, catalogue: &Catalogue) -> &[f64] {
        let from_first = self.values.get(entity.first_value as usize..).unwrap_or_default();
        from_first.get(..catalogue.schema(entity.schema).len()).unwrap_or_default()
    }

    pub(super) fn entity_value(
        &self,
        entity: &EntityState,
        name: &str,
        catalogue: &Catalogue,
    ) -> Option<f64> {
        let index = property_index(catalogue.schema(entity.schema), name)?;
        self.values.get(entity.first_value as usize + index).copied()
    }

    pub(super) fn sim_value(&self, name: &str, catalogue: &Catalogue) -> Option<f64> {
        self.values.get(property_index(catalogue.schema(SIM_SCHEMA), name)?).copied()
    }

    /// How many of the values are properties, and not the identities of remote entities.
    pub(super) fn listed_value_count(&self) -> usize {
        self.values.len() - self.entities.iter().filter(|entity| entity.id.is_remote()).count()
    }

    pub(super) fn sim_message<'a>(&'a self, catalogue: &'a Catalogue) -> impl Serialize {
        let properties =
            NamedValues { properties: catalogue.schema(SIM_SCHEMA), values: &self.values };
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
            properties: NamedValues {
                properties: catalogue.schema(entity.schema),
                values: self.values_of(entity, catalogue),
            },
        }
    }

    /// Decodes the simulation's message, which is the first, and the entities' messages. An entity
    /// whose message is damaged is left out. If the simulation's is, there is no sample.
    pub(super) fn decode(frame: u64, messages: &[Vec<u8>], catalogue: &Catalogue) -> Option<Self> {
        let (sim_message, entity_messages) = messages.split_first()?;
        let sim: SimMessage<ValueMap> = serde_json::from_slice(sim_message).ok()?;
        let mut sample = Self { frame, ..Self::default() };
        sample.push_values(catalogue.schema(SIM_SCHEMA), &sim.properties)?;

        let mut entities: Vec<EntityMessage<'_, ValueMap>> = entity_messages
            .iter()
            .filter_map(|message| serde_json::from_slice(message).ok())
            .collect();
        entities.sort_by_key(|entity| entity.id);
        for entity in entities {
            let first_value = sample.values.len();
            if sample.push_entity(&entity, catalogue).is_none() {
                sample.values.truncate(first_value);
            }
        }
        Some(sample)
    }

    /// Appends a value for each property of `schema`. It stops with `None` at one that is missing.
    fn push_values(&mut self, schema: &[PropertyInfo], values: &ValueMap) -> Option<()> {
        for info in schema {
            let value = values.get(info.name.as_str())?;
            self.values.push(value.as_f64().or(value.as_bool().map(f64::from))?);
        }
        Some(())
    }

    /// Appends an entity. It returns `None` for a damaged one, some of whose values may remain.
    fn push_entity(
        &mut self,
        message: &EntityMessage<'_, ValueMap>,
        catalogue: &Catalogue,
    ) -> Option<()> {
        let entity = message.to_state(self.values.len() as u32)?;
        let previous_id = self.entities.last().map_or(EntityId::SIM, |previous| previous.id);
        if entity.id <= previous_id {
            return None;
        }
        self.push_values(catalogue.schema(entity.schema), &message.properties)?;
        if entity.id.is_remote() {
            // A recording stores a remote entity's identity only as its name.
            let identity = RemoteId::parse_name(&message.name);
            self.values.push(identity.map_or(NO_REMOTE_ID, |identity| identity.to_frame_value()));
        }
        self.entities.push(entity);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use ironbird_world::remote::Address;

    use super::*;

    #[test]
    fn identity_of_a_remote_entity_is_not_written_and_is_restored_from_its_name() {
        let mut catalogue = Catalogue::default();
        catalogue.add_schema([PropertyInfo::new("time_s", Kind::Float, "s", "")]);
        let schema = catalogue.add_schema([PropertyInfo::new("dis.force", Kind::Integer, "", "")]);
        let identity = RemoteId::dis(Address::new(2, 3, 4));
        let entity = EntityState {
            id: EntityId::FIRST_REMOTE,
            name: identity.name(),
            schema,
            first_value: 1,
            position_ecef_m: [6.4e6, 0.0, 0.0],
            ecef_from_body: [0.0, 0.0, 0.0, 1.0],
            ..EntityState::default()
        };
        let values = vec![0.5, 2.0, identity.to_frame_value()];
        let sample = Sample { frame: 7, entities: vec![entity], values };

        let sim_message = json!(sample.sim_message(&catalogue));
        let entity_message = json!(sample.entity_message(&entity, &catalogue));
        assert_eq!(entity_message["properties"], json!({ "dis.force": 2 }));

        let messages = [sim_message, entity_message].map(|json| json.to_string().into_bytes());
        let decoded = Sample::decode(7, &messages, &catalogue).unwrap();
        assert_eq!(decoded.values, sample.values);
        assert_eq!(decoded.listed_value_count(), 2);
        assert_eq!(
            RemoteId::in_frame(&decoded.entities[0], &decoded.values, &catalogue),
            Some(identity)
        );
    }
}
