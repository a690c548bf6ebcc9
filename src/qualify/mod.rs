//! `ironbird qualify`: the transport-delay test.

mod examiner;
mod figures;
mod twin;

use examiner::{Examiner, FLASH, LIGHT, Plan};
pub(crate) use figures::{LINKS, Row, TransportDelay};
use ironbird_bus::BusName;
use ironbird_world::config::unknown;

use crate::Plugins;
use crate::arguments::{QualifyArguments, RunArguments};
use crate::failure::Failure;
use crate::run::{self, Company};
use crate::scenario::Plot;

/// The controls that are stepped, in turn.
pub(crate) const AXES: [&str; 3] = ["pitch", "roll", "yaw"];
/// Of a control's travel to either side. It is past any dead band, and gentle enough to stay in the air.
const STEP: f64 = 0.1;

/// The scenario, with what the test adds to it. What the user has typed comes last.
fn load(arguments: &QualifyArguments) -> Result<Plot, Failure> {
    let mut overrides = Vec::new();
    if let Some(port) = &arguments.photodiode {
        let port = toml::Value::from(&*port.to_string_lossy());
        overrides.extend([FLASH, LIGHT].map(|name| format!("property.sim.{name}.type='bool'")));
        overrides.push(format!("serial.photodiode={{ port = {port}, inputs.light = {{ to = 'sim.{LIGHT}', agree = false }} }}"));
    }
    let with =
        |own: &[String]| Plot::load(&arguments.scenario, &[own, &arguments.overrides].concat());
    let plot = with(&overrides)?;
    if !plot.has_dis() {
        return Ok(plot);
    }
    // So that a step makes a packet at once, and not when dead reckoning has drifted.
    overrides.push("dis.threshold_deg=0".into());
    with(&overrides)
}

pub(crate) fn qualify(
    bus: &BusName,
    arguments: QualifyArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let plot = load(&arguments)?;
    let scenario = plot.build(plugins)?;
    let QualifyArguments {
        scenario: name,
        headless,
        limit_ms,
        steps,
        photodiode,
        channel,
        report,
        force,
        enforce,
        overrides,
    } = arguments;
    let (own, all): (_, Vec<_>) = (
        scenario.rig.own_channels(),
        scenario.rig.channels.hosts().map(|own| own.0.to_owned()).collect(),
    );
    if !headless
        && !own.is_empty()
        && std::env::var_os("DISPLAY").is_none_or(|name| name.is_empty())
    {
        return Err(Failure::BadInput("there is no screen (DISPLAY is not set); --headless tests all but this host's channels".into()));
    } else if let Some(name) = channel.as_ref().filter(|name| !all.contains(name)) {
        return Err(Failure::BadInput(format!(
            "--channel: {}",
            unknown("channel", name, all.iter().map(String::as_str))
        )));
    }
    let (directory, entity) = (scenario.simulation.directory(), scenario.rig.followed());
    let control = |axis: &str| directory.of(entity, &format!("controls.{axis}")).cloned();
    let controls = AXES.into_iter().map(control).collect::<Option<Vec<_>>>().ok_or_else(|| {
        Failure::BadInput("the camera must follow an entity that has pitch, roll and yaw controls; `camera.entity` chooses one".into())
    })?;
    let watched = photodiode.and(channel.or(all.first().cloned()));
    let (untested, tested): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|name| headless && own.contains(name));
    let plan = Plan {
        model_ms: twin::model_delays_ms(|| Ok(plot.simulation(plugins)?.0), &controls)?,
        controls,
        limit_ms,
        steps,
        outputs: tested
            .iter()
            .map(|name| format!("channel.{name}"))
            .chain(scenario.rig.outputs.iter().cloned())
            .collect(),
        untested,
        watched,
    };
    let own_bus = bus.clone();
    let company = Company {
        displays: None,
        examiner: Some(Box::new(move |samples, stop| {
            Examiner::new(&own_bus, plan, samples, stop)?.run()
        })),
    };
    run::fly_and_report(
        bus,
        scenario,
        &RunArguments {
            scenario: name,
            headless,
            overrides,
            report,
            force,
            enforce,
            ..RunArguments::default()
        },
        plugins,
        company,
    )
}
