//! The built-in messages that add, change, announce and describe entities.

use glam::DVec3;

use super::builtin::builtin;
use crate::entity::{Damage, EntityId, EntityKind, EntityName, EntityState};
use crate::store::{Datum, Key};
use crate::text::Text;

builtin! {
    /// Adds an entity. Without a type it is an object, which has no dynamics and which clients move.
    pub struct CreateEntity = "entity.create" {
        /// The new entity's name, which is the first level of its properties' paths.
        name: EntityName,
        /// The name of a built-in type, or of one that the scenario has.
        r#type: Option<Text<48>>,
        /// The geodetic latitude, with north positive.
        latitude_deg: f64,
        /// The longitude, with east positive.
        longitude_deg: f64,
        /// The height above the ellipsoid. If it is left out, the entity stands on the ground.
        altitude_m: Option<f64>,
        /// The true heading. The default is 0.
        heading_deg: Option<f64>,
        /// The pitch, with nose up positive.
        pitch_deg: Option<f64>,
        /// The bank, with right wing down positive.
        roll_deg: Option<f64>,
        /// The true airspeed. The default is the type's cruising speed.
        airspeed_mps: Option<f64>,
        /// Whether an aircraft is trimmed for level flight. By default it is.
        trim: Option<bool>,
    }

    /// Adds a waypoint to the end of an aircraft's route, until the next reset.
    pub struct AddWaypoint = "route.add" {
        /// The aircraft whose route is extended.
        entity: EntityId,
        /// The waypoint's geodetic latitude, with north positive.
        latitude_deg: f64,
        /// The waypoint's longitude, with east positive.
        longitude_deg: f64,
        /// The altitude above sea level at which to fly on the way to this waypoint.
        altitude_msl_m: Option<f64>,
        /// The calibrated airspeed at which to fly on the way to this waypoint.
        calibrated_airspeed_mps: Option<f64>,
    }

    /// Empties an aircraft's route, until the next reset.
    pub struct ClearRoute = "route.clear" {
        /// The aircraft whose route is emptied.
        entity: EntityId,
    }

    /// Removes an entity and its extended data.
    pub struct RemoveEntity = "entity.remove" {
        /// The entity to remove.
        entity: EntityId,
    }

    /// Moves an entity. Each field that is left out keeps its present value. A crashed entity flies
    /// again.
    pub struct SetLocation = "entity.set.location" {
        /// The entity to move.
        entity: EntityId,
        /// The geodetic latitude, with north positive.
        latitude_deg: Option<f64>,
        /// The longitude, with east positive.
        longitude_deg: Option<f64>,
        /// The height above the ellipsoid.
        altitude_m: Option<f64>,
        /// The true heading.
        heading_deg: Option<f64>,
        /// The pitch, with nose up positive.
        pitch_deg: Option<f64>,
        /// The bank, with right wing down positive.
        roll_deg: Option<f64>,
        /// The true airspeed. An aircraft that is given one is trimmed again.
        airspeed_mps: Option<f64>,
        /// Whether the aircraft is trimmed. By default it is, unless it is in flight and keeps its
        /// airspeed.
        trim: Option<bool>,
        /// Whether the entity stands still on the terrain. By default it does if it is on the
        /// ground now and gets no `altitude_m`.
        on_ground: Option<bool>,
    }

    /// Puts an aeroplane on final approach to the runway. It is trimmed on a 3° slope at 1.3 times
    /// its stalling speed, with gear and flaps down. With no engine it glides.
    pub struct SetApproach = "entity.set.approach" {
        /// The aeroplane to move.
        entity: EntityId,
        /// The distance from the aiming point, from 100 to 50,000. The default is 5,556, which is
        /// three nautical miles.
        distance_m: Option<f64>,
    }

    /// Changes an entity's display name, parent or damage. Each field that is left out keeps its
    /// present value.
    pub struct SetDetails = "entity.set.details" {
        /// The entity to change.
        entity: EntityId,
        /// The name that labels show.
        display_name: Option<EntityName>,
        /// The entity that this one belongs to, or `sim` for none.
        parent: Option<EntityId>,
        /// The entity's damage state. It sets the failures that the entity's type lists for that
        /// state, and clears those that a worse state had set.
        damage: Option<Damage>,
    }

    /// Writes one value of an entity's extended data.
    pub struct SetData = "entity.set.data" {
        /// The entity that the value belongs to.
        entity: EntityId,
        /// The value's dotted name.
        key: Key,
        /// The new value. If it is left out, the value is removed.
        value: Option<Datum>,
    }

    /// An entity has been added. A new subscriber first gets this message for each entity that
    /// exists.
    pub struct EntityDiscovered = "entity.discovered" {
        /// The entity's id.
        entity: EntityId,
        /// The entity's name, which is the first level of its properties' paths.
        name: EntityName,
        /// The name that labels show.
        display_name: EntityName,
        /// The entity that this one belongs to, or 0 for none.
        parent: EntityId,
        /// What sort of thing the entity is.
        kind: EntityKind,
        /// The entity's damage state.
        damage: Damage,
    }

    /// An entity's display name, parent or damage has changed.
    pub struct EntityChanged = "entity.changed" {
        /// The entity that has changed.
        entity: EntityId,
        /// The name that labels show.
        display_name: EntityName,
        /// The entity that this one belongs to, or 0 for none.
        parent: EntityId,
        /// The entity's damage state.
        damage: Damage,
    }

    /// An entity has been removed.
    pub struct EntityRemoved = "entity.removed" {
        /// The id that the entity had. No other entity gets it.
        entity: EntityId,
        /// The name that the entity had.
        name: EntityName,
    }

    /// An entity has hit the ground, and stays there until it is reset or moved.
    pub struct EntityCrashed = "entity.crashed" {
        /// The entity that has crashed.
        entity: EntityId,
    }

    /// An entity's motion has run away numerically, or one of its load models has panicked. It
    /// keeps its last good state until it is reset or moved.
    pub struct EntityDiverged = "entity.diverged" {
        /// The entity that has diverged.
        entity: EntityId,
    }

    /// Asks for `entity.state` messages, which only the sender gets. This replaces the sender's
    /// last request for the same entity.
    pub struct RequestState = "entity.state.request" {
        /// The entity whose state is wanted.
        entity: EntityId,
        /// How many states are wanted in a second. If it is left out, one is sent. 0 stops them.
        rate_hz: Option<f64>,
    }

    /// Gives one entity's state in detail, in answer to `entity.state.request`.
    pub struct DetailedState = "entity.state" {
        /// The entity that the state describes.
        entity: EntityId,
        /// The simulation time of the state.
        time_s: f64,
        /// The geodetic latitude, with north positive.
        latitude_deg: f64,
        /// The longitude, with east positive.
        longitude_deg: f64,
        /// The height above the ellipsoid.
        altitude_m: f64,
        /// The true heading, from 0 to 360.
        heading_deg: f64,
        /// The pitch, with nose up positive.
        pitch_deg: f64,
        /// The bank, with right wing down positive.
        roll_deg: f64,
        /// The velocity north, east and down, relative to the Earth.
        velocity_ned_mps: DVec3,
        /// The acceleration north, east and down, relative to the Earth.
        acceleration_ned_mps2: DVec3,
        /// The roll, pitch and yaw rates, relative to the Earth.
        body_rates_dps: DVec3,
        /// The entity's damage state.
        damage: Damage,
    }
}

impl From<&EntityState> for EntityDiscovered {
    fn from(state: &EntityState) -> Self {
        Self {
            entity: state.id,
            name: state.name,
            display_name: state.display_name,
            parent: state.parent,
            kind: state.kind(),
            damage: state.damage(),
        }
    }
}

impl From<&EntityState> for EntityChanged {
    fn from(state: &EntityState) -> Self {
        Self {
            entity: state.id,
            display_name: state.display_name,
            parent: state.parent,
            damage: state.damage(),
        }
    }
}
