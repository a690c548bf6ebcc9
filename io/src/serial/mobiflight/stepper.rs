//! A stepper motor, which must never be driven into a stop.
//!
//! The firmware seeks the home switch by itself when it starts, and does not report when it has
//! found it. It sees the switch only as it closes, so a seek that starts on the switch never ends.
//! A new target cancels a seek, unless it equals the last target, which is 0 at the start.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::command::{seek_home, set_stepper_speed, set_stepper_target, set_stepper_zero};
use super::needle::Needle;
use crate::serial::output::{Output, OutputValue};

/// The firmware's speed and acceleration until it is given others.
const DEFAULT_MOTION: MotionLimits = MotionLimits { steps_per_s: 400, steps_per_s2: 800 };
/// A seek is given the time for the gauge's scale, but at least for this, which is one turn of a
/// 28BYJ-48 in half steps.
const MIN_SEEK_STEPS: f64 = 4096.0;
/// A scale that is longer than this goes round, and so passes its switch sooner.
const MAX_SEEK_STEPS: f64 = 16_384.0;
/// The firmware takes a step only between its other work, so a move takes this much longer.
const SLOWDOWN_FACTOR: f64 = 1.1;
/// To leave its switch, a needle is moved this far, or to the end of a shorter scale.
const CLEARING_STEPS: f64 = 400.0;
/// On a scale that is shorter than this, no position is certain to be off the switch.
const MIN_CLEARING_STEPS: f64 = 50.0;
/// A board whose port is younger than this has just been given power.
const MAX_NEW_PORT_AGE: Duration = Duration::from_secs(5);

/// What is known of when the firmware started.
#[derive(Clone, Copy, Debug)]
pub(super) enum FirmwareStart {
    /// The firmware has just sent its greeting.
    JustNow,
    /// The firmware was already running when its port was opened, `port_age` after it was plugged
    /// in.
    BeforeOpening { port_age: Duration },
}

#[derive(Clone, Copy)]
struct MotionLimits {
    steps_per_s: u16,
    steps_per_s2: u16,
}

/// One step of the preparation that a motor needs before its first target.
enum PlannedAction {
    Send(String),
    /// The motor is left to run for this long.
    Wait(Duration),
}

/// The start of a [`PlannedAction::Wait`].
struct WaitStart {
    time: Instant,
    /// The board's total busy time when the wait began.
    total_busy_time: Duration,
}

/// One stepper motor of a board.
pub(super) struct Stepper {
    index: usize,
    has_home_switch: bool,
    motion: MotionLimits,
    pub(super) needle: Needle,
    /// What remains to be done before the motor may be given a target.
    plan: VecDeque<PlannedAction>,
    wait_start: Option<WaitStart>,
}

impl MotionLimits {
    fn travel_time(self, steps: f64) -> Duration {
        let speed = f64::from(self.steps_per_s);
        let acceleration = f64::from(self.steps_per_s2);
        let at_full_speed_s = steps / speed;
        let ramp_s = speed / acceleration;
        let reaches_full_speed = at_full_speed_s >= ramp_s;
        let ideal_s = if reaches_full_speed {
            at_full_speed_s + ramp_s
        } else {
            2.0 * (steps / acceleration).sqrt()
        };
        Duration::from_secs_f64(SLOWDOWN_FACTOR * ideal_s)
    }

    /// How long the motor of `output` is given to find its home switch.
    fn seek_time(self, output: &Output) -> Duration {
        if let Some(home_s) = output.keys.home_s {
            return Duration::from_secs_f64(home_s);
        }
        let scale_steps = output.scale_range().map_or(0.0, |range| range.high - range.low.min(0.0));
        self.travel_time(scale_steps.clamp(MIN_SEEK_STEPS, MAX_SEEK_STEPS))
    }
}

impl Stepper {
    pub(super) fn new(index: usize, has_home_switch: bool) -> Self {
        Self {
            index,
            has_home_switch,
            motion: DEFAULT_MOTION,
            needle: Needle::default(),
            plan: VecDeque::new(),
            wait_start: None,
        }
    }

    fn plan_command(&mut self, command: String) {
        self.plan.push_back(PlannedAction::Send(command));
    }

    fn plan_wait(&mut self, duration: Duration) {
        self.plan.push_back(PlannedAction::Wait(duration));
    }

    fn plan_motion_limits(&mut self, output: &Output) {
        let speed = output.keys.speed;
        let acceleration = output.keys.acceleration;
        if speed.is_none() && acceleration.is_none() {
            return;
        }
        let steps_per_s = speed.unwrap_or(DEFAULT_MOTION.steps_per_s);
        let steps_per_s2 = acceleration.unwrap_or(DEFAULT_MOTION.steps_per_s2);
        self.motion = MotionLimits { steps_per_s, steps_per_s2 };
        self.plan_command(set_stepper_speed(self.index, steps_per_s, steps_per_s2));
    }

    /// Plans to move off the home switch, wherever the needle is, and then to seek the switch.
    fn plan_rehoming(&mut self, output: &Output) {
        let index = self.index;
        let top_of_scale = output.scale_range().map_or(CLEARING_STEPS, |range| range.high);
        let clear_position = top_of_scale.min(CLEARING_STEPS).floor();
        if clear_position < MIN_CLEARING_STEPS {
            return;
        }
        if output.full_turn().is_some() {
            // A compass card may have counted many turns, which it need not undo.
            self.plan_command(set_stepper_zero(index));
        }
        // Two different targets are sent, so that the second certainly differs from the last one.
        let first_target = set_stepper_target(index, clear_position - 1.0);
        self.plan_command(first_target + &set_stepper_target(index, clear_position));
        self.plan_wait(self.motion.travel_time(clear_position));
        self.plan_command(seek_home(index));
        self.plan_wait(self.motion.seek_time(output));
    }

    /// Plans to take a motor with no home switch back to the zero that its firmware may have
    /// forgotten.
    fn plan_return_to_zero(&mut self, output: &Output) {
        let index = self.index;
        let halted_at = self.needle.halt();
        let position = if let Some(turn) = output.full_turn() {
            // A compass card has no stops, so the worst that a wrong guess gives is a wrong
            // reading.
            self.needle.target.rem_euclid(turn).round()
        } else if let Some(position) = halted_at {
            position.round()
        } else {
            self.needle.is_lost = true;
            return;
        };
        self.needle.target = 0.0;
        if position == 0.0 {
            return;
        }
        // A board with its own power supply has not restarted, so it is told to count from here
        // too.
        self.plan_command(set_stepper_zero(index) + &set_stepper_target(index, -position));
        self.plan_wait(self.motion.travel_time(position.abs()));
        self.plan_command(set_stepper_zero(index));
    }

    /// Plans what the motor needs before its first target. `needle` is as it was before the port
    /// was last opened or the board restarted.
    pub(super) fn prepare(&mut self, output: &Output, start: FirmwareStart, needle: Needle) {
        let uptime = match start {
            FirmwareStart::JustNow => Duration::ZERO,
            FirmwareStart::BeforeOpening { port_age } => port_age,
        };
        let needs_homing = self.has_home_switch && output.keys.home_s != Some(0.0);
        if needs_homing {
            // The seek that the firmware began when it started must be allowed to finish.
            self.plan_wait(DEFAULT_MOTION.seek_time(output).saturating_sub(uptime));
        }
        self.plan_motion_limits(output);
        if needs_homing && matches!(start, FirmwareStart::BeforeOpening { .. }) {
            self.plan_rehoming(output);
        }
        if self.has_home_switch {
            // This ends a seek that has not found the switch, whatever the first real target is.
            self.plan_command(set_stepper_target(self.index, 1));
            return;
        }
        self.needle = needle;
        if uptime < MAX_NEW_PORT_AGE && !needle.is_lost {
            self.plan_return_to_zero(output);
        }
    }

    /// Advances the needle's estimate to `running_at`, when the board is known to have been
    /// running.
    pub(super) fn advance_needle_to(&mut self, running_at: Instant) {
        self.needle.advance_to(running_at, f64::from(self.motion.steps_per_s) / SLOWDOWN_FACTOR);
    }

    /// Removes the waits that have ended from the plan. `total_busy_time` grows by the time for
    /// which other commands keep the board from moving the motor, and a wait is extended by that
    /// time.
    pub(super) fn poll(&mut self, now: Instant, total_busy_time: Duration) {
        while let Some(&PlannedAction::Wait(duration)) = self.plan.front() {
            let start = self.wait_start.get_or_insert(WaitStart { time: now, total_busy_time });
            let delay = (total_busy_time - start.total_busy_time).mul_f64(SLOWDOWN_FACTOR);
            if now < start.time + duration + delay {
                return;
            }
            self.wait_start = None;
            self.plan.pop_front();
        }
    }

    /// Whether the next action of the plan is a command.
    pub(super) fn has_command_due(&self) -> bool {
        matches!(self.plan.front(), Some(PlannedAction::Send(_)))
    }

    /// Removes and returns the command that is due.
    pub(super) fn take_command(&mut self) -> Option<String> {
        match self.plan.pop_front()? {
            PlannedAction::Send(command) => Some(command),
            PlannedAction::Wait(_) => None,
        }
    }

    pub(super) fn is_prepared(&self) -> bool {
        self.plan.is_empty()
    }

    fn target_for(&self, output: &Output, value: &OutputValue) -> f64 {
        let target = output.to_number(value);
        let is_parking = *value == OutputValue::Dark && output.keys.off.is_none();
        if is_parking && !self.has_home_switch {
            // Wherever this motor is left becomes its zero in the next run.
            return 0.0;
        }
        if is_parking && target == 0.0 {
            // The firmware takes a step before it reads the switch. A needle that was left on 0
            // would creep towards its stop by that step at every start.
            return 1.0;
        }
        target
    }

    /// The command that moves the needle to `value`, once the motor has been prepared.
    pub(super) fn encode(&mut self, output: &Output, value: &OutputValue) -> Option<String> {
        if !self.is_prepared() || self.needle.is_lost {
            return None;
        }
        let target = self.target_for(output, value);
        // A dial that goes round takes the shorter way to its target.
        let whole_turns_offset = match output.full_turn() {
            Some(turn) => ((self.needle.target - target) / turn).round() * turn,
            None => 0.0,
        };
        self.needle.target = target + whole_turns_offset;
        Some(set_stepper_target(self.index, self.needle.target.round() as i32))
    }
}
