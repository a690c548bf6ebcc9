//! The `ironbird` command: arguments, scenario loading and wiring.
//!
//! It is also the one crate that a user's program needs. A client uses [`bus::Client`]. A command
//! with [`Plugins`] of its own calls [`main_with`]. `examples/` has one of each.

mod arguments;
mod attachment;
mod bind;
mod bulletin;
mod check;
mod cluster;
mod corrections;
mod devices;
mod dis;
mod display;
mod doctor;
mod export;
mod failure;
mod findings;
mod logging;
mod messages;
mod model_file;
mod output_file;
mod plugins;
mod progress;
mod properties;
mod qualify;
mod replay;
mod report;
mod run;
mod scenario;
mod self_description;
mod snapshots;
mod terminal;
mod top;
mod verdict;

use std::process::ExitCode;

use arguments::{Arguments, Command, SnapshotCommand};
use clap::Parser;
pub use ironbird_bus as bus;
pub use ironbird_display::Staging;
pub use ironbird_engine::{Component, Context, Memory, Output, Reading, Setup};
pub use ironbird_flight::formation::{Aim, Guidance, Member, Situation};
pub use ironbird_world as world;
pub use ironbird_world::{message, message_enum};
pub use plugins::{ConnectionSetup, Plugins};

/// Does what the process's arguments say.
pub fn main() -> ExitCode {
    main_with(&Plugins::default())
}

/// As [`main`], with more plug-ins for scenarios to name.
pub fn main_with(plugins: &Plugins) -> ExitCode {
    let Arguments { bus, command } = Arguments::parse();
    logging::start();
    let result = match command {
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
        Command::Dis(arguments) => dis::dis(&bus, &arguments),
        Command::Display(arguments) => display::display(bus, arguments, plugins),
        Command::Station(arguments) => display::station(bus, arguments, plugins),
        Command::Mirror(arguments) => cluster::mirror(&bus, arguments, plugins),
        Command::Get { selection, describe } => properties::get(&bus, &selection, describe),
        Command::Send { name: None, .. } => messages::list(&bus),
        Command::Send { name: Some(name), fields } => messages::send(&bus, &name, &fields),
        Command::Trace { pattern, json } => messages::trace(&bus, &pattern, json),
        Command::Watch { selection, hz } => properties::watch(&bus, &selection, hz),
        Command::Set { path, value } => properties::set(&bus, &path, &value),
        Command::Schema { types } => self_description::schema(types),
        Command::Completions { shell } => self_description::completions(shell),
        Command::ManualPages { folder } => self_description::manual_pages(&folder),
    };
    let status = result.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS);
    logging::finish();
    status
}
