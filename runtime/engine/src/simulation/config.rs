//! The scenario's `[world]` and `[entity.NAME]` sections, and the starting state that they give.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{DVec2, DVec3};
use ironbird_elevation::{Cache, Catalogue};
use ironbird_flight::{Earth, Speed, Start, StartError, VehicleType};
use ironbird_world::config::{KeyError, require, slip_for, within};
use ironbird_world::elevation::{Elevation, Location, TileFolder};
use ironbird_world::entity::{EntityId, EntityKind};
use ironbird_world::message::AddWaypoint;
use ironbird_world::settings::{Runway, Site};
use ironbird_world::terrain::{Surface, Terrain};
use ironbird_world::wgs84::{Geodetic, Vertical};
use schemars::JsonSchema;
use serde::Deserialize;

const DEFAULT_ORIGIN_DEG: (f64, f64) = (47.26, 11.34);
const DEFAULT_TILE_RADIUS_M: f64 = 150_000.0;
const GROUNDS: [(&str, u64); 3] =
    [("generated", Site::GENERATED), ("flat", Site::FLAT), ("none", Site::NO_TERRAIN)];
const DEFAULT_HEIGHT_M: f64 = 1500.0;
/// Above the ground, for a recorded start that is under it.
const LIFTED_M: f64 = 100.0;
/// How far along the runway an entity stands that is given no place.
const LINE_UP_M: f64 = 30.0;
pub(super) const FASTEST_MPS: f64 = 10_000.0;

/// The scenario's `[world]` section.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WorldConfig {
    /// Of the origin; by default the first entity's.
    latitude_deg: Option<f64>,
    /// Of the origin; by default the first entity's.
    longitude_deg: Option<f64>,
    /// The ground at the origin, above sea level.
    elevation_m: Option<f64>,
    /// Sea level above the ellipsoid.
    geoid_height_m: f64,
    /// Its shape, turning and pull.
    pub earth: Earth,
    /// `generated`, `flat`, `none`, or a folder of elevation tiles.
    terrain: Option<PathBuf>,
    /// Displays draw tiles this far around the eye; by default 150,000.
    terrain_radius_m: Option<f64>,
    /// Its middle is at the origin.
    runway: RunwayConfig,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RunwayConfig {
    heading_deg: f64,
    length_m: f64,
    width_m: f64,
    surface: Surface,
}

impl Default for RunwayConfig {
    fn default() -> Self {
        Self { heading_deg: 80.0, length_m: 2000.0, width_m: 45.0, surface: Surface::Paved }
    }
}

impl RunwayConfig {
    fn runway(self) -> Result<Runway, KeyError> {
        let Self { heading_deg, length_m, width_m, surface } = self;
        require("heading_deg", heading_deg, 0.0..=360.0)?;
        require("length_m", length_m, 100.0..=5000.0)?;
        require("width_m", width_m, 5.0..=500.0)?;
        Ok(Runway { heading_deg, length_m, width_m, surface: surface as u64 })
    }
}

fn check_place(latitude_deg: Option<f64>, longitude_deg: Option<f64>) -> Result<(), KeyError> {
    require("latitude_deg", latitude_deg.unwrap_or(0.0), -90.0..=90.0)?;
    require("longitude_deg", longitude_deg.unwrap_or(0.0), -180.0..=360.0)
}

impl WorldConfig {
    fn ground(&self) -> u64 {
        let Some(name) = &self.terrain else { return Site::GENERATED };
        GROUNDS
            .iter()
            .find(|known| name.as_os_str() == known.0)
            .map_or(Site::TILES, |known| known.1)
    }

    /// Its elevation tiles, if it has any. `folder` is that of the file which names them.
    pub fn tile_folder(&self, folder: &Path) -> Option<TileFolder> {
        let path = folder.join(self.terrain.as_ref().filter(|_| self.ground() == Site::TILES)?);
        let radius_m = self.terrain_radius_m.unwrap_or(DEFAULT_TILE_RADIUS_M);
        Some(TileFolder { path: std::path::absolute(&path).unwrap_or(path), radius_m })
    }

    /// The ground. An origin that is left out lies under `first`, the scenario's first entity.
    pub fn terrain(
        &self,
        first: Option<&EntityConfig>,
        folder: &Path,
    ) -> Result<Terrain, KeyError> {
        let mut site = self.site(first)?;
        let Some(tile_folder) = self.tile_folder(folder) else { return Ok(Terrain::new(&site)) };
        require("terrain_radius_m", tile_folder.radius_m, 0.0..=TileFolder::MAX_RADIUS_M)?;
        let catalogue = Catalogue::open(&tile_folder.path, &site).map_err(|why| {
            let typed = self.terrain.as_deref().and_then(Path::to_str).unwrap_or_default();
            let meant = slip_for(typed, GROUNDS.map(|known| known.0))
                .filter(|_| !tile_folder.path.exists());
            let advice =
                meant.map(|word| format!("; it is no folder of tiles, so did you mean `{word}`?"));
            KeyError::at("terrain", why + &advice.unwrap_or_default())
        })?;
        let origin = Location::under(Terrain::new(&site).by_runway(DVec2::ZERO));
        catalogue.warn_of_gaps(origin, tile_folder.radius_m);
        let cache = Cache::new(catalogue).map_err(|why| KeyError::at("terrain", why))?;
        let real_m = cache.height_msl_m(origin);
        site.elevation_m = self.elevation_m.unwrap_or(real_m);
        Ok(Terrain::new(&site).with_elevation(Arc::new(cache)))
    }

    fn site(&self, first: Option<&EntityConfig>) -> Result<Site, KeyError> {
        check_place(self.latitude_deg, self.longitude_deg)?;
        require("elevation_m", self.elevation_m.unwrap_or(0.0), -500.0..=9000.0)?;
        require("geoid_height_m", self.geoid_height_m, -200.0..=200.0)?;
        let latitude_deg = self.latitude_deg.or(first.and_then(|entity| entity.latitude_deg));
        let longitude_deg = self.longitude_deg.or(first.and_then(|entity| entity.longitude_deg));
        Ok(Site {
            latitude_deg: latitude_deg.unwrap_or(DEFAULT_ORIGIN_DEG.0),
            longitude_deg: longitude_deg.unwrap_or(DEFAULT_ORIGIN_DEG.1),
            elevation_m: self.elevation_m.unwrap_or(0.0),
            geoid_height_m: self.geoid_height_m,
            terrain: self.ground(),
            runway: self.runway.runway().map_err(within(&["runway"]))?,
        })
    }
}

/// One item of an entity's `route`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Waypoint {
    latitude_deg: f64,
    longitude_deg: f64,
    altitude_msl_m: Option<f64>,
    calibrated_airspeed_mps: Option<f64>,
}

impl Waypoint {
    pub(super) fn to_message(&self, entity: EntityId) -> AddWaypoint {
        let &Self { latitude_deg, longitude_deg, altitude_msl_m, calibrated_airspeed_mps } = self;
        AddWaypoint { entity, latitude_deg, longitude_deg, altitude_msl_m, calibrated_airspeed_mps }
    }
}

/// One `[entity.NAME]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EntityConfig {
    /// The name of its type, or the file that holds it.
    #[serde(rename = "type")]
    pub type_name: String,
    /// For labels; by default its name.
    pub(super) display_name: Option<String>,
    /// The name of the entity that it belongs to.
    pub parent: Option<String>,
    /// More, after its type's.
    #[serde(default)]
    #[schemars(schema_with = "crate::components::schema")]
    pub(super) components: Vec<toml::Table>,
    /// Starting values of its properties, such as `set.controls.flaps = 0.5`.
    #[serde(default)]
    #[schemars(with = "ironbird_world::config::AnyTable")]
    pub(super) set: toml::Table,
    /// Up to 64 waypoints, for its autopilot.
    #[serde(default)]
    pub(super) route: Vec<Waypoint>,
    /// It stands on the terrain, by default at the start of the runway.
    on_ground: Option<bool>,
    /// By default the origin's.
    latitude_deg: Option<f64>,
    /// By default the origin's.
    longitude_deg: Option<f64>,
    /// Above the ellipsoid; by default 1,500 above the origin.
    altitude_m: Option<f64>,
    /// True; by default along the velocity.
    heading_deg: Option<f64>,
    /// With `trim`, it displaces the aircraft from its trim.
    pitch_deg: Option<f64>,
    /// With `trim`, it displaces the aircraft from its trim.
    roll_deg: Option<f64>,
    /// True; by default an aeroplane's cruise.
    airspeed_mps: Option<f64>,
    /// North, east and down, instead of `airspeed_mps`.
    velocity_ned_mps: Option<[f64; 3]>,
    /// p, q and r, inertial; by default at rest on the Earth.
    body_rates_dps: Option<[f64; 3]>,
    /// An aircraft holds its height and speed.
    #[serde(default)]
    trim: bool,
}

impl EntityConfig {
    /// Whether it says where it starts.
    pub fn has_place(&self) -> bool {
        self.latitude_deg.or(self.longitude_deg).is_some()
    }

    /// Fits it to follow in a formation. False if that has been done already.
    pub fn follow(&mut self) -> bool {
        let follower = toml::toml! { type = "follower" };
        let is_new = !self.components.contains(&follower);
        self.components.extend(is_new.then_some(follower));
        is_new
    }

    fn check(&self) -> Result<(), KeyError> {
        check_place(self.latitude_deg, self.longitude_deg)?;
        require("altitude_m", self.altitude_m.unwrap_or(0.0), -1000.0..=1e6)?;
        require("heading_deg", self.heading_deg.unwrap_or(0.0), -360.0..=360.0)?;
        require("pitch_deg", self.pitch_deg.unwrap_or(0.0), -90.0..=90.0)?;
        require("roll_deg", self.roll_deg.unwrap_or(0.0), -180.0..=180.0)?;
        require("airspeed_mps", self.airspeed_mps.unwrap_or(0.0), 0.0..=FASTEST_MPS)?;
        for component in self.velocity_ned_mps.into_iter().flatten() {
            require("velocity_ned_mps", component, -FASTEST_MPS..=FASTEST_MPS)?;
        }
        for component in self.body_rates_dps.into_iter().flatten() {
            require("body_rates_dps", component, -3600.0..=3600.0)?;
        }
        let refuse = |message| Err(KeyError::at("velocity_ned_mps", message));
        match self.velocity_ned_mps {
            Some(_) if self.airspeed_mps.is_some() => {
                refuse("give `airspeed_mps` or `velocity_ned_mps`, not both")
            }
            Some([_, _, down]) if self.trim && down != 0.0 => {
                refuse("`trim` finds level flight, so the downward speed must be 0")
            }
            _ => Ok(()),
        }
    }

    /// With `may_lift`, a place that is underground gives way to one above it.
    fn place(
        &self,
        terrain: &Terrain,
        on_ground: bool,
        may_lift: bool,
    ) -> Result<Geodetic, KeyError> {
        let site = terrain.site();
        if on_ground && self.latitude_deg.or(self.longitude_deg).is_none() {
            let up = terrain.by_runway(DVec2::X * (LINE_UP_M - site.runway.length_m / 2.0));
            return Ok(Geodetic::from_ecef(Vertical { up_ecef: up, altitude_m: 0.0 }.to_ecef()));
        }
        let place = Geodetic::from_degrees(
            self.latitude_deg.unwrap_or(site.latitude_deg),
            self.longitude_deg.unwrap_or(site.longitude_deg),
            self.altitude_m.unwrap_or(terrain.floor_m() + DEFAULT_HEIGHT_M),
        );
        match terrain.struck_at_m(place.vertical().up_ecef, place.altitude_m).filter(|_| !on_ground)
        {
            Some(ground_m) if may_lift => Ok(Geodetic { altitude_m: ground_m + LIFTED_M, ..place }),
            Some(ground_m) => Err(KeyError::at(
                "altitude_m",
                format!("that is underground: the terrain here is at {ground_m:.0} m"),
            )),
            None => Ok(place),
        }
    }

    /// How it starts. On the ground it takes its height and attitude from there, and stands still
    /// unless it has a velocity. So one key puts an aircraft of any scenario on the runway.
    pub(super) fn start(
        &self,
        kind: &VehicleType,
        terrain: &Terrain,
        may_lift: bool,
    ) -> Result<Start, KeyError> {
        self.check()?;
        let wheeled = kind.kind == EntityKind::GroundVehicle;
        let on_ground = self.on_ground.unwrap_or(wheeled);
        if self.trim && !on_ground && !can_trim(kind) {
            let kind = kind.kind.name();
            return Err(KeyError::at(
                "trim",
                format!("an entity of the kind {kind} cannot be trimmed"),
            ));
        }
        let speed = match (self.velocity_ned_mps, self.airspeed_mps) {
            (Some(ned_mps), _) => Speed::Ground(ned_mps.into()),
            (_, airspeed_mps) => {
                speed_of(kind, airspeed_mps.filter(|_| wheeled || !on_ground), on_ground)
            }
        };
        let lined_up = (on_ground && self.velocity_ned_mps.is_none())
            .then_some(terrain.site().runway.heading_deg);
        Ok(Start {
            place: self.place(terrain, on_ground, may_lift)?,
            on_ground,
            heading_rad: self.heading_deg.or(lined_up).map(f64::to_radians),
            pitch_rad: self.pitch_deg.map(f64::to_radians),
            roll_rad: self.roll_deg.map(f64::to_radians),
            speed,
            rates_radps: self.body_rates_dps.map(|rates| rates.map(f64::to_radians).into()),
            trim: self.trim,
        })
    }

    /// Why it could not start so, at the key that is most to blame.
    pub(super) fn refusal(&self, start: &Start, why: StartError) -> KeyError {
        let (key, speed_mps) = match start.speed {
            _ if start.on_ground => {
                return KeyError::at("on_ground", format!("it cannot stand: {why}"));
            }
            _ if !start.trim => {
                return KeyError::at("type", "its models give no finite forces here");
            }
            Speed::Air(speed_mps) => ("airspeed_mps", speed_mps),
            Speed::Ground(ned_mps) => ("velocity_ned_mps", ned_mps.length()),
        };
        let given = self.airspeed_mps.is_some() || self.velocity_ned_mps.is_some();
        let at = format!("{speed_mps:.1} m/s and {:.0} m", start.place.altitude_m);
        KeyError::at(if given { key } else { "trim" }, format!("cannot trim at {at}: {why}"))
    }
}

pub(super) fn can_trim(kind: &VehicleType) -> bool {
    matches!(kind.kind, EntityKind::FixedWing | EntityKind::Multirotor)
}

/// With no speed given, an aeroplane in the air cruises and all else is at rest.
pub(super) fn speed_of(kind: &VehicleType, airspeed_mps: Option<f64>, on_ground: bool) -> Speed {
    let cruise_mps = (kind.kind == EntityKind::FixedWing && !on_ground).then_some(kind.cruise_mps);
    airspeed_mps.or(cruise_mps).map_or(Speed::Ground(DVec3::ZERO), Speed::Air)
}
