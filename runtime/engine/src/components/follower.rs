//! The `follower` decides whether a formation flies its entity. Like an autopilot, it gives up when
//! anyone else moves one of the flight controls.

use ironbird_flight::values::Output;
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityKind;
use ironbird_world::property::{Kind, PropertyInfo};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::component::{Component, context::Context, setup::Setup};

/// The property that the follower declares, and that its formation writes.
pub(crate) const ERROR_PROPERTY: &str = "formation.error_m";

/// This component lets a formation fly the entity. A formation adds it to each of its followers by
/// itself.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {}

pub(crate) struct Follower {
    following: Output,
    roll: Output,
    pitch: Output,
    yaw: Output,
    throttle: Output,
}

pub(crate) fn build(_: Keys, setup: &mut Setup<'_>) -> Result<Follower, KeyError> {
    if !matches!(setup.kind(), EntityKind::Multirotor | EntityKind::FixedWing) {
        return Err(KeyError::here("only a multirotor or a fixed wing can follow in a formation"));
    }
    let info = PropertyInfo::new(
        "formation.following",
        Kind::Bool,
        "",
        "Whether the entity's formation flies it",
    );
    let following = setup.declare(info.writable(0.0, 1.0), 1.0)?;
    setup.declare_magnitude(
        ERROR_PROPERTY,
        "m",
        "The follower's distance from where its formation wants it",
    )?;
    Ok(Follower {
        following,
        roll: setup.output("controls.roll")?,
        pitch: setup.output("controls.pitch")?,
        yaw: setup.output("controls.yaw")?,
        throttle: setup.output("controls.throttle")?,
    })
}

impl Component for Follower {
    fn step(&mut self, context: &mut Context<'_>) {
        let controls = [self.roll, self.pitch, self.yaw, self.throttle];
        let was_following = context.signals().is_guided != 0.0;
        let is_switched_on = context.is_on(self.following);
        if is_switched_on && !was_following {
            for control in controls {
                context.take(control);
            }
        }
        let is_following =
            is_switched_on && controls.into_iter().all(|control| context.has(control));
        if was_following && !is_following {
            // The stick is centred, except in an axis that somebody else now has.
            for axis in [self.roll, self.pitch] {
                if context.has(axis) {
                    context.set(axis, 0.0);
                }
            }
        }
        context.set(self.following, is_following.into());
        context.signals_mut().is_guided = is_following.into();
    }
}
