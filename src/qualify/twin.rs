//! Finds how long the aircraft itself takes to answer a control, by flying the scenario twice.
//!
//! The same inputs give the same bits, so the first frame in which the two flights differ is the
//! first that the step has changed, however small the change and however rough the air.

use ironbird_bus::ClientId;
use ironbird_engine::{Rerun, Simulation};
use ironbird_world::message::{MAX_MESSAGE_BYTES, Message};
use ironbird_world::property::Property;

use super::STEP;
use super::examiner::setting;
use crate::failure::Failure;

/// The frames by which the motion changes later than the control does, in milliseconds.
fn model_delay_ms(mut twins: [Simulation; 2], control: &Property) -> Option<f64> {
    let rate_hz = twins[0].rate_hz();
    twins.iter_mut().for_each(|own| own.freeze(false));
    let mut twins = twins.map(Rerun::new);
    twins.iter_mut().for_each(|own| _ = own.frame([]));
    let (entities, values) = twins[0].state();
    let value = control.read(entities, values)?;
    let mut steps = [value, value - STEP.copysign(value)].map(|value| {
        setting(control, value).encode(&mut [0; MAX_MESSAGE_BYTES]).ok().map(<[u8]>::to_vec)
    });
    let differs = |_: &u32| {
        let [one, other] = [0, 1].map(|twin| {
            twins[twin]
                .frame(steps[twin].take().as_deref().map(|step| (ClientId::first_in(0), step)));
            let entity = twins[twin].state().0.iter().find(|own| own.id == control.entity);
            entity.map(|own| (own.velocity_ecef_mps, own.body_rates_radps))
        });
        one != other
    };
    (0..rate_hz).find(differs).map(|frames| f64::from(frames) * 1000.0 / f64::from(rate_hz))
}

/// For each of `controls`. `build` gives the scenario at its start.
pub(super) fn model_delays_ms(
    build: impl Fn() -> Result<Simulation, Failure>,
    controls: &[Property],
) -> Result<Vec<f64>, Failure> {
    let each = |control: &Property| {
        model_delay_ms([build()?, build()?], control).ok_or_else(|| {
            Failure::BadInput(format!(
                "a step of `{}` does not move the entity within a second; start it in flight",
                control.path
            ))
        })
    };
    controls.iter().map(each).collect()
}
