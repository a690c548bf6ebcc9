//! Names the nearest entities, since at a few miles an aircraft is only a dot.

use glam::{DVec2, dvec2};
use ironbird_world::entity::EntityState;
use ironbird_world::settings::View;

use super::canvas::{Align, Canvas};
use super::colour::Colour;
use super::style::{THIN_LINE, TINY_TEXT};
use crate::scene::{Frustum, Scene};

const MAX_RANGE_M: f64 = 20_000.0;
const MAX_LABELS: usize = 16;
/// Labels that would overlap are left out, so more entities than labels are considered.
const MAX_CANDIDATES: usize = 4 * MAX_LABELS;
/// A label points to a spot this share of its entity's radius above the entity's centre.
const HEIGHT_IN_RADII: f64 = 0.4;
/// Half of the width of a character, in heights of a capital.
const CHARACTER_HALF_WIDTH: f64 = 0.45;
const LABEL_HEIGHT: f64 = 0.05;

struct Label<'a> {
    entity: &'a EntityState,
    range_m: f64,
    /// The spot on the canvas to which the label points.
    anchor: DVec2,
    /// The name of the entity's model file, if a placeholder is drawn in its place.
    failed_file_name: Option<&'a str>,
}

/// The room that a label has taken.
struct Footprint {
    anchor: DVec2,
    half_width: f64,
}

impl Footprint {
    fn overlaps(&self, other: &Self) -> bool {
        let apart = (self.anchor - other.anchor).abs();
        apart.x < self.half_width + other.half_width && apart.y < LABEL_HEIGHT
    }
}

/// Labels the nearest entities on a canvas of the full frame, where the labels do not overlap.
pub(super) fn draw(canvas: &mut Canvas<'_>, scene: &Scene<'_>, frustum: &Frustum) {
    let mut labels: Vec<_> = scene
        .entities
        .iter()
        .filter_map(|entity| Label::of(entity, scene, frustum, canvas))
        .collect();
    labels.sort_by(|one, other| one.range_m.total_cmp(&other.range_m));

    let mut footprints: Vec<Footprint> = Vec::new();
    for label in labels.iter().take(MAX_CANDIDATES) {
        let text = label.text();
        let footprint = Footprint {
            anchor: label.anchor,
            half_width: text.chars().count() as f64 * TINY_TEXT * CHARACTER_HALF_WIDTH,
        };
        if footprints.iter().any(|taken| taken.overlaps(&footprint)) {
            continue;
        }
        let colour = if label.failed_file_name.is_some() { Colour::AMBER } else { Colour::WHITE };
        canvas.line(
            &[label.anchor + dvec2(0.0, 0.018), label.anchor + dvec2(0.0, 0.042)],
            THIN_LINE,
            colour,
        );
        canvas.text(&text, label.anchor + dvec2(0.0, 0.07), TINY_TEXT, Align::Centre, colour);
        footprints.push(footprint);
        if footprints.len() == MAX_LABELS {
            break;
        }
    }
}

impl<'a> Label<'a> {
    /// Gives an entity's label, if it is in view and should have one. A placeholder always has one,
    /// so that it names its file.
    fn of(
        entity: &'a EntityState,
        scene: &'a Scene<'_>,
        frustum: &Frustum,
        canvas: &Canvas<'_>,
    ) -> Option<Self> {
        let from_eye_m = entity.position() - frustum.eye_ecef_m;
        if !scene.staging.shows(entity) || !frustum.contains_direction(from_eye_m) {
            return None;
        }
        let model = scene.assets.model(entity);
        let range_m = from_eye_m.length();
        let is_followed = entity.id == scene.camera.entity;
        let holds_the_eye = is_followed && scene.camera.view() == View::Cockpit;
        let wants_name = scene.camera.labels != 0 && !is_followed && range_m < MAX_RANGE_M;
        let shows_placeholder = model.failed_file_name.is_some() && !holds_the_eye;
        if !wants_name && !shows_placeholder {
            return None;
        }

        let centre = frustum.project(from_eye_m)? * canvas.frame_corner();
        let above =
            model.radius_m * HEIGHT_IN_RADII / range_m * frustum.focal_px / canvas.unit_px();
        Some(Self {
            entity,
            range_m,
            anchor: centre + DVec2::Y * above,
            failed_file_name: model.failed_file_name.as_deref(),
        })
    }

    fn text(&self) -> String {
        let name = &self.entity.display_name;
        match self.failed_file_name {
            Some(file) => format!("{name}: cannot draw {file}"),
            None if self.range_m < 1000.0 => format!("{name} {:.0} m", self.range_m),
            None => format!("{name}, {:.1} km", self.range_m / 1000.0),
        }
    }
}
