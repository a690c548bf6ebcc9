//! An entity as a frame holds it: its name, its id and its state.

use glam::{DQuat, DVec3};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::attitude::Euler;
use crate::text::Text;
use crate::wgs84::Geodetic;

/// An entity's name: the first level of its property paths.
pub type EntityName = Text<48>;

/// The rule for an entity's name, in the words of an error message.
#[doc(hidden)]
pub const NAME_RULE: &str = "an entity's name is 1 to 48 bytes without `.`, `*` or control characters, and is not `sim` or `attribute`";

/// Returns `text` as a name, if it keeps [`NAME_RULE`].
#[doc(hidden)]
pub fn valid_name(text: &str) -> Option<EntityName> {
    let is_reserved = ["", "sim", "attribute"].contains(&text);
    let has_forbidden_character = text.contains(|c: char| c == '.' || c == '*' || c.is_control());
    if is_reserved || has_forbidden_character {
        return None;
    }
    Text::new(text).ok()
}

crate::message_enum! {
    /// What kind of thing an entity is.
    #[non_exhaustive]
    pub enum EntityKind {
        /// An object that has no dynamics, and stays where it was last put.
        Object = "object",
        /// An aeroplane.
        FixedWing = "fixed_wing",
        /// An aircraft that is lifted by rotors of fixed pitch.
        Multirotor = "multirotor",
        /// A vehicle that is driven on wheels.
        GroundVehicle = "ground_vehicle",
        /// A body that falls, with no engine or controls.
        Ballistic = "ballistic",
    }

    /// How badly an entity is damaged, in the steps that DIS has. A worse state is the greater.
    #[derive(PartialOrd, Ord)]
    pub enum Damage {
        /// The entity is not damaged.
        None = "none",
        /// The entity is slightly damaged.
        Slight = "slight",
        /// The entity is badly damaged.
        Moderate = "moderate",
        /// The entity is damaged beyond use.
        Destroyed = "destroyed",
    }
}

/// Names one entity for the length of a run. A frame lists entities in rising order of id.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
)]
#[repr(transparent)]
pub struct EntityId(pub u32);

impl EntityId {
    /// Stands for the simulation as a whole, the owner of the `sim.*` properties.
    pub const SIM: Self = Self(0);
    /// Swarms' drones are numbered from here. They are in no frame, but in blocks of their own.
    #[doc(hidden)]
    pub const FIRST_DRONE: Self = Self(1 << 29);
    /// Other simulators' entities are numbered from here, and so come last in a frame.
    #[doc(hidden)]
    pub const FIRST_REMOTE: Self = Self(1 << 30);

    /// Whether the id is that of a swarm's drone, or of a whole swarm.
    pub fn is_drone(self) -> bool {
        (Self::FIRST_DRONE..Self::FIRST_REMOTE).contains(&self)
    }

    /// Whether the id is that of another simulator's entity.
    pub fn is_remote(self) -> bool {
        self >= Self::FIRST_REMOTE
    }
}

/// One entity in one frame. Plain arrays keep the layout the same for every language.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct EntityState {
    /// The name that the scenario gave the entity.
    pub name: EntityName,
    /// The name that is shown to people.
    pub display_name: EntityName,
    /// The entity's id.
    pub id: EntityId,
    /// The entity that this one belongs to, or [`EntityId::SIM`].
    pub parent: EntityId,
    /// The number of the bus's property list that describes the entity's values.
    pub schema: u32,
    /// The index of the entity's first value among the frame's values.
    pub first_value: u32,
    /// The status bits [`Self::HALTED`] and [`Self::REMOVED`].
    pub flags: u32,
    /// The discriminant of the entity's [`EntityKind`].
    pub kind: u16,
    /// The discriminant of the entity's [`Damage`].
    pub damage: u16,
    /// The entity's type in SISO-REF-010: kind, domain, country, category, subcategory, specific
    /// and extra. The last number is zero.
    pub dis_type: [u16; 8],
    /// The position of the centre of gravity.
    pub position_ecef_m: [f64; 3],
    /// The velocity relative to the Earth.
    pub velocity_ecef_mps: [f64; 3],
    /// The acceleration relative to the Earth.
    pub acceleration_ecef_mps2: [f64; 3],
    /// The attitude, as a unit quaternion: x, y, z, w.
    pub ecef_from_body: [f64; 4],
    /// The roll, pitch and yaw rates, relative to the Earth.
    pub body_rates_radps: [f64; 3],
}

impl EntityState {
    /// This flag says that the entity is not being moved, whatever its velocity says. It is frozen,
    /// crashed, diverged or stale.
    pub const HALTED: u32 = 1;
    /// This flag says that another simulator's entity has left, and is halted. Among many
    /// such entities, its record stays in the frames for a moment, until the others have closed up.
    pub const REMOVED: u32 = 2;

    /// Whether the entity has left, as [`Self::REMOVED`] says.
    pub fn is_removed(&self) -> bool {
        self.flags & Self::REMOVED != 0
    }

    /// Returns what kind of thing the entity is.
    pub fn kind(&self) -> EntityKind {
        EntityKind::ALL.get(usize::from(self.kind)).copied().unwrap_or(EntityKind::Object)
    }

    /// Returns how badly the entity is damaged.
    pub fn damage(&self) -> Damage {
        Damage::ALL.get(usize::from(self.damage)).copied().unwrap_or(Damage::None)
    }

    /// Returns the Earth-centred position as a vector.
    pub fn position(&self) -> DVec3 {
        self.position_ecef_m.into()
    }

    /// Returns the attitude as a quaternion that takes body axes into Earth-centred axes.
    pub fn attitude(&self) -> DQuat {
        DQuat::from_array(self.ecef_from_body)
    }

    /// Returns the entity's geodetic position, and its attitude against the local horizon.
    pub fn pose(&self) -> (Geodetic, Euler) {
        let position = Geodetic::from_ecef(self.position());
        let ned_from_body = position.ecef_from_ned().inverse() * self.attitude();
        (position, Euler::of(ned_from_body))
    }
}
