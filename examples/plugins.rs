//! An `ironbird` command with a component, a guidance law, a connection, a message and a command to
//! displays of its own.
//!
//! `cargo run --release --example plugins -- run examples/plugins.toml`

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use ironbird::bus::{Connection, Link};
use ironbird::world::config::KeyError;
use ironbird::world::message::{Handling, Packet};
use ironbird::world::property::{Kind, Property, PropertyInfo};
use ironbird::{
    Aim, Component, ConnectionSetup, Context, Guidance, Output, Plugins, Setup, Situation,
};
use serde::Deserialize;

ironbird::message! {
    /// Tells the bank holder what to hold.
    struct HoldBank = "autopilot.bank" {
        /// Right wing down is positive.
        bank_deg: f64,
    }

    /// Shows the crew a line of text, until the next.
    struct Briefing = "display.briefing" {
        /// A channel, or a group; by default all.
        to: Option<String>,
        /// What it says.
        text: String,
    }
}

/// Runs in the frame, and steers towards a bank angle.
struct BankHolder {
    gain: f64,
    target: Output,
    roll: Output,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BankKeys {
    gain_per_deg: f64,
}

impl BankHolder {
    fn new(keys: BankKeys, setup: &mut Setup<'_>) -> Result<Self, KeyError> {
        setup.subscribe("autopilot.*");
        let info = PropertyInfo::new("autopilot.bank_deg", Kind::Float, "deg", "The bank to hold");
        let target = setup.declare(info.writable(-60.0, 60.0), 0.0)?;
        Ok(Self { gain: keys.gain_per_deg, target, roll: setup.output("controls.roll")? })
    }
}

impl Component for BankHolder {
    fn step(&mut self, context: &mut Context<'_>) {
        let (_position, attitude) = context.entity.pose();
        let error_deg = context.get(self.target) - attitude.roll_rad.to_degrees();
        context.set(self.roll, (self.gain * error_deg).clamp(-1.0, 1.0));
    }

    fn handle(&mut self, packet: &Packet<'_>, context: &mut Context<'_>) -> Handling {
        let Ok(HoldBank { bank_deg }) = packet.decode() else { return Handling::Ignored };
        context.set(self.target, bank_deg);
        Handling::Handled
    }
}

/// Each follower flies its place, but this much higher than the one before it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Staircase {
    step_m: f64,
}

impl Guidance for Staircase {
    fn aim(&self, index: usize, situation: &Situation<'_>) -> Aim {
        let mut aim = situation.members[index].place;
        aim.position_m.z -= self.step_m * index as f64;
        aim
    }
}

/// Runs on a thread of its own, and appends one property to a file ten times a second.
struct Logger {
    property: Property,
    file: File,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LoggerKeys {
    from: String,
    file: PathBuf,
}

impl Logger {
    fn new(keys: LoggerKeys, setup: &ConnectionSetup) -> Result<Self, KeyError> {
        let property =
            setup.directory().find(&keys.from).map_err(|why| KeyError::at("from", why))?;
        let file = File::options().create(true).append(true).open(setup.path("file", &keys.file));
        Ok(Self {
            property: property.clone(),
            file: file.map_err(|why| KeyError::at("file", why))?,
        })
    }
}

impl Connection for Logger {
    fn start(&mut self, link: &mut Link) {
        link.client.set_rate(10.0);
    }

    fn turn(&mut self, link: &mut Link) {
        if link.client.wait(Duration::from_millis(100))
            && let Some(value) = link.client.frame().ok().and_then(|f| f.value(&self.property))
        {
            // A panic here is reported, and the connection is made anew.
            writeln!(self.file, "{value:.1}").expect("the log can be written");
        }
    }
}

fn main() -> std::process::ExitCode {
    let plugins = Plugins::default()
        .component("bank_holder", BankHolder::new)
        .guidance("staircase", |law: Staircase| Ok(law))
        .connection("logger", Logger::new)
        .display_command(|briefing: Briefing, staging| staging.notice(&briefing.text))
        .message::<HoldBank>();
    ironbird::main_with(&plugins)
}
