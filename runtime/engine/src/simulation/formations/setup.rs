//! Adds formations, swarms and the show before the run, once the entities are there.

use std::sync::Arc;

use glam::{DQuat, DVec3, Vec3};
use ironbird_flight::Signals;
use ironbird_flight::formation::{Agility, Local, Pattern, Patterns, Steering, level, radius_m};
use ironbird_flight::safety::{Limits, nearest_m};
use ironbird_flight::swarm::{Airframe, Swarm};
use ironbird_world::config::{KeyError, require, unknown, within};
use ironbird_world::entity::{EntityId, EntityKind};
use ironbird_world::message::SetLocation;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::show::Show;
use ironbird_world::swarm::{GroupName, MOST_DRONES, MOST_SWARMS};
use ironbird_world::wgs84::{Geodetic, Vertical};

use super::helm::{FREE, Helm, LED, PATTERNED, SHOW, rows};
use super::wing::{Berth, Flyer, Wing, offset_m};
use super::{FormationConfig, Group, ShowConfig, Simulation, ground_under, group_name};
use crate::Registry;
use crate::simulation::swarms::{Flock, Repertoire, Swarms};

const MOST_FOLLOWERS: usize = 64;
const MOST_STEERED: usize = 1024;
const MOST_GROUPS: usize = 64;
const USUAL_COLOUR: [f64; 3] = [0.2, 0.8, 1.0];
/// With no altitude given, a swarm is this far up when it has room for its sphere.
const CLEARANCE_M: f64 = 20.0;

/// What a process does among the nodes of a scenario.
#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    /// It plans the formations, and sends orders for these entities.
    Hub(&'a [EntityId]),
    /// It takes those orders.
    Node,
}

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
        let [spacing_m, separation_m] = if group.can_hover { [4.0, 1.0] } else { [60.0, 15.0] };
        let name = config.pattern.as_deref().unwrap_or(if config.count.is_some() {
            "grid"
        } else {
            "wedge"
        });
        let pattern = patterns.find(name, config.spacing_m.unwrap_or(spacing_m))?;
        let limits = Limits::of_separation(config.separation_m.unwrap_or(separation_m));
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
        self.relocate(&request).map_err(|outcome| {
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
        Ok(())
    }

    fn airframe(&self, type_name: Option<&str>) -> Result<Airframe, KeyError> {
        let (name, names) =
            (type_name.unwrap_or("quadcopter"), self.stocks.iter().map(|stock| &*stock.name));
        let stock = self.stocks.iter().find(|stock| stock.name == name);
        stock.ok_or_else(|| KeyError::at("type", unknown("type", name, names)))?.kind.airframe()
    }

    fn add_flock(
        &mut self,
        mut group: Group,
        helm: &Helm,
        sort: u8,
        flock: Flock,
    ) -> Result<(), KeyError> {
        let (swarms, drones) =
            self.swarms.as_ref().map_or((0, 0), |own| (own.count(), own.drones()));
        let is_drone = |name: &&str| {
            name.rsplit_once('-').is_some_and(|(own, number)| {
                own == group.name.as_str() && number.parse::<u32>().is_ok()
            })
        };
        if swarms == MOST_SWARMS || drones + helm.count as usize > MOST_DRONES {
            return Err(KeyError::here(format!(
                "there can be {MOST_SWARMS} swarms, with {MOST_DRONES} drones in all"
            )));
        } else if let Some(name) =
            self.entities.iter().map(|entity| entity.state.name.as_str()).find(is_drone)
        {
            return Err(KeyError::here(format!(
                "the entity `{name}` has the name of one of these drones"
            )));
        }
        self.enrol(&mut group, helm, sort, 0);
        let (weather, rate_hz) = (&self.world.weather, self.rate_hz);
        self.swarms.get_or_insert_with(|| Swarms::new(weather.clone(), rate_hz)).add(
            flock,
            group.slot,
            group.steerings,
        );
        self.groups.push(group);
        self.count_entities();
        self.settle_swarms(Default::default());
        self.board.initial.copy_from_slice(&self.board.values);
        Ok(())
    }

    /// Adds a `[swarm.NAME]`.
    pub fn add_swarm(
        &mut self,
        name: &str,
        config: &FormationConfig,
        registry: &Registry,
    ) -> Result<(), KeyError> {
        config.check()?;
        if !config.followers.is_empty() {
            return Err(KeyError::at(
                "followers",
                "`followers` is for a [formation.NAME]; a swarm has a `count`",
            ));
        }
        let count = config.count.ok_or(KeyError::here("a swarm needs the key `count`"))?;
        require("count", count, 1..=MOST_DRONES)?;
        let mut group = self.new_group(format!("swarm.{name}"), name, EntityKind::Multirotor)?;
        let mut offsets_m = vec![Vec3::ZERO; count];
        let sphere = Patterns::new(count, false, &Default::default())?;
        sphere.lay_out(
            Pattern { spacing_m: config.spacing_m.unwrap_or(4.0), ..sphere.find("sphere", 1.0)? },
            &mut offsets_m,
        );
        let site = self.world.terrain.site();
        let place = Geodetic::from_degrees(
            config.latitude_deg.unwrap_or(site.latitude_deg),
            config.longitude_deg.unwrap_or(site.longitude_deg),
            0.0,
        );
        let ground = Vertical::through(ground_under(&self.world.terrain, place.to_ecef()));
        let position_ecef_m = Vertical {
            altitude_m: ground.altitude_m + CLEARANCE_M + radius_m(&offsets_m),
            ..ground
        }
        .to_ecef();
        let usual = Kinematics {
            position_ecef_m,
            ecef_from_body: place.ecef_from_ned(),
            ..Kinematics::default()
        };
        let (helm, limits) = self.pattern(&mut group, config, count, &usual)?;
        if Vertical::through(helm.anchor().position_ecef_m).altitude_m
            < Vertical::through(helm.origin_ecef_m).altitude_m - 1.0
        {
            return Err(KeyError::at(
                "altitude_m",
                format!("that is underground: the terrain here is at {:.0} m", ground.altitude_m),
            ));
        }

        let mut swarm = Swarm::new(self.airframe(config.type_name.as_deref())?, count);
        swarm.law = config.guidance.clone().map(|keys| registry.law(keys)).transpose()?;
        let repertoire = Repertoire::Patterns(Arc::new((
            group.patterns.clone().expect("it has just been given them"),
            group.agility,
        )));
        let flock = Flock::new(group.name, swarm, repertoire, limits, self.world.geoid_height_m);
        self.add_flock(group, &helm, PATTERNED, flock)
    }

    /// Adds the `[show]`, at the world's origin.
    pub fn add_show(&mut self, config: &ShowConfig, show: Arc<Show>) -> Result<(), KeyError> {
        require("bearing_deg", config.bearing_deg, -360.0..=360.0)?;
        config.limits.check().map_err(within(&["limits"]))?;
        let (group, site) = (
            self.new_group("show".into(), "show", EntityKind::Multirotor)?,
            self.world.terrain.site(),
        );
        let origin = Geodetic::from_degrees(
            site.latitude_deg,
            site.longitude_deg,
            self.world.terrain.floor_m(),
        );
        let ecef_from_body =
            origin.ecef_from_ned() * DQuat::from_rotation_z(config.bearing_deg.to_radians());
        let helm = Helm {
            count: show.tracks.len() as f64,
            spacing_m: 1.0,
            duration_s: show.duration_s(),
            anchor: Kinematics {
                position_ecef_m: origin.to_ecef(),
                ecef_from_body,
                ..Kinematics::default()
            }
            .to_array(),
            origin_ecef_m: origin.to_ecef(),
            ..Helm::default()
        };
        let (swarm, bounds_m) = Swarm::of_show(
            self.airframe(config.type_name.as_deref())?,
            show.clone(),
            config.bearing_deg,
        );
        let (name, limits): (GroupName, _) = (group.name, config.limits.turned(config.bearing_deg));
        let flock = Flock::new(
            name,
            swarm,
            Repertoire::Show(show, bounds_m),
            limits,
            self.world.geoid_height_m,
        );
        self.add_flock(group, &helm, SHOW, flock)
    }
}
