//! What is drawn over the scene: the HUD, instruments, labels, warnings and timing.

mod canvas;
mod dial;
mod hud;
mod instruments;
mod panel;

use canvas::Canvas;
use egui::{Align2, Color32, LayerId, RawInput, Rect, Vec2};
use glam::{DVec2, dvec2};
use glium::Surface;
use ironbird_world::elevation::Location;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::settings::View as Following;
use panel::Panel;

use crate::DisplayError;
use crate::config::Kind;
use crate::gl::{Gl, ShapePainter};
use crate::scene::Scene;
use crate::view::View;

const GREEN: Color32 = Color32::from_rgb(90, 255, 115);
const AMBER: Color32 = Color32::from_rgb(255, 190, 40);
const RED: Color32 = Color32::from_rgb(255, 60, 50);

/// Text heights.
const TINY: f64 = 0.026;
const SMALL: f64 = 0.033;
const LARGE: f64 = 0.048;

const PATCH: f64 = 0.24;
const WARNING_ROWS: u8 = 8;
const LABEL_RANGE_M: f64 = 20_000.0;
const MOST_LABELS: usize = 16;
const HELP: [&str; 2] = [
    "arrows stick   A D rudder   W S throttle   Home End trim   [ ] flaps   G gear   B brake",
    "V view   Tab next   P freeze   R reset   U HUD   L labels   T trails   F timing   H hide this",
];

/// What a window adds to its picture.
#[derive(Default)]
pub(crate) struct Extras {
    pub(crate) help: bool,
    /// Its frame rate and latency, in lines.
    pub(crate) timing: Vec<String>,
}

pub(crate) struct Overlay {
    context: egui::Context,
    shapes: ShapePainter,
    panel: Panel,
}

fn paint(
    context: &egui::Context,
    shapes: &mut ShapePainter,
    target: &mut impl Surface,
    mut compose: impl FnMut(&mut Canvas),
) -> Result<(), DisplayError> {
    let (width, height) = target.get_dimensions();
    let screen_rect =
        Some(Rect::from_min_size(Default::default(), Vec2::new(width as f32, height as f32)));
    let output = context.run(RawInput { screen_rect, ..RawInput::default() }, |context| {
        let mut canvas = Canvas::new(
            context.layer_painter(LayerId::background()),
            dvec2(width.into(), height.into()),
        );
        compose(&mut canvas);
        canvas.finish();
    });
    shapes.paint(target, context, output)
}

impl Overlay {
    pub(crate) fn new(gl: &Gl) -> Result<Self, DisplayError> {
        Ok(Self {
            context: egui::Context::default(),
            shapes: ShapePainter::new(gl)?,
            panel: Panel::default(),
        })
    }

    pub(crate) fn draw_notice(
        &mut self,
        target: &mut impl Surface,
        text: &str,
    ) -> Result<(), DisplayError> {
        paint(&self.context, &mut self.shapes, target, |canvas| {
            canvas.colour = AMBER;
            canvas.text(text, DVec2::ZERO, LARGE, Align2::CENTER_CENTER);
        })
    }

    pub(crate) fn draw(
        &mut self,
        target: &mut impl Surface,
        scene: &Scene<'_>,
        view: &View,
        extras: &Extras,
    ) -> Result<(), DisplayError> {
        let is_outside = scene.config.kind == Kind::Scene;
        let is_ahead = is_outside && scene.config.hud.unwrap_or(view.is_ahead);
        paint(&self.context, &mut self.shapes, target, |canvas| {
            if is_outside && scene.is_live {
                labels(canvas, scene, view);
            }
            // Old numbers must not look like live ones, so the HUD goes when the frames do.
            if let Some(entity) =
                scene.subject().filter(|_| is_ahead && scene.is_live && scene.camera.hud != 0)
            {
                head_up(canvas, scene, view, entity);
            }
            self.panel.draw(canvas, scene);
            banner(canvas, scene, is_ahead || !is_outside);
            if is_ahead {
                warnings(canvas, scene, view);
            }
            canvas.colour = Color32::WHITE;
            for (text, y) in HELP.into_iter().zip([0.095, 0.04]).filter(|_| extras.help && is_ahead)
            {
                canvas.text(text, dvec2(0.0, y - canvas.corner.y), TINY, Align2::CENTER_CENTER);
            }
            for (row, text) in
                (1_u8..).zip(&extras.timing).filter(|_| scene.camera.overlay != 0 && scene.is_live)
            {
                canvas.text(
                    text,
                    canvas.corner - dvec2(0.03, 0.05 * f64::from(row)),
                    TINY,
                    Align2::RIGHT_CENTER,
                );
            }
            patch(canvas, scene);
        })
    }
}

/// Over all else, so that a sensor sees nothing but it. It is red if there is no such property.
fn patch(canvas: &mut Canvas, scene: &Scene<'_>) {
    let Some(path) = &scene.staging.patch else { return };
    let value = scene.directory.find(path).ok().and_then(|property| scene.frame.value(property));
    let corners = [(0.0, 0.0), (0.0, 1.0), (1.0, 1.0), (1.0, 0.0)]
        .map(|own| DVec2::from(own) * PATCH - canvas.corner);
    canvas.fill(
        &corners,
        value.map_or(RED, |value| if value > 0.0 { Color32::WHITE } else { Color32::BLACK }),
    );
}

fn head_up(canvas: &mut Canvas, scene: &Scene<'_>, view: &View, entity: &EntityState) {
    canvas.colour = GREEN;
    canvas.text(
        entity.display_name.as_str(),
        canvas.share([0.0, 0.0]) + dvec2(0.05, -0.07),
        SMALL,
        Align2::LEFT_CENTER,
    );
    let following = scene.camera.view();
    if following == Following::Cockpit {
        hud::attitude(canvas, view, entity, view.dip_rad(&scene.world.terrain));
    }
    if matches!(following, Following::Cockpit | Following::Chase) {
        hud::heading(canvas, entity.pose().1.heading_deg());
        hud::readings(canvas, |name| scene.value(entity.id, name));
    }
}

/// Every channel says when it is stale. The rest is for those that the pilot looks at.
fn banner(canvas: &mut Canvas, scene: &Scene<'_>, is_watched: bool) {
    let is = |entity, name, value| is_watched && scene.value(entity, name) == Some(value);
    let followed = scene.camera.entity;
    let banners = [
        (!scene.is_live, RED, "STALE: NO FRAMES"),
        (is(followed, "external.stale", 1.0), RED, "STALE: NO FLIGHT MODEL"),
        (is(followed, "crashed", 1.0), RED, "CRASHED: PRESS R"),
        (is(followed, "diverged", 1.0), RED, "DIVERGED: PRESS R"),
        (is(EntityId::SIM, "cockpit.waiting", 1.0), AMBER, "FROZEN: SET THE COCKPIT"),
        (is(EntityId::SIM, "frozen", 1.0) && scene.camera.hud != 0, AMBER, "FROZEN"),
        (is(followed, "stall_warning", 1.0), RED, "STALL"),
        (is(followed, "engine.running", 0.0), AMBER, "ENGINE OUT"),
    ];
    if !scene.is_live && scene.config.kind == Kind::Scene {
        let corners =
            [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(|share| canvas.share(share));
        canvas.fill(&corners, Color32::from_black_alpha(150));
    }
    if let Some((_, colour, text)) = banners.into_iter().find(|banner| banner.0) {
        let y = if scene.config.kind == Kind::Scene { 0.65 } else { canvas.corner.y - 0.06 };
        canvas.colour = colour;
        canvas.text(text, dvec2(0.0, y), 0.065, Align2::CENTER_CENTER);
    }
}

fn warnings(canvas: &mut Canvas, scene: &Scene<'_>, view: &View) {
    let eye = Location::under(view.vertical.up_ecef);
    let tile = scene.world.surroundings.as_ref().and_then(|own| own.catalogue().missing_at(eye));
    let tile = tile.map(|name| format!("no elevation here: the tile {name} is missing"));
    let lines = tile.iter().chain(&scene.warnings).flat_map(|warning| warning.lines());
    canvas.colour = AMBER;
    for (row, line) in (0..WARNING_ROWS).zip(lines) {
        canvas.text(
            line,
            canvas.share([0.0, 0.0]) + dvec2(0.05, -0.16 - 0.065 * f64::from(row)),
            0.036,
            Align2::LEFT_CENTER,
        );
    }
}

/// At a few miles an aircraft is a dot, so the nearest carry their names, where those do not
/// overlap. A placeholder always names its file.
fn labels(canvas: &mut Canvas, scene: &Scene<'_>, view: &View) {
    let label = |entity| {
        let (entity, model): (&EntityState, _) = (entity, scene.world.model(entity));
        let (from_eye_m, is_followed) =
            (entity.position() - view.eye_ecef_m, entity.id == scene.camera.entity);
        let is_named =
            scene.camera.labels != 0 && !is_followed && from_eye_m.length() < LABEL_RANGE_M;
        let is_lacking =
            model.lacks.is_some() && !(is_followed && scene.camera.view() == Following::Cockpit);
        let point = view
            .project(from_eye_m)
            .filter(|_| (is_named || is_lacking) && view.faces(from_eye_m))?;
        let above = model.radius_m * 0.4 / from_eye_m.length() * view.focal_px / canvas.unit_px;
        Some((from_eye_m.length(), point * canvas.corner + DVec2::Y * above, entity, &model.lacks))
    };
    let mut labels: Vec<_> =
        scene.entities.iter().filter(|own| scene.staging.shows(own)).filter_map(label).collect();
    labels.sort_by(|one, other| one.0.total_cmp(&other.0));
    let mut taken: Vec<(DVec2, f64)> = Vec::new();
    for (range_m, point, entity, lacks) in labels.into_iter().take(4 * MOST_LABELS) {
        let text = match (lacks, range_m) {
            (Some(file), _) => format!("{}: cannot draw {file}", entity.display_name),
            (_, ..1000.0) => format!("{} {range_m:.0} m", entity.display_name),
            _ => format!("{} {:.1} km", entity.display_name, range_m / 1000.0),
        };
        let half_width = text.chars().count() as f64 * TINY * 0.45;
        let overlaps = |&(other, width): &(DVec2, f64)| {
            (other - point).abs().cmplt(dvec2(width + half_width, 0.05)).all()
        };
        if taken.len() < MOST_LABELS && !taken.iter().any(overlaps) {
            taken.push((point, half_width));
            canvas.colour = if lacks.is_some() { AMBER } else { Color32::WHITE };
            canvas.line(&[point + dvec2(0.0, 0.018), point + dvec2(0.0, 0.042)]);
            canvas.text(&text, point + dvec2(0.0, 0.07), TINY, Align2::CENTER_CENTER);
        }
    }
}
