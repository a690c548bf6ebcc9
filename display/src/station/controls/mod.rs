//! The station's pane of controls. Each control shows what the bus says, and asks the bus for a
//! change.

mod camera;
mod context;
mod files;
mod formations;
mod reposition;
mod simulation;

use camera::CameraControls;
pub(super) use context::ControlContext;
use egui::{CollapsingHeader, RichText, Ui};
use files::FileControls;
use reposition::RepositionControls;

/// The width that a slider leaves for its value and its label.
const SLIDER_TEXT_WIDTH: f32 = 185.0;
const MIN_SLIDER_WIDTH: f32 = 60.0;

/// The sections that remember something between redraws.
#[derive(Default)]
pub(super) struct Controls {
    camera: CameraControls,
    reposition: RepositionControls,
    files: FileControls,
}

impl Controls {
    pub(super) fn show(&mut self, ui: &mut Ui, context: &mut ControlContext<'_>) {
        let scene = context.scene;
        ui.spacing_mut().slider_width =
            (ui.available_width() - SLIDER_TEXT_WIDTH).max(MIN_SLIDER_WIDTH);
        section(ui, "Simulation", |ui| simulation::show_run_controls(ui, context));

        // In a replay nothing can be changed but the playback and the camera.
        if let Some(duration_s) = scene.sim_value("replay.duration_s") {
            section(ui, "Replay", |ui| simulation::show_replay_controls(ui, context, duration_s));
            section(ui, "Camera", |ui| self.camera.show(ui, context));
            return;
        }

        for formation in &scene.assets.scenery.formations {
            section(ui, &formation.section, |ui| formations::show(ui, context, formation));
        }
        section(ui, "Camera", |ui| self.camera.show(ui, context));
        if let Some(entity) = scene.followed_entity() {
            section(ui, "Reposition", |ui| self.reposition.show(ui, context, entity));
            section(ui, "Failures", |ui| simulation::show_failures(ui, context));
        }
        section(ui, "Weather", |ui| simulation::show_weather(ui, context));
        section(ui, "Snapshots and recording", |ui| self.files.show(ui, context));
    }
}

fn section(ui: &mut Ui, title: &str, contents: impl FnOnce(&mut Ui)) {
    CollapsingHeader::new(RichText::new(title).strong())
        .default_open(true)
        .show_unindented(ui, contents);
    ui.add_space(5.0);
}
