//! Adds a swarm or the show, before the run.

use std::sync::Arc;

use glam::{DQuat, Vec3};
use ironbird_flight::formation::{Pattern, Patterns, radius_m};
use ironbird_flight::safety::Airspace;
use ironbird_flight::swarm::{Airframe, Swarm};
use ironbird_flight::{FlightEnvironment, LocalGround};
use ironbird_world::config::{KeyError, require, within};
use ironbird_world::entity::EntityKind;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::show::Show;
use ironbird_world::swarm::{MAX_DRONES, MAX_SWARMS};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{Geodetic, Vertical};

use super::choreography::{Choreography, Planner};
use super::flight::SwarmFlight;
use super::job::StartFrom;
use super::{SwarmLink, Swarms};
use crate::registry::Registry;
use crate::simulation::entities::Entities;
use crate::simulation::formations::Formations;
use crate::simulation::formations::anchor::ground_under;
use crate::simulation::formations::config::{FormationConfig, ShowConfig};
use crate::simulation::formations::setup::{Configured, MULTIROTOR_DISTANCES, NewFormation};
use crate::simulation::formations::state::FormationState;
use crate::simulation::properties::table::PropertyTable;

const DEFAULT_TYPE: &str = "quadcopter";
/// A swarm that is given no altitude starts where its sphere would clear the ground by this much.
const DEFAULT_CLEARANCE_M: f64 = 20.0;
/// A swarm's anchor may start this far under the ground, as that of a leader which stands on it may.
const UNDERGROUND_TOLERANCE_M: f64 = 1.0;

/// The parts of the simulation that a swarm is added to, or is checked against.
pub(crate) struct SwarmSetup<'a> {
    pub(crate) world: &'a FlightEnvironment,
    pub(crate) entities: &'a Entities,
    pub(crate) formations: &'a mut Formations,
    pub(crate) sim: &'a mut PropertyTable,
}

impl SwarmSetup<'_> {
    fn airframe(&self, type_name: Option<&str>) -> Result<Airframe, KeyError> {
        self.entities.find_type(type_name.unwrap_or(DEFAULT_TYPE))?.airframe()
    }
}

/// A checksum of where each drone of a show is sent, and when.
fn show_checksum(show: &Show, bearing_deg: f64) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&bearing_deg.to_le_bytes());
    for keyframe in show.tracks.iter().flat_map(|track| &track.keyframes) {
        hasher.update(&keyframe.time_ms.to_le_bytes());
        for coordinate_m in keyframe.position_m {
            hasher.update(&coordinate_m.to_le_bytes());
        }
    }
    hasher.finalize()
}

/// The point on the ellipsoid that a swarm's keys give, which is by default the world's origin.
fn given_position(config: &FormationConfig, terrain: &Terrain) -> Geodetic {
    let site = terrain.site();
    Geodetic::from_degrees(
        config.latitude_deg.unwrap_or(site.latitude_deg),
        config.longitude_deg.unwrap_or(site.longitude_deg),
        0.0,
    )
}

/// The radius of a swarm in its sphere, which is the tallest of the built-in patterns.
fn sphere_radius_m(config: &FormationConfig, count: usize) -> Result<f64, KeyError> {
    let patterns = Patterns::new(count, false, &Default::default())?;
    let spacing_m = config.spacing_m.unwrap_or(MULTIROTOR_DISTANCES.spacing_m);
    let mut offsets_m = vec![Vec3::ZERO; count];
    patterns.lay_out(Pattern { spacing_m, ..patterns.find("sphere", 1.0)? }, &mut offsets_m);
    Ok(radius_m(&offsets_m))
}

fn is_underground(state: &FormationState) -> bool {
    let ground_m = Vertical::through(state.origin_ecef_m).altitude_m;
    Vertical::through(state.anchor().position_ecef_m).altitude_m
        < ground_m - UNDERGROUND_TOLERANCE_M
}

impl Swarms {
    /// Adds a `[swarm.NAME]`.
    pub(crate) fn add_swarm(
        &mut self,
        name: &str,
        config: &FormationConfig,
        registry: &Registry,
        setup: SwarmSetup<'_>,
    ) -> Result<(), KeyError> {
        config.check()?;
        if !config.followers.is_empty() {
            return Err(KeyError::at(
                "followers",
                "`followers` is for a [formation.NAME]; a swarm has a `count`",
            ));
        }
        let count = config.count.ok_or(KeyError::here("a swarm needs the key `count`"))?;
        require("count", count, 1..=MAX_DRONES)?;
        let mut new = setup.formations.begin_formation(
            format!("swarm.{name}"),
            name,
            EntityKind::Multirotor,
        )?;

        let terrain = &setup.world.terrain;
        let position = given_position(config, terrain);
        let ground = Vertical::through(ground_under(terrain, position.to_ecef()));
        let altitude_m = ground.altitude_m + DEFAULT_CLEARANCE_M + sphere_radius_m(config, count)?;
        let default_anchor = Kinematics {
            position_ecef_m: Vertical { altitude_m, ..ground }.to_ecef(),
            ecef_from_body: position.ecef_from_ned(),
            ..Kinematics::default()
        };
        let Configured { patterns, limits } =
            new.configure(config, count, &default_anchor, setup.entities, terrain)?;
        if is_underground(&new.state) && !setup.entities.allows_underground_starts() {
            return Err(KeyError::at(
                "altitude_m",
                format!("that is underground: the terrain here is at {:.0} m", ground.altitude_m),
            ));
        }

        let mut swarm = Swarm::new(setup.airframe(config.type_name.as_deref())?, count);
        swarm.law = registry.build_guidance_law(config.guidance.as_ref())?;
        let choreography = Choreography::Patterns(Arc::new(Planner {
            patterns,
            agility: new.anchor_control.agility,
        }));
        let local_ground = LocalGround::new(terrain, new.state.origin_ecef_m);
        let flight = SwarmFlight::new(
            new.name,
            swarm,
            choreography,
            limits,
            local_ground,
            setup.world.geoid_height_m,
        );
        self.add_flight(new, flight, setup)
    }

    /// Adds the `[show]`, at the world's origin.
    pub(crate) fn add_show(
        &mut self,
        config: &ShowConfig,
        show: Arc<Show>,
        setup: SwarmSetup<'_>,
    ) -> Result<(), KeyError> {
        let bearing_deg = config.bearing_deg;
        require("bearing_deg", bearing_deg, -360.0..=360.0)?;
        config.limits.check().map_err(within(&["limits"]))?;
        let mut new =
            setup.formations.begin_formation("show".into(), "show", EntityKind::Multirotor)?;
        setup.formations.set_show_checksum(show_checksum(&show, bearing_deg));

        let terrain = &setup.world.terrain;
        let origin = Geodetic::from_degrees(
            terrain.site().latitude_deg,
            terrain.site().longitude_deg,
            terrain.airfield_height_m(),
        );
        let origin_ecef_m = origin.to_ecef();
        let ecef_from_body =
            origin.ecef_from_ned() * DQuat::from_rotation_z(bearing_deg.to_radians());
        new.separation_m = config.limits.separation_m;
        new.state = FormationState {
            count: show.tracks.len() as f64,
            spacing_m: 1.0,
            duration_s: show.duration_s(),
            anchor: Kinematics {
                position_ecef_m: origin_ecef_m,
                ecef_from_body,
                ..Kinematics::default()
            }
            .to_array(),
            origin_ecef_m,
            ..FormationState::default()
        };

        let swarm = Swarm::for_show(
            setup.airframe(config.type_name.as_deref())?,
            show.clone(),
            bearing_deg,
        );
        let bounds_m = swarm.show_bounds_m().expect("the swarm flies a show");
        let choreography = Choreography::Show { show, bearing_deg, bounds_m };
        let local_ground = LocalGround::new(terrain, origin_ecef_m);
        let flight = SwarmFlight::new(
            new.name,
            swarm,
            choreography,
            config.limits.rotated(bearing_deg),
            local_ground,
            setup.world.geoid_height_m,
        );
        self.add_flight(new, flight, setup)
    }

    fn add_flight(
        &mut self,
        new: NewFormation,
        mut flight: SwarmFlight,
        setup: SwarmSetup<'_>,
    ) -> Result<(), KeyError> {
        if self.links.len() == MAX_SWARMS || self.drone_count + flight.drone_count() > MAX_DRONES {
            return Err(KeyError::here(format!(
                "there can be {MAX_SWARMS} swarms, with {MAX_DRONES} drones in all"
            )));
        }
        let handles = setup.formations.add_of_drones(new, setup.sim, setup.entities)?;
        // The loop fills this list for each job, and must not allocate.
        flight.inputs.steerings.reserve(handles.steerings.get(setup.sim.values()).len());
        self.links.push(SwarmLink { handles, announced_crashes: 0 });
        self.drone_count += flight.drone_count();
        self.next_start = StartFrom::Beginning;

        let mut job = self.mailbox.lock();
        job.flights.push(flight);
        self.state_bytes = job.with_state(|pieces| pieces.iter().map(|piece| piece.len()).sum());
        Ok(())
    }

    /// Has the swarms' thread check this airspace, whose first formations are of entities.
    pub(crate) fn set_airspace(&self, airspace: Option<Airspace>, entity_formation_count: usize) {
        let mut job = self.mailbox.lock();
        job.airspace = airspace;
        job.entity_formation_count = entity_formation_count;
    }
}
