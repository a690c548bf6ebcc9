//! Adds formations, swarms and the show before the run, once the entities are there. This is what
//! they have in common.

mod drones;
mod followers;

pub use followers::Part;
use glam::{DQuat, DVec3};
use ironbird_flight::formation::{Agility, Local, Patterns, Steering};
use ironbird_flight::safety::Limits;
use ironbird_world::config::{KeyError, unknown, within};
use ironbird_world::entity::EntityKind;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Geodetic;

use super::helm::{FREE, Helm, LED, PATTERNED};
use super::wing::Berth;
use super::{FormationConfig, Group, Simulation, ground_under, group_name};

const MOST_STEERED: usize = 1024;
const MOST_GROUPS: usize = 64;
const USUAL_COLOUR: [f64; 3] = [0.2, 0.8, 1.0];

impl Simulation {
    fn named(&self, name: &str) -> Result<usize, KeyError> {
        let names = || self.entities.iter().map(|entity| entity.state.name.as_str());
        names()
            .position(|known| known == name)
            .ok_or_else(|| KeyError::here(unknown("entity", name, names())))
    }

    /// One with no patterns, and no place among the values yet.
    fn new_group(&self, section: String, name: &str, kind: EntityKind) -> Result<Group, KeyError> {
        let name = group_name(name)?;
        if self.groups.iter().any(|group| group.name == name) {
            return Err(KeyError::here(format!(
                "a formation, a swarm or the show is called `{name}` already"
            )));
        } else if self.groups.len() == MOST_GROUPS {
            return Err(KeyError::here(format!(
                "there can be {MOST_GROUPS} formations and swarms"
            )));
        }
        let (agility, can_hover) = (Agility::of(kind), kind != EntityKind::FixedWing);
        Ok(Group {
            name,
            section,
            slot: 0,
            steerings: 0,
            patterns: None,
            leader: None,
            axes: Default::default(),
            agility,
            can_hover,
            separation_m: 0.0,
            flown_s: 0.0,
            wing: None,
        })
    }

    /// What formations and swarms have in common. `usual` is where one with no leader starts, unless its keys say.
    fn pattern(
        &self,
        group: &mut Group,
        config: &FormationConfig,
        count: usize,
        usual: &Kinematics,
    ) -> Result<(Helm, Limits), KeyError> {
        let leader = config
            .leader
            .as_deref()
            .map(|name| self.named(name))
            .transpose()
            .map_err(within(&["leader"]))?;
        let patterns = Patterns::new(count, leader.is_some(), &config.points)?;
        let [spacing_m, separation_m, tracking_m] =
            if group.can_hover { [4.0, 1.0, 25.0] } else { [60.0, 15.0, 1000.0] };
        let name = config.pattern.as_deref().unwrap_or(if config.count.is_some() {
            "grid"
        } else {
            "wedge"
        });
        let pattern = patterns.find(name, config.spacing_m.unwrap_or(spacing_m))?;
        group.separation_m = config.separation_m.unwrap_or(separation_m);
        let limits =
            Limits::of_formation(group.separation_m, config.tracking_m.unwrap_or(tracking_m));
        limits.check()?;
        (group.patterns, group.axes, group.steerings) =
            (Some(patterns), config.axes, count.min(MOST_STEERED));
        group.leader = leader.map(|index| self.entities[index].state.id);
        group.agility.change_mps = config.change_mps.unwrap_or(group.agility.change_mps);

        let (was, local) =
            (Geodetic::from_ecef(usual.position_ecef_m), Local::at(usual.position_ecef_m));
        let place = Geodetic {
            latitude_rad: config.latitude_deg.map_or(was.latitude_rad, f64::to_radians),
            longitude_rad: config.longitude_deg.map_or(was.longitude_rad, f64::to_radians),
            altitude_m: config.altitude_m.unwrap_or(was.altitude_m),
        };
        let heading_rad = config.heading_deg.map_or(local.heading_rad(usual), f64::to_radians);
        let ecef_from_body = place.ecef_from_ned() * DQuat::from_rotation_z(heading_rad);
        let speed_mps = config.speed_mps.unwrap_or(usual.velocity_ecef_mps.length());
        let free = Kinematics {
            position_ecef_m: place.to_ecef(),
            ecef_from_body,
            velocity_ecef_mps: ecef_from_body * DVec3::X * speed_mps,
            ..Kinematics::default()
        };
        let anchor = leader
            .map_or(free, |index| group.turned_by(Kinematics::of(&self.entities[index].state)));
        let mut helm = Helm {
            count: count as f64,
            pattern: pattern.number as f64,
            spacing_m: pattern.spacing_m,
            speed_mps: speed_mps.min(super::helm::FASTEST_MPS),
            turn_dps: config.turn_dps.unwrap_or(0.0),
            anchor: anchor.to_array(),
            origin_ecef_m: ground_under(&self.world.terrain, anchor.position_ecef_m),
            flown: [pattern.number as f64, pattern.spacing_m],
            ..Helm::default()
        };
        helm.light_up(config.lights()?, config.colour.unwrap_or(USUAL_COLOUR).into());
        Ok((helm, limits))
    }

    /// Gives a group its place among the simulation's values, with room for `berths`.
    fn enrol(&mut self, group: &mut Group, helm: &Helm, sort: u8, berths: usize) -> usize {
        let lead = if sort & PATTERNED == 0 {
            0
        } else if group.leader.is_some() {
            LED
        } else {
            FREE
        };
        self.grow_board(|properties| {
            group.slot = helm.declare(properties, &group.section, sort | lead);
            properties.reserve(
                &format!("{}.steerings", group.section),
                group.steerings * size_of::<Steering>() / 8,
            );
            properties
                .reserve(&format!("{}.berths", group.section), berths * size_of::<Berth>() / 8)
                .start
        })
    }
}
