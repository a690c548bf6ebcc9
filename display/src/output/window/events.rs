//! Handles a window's events, on the main thread.

use std::sync::Arc;
use std::thread::JoinHandle;

use glam::{DVec2, dvec2};
use ironbird_bus::{BusName, monotonic_ns};
use winit::application::ApplicationHandler;
use winit::event::{KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::event_loop::ActiveEventLoop;
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::window::{Window, WindowId};

use super::controls::Controls;
use super::shared::SharedState;
use crate::config::Size;
use crate::error::DisplayError;
use crate::scene::camera::{dolly_by_wheel, orbit_by_drag};

type RenderThread = JoinHandle<Result<(), DisplayError>>;

pub(super) struct EventHandler {
    window: Arc<Window>,
    shared: SharedState,
    controls: Controls,
    pointer_px: DVec2,
    is_dragging: bool,
    /// The render thread, until it has been joined.
    render_thread: Option<RenderThread>,
    /// How the render thread ended.
    result: Result<(), DisplayError>,
}

impl EventHandler {
    pub(super) fn new(
        window: Arc<Window>,
        shared: SharedState,
        bus: BusName,
        render_thread: RenderThread,
    ) -> Self {
        Self {
            window,
            shared,
            controls: Controls::new(bus),
            pointer_px: DVec2::ZERO,
            is_dragging: false,
            render_thread: Some(render_thread),
            result: Ok(()),
        }
    }

    pub(super) fn into_result(self) -> Result<(), DisplayError> {
        self.result
    }

    fn move_pointer(&mut self, position_px: DVec2) {
        let drag_px = position_px - self.pointer_px;
        self.pointer_px = position_px;
        if self.is_dragging {
            self.controls.change_camera(|camera| orbit_by_drag(camera, drag_px));
        }
    }

    fn handle_key(&mut self, event: &KeyEvent) {
        let PhysicalKey::Code(key) = event.physical_key else { return };
        if event.repeat {
            return;
        }
        if key == KeyCode::KeyH && event.state.is_pressed() {
            let mut state = self.shared.lock();
            state.shows_help = !state.shows_help;
        } else {
            self.controls.handle_key(key, event.state, monotonic_ns());
        }
    }
}

impl ApplicationHandler for EventHandler {
    fn resumed(&mut self, _: &ActiveEventLoop) {}

    /// The only event that another thread sends is a request to close.
    fn user_event(&mut self, event_loop: &ActiveEventLoop, (): ()) {
        event_loop.exit();
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => event_loop.exit(),
            WindowEvent::Resized(size) => {
                self.shared.lock().size = Size::new(size.width, size.height).at_least_one_pixel()
            }
            // A channel's size is in pixels, so it must not follow its monitor's density.
            WindowEvent::ScaleFactorChanged { mut inner_size_writer, .. } => {
                let _ = inner_size_writer.request_inner_size(self.window.inner_size());
            }
            WindowEvent::Occluded(is_occluded) => self.shared.lock().is_occluded = is_occluded,
            WindowEvent::MouseInput { button: MouseButton::Left, state, .. } => {
                self.is_dragging = state.is_pressed()
            }
            WindowEvent::CursorMoved { position, .. } => {
                self.move_pointer(dvec2(position.x, position.y))
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, notches), .. } => {
                let radius_m = self.shared.lock().subject_radius_m;
                self.controls
                    .change_camera(|camera| dolly_by_wheel(camera, notches.into(), radius_m));
            }
            // winit makes up a release for each key that is down when the focus is lost, which is
            // wanted. It also makes up a press for each when the focus returns, which would turn
            // Alt-Tab into Tab.
            WindowEvent::KeyboardInput { event, is_synthetic: true, .. }
                if event.state.is_pressed() => {}
            WindowEvent::KeyboardInput { event, .. } => self.handle_key(&event),
            _ => {}
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.shared.lock().is_closing = true;
        if let Some(thread) = self.render_thread.take() {
            self.result = thread.join().unwrap_or(Err(DisplayError::Panicked));
        }
    }
}
