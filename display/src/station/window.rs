//! The station's window, which handles its events and draws on one thread.

use std::time::{Duration, Instant};

use egui::ViewportId;
use glam::Vec3;
use glium::backend::Facade;
use glutin::surface::WindowSurface;
use serde_json::{Value, json};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Window, WindowId};

use super::panes::Panes;
use super::requests::SnapshotFiles;
use crate::config::Size;
use crate::error::{DisplayError, gl_error};
use crate::gl::{EguiPainter, OpenedWindow, Target, open_window};
use crate::options::Options;
use crate::output::inhibit::Inhibitor;
use crate::output::log::log_line;

/// This is often enough for an operator, and it leaves the processor to the channels.
const REDRAW_PERIOD: Duration = Duration::from_millis(50);
const DEFAULT_SIZE: Size = Size::new(1400, 900);
const BACKGROUND: Vec3 = Vec3::splat(0.105);
const TEXT_COLOUR: egui::Color32 = egui::Color32::from_gray(190);

/// The fields are dropped in order, and the window must outlast its context.
struct Station {
    panes: Panes,
    painter: EguiPainter,
    input: egui_winit::State,
    display: glium::Display<WindowSurface>,
    window: Window,
    /// The texts that were last logged. This is `None` unless `--log` is given.
    logged_texts: Option<Value>,
    next_redraw: Instant,
    is_occluded: bool,
    /// Whether the user gave the size in pixels. Otherwise the window grows with its text on a
    /// denser monitor.
    keeps_size: bool,
    inhibitor: Inhibitor,
    result: Result<(), DisplayError>,
}

/// Shows the station until the user closes it. It outlives its backend, and finds the next one by
/// itself.
pub fn show_station(options: &Options, snapshots: SnapshotFiles) -> Result<(), DisplayError> {
    let event_loop = EventLoop::new().map_err(|_| DisplayError::NoScreen)?;
    let size = options.size.unwrap_or(DEFAULT_SIZE);
    let attributes = Window::default_attributes()
        .with_title("Ironbird station")
        .with_inner_size(PhysicalSize::new(size.width, size.height));
    let OpenedWindow { window, context } = open_window(&event_loop, attributes)?;
    let display = context.bind()?;

    let egui = egui::Context::default();
    egui.set_theme(egui::Theme::Dark);
    egui.style_mut(|style| {
        style.visuals.widgets.noninteractive.fg_stroke.color = TEXT_COLOUR;
        style.animation_time = 0.0;
    });

    let mut station = Station {
        panes: Panes::new(display.get_context(), options, snapshots)?,
        painter: EguiPainter::new(display.get_context())?,
        input: egui_winit::State::new(egui, ViewportId::ROOT, &window, None, None, None),
        display,
        window,
        logged_texts: if options.log { Some(Value::Null) } else { None },
        next_redraw: Instant::now(),
        is_occluded: false,
        keeps_size: options.size.is_some(),
        inhibitor: Inhibitor::of_screen_and_sleep(),
        result: Ok(()),
    };
    event_loop.run_app(&mut station).map_err(|_| DisplayError::NoScreen)?;
    station.result
}

impl Station {
    fn redraw(&mut self, event_loop: &ActiveEventLoop) {
        self.next_redraw = Instant::now() + REDRAW_PERIOD;
        if !self.is_occluded && !event_loop.exiting() {
            self.result = self.draw_and_swap();
            if self.result.is_err() {
                event_loop.exit();
            }
        }
        self.inhibitor.set_live(self.panes.is_bus_live());
    }

    fn draw_and_swap(&mut self) -> Result<(), DisplayError> {
        let size = surface_size(self.window.inner_size());
        let mut frame = glium::Frame::new(self.display.get_context().clone(), size.into());
        let drawn = self.draw(&mut Target::Window(&mut frame));
        // glium panics if a frame is dropped unfinished, so an error waits until after the swap.
        frame.finish().map_err(gl_error)?;
        drawn
    }

    fn draw(&mut self, target: &mut Target<'_>) -> Result<(), DisplayError> {
        target.clear_colour(BACKGROUND);
        let egui = self.input.egui_ctx().clone();
        let mut output =
            self.panes.draw(target, &egui, self.input.take_egui_input(&self.window))?;
        if let Some(logged_texts) = &mut self.logged_texts {
            let texts = list_texts(&output);
            if texts != *logged_texts {
                log_line(&texts);
                *logged_texts = texts;
            }
        }
        self.input
            .handle_platform_output(&self.window, std::mem::take(&mut output.platform_output));
        self.painter.paint(target, &egui, output)
    }
}

fn surface_size(window_size: PhysicalSize<u32>) -> Size {
    Size::new(window_size.width, window_size.height).at_least_one_pixel()
}

/// Lists each text that is drawn, with its left, top, right and bottom edges in pixels.
fn list_texts(output: &egui::FullOutput) -> Value {
    let mut texts = Vec::new();
    for clipped in &output.shapes {
        if let egui::Shape::Text(text) = &clipped.shape {
            let bounds = text.visual_bounding_rect() * output.pixels_per_point;
            let edges = [bounds.left(), bounds.top(), bounds.right(), bounds.bottom()]
                .map(|edge| edge as i32);
            texts.push(json!({ "text": text.galley.text(), "edges": edges }));
        }
    }
    Value::Array(texts)
}

impl ApplicationHandler for Station {
    fn resumed(&mut self, _: &ActiveEventLoop) {}

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        // The station is drawn at a fixed rate, so egui's wish for a repaint is not needed.
        let _ = self.input.on_window_event(&self.window, &event);
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => event_loop.exit(),
            WindowEvent::Resized(size) => self.display.resize(surface_size(size).into()),
            WindowEvent::ScaleFactorChanged { mut inner_size_writer, .. } if self.keeps_size => {
                let _ = inner_size_writer.request_inner_size(self.window.inner_size());
            }
            WindowEvent::Occluded(is_occluded) => self.is_occluded = is_occluded,
            // A slider would miss a press that is released before the next redraw.
            WindowEvent::MouseInput { .. } => self.redraw(event_loop),
            _ => {}
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if Instant::now() >= self.next_redraw {
            self.redraw(event_loop);
        }
        event_loop.set_control_flow(ControlFlow::WaitUntil(self.next_redraw));
    }
}
