//! Formations, swarms and the show, in each frame: the anchor of each, and what messages ask of it.
//! `wing` keeps entities in their places, and the module `swarms` has the drones.

mod config;
mod findings;
mod helm;
mod orders;
mod setup;
mod steering_allowance;
mod wing;

pub(super) use config::group_name;
use config::{Axes, SPACINGS_M};
pub use config::{FormationConfig, ShowConfig};
pub use findings::{Crash, Findings, ShowFindings, Tracking};
pub(super) use findings::{FlightLog, place_formations};
use glam::DVec3;
pub(super) use helm::Helm;
use ironbird_flight::formation::{
    Agility, Course, FARTHEST_M, Local, Pattern, Patterns, Steering, level,
};
use ironbird_flight::safety::Worst;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{LeaderChanged, Outcome, SetFormation, Steer};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::swarm::GroupName;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;
pub use setup::Part;
use wing::Wing;
use zerocopy::IntoBytes;

use super::Simulation;

/// Fixed wings that have lost their leader circle at this rate: a turn in two minutes.
const LOITER_DPS: f64 = 3.0;
/// On a node, a formation with no leader is on its own after this long without the hub.
const HUB_PATIENCE_S: f64 = 0.5;
/// A swarm's origin is moved under it once it is this far away.
const WANDER_M: f64 = 1000.0;
const USUAL_HOLD_S: f64 = 0.5;

/// A formation, a swarm or the show.
pub(super) struct Group {
    name: GroupName,
    /// Its properties' path below `sim`.
    section: String,
    /// Where its [`Helm`] is among the simulation's values.
    pub(super) slot: usize,
    /// How many members can be steered at once.
    pub(super) steerings: usize,
    /// The show has none.
    patterns: Option<Patterns>,
    leader: Option<EntityId>,
    axes: Axes,
    agility: Agility,
    can_hover: bool,
    /// What its members must keep from those of other groups.
    separation_m: f64,
    /// Of the show: the furthest that this run has come in it.
    flown_s: f64,
    /// A swarm has none.
    wing: Option<Wing>,
}

fn ground_under(terrain: &Terrain, position_ecef_m: DVec3) -> DVec3 {
    let up_ecef = Vertical::through(position_ecef_m).up_ecef;
    Vertical { up_ecef, altitude_m: terrain.height_m(up_ecef) }.to_ecef()
}

impl Group {
    fn is_on_node(&self) -> bool {
        self.wing.as_ref().is_some_and(|wing| wing.is_on_node)
    }

    /// Its leader, as it turns the pattern.
    fn turned_by(&self, leader: Kinematics) -> Kinematics {
        if self.axes == Axes::Heading { level(&leader) } else { leader }
    }

    /// What its anchor is to chase, unless that is lost.
    fn target(&self, helm: &Helm, leader: Option<Kinematics>, time_s: f64) -> Option<Kinematics> {
        let Helm { speed_mps, turn_dps, climb_mps, ordered_s, .. } = *helm;
        match self.leader {
            Some(_) => leader.map(|leader| self.turned_by(leader)),
            None if self.is_on_node() => (ordered_s > 0.0 && time_s - ordered_s < HUB_PATIENCE_S)
                .then(|| Kinematics::from_array(helm.ordered)),
            None => {
                Some(self.agility.ghost(&helm.anchor(), Course { speed_mps, turn_dps, climb_mps }))
            }
        }
    }

    /// Sets how its anchor moves in this frame. Gives whether the leader has just been lost or found.
    fn lead(
        &self,
        helm: &mut Helm,
        leader: Option<Kinematics>,
        [time_s, step_s]: [f64; 2],
    ) -> bool {
        let (mut anchor, target) = (helm.anchor(), self.target(helm, leader, time_s));
        let is_news =
            std::mem::replace(&mut helm.leader_lost, target.is_none().into()) != helm.leader_lost;
        if is_news {
            helm.parting_mps =
                Local::at(anchor.position_ecef_m).aim_of(&anchor).velocity_mps.truncate().length();
        }
        let loiter = Course { speed_mps: helm.parting_mps, turn_dps: LOITER_DPS, climb_mps: 0.0 };
        let target = target.unwrap_or_else(|| {
            self.agility.ghost(&anchor, if self.can_hover { Course::default() } else { loiter })
        });
        self.agility.chase(&mut anchor, &target, helm.radius_m, step_s);
        helm.anchor = anchor.to_array();
        is_news
    }

    /// The pattern that a message asks for.
    fn asked(&self, helm: &Helm, request: &SetFormation) -> Result<Pattern, Outcome> {
        let patterns = self.patterns.as_ref().ok_or(Outcome::NoSuchTarget)?;
        let named = |name: &str| {
            patterns.names().position(|known| known == name).ok_or(Outcome::NoSuchPattern)
        };
        let number =
            request.pattern.map_or(Ok(helm.wanted().number), |name| named(name.as_str()))?;
        let pattern = Pattern { number, spacing_m: request.spacing_m.unwrap_or(helm.spacing_m) };
        let is_colour = request
            .colour
            .is_none_or(|colour| colour.min_element() >= 0.0 && colour.max_element() <= 1.0);
        if !is_colour || !SPACINGS_M.contains(&pattern.spacing_m) {
            return Err(Outcome::OutOfRange);
        }
        patterns.fits(pattern).then_some(pattern).ok_or(Outcome::TooWide)
    }
}

impl Simulation {
    /// Since the start or the last reset.
    pub fn time_s(&self) -> f64 {
        self.elapsed as f64 * self.step_s()
    }

    /// Before the components run, while every entity is still at the start of the frame.
    pub(super) fn lead_groups(&mut self, step_s: f64) {
        let time_s = self.time_s();
        let clock = wing::Clock { time_s, frame: self.elapsed, rate_hz: self.rate_hz };
        if clock.beat_s(wing::WATCH_HZ).is_some() {
            self.look_at_airspace(time_s);
        }
        for number in 0..self.groups.len() {
            let leader = self.groups[number]
                .leader
                .and_then(|id| self.place_of(self.bearer_of(id)))
                .map(|index| &self.entities[index]);
            let leader = leader
                .filter(|own| !own.is_halted() && !own.is_stale())
                .map(|own| Kinematics::of(&own.state));
            let group = &mut self.groups[number];
            let helm = Helm::of_mut(&mut self.board.values, group.slot);
            if group.patterns.is_none() {
                helm.time_s = (time_s + step_s).min(helm.duration_s);
                group.flown_s = group.flown_s.max(helm.time_s);
                continue;
            } else if group.lead(helm, leader, [time_s, step_s]) {
                self.shared
                    .outbox
                    .send(&LeaderChanged { formation: group.name, lost: helm.leader_lost != 0.0 });
            }
            group.keep_wing(
                &mut self.board.values,
                &mut self.entities,
                &mut self.shared.outbox,
                clock,
            );

            let helm = Helm::of_mut(&mut self.board.values, group.slot);
            let anchor = helm.anchor().after(step_s);
            helm.anchor = anchor.to_array();
            if helm.ordered_s > 0.0 && time_s - helm.ordered_s < HUB_PATIENCE_S {
                helm.ordered = Kinematics::from_array(helm.ordered).after(step_s).to_array();
            }
            let strayed_m =
                (anchor.position_ecef_m - helm.origin_ecef_m).reject_from(helm.origin_ecef_m);
            if group.wing.is_none() && strayed_m.length() > WANDER_M {
                helm.origin_ecef_m = ground_under(&self.world.terrain, anchor.position_ecef_m);
            }
        }
    }

    /// Of each swarm and the show. `values` are the simulation's own, of now or of the start.
    pub(super) fn swarm_anchors(&self, values: &[f64]) -> impl Iterator<Item = Kinematics> {
        let swarms = self.groups.iter().filter(|group| group.wing.is_none());
        swarms.map(|group| Helm::of(values, group.slot).anchor())
    }

    /// With no name, the only one that has patterns.
    fn group(&self, name: Option<GroupName>) -> Result<&Group, Outcome> {
        let mut fitting = self
            .groups
            .iter()
            .filter(|group| group.patterns.is_some() && name.is_none_or(|name| name == group.name));
        fitting.next().filter(|_| fitting.next().is_none()).ok_or(Outcome::NoSuchFormation)
    }

    /// As [`Self::set_formation`] would find, without acting.
    pub(super) fn pattern_asked(&self, request: &SetFormation) -> Result<Pattern, Outcome> {
        let group = self.group(request.formation)?;
        group.asked(Helm::of(&self.board.values, group.slot), request)
    }

    pub(super) fn set_formation(&mut self, request: &SetFormation) -> Result<Outcome, Outcome> {
        let (group, pattern) = (self.group(request.formation)?, self.pattern_asked(request)?);
        if group.is_on_node() {
            return Ok(Outcome::Outranked);
        }
        let slot = group.slot;
        let helm = Helm::of_mut(&mut self.board.values, slot);
        if pattern != helm.wanted() {
            (helm.pattern, helm.spacing_m, helm.changing) =
                (pattern.number as f64, pattern.spacing_m, 1.0);
        }
        helm.light_up(
            request.lights.unwrap_or(helm.lights()),
            request.colour.unwrap_or(helm.colour()),
        );
        Ok(Outcome::Applied)
    }

    pub(super) fn steer(&mut self, request: &Steer) -> Result<Outcome, Outcome> {
        let (&Group { slot, steerings, .. }, time_s) =
            (self.group(request.formation)?, self.time_s());
        let (member, hold_s) =
            (f64::from(request.member) - 1.0, request.hold_s.unwrap_or(USUAL_HOLD_S));
        let vector = request.velocity_ned_mps.xor(request.offset_m);
        if !(0.0..Helm::of(&self.board.values, slot).count).contains(&member)
            || !(0.0..=1e6).contains(&hold_s)
            || vector.map_or(request.offset_m.is_some(), |vector| vector.length() > FARTHEST_M)
        {
            return Err(Outcome::OutOfRange);
        }
        let all = Helm::steerings(&mut self.board.values, slot, steerings);
        let held = all.iter().position(|own| own.member == member && time_s < own.until_s);
        let place = held
            .or_else(|| all.iter().position(|own| time_s >= own.until_s))
            .ok_or(Outcome::NoRoom)?;
        let is_velocity = request.velocity_ned_mps.is_some().into();
        all[place] = vector.map_or(Steering::default(), |vector| Steering {
            member,
            until_s: time_s + hold_s,
            is_velocity,
            vector,
        });
        Ok(Outcome::Applied)
    }

    /// The entity that a request is for, if its formation is of entities.
    pub(super) fn steered_entity(&self, request: &Steer) -> Option<EntityId> {
        let wing = self.group(request.formation).ok()?.wing.as_ref()?;
        Some(wing.flyers.get((request.member as usize).checked_sub(1)?)?.id)
    }

    /// Whether a swarm, the show or one of their drones has this name.
    pub(super) fn is_name_of_a_group_or_drone(&self, name: &str) -> bool {
        let numbered = name
            .rsplit_once('-')
            .and_then(|(own, number)| Some((own, number.parse::<u32>().ok()?)));
        self.groups.iter().filter(|group| group.wing.is_none()).any(|group| {
            let count = Helm::of(&self.board.values, group.slot).count;
            let is_drone = |(own, number): (&str, u32)| {
                own == group.name.as_str() && (1.0..=count).contains(&number.into())
            };
            name == group.name.as_str() || numbered.is_some_and(is_drone)
        })
    }

    /// The path of the first of these values of a snapshot that its group cannot fly on from.
    pub(super) fn implausible_helm(&self, values: &[f64]) -> Option<Text<64>> {
        self.groups.iter().find_map(|group| {
            let helm = Helm::of(values, group.slot);
            let present = Helm::of(&self.board.values, group.slot);
            let patterns = group.patterns.as_ref().map_or(1, |patterns| patterns.names().count());
            let is_pattern = |number: f64| (0.0..patterns as f64).contains(&number);
            let is_member = |number: f64| (0.0..=helm.count).contains(&number);
            let is_worst = |worst: &Worst| {
                worst.value >= 0.0 && worst.breaches >= 0.0 && worst.who.into_iter().all(is_member)
            };
            let checks = [
                ("count", helm.count == present.count),
                ("duration_s", helm.duration_s == present.duration_s),
                ("time_s", (0.0..=helm.duration_s).contains(&helm.time_s)),
                ("anchor", helm.anchor().is_credible()),
                ("origin_ecef_m", (6e6..1e8).contains(&helm.origin_ecef_m.length())),
                ("pattern", is_pattern(helm.pattern)),
                ("spacing_m", SPACINGS_M.contains(&helm.spacing_m)),
                ("flown", is_pattern(helm.flown[0]) && helm.flown[1] >= 0.0),
                ("radius_m", helm.radius_m >= 0.0),
                ("error_m", helm.error_m >= 0.0),
                ("most_error_m", helm.most_error_m >= 0.0),
                ("closest_m", helm.closest_m >= -1.0),
                ("battery", (0.0..=1.0).contains(&helm.battery)),
                ("worst", helm.worst.iter().all(is_worst)),
                (
                    "tracking",
                    helm.tracking
                        .as_bytes()
                        .as_chunks()
                        .0
                        .iter()
                        .all(|&word| f64::from_ne_bytes(word) >= 0.0),
                ),
            ];
            let (field, _) = checks.into_iter().find(|(_, holds)| !holds)?;
            Some(Text::formatted(format_args!("{}.{field}", group.section)))
        })
    }

    /// The name and the section of each formation and swarm, with the names of its patterns.
    pub fn formations(&self) -> impl Iterator<Item = (&str, &str, Vec<&str>)> {
        self.groups.iter().map(|group| {
            (
                group.name.as_str(),
                &*group.section,
                group.patterns.iter().flat_map(Patterns::names).collect(),
            )
        })
    }
}
