//! The controls for snapshots and for recording.

use egui::{Button, Label, TextEdit, Ui};
use ironbird_world::message::{Message, StartRecording, StopRecording};
use serde_json::json;

use super::context::ControlContext;

const FILE_FIELD_WIDTH: f32 = 170.0;

pub(super) struct FileControls {
    snapshot_file: String,
    recording_file: String,
}

impl Default for FileControls {
    fn default() -> Self {
        Self { snapshot_file: "snapshot.json".into(), recording_file: "flight.mcap".into() }
    }
}

impl FileControls {
    pub(super) fn show(&mut self, ui: &mut Ui, context: &mut ControlContext<'_>) {
        ui.horizontal(|ui| {
            ui.add(TextEdit::singleline(&mut self.snapshot_file).desired_width(FILE_FIELD_WIDTH));
            if ui.button("Save").clicked() {
                context.requests.save_snapshot(&self.snapshot_file);
            }
            if ui.button("Restore").clicked() {
                context.requests.restore_snapshot(&self.snapshot_file);
            }
        });
        let is_recording = !context.recording.file.as_str().is_empty();
        ui.horizontal(|ui| {
            ui.add_enabled(
                !is_recording,
                TextEdit::singleline(&mut self.recording_file).desired_width(FILE_FIELD_WIDTH),
            );
            if ui.add_enabled(!is_recording, Button::new("Record")).clicked() {
                // The name is sent as it was typed, since the backend may be on another host.
                context
                    .requests
                    .send(StartRecording::NAME, json!({ "file": self.recording_file.trim() }));
            }
            if ui.add_enabled(is_recording, Button::new("Stop")).clicked() {
                context.requests.send(StopRecording::NAME, json!({}));
            }
        });
        ui.add(Label::new(context.recording.last_result.as_str()).wrap());
    }
}
