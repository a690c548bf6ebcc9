//! Swarms as the bus holds them: a short record for each drone, in north, east and down from its
//! swarm's origin.

use glam::{DQuat, DVec3, Quat, Vec3};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::entity::{Damage, EntityId, EntityKind, EntityState};
use crate::property::{Kind, PropertyInfo};
use crate::text::Text;

/// The most drones that a run can have, in all its swarms.
#[doc(hidden)]
pub const MAX_DRONES: usize = 200_000;
/// The most swarms that a run can have.
#[doc(hidden)]
pub const MAX_SWARMS: usize = 16;
/// No catalogue has a schema of this number, so an entity that names it has no stored properties.
const NO_SCHEMA: u32 = u32::MAX;

/// The name of a formation, a swarm or a node.
pub type GroupName = Text<16>;

/// The state of one drone.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Drone {
    /// The position, from the swarm's origin.
    pub position_ned_m: [f32; 3],
    /// The velocity over the ground.
    pub velocity_ned_mps: [f32; 3],
    /// The attitude, as a unit quaternion: x, y, z, w.
    pub ned_from_body: [f32; 4],
    /// The share of the battery's charge that is left.
    pub battery: f32,
    /// The light's red, green and blue.
    pub light: [u8; 3],
    /// The bits [`Self::ON_GROUND`], [`Self::SATURATED`] and [`Self::CRASHED`].
    pub status: u8,
}

/// What the drones of one swarm have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct SwarmInfo {
    /// The swarm's name. Its drones are called `NAME-1`, `NAME-2` and so on.
    pub name: GroupName,
    /// The index of the swarm's first drone among all the drones of the run.
    pub first: u32,
    /// How many drones the swarm has.
    pub count: u32,
    /// The `sim.time_s` at which the drones were in their published state.
    pub time_s: f64,
    /// The swarm's origin, on the ground. It moves when the swarm has flown far from it.
    pub origin_ecef_m: [f64; 3],
    /// The axes at the origin, as a unit quaternion: x, y, z, w.
    pub ecef_from_ned: [f64; 4],
    /// The centre of the sphere that a camera should show.
    pub centre_ned_m: [f32; 3],
    /// The radius of the sphere that a camera should show.
    pub radius_m: f32,
}

/// Every swarm of a run, at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Swarms<'a> {
    /// The description of each swarm.
    pub infos: &'a [SwarmInfo],
    /// The drones of the first swarm, then those of the second, and so on.
    pub drones: &'a [Drone],
}

/// One swarm, at one moment.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Swarm<'a> {
    /// The swarm's name, time and origin.
    pub info: &'a SwarmInfo,
    /// The swarm's drones, in the order of their numbers.
    pub drones: &'a [Drone],
}

impl Drone {
    /// This status bit says that the drone stands on the ground.
    pub const ON_GROUND: u8 = 1;
    /// This status bit says that the drone is asked for more speed, climb, tilt or thrust than it
    /// has.
    pub const SATURATED: u8 = 2;
    /// This status bit says that the drone has hit the ground, and stays there until a reset.
    pub const CRASHED: u8 = 4;

    /// Returns the properties that a drone has besides its pose. A reader works them out from the
    /// record.
    #[doc(hidden)]
    pub fn properties() -> [PropertyInfo; 9] {
        let number =
            |name, unit, description| PropertyInfo::new(name, Kind::Float, unit, description);
        let switch = |name, description| PropertyInfo::new(name, Kind::Bool, "", description);
        [
            number("ground_speed_mps", "mps", "Level speed over the ground"),
            number("vertical_speed_mps", "mps", "Rate of climb"),
            number("battery", "", "The share of the battery's charge that is left"),
            number("light.red", "", "The red part of the light's colour, from 0 to 1"),
            number("light.green", "", "The green part of the light's colour, from 0 to 1"),
            number("light.blue", "", "The blue part of the light's colour, from 0 to 1"),
            switch("on_ground", "Whether the drone stands on the ground"),
            switch(
                "saturated",
                "Whether the drone is being asked for more speed, climb, tilt or thrust than it has",
            ),
            switch(
                "crashed",
                "Whether the drone has hit the ground. It then stays there until a reset",
            ),
        ]
    }

    /// Returns the drone's values of [`Self::properties`].
    #[doc(hidden)]
    pub fn values(&self) -> [f64; 9] {
        let [north_mps, east_mps, down_mps] = self.velocity_ned_mps.map(f64::from);
        let [red, green, blue] = self.light.map(|channel| f64::from(channel) / 255.0);
        let ground_speed_mps = libm::hypot(north_mps, east_mps);
        // Subtracting gives 0 for a drone that hovers, where negating would give -0.
        let vertical_speed_mps = 0.0 - down_mps;
        [
            ground_speed_mps,
            vertical_speed_mps,
            self.battery.into(),
            red,
            green,
            blue,
            self.has_status(Self::ON_GROUND).into(),
            self.has_status(Self::SATURATED).into(),
            self.has_status(Self::CRASHED).into(),
        ]
    }

    fn has_status(&self, bit: u8) -> bool {
        self.status & bit != 0
    }
}

impl SwarmInfo {
    /// Returns the Earth-centred position of a point that is given from the swarm's origin.
    pub fn to_ecef(&self, ned_m: Vec3) -> DVec3 {
        DVec3::from(self.origin_ecef_m) + DQuat::from_array(self.ecef_from_ned) * ned_m.as_dvec3()
    }
}

impl<'a> Swarms<'a> {
    /// Returns the id that stands for the whole of the swarm at `swarm_index`, which a camera can
    /// follow. These ids come after those of all drones.
    #[doc(hidden)]
    pub fn whole_swarm_id(swarm_index: usize) -> EntityId {
        EntityId(EntityId::FIRST_DRONE.0 + (MAX_DRONES + swarm_index) as u32)
    }

    /// Returns the swarm whose [`Self::whole_swarm_id`] is `id`.
    #[doc(hidden)]
    pub fn whole_swarm(self, id: EntityId) -> Option<Swarm<'a>> {
        let EntityId(first_id) = Self::whole_swarm_id(0);
        let swarm_index = id.0.checked_sub(first_id)?;
        self.iter().nth(swarm_index as usize)
    }

    /// Returns the id of the drone, or of the whole swarm, that is called `name`.
    pub fn id_of(self, name: &str) -> Option<EntityId> {
        if let Some((swarm, index)) = self.named(name) {
            return Some(swarm.drone_id(index));
        }
        let swarm_index = self.infos.iter().position(|info| info.name.as_str() == name)?;
        Some(Self::whole_swarm_id(swarm_index))
    }

    /// Returns the name of the drone, or of the whole swarm, that has this id.
    pub fn name_of(self, id: EntityId) -> Option<String> {
        if let Some((swarm, index)) = self.find(id) {
            return Some(swarm.drone_name(index));
        }
        Some(self.whole_swarm(id)?.info.name.to_string())
    }

    /// Returns each swarm with its drones. A swarm whose range of drones is not valid has none.
    pub fn iter(self) -> impl Iterator<Item = Swarm<'a>> {
        self.infos.iter().map(move |info| {
            let from_first = self.drones.get(info.first as usize..).unwrap_or_default();
            let drones = from_first.get(..info.count as usize).unwrap_or_default();
            Swarm { info, drones }
        })
    }

    /// Returns the swarm of the drone that has this id, and the drone's index in that swarm.
    pub fn find(self, id: EntityId) -> Option<(Swarm<'a>, usize)> {
        let index_in_run = id.0.checked_sub(EntityId::FIRST_DRONE.0)?;
        self.iter().find_map(|swarm| {
            let index = index_in_run.checked_sub(swarm.info.first)? as usize;
            (index < swarm.drones.len()).then_some((swarm, index))
        })
    }

    /// Returns the swarm of the drone that is called `name`, and the drone's index in that swarm.
    pub fn named(self, name: &str) -> Option<(Swarm<'a>, usize)> {
        let (swarm_name, number) = name.rsplit_once('-')?;
        let swarm = self.iter().find(|swarm| swarm.info.name.as_str() == swarm_name)?;
        let index = number.parse::<usize>().ok()?.checked_sub(1)?;
        (index < swarm.drones.len()).then_some((swarm, index))
    }
}

impl Swarm<'_> {
    fn drone_id(&self, index: usize) -> EntityId {
        EntityId(EntityId::FIRST_DRONE.0.wrapping_add(self.info.first).wrapping_add(index as u32))
    }

    fn drone_name(&self, index: usize) -> String {
        format!("{}-{}", self.info.name, index + 1)
    }

    /// Returns the drone at `index` as an entity with no stored properties, with its position
    /// extrapolated to `time_s`.
    ///
    /// # Panics
    /// If the swarm has no such drone.
    pub fn entity(&self, index: usize, time_s: f64) -> EntityState {
        let drone = &self.drones[index];
        let ecef_from_ned = DQuat::from_array(self.info.ecef_from_ned);
        let ned_from_body = Quat::from_array(drone.ned_from_body).as_dquat();
        let velocity_ecef_mps = ecef_from_ned * Vec3::from(drone.velocity_ned_mps).as_dvec3();
        let position_ecef_m = self.info.to_ecef(drone.position_ned_m.into())
            + velocity_ecef_mps * (time_s - self.info.time_s);
        let name = Text::clipped(&self.drone_name(index));
        let damage =
            if drone.has_status(Drone::CRASHED) { Damage::Destroyed } else { Damage::None };
        EntityState {
            name,
            display_name: name,
            id: self.drone_id(index),
            schema: NO_SCHEMA,
            kind: EntityKind::Multirotor as u16,
            damage: damage as u16,
            position_ecef_m: position_ecef_m.into(),
            velocity_ecef_mps: velocity_ecef_mps.into(),
            ecef_from_body: (ecef_from_ned * ned_from_body).normalize().into(),
            ..EntityState::default()
        }
    }
}
