//! Swarms as the bus holds them: a short record for each drone, in north, east and down from its
//! swarm's origin.

use glam::{DQuat, DVec3, Quat, Vec3};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::Text;
use crate::entity::{Damage, EntityId, EntityKind, EntityState};
use crate::property::{Kind, PropertyInfo};

/// The most drones that a run can have, in all its swarms.
#[doc(hidden)]
pub const MOST_DRONES: usize = 200_000;
/// The most swarms.
#[doc(hidden)]
pub const MOST_SWARMS: usize = 16;
/// The name of a formation, a swarm or a node.
pub type GroupName = Text<16>;

/// One drone.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Drone {
    /// From its swarm's origin.
    pub position_ned_m: [f32; 3],
    /// Over the ground.
    pub velocity_ned_mps: [f32; 3],
    /// A unit quaternion: x, y, z, w.
    pub ned_from_body: [f32; 4],
    /// The share of its charge that is left.
    pub battery: f32,
    /// Red, green and blue.
    pub light: [u8; 3],
    /// [`Self::ON_GROUND`], [`Self::SATURATED`] and [`Self::CRASHED`].
    pub status: u8,
}

/// What the drones of one swarm have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct SwarmInfo {
    /// Its drones are called `NAME-1`, `NAME-2` and so on.
    pub name: GroupName,
    /// How many drones the swarms before it have.
    pub first: u32,
    /// How many it has.
    pub count: u32,
    /// The `sim.time_s` that they are at.
    pub time_s: f64,
    /// On the ground. It moves when the swarm has flown far from it.
    pub origin_ecef_m: [f64; 3],
    /// A unit quaternion: x, y, z, w.
    pub ecef_from_ned: [f64; 4],
    /// Of a sphere that a camera should show.
    pub centre_ned_m: [f32; 3],
    /// Of the same.
    pub radius_m: f32,
}

/// Every swarm of a run, at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Swarms<'a> {
    /// One for each.
    pub infos: &'a [SwarmInfo],
    /// Those of the first, then those of the second.
    pub drones: &'a [Drone],
}

/// One of them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Swarm<'a> {
    /// Its name, time and origin.
    pub info: &'a SwarmInfo,
    /// In the order of their numbers.
    pub drones: &'a [Drone],
}

impl Drone {
    /// It stands on the ground.
    pub const ON_GROUND: u8 = 1;
    /// It is asked for more speed, climb, tilt or thrust than it has.
    pub const SATURATED: u8 = 2;
    /// It has hit the ground, and stays there until a reset.
    pub const CRASHED: u8 = 4;

    /// What each has besides its pose. A reader works them out from the record.
    #[doc(hidden)]
    pub fn properties() -> [PropertyInfo; 9] {
        let number = |name, unit, about| PropertyInfo::new(name, Kind::Float, unit, about);
        let switch = |name, about| PropertyInfo::new(name, Kind::Bool, "", about);
        [
            number("ground_speed_mps", "mps", "Level speed over the ground"),
            number("vertical_speed_mps", "mps", "Rate of climb"),
            number("battery", "", "The share of its charge that is left"),
            number("light.red", "", "From 0 to 1"),
            number("light.green", "", "From 0 to 1"),
            number("light.blue", "", "From 0 to 1"),
            switch("on_ground", "It stands on the ground"),
            switch("saturated", "It is asked for more than it can do"),
            switch("crashed", "It has hit the ground, and stays there until a reset"),
        ]
    }

    /// The values of [`Self::properties`].
    #[doc(hidden)]
    pub fn values(&self) -> [f64; 9] {
        let [north, east, down] = self.velocity_ned_mps.map(f64::from);
        let [red, green, blue] = self.light.map(|part| f64::from(part) / 255.0);
        let [on_ground, saturated, crashed] = [Self::ON_GROUND, Self::SATURATED, Self::CRASHED]
            .map(|bit| (self.status & bit != 0).into());
        let speed_mps = libm::hypot(north, east);
        [
            speed_mps,
            0.0 - down,
            self.battery.into(),
            red,
            green,
            blue,
            on_ground,
            saturated,
            crashed,
        ]
    }
}

impl SwarmInfo {
    /// The Earth-centred position of a point that is given from the origin.
    pub fn to_ecef(&self, ned_m: Vec3) -> DVec3 {
        DVec3::from(self.origin_ecef_m) + DQuat::from_array(self.ecef_from_ned) * ned_m.as_dvec3()
    }
}

impl<'a> Swarms<'a> {
    /// What a camera follows to show the whole of the swarm at this rank.
    #[doc(hidden)]
    pub fn stage_id(rank: usize) -> EntityId {
        EntityId(EntityId::FIRST_DRONE.0 + (MOST_DRONES + rank) as u32)
    }

    /// The id of a drone, or of a whole swarm, by its name.
    pub fn id_of(self, name: &str) -> Option<EntityId> {
        let drone = self.named(name).map(|(swarm, index)| swarm.id(index));
        drone.or(self.infos.iter().position(|info| info.name.as_str() == name).map(Self::stage_id))
    }

    /// The reverse.
    pub fn name_of(self, id: EntityId) -> Option<String> {
        let drone = self.find(id).map(|(swarm, index)| swarm.name(index));
        drone.or(self.staged(id).map(|swarm| swarm.info.name.to_string()))
    }

    /// The swarm whose [`Self::stage_id`] this is.
    #[doc(hidden)]
    pub fn staged(self, id: EntityId) -> Option<Swarm<'a>> {
        self.iter().nth(id.0.checked_sub(Self::stage_id(0).0)? as usize)
    }

    /// Each of them.
    pub fn iter(self) -> impl Iterator<Item = Swarm<'a>> {
        self.infos.iter().map(move |info| {
            let own = self
                .drones
                .get(info.first as usize..)
                .and_then(|rest| rest.get(..info.count as usize));
            Swarm { info, drones: own.unwrap_or_default() }
        })
    }

    /// The swarm of the drone with this id, and its place there.
    pub fn find(self, id: EntityId) -> Option<(Swarm<'a>, usize)> {
        let rank = id.0.checked_sub(EntityId::FIRST_DRONE.0)?;
        self.iter().find_map(|swarm| {
            let index = rank.checked_sub(swarm.info.first)? as usize;
            (index < swarm.drones.len()).then_some((swarm, index))
        })
    }

    /// The same, for the drone of this name.
    pub fn named(self, name: &str) -> Option<(Swarm<'a>, usize)> {
        let (swarm_name, number) = name.rsplit_once('-')?;
        let swarm = self.iter().find(|swarm| swarm.info.name.as_str() == swarm_name)?;
        let index = number.parse::<usize>().ok()?.checked_sub(1)?;
        (index < swarm.drones.len()).then_some((swarm, index))
    }
}

impl Swarm<'_> {
    fn id(&self, index: usize) -> EntityId {
        EntityId(EntityId::FIRST_DRONE.0.wrapping_add(self.info.first).wrapping_add(index as u32))
    }

    fn name(&self, index: usize) -> String {
        format!("{}-{}", self.info.name, index + 1)
    }

    /// The drone at `index` as an entity with no stored properties, carried on to `time_s`.
    ///
    /// # Panics
    /// If the swarm has no such drone.
    pub fn entity(&self, index: usize, time_s: f64) -> EntityState {
        let (drone, ecef_from_ned) =
            (&self.drones[index], DQuat::from_array(self.info.ecef_from_ned));
        let velocity_ecef_mps = ecef_from_ned * Vec3::from(drone.velocity_ned_mps).as_dvec3();
        let position_ecef_m = self.info.to_ecef(drone.position_ned_m.into())
            + velocity_ecef_mps * (time_s - self.info.time_s);
        let name = Text::clipped(&self.name(index));
        let damage =
            if drone.status & Drone::CRASHED != 0 { Damage::Destroyed } else { Damage::None };
        EntityState {
            name,
            display_name: name,
            id: self.id(index),
            schema: u32::MAX,
            kind: EntityKind::Multirotor as u16,
            damage: damage as u16,
            position_ecef_m: position_ecef_m.into(),
            velocity_ecef_mps: velocity_ecef_mps.into(),
            ecef_from_body: (ecef_from_ned * Quat::from_array(drone.ned_from_body).as_dquat())
                .normalize()
                .into(),
            ..EntityState::default()
        }
    }
}
