//! The command `ironbird qualify`, which is the transport-delay test.
//!
//! It flies a scenario, steps its pitch, roll and yaw controls, and times each step to every output.

mod model_delay;
mod responses;
mod step_test;

use ironbird_bus::BusName;
use ironbird_io::CONNECTION_KINDS;
use ironbird_world::config::unknown;
use ironbird_world::property::Property;
use step_test::{FLASH_PROPERTY, LIGHT_PROPERTY, StepTest, TestPlan};

use crate::arguments::{QualifyArguments, RunArguments};
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::process::has_screen;
use crate::report::AXES;
use crate::run::{self, RunOptions};
use crate::scenario::{ParsedScenario, Scenario};

pub(crate) fn qualify(
    bus: &BusName,
    arguments: QualifyArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let parsed = open_scenario(&arguments)?;
    let scenario = parsed.load(plugins)?;
    let plan = plan_test(&parsed, &scenario, &arguments, plugins)?;

    let test_bus = bus.clone();
    let options = RunOptions {
        open_displays: None,
        delay_test: Some(Box::new(move |samples, stop| {
            StepTest::new(&test_bus, plan, samples, stop)?.run()
        })),
    };
    let run_arguments = RunArguments {
        scenario: arguments.scenario,
        headless: arguments.headless,
        overrides: arguments.overrides,
        report: arguments.report,
        force: arguments.force,
        enforce: arguments.enforce,
        ..RunArguments::default()
    };
    run::fly(bus, scenario, &run_arguments, plugins, options)
}

/// Opens the scenario with what the test adds to it. The user's own overrides come last, and so win.
fn open_scenario(arguments: &QualifyArguments) -> Result<ParsedScenario, Failure> {
    let open = |additions: &[String]| {
        ParsedScenario::open(&arguments.scenario, &[additions, &arguments.overrides].concat())
    };
    let mut additions = Vec::new();
    if let Some(port) = &arguments.photodiode {
        let port = toml::Value::from(&*port.to_string_lossy());
        additions.push(format!("property.sim.{FLASH_PROPERTY}.type='bool'"));
        additions.push(format!("property.sim.{LIGHT_PROPERTY}.type='bool'"));
        additions.push(format!(
            "serial.photodiode={{ port = {port}, inputs.light = {{ to = 'sim.{LIGHT_PROPERTY}', agree = false }} }}"
        ));
    }
    let parsed = open(&additions)?;

    // Which kinds of connection there are is known only once the scenario has been read.
    let kinds =
        CONNECTION_KINDS.iter().filter(|kind| parsed.rig.sections_of(kind).next().is_some());
    let for_connections: Vec<_> = kinds.flat_map(|kind| kind.qualify_overrides).collect();
    if for_connections.is_empty() {
        return Ok(parsed);
    }
    additions.extend(for_connections.iter().map(ToString::to_string));
    open(&additions)
}

fn plan_test(
    parsed: &ParsedScenario,
    scenario: &Scenario,
    arguments: &QualifyArguments,
    plugins: &Plugins,
) -> Result<TestPlan, Failure> {
    let channels = scenario.rig.channel_names();
    let local_channels = scenario.rig.local_channels();
    if !arguments.headless && !local_channels.is_empty() && !has_screen() {
        return Err(Failure::bad_input(
            "there is no screen (DISPLAY is not set); --headless tests all but this host's channels",
        ));
    }
    let photodiode_channel = photodiode_channel(arguments, &channels)?;
    let controls = find_controls(scenario)?;
    let mut model_delays_ms = Vec::new();
    for control in &controls {
        model_delays_ms.push(model_delay::measure_ms(parsed, plugins, control)?);
    }

    let untested_channels = if arguments.headless { local_channels } else { Vec::new() };
    let tested_channels = channels.iter().filter(|name| !untested_channels.contains(name));
    let channel_outputs = tested_channels.map(|name| format!("channel.{name}"));
    Ok(TestPlan {
        controls,
        model_delays_ms,
        limit_ms: arguments.limit_ms,
        steps_per_axis: arguments.steps,
        outputs: channel_outputs.chain(scenario.rig.output_sections.iter().cloned()).collect(),
        untested_channels,
        photodiode_channel,
    })
}

/// Returns the channel that the photodiode looks at, if there is a photodiode.
fn photodiode_channel(
    arguments: &QualifyArguments,
    channels: &[String],
) -> Result<Option<String>, Failure> {
    match &arguments.channel {
        _ if arguments.photodiode.is_none() => Ok(None),
        None => Ok(channels.first().cloned()),
        Some(name) if channels.contains(name) => Ok(Some(name.clone())),
        Some(name) => {
            let message = unknown("channel", name, channels.iter().map(String::as_str));
            Err(Failure::BadInput(format!("--channel: {message}")))
        }
    }
}

/// Returns the control of each of [`AXES`], on the entity that the camera follows.
fn find_controls(scenario: &Scenario) -> Result<Vec<Property>, Failure> {
    let directory = scenario.simulation.directory();
    let entity = scenario.rig.followed_entity();
    let find = |axis: &&str| directory.of(entity, &format!("controls.{axis}")).cloned();
    AXES.iter().map(find).collect::<Option<_>>().ok_or_else(|| {
        Failure::bad_input(
            "the camera must follow an entity that has pitch, roll and yaw controls; `camera.entity` chooses one",
        )
    })
}
