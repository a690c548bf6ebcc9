//! The messages that formations handle.

use ironbird_bus::ClientId;
use ironbird_flight::formation::{MAX_RADIUS_M, Pattern, Steering};
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    EntityCrashed, EntityDiverged, FormationOrder, Message, Outcome, SetFormation, Steer,
};
use ironbird_world::swarm::GroupName;

use super::config::SPACINGS_M;
use super::orders::obey_order;
use super::state::StoredPattern;
use super::{Formation, Formations};
use crate::simulation::clock::Clock;
use crate::simulation::entities::Entities;
use crate::simulation::incoming::{Handled, Incoming, Reply, refuse};
use crate::simulation::properties::table::PropertyTable;

/// How long a `formation.steer` lasts, unless it says.
const DEFAULT_HOLD_S: f64 = 0.5;
const MAX_HOLD_S: f64 = 1e6;

impl Formation {
    /// Checks a request, and returns the pattern that it asks for.
    fn requested_pattern(&self, request: &SetFormation, sim: &PropertyTable) -> Reply<Pattern> {
        let patterns = self.patterns.as_ref().ok_or(Outcome::NoSuchTarget)?;
        let mut pattern = Pattern::from(self.handles.state.get(sim.values()).wanted_pattern());
        if let Some(name) = request.pattern {
            pattern.index = patterns
                .names()
                .position(|known| known == name.as_str())
                .ok_or(Outcome::NoSuchPattern)?;
        }
        if let Some(spacing_m) = request.spacing_m {
            pattern.spacing_m = spacing_m;
        }
        let is_colour = request
            .colour
            .is_none_or(|colour| colour.min_element() >= 0.0 && colour.max_element() <= 1.0);
        if !is_colour || !SPACINGS_M.contains(&pattern.spacing_m) {
            return refuse(Outcome::OutOfRange);
        }
        if patterns.is_within_range(pattern) { Ok(pattern) } else { refuse(Outcome::TooWide) }
    }

    fn set_pattern_and_lights(&self, request: &SetFormation, sim: &mut PropertyTable) -> Reply {
        let pattern = StoredPattern::from(self.requested_pattern(request, sim)?);
        if self.anchor_control.is_on_node {
            return Ok(Outcome::Outranked);
        }
        let state = self.handles.state.get_mut(sim.values_mut());
        if pattern != state.wanted_pattern() {
            state.set_wanted_pattern(pattern);
            state.changing = 1.0;
        }
        state.set_lights(
            request.lights.unwrap_or(state.lights()),
            request.colour.unwrap_or(state.colour()),
        );
        Ok(Outcome::Applied)
    }

    /// Steers one member by a velocity or by an offset. A request with neither lets the member go.
    fn steer_member(&self, request: &Steer, time_s: f64, sim: &mut PropertyTable) -> Reply {
        let hold_s = request.hold_s.unwrap_or(DEFAULT_HOLD_S);
        let vector = request.velocity_ned_mps.or(request.offset_m);
        let has_both = request.velocity_ned_mps.is_some() && request.offset_m.is_some();
        let is_member = (1..=self.count).contains(&(request.member as usize));
        if !is_member
            || !(0.0..=MAX_HOLD_S).contains(&hold_s)
            || has_both
            || vector.is_some_and(|vector| vector.length() > MAX_RADIUS_M)
        {
            return refuse(Outcome::OutOfRange);
        }
        let member = f64::from(request.member) - 1.0;
        let steerings = self.handles.steerings.get_mut(sim.values_mut());
        let in_force = steerings
            .iter()
            .position(|steering| steering.member == member && time_s < steering.until_s);
        let index = in_force
            .or_else(|| steerings.iter().position(|steering| time_s >= steering.until_s))
            .ok_or(Outcome::NoRoom)?;
        steerings[index] = match vector {
            Some(vector) => Steering {
                member,
                until_s: time_s + hold_s,
                is_velocity: request.velocity_ned_mps.is_some().into(),
                vector,
            },
            None => Steering::default(),
        };
        Ok(Outcome::Applied)
    }
}

impl Formations {
    pub(crate) fn handle(
        &mut self,
        message: Incoming<'_>,
        clock: &Clock,
        sim: &mut PropertyTable,
        entities: &Entities,
    ) -> Handled {
        let outcome = match message.name() {
            SetFormation::NAME => {
                let request: SetFormation = message.decode()?;
                self.target(request.formation)?.set_pattern_and_lights(&request, sim)?
            }
            Steer::NAME => {
                let request: Steer = message.decode()?;
                self.target(request.formation)?.steer_member(&request, clock.elapsed_s(), sim)?
            }
            // The hub's own orders are only for its clients to pass on.
            FormationOrder::NAME if message.sender != ClientId::LOOP => {
                self.obey(&message.decode()?, clock.elapsed_s(), sim)?
            }
            EntityCrashed::NAME | EntityDiverged::NAME => {
                let id = message.packet.entity().ok_or(Outcome::Malformed)?;
                if let Some(wreck) = entities.get(id) {
                    for of_entities in self
                        .formations
                        .iter_mut()
                        .filter_map(|formation| formation.of_entities.as_mut())
                    {
                        of_entities.log_crash(wreck.state(), clock.elapsed_s());
                    }
                }
                Outcome::Relayed
            }
            _ => return Ok(None),
        };
        Ok(Some(outcome))
    }

    /// The formation that a command is for. One with no `name` is for the only formation that has patterns.
    fn target(&self, name: Option<GroupName>) -> Reply<&Formation> {
        let mut candidates = self.formations.iter().filter(|formation| {
            !formation.is_show() && name.is_none_or(|name| name == formation.name)
        });
        let first = candidates.next().ok_or(Outcome::NoSuchFormation)?;
        if candidates.next().is_none() { Ok(first) } else { refuse(Outcome::NoSuchFormation) }
    }

    /// Refuses a `formation.set` as [`Self::handle`] would, without acting on it.
    pub(crate) fn check_set_formation(
        &self,
        request: &SetFormation,
        sim: &PropertyTable,
    ) -> Reply<()> {
        self.target(request.formation)?.requested_pattern(request, sim)?;
        Ok(())
    }

    /// The entity that a `formation.steer` is for, if its formation is one of entities.
    pub(crate) fn steered_entity(&self, request: &Steer) -> Option<EntityId> {
        let of_entities = self.target(request.formation).ok()?.of_entities.as_ref()?;
        let index = (request.member as usize).checked_sub(1)?;
        Some(of_entities.members.get(index)?.id)
    }

    fn obey(&self, order: &FormationOrder, time_s: f64, sim: &mut PropertyTable) -> Reply {
        for formation in
            self.formations.iter().filter(|formation| formation.anchor_control.is_on_node)
        {
            if let Some(of_entities) = &formation.of_entities
                && let Some(index) =
                    of_entities.members.iter().position(|member| member.id == order.entity)
            {
                return obey_order(order, index, formation.handles, sim.values_mut(), time_s);
            }
        }
        refuse(Outcome::NoSuchTarget)
    }
}
