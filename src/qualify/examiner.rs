//! Makes the steps, and follows each to every output.
//!
//! A step is an input like any other, so each output gives a sample for it. The time at which it
//! was made tells its samples from those of other inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, Event, JournalReader, monotonic_ns};
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Joystick, Packet, SetProperty, ShowPatch};
use ironbird_world::property::Property;
use ironbird_world::stage::Stage;
use tracing::{info, warn};

use super::figures::{Links, PHOTODIODE, STATE, Step, TransportDelay};
use super::{AXES, STEP};
use crate::attachment::PATIENCE;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::run::Timed;

/// The simulation's properties that the patch shows, and that the photodiode moves.
pub(super) const FLASH: &str = "qualify_flash";
pub(super) const LIGHT: &str = "qualify_light";
const SKIES: [(&str, f64); 2] = [("day", 12.0), ("night", 0.0)];
/// For windows to open and boards to boot.
const STARTING: Duration = Duration::from_secs(20);
/// Of steps that are not counted, once every output answers: for the ground to be loaded.
const SETTLING: Duration = Duration::from_secs(2);
/// The least time for which a step's answers are awaited.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
/// Between steps. The span is whole periods at 10, 30, 50 and 60 Hz, so every phase is as likely.
const PAUSES_US: std::ops::Range<u64> = 30_000..130_000;
const POLL: Duration = Duration::from_millis(10);
/// A step's time comes back from another host changed by the error in its clock.
const CLOCK_ERROR_NS: u64 = 2_000_000;

pub(super) struct Plan {
    /// For each of [`AXES`].
    pub(super) controls: Vec<Property>,
    pub(super) model_ms: Vec<f64>,
    pub(super) limit_ms: f64,
    /// In each axis and sky.
    pub(super) steps: u32,
    /// Those that must answer.
    pub(super) outputs: BTreeSet<String>,
    /// The channels that are not opened.
    pub(super) untested: Vec<String>,
    /// The channel that a photodiode looks at.
    pub(super) watched: Option<String>,
}

/// What has come of one step. Times are in nanoseconds from it.
#[derive(Default)]
struct Answers {
    /// With how far the sample's own start was from the step's.
    arrivals: BTreeMap<String, (u64, u64)>,
    /// An outside model's.
    model_ns: Option<u64>,
    /// The channel, the end and the length of each picture.
    pictures: Vec<(String, u64, u64)>,
}

pub(super) struct Examiner<'a> {
    plan: Plan,
    client: Client,
    journal: JournalReader,
    samples: Receiver<Timed>,
    stop: &'a AtomicBool,
    began: Instant,
    /// Where the controls rest.
    rests: Vec<f64>,
    made: usize,
    /// Outputs that did not answer the last step, and are not waited for.
    silent: BTreeSet<String>,
    /// The outputs on other hosts, under their full names.
    hosts: BTreeMap<String, String>,
}

pub(super) fn setting(property: &Property, value: f64) -> SetProperty {
    SetProperty { entity: property.entity, property: property.info.name, value }
}

impl Answers {
    /// The delay to `output`, in its links.
    fn links_ms(&self, output: &str, model_ms: f64, watched: Option<&str>) -> Option<Links> {
        let ms = |time_ns: u64| time_ns as f64 / 1e6;
        let arrival_ms = |name: &str| self.arrivals.get(name).map(|own| ms(own.0));
        let (state_ms, whole_ms) = (arrival_ms(STATE)?, arrival_ms(output)?);
        let channel = watched.filter(|_| output == PHOTODIODE).unwrap_or(output);
        let swap_ms = arrival_ms(channel).unwrap_or(state_ms);
        let pictures = self.pictures.iter().filter(|own| own.0 == channel);
        let picture = pictures.min_by(|one, other| {
            (ms(one.1) - swap_ms).abs().total_cmp(&(ms(other.1) - swap_ms).abs())
        });
        let picture_ms = picture.map_or(0.0, |own| ms(own.2)).min(swap_ms - state_ms).max(0.0);
        let model_ms = self.model_ns.map_or(model_ms, |own| ms(own) - state_ms);
        Some([state_ms, model_ms, swap_ms - state_ms - picture_ms, picture_ms, whole_ms - swap_ms])
    }
}

impl<'a> Examiner<'a> {
    pub(super) fn new(
        bus: &BusName,
        mut plan: Plan,
        samples: Receiver<Timed>,
        stop: &'a AtomicBool,
    ) -> Result<Self, Failure> {
        let mut client = Client::attach_within(bus, PATIENCE)?;
        client.introduce("qualify");
        plan.outputs.extend(
            [STATE].into_iter().chain(plan.watched.as_ref().map(|_| PHOTODIODE)).map(String::from),
        );
        if let Some(channel) = &plan.watched {
            client.send(&ShowPatch {
                to: Some(Text::clipped(channel)),
                from: Text::clipped(&format!("sim.{FLASH}")),
            })?;
        }
        let rests = plan
            .controls
            .iter()
            .map(|control| client.number(&control.path))
            .collect::<Result<_, _>>()?;
        let (silent, hosts) = Default::default();
        Ok(Self {
            journal: client.journal()?,
            plan,
            client,
            samples,
            stop,
            began: Instant::now(),
            rests,
            made: 0,
            silent,
            hosts,
        })
    }

    fn is_lit(&self) -> bool {
        self.made % 2 == 1
    }

    /// Takes in what has come of the step made at `step_ns`, and waits a little for more.
    fn listen(&mut self, step_ns: u64, answers: &mut Answers, patience: Duration) {
        std::thread::sleep(patience);
        for Timed { client, stage, began_ns, duration_ns } in self.samples.try_iter() {
            let is_remote = |(name, _): &(&str, &str)| {
                name.starts_with("channel.") && self.plan.outputs.contains(*name)
            };
            let (name, is_far) = (
                client.rsplit_once('@').filter(is_remote).map_or(&*client, |own| own.0),
                client.contains('@'),
            );
            let (end_ns, off_ns) =
                ((began_ns + duration_ns).saturating_sub(step_ns), began_ns.abs_diff(step_ns));
            let name = match stage {
                Stage::Picture => {
                    answers.pictures.push((name.into(), end_ns, duration_ns));
                    continue;
                }
                _ if off_ns > if is_far { CLOCK_ERROR_NS } else { 0 } => continue,
                Stage::InputToModel => {
                    answers.model_ns.get_or_insert(duration_ns);
                    continue;
                }
                Stage::InputToState => STATE,
                _ if stage.is_output() => name,
                _ => continue,
            };
            if is_far {
                self.hosts.insert(name.into(), client.clone());
            }
            let arrival = answers.arrivals.entry(name.into()).or_insert((duration_ns, off_ns));
            if off_ns < arrival.1 {
                *arrival = (duration_ns, off_ns);
            }
        }
        let is_lit = self.is_lit();
        while let Some(entry) = self.journal.read() {
            if let Event::Consumed { read_ns, message, .. } = entry.event
                && let Ok(Joystick { entity: EntityId::SIM, function, value, .. }) =
                    Packet::parse(message).and_then(|packet| packet.decode())
                && (function.as_str(), value > 0.5) == (LIGHT, is_lit)
                && read_ns > step_ns
            {
                answers.arrivals.entry(PHOTODIODE.into()).or_insert((read_ns - step_ns, 0));
            }
        }
    }

    /// For how long the answers to a counted step are awaited.
    fn longest_wait(&self) -> Duration {
        Duration::from_secs_f64(4.0 * self.plan.limit_ms / 1e3).max(SHORTEST_WAIT)
    }

    /// One step in the next axis: out to one side, back, out to the other, and back. `None` if the run has ended.
    fn step(&mut self, sky: &'static str, wait: Duration) -> Result<Option<Step>, Failure> {
        let axis = self.made % AXES.len();
        let value = self.rests[axis] + STEP * [1.0, 0.0, -1.0, 0.0][self.made / AXES.len() % 4];
        self.made += 1;
        let (step_ns, began, mut answers) = (monotonic_ns(), Instant::now(), Answers::default());
        self.client.send_input(
            &setting(&self.plan.controls[axis], value.clamp(-1.0, 1.0)),
            step_ns,
            PATIENCE,
        )?;
        if self.plan.watched.is_some() {
            let flash = SetProperty {
                entity: EntityId::SIM,
                property: Text::clipped(FLASH),
                value: self.is_lit().into(),
            };
            self.client.send_input(&flash, step_ns, PATIENCE)?;
        }
        while began.elapsed() < wait
            && self
                .plan
                .outputs
                .difference(&self.silent)
                .any(|name| !answers.arrivals.contains_key(name))
        {
            if self.stop.load(Relaxed) {
                return Ok(None);
            }
            self.listen(step_ns, &mut answers, POLL);
        }
        self.listen(step_ns, &mut answers, Duration::from_micros(fastrand::u64(PAUSES_US)));
        self.plan.outputs.extend(answers.arrivals.keys().cloned());
        self.silent = self
            .plan
            .outputs
            .iter()
            .filter(|name| !answers.arrivals.contains_key(*name))
            .cloned()
            .collect();
        let watched = self.plan.watched.as_ref().map(|name| format!("channel.{name}"));
        let links = |name: &String| {
            (name.clone(), answers.links_ms(name, self.plan.model_ms[axis], watched.as_deref()))
        };
        Ok(Some(Step { axis, sky, delays: self.plan.outputs.iter().map(links).collect() })
            .filter(|_| !self.stop.load(Relaxed)))
    }

    fn entity(&self) -> &str {
        self.plan.controls[0].path.split('.').next().unwrap_or_default()
    }

    /// A step changes nothing in an aircraft that stands still.
    fn check_flying(&self) -> Result<(), Failure> {
        let halts = [
            "sim.frozen".into(),
            format!("{}.crashed", self.entity()),
            format!("{}.diverged", self.entity()),
        ];
        match halts.iter().find(|path| self.client.number(path).is_ok_and(|value| value != 0.0)) {
            Some(path) => {
                Err(Failure::failed(format!("the test was given up, since `{path}` became true")))
            }
            None => Ok(()),
        }
    }

    /// Puts the aircraft back at its start, and steps until every output has been answering for a while.
    fn prepare(
        &mut self,
        (sky, time_h): (&'static str, f64),
        patience: Duration,
    ) -> Result<bool, Failure> {
        for (path, value) in [("sim.reset", 1.0), ("sim.frozen", 0.0), ("sim.sky.time_h", time_h)] {
            self.client.set(path, value, PATIENCE)?;
        }
        let (began, mut answering) = (Instant::now(), Instant::now());
        while answering.elapsed() < SETTLING && began.elapsed() < patience {
            self.silent.clear();
            // An output never answers a step that was made before it opened. So the first waits are short.
            let wait = self.began.elapsed().clamp(SHORTEST_WAIT, self.longest_wait());
            if self.step(sky, wait)?.is_none() {
                return Ok(false);
            } else if !self.silent.is_empty() {
                answering = Instant::now();
            }
        }
        self.silent.iter().for_each(|name| warn!("{} does not answer", name.escape_debug()));
        // A board that was still booting may have frozen it again.
        self.client.set("sim.frozen", false, PATIENCE)?;
        Ok(true)
    }

    fn take_steps(&mut self, steps: &mut Vec<Step>) -> Result<bool, Failure> {
        let each = self.plan.steps as usize * AXES.len();
        let mut progress = Progress::new("stepping", (each * SKIES.len()) as u64);
        for (sky, patience) in SKIES.into_iter().zip([STARTING, 2 * SETTLING]) {
            if !self.prepare(sky, patience)? {
                return Ok(false);
            }
            for _ in 0..each {
                let Some(step) = self.step(sky.0, self.longest_wait())? else { return Ok(false) };
                self.check_flying()?;
                steps.push(step);
                progress.reach(steps.len() as u64);
            }
        }
        Ok(true)
    }

    pub(super) fn run(mut self) -> Result<TransportDelay, Failure> {
        info!("stepping the controls of `{}`; keep your hands off them", self.entity());
        let mut steps = Vec::new();
        // A request that the end of the run has cut off is no fault.
        let is_complete = self
            .take_steps(&mut steps)
            .or_else(|why| if self.stop.load(Relaxed) { Ok(false) } else { Err(why) })?;
        for step in &mut steps {
            let rename = |(name, links): (String, _)| {
                (self.hosts.get(&name).cloned().unwrap_or(name), links)
            };
            step.delays = std::mem::take(&mut step.delays).into_iter().map(rename).collect();
        }
        let entity = self.entity().into();
        let Plan { limit_ms, untested, watched, .. } = self.plan;
        Ok(TransportDelay { entity, limit_ms, steps, is_complete, untested, watched })
    }
}
