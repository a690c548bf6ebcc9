//! The scenario's `[world]` section, and the terrain that it gives.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DVec2;
use ironbird_elevation::{Cache, TileIndex};
use ironbird_flight::Earth;
use ironbird_world::config::{KeyError, probable_typo_of, require, within};
use ironbird_world::elevation::{Elevation, Location, TileFolder};
use ironbird_world::settings::{Runway, Site};
use ironbird_world::terrain::{Surface, Terrain};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::entities::config::{EntityConfig, check_position};

const DEFAULT_LATITUDE_DEG: f64 = 47.26;
const DEFAULT_LONGITUDE_DEG: f64 = 11.34;
const DEFAULT_TILE_RADIUS_M: f64 = 150_000.0;

/// A word that `world.terrain` takes in place of a folder.
struct BuiltInTerrain {
    name: &'static str,
    /// The value of [`Site::terrain`].
    code: u64,
}

const BUILT_IN_TERRAINS: [BuiltInTerrain; 3] = [
    BuiltInTerrain { name: "generated", code: Site::GENERATED },
    BuiltInTerrain { name: "flat", code: Site::FLAT },
    BuiltInTerrain { name: "none", code: Site::NO_TERRAIN },
];

/// The scenario's `[world]` section.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WorldConfig {
    /// The latitude of the origin, where the airfield or the show is. The default is the first
    /// entity's latitude, or else 47.26.
    latitude_deg: Option<f64>,
    /// The longitude of the origin. The default is the first entity's longitude, or else 11.34.
    longitude_deg: Option<f64>,
    /// The height of the ground at the origin, above sea level. The default is what the elevation
    /// tiles give, or else 0.
    elevation_m: Option<f64>,
    /// The height of sea level above the WGS-84 ellipsoid.
    geoid_height_m: f64,
    /// The Earth's shape, rotation and gravity. The default is `wgs84`.
    pub earth: Earth,
    /// The ground: `generated`, `flat`, the path of a folder of elevation tiles, or `none` for no
    /// ground to hit. The default is `generated`.
    terrain: Option<PathBuf>,
    /// How far around the eye displays draw real ground, up to 500,000. The run names the tiles
    /// that are missing within this distance of the origin. The default is 150,000.
    terrain_radius_m: Option<f64>,
    /// The runway, whose middle is at the origin.
    runway: RunwayConfig,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RunwayConfig {
    /// The runway's true heading.
    heading_deg: f64,
    /// The runway's length.
    length_m: f64,
    /// The runway's width.
    width_m: f64,
    /// The surface of the runway, the taxiways and the apron. All other ground is grass. The
    /// default is `paved`.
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

impl WorldConfig {
    fn terrain_code(&self) -> u64 {
        let Some(name) = &self.terrain else { return Site::GENERATED };
        let built_in = BUILT_IN_TERRAINS.iter().find(|terrain| name.as_os_str() == terrain.name);
        built_in.map_or(Site::TILES, |terrain| terrain.code)
    }

    /// The world's elevation tiles, if it has any. `folder` is that of the file which names them.
    pub fn tile_folder(&self, folder: &Path) -> Option<TileFolder> {
        if self.terrain_code() != Site::TILES {
            return None;
        }
        let path = folder.join(self.terrain.as_ref()?);
        let radius_m = self.terrain_radius_m.unwrap_or(DEFAULT_TILE_RADIUS_M);
        Some(TileFolder { path: std::path::absolute(&path).unwrap_or(path), radius_m })
    }

    /// The terrain. An origin that the section leaves out lies under the scenario's first entity.
    pub fn terrain(
        &self,
        first_entity: Option<&EntityConfig>,
        folder: &Path,
    ) -> Result<Terrain, KeyError> {
        let mut site = self.site(first_entity)?;
        let Some(tile_folder) = self.tile_folder(folder) else { return Ok(Terrain::new(&site)) };
        require("terrain_radius_m", tile_folder.radius_m, 0.0..=TileFolder::MAX_RADIUS_M)?;
        let tile_index = TileIndex::open(&tile_folder.path, &site)
            .map_err(|why| self.tile_folder_error(&tile_folder, why))?;
        let origin = Location::under(Terrain::new(&site).up_at_runway_offset(DVec2::ZERO));
        tile_index.warn_of_gaps(origin, tile_folder.radius_m);
        let cache = Cache::new(tile_index).map_err(|why| KeyError::at("terrain", why))?;
        let elevation_in_tiles_m = cache.height_msl_m(origin);
        site.elevation_m = self.elevation_m.unwrap_or(elevation_in_tiles_m);
        Ok(Terrain::new(&site).with_elevation(Arc::new(cache)))
    }

    /// A folder that is not there may be a misspelt built-in terrain.
    fn tile_folder_error(&self, tile_folder: &TileFolder, mut message: String) -> KeyError {
        let typed = self.terrain.as_deref().and_then(Path::to_str).unwrap_or_default();
        if !tile_folder.path.exists()
            && let Some(word) =
                probable_typo_of(typed, BUILT_IN_TERRAINS.map(|terrain| terrain.name))
        {
            message += &format!("; it is no folder of tiles, so did you mean `{word}`?");
        }
        KeyError::at("terrain", message)
    }

    fn site(&self, first_entity: Option<&EntityConfig>) -> Result<Site, KeyError> {
        check_position(self.latitude_deg, self.longitude_deg)?;
        require("elevation_m", self.elevation_m.unwrap_or(0.0), -500.0..=9000.0)?;
        require("geoid_height_m", self.geoid_height_m, -200.0..=200.0)?;
        let latitude_deg =
            self.latitude_deg.or(first_entity.and_then(|entity| entity.latitude_deg));
        let longitude_deg =
            self.longitude_deg.or(first_entity.and_then(|entity| entity.longitude_deg));
        Ok(Site {
            latitude_deg: latitude_deg.unwrap_or(DEFAULT_LATITUDE_DEG),
            longitude_deg: longitude_deg.unwrap_or(DEFAULT_LONGITUDE_DEG),
            elevation_m: self.elevation_m.unwrap_or(0.0),
            geoid_height_m: self.geoid_height_m,
            terrain: self.terrain_code(),
            runway: self.runway.runway().map_err(within(&["runway"]))?,
        })
    }
}
