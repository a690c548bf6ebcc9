//! Works out from all the movements of all devices which control the user means.

use std::collections::BTreeMap;

use ironbird_io::joystick::{AxisRange, ControlCode, DeviceInfo};
use ironbird_io::serial::{InputKind, InputSample};
use ironbird_world::property::PropertyInfo;
use toml_edit::InlineTable;

use super::travel::{ControlKind, PropertyUse, Travel};
use crate::devices::{BoardSample, StickMovement};

/// The range of a MobiFlight board's analog inputs.
const ADC_SPAN: f64 = 1023.0;

/// A lever that gives whole numbers is taken to have the smallest of these ranges that holds them.
const USUAL_SPANS: [f64; 4] = [255.0, 1023.0, 4095.0, 65_535.0];

/// An encoder gives no more clicks than this in one sample.
const MAX_CLICKS: f64 = 10.0;

/// The kind of an input is settled once it has given this many values.
const MAX_HISTORY: usize = 1024;

/// One physical control of the rig.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ControlId {
    Joystick {
        device: u16,
        code: ControlCode,
    },
    /// The input `name` of the board of the section `[serial.LABEL]`.
    Board {
        label: String,
        name: String,
    },
}

/// The control that the user has meant, and how to map it.
pub(super) struct Detection {
    pub(super) control: ControlId,
    pub(super) kind: ControlKind,
    /// The keys of the mapping that calibrate the control.
    pub(super) calibration: InlineTable,
}

#[derive(Default)]
pub(super) struct Detector {
    travels: BTreeMap<ControlId, Travel>,
    histories: BTreeMap<ControlId, History>,
}

/// The values of a board's input whose protocol does not say what kind of control it is.
struct History {
    /// The value from before the user was asked to move anything.
    initial: Option<f64>,
    /// The values since, with repeats left out.
    values: Vec<f64>,
}

impl Detector {
    /// Adds a movement of a joystick. Returns whether it was more than jitter.
    pub(super) fn add_stick_movement(
        &mut self,
        movement: StickMovement,
        info: &DeviceInfo,
    ) -> bool {
        let StickMovement { device, code, from, to } = movement;
        let kind = match code {
            ControlCode::Button(_) => ControlKind::Button,
            ControlCode::Axis(_) if code.is_hat() => ControlKind::Hat,
            ControlCode::Axis(axis) => {
                let range = info.axes.get(&axis).copied().unwrap_or(AxisRange { min: 0, max: 1 });
                ControlKind::Axis { span: f64::from(range.max) - f64::from(range.min) }
            }
        };
        self.add_movement(ControlId::Joystick { device, code }, kind, from.into(), to.into())
    }

    /// Adds a sample from a serial board. Returns whether it was a movement of more than jitter.
    pub(super) fn add_board_sample(&mut self, BoardSample { label, input }: BoardSample) -> bool {
        let InputSample { name, kind, previous, value, is_polled, .. } = input;
        // A value that the board was asked for says where a control stands, and is no movement.
        if is_polled {
            return false;
        }
        let control = ControlId::Board { label, name };
        match kind {
            Some(InputKind::Button) => {
                let from = previous.unwrap_or(1.0 - value);
                self.add_movement(control, ControlKind::Button, from, value)
            }
            Some(InputKind::Encoder) => {
                self.add_movement(control, ControlKind::Encoder, previous.unwrap_or(0.0), value)
            }
            Some(InputKind::Lever) => {
                let kind = ControlKind::Axis { span: ADC_SPAN };
                self.add_movement(control, kind, previous.unwrap_or(value), value)
            }
            None => self.add_untyped_value(control, previous, value),
        }
    }

    fn add_movement(&mut self, control: ControlId, kind: ControlKind, from: f64, to: f64) -> bool {
        self.travels.entry(control).or_insert_with(|| Travel::new(kind, from)).move_to(to)
    }

    /// Each new value can change what kind of control the input seems to be, so its travel is worked
    /// out again from the start.
    fn add_untyped_value(&mut self, control: ControlId, previous: Option<f64>, value: f64) -> bool {
        let new_history = || History { initial: previous, values: Vec::new() };
        let history = self.histories.entry(control.clone()).or_insert_with(new_history);
        if history.values.last() == Some(&value) {
            // From an encoder, the same value again is another click.
            return history.likely_kind() == ControlKind::Encoder;
        }
        if history.values.len() == MAX_HISTORY {
            let Some(travel) = self.travels.get_mut(&control) else { return false };
            return travel.kind == ControlKind::Encoder || travel.move_to(value);
        }
        history.values.push(value);

        let kind = history.likely_kind();
        let mut position = history.start_position(kind);
        let mut travel = Travel::new(kind, position);
        let mut has_moved = false;
        for &value in &history.values {
            position = if kind == ControlKind::Encoder { position + value } else { value };
            has_moved = travel.move_to(position);
        }
        self.travels.insert(control, travel);
        has_moved
    }

    /// Returns whether the likeliest control has made all the movements that were asked for.
    pub(super) fn is_complete(&self, usage: PropertyUse) -> bool {
        self.likeliest(usage).is_some_and(|control| self.travels[control].is_complete(usage))
    }

    /// Returns the control that is likeliest to be meant for `property`, if any has moved.
    pub(super) fn detection(&self, property: &PropertyInfo) -> Option<Detection> {
        let control = self.likeliest(PropertyUse::of(property))?;
        let travel = &self.travels[control];
        let calibration = travel.calibration(property);
        Some(Detection { control: control.clone(), kind: travel.kind, calibration })
    }

    fn likeliest(&self, usage: PropertyUse) -> Option<&ControlId> {
        let likelihood = |control: &ControlId| self.travels[control].likelihood(usage);
        let candidates = self.travels.keys().filter(|control| likelihood(control).is_some());
        candidates.max_by_key(|control| likelihood(control))
    }
}

impl History {
    /// A button gives only 0 and 1. An encoder gives small counts in both directions, and never 0.
    fn likely_kind(&self) -> ControlKind {
        let values = || self.initial.iter().chain(&self.values).copied();
        if values().all(|value| value == 0.0 || value == 1.0) {
            return ControlKind::Button;
        }
        let are_whole = values().all(|value| value.fract() == 0.0);
        let are_small = values().all(|value| (1.0..=MAX_CLICKS).contains(&value.abs()));
        if are_whole && are_small && values().any(|value| value < 0.0) {
            return ControlKind::Encoder;
        }
        let largest = values().map(f64::abs).fold(1.0, f64::max);
        match USUAL_SPANS.into_iter().find(|&span| span >= largest) {
            Some(span) if are_whole => ControlKind::Axis { span },
            _ => ControlKind::Axis { span: largest },
        }
    }

    fn start_position(&self, kind: ControlKind) -> f64 {
        match kind {
            ControlKind::Encoder => 0.0,
            // A push button reports nothing until it is pressed, whereas a switch has reported before.
            ControlKind::Button => self.initial.unwrap_or(0.0),
            ControlKind::Axis { .. } | ControlKind::Hat => self.initial.unwrap_or(self.values[0]),
        }
    }
}
