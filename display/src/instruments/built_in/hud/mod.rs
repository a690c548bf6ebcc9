//! The head-up display: the symbols over the view by which a pilot flies the followed entity.

mod conformal;
pub(super) mod line;
mod pen;
mod status;
mod tapes;

use glam::dvec2;
use ironbird_world::settings::View;
use pen::HudPen;

use crate::instruments::api::{Align, Canvas, Instrument, Layout, Readings};

pub(super) struct Hud;

impl Instrument for Hud {
    fn layout() -> Layout {
        Layout::FullFrame
    }

    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        if !readings.is_hud_on() {
            return;
        }
        // Old numbers must not look like live ones, so the whole HUD goes when the frames stop.
        let Some(entity) = readings.followed_entity() else { return };

        let top_left = canvas.frame_corner() * dvec2(-1.0, 1.0);
        let mut pen = HudPen { canvas };
        pen.small_text(entity.display_name.as_str(), top_left + dvec2(0.05, -0.07), Align::Left);

        let view = readings.camera_view();
        if view == View::Cockpit {
            conformal::draw(&mut pen, readings, entity);
        }
        if matches!(view, View::Cockpit | View::Chase) {
            let (_, attitude) = entity.pose();
            tapes::draw_heading(&mut pen, attitude.heading_deg());
            status::draw_captions(&mut pen, readings);
            tapes::draw_speed(&mut pen, readings);
            tapes::draw_altitude(&mut pen, readings);
            status::draw_controls(&mut pen, readings);
        }
    }
}
