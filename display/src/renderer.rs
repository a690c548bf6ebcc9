//! Draws one picture of a scene.

use std::rc::Rc;

use glam::Vec3;
use glium::Surface;
use ironbird_world::elevation::Location;
use ironbird_world::wgs84::Vertical;

use crate::airfield::Airfield;
use crate::config::Kind;
use crate::eye::Eye;
use crate::gl::{self, Brushes, Gl, Offscreen, Pass, Tint};
use crate::model::ModelPainter;
use crate::overlay::{Extras, Overlay};
use crate::scene::Scene;
use crate::sky::{Placing, Sky};
use crate::terrain::Landscape;
use crate::traffic::Traffic;
use crate::view::View;
use crate::world::World;
use crate::{Detail, DisplayError, Size};

/// For each pixel, in full detail. Every OpenGL 3.1 has this many.
const SAMPLES: u32 = 4;
/// A light shows through haze that would hide its fitting.
const LIGHTS_HAZED: f32 = 0.45;

/// Enough that no cloud above is in the near pass.
const BACKDROP_CLEARANCE_M: f64 = 500.0;

/// What is drawn of one world.
struct Ground {
    world: Rc<World>,
    landscape: Landscape,
    airfield: Option<Airfield>,
    models: ModelPainter,
}

/// What draws the outside.
struct Outside {
    sky: Sky,
    brushes: Brushes,
    ground: Ground,
}

pub(crate) struct Renderer {
    gl: Gl,
    pub(crate) detail: Detail,
    /// An instrument channel never needs it.
    outside: Option<Outside>,
    smoothed: Option<Offscreen>,
    overlay: Overlay,
}

fn view_of(scene: &Scene<'_>, size: Size) -> View {
    View::new(
        &Eye::new(&scene.camera, scene.followed(), &scene.world.terrain).moved(scene.staging.eye),
        &scene.head,
        &scene.channel,
        size,
    )
}

/// Whether the eye, the ground and every entity are well under a level that is `above_m` over the eye.
fn is_all_below(scene: &Scene<'_>, view: &View, above_m: f32) -> bool {
    let entities_m = scene.entities.iter().map(|own| Vertical::through(own.position()).altitude_m);
    let level_m = view.vertical.altitude_m + f64::from(above_m);
    let swarms_m = scene.swarms.infos.iter().map(|own| {
        Vertical::through(own.to_ecef(own.centre_ned_m.into())).altitude_m + f64::from(own.radius_m)
    });
    entities_m
        .chain(swarms_m)
        .chain([view.vertical.altitude_m, scene.world.terrain.range_m()[1]])
        .all(|altitude_m| altitude_m + BACKDROP_CLEARANCE_M < level_m)
}

impl Ground {
    /// Has real ground read around the eye, and makes again what stands on ground that has changed.
    fn follow(&mut self, gl: &Gl, view: &View) -> Result<(), DisplayError> {
        let Some(surroundings) = &self.world.surroundings else { return Ok(()) };
        surroundings.follow(Location::under(view.vertical.up_ecef));
        let changed = surroundings.take_changed();
        if !changed.is_empty() {
            self.landscape.outdate(&changed);
            self.airfield = Some(Airfield::new(gl, &self.world.terrain)?);
        }
        Ok(())
    }
}

impl Outside {
    /// The one in `kept`, made anew if the scene is of another world.
    fn of<'a>(
        kept: &'a mut Option<Self>,
        gl: &Gl,
        detail: Detail,
        scene: &Scene<'_>,
    ) -> Result<&'a mut Self, DisplayError> {
        if let Some(own) = kept.take().filter(|own| Rc::ptr_eq(&own.ground.world, &scene.world)) {
            return Ok(kept.insert(own));
        }
        let terrain = &scene.world.terrain;
        let ground = Ground {
            world: scene.world.clone(),
            landscape: Landscape::new(gl, detail, terrain)?,
            airfield: terrain.is_solid().then(|| Airfield::new(gl, terrain)).transpose()?,
            models: ModelPainter::new(gl, detail)?,
        };
        Ok(kept.insert(Self {
            sky: Sky::new(gl, detail)?,
            brushes: Brushes::new(gl, detail)?,
            ground,
        }))
    }

    /// The sky; then what is opaque, from near to far, so that hidden pixels are cheap; then what is
    /// clear, from far to near.
    fn draw(
        &mut self,
        target: &mut impl Surface,
        (gl, detail): (&Gl, Detail),
        scene: &Scene<'_>,
        view: &View,
    ) -> Result<(), DisplayError> {
        self.ground.follow(gl, view)?;
        let Self { sky, brushes, ground: Ground { landscape, airfield, models, .. } } = self;
        let air = sky.air(scene, view);
        let [near, far] = Pass::both(view, &air);
        sky.draw(target, &far, brushes)?;
        let is_backdrop = is_all_below(scene, view, air.clouds.base_m);
        if is_backdrop {
            sky.draw_clouds(target, &far, Placing::Backdrop)?;
        }
        // Software can begin on those while the rest is worked out.
        gl.flush();
        let mut traffic = Traffic::of(scene, view, &air, detail);
        airfield.iter().for_each(|airfield| airfield.furnish(&mut traffic, view, &air));
        let (glows, trails) = (gl::upload(gl, &traffic.glows)?, gl::upload(gl, &traffic.trails)?);

        landscape.update(view)?;
        for pass in [near.overlapping(), far.overlapping()] {
            landscape.draw(target, &pass, sky.cloud_pattern())?;
            airfield.iter().try_for_each(|airfield| airfield.draw(target, &pass, brushes))?;
            models.draw(target, &pass, &traffic.crowds, true)?;
        }
        for pass in [&far, &near] {
            models.draw(target, &pass.overlapping(), &traffic.crowds, false)?;
            if !is_backdrop {
                sky.draw_clouds(target, pass, Placing::Above)?;
            }
            let tint = Tint { offset_m: [0.0; 3], light: Vec3::ONE, hazed: LIGHTS_HAZED };
            trails.iter().try_for_each(|trails| {
                brushes.triangles(target, (pass, pass.clear()), trails, tint)
            })?;
            glows.iter().try_for_each(|glows| brushes.glows(target, pass, glows, LIGHTS_HAZED))?;
            sky.draw_clouds(target, pass, Placing::Below)?;
        }
        Ok(())
    }
}

impl Renderer {
    /// With no `detail`, it is what the renderer can afford.
    pub(crate) fn new(gl: &Gl, detail: Option<Detail>) -> Result<Self, DisplayError> {
        let detail = detail.unwrap_or_else(|| gl::affordable_detail(gl));
        Ok(Self {
            gl: gl.clone(),
            detail,
            outside: None,
            smoothed: None,
            overlay: Overlay::new(gl)?,
        })
    }

    /// Waits for all the ground that the scene shows, where a window would draw coarser ground meanwhile.
    pub(crate) fn complete(&mut self, scene: &Scene<'_>, size: Size) -> Result<(), DisplayError> {
        if scene.config.kind == Kind::Instruments {
            return Ok(());
        }
        if let Some(surroundings) = &scene.world.surroundings {
            surroundings.follow(Location::under(view_of(scene, size).vertical.up_ecef));
            surroundings.wait();
        }
        // The ground that has now been read may have lifted the eye.
        let view = view_of(scene, size);
        let ground = &mut Outside::of(&mut self.outside, &self.gl, self.detail, scene)?.ground;
        ground.follow(&self.gl, &view)?;
        ground.landscape.complete(&view)
    }

    /// The target needs depth and stencil.
    pub(crate) fn draw(
        &mut self,
        target: &mut impl Surface,
        scene: &Scene<'_>,
        extras: &Extras,
    ) -> Result<(), DisplayError> {
        let (width, height) = target.get_dimensions();
        let (size, with) = (Size(width.max(1), height.max(1)), (&self.gl, self.detail));
        let view = view_of(scene, size);
        if scene.config.kind == Kind::Instruments {
            target.clear_color_srgb(0.07, 0.075, 0.085, 1.0);
        } else if self.detail == Detail::Full {
            let smoothed = Offscreen::sized(&mut self.smoothed, &self.gl, size, SAMPLES)?;
            Outside::of(&mut self.outside, &self.gl, self.detail, scene)?.draw(
                &mut smoothed.surface()?,
                with,
                scene,
                &view,
            )?;
            smoothed.copy_to(target, [0, 0])?;
        } else {
            Outside::of(&mut self.outside, &self.gl, self.detail, scene)?
                .draw(target, with, scene, &view)?;
        }
        self.gl.flush();
        self.overlay.draw(target, scene, &view, extras)
    }

    /// A picture that shows no flight, and says why.
    pub(crate) fn draw_notice(
        &mut self,
        target: &mut impl Surface,
        text: &str,
    ) -> Result<(), DisplayError> {
        target.clear_color_srgb(0.05, 0.07, 0.1, 1.0);
        self.overlay.draw_notice(target, text)
    }
}
