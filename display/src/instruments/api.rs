//! What is needed to write an instrument.
//!
//! An instrument is made from its keys in a scenario and an [`InstrumentSetup`], with which it finds
//! the properties that it shows. For each rendered frame it gets their values from [`Readings`], and
//! draws on a [`Canvas`]. This one shows a rotor's speed on a [`Dial`] with a green arc:
//!
//! ```
//! # use ironbird_display::instrument::*;
//! # use ironbird_world::config::KeyError;
//! #[derive(serde::Deserialize)]
//! #[serde(deny_unknown_fields)]
//! struct RotorSpeedKeys {
//!     from: String,
//! }
//!
//! struct RotorSpeed {
//!     speed: Source,
//! }
//!
//! impl RotorSpeed {
//!     fn new(keys: RotorSpeedKeys, setup: &InstrumentSetup<'_>) -> Result<Self, KeyError> {
//!         Ok(Self { speed: setup.source("from", &keys.from)? })
//!     }
//! }
//!
//! impl Instrument for RotorSpeed {
//!     fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
//!         let scale = Scale { low: 0.0, high: 500.0 };
//!         let normal_deg = scale.angle_deg(380.0)..scale.angle_deg(410.0);
//!         let mut dial = Dial::new(canvas);
//!         dial.arc([0.0, 0.0], 0.93, normal_deg, 0.08, Colour::GREEN);
//!         dial.gauge("ROTOR", "RPM", scale, readings.get(&self.speed));
//!     }
//! }
//! # ironbird_display::DisplayPlugins::default().instruments.add("rotor_speed", RotorSpeed::new);
//! ```
//!
//! Once `Plugins::instrument("rotor_speed", RotorSpeed::new)` has registered it, a scenario can put
//! it on any channel. The keys `type`, `at` and `size` belong to the channel, and all the others go
//! to the instrument.
//!
//! ```toml
//! [channel.front]
//! instrument.rotor = { type = "rotor_speed", from = "ownship.rotor.speed_rpm", at = [0.9, 0.8] }
//! ```

pub use super::canvas::{Align, Canvas, polar};
pub use super::colour::Colour;
pub use super::dial::Dial;
pub use super::instrument::{Instrument, Layout};
pub use super::readings::Readings;
pub use super::scale::Scale;
pub use super::setup::{InstrumentSetup, Source};
