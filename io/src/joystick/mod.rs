//! Joysticks, pedals, switch boxes and gamepads, through evdev and gilrs.

mod config;
mod controls;
mod device;
mod gamepads;
mod hub;
mod profile;
mod reader;
mod recognition;
mod survey;

use std::collections::BTreeMap;
use std::time::Duration;

pub use config::Config;
use config::Section;
pub use controls::{Code, same_control};
use device::Device;
pub use hub::{Hub, News};
use ironbird_bus::{Connection, Link, monotonic_ns};
use ironbird_world::config::{KeyError, within};
use ironbird_world::message::Joystick;
pub use profile::Profiles;
use profile::Scope;
use survey::Positions;
pub use survey::{Refusal, Survey};
use tracing::{info, warn};

use crate::Wiring;
use crate::liaison::Liaison;

const TURN: Duration = Duration::from_millis(50);
/// A stick that is being moved has always more to say, so a start takes no more news than this.
const MAX_NEWS_AT_START: usize = 1024;

/// The joysticks of a run.
pub struct Joysticks {
    sections: Vec<Section>,
    profiles: Profiles,
    wiring: Wiring,
    hub: Option<Hub>,
    devices: Vec<Device>,
    liaison: Liaison,
    inputs: Vec<Joystick>,
}

/// What the profile of a device with `section`, or with none, may drive.
fn scope<'a>(sections: &'a [Section], section: Option<usize>, wiring: &'a Wiring) -> Scope<'a> {
    let section = section.map(|place| &sections[place]);
    let role = section.and_then(|section| section.role.as_ref());
    let has_mappings = section.is_some_and(|section| section.mapper.targets().next().is_some());
    // A copilot's stick flies by its whole profile, whatever the pilot's section maps.
    let is_rival = |other: &&Section| {
        has_mappings || other.role.as_ref().map(|role| role.name) == role.map(|role| role.name)
    };
    let targets = sections.iter().filter(is_rival).flat_map(|other| other.mapper.targets());
    Scope { wiring, role, taken: targets.map(|target| &*target.path).collect() }
}

/// Counts a fault, and gives the count if it is the 1st, 10th, 100th and so on, which are shown.
fn count_fault(link: &mut Link, name: &'static str) -> Option<u64> {
    let count = link.count(name);
    (10_u64.pow(count.ilog10()) == count).then_some(count)
}

impl Joysticks {
    /// With no sections, any device flies by the built-in profile. With some, only the
    /// devices that they name are used.
    pub fn new(
        configs: &BTreeMap<String, Config>,
        profiles: Profiles,
        wiring: &Wiring,
    ) -> Result<Self, KeyError> {
        let sections = configs
            .iter()
            .map(|(label, config)| Section::new(label, config, wiring).map_err(within(&[label])));
        Ok(Self {
            sections: sections.collect::<Result<_, _>>()?,
            profiles,
            wiring: wiring.clone(),
            hub: None,
            devices: Vec::new(),
            liaison: Liaison::new("joystick"),
            inputs: Vec::new(),
        })
    }

    fn best_section(&self, survey: &Survey, is_free: impl Fn(usize) -> bool) -> Option<usize> {
        let free = (0..self.sections.len()).rev().filter(|&section| is_free(section));
        let fits = free.filter_map(|section| Some((self.sections[section].fit(survey)?, section)));
        fits.max_by(|one, other| one.0.cmp(&other.0)).map(|(_, section)| section)
    }

    /// For each of `devices`, in the order in which they were found, the place among the sections
    /// of the one that a run would give it.
    pub fn assign<'a>(&self, devices: impl IntoIterator<Item = &'a Survey>) -> Vec<Option<usize>> {
        devices.into_iter().fold(Vec::new(), |mut taken, survey| {
            taken.push(self.best_section(survey, |section| !taken.contains(&Some(section))));
            taken
        })
    }

    /// Whether a device flies with no mappings of its own, or may do so once it has been read.
    pub fn has_profile(&self, survey: &Survey) -> bool {
        let is_undecided = self.profiles.rank(survey).is_none() && !survey.has_reported();
        is_undecided || self.profiles.of(survey).is_none_or(|profile| !profile.is_empty())
    }

    fn is_free(&self, section: usize) -> bool {
        self.devices.iter().all(|device| device.section != Some(section))
    }

    /// Gives a device its section. False if there is no use for it.
    fn enlist(&mut self, number: u16, survey: Box<Survey>) -> bool {
        let name = survey.name.escape_debug().to_string();
        let device = match self.best_section(&survey, |place| self.is_free(place)) {
            Some(place) => {
                let section = &mut self.sections[place];
                section.take(&survey);
                let has_twin = self.devices.iter().any(|other| other.survey.is_twin_of(&survey));
                let device = Device::of_section(number, survey, place, section);
                info!("{} is \"{name}\"", device.title);
                if has_twin && !section.is_exact() {
                    warn!(
                        "{} has a twin; give it the `serial` or `usb_port` that `ironbird devices` shows",
                        device.title
                    );
                }
                device.warn_of_absent_controls();
                device
            }
            None if self.sections.is_empty() => Device::new(number, survey),
            None => {
                info!("\"{name}\" is not used: no free [joystick] section fits it");
                return false;
            }
        };
        if !device.is_read {
            info!("{} has not yet reported, and drives nothing until it is moved", device.title);
        }
        self.liaison.mended(&device.label);
        self.devices.push(device);
        true
    }

    /// Gives a device that has been read its profile, if it can be told by now, and sends where
    /// its controls stand.
    fn send_positions(&mut self, link: &mut Link, place: usize) {
        let device = &mut self.devices[place];
        if !device.is_read {
            return;
        }
        device.take_profile(&self.profiles, &scope(&self.sections, device.section, &self.wiring));
        device.read_all(true, &mut self.inputs);
        self.liaison.send(link, device.number, &mut self.inputs, monotonic_ns());
    }

    fn place_of(&self, number: u16) -> Option<usize> {
        self.devices.iter().position(|device| device.number == number)
    }

    fn moved(&mut self, link: &mut Link, place: usize, code: Code, value: i32, read_ns: u64) {
        let device = &mut self.devices[place];
        device.moved(code, value, &mut self.inputs);
        self.liaison.send(link, device.number, &mut self.inputs, read_ns);
        if device.awaits_profile && self.profiles.of(&device.survey).is_some() {
            self.send_positions(link, place);
        }
    }

    fn reported(&mut self, link: &mut Link, place: usize, positions: Positions) {
        let device = &mut self.devices[place];
        device.survey.positions = positions;
        device.is_read = true;
        self.send_positions(link, place);
    }

    fn overflowed(&mut self, link: &mut Link, place: usize, positions: Positions) {
        let device = &mut self.devices[place];
        if let Some(count) = count_fault(link, "overflows") {
            warn!(
                "{}: the kernel dropped some of its events, so all its controls have been read \
                 again (overflows: {count})",
                device.title
            );
        }
        if !device.is_read {
            return self.reported(link, place, positions);
        }
        device.survey.positions = positions;
        device.read_all(false, &mut self.inputs);
        self.liaison.send(link, device.number, &mut self.inputs, monotonic_ns());
    }

    fn left(&mut self, link: &mut Link, place: usize) {
        let gone = self.devices.remove(place);
        warn!("{} was unplugged; its controls have gone to their safe values", gone.title);
        self.liaison.lost(link, gone.number);
        self.liaison.fault(&gone.label, "unplugged", gone.section.is_some());
    }

    fn handle(&mut self, news: News, link: &mut Link) {
        let place = news.number().and_then(|number| self.place_of(number));
        match (news, place) {
            (News::Arrived(number, survey), _) => {
                if self.enlist(number, survey) {
                    link.make_good(&self.devices[self.devices.len() - 1].label);
                    self.send_positions(link, self.devices.len() - 1);
                }
            }
            (News::Refused(Refusal { path, name, why }), _) => {
                warn!("cannot open \"{}\" at {}: {why}", name.escape_debug(), path.display());
            }
            (_, None) => {}
            (News::Moved(_, code, value, read_ns), Some(place)) => {
                self.moved(link, place, code, value, read_ns);
            }
            (News::Reported(_, positions), Some(place)) => self.reported(link, place, positions),
            (News::Overflowed(_, positions), Some(place)) => {
                self.overflowed(link, place, positions)
            }
            (News::Left(_), Some(place)) => self.left(link, place),
        }
    }

    fn count_unfit_positions(&mut self, link: &mut Link) {
        for device in &mut self.devices {
            if let Some((code, value)) = device.unfit.take()
                && let Some(count) = count_fault(link, "out_of_range")
            {
                let (table, key) = device.survey.key_of(code);
                warn!(
                    "{}: `{table}.{key}` cannot take {value} (out_of_range: {count})",
                    device.title
                );
            }
        }
    }

    fn keep_house(&mut self, link: &mut Link) {
        self.count_unfit_positions(link);
        let is_missing = (0..self.sections.len()).any(|section| self.is_free(section));
        let is_unread = |device: &Device| device.section.is_some() && !device.is_read;
        self.liaison.set_awaited(link, is_missing || self.devices.iter().any(is_unread));
        self.liaison.turn(link, |number| {
            let device = self.devices.iter().find(|device| device.number == number)?;
            Some((&device.title, &device.mapper))
        });
    }
}

impl Connection for Joysticks {
    fn start(&mut self, link: &mut Link) {
        self.liaison.start(link);
        let hub = Hub::open().inspect_err(|error| warn!("joysticks cannot be read: {error}")).ok();
        let mut later = Vec::new();
        let waiting = std::iter::from_fn(|| hub.as_ref()?.next(Duration::ZERO));
        for news in waiting.take(MAX_NEWS_AT_START) {
            match news {
                News::Arrived(number, survey) => _ = self.enlist(number, survey),
                other => later.push(other),
            }
        }
        self.devices.sort_by_key(|device| self.profiles.rank(&device.survey));
        for place in 0..self.devices.len() {
            self.send_positions(link, place);
        }
        for news in later {
            self.handle(news, link);
        }
        for section in 0..self.sections.len() {
            if self.is_free(section) {
                let label = &self.sections[section].label;
                warn!("joystick `{label}` is missing; it is used once it is plugged in");
                self.liaison.fault(label, "missing", true);
                link.fall_short(label, &format!("joystick `{label}` never appeared"));
            }
        }
        if self.sections.is_empty() && self.devices.is_empty() {
            info!("no joystick found; one can be plugged in at any time");
        }
        self.hub = hub;
        self.keep_house(link);
    }

    fn turn(&mut self, link: &mut Link) {
        let Some(hub) = &self.hub else { return std::thread::sleep(TURN) };
        if let Some(news) = hub.next(TURN) {
            self.handle(news, link);
        }
        self.keep_house(link);
    }
}
