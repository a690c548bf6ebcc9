//! Adds a formation of entities, before the run.

use glam::Vec3;
use ironbird_flight::formation::{LocalFrame, levelled};
use ironbird_flight::min_distance_m;
use ironbird_world::config::{KeyError, within};
use ironbird_world::entity::{EntityId, EntityKind};
use ironbird_world::message::SetLocation;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Geodetic;

use super::Formations;
use super::config::FormationConfig;
use super::entity_formation::{EntityFormation, MAX_FOLLOWERS};
use super::member::EntityMember;
use super::setup::{Configured, NewFormation};
use crate::registry::Registry;
use crate::simulation::entities::Entities;
use crate::simulation::properties::table::PropertyTable;
use crate::simulation::services::Services;

/// Multirotors start in a hover if their anchor is slower than this.
const MAX_HOVER_MPS: f64 = 0.1;

/// What a process does among the nodes of a scenario.
#[derive(Clone, Copy, Debug)]
pub enum NodeRole<'a> {
    /// It plans the formations. A scenario with no nodes is its own hub.
    Hub {
        /// The entities that nodes fly, for which the hub sends orders.
        ordered: &'a [EntityId],
    },
    /// It takes the hub's orders.
    Node,
}

/// All that the scenario says of one `[formation.NAME]`.
pub(crate) struct ScenarioFormation<'a> {
    pub(crate) name: &'a str,
    pub(crate) config: &'a FormationConfig,
    /// Whether the follower of this name has a position of its own. The others start in their slots.
    pub(crate) has_position: &'a dyn Fn(&str) -> bool,
    pub(crate) role: NodeRole<'a>,
}

struct Followers {
    ids: Vec<EntityId>,
    kind: EntityKind,
    /// The first follower's motion, from which a formation with no leader starts.
    first_motion: Kinematics,
}

fn find_followers(config: &FormationConfig, entities: &Entities) -> Result<Followers, KeyError> {
    if !(1..=MAX_FOLLOWERS).contains(&config.followers.len()) {
        return Err(KeyError::here(format!(
            "a formation has 1 to {MAX_FOLLOWERS} `followers`; for more, use a [swarm.NAME]"
        )));
    }
    let followers = config
        .followers
        .iter()
        .map(|name| entities.find_by_name(name))
        .collect::<Result<Vec<_>, _>>()?;
    let kind = followers[0].state().kind();
    let controller = if kind == EntityKind::FixedWing { "autopilot" } else { "stabiliser" };
    for (name, follower) in config.followers.iter().zip(&followers) {
        if Some(name) == config.leader.as_ref() {
            return Err(KeyError::here(format!("`{name}` cannot follow itself")));
        }
        if follower.state().kind() != kind || !follower.has_component(controller) {
            return Err(KeyError::here(
                "followers are all multirotors with a `stabiliser`, or all fixed wings with an `autopilot`",
            ));
        }
    }
    Ok(Followers {
        ids: followers.iter().map(|follower| follower.id()).collect(),
        kind,
        first_motion: Kinematics::of(followers[0].state()),
    })
}

fn refuse_swarm_keys(config: &FormationConfig) -> Result<(), KeyError> {
    let key = if config.count.is_some() {
        "count"
    } else if config.type_name.is_some() {
        "type"
    } else {
        return Ok(());
    };
    Err(KeyError::at(
        key,
        format!("`{key}` is for a [swarm.NAME]; a formation lists entities as its `followers`"),
    ))
}

/// The request that starts a follower at `offset_m` from the anchor, flying as the leader does.
fn location_in_slot(
    follower: EntityId,
    offset_m: Vec3,
    formation: &NewFormation,
    entities: &Entities,
) -> SetLocation {
    let control = formation.anchor_control;
    let anchor = formation.state.anchor();
    let position =
        Geodetic::from_ecef(anchor.position_ecef_m + anchor.ecef_from_body * offset_m.as_dvec3());
    let leader = control.leader.and_then(|id| entities.get(id)?.signals());
    let on_ground = leader.is_some_and(|leader| leader.on_ground != 0.0);
    let anchor_speed_mps = anchor.velocity_ecef_mps.length();
    let is_moving = !on_ground && (!control.can_hover || anchor_speed_mps > MAX_HOVER_MPS);
    SetLocation {
        entity: follower,
        latitude_deg: Some(position.latitude_rad.to_degrees()),
        longitude_deg: Some(position.longitude_rad.to_degrees()),
        altitude_m: Some(position.altitude_m),
        heading_deg: Some(LocalFrame::at(anchor.position_ecef_m).heading_rad(&anchor).to_degrees()),
        pitch_deg: None,
        roll_deg: None,
        airspeed_mps: is_moving
            .then_some(leader.map_or(anchor_speed_mps, |leader| leader.airspeed_mps)),
        trim: Some(!on_ground),
        on_ground: Some(on_ground),
    }
}

impl Formations {
    pub(crate) fn add_of_entities(
        &mut self,
        scenario: &ScenarioFormation<'_>,
        registry: &Registry,
        sim: &mut PropertyTable,
        entities: &mut Entities,
        services: &mut Services<'_>,
    ) -> Result<(), KeyError> {
        let ScenarioFormation { name, config, has_position, role } = *scenario;
        config.check()?;
        refuse_swarm_keys(config)?;
        let followers = find_followers(config, entities).map_err(within(&["followers"]))?;
        let mut new = self.begin_formation(format!("formation.{name}"), name, followers.kind)?;
        new.anchor_control.is_on_node = matches!(role, NodeRole::Node);
        let default_anchor = levelled(&followers.first_motion);
        let Configured { patterns, limits } = new.configure(
            config,
            followers.ids.len(),
            &default_anchor,
            entities,
            &services.world.terrain,
        )?;

        // A follower with a position of its own flies from there to its slot. The others are put in theirs.
        let anchor = new.state.anchor();
        let mut offsets_m = vec![Vec3::ZERO; followers.ids.len()];
        patterns.lay_out(new.state.wanted_pattern().into(), &mut offsets_m);
        for ((follower_name, &id), offset_m) in
            config.followers.iter().zip(&followers.ids).zip(&mut offsets_m)
        {
            if has_position(follower_name) {
                let position_ecef_m = entities.find_by_name(follower_name)?.state().position();
                *offset_m = (anchor.ecef_from_body.inverse()
                    * (position_ecef_m - anchor.position_ecef_m))
                    .as_vec3();
            } else if let Err(refusal) =
                entities.move_start(&location_in_slot(id, *offset_m, &new, entities), services)
            {
                return Err(KeyError::at(
                    "followers",
                    format!("`{follower_name}` cannot start in its place: {}", refusal.reason()),
                ));
            }
        }

        let control = new.anchor_control;
        let is_ordered = |id| matches!(role, NodeRole::Hub { ordered } if ordered.contains(&id));
        let member_ids = followers.ids.iter().copied().chain(control.leader);
        let members: Vec<_> = member_ids
            .filter_map(|id| Some(EntityMember::new(entities.get(id)?, is_ordered(id))))
            .collect();
        let law = registry.build_guidance_law(config.guidance.as_ref())?;
        let mut state = new.state;
        let mut formation = new.declare(sim, members.len());
        let mut of_entities = EntityFormation::new(
            members,
            formation.handles,
            patterns,
            control.agility,
            limits,
            law,
        );
        state.worst = of_entities.worst_cases();
        state.tracking.battery = 1.0;
        state.publish_statistics();

        for (slot, offset_m) in
            formation.handles.slots.get_mut(sim.values_mut()).iter_mut().zip(&offsets_m)
        {
            slot.to_m = offset_m.as_dvec3();
        }
        if control.leader.is_some() {
            offsets_m.push(Vec3::ZERO);
        }
        of_entities.plan_transition(&mut state, sim.values_mut(), min_distance_m(&offsets_m), 0.0);
        if state.refused != 0.0 {
            return Err(KeyError::at(
                "followers",
                "no safe way leads from where the followers start to their slots; leave out their positions, so that they start in their slots",
            ));
        }
        *formation.handles.state.get_mut(sim.values_mut()) = state;
        formation.of_entities = Some(of_entities);
        self.formations.push(formation);
        Ok(())
    }
}
