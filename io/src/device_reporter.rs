//! Reports on behalf of joysticks and serial boards: their inputs to the loop, and their faults to
//! the pilot.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use ironbird_bus::{Link, monotonic_ns};
use ironbird_world::message::{
    DeviceAwaited, DeviceLost, Disagreement, Handling, Joystick, Message,
};
use ironbird_world::property::{Kind, PropertyInfo};
use tracing::{info, warn};

use crate::cockpit_warnings::{CockpitWarnings, Lifetime, Subject};
use crate::mapping::Mapper;

/// How long a send waits for room in the ring. This is longer than a frame at the slowest rate, and
/// the kernel buffers the device's input meanwhile.
const SEND_TIMEOUT: Duration = Duration::from_millis(150);
const MAX_QUEUED_DISAGREEMENTS: usize = 1024;

/// What is needed to name one of a device's controls in a message.
pub(crate) struct DeviceDescription<'a> {
    /// What log messages call the device.
    pub(crate) title: &'a str,
    pub(crate) mapper: &'a Mapper,
}

/// Reports for all the devices of one connection.
pub(crate) struct DeviceReporter {
    warnings: CockpitWarnings,
    /// Whether the loop was last told to wait for positions that are not yet known.
    is_awaited: bool,
    /// The loop's reports of levers and switches that do not match the simulation.
    disagreements: Option<Receiver<Disagreement>>,
    /// How many such reports found the queue full, and have yet to be added to the link's counts.
    dropped_disagreements: Arc<AtomicU64>,
}

/// Counts a fault. Returns the count if this is the 1st, 10th, 100th or a later power of ten, since
/// only those are logged.
pub(crate) fn count_fault(link: &mut Link, counter: &'static str) -> Option<u64> {
    let count = link.count(counter);
    let is_power_of_ten = 10_u64.pow(count.ilog10()) == count;
    is_power_of_ten.then_some(count)
}

/// Sends a message, and counts it as dropped if the loop has stopped taking messages.
fn send(link: &mut Link, message: &impl Message, read_ns: u64) {
    if link.client.send_input(message, read_ns, SEND_TIMEOUT).is_err() {
        link.count("inputs_dropped");
    }
}

/// Formats a property's value as a pilot would say it.
fn format_for_pilot(info: &PropertyInfo, value: f64) -> String {
    let hundredths = (value * 100.0).round();
    let is_fraction = info.unit.as_str().is_empty() && info.max == 1.0;
    match info.kind() {
        Kind::Bool if value == 0.0 => "off".into(),
        Kind::Bool => "on".into(),
        // Adding zero turns -0 into 0.
        Kind::Float if is_fraction => format!("{}%", hundredths + 0.0),
        _ => format!("{} {}", hundredths / 100.0, info.unit).trim_end().into(),
    }
}

impl DeviceReporter {
    /// Makes a reporter for the connection that `section` of the scenario describes.
    pub(crate) fn new(section: &str) -> Self {
        Self {
            warnings: CockpitWarnings::new(section),
            is_awaited: false,
            disagreements: None,
            dropped_disagreements: Arc::default(),
        }
    }

    /// Starts receiving the loop's reports of this client's controls that do not match the
    /// simulation.
    pub(crate) fn subscribe_to_disagreements(&mut self, link: &mut Link) {
        let (sender, receiver) = mpsc::sync_channel(MAX_QUEUED_DISAGREEMENTS);
        let dropped = self.dropped_disagreements.clone();
        let subscription = link.client.on(move |client, disagreement: Disagreement| {
            if disagreement.seat == client.id().seat() && sender.try_send(disagreement).is_err() {
                dropped.fetch_add(1, Relaxed);
            }
            Handling::Ignored
        });
        self.disagreements = subscription.is_ok().then_some(receiver);
        // A frame that stayed pinned would cost the loop work, and none is needed for this.
        link.client.let_go();
    }

    /// Sends the inputs that were read from `device` at `read_ns`, and leaves `inputs` empty.
    pub(crate) fn send_inputs(
        &self,
        link: &mut Link,
        device: u16,
        inputs: &mut Vec<Joystick>,
        read_ns: u64,
    ) {
        for input in inputs.drain(..) {
            send(link, &Joystick { device: Some(device), ..input }, read_ns);
        }
    }

    /// Tells the loop that `device` has gone, so that its controls take their safe values.
    pub(crate) fn report_lost(&mut self, link: &mut Link, device: u16) {
        link.count("unplugged");
        send(link, &DeviceLost { device }, monotonic_ns());
        self.warnings.clear_controls_of(device);
    }

    /// Tells the loop whether there are levers or switches whose positions are not yet known.
    pub(crate) fn set_awaited(&mut self, link: &mut Link, is_awaited: bool) {
        if self.is_awaited != is_awaited {
            self.is_awaited = is_awaited;
            send(link, &DeviceAwaited { awaited: is_awaited }, monotonic_ns());
        }
    }

    /// Shows the pilot what is wrong with the device that has `label`.
    pub(crate) fn show_fault(&mut self, label: &str, fault: &str, lifetime: Lifetime) {
        self.warnings.show(Subject::Device(label.into()), format!("{label} {fault}"), lifetime);
    }

    pub(crate) fn clear_fault(&mut self, label: &str) {
        self.warnings.clear(&Subject::Device(label.into()));
    }

    fn report_disagreement(&mut self, disagreement: &Disagreement, device: &DeviceDescription<'_>) {
        let Some(control) = device.mapper.describe(disagreement.control) else { return };
        let title = device.title;
        let name = control.name.escape_debug();
        let subject =
            Subject::Control { device: disagreement.device, control: disagreement.control };
        let Some(wanted) = disagreement.wanted else {
            if disagreement.waiting {
                info!("{title}: `{name}` now agrees");
            }
            self.warnings.clear(&subject);
            return;
        };

        let property = &control.target.info;
        let path = &control.target.path;
        let position = format_for_pilot(property, disagreement.position);
        let wanted = format_for_pilot(property, wanted);
        let (_, function) = property.group_and_function();
        let function = function.replace('_', " ");
        let opening = format!("{title}: `{name}` disagrees: it is {position}, and `{path}`");
        if disagreement.waiting {
            warn!("{opening} is {wanted}; frozen until they match");
            let text = format!("set {function}: {wanted}");
            self.warnings.show(subject, text, Lifetime::UntilCleared);
        } else {
            warn!("{opening} was {wanted}");
            let text = format!("{function} is {position}, not {wanted}");
            self.warnings.show(subject, text, Lifetime::Brief);
        }
    }

    fn next_disagreement(&self) -> Option<Disagreement> {
        self.disagreements.as_ref()?.try_recv().ok()
    }

    /// Reports the controls that do not match the simulation, and brings the displays' warnings up
    /// to date. `describe_device` finds a device by its number.
    pub(crate) fn update_warnings<'a>(
        &mut self,
        link: &mut Link,
        describe_device: impl Fn(u16) -> Option<DeviceDescription<'a>>,
    ) {
        while let Some(disagreement) = self.next_disagreement() {
            if let Some(device) = describe_device(disagreement.device) {
                self.report_disagreement(&disagreement, &device);
            }
        }
        let dropped = self.dropped_disagreements.swap(0, Relaxed);
        if dropped > 0 {
            link.count_many("warnings_dropped", dropped);
        }
        if let Some(update) = self.warnings.take_update() {
            send(link, &update, monotonic_ns());
        }
    }
}
