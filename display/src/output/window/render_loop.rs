//! The thread that draws a window. For each rendered frame it waits until that is due, reads the
//! scene in place, draws, meets the other channels, swaps, and times the inputs that were shown.

use std::time::Duration;

use glium::backend::Facade;
use glium::{Frame, Rect, Surface};
use glutin::surface::WindowSurface;
use ironbird_bus::{AttachError, Client, FrameInfo, Health, monotonic_ns, sleep_until};
use serde_json::json;
use tracing::info;
use winit::window::Window;

use super::latency::{LatencyReporter, Swap};
use super::pacer::Pacer;
use super::placement::{DEFAULT_REFRESH_HZ, Placement};
use super::resolution::ResolutionControl;
use super::shared::{SharedState, WindowState};
use super::timing::TimingOverlay;
use super::visibility::{Visibility, VisibilityDetector};
use crate::config::screen::default_size;
use crate::config::{ChannelKind, Detail, Size};
use crate::error::{DisplayError, gl_error};
use crate::gl::{Gl, Target};
use crate::instruments::overlay::WindowText;
use crate::options::Options;
use crate::output::inhibit::Inhibitor;
use crate::output::log::log_line;
use crate::output::renderer::Renderer;
use crate::scene::{ChannelSetup, SceneReader};

/// With no live frames the window is still drawn this often, to say so.
const IDLE_PERIOD_NS: u64 = 100_000_000;

/// Keeps a renderer for as long as the same detail is asked of it.
#[derive(Default)]
struct RendererCache {
    asked_detail: Option<Detail>,
    renderer: Option<Renderer>,
}

impl RendererCache {
    fn get(
        &mut self,
        gl: &Gl,
        detail: Option<Detail>,
        options: &Options,
    ) -> Result<&mut Renderer, DisplayError> {
        if self.asked_detail != detail {
            self.asked_detail = detail;
            self.renderer = None;
        }
        match &mut self.renderer {
            Some(renderer) => Ok(renderer),
            empty => Ok(empty.insert(Renderer::new(gl, detail, &options.plugins)?)),
        }
    }
}

/// What one rendered frame showed.
struct Shown {
    frame: FrameInfo,
    frame_number: Option<u64>,
    /// When the first of the channels began to draw that frame.
    instant_ns: u64,
    is_live: bool,
}

/// When each step of one rendered frame ended, on the monotonic clock.
struct Timestamps {
    begun_ns: u64,
    drawn_ns: u64,
    /// When the swap barrier let the channel go on.
    released_ns: u64,
    swapped_ns: u64,
}

pub(super) struct RenderLoop<'a> {
    display: &'a glium::Display<WindowSurface>,
    window: &'a Window,
    options: &'a Options,
    shared: SharedState,
    reader: SceneReader,
    renderers: RendererCache,
    /// The size that the OpenGL surface was last given.
    surface_size: Option<Size>,
    /// The placement that the window was last given. Until that changes, the user may move the
    /// window.
    placement: Option<Placement>,
    pacer: Pacer,
    resolution: ResolutionControl,
    /// Whether the user has been told that the resolution is lowered.
    has_told_of_resolution: bool,
    timing: TimingOverlay,
    visibility: VisibilityDetector,
    latency: LatencyReporter,
    inhibitor: Inhibitor,
}

impl<'a> RenderLoop<'a> {
    pub(super) fn new(
        display: &'a glium::Display<WindowSurface>,
        window: &'a Window,
        options: &'a Options,
        shared: SharedState,
    ) -> Self {
        Self {
            display,
            window,
            options,
            shared,
            reader: SceneReader::new(&options.plugins.commands),
            renderers: RendererCache::default(),
            surface_size: None,
            placement: None,
            pacer: Pacer::new(DEFAULT_REFRESH_HZ),
            resolution: ResolutionControl::default(),
            has_told_of_resolution: false,
            timing: TimingOverlay::default(),
            visibility: VisibilityDetector::default(),
            latency: LatencyReporter::default(),
            inhibitor: Inhibitor::of_screen_and_sleep(),
        }
    }

    /// Draws until the window is closed, or an error ends it.
    pub(super) fn run(mut self) -> Result<(), DisplayError> {
        let mut client = None;
        loop {
            sleep_until(self.pacer.next_start_ns);
            self.reattach(&mut client)?;
            self.inhibitor
                .set_live(client.as_ref().is_some_and(|client| client.health() == Health::Live));
            let setup = match &mut client {
                Some(client) => Some(self.set_up_channel(client)?),
                None => None,
            };

            let state = *self.shared.lock();
            if state.is_closing {
                return Ok(());
            }
            if self.surface_size != Some(state.size) {
                self.surface_size = Some(state.size);
                self.display.resize(state.size.into());
            }

            if state.is_occluded || self.window.is_minimized() == Some(true) {
                self.skip_while_hidden(client.as_mut());
            } else if let Some(client) = &mut client
                && let Some(setup) = &setup
            {
                match self.render(client, setup, state) {
                    Err(DisplayError::Frame(_)) => self.show_waiting_notice(state.size)?,
                    result => result?,
                }
            } else {
                self.show_waiting_notice(state.size)?;
            }
        }
    }

    /// Replaces a client whose backend has gone. It waits a little for a backend, and then leaves
    /// `None`.
    fn reattach(&self, client: &mut Option<Client>) -> Result<(), DisplayError> {
        client.take_if(|client| client.health() == Health::Gone);
        if client.is_none() {
            match Client::attach_within(&self.options.bus, Duration::from_nanos(IDLE_PERIOD_NS)) {
                Ok(attached) => *client = Some(attached),
                Err(AttachError::NoBackend(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Finds the channel, and places the window if the channel's placement has changed.
    fn set_up_channel(&mut self, client: &mut Client) -> Result<ChannelSetup, DisplayError> {
        let setup = self.reader.find_channel(client, self.options.channel.as_deref())?;
        client.introduce(&format!("channel.{}", setup.channel.name));

        let placement = Placement::of(&setup.config);
        if self.placement.as_ref() != Some(&placement) {
            let size = self
                .options
                .size
                .or(placement.size())
                .unwrap_or(default_size(&setup.config, &setup.channel));
            let refresh_hz = placement.apply(self.window, size);
            self.pacer = Pacer::new(refresh_hz);
            self.placement = Some(placement);
        }
        Ok(setup)
    }

    /// A window that nobody can see draws nothing, holds up no other channel, and gives no samples.
    fn skip_while_hidden(&mut self, client: Option<&mut Client>) {
        self.latency.discard_stalled();
        if let Some(client) = client {
            client.leave_swap_barrier();
            client.forget_unshown();
        }
        self.pacer.next_start_ns = monotonic_ns() + IDLE_PERIOD_NS;
    }

    fn show_waiting_notice(&mut self, size: Size) -> Result<(), DisplayError> {
        self.window.set_visible(true);
        let gl = self.display.get_context();
        let renderer = self.renderers.get(gl, self.renderers.asked_detail, self.options)?;
        let mut frame = Frame::new(gl.clone(), size.into());
        let drawn = renderer.draw_notice(
            &mut Target::Window(&mut frame),
            &format!("WAITING FOR BUS {}", self.options.bus),
        );
        // glium panics if a frame is dropped unfinished, so an error waits until after the swap.
        frame.finish().map_err(gl_error)?;
        drawn
    }

    /// Draws and swaps one rendered frame.
    fn render(
        &mut self,
        client: &mut Client,
        setup: &ChannelSetup,
        state: WindowState,
    ) -> Result<(), DisplayError> {
        let gl = self.display.get_context();
        let renderer =
            self.renderers.get(gl, self.options.detail.or(setup.config.detail), self.options)?;
        let resolution = setup.config.resolution.unwrap_or(self.resolution.resolution());
        renderer.set_default_resolution(resolution);
        let period = Duration::from_nanos(self.pacer.period_ns);
        let keeps_pace = self.visibility.keeps_pace();

        let begun_ns = monotonic_ns();
        let scene =
            self.reader.read(client, setup, if keeps_pace { Some(period) } else { None })?;
        let shown = Shown {
            frame: *scene.frame.info,
            frame_number: scene.frame_number(),
            instant_ns: scene.begun_ns,
            is_live: scene.is_live,
        };
        self.shared.lock().subject_radius_m = scene.subject_radius_m();

        let mut frame = Frame::new(gl.clone(), state.size.into());
        let buffer_wait_ns = wait_for_buffer(gl, &mut frame);
        let window_text =
            WindowText { shows_help: state.shows_help, timing_lines: &self.timing.lines };
        let drawn = renderer.draw(&mut Target::Window(&mut frame), &scene, &window_text);
        // Drawing and swapping are only queued. Waiting for each keeps the times true, and the
        // queue empty.
        gl.finish();
        let drawn_ns = monotonic_ns();

        let mut dropped_channels = 0;
        if setup.config.barrier && keeps_pace {
            let render_time = Duration::from_nanos(drawn_ns - begun_ns - buffer_wait_ns);
            dropped_channels = client.wait_at_swap_barrier(render_time.max(period));
        }
        let released_ns = monotonic_ns();
        // glium panics if a frame is dropped unfinished, so an error waits until after the swap.
        frame.finish().map_err(gl_error)?;
        drawn?;
        gl.finish();
        let times = Timestamps { begun_ns, drawn_ns, released_ns, swapped_ns: monotonic_ns() };

        let visibility = self.judge_visibility(setup, buffer_wait_ns, &times);
        self.timing.resolution = Some(resolution);
        self.record_swap(client, &shown, &times, visibility);
        if setup.config.kind == ChannelKind::Scene && setup.config.resolution.is_none() {
            self.adapt_resolution(setup, drawn_ns - begun_ns - buffer_wait_ns);
        }
        if self.options.log {
            log_line(&json!({
                "channel": setup.channel.name.as_str(),
                "frame": shown.frame_number,
                "sequence": shown.frame.sequence,
                "live": shown.is_live,
                "visible": visibility != Visibility::Hidden,
                "instant_ns": shown.instant_ns,
                "swapped_ns": times.swapped_ns,
                "size": [state.size.width, state.size.height],
                "resolution": resolution,
                "draw_us": (drawn_ns - begun_ns) / 1000,
                "held_us": (released_ns - drawn_ns) / 1000,
                "dropped": dropped_channels,
            }));
        }
        Ok(())
    }

    fn adapt_resolution(&mut self, setup: &ChannelSetup, drawing_ns: u64) {
        self.resolution.record(drawing_ns);
        if self.resolution.resolution() < 1.0 && !self.has_told_of_resolution {
            self.has_told_of_resolution = true;
            info!(
                "channel `{}` is slow here, so it lowers the resolution of the outside world; \
                 `resolution = 1` in its section forbids that",
                setup.channel.name
            );
        }
    }

    /// Tells from how long the window system kept the channel waiting whether the window can be
    /// seen.
    fn judge_visibility(
        &mut self,
        setup: &ChannelSetup,
        buffer_wait_ns: u64,
        times: &Timestamps,
    ) -> Visibility {
        let was_hidden = self.visibility.is_hidden();
        let swap_wait_ns = times.swapped_ns - times.released_ns;
        let visibility =
            self.visibility.record_swap(buffer_wait_ns + swap_wait_ns, times.swapped_ns);
        if visibility == Visibility::Hidden && !was_hidden {
            info!(
                "channel `{}` is covered or its monitor is off, so its latency is not measured",
                setup.channel.name
            );
        }
        visibility
    }

    /// Reports a swap's latency, and decides when the next rendered frame begins.
    fn record_swap(
        &mut self,
        client: &mut Client,
        shown: &Shown,
        times: &Timestamps,
        visibility: Visibility,
    ) {
        self.latency.report(
            client,
            Swap { frame: shown.frame, span_ns: times.begun_ns..times.swapped_ns },
            visibility,
        );
        self.timing.record_swap(client, shown.frame.deadline_ns, times.swapped_ns);
        self.pacer.record(times.begun_ns, times.drawn_ns, times.swapped_ns);
        if !shown.is_live || !self.visibility.keeps_pace() {
            client.leave_swap_barrier();
        }
        if !shown.is_live {
            self.pacer.next_start_ns = times.swapped_ns + IDLE_PERIOD_NS;
        }
    }
}

/// Waits until the window system has given the window a buffer to draw in, and says how long that
/// took. Mesa does not wait for a buffer in the swap, but when the next rendered frame is first
/// touched.
fn wait_for_buffer(gl: &Gl, frame: &mut Frame) -> u64 {
    let begun_ns = monotonic_ns();
    let one_pixel = Rect { left: 0, bottom: 0, width: 1, height: 1 };
    let black = (0.0, 0.0, 0.0, 1.0);
    let is_srgb = true;
    frame.clear(Some(&one_pixel), Some(black), is_srgb, None, None);
    gl.finish();
    monotonic_ns() - begun_ns
}
