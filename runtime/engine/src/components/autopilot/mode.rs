//! One thing that the autopilot can hold, such as the heading, and the controls that it takes for that.

use std::ops::RangeInclusive;

use ironbird_flight::values::{Memory, Output};
use ironbird_world::config::KeyError;

use crate::simulation::component::{context::Context, setup::Setup};

pub(super) struct ModeDescription {
    /// The mode's switch is `autopilot.NAME_hold`.
    pub(super) name: &'static str,
    /// The property that has the value to hold, with its unit and its range.
    pub(super) target: &'static str,
    pub(super) unit: &'static str,
    pub(super) range: RangeInclusive<f64>,
    /// The control that the mode moves.
    pub(super) control: &'static str,
    /// Whether that control is centred when the mode ends.
    pub(super) centres_control: bool,
    /// A second control that the mode takes.
    pub(super) trim: Option<&'static str>,
}

pub(super) struct Mode {
    pub(super) switch: Output,
    pub(super) target: Output,
    pub(super) control: Output,
    centres_control: bool,
    trim: Option<Output>,
    was_engaged: Memory<1>,
}

impl Mode {
    pub(super) fn new(
        description: ModeDescription,
        setup: &mut Setup<'_>,
    ) -> Result<Self, KeyError> {
        let ModeDescription { name, target, unit, range, control, centres_control, trim } =
            description;
        let switch_name = format!("autopilot.{name}_hold");
        Ok(Self {
            switch: setup
                .declare_switch(&switch_name, &format!("Whether the autopilot holds `{target}`"))?,
            target: setup.declare_knob(
                target,
                unit,
                &format!("The {name} that the autopilot is to hold"),
                range,
            )?,
            control: setup.output(control)?,
            centres_control,
            trim: trim.map(|trim| setup.output(trim)).transpose()?,
            was_engaged: setup.memory(&format!("{switch_name}_was_on"))?,
        })
    }

    /// Takes the controls when the mode has been switched on, and switches the mode off when it has
    /// lost one of them. Returns whether the mode is engaged.
    pub(super) fn update_engagement(&self, context: &mut Context<'_>) -> bool {
        let was_engaged = *context.memory(self.was_engaged) != [0.0];
        let mut is_engaged = context.is_on(self.switch);
        if is_engaged && !was_engaged {
            context.take(self.control);
            if let Some(trim) = self.trim {
                context.take(trim);
            }
        } else if is_engaged {
            is_engaged =
                context.has(self.control) && self.trim.is_none_or(|trim| context.has(trim));
        }
        if was_engaged && !is_engaged && self.centres_control && context.has(self.control) {
            context.set(self.control, 0.0);
        }
        context.set(self.switch, is_engaged.into());
        *context.memory(self.was_engaged) = [is_engaged.into()];
        is_engaged
    }

    /// Sets the target, and switches the mode on.
    pub(super) fn hold(&self, context: &mut Context<'_>, target: f64) {
        context.set(self.target, target);
        context.set(self.switch, 1.0);
    }
}
