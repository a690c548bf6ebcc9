//! Properties: the named values of the simulation and its entities.
//!
//! A [`Directory`] finds each [`Property`] of a frame by its full path.

use std::sync::OnceLock;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::Text;
use crate::config::{number_text, unknown};
use crate::entity::{EntityId, EntityName, EntityState};
use crate::pattern::matches;

/// A property's path below its entity.
pub type PropertyName = Text<48>;

/// The end of a range that was left open. Whole numbers are exact in a frame up to here.
#[doc(hidden)]
pub const UNBOUNDED: f64 = (1_u64 << 53) as f64;

/// What sort of value a property holds. A frame stores them all as `f64`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// Any finite number.
    Float,
    /// A whole number.
    Integer,
    /// 0 or 1.
    Bool,
}

/// The description of a property, as the bus holds it.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct PropertyInfo {
    /// The path below the entity.
    pub name: PropertyName,
    /// As in the name's ending; empty for a plain number.
    pub unit: Text<16>,
    /// One line for people.
    pub description: Text<104>,
    /// The least that may be written.
    pub min: f64,
    /// The most that may be written.
    pub max: f64,
    schema: u32,
    kind: u16,
    writable: u8,
    centring: u8,
}

impl PropertyInfo {
    /// A property that only the simulation writes.
    pub fn new(name: &str, kind: Kind, unit: &str, description: &str) -> Self {
        let (min, max) = if kind == Kind::Bool { (0.0, 1.0) } else { (f64::MIN, f64::MAX) };
        Self {
            name: Text::clipped(name),
            unit: Text::clipped(unit),
            description: Text::clipped(description),
            min,
            max,
            schema: 0,
            kind: kind as u16,
            writable: 0,
            centring: 0,
        }
    }

    /// The same, but clients may write values from `min` to `max`.
    #[must_use]
    pub fn writable(self, min: f64, max: f64) -> Self {
        Self { min, max, writable: 1, ..self }
    }

    /// The same, but it returns to zero when the device that holds it is lost.
    #[must_use]
    pub fn centring(self) -> Self {
        Self { centring: 1, ..self }
    }

    /// The same, for a reading that is a count or a magnitude.
    #[must_use]
    pub fn never_negative(self) -> Self {
        Self { min: 0.0, ..self }
    }

    /// What sort of value it holds.
    pub fn kind(&self) -> Kind {
        let kinds = [Kind::Integer, Kind::Bool];
        kinds.into_iter().find(|&kind| kind as u16 == self.kind).unwrap_or(Kind::Float)
    }

    /// Whether clients may write it.
    pub fn is_writable(&self) -> bool {
        self.writable != 0
    }

    /// Whether it returns to zero when the device that holds it is lost.
    pub fn is_centring(&self) -> bool {
        self.centring != 0
    }

    /// Whether it has a `min` and a `max` of its own, between which a lever can travel.
    pub fn has_ends(&self) -> bool {
        self.min > -UNBOUNDED && self.max < UNBOUNDED
    }

    /// Whether it is an angle that goes right round, so that its two ends are one direction.
    #[doc(hidden)]
    pub fn is_circular(&self) -> bool {
        let is_in_degrees = self.unit.as_str() == "deg" || self.name.as_str().ends_with("_deg");
        let turn = match self.unit.as_str() {
            "rad" => std::f64::consts::TAU,
            _ if is_in_degrees => 360.0,
            _ => return false,
        };
        // A user may have typed 6.283 for a turn.
        ((self.max - self.min) / turn - 1.0).abs() < 1e-3
    }

    /// Whether it can hold `number`. No property holds NaN or an infinity.
    pub fn admits(&self, number: f64) -> bool {
        (self.min..=self.max).contains(&number)
            && (self.kind() == Kind::Float || number.fract() == 0.0)
    }

    /// What it can be set to, for a message: "a number from 0 to 1".
    #[doc(hidden)]
    pub fn describe_range(&self) -> String {
        let range = format!("from {} to {}", number_text(self.min), number_text(self.max));
        match self.kind() {
            Kind::Bool => "true or false".into(),
            Kind::Integer => format!("a whole number {range}"),
            Kind::Float => format!("a number {range}"),
        }
    }

    /// A stored number as this property's sort of value.
    pub fn to_json(&self, number: f64) -> serde_json::Value {
        match self.kind() {
            Kind::Float => number.into(),
            Kind::Integer => (number as i64).into(),
            Kind::Bool => (number != 0.0).into(),
        }
    }

    /// The first level of the name and the rest, as the joystick message has them. A name of one
    /// level is in the group with no name.
    pub fn group_and_function(&self) -> (&str, &str) {
        let name = self.name.as_str();
        name.split_once('.').unwrap_or(("", name))
    }
}

/// Reads a number, or `true`, `false`, `on` or `off` as 1 or 0. NaN and infinity are not numbers.
#[doc(hidden)]
pub fn parse_number(text: &str) -> Option<f64> {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    if is("true") || is("on") {
        Some(1.0)
    } else if is("false") || is("off") {
        Some(0.0)
    } else {
        text.parse().ok().filter(|number: &f64| number.is_finite())
    }
}

/// Name, unit and description of the properties that every entity has. Readers work them out from
/// the [`EntityState`], so they cost the loop nothing.
#[doc(hidden)]
pub const POSE: [(&str, &str, &str); 6] = [
    ("latitude_deg", "deg", "Geodetic latitude, north positive"),
    ("longitude_deg", "deg", "Longitude, east positive"),
    ("altitude_m", "m", "Height above the WGS-84 ellipsoid"),
    ("heading_deg", "deg", "True heading of the nose, 0 to 360"),
    ("pitch_deg", "deg", "Nose above the horizon"),
    ("roll_deg", "deg", "Bank, right wing down positive"),
];

/// Whether every entity has a property of this name.
#[doc(hidden)]
pub fn is_pose(name: &str) -> bool {
    POSE.iter().any(|pose| pose.0 == name)
}

/// The values of [`POSE`].
#[doc(hidden)]
pub fn pose_values(entity: &EntityState) -> [f64; POSE.len()] {
    let (place, attitude) = entity.pose();
    [
        place.latitude_rad.to_degrees(),
        place.longitude_rad.to_degrees(),
        place.altitude_m,
        attitude.heading_deg(),
        attitude.pitch_rad.to_degrees(),
        attitude.roll_rad.to_degrees(),
    ]
}

/// Name and description of the rates of the Euler angles, in degrees a second.
const EULER_RATES: [(&str, &str); 3] = [
    ("euler.roll_rate_dps", "How fast `roll_deg` changes"),
    ("euler.pitch_rate_dps", "How fast `pitch_deg` changes"),
    ("euler.heading_rate_dps", "How fast `heading_deg` changes"),
];

/// The values of [`EULER_RATES`].
fn euler_rate_values(entity: &EntityState) -> [f64; EULER_RATES.len()] {
    let (_, attitude) = entity.pose();
    let rates_radps = attitude.rates(entity.body_rates_radps.into());
    rates_radps.to_array().map(f64::to_degrees)
}

/// The stored properties of each sort of entity. Schema 0 is the simulation's own. With the
/// entities of a frame it gives a [`Directory`], so they can come and go while this stays as it is.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Catalogue(Vec<PropertyInfo>);

impl Catalogue {
    /// Takes the records as the bus holds them.
    pub fn from_records(records: &[PropertyInfo]) -> Self {
        Self(records.to_vec())
    }

    /// The records as the bus holds them.
    pub fn records(&self) -> &[PropertyInfo] {
        &self.0
    }

    /// Adds a list of at least one property, and gives its schema number.
    pub fn add_schema(&mut self, properties: impl IntoIterator<Item = PropertyInfo>) -> u32 {
        let schema = self.schema_count();
        self.0.extend(properties.into_iter().map(|info| PropertyInfo { schema, ..info }));
        schema
    }

    /// Adds to the simulation's own list.
    pub fn extend_sim(&mut self, properties: &[PropertyInfo]) {
        let end = self.schema(0).len();
        self.0.splice(end..end, properties.iter().map(|&info| PropertyInfo { schema: 0, ..info }));
    }

    /// How many lists there are.
    pub fn schema_count(&self) -> u32 {
        self.0.last().map_or(0, |last| last.schema + 1)
    }

    /// One list, in the order in which a frame stores its values.
    pub fn schema(&self, schema: u32) -> &[PropertyInfo] {
        let start = self.0.partition_point(|info| info.schema < schema);
        let length = self.0[start..].partition_point(|info| info.schema == schema);
        &self.0[start..start + length]
    }

    /// Every property of the simulation and of `entities`, for the run called `instance`; 0 is for
    /// the backend's own threads, which see no other.
    pub fn directory(&self, entities: &[EntityState], instance: u64) -> Directory {
        let sim = (EntityId::SIM, Text::clipped("sim"), 0);
        let all =
            std::iter::once(sim).chain(entities.iter().map(|own| (own.id, own.name, own.schema)));
        let owners = all.map(|(id, name, schema)| Owner {
            id,
            name,
            schema,
            properties: OnceLock::new(),
            euler_rates: OnceLock::new(),
        });
        Directory { catalogue: self.clone(), instance, owners: owners.collect() }
    }
}

#[derive(Clone, Copy, Debug)]
enum Slot {
    Pose(usize),
    EulerRate(usize),
    Stored(usize),
}

impl Slot {
    fn read(self, entity: &EntityState, values: &[f64]) -> Option<f64> {
        match self {
            Self::Pose(index) => Some(pose_values(entity)[index]),
            Self::EulerRate(index) => Some(euler_rate_values(entity)[index]),
            Self::Stored(index) => values.get(entity.first_value as usize + index).copied(),
        }
    }
}

/// One property of one entity.
#[derive(Clone, Debug)]
pub struct Property {
    /// The full dotted path.
    pub path: String,
    /// Whose it is.
    pub entity: EntityId,
    /// What it is.
    pub info: PropertyInfo,
    /// The run in which it was found. In another it reads as nothing, not as a wrong value.
    pub instance: u64,
    slot: Slot,
}

impl Property {
    /// Its value in a frame, unless its entity is no longer there.
    #[doc(hidden)]
    pub fn read(&self, entities: &[EntityState], values: &[f64]) -> Option<f64> {
        match self.slot {
            Slot::Stored(index) if self.entity == EntityId::SIM => values.get(index).copied(),
            slot => {
                let found = entities.binary_search_by_key(&self.entity, |entity| entity.id);
                slot.read(&entities[found.ok()?], values)
            }
        }
    }

    /// The value at its path, where its entity has been removed and another has taken the name.
    /// `records` are the catalogue's.
    #[doc(hidden)]
    pub fn read_of_namesake(
        &self,
        entities: &[EntityState],
        values: &[f64],
        records: &[PropertyInfo],
    ) -> Option<f64> {
        let (name, _) = self.path.split_once('.')?;
        let mut own = entities.iter().take_while(|entity| !entity.id.is_remote());
        let namesake = own.find(|entity| entity.name.as_str() == name)?;
        let slot = match self.slot {
            Slot::Stored(_) => {
                let mut schema = records.iter().filter(|info| info.schema == namesake.schema);
                Slot::Stored(schema.position(|info| info.name == self.info.name)?)
            }
            slot => slot,
        };
        slot.read(namesake, values)
    }
}

/// The simulation, or an entity. Its list is made when it is first asked for, since an exercise may
/// have thousands that come and go unlooked at.
#[derive(Clone, Debug)]
struct Owner {
    id: EntityId,
    name: EntityName,
    schema: u32,
    properties: OnceLock<Vec<Property>>,
    euler_rates: OnceLock<Vec<Property>>,
}

/// Every property of one frame, by full path.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    catalogue: Catalogue,
    instance: u64,
    owners: Vec<Owner>,
}

impl Directory {
    fn list<'a>(&self, owner: &'a Owner) -> &'a [Property] {
        owner.properties.get_or_init(|| {
            let pose = POSE.iter().enumerate().filter(|_| owner.id != EntityId::SIM);
            let pose = pose.map(|(index, (name, unit, about))| {
                (Slot::Pose(index), PropertyInfo::new(name, Kind::Float, unit, about))
            });
            let stored = self
                .catalogue
                .schema(owner.schema)
                .iter()
                .enumerate()
                .map(|(index, &info)| (Slot::Stored(index), info));
            pose.chain(stored).map(|(slot, info)| self.property(owner, slot, info)).collect()
        })
    }

    fn property(&self, owner: &Owner, slot: Slot, info: PropertyInfo) -> Property {
        let path = format!("{}.{}", owner.name, info.name);
        Property { path, entity: owner.id, info, instance: self.instance, slot }
    }

    /// The rates of the Euler angles of `entity`, for protocols that carry them. Readers work them
    /// out from the [`EntityState`]. They are in no list, so no path finds them.
    #[doc(hidden)]
    pub fn euler_rates(&self, entity: EntityId) -> &[Property] {
        let Ok(index) = self.owners.binary_search_by_key(&entity, |owner| owner.id) else {
            return &[];
        };
        let owner = &self.owners[index];
        owner.euler_rates.get_or_init(|| {
            let rates = EULER_RATES.iter().enumerate().map(|(axis, (name, about))| {
                let info = PropertyInfo::new(name, Kind::Float, "dps", about);
                self.property(owner, Slot::EulerRate(axis), info)
            });
            rates.collect()
        })
    }

    /// `sim`, then each entity.
    pub fn names(&self) -> impl Iterator<Item = (EntityId, &str)> {
        self.owners.iter().map(|owner| (owner.id, owner.name.as_str()))
    }

    /// All of them: the simulation's, then each entity's.
    pub fn iter(&self) -> impl Iterator<Item = &Property> {
        self.owners.iter().flat_map(|owner| self.list(owner))
    }

    /// Those whose paths fit `pattern`.
    pub fn matching(&self, pattern: &str) -> impl Iterator<Item = &Property> {
        let first = pattern.split('.').next().unwrap_or_default();
        let name = EntityName::clipped(first);
        let owners = self.owners.iter().filter(move |owner| first == "*" || owner.name == name);
        owners
            .flat_map(|owner| self.list(owner))
            .filter(|property| matches(pattern, &property.path))
    }

    /// The property at `path`, or a message that names the nearest.
    pub fn find(&self, path: &str) -> Result<&Property, String> {
        self.matching(path).find(|property| property.path == path).ok_or_else(|| {
            unknown("property", path, self.iter().map(|property| property.path.as_str()))
        })
    }

    /// As [`Self::find`], for a property that is about to be written.
    pub fn find_writable(&self, path: &str) -> Result<&Property, String> {
        match self.find(path)? {
            property if property.info.is_writable() => Ok(property),
            _ => Err(format!("`{path}` is read-only")),
        }
    }

    /// The property of `entity` called `name`.
    pub fn of(&self, entity: EntityId, name: &str) -> Option<&Property> {
        let name = PropertyName::new(name).ok()?;
        self.all_of(entity).iter().find(|found| found.info.name == name)
    }

    /// The properties of `entity`.
    pub fn all_of(&self, entity: EntityId) -> &[Property] {
        let found = self.owners.binary_search_by_key(&entity, |owner| owner.id);
        found.map_or(&[], |index| self.list(&self.owners[index]))
    }
}
