//! The operator's controls. Each shows what the bus says, and asks the bus for a change.

use egui::{CollapsingHeader, DragValue, Grid, Slider, TextEdit, Ui};
use glam::DVec2;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::{Message, SetApproach, SetLocation, StartRecording, StopRecording};
use ironbird_world::property::pose_values;
use ironbird_world::settings::{Camera, RecordingStatus, View};
use ironbird_world::wgs84::Geodetic;
use serde_json::json;

use super::errands::Errands;
use crate::airfield;
use crate::scene::Scene;

/// Each property of the simulation with its label, the most that its slider reaches, and its decimals.
const WEATHER: [(&str, &str, f64, usize); 8] = [
    ("sky.time_h", "time, h", 24.0, 1),
    ("sky.visibility_m", "visibility, m", 200e3, 0),
    ("sky.cloud_cover", "cloud cover", 1.0, 2),
    ("sky.cloud_base_m", "cloud base, m", 6000.0, 0),
    ("wind.from_deg", "wind from, °", 360.0, 0),
    ("wind.speed_mps", "wind, m/s", 30.0, 1),
    ("wind.gust_mps", "gusts, m/s", 15.0, 1),
    ("wind.turbulence_mps", "turbulence, m/s", 5.0, 1),
];

/// The fields of a reposition, each with its label, how fast a drag changes it, and its decimals.
const PLACE: [(&str, &str, f64, usize); 5] = [
    ("latitude_deg", "latitude", 1e-3, 5),
    ("longitude_deg", "longitude", 1e-3, 5),
    ("altitude_m", "altitude, m", 5.0, 0),
    ("heading_deg", "heading, °", 0.5, 0),
    ("airspeed_mps", "airspeed, m/s", 0.2, 1),
];

/// What the controls work on.
pub(super) struct Room<'a> {
    /// Its camera's entity is the selected one.
    pub(super) scene: &'a Scene<'a>,
    pub(super) errands: &'a mut Errands,
    pub(super) own: &'a mut Camera,
    pub(super) channels: Camera,
    pub(super) recording: RecordingStatus,
}

pub(super) struct Controls {
    /// In the order of [`PLACE`], with the entity that they were taken from.
    place: ([f64; 5], EntityId),
    snapshot_file: String,
    recording_file: String,
    moves_channels: bool,
}

impl Default for Controls {
    fn default() -> Self {
        Self {
            place: Default::default(),
            snapshot_file: "snapshot.json".into(),
            recording_file: "flight.mcap".into(),
            moves_channels: false,
        }
    }
}

impl Room<'_> {
    /// For a property of the simulation, if it has that.
    fn slider(&mut self, ui: &mut Ui, (name, label, most, decimals): (&str, &str, f64, usize)) {
        let property = self.scene.directory.of(EntityId::SIM, name);
        let Some((property, mut value)) = property.zip(self.scene.sim(name)) else { return };
        let (least, most) = (property.info.min, most.min(property.info.max));
        let slider = Slider::new(&mut value, least..=most)
            .logarithmic(least > 0.0)
            .clamping(egui::SliderClamping::Never);
        let slider = slider
            .custom_formatter(move |value, _| format!("{value:.decimals$}"))
            .update_while_editing(false);
        if ui.add(slider.text(label)).changed() {
            self.errands.set(&property.path, value.clamp(least, property.info.max));
        }
    }

    fn running(&mut self, ui: &mut Ui) {
        let is_frozen = self.scene.sim("frozen") == Some(1.0);
        ui.horizontal(|ui| {
            for (label, freezes) in [("Start", false), ("Freeze", true)] {
                ui.add(egui::Button::new(label).selected(is_frozen == freezes))
                    .clicked()
                    .then(|| self.errands.set("sim.frozen", freezes));
            }
            ui.button("Step").clicked().then(|| self.errands.set("sim.step", 1));
            ui.button("Reset").clicked().then(|| self.errands.set("sim.reset", true));
            ui.monospace(format!("{:.2} s", self.scene.sim("time_s").unwrap_or(0.0)));
        });
    }

    fn replay(&mut self, ui: &mut Ui, duration_s: f64) {
        self.slider(ui, ("replay.position_s", &format!("of {duration_s:.1} s"), duration_s, 2));
        self.slider(ui, ("replay.speed", "speed", 100.0, 2));
        ui.horizontal(|ui| {
            let mut loops = self.scene.sim("replay.loop") == Some(1.0);
            ui.checkbox(&mut loops, "Loop")
                .changed()
                .then(|| self.errands.set("sim.replay.loop", loops));
            ui.button("Take over")
                .clicked()
                .then(|| self.errands.set("sim.replay.take_over", true));
        });
    }

    fn failures(&mut self, ui: &mut Ui) {
        ui.horizontal_wrapped(|ui| {
            for property in self.scene.directory.all_of(self.scene.camera.entity) {
                let Some(name) = property.info.name.as_str().strip_prefix("failures.") else {
                    continue;
                };
                let mut has_failed = self.scene.frame.value(property) == Some(1.0);
                ui.checkbox(&mut has_failed, name.replace('_', " "))
                    .changed()
                    .then(|| self.errands.set(&property.path, has_failed));
            }
        });
    }
}

fn camera_keys(ui: &mut Ui, camera: &mut Camera) {
    ui.horizontal_wrapped(|ui| {
        for &view in View::ALL {
            ui.selectable_value(&mut camera.view, view as u32, view.name())
                .changed()
                .then(|| camera.distance_m = 0.0);
        }
    });
    ui.horizontal_wrapped(|ui| {
        ui.add(
            DragValue::new(&mut camera.azimuth_deg)
                .range(-360.0..=360.0)
                .prefix("azimuth ")
                .max_decimals(0),
        );
        ui.add(
            DragValue::new(&mut camera.elevation_deg)
                .range(-90.0..=90.0)
                .prefix("elevation ")
                .max_decimals(0),
        );
        let distance = DragValue::new(&mut camera.distance_m)
            .range(0.0..=Camera::FARTHEST_M)
            .prefix("distance ");
        ui.add(distance.custom_formatter(|distance_m, _| {
            if distance_m > 0.0 { format!("{distance_m:.0}") } else { "auto".into() }
        }));
    });
    ui.horizontal_wrapped(|ui| {
        for (switch, label) in [
            (&mut camera.hud, "HUD"),
            (&mut camera.labels, "labels"),
            (&mut camera.trails, "trails"),
        ] {
            let mut is_on = *switch != 0;
            ui.checkbox(&mut is_on, label).changed().then(|| *switch = is_on.into());
        }
    });
}

impl Controls {
    fn reposition(&mut self, ui: &mut Ui, room: &mut Room<'_>, entity: &EntityState) {
        let ([latitude_deg, longitude_deg, altitude_m, heading_deg, ..], terrain) =
            (pose_values(entity), &room.scene.world.terrain);
        let here = [
            latitude_deg,
            longitude_deg,
            altitude_m,
            heading_deg,
            room.scene.value(entity.id, "airspeed_mps").unwrap_or(0.0),
        ];
        if self.place.1 != entity.id {
            self.place = (here, entity.id);
        }
        Grid::new("place").show(ui, |ui| {
            for (column, (value, (_, label, speed, decimals))) in
                self.place.0.iter_mut().zip(PLACE).enumerate()
            {
                ui.label(label);
                ui.add(DragValue::new(value).speed(speed).fixed_decimals(decimals));
                (column % 2 == 1).then(|| ui.end_row());
            }
        });
        let runway = terrain.site().runway;
        let on_centreline = |past_m: f64, height_m| {
            let place = Geodetic::from_ecef(airfield::point_ecef_m(
                terrain,
                DVec2::X * (past_m - runway.length_m / 2.0),
                height_m,
            ));
            [
                place.latitude_rad.to_degrees(),
                place.longitude_rad.to_degrees(),
                place.altitude_m,
                runway.heading_deg,
            ]
        };
        let mut ask = |values: &[f64], on_ground: bool| {
            let mut fields = json!({ "entity": entity.id.0, "on_ground": on_ground });
            // An aircraft that is given no speed keeps its own.
            let given = PLACE.iter().zip(values).filter(|&(key, &value)| match key.0 {
                "airspeed_mps" => value > 0.5,
                name => !(on_ground && name == "altitude_m"),
            });
            given.for_each(|(key, value)| fields[key.0] = json!(value));
            room.errands.send(SetLocation::NAME, fields);
        };
        let mut is_to_final = false;
        ui.horizontal_wrapped(|ui| {
            ui.button("Move").clicked().then(|| ask(&self.place.0, false));
            ui.button("Read place")
                .on_hover_text("Fills these in from where it is now")
                .clicked()
                .then(|| self.place.0 = here);
            ui.button("To runway").clicked().then(|| ask(&on_centreline(30.0, 0.0), true));
            let hint =
                "Three miles out on the PAPI's slope, at approach speed with gear and flaps down";
            is_to_final = ui.button("To final").on_hover_text(hint).clicked();
        });
        if is_to_final {
            room.errands.send(SetApproach::NAME, json!({ "entity": entity.id.0 }));
        }
    }

    fn files(&mut self, ui: &mut Ui, room: &mut Room<'_>) {
        ui.horizontal(|ui| {
            ui.add(TextEdit::singleline(&mut self.snapshot_file).desired_width(170.0));
            ui.button("Save").clicked().then(|| room.errands.snapshot(&self.snapshot_file, true));
            ui.button("Restore")
                .clicked()
                .then(|| room.errands.snapshot(&self.snapshot_file, false));
        });
        let RecordingStatus { file, news } = room.recording;
        ui.horizontal(|ui| {
            let is_idle = file.as_str().is_empty();
            ui.add_enabled(
                is_idle,
                TextEdit::singleline(&mut self.recording_file).desired_width(170.0),
            );
            if ui.add_enabled(is_idle, egui::Button::new("Record")).clicked() {
                // As it was typed: the backend may be on another host.
                room.errands
                    .send(StartRecording::NAME, json!({ "file": self.recording_file.trim() }));
            }
            ui.add_enabled(!is_idle, egui::Button::new("Stop"))
                .clicked()
                .then(|| room.errands.send(StopRecording::NAME, json!({})));
        });
        ui.add(egui::Label::new(news.as_str()).wrap());
    }

    fn camera(&mut self, ui: &mut Ui, room: &mut Room<'_>) {
        let mut camera = room.channels;
        ui.horizontal(|ui| {
            ui.radio_value(&mut self.moves_channels, false, "This view");
            ui.radio_value(&mut self.moves_channels, true, "Channels");
            if self.moves_channels && ui.button("Follow selected").clicked() {
                camera.entity = room.own.entity;
            }
        });
        camera_keys(ui, if self.moves_channels { &mut camera } else { room.own });
        if camera != room.channels {
            room.errands.run(move |client| {
                client.write_setting(&camera).map(|()| String::new()).map_err(|why| why.to_string())
            });
        }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, mut room: Room<'_>) {
        fn section(ui: &mut Ui, title: &str, contents: impl FnOnce(&mut Ui)) {
            CollapsingHeader::new(egui::RichText::new(title).strong())
                .default_open(true)
                .show_unindented(ui, contents);
            ui.add_space(5.0);
        }
        let (scene, room) = (room.scene, &mut room);
        ui.spacing_mut().slider_width = (ui.available_width() - 185.0).max(60.0);
        section(ui, "Simulation", |ui| room.running(ui));
        if let Some(duration_s) = scene.sim("replay.duration_s") {
            section(ui, "Replay", |ui| room.replay(ui, duration_s));
            return section(ui, "Camera", |ui| self.camera(ui, room));
        }
        for look in &scene.world.scenery.formations {
            section(ui, &look.section, |ui| super::formations::show(ui, room, look));
        }
        section(ui, "Camera", |ui| self.camera(ui, room));
        if let Some(entity) = scene.subject() {
            section(ui, "Reposition", |ui| self.reposition(ui, room, entity));
            section(ui, "Failures", |ui| room.failures(ui));
        }
        section(ui, "Weather", |ui| {
            WEATHER.into_iter().for_each(|setting| room.slider(ui, setting))
        });
        section(ui, "Snapshots and recording", |ui| self.files(ui, room));
    }
}
