//! The records in the entities' sections of a snapshot.

use glam::{DQuat, DVec3};
use ironbird_world::Text;
use ironbird_world::entity::{Damage, EntityId, EntityName};

pub(super) const FAILED_COMPONENTS: &str = "failed_components";

ironbird_world::message! {
    /// Which entity an item of `entities` is.
    pub(super) struct Identity = "" {
        id: EntityId,
        name: EntityName,
        display_name: EntityName,
        parent: EntityId,
        damage: Damage,
        /// Only a vehicle that was created during the run has this type.
        r#type: Option<Text<48>>,
        /// Only a vehicle of the scenario has this type.
        scenario_type: Option<Text<48>>,
        /// Only an object has a position here, and the vector and the scalar of its attitude.
        position_ecef_m: Option<DVec3>,
        attitude_xyz: Option<DVec3>,
        attitude_w: Option<f64>,
    }

    /// The outside model that moves a vehicle.
    pub(super) struct ExternalRecord = "" {
        entity: EntityId,
        owner: Option<u16>,
        placement: u32,
        silent_s: f64,
        effectors: u8,
        air_data: Option<DVec3>,
    }

    /// A client's standing request for an entity's state.
    pub(super) struct StreamRecord = "" {
        client: u16,
        entity: EntityId,
        rate: f64,
        owed: f64,
    }
}

impl Identity {
    pub(super) fn is_object(&self) -> bool {
        self.position_ecef_m.is_some()
    }

    pub(super) fn attitude(&self) -> Option<DQuat> {
        Some(DQuat::from_vec4(self.attitude_xyz?.extend(self.attitude_w?)))
    }

    /// The name of the type from whose pool the entity was created.
    pub(super) fn pool_name(&self) -> Option<&str> {
        self.r#type.as_ref().map(Text::as_str)
    }
}
