//! Adds a formation of entities.

use glam::{DVec3, Vec3};
use ironbird_flight::Signals;
use ironbird_flight::formation::{Local, level};
use ironbird_flight::safety::nearest_m;
use ironbird_world::config::{KeyError, require, within};
use ironbird_world::entity::{EntityId, EntityKind, EntityState};
use ironbird_world::message::SetLocation;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Geodetic;

use super::super::Group;
use super::super::helm::{Helm, PATTERNED, rows};
use super::super::wing::{Berth, Flyer, Wing};
use crate::simulation::placement::Occasion;
use crate::{FormationConfig, Registry, Simulation};

const MOST_FOLLOWERS: usize = 64;

/// What a process does among the nodes of a scenario.
#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    /// It plans the formations, and sends orders for these entities.
    Hub(&'a [EntityId]),
    /// It takes those orders.
    Node,
}

/// Where an entity is from an anchor, in its axes.
fn offset_m(anchor: &Kinematics, entity: &EntityState) -> DVec3 {
    anchor.ecef_from_body.inverse() * (entity.position() - anchor.position_ecef_m)
}

impl Simulation {
    fn flyer(&self, index: usize, part: Part<'_>) -> Flyer {
        let (state, layout) = (&self.entities[index].state, &self.entities[index].board.layout);
        let slot = |name| layout.find(name).ok().map(|found| layout.slots[found]);
        let is_share = |name| {
            layout.find(name).is_ok_and(|found| {
                [0.0, 0.5, 1.0].iter().all(|&part| layout.properties[found].admits(part))
            })
        };
        let [red, green, blue] = ["light.red", "light.green", "light.blue"]
            .map(|name| slot(name).filter(|_| is_share(name)));
        Flyer {
            id: state.id,
            name: state.name.to_string(),
            light: red.zip(green).zip(blue).map(|((red, green), blue)| [red, green, blue]),
            error: slot("formation.error_m"),
            is_ordered: matches!(part, Part::Hub(ordered) if ordered.contains(&state.id)),
        }
    }

    /// The places of the followers among the entities, and their kind.
    fn followers(&self, config: &FormationConfig) -> Result<(Vec<usize>, EntityKind), KeyError> {
        require("followers", config.followers.len(), 1..=MOST_FOLLOWERS).map_err(|_| {
            KeyError::here(format!(
                "a formation has 1 to {MOST_FOLLOWERS} `followers`; for more, use a [swarm.NAME]"
            ))
        })?;
        let followers =
            config.followers.iter().map(|name| self.named(name)).collect::<Result<Vec<_>, _>>()?;
        let kind = self.entities[followers[0]].state.kind();
        for (name, &index) in config.followers.iter().zip(&followers) {
            let (entity, needed) = (
                &self.entities[index],
                if kind == EntityKind::FixedWing { "autopilot" } else { "stabiliser" },
            );
            if Some(name) == config.leader.as_ref() {
                return Err(KeyError::here(format!("`{name}` cannot follow itself")));
            } else if entity.state.kind() != kind
                || !entity.components.iter().any(|own| own.is(needed))
            {
                return Err(KeyError::here(
                    "followers are all multirotors with a `stabiliser`, or all fixed wings with an `autopilot`",
                ));
            }
        }
        Ok((followers, kind))
    }

    /// Starts a follower afresh, at an offset from the anchor.
    fn put_in_place(
        &mut self,
        index: usize,
        group: &Group,
        anchor: &Kinematics,
        offset_m: Vec3,
    ) -> Result<(), KeyError> {
        let place = Geodetic::from_ecef(
            anchor.position_ecef_m + anchor.ecef_from_body * offset_m.as_dvec3(),
        );
        let leader = group
            .leader
            .and_then(|id| self.place_of(id))
            .map(|index| &self.entities[index])
            .filter(|own| own.vehicle.is_some());
        let leader = leader.map(|own| Signals::of(&own.board.values));
        let on_ground = leader.is_some_and(|leader| leader.on_ground != 0.0);
        let airspeed_mps =
            leader.map_or(anchor.velocity_ecef_mps.length(), |leader| leader.airspeed_mps);
        let request = SetLocation {
            entity: self.entities[index].state.id,
            latitude_deg: Some(place.latitude_rad.to_degrees()),
            longitude_deg: Some(place.longitude_rad.to_degrees()),
            altitude_m: Some(place.altitude_m),
            heading_deg: Some(Local::at(anchor.position_ecef_m).heading_rad(anchor).to_degrees()),
            pitch_deg: None,
            roll_deg: None,
            airspeed_mps: Some(airspeed_mps).filter(|_| {
                !on_ground && (!group.can_hover || anchor.velocity_ecef_mps.length() > 0.1)
            }),
            trim: Some(!on_ground),
            on_ground: Some(on_ground),
        };
        let refusal = |name, why: &str| {
            KeyError::at("followers", format!("`{name}` cannot start in its place: {why}"))
        };
        self.relocate(&request, Occasion::Start).map_err(|outcome| {
            refusal(self.entities[index].state.name, outcome.refusal().unwrap_or_default())
        })?;
        self.entities[index].keep_start();
        Ok(())
    }

    /// Adds a `[formation.NAME]`. Its followers must have been told to [follow](crate::EntityConfig::follow).
    /// Those that `has_place` denies start in their places.
    pub fn add_formation(
        &mut self,
        name: &str,
        config: &FormationConfig,
        has_place: impl Fn(&str) -> bool,
        part: Part<'_>,
        registry: &Registry,
    ) -> Result<(), KeyError> {
        config.check()?;
        if let Some(key) =
            config.count.map(|_| "count").or(config.type_name.as_ref().map(|_| "type"))
        {
            return Err(KeyError::at(
                key,
                format!(
                    "`{key}` is for a [swarm.NAME]; a formation lists entities as its `followers`"
                ),
            ));
        }
        let (followers, kind) = self.followers(config).map_err(within(&["followers"]))?;
        let mut group = self.new_group(format!("formation.{name}"), name, kind)?;
        let first = level(&Kinematics::of(&self.entities[followers[0]].state));
        let (mut helm, limits) = self.pattern(&mut group, config, followers.len(), &first)?;

        let mut offsets_m = vec![Vec3::ZERO; followers.len()];
        group.patterns.iter().for_each(|patterns| patterns.lay_out(helm.wanted(), &mut offsets_m));
        for ((name, &index), offset) in config.followers.iter().zip(&followers).zip(&mut offsets_m)
        {
            match has_place(name) {
                true => *offset = offset_m(&helm.anchor(), &self.entities[index].state).as_vec3(),
                false => self.put_in_place(index, &group, &helm.anchor(), *offset)?,
            }
        }
        let all = followers.iter().copied().chain(group.leader.and_then(|id| self.place_of(id)));
        let flyers: Vec<_> = all.map(|index| self.flyer(index, part)).collect();
        let (law, berths) =
            (config.guidance.clone().map(|keys| registry.law(keys)).transpose()?, flyers.len());
        let mut wing = Wing::new(flyers, followers.len(), limits, law, matches!(part, Part::Node));
        (helm.worst, helm.tracking.battery) = (wing.survey().worst, 1.0);
        helm.show_findings();
        wing.berths = self.enrol(&mut group, &helm, PATTERNED, berths);
        let values = &mut self.board.values;
        rows::<Berth>(values, wing.berths, berths)
            .iter_mut()
            .zip(&offsets_m)
            .for_each(|(berth, offset)| berth.to_m = offset.as_dvec3());
        group.wing = Some(wing);
        offsets_m.extend(group.leader.map(|_| Vec3::ZERO));
        group.replan(&mut helm, values, nearest_m(&offsets_m), 0.0);
        if helm.refused != 0.0 {
            return Err(KeyError::at(
                "followers",
                "they start where no safe way leads to their places",
            ));
        }
        *Helm::of_mut(values, group.slot) = helm;
        self.board.initial.copy_from_slice(values);
        self.groups.push(group);
        self.lay_out_airspace();
        Ok(())
    }
}
