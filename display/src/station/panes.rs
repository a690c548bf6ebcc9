//! Lays out the station's three panes: the controls, the telemetry and the view.

use egui::{
    CentralPanel, Color32, Context, Frame, FullOutput, RawInput, Rect, ScrollArea, Sense,
    SidePanel, TopBottomPanel, Ui,
};
use glam::dvec2;
use ironbird_bus::{AttachError, BusName, Client, Health};
use ironbird_world::entity::EntityId;
use ironbird_world::settings::{Camera, Channel, Head, View};

use super::controls::{ControlContext, Controls};
use super::requests::{Requests, SnapshotFiles};
use super::telemetry::{StageLatency, Telemetry};
use crate::config::{ChannelConfig, Size};
use crate::error::DisplayError;
use crate::gl::{Gl, Offscreen, Sampling, Target};
use crate::instruments::overlay::WindowText;
use crate::options::Options;
use crate::output::renderer::Renderer;
use crate::scene::camera::{EyeOffset, dolly_by_wheel, orbit_by_drag};
use crate::scene::{ChannelSetup, Scene, SceneReader, attached_client};

const VIEW_FOV_DEG: f64 = 60.0;
/// egui turns a notch of the mouse's wheel into this many points.
const SCROLL_POINTS_PER_NOTCH: f32 = 40.0;
const MIN_VIEW_SIDE_PX: f32 = 2.0;

pub(super) struct Panes {
    gl: Gl,
    bus: BusName,
    client: Option<Client>,
    reader: SceneReader,
    /// The view is drawn as a channel that the scenario does not have.
    view_channel: ChannelSetup,
    renderer: Renderer,
    view_buffer: Option<Offscreen>,
    /// The station has a camera of its own, so that the operator can look about without moving the
    /// pilot's view. The camera's entity is the one that is selected.
    camera: Camera,
    requests: Requests,
    controls: Controls,
    telemetry: Telemetry,
}

impl Panes {
    pub(super) fn new(
        gl: &Gl,
        options: &Options,
        snapshots: SnapshotFiles,
    ) -> Result<Self, DisplayError> {
        Ok(Self {
            gl: gl.clone(),
            bus: options.bus.clone(),
            client: None,
            reader: SceneReader::new(&options.plugins.commands),
            view_channel: ChannelSetup {
                channel: Channel { fov_deg: VIEW_FOV_DEG, ..Channel::default() },
                config: ChannelConfig::default(),
            },
            renderer: Renderer::new(gl, options.detail, &options.plugins)?,
            view_buffer: None,
            camera: Camera { view: View::Orbit as u32, hud: 0, ..Camera::default() },
            requests: Requests::new(&options.bus, snapshots),
            controls: Controls::default(),
            telemetry: Telemetry::default(),
        })
    }

    /// Whether the bus is publishing frames. This looks for a backend even while nothing is drawn.
    pub(super) fn is_bus_live(&mut self) -> bool {
        attached_client(&mut self.client, &self.bus)
            .is_ok_and(|client| client.health() == Health::Live)
    }

    /// Draws the view on the target, and gives egui's layout of all the rest.
    pub(super) fn draw(
        &mut self,
        target: &mut Target<'_>,
        egui: &Context,
        input: RawInput,
    ) -> Result<FullOutput, DisplayError> {
        let client = match attached_client(&mut self.client, &self.bus) {
            Ok(client) => client,
            Err(AttachError::NoBackend(bus)) => {
                let text = format!(
                    "Waiting for bus `{bus}`. Start `ironbird run`, or `ironbird replay FILE --stay`."
                );
                return Ok(lay_out_notice(egui, input, &text));
            }
            Err(why) => return Ok(lay_out_notice(egui, input, &why.to_string())),
        };
        let latencies = StageLatency::read_all(client);
        let recording = client.setting();
        let mut scene = match self.reader.read(client, &self.view_channel, None) {
            Ok(scene) => scene,
            Err(why) => return Ok(lay_out_notice(egui, input, &why.to_string())),
        };

        // The view has the station's camera, which neither the pilot's head nor a command moves.
        self.camera.entity = valid_selection(&scene, self.camera.entity);
        let channels_camera = scene.camera;
        scene.camera = self.camera;
        scene.head = Head::default();
        scene.staging.eye_offset = EyeOffset::default();

        let mut view_px = Rect::NOTHING;
        let output = egui.run(input, |egui| {
            // The panes have no fill of their own, which a software renderer would pay for.
            let unfilled = Frame::NONE.inner_margin(8);
            SidePanel::right("controls")
                .frame(unfilled)
                .default_width(350.0)
                .min_width(200.0)
                .show(egui, |ui| {
                    show_status(ui, &scene, &mut self.requests);
                    let mut context = ControlContext {
                        scene: &scene,
                        requests: &mut self.requests,
                        station_camera: &mut self.camera,
                        channels_camera,
                        recording,
                    };
                    ScrollArea::both().auto_shrink(false).show(ui, |ui| {
                        ui.add_enabled_ui(scene.is_live, |ui| self.controls.show(ui, &mut context));
                    });
                });
            TopBottomPanel::bottom("telemetry")
                .frame(unfilled)
                .resizable(true)
                .default_height(330.0)
                .min_height(90.0)
                .show(egui, |ui| {
                    self.telemetry.show(ui, &scene, &latencies, &mut self.camera.entity);
                });
            CentralPanel::default().frame(Frame::NONE).show(egui, |ui| {
                view_px = reserve_view(ui, &scene, &mut self.camera) * egui.pixels_per_point();
            });
        });

        if view_px.size().min_elem() >= MIN_VIEW_SIDE_PX {
            let size = Size::new(view_px.width() as u32, view_px.height() as u32);
            let buffer =
                Offscreen::cached(&mut self.view_buffer, &self.gl, size, Sampling::Single)?;
            self.renderer.draw(&mut buffer.target()?, &scene, &WindowText::default())?;
            let bottom_px = target.size().height.saturating_sub(view_px.bottom() as u32);
            buffer.copy_to(target, view_px.left() as u32, bottom_px)?;
        }
        Ok(output)
    }
}

fn lay_out_notice(egui: &Context, input: RawInput, text: &str) -> FullOutput {
    egui.run(input, |egui| {
        CentralPanel::default().show(egui, |ui| ui.centered_and_justified(|ui| ui.heading(text)));
    })
}

/// Gives `selected` if it still exists, or else what the channels follow, or else the first entity.
fn valid_selection(scene: &Scene<'_>, selected: EntityId) -> EntityId {
    let exists =
        |id: EntityId| scene.frame.entity(id).is_some() || scene.swarms.name_of(id).is_some();
    if exists(selected) {
        selected
    } else if exists(scene.camera.entity) {
        scene.camera.entity
    } else {
        scene.entities.first().map(|entity| entity.id).unwrap_or_default()
    }
}

/// Says what came of the operator's last request, or that the frames have stopped.
fn show_status(ui: &mut Ui, scene: &Scene<'_>, requests: &mut Requests) {
    match requests.last_outcome() {
        _ if !scene.is_live => {
            ui.colored_label(Color32::LIGHT_RED, "STALE: the backend has stopped publishing")
        }
        Ok(done) => ui.colored_label(Color32::LIGHT_GREEN, done),
        Err(why) => ui.colored_label(Color32::LIGHT_RED, why),
    };
}

/// Takes all of `ui` for the view, and lets the mouse move the camera there. Gives the view's
/// rectangle.
fn reserve_view(ui: &mut Ui, scene: &Scene<'_>, camera: &mut Camera) -> Rect {
    let view = ui.allocate_rect(ui.max_rect(), Sense::drag());
    let drag = view.drag_delta();
    orbit_by_drag(camera, dvec2(drag.x.into(), drag.y.into()));
    let notches = ui.input(|input| input.raw_scroll_delta.y) / SCROLL_POINTS_PER_NOTCH;
    if view.hovered() && notches != 0.0 {
        dolly_by_wheel(camera, notches.into(), scene.subject_radius_m());
    }
    view.rect
}
