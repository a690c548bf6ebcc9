//! An entity as a frame holds it.

use glam::{DQuat, DVec3};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::Text;
use crate::attitude::Euler;
use crate::wgs84::Geodetic;

/// An entity's name: the first level of its property paths.
pub type EntityName = Text<48>;

/// What an entity's name may be.
#[doc(hidden)]
pub const NAME_RULE: &str = "an entity's name is 1 to 48 bytes without `.`, `*` or control characters, and is not `sim` or `attribute`";

/// `text` as a name, if it keeps [`NAME_RULE`].
#[doc(hidden)]
pub fn valid_name(text: &str) -> Option<EntityName> {
    let unfit = |c: char| c == '.' || c == '*' || c.is_control();
    Text::new(text)
        .ok()
        .filter(|_| !["", "sim", "attribute"].contains(&text) && !text.contains(unfit))
}

crate::message_enum! {
    /// What sort of thing an entity is.
    #[non_exhaustive]
    pub enum EntityKind {
        /// It has no dynamics, and stays where it was last put.
        Object = "object",
        /// An aeroplane.
        FixedWing = "fixed_wing",
        /// It is lifted by rotors of fixed pitch.
        Multirotor = "multirotor",
        /// It is driven on wheels.
        GroundVehicle = "ground_vehicle",
        /// It falls, with no engine or controls.
        Ballistic = "ballistic",
    }

    /// How badly an entity is damaged, in the steps that DIS has.
    pub enum Damage {
        /// Not at all.
        None = "none",
        /// A little.
        Slight = "slight",
        /// Badly.
        Moderate = "moderate",
        /// Beyond use.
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

    /// Whether it is a swarm's.
    pub fn is_drone(self) -> bool {
        (Self::FIRST_DRONE..Self::FIRST_REMOTE).contains(&self)
    }

    /// Whether it is another simulator's.
    pub fn is_remote(self) -> bool {
        self >= Self::FIRST_REMOTE
    }
}

/// One entity in one frame. Plain arrays keep the layout the same for every language.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct EntityState {
    /// The name that the scenario gave it.
    pub name: EntityName,
    /// What people call it.
    pub display_name: EntityName,
    /// Its id.
    pub id: EntityId,
    /// The entity that it belongs to, or [`EntityId::SIM`].
    pub parent: EntityId,
    /// Which of the bus's property lists describes its values.
    pub schema: u32,
    /// Where its values start among the frame's.
    pub first_value: u32,
    /// [`Self::HALTED`].
    pub flags: u32,
    /// An [`EntityKind`], by discriminant.
    pub kind: u16,
    /// A [`Damage`], by discriminant.
    pub damage: u16,
    /// SISO-REF-010 kind, domain, country, category, subcategory, specific and extra; then zero.
    pub dis_type: [u16; 8],
    /// The centre of gravity.
    pub position_ecef_m: [f64; 3],
    /// Relative to the Earth.
    pub velocity_ecef_mps: [f64; 3],
    /// Relative to the Earth.
    pub acceleration_ecef_mps2: [f64; 3],
    /// A unit quaternion: x, y, z, w.
    pub ecef_from_body: [f64; 4],
    /// Roll, pitch and yaw rates, relative to the Earth.
    pub body_rates_radps: [f64; 3],
}

impl EntityState {
    /// It is not being moved, whatever its velocity says: frozen, crashed, diverged or stale.
    pub const HALTED: u32 = 1;

    /// What sort of thing it is.
    pub fn kind(&self) -> EntityKind {
        EntityKind::ALL.get(usize::from(self.kind)).copied().unwrap_or(EntityKind::Object)
    }

    /// How badly it is damaged.
    pub fn damage(&self) -> Damage {
        Damage::ALL.get(usize::from(self.damage)).copied().unwrap_or(Damage::None)
    }

    /// The position as a vector.
    pub fn position(&self) -> DVec3 {
        self.position_ecef_m.into()
    }

    /// The attitude as a quaternion.
    pub fn attitude(&self) -> DQuat {
        DQuat::from_array(self.ecef_from_body)
    }

    /// Where it is, and how it lies against the local horizon.
    pub fn pose(&self) -> (Geodetic, Euler) {
        let place = Geodetic::from_ecef(self.position());
        (place, Euler::of(place.ecef_from_ned().inverse() * self.attitude()))
    }
}
