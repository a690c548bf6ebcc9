//! Draws the parts of the outside world in the order that is correct, and cheapest in software.

use std::rc::Rc;

use ironbird_world::elevation::Location;
use ironbird_world::wgs84::Vertical;

use super::airfield::Airfield;
use super::atmosphere::Atmosphere;
use super::models::{ModelLayer, ModelPainter};
use super::pass::Pass;
use super::sky::{CloudPass, Sky};
use super::terrain::TerrainPainter;
use super::traffic::Traffic;
use super::unlit::{Shading, UnlitPainter};
use crate::config::{Detail, Size};
use crate::error::DisplayError;
use crate::gl::{Gl, Target, upload_if_any};
use crate::scene::{Assets, Frustum, Scene};

/// The haze acts on lights and trails over only this share of their distance, since a light shows
/// through haze that would hide its fitting.
const LIGHT_HAZE_SHARE: f32 = 0.45;
/// Clouds are a backdrop only if they are this far above all else, which keeps them out of the near
/// pass.
const BACKDROP_CLEARANCE_M: f64 = 500.0;

/// Draws the outside world of one set of assets.
pub(crate) struct OutsideRenderer {
    gl: Gl,
    detail: Detail,
    assets: Rc<Assets>,
    terrain: TerrainPainter,
    /// A world without solid ground has no airfield.
    airfield: Option<Airfield>,
    models: ModelPainter,
    sky: Sky,
    unlit: UnlitPainter,
}

impl OutsideRenderer {
    pub(crate) fn new(gl: &Gl, detail: Detail, assets: &Rc<Assets>) -> Result<Self, DisplayError> {
        let terrain = &assets.terrain;
        Ok(Self {
            gl: gl.clone(),
            detail,
            assets: assets.clone(),
            terrain: TerrainPainter::new(gl, detail, terrain)?,
            airfield: if terrain.is_solid() { Some(Airfield::new(gl, terrain)?) } else { None },
            models: ModelPainter::new(gl, detail)?,
            sky: Sky::new(gl, detail)?,
            unlit: UnlitPainter::new(gl, detail)?,
        })
    }

    /// Whether this renderer was made for these assets.
    pub(crate) fn is_for(&self, assets: &Rc<Assets>) -> bool {
        Rc::ptr_eq(&self.assets, assets)
    }

    /// Waits until every tile in view has been built, where `draw` would use coarser ones
    /// meanwhile. Which tiles those are depends on the size of the target.
    pub(crate) fn wait_for_tiles(
        &mut self,
        frustum: &Frustum,
        target_size: Size,
    ) -> Result<(), DisplayError> {
        self.follow_elevation(frustum)?;
        self.terrain.set_resolution(frustum.resolution_of(target_size));
        self.terrain.wait_for_tiles(frustum)
    }

    /// Draws the sky first. Then it draws the ground from near to far, so that hidden pixels are
    /// cheap, and last whatever may be transparent, from far to near.
    pub(crate) fn draw(
        &mut self,
        target: &mut Target<'_>,
        scene: &Scene<'_>,
        frustum: &Frustum,
    ) -> Result<(), DisplayError> {
        self.follow_elevation(frustum)?;
        let atmosphere = Atmosphere::new(scene, frustum, |uv| self.sky.cloud_density(uv));
        let near = Pass::near(frustum, &atmosphere);
        let far = Pass::far(frustum, &atmosphere);

        self.sky.draw_background(target, &far, &self.unlit)?;
        let clouds_are_backdrop =
            is_everything_below(scene, frustum, atmosphere.clouds.base_above_eye_m);
        if clouds_are_backdrop {
            self.sky.draw_clouds(target, &far, CloudPass::Backdrop)?;
        }
        // A software renderer can begin on the sky while the rest is worked out.
        self.gl.flush();

        let mut traffic = Traffic::new(scene, frustum, &atmosphere, self.detail);
        if let Some(airfield) = &self.airfield {
            airfield.add_lights(&mut traffic.lights, frustum, &atmosphere);
            airfield.add_buildings(&mut traffic.models, frustum);
        }
        let lights = upload_if_any(&self.gl, &traffic.lights)?;
        let trails = upload_if_any(&self.gl, &traffic.trails)?;
        self.terrain.set_resolution(frustum.resolution_of(target.size()));
        self.terrain.update(frustum)?;

        for pass in [near.overlapping(), far.overlapping()] {
            self.terrain.draw(target, &pass, self.sky.cloud_sampler())?;
            if let Some(airfield) = &self.airfield {
                airfield.draw_markings(target, &pass, &self.unlit)?;
            }
            self.models.draw(target, &pass, &traffic.models, ModelLayer::Shadows)?;
        }

        for pass in [&far, &near] {
            self.models.draw(target, &pass.overlapping(), &traffic.models, ModelLayer::Bodies)?;
            if !clouds_are_backdrop {
                self.sky.draw_clouds(target, pass, CloudPass::AboveEye)?;
            }
            if let Some(trails) = &trails {
                let shading = Shading::self_lit(LIGHT_HAZE_SHARE);
                self.unlit.draw_triangles(target, pass, trails, shading, &pass.transparent())?;
            }
            if let Some(lights) = &lights {
                self.unlit.draw_lights(target, pass, lights, LIGHT_HAZE_SHARE)?;
            }
            self.sky.draw_clouds(target, pass, CloudPass::BelowEye)?;
        }
        Ok(())
    }

    /// Asks for the real elevation around the eye, and rebuilds what stands on ground that has
    /// changed.
    fn follow_elevation(&mut self, frustum: &Frustum) -> Result<(), DisplayError> {
        let Some(elevation) = &self.assets.elevation else { return Ok(()) };
        elevation.follow(Location::under(frustum.eye_vertical.up_ecef));
        let changed_cells = elevation.take_changed();
        if !changed_cells.is_empty() {
            self.terrain.invalidate(&changed_cells);
            self.airfield = Some(Airfield::new(&self.gl, &self.assets.terrain)?);
        }
        Ok(())
    }
}

/// Whether the eye, the ground and all the traffic are well below a level that is `above_eye_m`
/// over the eye.
fn is_everything_below(scene: &Scene<'_>, frustum: &Frustum, above_eye_m: f32) -> bool {
    let eye_m = frustum.eye_vertical.altitude_m;
    let level_m = eye_m + f64::from(above_eye_m);
    let highest_ground_m = scene.assets.terrain.range_m().max_m;
    let entities_m =
        scene.entities.iter().map(|entity| Vertical::through(entity.position()).altitude_m);
    let swarm_tops_m = scene.swarms.infos.iter().map(|swarm| {
        let centre_ecef_m = swarm.to_ecef(swarm.centre_ned_m.into());
        Vertical::through(centre_ecef_m).altitude_m + f64::from(swarm.radius_m)
    });
    let mut altitudes_m = entities_m.chain(swarm_tops_m).chain([eye_m, highest_ground_m]);
    altitudes_m.all(|altitude_m| altitude_m + BACKDROP_CLEARANCE_M < level_m)
}
