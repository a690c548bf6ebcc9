//! Adds formations before the run, once the entities are there. This is what formations of entities,
//! swarms and the show have in common.

use glam::{DQuat, DVec3};
use ironbird_flight::formation::{Agility, LocalFrame, Patterns};
use ironbird_flight::safety::{Airspace, Limits};
use ironbird_world::config::{KeyError, within};
use ironbird_world::entity::EntityKind;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::swarm::GroupName;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Geodetic;

use super::anchor::{AnchorControl, ground_under};
use super::config::{Axes, FormationConfig, checked_name};
use super::state::{FormationHandles, FormationState, Lead, MAX_SPEED_MPS};
use super::{Formation, Formations, drone_number};
use crate::simulation::entities::Entities;
use crate::simulation::properties::table::PropertyTable;

const MAX_FORMATIONS: usize = 64;
const DEFAULT_COLOUR: [f64; 3] = [0.2, 0.8, 1.0];

/// The distances that a formation has unless its keys give others.
pub(crate) struct DefaultDistances {
    pub(crate) spacing_m: f64,
    separation_m: f64,
    tracking_m: f64,
}

pub(crate) const MULTIROTOR_DISTANCES: DefaultDistances =
    DefaultDistances { spacing_m: 4.0, separation_m: 1.0, tracking_m: 25.0 };
const FIXED_WING_DISTANCES: DefaultDistances =
    DefaultDistances { spacing_m: 60.0, separation_m: 15.0, tracking_m: 1000.0 };

/// A formation that is being put together, and has no values in the simulation yet.
pub(crate) struct NewFormation {
    pub(crate) name: GroupName,
    section: String,
    patterns: Option<Patterns>,
    pub(crate) anchor_control: AnchorControl,
    pub(crate) separation_m: f64,
    pub(crate) state: FormationState,
}

/// What [`NewFormation::configure`] has made of a formation's keys.
pub(crate) struct Configured {
    pub(crate) patterns: Patterns,
    pub(crate) limits: Limits,
}

/// Where a formation with no leader starts. What its keys leave out is as in `default`.
fn leaderless_anchor(config: &FormationConfig, default: &Kinematics, speed_mps: f64) -> Kinematics {
    let default_position = Geodetic::from_ecef(default.position_ecef_m);
    let position = Geodetic {
        latitude_rad: config.latitude_deg.map_or(default_position.latitude_rad, f64::to_radians),
        longitude_rad: config.longitude_deg.map_or(default_position.longitude_rad, f64::to_radians),
        altitude_m: config.altitude_m.unwrap_or(default_position.altitude_m),
    };
    let default_heading_rad = LocalFrame::at(default.position_ecef_m).heading_rad(default);
    let heading_rad = config.heading_deg.map_or(default_heading_rad, f64::to_radians);
    let ecef_from_body = position.ecef_from_ned() * DQuat::from_rotation_z(heading_rad);
    Kinematics {
        position_ecef_m: position.to_ecef(),
        ecef_from_body,
        velocity_ecef_mps: ecef_from_body * DVec3::X * speed_mps,
        ..Kinematics::default()
    }
}

impl NewFormation {
    /// Takes the keys that formations of entities and swarms share. `default_anchor` is where one with
    /// no leader starts, unless its keys say otherwise.
    pub(crate) fn configure(
        &mut self,
        config: &FormationConfig,
        count: usize,
        default_anchor: &Kinematics,
        entities: &Entities,
        terrain: &Terrain,
    ) -> Result<Configured, KeyError> {
        let leader = match &config.leader {
            Some(name) => Some(entities.find_by_name(name).map_err(within(&["leader"]))?),
            None => None,
        };
        let control = &mut self.anchor_control;
        let defaults = if control.can_hover { MULTIROTOR_DISTANCES } else { FIXED_WING_DISTANCES };
        let patterns = Patterns::new(count, leader.is_some(), &config.points)?;
        let default_pattern = if config.count.is_some() { "grid" } else { "wedge" };
        let pattern = patterns.find(
            config.pattern.as_deref().unwrap_or(default_pattern),
            config.spacing_m.unwrap_or(defaults.spacing_m),
        )?;
        self.patterns = Some(patterns.clone());
        self.separation_m = config.separation_m.unwrap_or(defaults.separation_m);
        let limits = Limits::for_formation(
            self.separation_m,
            config.tracking_m.unwrap_or(defaults.tracking_m),
        );
        limits.check()?;

        control.leader = leader.map(|leader| leader.id());
        control.axes = config.axes;
        if let Some(transition_mps) = config.change_mps {
            control.agility.transition_mps = transition_mps;
        }
        let speed_mps = config.speed_mps.unwrap_or(default_anchor.velocity_ecef_mps.length());
        let anchor = match leader {
            Some(leader) => control.pattern_frame(Kinematics::of(leader.state())),
            None => leaderless_anchor(config, default_anchor, speed_mps),
        };
        self.state = FormationState {
            count: count as f64,
            speed_mps: speed_mps.min(MAX_SPEED_MPS),
            turn_dps: config.turn_dps.unwrap_or(0.0),
            anchor: anchor.to_array(),
            origin_ecef_m: ground_under(terrain, anchor.position_ecef_m),
            flown_pattern: pattern.into(),
            ..FormationState::default()
        };
        self.state.set_wanted_pattern(pattern.into());
        self.state.set_lights(config.lights()?, config.colour.unwrap_or(DEFAULT_COLOUR).into());
        Ok(Configured { patterns, limits })
    }

    /// Gives the formation its values in the simulation, with room for `slot_count` slots.
    pub(super) fn declare(self, sim: &mut PropertyTable, slot_count: usize) -> Formation {
        let lead = if self.patterns.is_none() {
            Lead::Show
        } else if self.anchor_control.leader.is_some() {
            Lead::Leader
        } else {
            Lead::Course
        };
        Formation {
            name: self.name,
            count: self.state.count as usize,
            handles: FormationHandles::declare(sim, &self.section, lead, self.state, slot_count),
            section: self.section,
            patterns: self.patterns,
            anchor_control: self.anchor_control,
            separation_m: self.separation_m,
            of_entities: None,
        }
    }
}

impl Formations {
    /// Begins a formation whose members are of this `kind`. It has no patterns until it is configured.
    pub(crate) fn begin_formation(
        &self,
        section: String,
        name: &str,
        kind: EntityKind,
    ) -> Result<NewFormation, KeyError> {
        let name = checked_name(name)?;
        if self.formations.iter().any(|formation| formation.name == name) {
            return Err(KeyError::here(format!(
                "a formation, a swarm or the show is called `{name}` already"
            )));
        }
        if self.formations.len() == MAX_FORMATIONS {
            return Err(KeyError::here(format!(
                "there can be {MAX_FORMATIONS} formations and swarms"
            )));
        }
        let anchor_control = AnchorControl {
            leader: None,
            axes: Axes::default(),
            agility: Agility::of(kind),
            can_hover: kind != EntityKind::FixedWing,
            is_on_node: false,
        };
        Ok(NewFormation {
            name,
            section,
            patterns: None,
            anchor_control,
            separation_m: 0.0,
            state: FormationState::default(),
        })
    }

    /// Adds a swarm or the show, unless its name or its drones' names are taken.
    pub(crate) fn add_of_drones(
        &mut self,
        new: NewFormation,
        sim: &mut PropertyTable,
        entities: &Entities,
    ) -> Result<FormationHandles, KeyError> {
        let is_drones_name = |name: &str| drone_number(name, new.name).is_some();
        if let Some(entity) =
            entities.all().iter().find(|entity| is_drones_name(entity.state().name.as_str()))
        {
            return Err(KeyError::here(format!(
                "the entity `{}` has the name of one of these drones",
                entity.state().name
            )));
        }
        if let Some(other) = self.of_drones().find(|other| is_drones_name(other.name.as_str())) {
            return Err(KeyError::here(format!(
                "the swarm `{}` has the name of one of these drones",
                other.name
            )));
        }
        if self.has_drones_named(new.name.as_str()) {
            return Err(KeyError::here("a drone of another swarm has that name"));
        }
        let formation = new.declare(sim, 0);
        let handles = formation.handles;
        self.formations.push(formation);
        Ok(handles)
    }

    pub(crate) fn set_show_checksum(&mut self, checksum: u32) {
        self.show_checksum = Some(checksum);
    }

    /// How many of the formations are of entities.
    pub(crate) fn entity_formation_count(&self) -> usize {
        self.formations.len() - self.of_drones().count()
    }

    /// An airspace that has every formation so far, if there are several.
    pub(crate) fn build_airspace(&self) -> Option<Airspace> {
        if self.formations.len() < 2 {
            return None;
        }
        let mut airspace = Airspace::default();
        for formation in &self.formations {
            match &formation.of_entities {
                Some(of_entities) => airspace.add_group(
                    formation.separation_m,
                    of_entities.members.iter().map(|member| Some(member.id.0)),
                ),
                None => airspace
                    .add_group(formation.separation_m, std::iter::repeat_n(None, formation.count)),
            }
        }
        Some(airspace)
    }

    /// Gives this part the airspace to check, or with `None` takes that job from it.
    pub(crate) fn set_airspace(&mut self, airspace: Option<Airspace>) {
        self.airspace = airspace;
    }
}
