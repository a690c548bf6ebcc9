//! A device's dealings with the loop and the pilot: its inputs, and what is wrong with it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use ironbird_bus::{Link, monotonic_ns};
use ironbird_world::Text;
use ironbird_world::message::{
    DeviceAwaited, DeviceLost, Disagreement, Handling, Joystick, Message, SetAttribute,
};
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::store::{DATUM_BYTES, Datum, Key, WARNINGS};
use tracing::{info, warn};

use crate::mapping::Mapper;

/// More than a frame at the slowest rate. Meanwhile the kernel keeps the device's input.
const SEND_PATIENCE: Duration = Duration::from_millis(150);
/// How long the pilot is shown what needs nothing more from them.
const GLANCE: Duration = Duration::from_secs(8);
const QUEUED_DISAGREEMENTS: usize = 1024;
/// What an attribute holds of a text.
const TEXT_BYTES: usize = DATUM_BYTES - 3;

/// What a warning is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Device(String),
    Control(u16, u16),
}

pub(crate) struct Liaison {
    /// The attribute that displays show.
    key: Key,
    warnings: BTreeMap<Subject, (String, Option<Instant>)>,
    changed: bool,
    awaited: bool,
    disagreements: Option<Receiver<Disagreement>>,
    /// How many of those found no room, and have yet to be counted.
    untold: Arc<AtomicU64>,
}

/// Sends a message, and counts it if the loop has stopped taking them.
fn send(link: &mut Link, message: &impl Message, read_ns: u64) {
    if link.client.send_input(message, read_ns, SEND_PATIENCE).is_err() {
        link.count("inputs_dropped");
    }
}

/// A value as a pilot would say it.
fn spoken(info: &PropertyInfo, value: f64) -> String {
    match info.kind() {
        Kind::Bool => if value == 0.0 { "off" } else { "on" }.into(),
        Kind::Float if info.unit.as_str().is_empty() && info.max == 1.0 => {
            format!("{}%", (value * 100.0).round() + 0.0)
        }
        _ => format!("{} {}", (value * 100.0).round() / 100.0, info.unit).trim_end().into(),
    }
}

impl Liaison {
    /// `section` is the device's in the scenario.
    pub(crate) fn new(section: &str) -> Self {
        let level = section.replace(|c: char| !c.is_alphanumeric(), "_");
        Self {
            key: Text::clipped(&format!("{WARNINGS}{level}")),
            warnings: BTreeMap::new(),
            changed: false,
            awaited: false,
            disagreements: None,
            untold: Arc::default(),
        }
    }

    pub(crate) fn start(&mut self, link: &mut Link) {
        let (sender, receiver) = mpsc::sync_channel(QUEUED_DISAGREEMENTS);
        let untold = self.untold.clone();
        let listening = link.client.on(move |client, news: Disagreement| {
            if news.seat == client.id().seat() && sender.try_send(news).is_err() {
                untold.fetch_add(1, Relaxed);
            }
            Handling::Ignored
        });
        self.disagreements = listening.ok().map(|_| receiver);
        link.client.let_go();
    }

    pub(crate) fn send(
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

    /// The loop then gives the device's controls their safe values.
    pub(crate) fn lost(&mut self, link: &mut Link, device: u16) {
        link.count("unplugged");
        send(link, &DeviceLost { device }, monotonic_ns());
        self.warnings
            .retain(|subject, _| !matches!(subject, Subject::Control(own, _) if *own == device));
        self.changed = true;
    }

    /// Says whether there are levers or switches whose positions are not known.
    pub(crate) fn set_awaited(&mut self, link: &mut Link, awaited: bool) {
        if std::mem::replace(&mut self.awaited, awaited) != awaited {
            send(link, &DeviceAwaited { awaited }, monotonic_ns());
        }
    }

    /// Shows the pilot what is wrong with a device: until it is [`Self::mended`], or for a glance.
    pub(crate) fn fault(&mut self, device: &str, what: &str, lasting: bool) {
        self.show(Subject::Device(device.into()), Some(format!("{device} {what}")), lasting);
    }

    pub(crate) fn mended(&mut self, device: &str) {
        self.show(Subject::Device(device.into()), None, false);
    }

    fn show(&mut self, subject: Subject, text: Option<String>, lasting: bool) {
        let until = (!lasting).then(|| Instant::now() + GLANCE);
        let old = match text.clone() {
            Some(text) => self.warnings.insert(subject, (text, until)),
            None => self.warnings.remove(&subject),
        };
        self.changed |= old.map(|old| old.0) != text;
    }

    fn tell(&mut self, news: &Disagreement, device: &str, mapper: &Mapper) {
        let Some((control, target)) = mapper.describe(news.control) else { return };
        let (control, path, info) = (control.escape_debug(), &target.path, &target.info);
        let (is, name) =
            (spoken(info, news.position), info.group_and_function().1.replace('_', " "));
        let text = news.wanted.map(|wanted| spoken(info, wanted)).map(|wanted| {
            let fact = format!("{device}: `{control}` disagrees: it is {is}, and `{path}`");
            if news.waiting {
                warn!("{fact} is {wanted}; frozen until they match");
                format!("set {name}: {wanted}")
            } else {
                warn!("{fact} was {wanted}");
                format!("{name} is {is}, not {wanted}")
            }
        });
        if text.is_none() && news.waiting {
            info!("{device}: `{control}` now agrees");
        }
        self.show(Subject::Control(news.device, news.control), text, news.waiting);
    }

    /// Names the levers that disagree, and brings the displays up to date. `device` gives the
    /// title and the mappings of a device, by its number.
    pub(crate) fn turn<'a>(
        &mut self,
        link: &mut Link,
        device: impl Fn(u16) -> Option<(&'a str, &'a Mapper)>,
    ) {
        while let Some(news) = self.disagreements.as_ref().and_then(|queue| queue.try_recv().ok()) {
            device(news.device).inspect(|(title, mapper)| self.tell(&news, title, mapper));
        }
        if let untold @ 1.. = self.untold.swap(0, Relaxed) {
            link.count_many("warnings_dropped", untold);
        }
        let is_over = |_: &_, (_, until): &mut (_, Option<_>)| {
            until.is_some_and(|until| until < Instant::now())
        };
        self.changed |= self.warnings.extract_if(.., is_over).count() > 0;
        if std::mem::take(&mut self.changed) {
            let lines: Vec<_> = self.warnings.values().map(|warning| warning.0.as_str()).collect();
            let text = Datum::new(&Text::<TEXT_BYTES>::clipped(&lines.join("\n")));
            let value = text.ok().filter(|_| !lines.is_empty());
            send(link, &SetAttribute { key: self.key, value }, monotonic_ns());
        }
    }
}
