//! The controls that write properties: freezing and stepping, a replay's playback, failures and
//! weather.

use egui::{Button, ScrollArea, Slider, SliderClamping, Ui};
use ironbird_world::entity::EntityId;

use super::context::ControlContext;

/// A slider for one of the simulation's properties.
struct PropertySlider<'a> {
    /// The name of the property below `sim`.
    property: &'a str,
    label: &'a str,
    /// The value at the slider's right end. A greater one can be typed, up to the property's limit.
    max: f64,
    decimals: usize,
}

const WEATHER_SLIDERS: [PropertySlider<'static>; 10] = [
    PropertySlider { property: "sky.time_h", label: "time, h", max: 24.0, decimals: 1 },
    PropertySlider {
        property: "sky.visibility_m",
        label: "visibility, m",
        max: 200e3,
        decimals: 0,
    },
    PropertySlider { property: "sky.cloud_cover", label: "cloud cover", max: 1.0, decimals: 2 },
    PropertySlider {
        property: "sky.cloud_base_m",
        label: "cloud base, m",
        max: 6000.0,
        decimals: 0,
    },
    PropertySlider { property: "wind.from_deg", label: "wind from, °", max: 360.0, decimals: 0 },
    PropertySlider { property: "wind.speed_mps", label: "wind, m/s", max: 30.0, decimals: 1 },
    PropertySlider { property: "wind.gust_mps", label: "gusts, m/s", max: 15.0, decimals: 1 },
    PropertySlider {
        property: "wind.turbulence_mps",
        label: "turbulence, m/s",
        max: 5.0,
        decimals: 1,
    },
    PropertySlider {
        property: "atmosphere.temperature_degc",
        label: "sea level, °C",
        max: 50.0,
        decimals: 0,
    },
    PropertySlider {
        property: "atmosphere.pressure_pa",
        label: "sea level, Pa",
        max: 110e3,
        decimals: 0,
    },
];
/// An aeroplane with systems has dozens of failures, which scroll within this height.
const FAILURES_HEIGHT: f32 = 64.0;

impl PropertySlider<'_> {
    /// Shows the slider, if the simulation has its property.
    fn show(&self, ui: &mut Ui, context: &mut ControlContext<'_>) {
        let Some(property) = context.scene.directory.of(EntityId::SIM, self.property) else {
            return;
        };
        let Some(mut value) = context.scene.frame.value(property) else { return };
        let limits = &property.info;
        let decimals = self.decimals;
        let slider = Slider::new(&mut value, limits.min..=self.max.min(limits.max))
            .logarithmic(limits.min > 0.0)
            .clamping(SliderClamping::Never)
            .custom_formatter(move |value, _| format!("{value:.decimals$}"))
            .update_while_editing(false)
            .text(self.label);
        if ui.add(slider).changed() {
            context.requests.set(&property.path, value.clamp(limits.min, limits.max));
        }
    }
}

pub(super) fn show_run_controls(ui: &mut Ui, context: &mut ControlContext<'_>) {
    let is_frozen = context.scene.sim_value("frozen") == Some(1.0);
    ui.horizontal(|ui| {
        if ui.add(Button::new("Start").selected(!is_frozen)).clicked() {
            context.requests.set("sim.frozen", false);
        }
        if ui.add(Button::new("Freeze").selected(is_frozen)).clicked() {
            context.requests.set("sim.frozen", true);
        }
        if ui.button("Step").clicked() {
            context.requests.set("sim.step", 1);
        }
        if ui.button("Reset").clicked() {
            context.requests.set("sim.reset", true);
        }
        ui.monospace(format!("{:.2} s", context.scene.time_s()));
    });
}

pub(super) fn show_replay_controls(ui: &mut Ui, context: &mut ControlContext<'_>, duration_s: f64) {
    let timeline_label = format!("of {duration_s:.1} s");
    PropertySlider {
        property: "replay.position_s",
        label: &timeline_label,
        max: duration_s,
        decimals: 2,
    }
    .show(ui, context);
    PropertySlider { property: "replay.speed", label: "speed", max: 100.0, decimals: 2 }
        .show(ui, context);
    ui.horizontal(|ui| {
        let mut loops = context.scene.sim_value("replay.loop") == Some(1.0);
        if ui.checkbox(&mut loops, "Loop").changed() {
            context.requests.set("sim.replay.loop", loops);
        }
        if ui.button("Take over").clicked() {
            context.requests.set("sim.replay.take_over", true);
        }
    });
}

/// Shows a check box for each `failures.*` property of the selected entity.
pub(super) fn show_failures(ui: &mut Ui, context: &mut ControlContext<'_>) {
    let area = ScrollArea::vertical().id_salt("failures").max_height(FAILURES_HEIGHT);
    area.show(ui, |ui| show_failure_boxes(ui, context));
}

fn show_failure_boxes(ui: &mut Ui, context: &mut ControlContext<'_>) {
    let scene = context.scene;
    // Short circuits are many and seldom wanted, so they come last.
    let mut properties: Vec<_> = scene.directory.all_of(scene.camera.entity).iter().collect();
    properties.sort_by_key(|property| property.path.ends_with("_short"));
    ui.horizontal_wrapped(|ui| {
        for property in properties {
            let Some(name) = property.info.name.as_str().strip_prefix("failures.") else {
                continue;
            };
            let mut has_failed = scene.frame.value(property) == Some(1.0);
            if ui.checkbox(&mut has_failed, name.replace(['_', '.'], " ")).changed() {
                context.requests.set(&property.path, has_failed);
            }
        }
    });
}

pub(super) fn show_weather(ui: &mut Ui, context: &mut ControlContext<'_>) {
    for slider in &WEATHER_SLIDERS {
        slider.show(ui, context);
    }
}
