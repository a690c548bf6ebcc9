//! A bus that publishes one parked aircraft, and screenshots of it.

use std::io::Cursor;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use ironbird_bus::{Backend, BusName, Plan, monotonic_ns};
use ironbird_world::config::{KeyError, parse_text};
use ironbird_world::entity::{EntityId, EntityKind, EntityName, EntityState};
use ironbird_world::property::{Catalogue, Kind, PropertyInfo};
use ironbird_world::settings::{Camera, Site};
use ironbird_world::wgs84::Geodetic;

use crate::channels::Channels;
use crate::config::{Detail, Scenery, Size};
use crate::options::Options;
use crate::output::screenshot::screenshot;
use crate::plugins::DisplayPlugins;

pub(super) const SIZE: Size = Size::new(640, 360);
/// The value of the aircraft's only stored property, `ownship.rotor.speed_rpm`.
pub(super) const ROTOR_SPEED_RPM: f64 = 400.0;
const OWNSHIP: EntityId = EntityId(1);

pub(super) type Pixel = [u8; 3];

pub(super) fn is_hud_green([red, green, blue]: Pixel) -> bool {
    green > 220 && red < 130 && blue < 150
}

/// The pixels of a screenshot, row by row from the top.
#[derive(PartialEq)]
pub(super) struct Image {
    pub(super) pixels: Vec<Pixel>,
}

impl Image {
    /// The pixel at shares of the image from its top left.
    pub(super) fn at(&self, right: f64, down: f64) -> Pixel {
        let column = (right * f64::from(SIZE.width)) as usize;
        let row = (down * f64::from(SIZE.height)) as usize;
        self.pixels[row * SIZE.width as usize + column]
    }

    pub(super) fn count(&self, matches: impl Fn(Pixel) -> bool) -> usize {
        self.pixels.iter().filter(|&&pixel| matches(pixel)).count()
    }
}

/// The one entity of the bus, with the catalogue of its properties.
struct Aircraft {
    catalogue: Catalogue,
    state: EntityState,
}

impl Aircraft {
    fn new() -> Self {
        let mut catalogue = Catalogue::default();
        catalogue.extend_sim(&[PropertyInfo::new("time_s", Kind::Float, "s", "")]);
        let schema =
            catalogue.add_schema([PropertyInfo::new("rotor.speed_rpm", Kind::Float, "rpm", "")]);
        let location = Geodetic::from_degrees(0.0, 0.0, 1000.0);
        let state = EntityState {
            name: EntityName::clipped("ownship"),
            display_name: EntityName::clipped("ownship"),
            id: OWNSHIP,
            kind: EntityKind::FixedWing as u16,
            schema,
            first_value: 1,
            position_ecef_m: location.to_ecef().into(),
            ecef_from_body: location.ecef_from_ned().into(),
            ..EntityState::default()
        };
        Self { catalogue, state }
    }
}

/// Loads one channel from the keys of its section, as a backend with these plug-ins would.
pub(super) fn load_channel(keys: &str, plugins: &DisplayPlugins) -> Result<Channels, KeyError> {
    let aircraft = Aircraft::new();
    let directory = aircraft.catalogue.directory(&[aircraft.state], 0);
    Channels::new(parse_text(&format!("[front]\n{keys}"))?, &directory, &plugins.instruments)
}

/// Publishes the aircraft on a new bus that has these channels, and takes a screenshot of the first
/// channel as a display with these plug-ins would.
pub(super) fn take_screenshot(channels: &Channels, plugins: &DisplayPlugins) -> Image {
    static BUS_COUNT: AtomicU32 = AtomicU32::new(0);
    let name = format!(
        "test-display-{}-{}",
        std::process::id(),
        BUS_COUNT.fetch_add(1, Ordering::Relaxed)
    );
    let bus: BusName = name.parse().unwrap();
    let options = Options {
        bus: bus.clone(),
        channel: None,
        size: Some(SIZE),
        detail: Some(Detail::Light),
        log: false,
        plugins: plugins.clone(),
    };

    let is_done = AtomicBool::new(false);
    let png = thread::scope(|scope| {
        scope.spawn(|| publish_until(&bus, channels, &is_done));
        // The screenshot has a thread of its own, so that the publisher is stopped even if it
        // panics.
        let result = scope.spawn(|| screenshot(&options, Duration::ZERO)).join();
        is_done.store(true, Ordering::Relaxed);
        result
    });
    decode_png(png.unwrap().unwrap())
}

fn publish_until(bus: &BusName, channels: &Channels, is_done: &AtomicBool) {
    let aircraft = Aircraft::new();
    let plan = Plan {
        // At this rate the frames are stale only after three seconds, so a busy host keeps them
        // live.
        rate_hz: 1,
        client_slots: 2,
        entities: 1,
        values: 2,
        catalogue: &aircraft.catalogue,
        store_entries: 0,
        message_types: &[],
        visuals: &channels.visuals(&Scenery::default()),
        journal_bytes: 0,
        remote: Default::default(),
        swarms: Default::default(),
    };
    let (mut backend, _housekeeper) = Backend::create(bus, plan).unwrap();
    backend.write_setting(&Site::default());
    backend.write_setting(&channels.setting);
    backend.write_setting(&Camera { entity: OWNSHIP, ..Camera::default() });
    while !is_done.load(Ordering::Relaxed) {
        backend.publish(monotonic_ns(), 1, |frame| {
            frame.entities[0] = aircraft.state;
            frame.values[..2].copy_from_slice(&[0.0, ROTOR_SPEED_RPM]);
            0
        });
        backend.signal();
        thread::sleep(Duration::from_millis(10));
    }
}

fn decode_png(file: Vec<u8>) -> Image {
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut bytes).unwrap();
    let (pixels, _) = bytes.as_chunks();
    Image { pixels: pixels.to_vec() }
}
