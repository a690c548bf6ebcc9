//! What a channel says about the run itself: banners, warnings, help, timing and the corner patch.
//! Each function takes a canvas of the full frame.

use glam::{DVec2, dvec2};
use ironbird_world::elevation::Location;
use ironbird_world::entity::EntityId;

use super::canvas::{Align, Canvas};
use super::colour::Colour;
use super::style::TINY_TEXT;
use crate::config::ChannelKind;
use crate::scene::{Frustum, Scene};

const BANNER_TEXT: f64 = 0.065;
const WARNING_TEXT: f64 = 0.036;
const MAX_WARNING_LINES: u8 = 8;
const PATCH_SIDE: f64 = 0.24;
const STALE_DIMMING: Colour = Colour::shade(150);

const FLIGHT_KEYS: &str =
    "arrows stick   A D rudder   W S throttle   Home End trim   [ ] flaps   G gear   B brake";
const ENGINE_KEYS: &str =
    "1 2 propeller   3 4 mixture   5 master   6 fuel   7 pump   8 9 key   Z X rudder trim   . park";
const DISPLAY_KEYS: &str =
    "V view   Tab next   P freeze   R reset   U HUD   L labels   T trails   F timing   H hide this";

/// Dims the outside world, and says that the frames have stopped.
pub(super) fn draw_stale_banner(canvas: &mut Canvas<'_>, scene: &Scene<'_>) {
    if scene.config.kind == ChannelKind::Scene {
        let DVec2 { x, y } = canvas.frame_corner();
        canvas.polygon(&[[-x, y], [x, y], [x, -y], [-x, -y]], STALE_DIMMING);
    }
    draw_banner(canvas, scene, "STALE: NO FRAMES", Colour::RED);
}

/// Shows the most urgent thing that the pilot must know of the flight, if there is any.
pub(super) fn draw_flight_banner(canvas: &mut Canvas<'_>, scene: &Scene<'_>) {
    let followed = scene.camera.entity;
    let is_set = |entity, name| scene.value(entity, name) == Some(1.0);
    let mut show = |text, colour| draw_banner(canvas, scene, text, colour);
    if is_set(followed, "external.stale") {
        show("STALE: NO FLIGHT MODEL", Colour::RED);
    } else if is_set(followed, "crashed") {
        show("CRASHED: PRESS R", Colour::RED);
    } else if is_set(followed, "diverged") {
        show("DIVERGED: PRESS R", Colour::RED);
    } else if is_set(EntityId::SIM, "cockpit.waiting") {
        show("FROZEN: SET THE COCKPIT", Colour::AMBER);
    } else if is_set(EntityId::SIM, "frozen") && scene.camera.hud != 0 {
        show("FROZEN", Colour::AMBER);
    } else if is_set(followed, "stall_warning") {
        show("STALL", Colour::RED);
    } else if scene.value(followed, "engine.running") == Some(0.0) && !is_shut_down(scene) {
        show("ENGINE OUT", Colour::AMBER);
    }
}

/// Whether the followed aeroplane stands on the ground with its key off or its mixture cut off.
fn is_shut_down(scene: &Scene<'_>) -> bool {
    let value = |name| scene.value(scene.camera.entity, name);
    let is_switched_off =
        value("switches.magnetos") == Some(0.0) || value("controls.mixture") == Some(0.0);
    is_switched_off && value("on_ground") == Some(1.0)
}

/// A banner goes under the HUD's heading tape, or above the dials of an instrument channel.
fn draw_banner(canvas: &mut Canvas<'_>, scene: &Scene<'_>, text: &str, colour: Colour) {
    let y = match scene.config.kind {
        ChannelKind::Scene => 0.65,
        ChannelKind::Instruments => canvas.frame_corner().y - 0.06,
    };
    canvas.text(text, [0.0, y], BANNER_TEXT, Align::Centre, colour);
}

/// Lists the warnings at the top left. The first says if the elevation under the eye is missing.
pub(super) fn draw_warnings(canvas: &mut Canvas<'_>, scene: &Scene<'_>, frustum: &Frustum) {
    let mut missing_tile = None;
    if let Some(elevation) = &scene.assets.elevation
        && let Some(name) =
            elevation.tile_index().missing_at(Location::under(frustum.eye_vertical.up_ecef))
    {
        missing_tile = Some(format!("no elevation here: the tile {name} is missing"));
    }
    let top_left = canvas.frame_corner() * dvec2(-1.0, 1.0);
    let lines = missing_tile.iter().chain(&scene.warnings).flat_map(|warning| warning.lines());
    for (row, line) in (0..MAX_WARNING_LINES).zip(lines) {
        let anchor = top_left + dvec2(0.05, -0.16 - 0.065 * f64::from(row));
        canvas.text(line, anchor, WARNING_TEXT, Align::Left, Colour::AMBER);
    }
}

/// Lists the keys along the bottom.
pub(super) fn draw_help(canvas: &mut Canvas<'_>) {
    let bottom = -canvas.frame_corner().y;
    canvas.text(FLIGHT_KEYS, [0.0, bottom + 0.13], TINY_TEXT, Align::Centre, Colour::WHITE);
    canvas.text(ENGINE_KEYS, [0.0, bottom + 0.08], TINY_TEXT, Align::Centre, Colour::WHITE);
    canvas.text(DISPLAY_KEYS, [0.0, bottom + 0.03], TINY_TEXT, Align::Centre, Colour::WHITE);
}

/// Shows the frame rate and the latency at the top right.
pub(super) fn draw_timing(canvas: &mut Canvas<'_>, lines: &[String]) {
    for (row, line) in (1_u8..).zip(lines) {
        let anchor = canvas.frame_corner() - dvec2(0.03, 0.05 * f64::from(row));
        canvas.text(line, anchor, TINY_TEXT, Align::Right, Colour::WHITE);
    }
}

/// Draws the square at the bottom left by which a light sensor times the display, if a command has
/// asked for it. It is white while its property is above 0, and red if there is no such property.
pub(super) fn draw_patch(canvas: &mut Canvas<'_>, scene: &Scene<'_>) {
    let Some(path) = &scene.staging.patch_property else { return };
    let colour =
        match scene.directory.find(path).ok().and_then(|property| scene.frame.value(property)) {
            Some(value) if value > 0.0 => Colour::WHITE,
            Some(_) => Colour::BLACK,
            None => Colour::RED,
        };
    let bottom_left = -canvas.frame_corner();
    let corners = [DVec2::ZERO, DVec2::Y, DVec2::ONE, DVec2::X]
        .map(|corner| bottom_left + corner * PATCH_SIDE);
    canvas.polygon(&corners, colour);
}
