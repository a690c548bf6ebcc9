//! Puts a channel's window where its section says.

use tracing::warn;
use winit::dpi::{PhysicalPosition, PhysicalSize};
use winit::monitor::MonitorHandle;
use winit::window::{Fullscreen, Window};

use crate::config::{ChannelConfig, Monitor, Size};

pub(super) const DEFAULT_REFRESH_HZ: f64 = 60.0;
/// A monitor that reports a lower rate than this is not believed.
const MIN_REFRESH_MILLIHERTZ: u32 = 20_000;

/// The keys of a channel's section that place its window.
#[derive(PartialEq)]
pub(super) struct Placement {
    monitor: Option<Monitor>,
    is_fullscreen: bool,
    position_px: Option<[i16; 2]>,
    size_px: Option<[u32; 2]>,
}

impl Placement {
    pub(super) fn of(config: &ChannelConfig) -> Self {
        Self {
            monitor: config.monitor.clone(),
            is_fullscreen: config.fullscreen,
            position_px: config.position_px,
            size_px: config.size_px,
        }
    }

    /// The size that the section gives the window, if it gives one.
    pub(super) fn size(&self) -> Option<Size> {
        self.size_px.map(|[width, height]| Size::new(width, height))
    }

    /// Moves, sizes and shows the window. Gives the refresh rate of the monitor that it is then on.
    pub(super) fn apply(&self, window: &Window, size: Size) -> f64 {
        let named_monitor = self.monitor.as_ref().and_then(|wanted| find_monitor(window, wanted));
        // A channel whose monitor is missing must not cover another channel's.
        let lacks_its_monitor = self.monitor.is_some() && named_monitor.is_none();
        let is_fullscreen = self.is_fullscreen && !lacks_its_monitor;
        let monitor = named_monitor.or(window.primary_monitor()).or(window.current_monitor());

        // A full screen is also sized and placed by hand, for an X server with no window manager.
        let inner_size = match &monitor {
            Some(monitor) if is_fullscreen => monitor.size(),
            _ => PhysicalSize::new(size.width, size.height),
        };
        let _ = window.request_inner_size(inner_size);
        if is_fullscreen || self.monitor.is_some() || self.position_px.is_some() {
            let mut position: PhysicalPosition<i32> =
                monitor.as_ref().map(MonitorHandle::position).unwrap_or_default();
            if !is_fullscreen && let Some([right_px, down_px]) = self.position_px {
                position.x += i32::from(right_px);
                position.y += i32::from(down_px);
            }
            window.set_outer_position(position);
            window.set_visible(true);
            // A window manager chooses a place of its own for a window that is being shown.
            window.set_outer_position(position);
        } else {
            window.set_visible(true);
        }
        window.set_fullscreen(if is_fullscreen {
            Some(Fullscreen::Borderless(monitor.clone()))
        } else {
            None
        });
        window.set_cursor_visible(!is_fullscreen);

        match monitor.and_then(|monitor| monitor.refresh_rate_millihertz()) {
            Some(millihertz) if millihertz >= MIN_REFRESH_MILLIHERTZ => {
                f64::from(millihertz) / 1000.0
            }
            _ => DEFAULT_REFRESH_HZ,
        }
    }
}

/// Finds a monitor by its name, or by its number from the left. If there is none such, this warns
/// and lists the monitors that there are.
fn find_monitor(window: &Window, wanted: &Monitor) -> Option<MonitorHandle> {
    let mut monitors: Vec<_> = window.available_monitors().collect();
    monitors.sort_by_key(|monitor| (monitor.position().x, monitor.position().y));
    let found = match wanted {
        Monitor::Number(number) => monitors.get(number.wrapping_sub(1)),
        Monitor::Name(name) => monitors
            .iter()
            .find(|monitor| monitor.name().is_some_and(|found| found.eq_ignore_ascii_case(name))),
    };
    if found.is_none() {
        let wanted_text = match wanted {
            Monitor::Number(number) => number.to_string(),
            Monitor::Name(name) => format!("`{}`", name.escape_debug()),
        };
        let listed: Vec<_> = (1..)
            .zip(&monitors)
            .map(|(number, monitor)| {
                format!("{number}, named `{}`", monitor.name().unwrap_or_default())
            })
            .collect();
        warn!(
            "there is no monitor {wanted_text}, so its channel opens in a window. The monitors are: {}",
            listed.join("; ")
        );
    }
    found.cloned()
}
