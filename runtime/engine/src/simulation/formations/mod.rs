//! Formations. Here that word covers formations of entities, swarms and the show.
//!
//! This part moves each formation's anchor, keeps what messages have asked of it, and keeps entities
//! in their slots. The drones of swarms and of the show are flown by the swarms' rate group, which
//! reads its inputs from here.

pub(crate) mod anchor;
pub(crate) mod config;
mod entity_formation;
mod entity_limits;
pub(crate) mod flight_log;
pub(crate) mod follower_setup;
mod member;
mod messages;
mod orders;
pub(crate) mod report;
pub(crate) mod setup;
mod snapshot;
pub(crate) mod state;
mod steering_allowance;
pub(crate) mod tracking;

use anchor::AnchorControl;
use entity_formation::EntityFormation;
use entity_limits::CHECK_RATE_HZ;
use ironbird_flight::formation::Patterns;
use ironbird_flight::safety::{Airspace, PairSearch};
use ironbird_world::message::LeaderChanged;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::swarm::GroupName;
use ironbird_world::terrain::Terrain;
use state::FormationHandles;

use super::clock::Clock;
use super::entities::Entities;
use super::outbox::Outbox;
use super::properties::table::PropertyTable;

/// A formation of entities, a swarm or the show.
struct Formation {
    name: GroupName,
    /// The formation's section in the scenario, which is also the path of its properties below `sim`.
    section: String,
    /// How many followers or drones it has.
    count: usize,
    handles: FormationHandles,
    /// The show has no patterns.
    patterns: Option<Patterns>,
    anchor_control: AnchorControl,
    /// The distance that its members must keep from those of other formations.
    separation_m: f64,
    /// This is `None` if the members are drones.
    of_entities: Option<EntityFormation>,
}

impl Formation {
    fn is_show(&self) -> bool {
        self.patterns.is_none()
    }
}

/// The number in a name of the form `SWARM-NUMBER`, if it is that of a drone of `swarm_name`.
fn drone_number(name: &str, swarm_name: GroupName) -> Option<u32> {
    name.strip_prefix(swarm_name.as_str())?.strip_prefix('-')?.parse().ok()
}

#[derive(Default)]
pub(crate) struct Formations {
    /// The formations of entities come first.
    formations: Vec<Formation>,
    /// Checks the separation between several formations. In a run with drones, their rate group has it.
    airspace: Option<Airspace>,
    /// Tells this run's show from another of the same size.
    show_checksum: Option<u32>,
    /// The furthest that this run has come in the show, whatever resets there have been.
    show_flown_s: f64,
}

impl Formations {
    pub(crate) fn is_empty(&self) -> bool {
        self.formations.is_empty()
    }

    /// The swarms and the show.
    fn of_drones(&self) -> impl Iterator<Item = &Formation> {
        self.formations.iter().filter(|formation| formation.of_entities.is_none())
    }

    /// Runs one frame. Call it before the components, while every entity is still at the frame's start.
    pub(crate) fn step(
        &mut self,
        clock: &Clock,
        terrain: &Terrain,
        sim: &mut PropertyTable,
        entities: &mut Entities,
        outbox: &mut Outbox,
    ) {
        let time_s = clock.elapsed_s();
        let step_s = clock.step_s();
        if clock.period_if_due_s(CHECK_RATE_HZ).is_some() {
            self.check_airspace(entities, time_s);
        }
        for formation in &mut self.formations {
            let state = formation.handles.state.get_mut(sim.values_mut());
            if formation.is_show() {
                state.time_s = (time_s + step_s).min(state.duration_s);
                self.show_flown_s = self.show_flown_s.max(state.time_s);
                continue;
            }
            if formation.anchor_control.steer(state, entities, time_s, step_s) {
                outbox.send(&LeaderChanged {
                    formation: formation.name,
                    lost: state.leader_lost != 0.0,
                });
            }
            if let Some(of_entities) = &mut formation.of_entities {
                of_entities.step(clock, sim.values_mut(), entities, outbox);
                anchor::advance(formation.handles.state.get_mut(sim.values_mut()), time_s, step_s);
            } else {
                anchor::advance(state, time_s, step_s);
                anchor::keep_origin_near(state, terrain);
            }
        }
    }

    /// Checks what has been flown since the last limit check, and keeps the results for the report. Call
    /// this at a reset, at a restore, and at the end of the run.
    pub(crate) fn finish_limit_check(
        &mut self,
        clock: &Clock,
        sim: &mut PropertyTable,
        entities: &Entities,
    ) {
        for of_entities in
            self.formations.iter_mut().filter_map(|formation| formation.of_entities.as_mut())
        {
            of_entities.finish_limit_check(clock, sim.values_mut(), entities);
        }
        self.check_airspace(entities, clock.elapsed_s());
        if let Some(airspace) = &mut self.airspace {
            airspace.restart();
        }
    }

    fn check_airspace(&mut self, entities: &Entities, time_s: f64) {
        if let Some(airspace) = &mut self.airspace {
            locate_in_airspace(&self.formations, airspace, entities, 0.0);
            airspace.check(time_s, PairSearch::Exhaustive);
        }
    }

    /// Tells `airspace` where the members of each formation of entities will be in `ahead_s`.
    pub(crate) fn locate_in_airspace(
        &self,
        airspace: &mut Airspace,
        entities: &Entities,
        ahead_s: f64,
    ) {
        locate_in_airspace(&self.formations, airspace, entities, ahead_s);
    }

    /// The anchor of each swarm and of the show. `values` are the simulation's own, of now or of the start.
    pub(crate) fn drone_anchors(&self, values: &[f64]) -> impl Iterator<Item = Kinematics> {
        self.of_drones().map(|formation| formation.handles.state.get(values).anchor())
    }

    /// Whether a swarm, the show or one of their drones has this name.
    pub(crate) fn has_drones_named(&self, name: &str) -> bool {
        self.of_drones().any(|formation| {
            name == formation.name.as_str()
                || drone_number(name, formation.name)
                    .is_some_and(|number| (1..=formation.count).contains(&(number as usize)))
        })
    }
}

fn locate_in_airspace(
    formations: &[Formation],
    airspace: &mut Airspace,
    entities: &Entities,
    ahead_s: f64,
) {
    for (index, formation) in formations.iter().enumerate() {
        if let Some(of_entities) = &formation.of_entities {
            airspace.set_positions(
                index,
                of_entities.min_separation_so_far_m(),
                of_entities.positions_ecef_m(entities, ahead_s),
            );
        }
    }
}
