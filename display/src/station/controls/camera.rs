//! The controls for the station's camera and for the channels' camera.

use egui::{DragValue, Ui};
use ironbird_world::settings::{Camera, View};

use super::context::ControlContext;

/// The camera that the controls act on.
#[derive(Clone, Copy, Default, PartialEq)]
enum Controlled {
    #[default]
    Station,
    Channels,
}

#[derive(Default)]
pub(super) struct CameraControls {
    controlled: Controlled,
}

impl CameraControls {
    pub(super) fn show(&mut self, ui: &mut Ui, context: &mut ControlContext<'_>) {
        let mut channels_camera = context.channels_camera;
        ui.horizontal(|ui| {
            ui.radio_value(&mut self.controlled, Controlled::Station, "This view");
            ui.radio_value(&mut self.controlled, Controlled::Channels, "Channels");
            if self.controlled == Controlled::Channels && ui.button("Follow selected").clicked() {
                channels_camera.entity = context.station_camera.entity;
            }
        });
        match self.controlled {
            Controlled::Station => edit_camera(ui, context.station_camera),
            Controlled::Channels => edit_camera(ui, &mut channels_camera),
        }
        if channels_camera != context.channels_camera {
            context.requests.write_camera(channels_camera);
        }
    }
}

fn edit_camera(ui: &mut Ui, camera: &mut Camera) {
    ui.horizontal_wrapped(|ui| {
        for &view in View::ALL {
            if ui.selectable_value(&mut camera.view, view as u32, view.name()).changed() {
                // A distance of 0 lets the new view choose one that suits it.
                camera.distance_m = 0.0;
            }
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
        ui.add(
            DragValue::new(&mut camera.distance_m)
                .range(0.0..=Camera::FARTHEST_M)
                .prefix("distance ")
                .custom_formatter(|distance_m, _| distance_text(distance_m)),
        );
    });
    ui.horizontal_wrapped(|ui| {
        edit_switch(ui, &mut camera.hud, "HUD");
        edit_switch(ui, &mut camera.labels, "labels");
        edit_switch(ui, &mut camera.trails, "trails");
    });
}

fn distance_text(distance_m: f64) -> String {
    if distance_m > 0.0 { format!("{distance_m:.0}") } else { "auto".into() }
}

fn edit_switch(ui: &mut Ui, switch: &mut u16, label: &str) {
    let mut is_on = *switch != 0;
    if ui.checkbox(&mut is_on, label).changed() {
        *switch = is_on.into();
    }
}
