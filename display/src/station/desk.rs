//! The station's three panes.

use egui::{
    CentralPanel, Color32, Frame, FullOutput, RawInput, Rect, ScrollArea, Sense, SidePanel,
    TopBottomPanel,
};
use glium::Surface;
use ironbird_bus::{AttachError, BusName, Client, Health};
use ironbird_world::entity::EntityId;
use ironbird_world::settings::{Camera, Channel, View};
use ironbird_world::stage::Stage;

use super::controls::{Controls, Room};
use super::errands::{Errands, SnapshotFiles};
use super::telemetry::Telemetry;
use crate::config::ChannelConfig;
use crate::gl::{Gl, Offscreen};
use crate::overlay::Extras;
use crate::renderer::Renderer;
use crate::watcher::Watcher;
use crate::{DisplayError, Options, Size, eye};

const FOV_DEG: f64 = 60.0;

pub(super) struct Desk {
    gl: Gl,
    bus: BusName,
    client: Option<Client>,
    watcher: Watcher,
    renderer: Renderer,
    picture: Option<Offscreen>,
    /// Its own, so that the operator can look about without moving the pilot's view. Its entity is
    /// the one that is selected.
    camera: Camera,
    errands: Errands,
    controls: Controls,
    telemetry: Telemetry,
}

impl Desk {
    pub(super) fn new(
        gl: &Gl,
        options: &Options,
        snapshots: SnapshotFiles,
    ) -> Result<Self, DisplayError> {
        Ok(Self {
            gl: gl.clone(),
            bus: options.bus.clone(),
            client: None,
            watcher: Watcher::new(&options.commands),
            renderer: Renderer::new(gl, options.detail)?,
            picture: None,
            camera: Camera { view: View::Orbit as u32, hud: 0, ..Camera::default() },
            errands: Errands::new(&options.bus, snapshots),
            controls: Controls::default(),
            telemetry: Telemetry::default(),
        })
    }

    /// The client that it has, or a new one if that one's backend has gone.
    fn take_client(&mut self) -> Result<Client, AttachError> {
        let kept = self.client.take().filter(|client| client.health() != Health::Gone);
        kept.map_or_else(|| Client::attach(&self.bus), Ok)
    }

    /// Whether its bus is publishing frames. It looks for a backend even while nothing is drawn.
    pub(super) fn is_live(&mut self) -> bool {
        self.client = self.take_client().ok();
        self.client.as_ref().is_some_and(|client| client.health() == Health::Live)
    }

    /// Draws the view, and lays out the rest.
    pub(super) fn draw(
        &mut self,
        target: &mut impl Surface,
        egui: &egui::Context,
        input: RawInput,
    ) -> Result<FullOutput, DisplayError> {
        let attached = self.take_client();
        let notice = |text: String| {
            egui.run(input.clone(), |egui| {
                CentralPanel::default()
                    .show(egui, |ui| ui.centered_and_justified(|ui| ui.heading(&text)));
            })
        };
        let client = match attached {
            Ok(client) => self.client.insert(client),
            Err(AttachError::NoBackend(bus)) => {
                return Ok(notice(format!(
                    "Waiting for bus `{bus}`. Start `ironbird run`, or `ironbird replay FILE --stay`."
                )));
            }
            Err(why) => return Ok(notice(why.to_string())),
        };
        let latencies: Vec<_> =
            Stage::ALL.iter().map(|&stage| (stage, client.latency(stage))).collect();
        let (recording, config) = (client.setting(), ChannelConfig::default());
        let mut scene = match self.watcher.scene(
            client,
            (Channel { fov_deg: FOV_DEG, ..Channel::default() }, &config),
            None,
        ) {
            Ok(scene) => scene,
            Err(why) => return Ok(notice(why.to_string())),
        };
        let exists = |id: &EntityId| {
            scene.frame.entity(*id).is_some() || scene.swarms.name_of(*id).is_some()
        };
        let mut candidates = [self.camera.entity, scene.camera.entity]
            .into_iter()
            .chain(scene.entities.first().map(|first| first.id));
        self.camera.entity = candidates.find(exists).unwrap_or_default();
        let channels = std::mem::replace(&mut scene.camera, self.camera);
        (scene.head, scene.staging.eye) = Default::default();

        let mut pane = Rect::NOTHING;
        let output = egui.run(input, |egui| {
            // With no fill of their own, which software would pay for.
            let bare = Frame::NONE.inner_margin(8);
            SidePanel::right("controls").frame(bare).default_width(350.0).min_width(200.0).show(
                egui,
                |ui| {
                    match self.errands.outcome() {
                        _ if !scene.is_live => ui.colored_label(
                            Color32::LIGHT_RED,
                            "STALE: the backend has stopped publishing",
                        ),
                        Ok(done) => ui.colored_label(Color32::LIGHT_GREEN, done),
                        Err(why) => ui.colored_label(Color32::LIGHT_RED, why),
                    };
                    let room = Room {
                        scene: &scene,
                        errands: &mut self.errands,
                        own: &mut self.camera,
                        channels,
                        recording,
                    };
                    ScrollArea::both().auto_shrink(false).show(ui, |ui| {
                        ui.add_enabled_ui(scene.is_live, |ui| self.controls.show(ui, room))
                    });
                },
            );
            TopBottomPanel::bottom("telemetry")
                .frame(bare)
                .resizable(true)
                .default_height(330.0)
                .min_height(90.0)
                .show(egui, |ui| {
                    self.telemetry.show(ui, &scene, &latencies, &mut self.camera.entity)
                });
            CentralPanel::default().frame(Frame::NONE).show(egui, |ui| {
                let view = ui.allocate_rect(ui.max_rect(), Sense::drag());
                let notches = ui.input(|input| input.raw_scroll_delta.y) / 40.0;
                eye::drag(
                    &mut self.camera,
                    [view.drag_delta().x.into(), view.drag_delta().y.into()],
                );
                (view.hovered() && notches != 0.0)
                    .then(|| eye::approach(&mut self.camera, notches.into(), scene.radius_m()));
                pane = view.rect * egui.pixels_per_point();
            });
        });
        if pane.size().min_elem() >= 2.0 {
            let picture = Offscreen::sized(
                &mut self.picture,
                &self.gl,
                Size(pane.width() as u32, pane.height() as u32),
                1,
            )?;
            self.renderer.draw(&mut picture.surface()?, &scene, &Extras::default())?;
            picture.copy_to(
                target,
                [
                    pane.left() as u32,
                    target.get_dimensions().1.saturating_sub(pane.bottom() as u32),
                ],
            )?;
        }
        Ok(output)
    }
}
