//! Finds how long the aircraft itself takes to respond to a control, by flying the scenario twice.
//!
//! The same inputs give the same bits. So the first frame in which the two flights differ is the first
//! that the step has changed, however small the change and however rough the air.

use ironbird_scenario::Session;
use ironbird_world::entity::EntityId;
use ironbird_world::property::Property;

use super::step_test::STEP_SIZE;
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::scenario::ParsedScenario;

#[derive(PartialEq)]
struct Motion {
    velocity_ecef_mps: [f64; 3],
    body_rates_radps: [f64; 3],
}

/// Returns the time by which the motion changes later than `control` does.
pub(super) fn measure_ms(
    parsed: &ParsedScenario,
    plugins: &Plugins,
    control: &Property,
) -> Result<f64, Failure> {
    let mut steady = start_flight(parsed, plugins)?;
    let mut stepped = start_flight(parsed, plugins)?;

    // The steady flight sets the control too, so that in both it has been taken from the autopilot. The
    // step is towards the centre, so that it stays within the control's range.
    let path = &control.path;
    let position = steady.number(path).map_err(Failure::bad_input)?;
    steady.set(path, position).map_err(Failure::bad_input)?;
    stepped.set(path, position - STEP_SIZE.copysign(position)).map_err(Failure::bad_input)?;

    let rate_hz = steady.simulation().rate_hz();
    for frames in 0..rate_hz {
        steady.step(1);
        stepped.step(1);
        if motion(&steady, control.entity) != motion(&stepped, control.entity) {
            return Ok(f64::from(frames) * 1000.0 / f64::from(rate_hz));
        }
    }
    Err(Failure::BadInput(format!(
        "a step of `{path}` does not move the entity within a second; start it in flight"
    )))
}

fn start_flight(parsed: &ParsedScenario, plugins: &Plugins) -> Result<Session, Failure> {
    let mut session = Session::new(parsed.load_simulation(plugins)?.simulation);
    session.set("sim.frozen", 0.0).map_err(Failure::bad_input)?;
    session.step(1);
    Ok(session)
}

fn motion(session: &Session, id: EntityId) -> Option<Motion> {
    let entity = session.entities().iter().find(|entity| entity.id == id)?;
    Some(Motion {
        velocity_ecef_mps: entity.velocity_ecef_mps,
        body_rates_radps: entity.body_rates_radps,
    })
}
