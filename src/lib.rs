//! The `ironbird` command: its arguments, the loading of a rig, and the wiring of the other crates.
//!
//! This is also the one crate that a user's program needs. A client uses [`bus::Client`]. A command
//! with [`Plugins`] of its own calls [`main_with`]. The folder `examples` has both kinds.

mod advice;
mod arguments;
mod attach;
mod bind;
mod check;
mod cluster;
mod devices;
mod display;
mod doctor;
mod exercise;
mod export;
mod failure;
mod limit_check;
mod logging;
mod messages;
mod output_file;
mod plugins;
mod process;
mod progress;
mod properties;
mod qualify;
mod recording;
mod replay;
mod report;
mod rig;
mod run;
mod scenario;
mod self_description;
mod snapshots;
mod sound;
mod status_block;
mod terminal;
mod timing_text;
mod top;
mod typed_value;
mod verdict;

use std::process::ExitCode;

use arguments::{Arguments, Command, SnapshotCommand};
use clap::Parser;
use failure::Failure;
pub use ironbird_bus as bus;
pub use ironbird_display::{Staging, instrument};
pub use ironbird_engine::{
    AirState, Component, Context, Memory, OtherEntity, Others, Output, Reading, Setup,
};
pub use ironbird_flight::formation::{Aim, Guidance, Member, Situation};
pub use ironbird_flight::{LoadContext, LoadModel, LoadSetup, Loads};
pub use ironbird_io::descriptor::ConnectionSetup;
pub use ironbird_world as world;
pub use ironbird_world::{message, message_enum};
pub use plugins::Plugins;

/// The manual's examples in Rust are compiled as doc tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/messages.md")]
#[doc = include_str!("../docs/plugins.md")]
mod manual {}

/// Does what the process's arguments say.
pub fn main() -> ExitCode {
    main_with(&Plugins::default())
}

/// Does what the process's arguments say, with more plug-ins for scenarios to name.
pub fn main_with(plugins: &Plugins) -> ExitCode {
    let arguments = Arguments::parse();
    logging::start();
    let status = match dispatch(arguments, plugins) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    };
    logging::finish();
    status
}

fn dispatch(Arguments { bus, command }: Arguments, plugins: &Plugins) -> Result<(), Failure> {
    match command {
        Command::Run(arguments) => run::run(&bus, &arguments, plugins),
        Command::Node(arguments) => run::node(&bus, arguments, plugins),
        Command::Qualify(arguments) => qualify::qualify(&bus, arguments, plugins),
        Command::Top { once, json } => top::top(&bus, once, json),
        Command::Doctor { json, enforce } => doctor::doctor(json, enforce),
        Command::Check(arguments) => check::check(&arguments, plugins),
        Command::Replay(arguments) => replay::replay(&bus, &arguments, plugins),
        Command::Export { file, out, force } => export::export(&file, &out, force),
        Command::Snapshot(SnapshotCommand::Save { file, force }) => {
            snapshots::save(&bus, &file, force)
        }
        Command::Snapshot(SnapshotCommand::Restore { file }) => snapshots::restore(&bus, &file),
        Command::Init { file, force } => bind::init(&file, force),
        Command::Devices(arguments) => devices::devices(&arguments, plugins),
        Command::Bind(arguments) => bind::bind(&arguments, plugins),
        Command::Dis(arguments) => exercise::dis(&bus, &arguments),
        Command::Hla(arguments) => exercise::hla(&bus, &arguments),
        Command::Display(arguments) => display::display(bus, arguments, plugins),
        Command::Sound(arguments) => sound::sound(&bus, &arguments),
        Command::Station(arguments) => display::station(bus, arguments, plugins),
        Command::Mirror(arguments) => cluster::mirror(&bus, arguments, plugins),
        Command::Get { selection, describe: false } => properties::get(&bus, &selection),
        Command::Get { selection, describe: true } => properties::describe(&bus, &selection),
        Command::Watch { selection, hz } => properties::watch(&bus, &selection, hz),
        Command::Set { path, value } => properties::set(&bus, &path, &value),
        Command::Send { name: None, .. } => messages::list(&bus),
        Command::Send { name: Some(name), fields } => messages::send(&bus, &name, &fields),
        Command::Trace { pattern, json } => messages::trace(&bus, &pattern, json),
        Command::Schema { types: false } => self_description::scenario_schema(),
        Command::Schema { types: true } => self_description::type_schema(),
        Command::Completions { shell } => self_description::completions(shell),
        Command::ManualPages { folder } => self_description::manual_pages(&folder),
    }
}
