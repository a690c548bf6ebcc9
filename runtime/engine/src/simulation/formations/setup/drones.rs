//! Adds a swarm or the show.

use std::sync::Arc;

use glam::{DQuat, Vec3};
use ironbird_flight::formation::{Pattern, Patterns, radius_m};
use ironbird_flight::swarm::{Airframe, LocalGround, Swarm};
use ironbird_world::config::{KeyError, require, unknown, within};
use ironbird_world::entity::EntityKind;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::show::Show;
use ironbird_world::swarm::{GroupName, MOST_DRONES, MOST_SWARMS};
use ironbird_world::wgs84::{Geodetic, Vertical};

use super::super::helm::{Helm, PATTERNED, SHOW};
use super::super::{Group, ground_under};
use crate::simulation::swarms::{Flock, Repertoire, Swarms};
use crate::{FormationConfig, Registry, ShowConfig, Simulation};

/// With no altitude given, a swarm is this far up when it has room for its sphere.
const CLEARANCE_M: f64 = 20.0;

/// Of where each drone is sent, and when.
fn checksum(show: &Show, bearing_deg: f64) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&bearing_deg.to_le_bytes());
    for knot in show.tracks.iter().flat_map(|track| &track.knots) {
        let [x, y, z] = knot.position_m.map(f32::to_bits);
        hasher.update([knot.time_ms, x, y, z].map(u32::to_le_bytes).as_flattened());
    }
    hasher.finalize()
}

impl Simulation {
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
        } else if let Some(other) =
            self.groups.iter().find(|other| other.wing.is_none() && is_drone(&other.name.as_str()))
        {
            return Err(KeyError::here(format!(
                "the swarm `{}` has the name of one of these drones",
                other.name
            )));
        } else if self.is_name_of_a_group_or_drone(group.name.as_str()) {
            return Err(KeyError::here("a drone of another swarm has that name"));
        }
        self.enrol(&mut group, helm, sort, 0);
        let (weather, rate_hz) = (&self.world.weather, self.rate_hz);
        self.swarms.get_or_insert_with(|| Swarms::new(weather.clone(), rate_hz)).add(
            flock,
            group.slot,
            group.steerings,
        );
        self.groups.push(group);
        self.lay_out_airspace();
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
            && !self.tolerates_starts_underground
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
        let ground = LocalGround::new(&self.world.terrain, helm.origin_ecef_m);
        let flock =
            Flock::new(group.name, swarm, repertoire, limits, ground, self.world.geoid_height_m);
        self.add_flock(group, &helm, PATTERNED, flock)
    }

    /// Adds the `[show]`, at the world's origin.
    pub fn add_show(&mut self, config: &ShowConfig, show: Arc<Show>) -> Result<(), KeyError> {
        require("bearing_deg", config.bearing_deg, -360.0..=360.0)?;
        config.limits.check().map_err(within(&["limits"]))?;
        let mut group = self.new_group("show".into(), "show", EntityKind::Multirotor)?;
        group.separation_m = config.limits.separation_m;
        self.snapshots.show_checksum = Some(checksum(&show, config.bearing_deg));
        let site = self.world.terrain.site();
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
            Repertoire::Show { show, bearing_deg: config.bearing_deg, bounds_m },
            limits,
            LocalGround::new(&self.world.terrain, helm.origin_ecef_m),
            self.world.geoid_height_m,
        );
        self.add_flock(group, &helm, SHOW, flock)
    }
}
