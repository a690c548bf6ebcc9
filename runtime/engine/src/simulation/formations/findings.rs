//! What a run has found of each formation, swarm and show, over all its frames.

use glam::DVec3;
use ironbird_flight::safety::{Airspace, Clearance, Limits, Neighbour, Survey};
use ironbird_world::entity::{EntityId, EntityName};
use ironbird_world::wgs84::Geodetic;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::steering_allowance::SteeringAllowance;
use super::wing::Clock;
use super::{Group, Helm};
use crate::Simulation;
use crate::simulation::entity::Entity;

/// How well the members kept their places. Counts are floats so that a snapshot can hold them.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[non_exhaustive]
pub struct Tracking {
    /// The farthest that any was from where it should be.
    pub most_error_m: f64,
    /// When.
    pub most_error_s: f64,
    /// Which, counted from 0.
    pub most_error_of: f64,
    squared_error_m2: f64,
    /// Members times steps, and how many of those were saturated.
    samples: f64,
    saturated: f64,
    /// How many have ever been saturated.
    pub strained: f64,
    /// How many are wrecks.
    pub crashed: f64,
    /// The share of its charge or fuel that the emptiest has left.
    pub battery: f64,
}

/// Of one formation, swarm or show.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Findings {
    /// Its section, such as `swarm.stars`.
    pub section: String,
    /// Of its members, among which a formation's leader is last. If its closest pair has a member of
    /// another group, that one's name follows them.
    pub names: Vec<String>,
    /// Against its limits.
    pub survey: Survey,
    /// Against its places.
    pub tracking: Tracking,
    /// In the order in which they came.
    pub crashes: Vec<Crash>,
    /// What only a show has.
    pub show: Option<ShowFindings>,
}

/// Of the show.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShowFindings {
    /// The furthest that the run has come in it.
    pub flown_s: f64,
    /// Of all of it.
    pub duration_s: f64,
    /// Of its design, as far as it was flown.
    pub clearance: Clearance,
}

/// A member has hit the ground.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Crash {
    /// Which, counted from 0.
    pub member: usize,
    /// What commands and recordings call it.
    pub name: EntityName,
    /// Since the start or the last reset.
    pub time_s: f64,
    /// Geodetic.
    pub latitude_deg: f64,
    /// East is positive.
    pub longitude_deg: f64,
}

/// All that one group has flown in this run. It is no part of what is simulated, so a reset or a
/// restore takes nothing from it.
#[derive(Clone)]
pub(in crate::simulation) struct FlightLog {
    pub(in crate::simulation) survey: Survey,
    pub(in crate::simulation) tracking: Tracking,
    pub(in crate::simulation) crashes: Vec<Crash>,
    pub(in crate::simulation) steering_allowance: SteeringAllowance,
}

impl Crash {
    pub(in crate::simulation) fn new(
        member: usize,
        name: EntityName,
        time_s: f64,
        position_ecef_m: DVec3,
    ) -> Self {
        let place = Geodetic::from_ecef(position_ecef_m);
        Self {
            member,
            name,
            time_s,
            latitude_deg: place.latitude_rad.to_degrees(),
            longitude_deg: place.longitude_rad.to_degrees(),
        }
    }
}

impl FlightLog {
    pub(in crate::simulation) fn new(limits: Limits, count: usize) -> Self {
        let tracking = Tracking { battery: 1.0, ..Tracking::default() };
        Self {
            survey: Survey::new(limits, count),
            tracking,
            crashes: Vec::new(),
            steering_allowance: SteeringAllowance::default(),
        }
    }

    /// Those after the first `most` are only counted.
    pub(in crate::simulation) fn add_crash(&mut self, crash: Crash, most: usize) {
        self.tracking.crashed += 1.0;
        if self.crashes.len() < most {
            self.crashes.push(crash);
        }
    }
}

/// Tells `airspace` where the members of each formation will be in `ahead_s`.
pub(in crate::simulation) fn place_formations(
    airspace: &mut Airspace,
    groups: &[Group],
    entities: &[Entity],
    ahead_s: f64,
) {
    for (rank, group) in groups.iter().enumerate() {
        if let Some(wing) = &group.wing {
            airspace.place(rank, wing.closest_m(), wing.positions_ecef_m(entities, ahead_s));
        }
    }
}

impl Simulation {
    /// Call it when a group has been added.
    pub(super) fn lay_out_airspace(&mut self) {
        let airspace = (self.groups.len() > 1).then(|| {
            let mut airspace = Airspace::default();
            for group in &self.groups {
                let count = Helm::of(&self.board.values, group.slot).count as usize;
                match &group.wing {
                    Some(wing) => airspace
                        .add(group.separation_m, wing.flyers.iter().map(|flyer| Some(flyer.id.0))),
                    None => airspace.add(group.separation_m, std::iter::repeat_n(None, count)),
                }
            }
            airspace
        });
        let formations = self.groups.iter().filter(|group| group.wing.is_some()).count();
        match &mut self.swarms {
            Some(swarms) => {
                swarms.watch_airspace(airspace, formations);
                self.airspace = None;
            }
            None => self.airspace = airspace,
        }
    }

    /// In a run that has formations alone.
    pub(super) fn look_at_airspace(&mut self, time_s: f64) {
        if let Some(airspace) = &mut self.airspace {
            place_formations(airspace, &self.groups, &self.entities, 0.0);
            airspace.look(time_s, false);
        }
    }

    pub(in crate::simulation) fn note_crash(&mut self, id: EntityId) {
        let Some(state) = self.place_of(id).map(|index| self.entities[index].state) else { return };
        let time_s = self.time_s();
        for wing in self.groups.iter_mut().filter_map(|group| group.wing.as_mut()) {
            wing.note_crash(&state, time_s);
        }
    }

    /// Looks at what the formations have flown since the last look. Call it when their flight ends:
    /// at a reset, a restore or the end of the run.
    pub(in crate::simulation) fn close_findings(&mut self) {
        let clock = Clock { time_s: self.time_s(), frame: self.elapsed, rate_hz: self.rate_hz };
        for group in &mut self.groups {
            group.close_wing(&mut self.board.values, &mut self.entities, clock);
        }
        self.look_at_airspace(clock.time_s);
        if let Some(airspace) = &mut self.airspace {
            airspace.start_again();
        }
    }

    /// After a restore: a snapshot's flight so far is part of this run's.
    pub(in crate::simulation) fn adopt_findings(&mut self) {
        for group in &mut self.groups {
            if let Some(wing) = &mut group.wing {
                wing.log.tracking.keep_worst(&Helm::of(&self.board.values, group.slot).tracking);
            }
        }
    }

    /// How the whole of the show lies to the ground.
    pub fn show_clearance(&self) -> Option<Clearance> {
        self.swarms.as_ref()?.clearance(f64::INFINITY)
    }

    /// What has been flown in the whole run. Call it after the last frame. It waits for the swarms' thread.
    pub fn findings(&mut self) -> Vec<Findings> {
        self.close_findings();
        let now_s = self.time_s();
        let of_swarms = self.swarms.as_ref().and_then(|swarms| {
            swarms.take_airspace(|airspace, time_s| {
                place_formations(airspace, &self.groups, &self.entities, time_s - now_s);
            })
        });
        self.airspace = self.airspace.take().or(of_swarms);

        let mut flocks = self.swarms.iter().flat_map(|swarms| swarms.logs());
        let of_group = |group: &Group| {
            let (names, log) = match &group.wing {
                Some(wing) => {
                    (wing.flyers.iter().map(|flyer| flyer.name.clone()).collect(), wing.log.clone())
                }
                None => flocks.next()?,
            };
            let helm = Helm::of(&self.board.values, group.slot);
            let FlightLog { mut survey, mut tracking, crashes, .. } = log;
            survey.drop_outdated_breaches();
            tracking.crashed = tracking.crashed.max(helm.tracking.crashed);
            let show =
                self.swarms.as_ref().filter(|_| group.patterns.is_none()).and_then(|swarms| {
                    let flown_s = group.flown_s.max(helm.time_s);
                    Some(ShowFindings {
                        flown_s,
                        duration_s: helm.duration_s,
                        clearance: swarms.clearance(flown_s)?,
                    })
                });
            Some(Findings {
                section: group.section.clone(),
                names,
                survey,
                tracking,
                crashes,
                show,
            })
        };
        let mut all: Vec<_> = self.groups.iter().filter_map(of_group).collect();

        for rank in 0..all.len() {
            let airspace = self.airspace.as_ref();
            let neighbour =
                airspace.and_then(|airspace| airspace.add_findings(rank, &mut all[rank].survey));
            if let Some(Neighbour { group, member }) = neighbour {
                let name = all[group].names[member].clone();
                all[rank].names.push(name);
            }
        }
        all
    }
}

impl Tracking {
    /// One step of `count` members, of which `worst` was the farthest off.
    pub(in crate::simulation) fn add(
        &mut self,
        time_s: f64,
        (worst, error_m): (usize, f64),
        squared_error_m2: f64,
        [count, saturated]: [usize; 2],
    ) {
        if error_m > self.most_error_m {
            (self.most_error_m, self.most_error_s, self.most_error_of) =
                (error_m, time_s, worst as f64);
        }
        self.squared_error_m2 += squared_error_m2;
        self.samples += count as f64;
        self.saturated += saturated as f64;
    }

    /// Keeps the least `battery`, and the most that have been `strained`.
    pub(in crate::simulation) fn note_condition(&mut self, battery: f64, strained: f64) {
        self.battery = self.battery.min(battery);
        self.strained = self.strained.max(strained);
    }

    /// Keeps what is worse in `other`, which may have come with a snapshot.
    pub(in crate::simulation) fn keep_worst(&mut self, other: &Self) {
        if other.most_error_m > self.most_error_m {
            self.most_error_m = other.most_error_m;
            self.most_error_s = other.most_error_s;
            self.most_error_of = other.most_error_of;
        }
        self.crashed = self.crashed.max(other.crashed);
    }

    /// The root mean square, over all members and the whole run.
    pub fn rms_error_m(&self) -> f64 {
        (self.squared_error_m2 / self.samples.max(1.0)).sqrt()
    }

    /// The share of the same that was flown saturated.
    pub fn saturated_share(&self) -> f64 {
        self.saturated / self.samples.max(1.0)
    }
}
