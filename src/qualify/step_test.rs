//! Makes the steps of the transport-delay test, and waits for each to reach every output.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, JournalEvent, JournalReader, monotonic_ns};
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Joystick, Packet, SetProperty, ShowPatch};
use ironbird_world::property::Property;
use tracing::{info, warn};

use super::responses::Responses;
use crate::attach::BACKEND_TIMEOUT;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::report::{AXES, PHOTODIODE_OUTPUT, STATE_OUTPUT, Step, TransportDelay};
use crate::run::OwnedSample;

/// A step moves a control by this share of its travel to either side. That is past any dead band, and
/// gentle enough for the aircraft to stay in the air.
pub(super) const STEP_SIZE: f64 = 0.1;

/// Each axis goes out to one side, back, out to the other side, and back.
const STEP_PATTERN: [f64; 4] = [1.0, 0.0, -1.0, 0.0];

/// The property of `sim` that a corner of the photodiode's channel shows.
pub(super) const FLASH_PROPERTY: &str = "qualify_flash";

/// The property of `sim` that the photodiode's board drives.
pub(super) const LIGHT_PROPERTY: &str = "qualify_light";

/// The test is made in each of these skies, because a night scene takes another time to draw.
struct Sky {
    name: &'static str,
    time_h: f64,
    /// How long the outputs have to start answering.
    settling_timeout: Duration,
}

const SKIES: [Sky; 2] = [
    // The first time-out is long, because windows are still opening and boards are still booting.
    Sky { name: "day", time_h: 12.0, settling_timeout: Duration::from_secs(20) },
    Sky { name: "night", time_h: 0.0, settling_timeout: Duration::from_secs(4) },
];

/// Steps are not counted until every output has answered for this long, so that the ground has loaded.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// The responses to a step are awaited for at least this long.
const MIN_RESPONSE_TIMEOUT: Duration = Duration::from_secs(1);

/// The pause between steps is random. Its span is a whole number of periods at 10, 30, 50 and 60 Hz, so
/// that a step is as likely to fall in any phase of an output's cycle.
const PAUSE_US: Range<u64> = 30_000..130_000;

const POLL_PERIOD: Duration = Duration::from_millis(10);

pub(super) struct TestPlan {
    /// The control of each of [`AXES`].
    pub(super) controls: Vec<Property>,
    /// The flight model's own delay in each of [`AXES`].
    pub(super) model_delays_ms: Vec<f64>,
    pub(super) limit_ms: f64,
    /// This many steps are counted in each axis, in each sky.
    pub(super) steps_per_axis: u32,
    /// The outputs that must answer. Any other that does answer is added.
    pub(super) outputs: BTreeSet<String>,
    /// The channels that are not opened.
    pub(super) untested_channels: Vec<String>,
    pub(super) photodiode_channel: Option<String>,
}

pub(super) struct StepTest<'a> {
    plan: TestPlan,
    client: Client,
    journal: JournalReader,
    samples: Receiver<OwnedSample>,
    stop: &'a AtomicBool,
    started: Instant,
    /// The position of each control before the test.
    neutral_positions: Vec<f64>,
    steps_made: usize,
    /// The outputs that did not answer the last step. The next step does not wait for them.
    silent_outputs: BTreeSet<String>,
    /// For each output on another host, its name with that host's: `channel.left@wall`.
    remote_names: BTreeMap<String, String>,
    counted_steps: Vec<Step>,
}

/// Why the test has ended before its last step.
enum Interruption {
    RunEnded,
    Failed(Failure),
}

impl<E: Into<Failure>> From<E> for Interruption {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl<'a> StepTest<'a> {
    pub(super) fn new(
        bus: &BusName,
        mut plan: TestPlan,
        samples: Receiver<OwnedSample>,
        stop: &'a AtomicBool,
    ) -> Result<Self, Failure> {
        let mut client = Client::attach_within(bus, BACKEND_TIMEOUT)?;
        client.introduce("qualify");
        plan.outputs.insert(STATE_OUTPUT.into());
        if let Some(channel) = &plan.photodiode_channel {
            plan.outputs.insert(PHOTODIODE_OUTPUT.into());
            client.send(&ShowPatch {
                to: Some(Text::clipped(channel)),
                from: Text::clipped(&format!("sim.{FLASH_PROPERTY}")),
            })?;
        }
        let mut neutral_positions = Vec::new();
        for control in &plan.controls {
            neutral_positions.push(client.number(&control.path)?);
        }
        Ok(Self {
            journal: client.journal()?,
            plan,
            client,
            samples,
            stop,
            started: Instant::now(),
            neutral_positions,
            steps_made: 0,
            silent_outputs: BTreeSet::new(),
            remote_names: BTreeMap::new(),
            counted_steps: Vec::new(),
        })
    }

    pub(super) fn run(mut self) -> Result<TransportDelay, Failure> {
        let entity = self.entity_name().to_owned();
        info!("stepping the controls of `{entity}`; keep your hands off them");
        let is_complete = match self.make_all_steps() {
            Ok(()) => true,
            // A request that the end of the run has cut off is no failure of the test.
            Err(Interruption::Failed(failure)) if !self.stop.load(Relaxed) => return Err(failure),
            Err(_) => false,
        };
        for step in &mut self.counted_steps {
            for (output, remote_name) in &self.remote_names {
                if let Some(links) = step.delays.remove(output) {
                    step.delays.insert(remote_name.clone(), links);
                }
            }
        }
        Ok(TransportDelay {
            entity,
            limit_ms: self.plan.limit_ms,
            steps: self.counted_steps,
            is_complete,
            untested_channels: self.plan.untested_channels,
            photodiode_channel: self.plan.photodiode_channel,
        })
    }

    fn make_all_steps(&mut self) -> Result<(), Interruption> {
        let steps_per_sky = self.plan.steps_per_axis as usize * AXES.len();
        let mut progress = Progress::new("stepping", (steps_per_sky * SKIES.len()) as u64);
        for sky in &SKIES {
            self.settle(sky)?;
            for _ in 0..steps_per_sky {
                let step = self.make_step(sky, self.response_timeout())?;
                self.check_still_flying()?;
                self.counted_steps.push(step);
                progress.update(self.counted_steps.len() as u64);
            }
        }
        Ok(())
    }

    /// Puts the aircraft back at its start, and steps until every output has answered for a while.
    fn settle(&mut self, sky: &Sky) -> Result<(), Interruption> {
        self.client.set("sim.reset", 1.0, BACKEND_TIMEOUT)?;
        self.client.set("sim.frozen", 0.0, BACKEND_TIMEOUT)?;
        self.client.set("sim.sky.time_h", sky.time_h, BACKEND_TIMEOUT)?;
        let began = Instant::now();
        let mut last_silence = began;
        while last_silence.elapsed() < SETTLING_TIME && began.elapsed() < sky.settling_timeout {
            self.silent_outputs.clear();
            // An output never answers a step that was made before it opened, so the first waits are short.
            let timeout =
                self.started.elapsed().clamp(MIN_RESPONSE_TIMEOUT, self.response_timeout());
            self.make_step(sky, timeout)?;
            if !self.silent_outputs.is_empty() {
                last_silence = Instant::now();
            }
        }
        for output in &self.silent_outputs {
            warn!(
                "{} does not answer; check that it is connected, and that no window covers it",
                output.escape_debug()
            );
        }
        // A board that was still booting may have frozen the simulation again.
        self.client.set("sim.frozen", 0.0, BACKEND_TIMEOUT)?;
        Ok(())
    }

    /// Steps the next axis, and waits up to `timeout` for the outputs that answered the last step.
    fn make_step(&mut self, sky: &Sky, timeout: Duration) -> Result<Step, Interruption> {
        let axis = self.steps_made % AXES.len();
        let began = Instant::now();
        let mut responses = Responses::new(self.send_step(axis)?);
        while began.elapsed() < timeout && self.awaits_an_output(&responses) {
            self.check_not_stopped()?;
            std::thread::sleep(POLL_PERIOD);
            self.receive(&mut responses);
        }
        std::thread::sleep(Duration::from_micros(fastrand::u64(PAUSE_US)));
        self.receive(&mut responses);
        self.check_not_stopped()?;

        self.plan.outputs.extend(responses.reached_outputs().cloned());
        let silent = self.plan.outputs.iter().filter(|output| !responses.has_reached(output));
        self.silent_outputs = silent.cloned().collect();

        let channel = self.plan.photodiode_channel.as_ref().map(|name| format!("channel.{name}"));
        let mut delays = BTreeMap::new();
        for output in &self.plan.outputs {
            let links =
                responses.links(output, self.plan.model_delays_ms[axis], channel.as_deref());
            delays.insert(output.clone(), links);
        }
        Ok(Step { axis, sky: sky.name, delays })
    }

    /// Moves a control, and flips the photodiode's patch with it. Returns the time of the step.
    fn send_step(&mut self, axis: usize) -> Result<u64, Failure> {
        let round = self.steps_made / AXES.len();
        let offset = STEP_SIZE * STEP_PATTERN[round % STEP_PATTERN.len()];
        let value = (self.neutral_positions[axis] + offset).clamp(-1.0, 1.0);
        self.steps_made += 1;

        let control = &self.plan.controls[axis];
        let step = SetProperty { entity: control.entity, property: control.info.name, value };
        let step_ns = monotonic_ns();
        self.client.send_input(&step, step_ns, BACKEND_TIMEOUT)?;
        if self.plan.photodiode_channel.is_some() {
            let flash = SetProperty {
                entity: EntityId::SIM,
                property: Text::clipped(FLASH_PROPERTY),
                value: self.is_patch_lit().into(),
            };
            self.client.send_input(&flash, step_ns, BACKEND_TIMEOUT)?;
        }
        Ok(step_ns)
    }

    /// Takes in the latency samples and the photodiode's reports that have arrived.
    fn receive(&mut self, responses: &mut Responses) {
        for sample in self.samples.try_iter() {
            // A channel of the scenario counts as the same output on whichever host it is drawn.
            let output = match sample.client.rsplit_once('@') {
                Some((name, _))
                    if name.starts_with("channel.") && self.plan.outputs.contains(name) =>
                {
                    name
                }
                _ => &sample.client,
            };
            if responses.add_sample(output, &sample) && output != sample.client {
                self.remote_names.insert(output.into(), sample.client.clone());
            }
        }
        let is_patch_lit = self.is_patch_lit();
        while let Some(entry) = self.journal.read() {
            if let JournalEvent::Consumed { read_ns, message, .. } = entry.event
                && reported_light(message) == Some(is_patch_lit)
            {
                responses.add_light_change(read_ns);
            }
        }
    }

    fn awaits_an_output(&self, responses: &Responses) -> bool {
        let mut awaited = self.plan.outputs.difference(&self.silent_outputs);
        awaited.any(|output| !responses.has_reached(output))
    }

    fn is_patch_lit(&self) -> bool {
        self.steps_made % 2 == 1
    }

    /// Returns how long the responses to a counted step are awaited.
    fn response_timeout(&self) -> Duration {
        Duration::from_secs_f64(4.0 * self.plan.limit_ms / 1e3).max(MIN_RESPONSE_TIMEOUT)
    }

    fn entity_name(&self) -> &str {
        self.plan.controls[0].path.split('.').next().unwrap_or_default()
    }

    fn check_not_stopped(&self) -> Result<(), Interruption> {
        if self.stop.load(Relaxed) { Err(Interruption::RunEnded) } else { Ok(()) }
    }

    /// A step changes nothing in an aircraft that stands still, so its delay would mean nothing.
    fn check_still_flying(&self) -> Result<(), Failure> {
        let entity = self.entity_name();
        for path in ["sim.frozen".into(), format!("{entity}.crashed"), format!("{entity}.diverged")]
        {
            if self.client.number(&path).is_ok_and(|value| value != 0.0) {
                let message = format!("the test was given up, since `{path}` became true");
                return Err(Failure::Failed(message));
            }
        }
        Ok(())
    }
}

/// If `message` is from the photodiode's board, returns whether that sees light.
fn reported_light(message: &[u8]) -> Option<bool> {
    let Joystick { entity, function, value, .. } = Packet::parse(message).ok()?.decode().ok()?;
    let is_photodiode = entity == EntityId::SIM && function.as_str() == LIGHT_PROPERTY;
    is_photodiode.then_some(value > 0.5)
}
