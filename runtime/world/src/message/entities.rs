//! The built-in messages that add, change, announce and describe entities.

use glam::DVec3;

use super::builtin::builtin;
use crate::entity::{Damage, EntityId, EntityKind, EntityName, EntityState};
use crate::store::{Datum, Key};
use crate::text::Text;

builtin! {
    /// Adds an entity. Without a type it is an object, which has no dynamics and which clients move.
    pub struct CreateEntity = "entity.create" {
        /// The first level of its paths.
        name: EntityName,
        /// A built-in type, or one that the scenario has.
        r#type: Option<Text<48>>,
        /// Geodetic.
        latitude_deg: f64,
        /// East is positive.
        longitude_deg: f64,
        /// Above the ellipsoid. Left out, it stands on the ground.
        altitude_m: Option<f64>,
        /// True; by default 0.
        heading_deg: Option<f64>,
        /// Nose up is positive.
        pitch_deg: Option<f64>,
        /// Right wing down is positive.
        roll_deg: Option<f64>,
        /// True; by default the type's cruise.
        airspeed_mps: Option<f64>,
        /// Whether an aircraft is trimmed for level flight; by default it is.
        trim: Option<bool>,
    }

    /// Adds a waypoint to the end of an aircraft's route.
    pub struct AddWaypoint = "route.add" {
        /// Whose route.
        entity: EntityId,
        /// Geodetic.
        latitude_deg: f64,
        /// East is positive.
        longitude_deg: f64,
        /// To fly at on the way there.
        altitude_msl_m: Option<f64>,
        /// To fly at on the way there.
        calibrated_airspeed_mps: Option<f64>,
    }

    /// Empties an aircraft's route.
    pub struct ClearRoute = "route.clear" {
        /// Whose route.
        entity: EntityId,
    }

    /// Removes an entity and its extended data.
    pub struct RemoveEntity = "entity.remove" {
        /// Which.
        entity: EntityId,
    }

    /// Asks an entity's owner to move it. What is left out stays. A wreck flies again.
    pub struct SetLocation = "entity.set.location" {
        /// Which.
        entity: EntityId,
        /// Geodetic.
        latitude_deg: Option<f64>,
        /// East is positive.
        longitude_deg: Option<f64>,
        /// Above the ellipsoid.
        altitude_m: Option<f64>,
        /// True.
        heading_deg: Option<f64>,
        /// Nose up is positive.
        pitch_deg: Option<f64>,
        /// Right wing down is positive.
        roll_deg: Option<f64>,
        /// True. Given this, an aircraft is trimmed anew.
        airspeed_mps: Option<f64>,
        /// Whether to trim it; by default, unless it is carried over in flight.
        trim: Option<bool>,
        /// It stands still on the terrain; by default, if it is there now and has no `altitude_m`.
        on_ground: Option<bool>,
    }

    /// Puts an aeroplane on final approach to the runway: trimmed on a 3° slope at 1.3 times its stalling speed, with gear and flaps down. With no engine it glides.
    pub struct SetApproach = "entity.set.approach" {
        /// Which.
        entity: EntityId,
        /// From the aiming point; by default 5,556, which is three nautical miles.
        distance_m: Option<f64>,
    }

    /// Asks an entity's owner to change its line in the directory. What is left out stays.
    pub struct SetDetails = "entity.set.details" {
        /// Which.
        entity: EntityId,
        /// What people call it.
        display_name: Option<EntityName>,
        /// The entity that it belongs to; `sim` for none.
        parent: Option<EntityId>,
        /// Its damage state.
        damage: Option<Damage>,
    }

    /// Writes one value of an entity's extended data.
    pub struct SetData = "entity.set.data" {
        /// Whose.
        entity: EntityId,
        /// Its dotted name.
        key: Key,
        /// Left out, the value is removed.
        value: Option<Datum>,
    }

    /// An entity has been added. A new subscriber first gets one for each that exists.
    pub struct EntityDiscovered = "entity.discovered" {
        /// Its id.
        entity: EntityId,
        /// The first level of its paths.
        name: EntityName,
        /// What people call it.
        display_name: EntityName,
        /// The entity that it belongs to; 0 for none.
        parent: EntityId,
        /// What sort of thing it is.
        kind: EntityKind,
        /// Its damage state.
        damage: Damage,
    }

    /// An entity's line in the directory has changed.
    pub struct EntityChanged = "entity.changed" {
        /// Which.
        entity: EntityId,
        /// What people call it.
        display_name: EntityName,
        /// The entity that it belongs to; 0 for none.
        parent: EntityId,
        /// Its damage state.
        damage: Damage,
    }

    /// An entity has been removed.
    pub struct EntityRemoved = "entity.removed" {
        /// Its id, which is not used again.
        entity: EntityId,
        /// The name that it had.
        name: EntityName,
    }

    /// An entity has hit the ground, and stays there until it is reset or moved.
    pub struct EntityCrashed = "entity.crashed" {
        /// Which.
        entity: EntityId,
    }

    /// An entity's next state was not finite. It keeps its last good one until a reset.
    pub struct EntityDiverged = "entity.diverged" {
        /// Which.
        entity: EntityId,
    }

    /// Asks for `entity.state`, for the sender alone. It replaces its last request for that entity.
    pub struct RequestState = "entity.state.request" {
        /// Which.
        entity: EntityId,
        /// How often. Left out, once; 0 stops.
        rate_hz: Option<f64>,
    }

    /// One entity in detail.
    pub struct DetailedState = "entity.state" {
        /// Which.
        entity: EntityId,
        /// Simulation time.
        time_s: f64,
        /// Geodetic.
        latitude_deg: f64,
        /// East is positive.
        longitude_deg: f64,
        /// Above the ellipsoid.
        altitude_m: f64,
        /// True, 0 to 360.
        heading_deg: f64,
        /// Nose up is positive.
        pitch_deg: f64,
        /// Right wing down is positive.
        roll_deg: f64,
        /// Relative to the Earth.
        velocity_ned_mps: DVec3,
        /// Relative to the Earth.
        acceleration_ned_mps2: DVec3,
        /// Roll, pitch and yaw rates, relative to the Earth.
        body_rates_dps: DVec3,
        /// Its damage state.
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
