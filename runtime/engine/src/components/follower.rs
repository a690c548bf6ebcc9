//! Decides whether a formation flies its entity. Like an autopilot, it gives up when anyone else
//! moves one of the flight controls.

use ironbird_flight::Signals;
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityKind;
use ironbird_world::property::{Kind, PropertyInfo};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Component, Context, Output, Setup};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Keys {}

pub(super) struct Follower {
    following: Output,
    /// Roll, pitch, yaw and throttle.
    controls: [Output; 4],
}

impl Keys {
    pub(super) fn build(self, setup: &mut Setup<'_>) -> Result<Follower, KeyError> {
        if !matches!(setup.kind(), EntityKind::Multirotor | EntityKind::FixedWing) {
            return Err(KeyError::here(
                "only a multirotor or a fixed wing can follow in a formation",
            ));
        }
        let following =
            PropertyInfo::new("formation.following", Kind::Bool, "", "Its formation flies it");
        let following = setup.declare(following.writable(0.0, 1.0), 1.0)?;
        setup.magnitude(
            "formation.error_m",
            "m",
            "How far it is from where its formation wants it",
        )?;
        let control = |name| setup.output(&format!("controls.{name}"));
        Ok(Follower {
            following,
            controls: [control("roll")?, control("pitch")?, control("yaw")?, control("throttle")?],
        })
    }
}

impl Component for Follower {
    fn step(&mut self, context: &mut Context<'_>) {
        let (was_on, mut on) = (context.signals().is_guided != 0.0, context.is_on(self.following));
        if on && !was_on {
            self.controls.into_iter().for_each(|control| context.take(control));
        }
        on &= self.controls.into_iter().all(|control| context.has(control));
        for &stick in self.controls[..2].iter().filter(|_| was_on && !on) {
            context.has(stick).then(|| context.set(stick, 0.0));
        }
        context.set(self.following, on.into());
        Signals::of_mut(context.values).is_guided = on.into();
    }
}
