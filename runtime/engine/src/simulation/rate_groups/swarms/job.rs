//! The swarms' job, which flies every swarm and the show for some steps.
//!
//! It runs on the swarms' thread. In a run that has no such thread, it runs on the caller's.

use ironbird_bus::{BulkLogRange, StagedBlock, SwarmPublisher, monotonic_ns};
use ironbird_flight::atmosphere::Day;
use ironbird_flight::safety::{Airspace, PairSearch};
use ironbird_flight::swarm::STEP_S;
use ironbird_flight::{Weather, WindSettings};
use ironbird_world::swarm::{Drone, SwarmInfo};
use zerocopy::IntoBytes;

use super::checksum::checksum;
use super::flight::SwarmFlight;
use crate::simulation::digest::Digest;
use crate::simulation::rate_groups::mailbox::Job;
use crate::simulation::snapshot::read::MAX_EXACT_COUNT;

/// Where a job starts from.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum StartFrom {
    /// It goes on from where the last job ended.
    #[default]
    LastJob,
    /// It starts again, as after a reset.
    Beginning,
    /// It starts from the job's `saved_state`.
    Snapshot,
}

/// The inputs that all swarms share. Each [`SwarmFlight`] has its own as well.
#[derive(Clone, Copy, Default)]
pub(super) struct SharedInputs {
    pub(super) start_from: StartFrom,
    /// The job flies until there have been this many steps since the last reset, but flies no more
    /// than `max_steps`.
    pub(super) until_step: u64,
    pub(super) max_steps: u64,
    /// The value of `sim.time_s` at the last reset.
    pub(super) reset_time_s: f64,
    pub(super) wind: WindSettings,
    pub(super) day: Day,
    /// Whether to put a sample of the drones in the bulk log, and whether to put the state there.
    pub(super) logs_sample: bool,
    pub(super) logs_state: bool,
}

/// What has come of a job.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct JobResult {
    /// The block on the bus that holds the drones.
    pub(super) block: Option<StagedBlock>,
    pub(super) logged_sample: Option<BulkLogRange>,
    pub(super) logged_state: Option<BulkLogRange>,
    pub(super) duration_ns: u64,
    pub(super) hash: u64,
}

/// Where the drones are written when there is no block on a bus for them.
#[derive(Default)]
struct PrivateBlock {
    infos: Vec<SwarmInfo>,
    drones: Vec<Drone>,
}

pub(super) struct SwarmJob {
    pub(super) inputs: SharedInputs,
    pub(super) result: JobResult,
    pub(super) flights: Vec<SwarmFlight>,
    /// The steps flown since the last reset.
    pub(super) step: u64,
    /// The state to restore, as [`Self::with_state`] gives it.
    pub(super) saved_state: Vec<u8>,
    pub(super) publisher: Option<SwarmPublisher>,
    /// Checks the separation between formations, if the run has several. The formations of entities
    /// come first in it, and the loop sets their positions.
    pub(super) airspace: Option<Airspace>,
    pub(super) entity_formation_count: usize,
    airspace_checked_step: u64,
    weather: Weather,
    private_block: PrivateBlock,
}

impl SwarmJob {
    pub(super) fn new(weather: Weather) -> Self {
        Self {
            inputs: SharedInputs::default(),
            result: JobResult::default(),
            flights: Vec::new(),
            step: 0,
            saved_state: Vec::new(),
            publisher: None,
            airspace: None,
            entity_formation_count: 0,
            airspace_checked_step: 0,
            weather,
            private_block: PrivateBlock::default(),
        }
    }

    /// Checks the limits up to the present step, and merges what is found into each swarm's results.
    pub(super) fn finish_limit_checks(&mut self) {
        for flight in &mut self.flights {
            flight.finish_limit_check(self.step);
        }
    }

    pub(super) fn check_airspace(&mut self) {
        let Some(airspace) = &mut self.airspace else { return };
        for (index, flight) in (self.entity_formation_count..).zip(&self.flights) {
            airspace.set_positions(
                index,
                flight.min_separation_so_far_m(),
                flight.positions_ecef_m(),
            );
        }
        airspace.check(self.step as f64 * STEP_S, PairSearch::Indexed);
        self.airspace_checked_step = self.step;
    }

    /// The airspace is checked as seldom as the largest swarm is.
    fn is_airspace_check_due(&self) -> bool {
        let span_steps = self.flights.iter().map(SwarmFlight::span_steps).max().unwrap_or(1);
        self.step > 0 && self.step.abs_diff(self.airspace_checked_step) >= span_steps
    }

    fn restart(&mut self) {
        self.finish_limit_checks();
        self.step = 0;
        for flight in &mut self.flights {
            flight.restart(&self.weather);
        }
    }

    fn restore(&mut self) {
        self.finish_limit_checks();
        let state = std::mem::take(&mut self.saved_state);
        let (step_bytes, mut saved) =
            state.split_first_chunk().expect("its length has been checked");
        self.step = u64::from_le_bytes(*step_bytes).min(MAX_EXACT_COUNT);
        for flight in &mut self.flights {
            flight.restore(&mut saved, self.step);
        }
    }

    /// Flies the job's steps, and writes the drones as the last step leaves them.
    fn fly(&mut self, infos: &mut [SwarmInfo], drones: &mut [Drone]) {
        let SharedInputs { until_step, max_steps, reset_time_s, wind, .. } = self.inputs;
        let end_step = until_step.clamp(self.step, self.step + max_steps);
        let mut first_drone = 0;
        for (flight, info) in self.flights.iter_mut().zip(infos) {
            let records = &mut drones[first_drone..][..flight.drone_count()];
            for step in self.step..end_step {
                self.weather.update(wind, step as f64 * STEP_S);
                let is_last = step + 1 == end_step;
                flight.step(&self.weather, step, is_last.then_some(&mut *records));
            }
            if end_step == self.step {
                flight.write_records(records);
            }
            *info = flight.info(first_drone, reset_time_s + end_step as f64 * STEP_S);
            first_drone += flight.drone_count();
        }
        self.step = end_step;
    }

    fn fly_into_private_block(&mut self) {
        let mut block = std::mem::take(&mut self.private_block);
        block.infos.resize(self.flights.len(), SwarmInfo::default());
        block
            .drones
            .resize(self.flights.iter().map(SwarmFlight::drone_count).sum(), Drone::default());
        self.fly(&mut block.infos, &mut block.drones);
        self.private_block = block;
    }

    fn hash(&self) -> u64 {
        let digests = (0..).zip(&self.flights).map(|(index, flight)| {
            Digest::of(Digest::NO_ENTITY, [flight.hash(), index].as_bytes(), &[])
        });
        digests.sum::<Digest>().hash
    }

    /// Gives `take` the pieces of what a snapshot holds: the step, each swarm, and a checksum of those.
    pub(super) fn with_state<T>(&mut self, take: impl FnOnce(&[&[u8]]) -> T) -> T {
        let step_bytes = self.step.to_le_bytes();
        let mut pieces: Vec<&[u8]> = vec![&step_bytes];
        pieces.extend(self.flights.iter_mut().flat_map(SwarmFlight::state_pieces));
        let checksum = checksum(&pieces);
        pieces.push(&checksum);
        take(&pieces)
    }
}

impl Job for SwarmJob {
    fn run(&mut self) {
        let began_ns = monotonic_ns();
        self.weather.update(self.inputs.wind, 0.0);
        self.weather.atmosphere.set_day(self.inputs.day);
        match self.inputs.start_from {
            StartFrom::LastJob => {}
            StartFrom::Beginning => self.restart(),
            StartFrom::Snapshot => self.restore(),
        }

        // The publisher is taken out, because it lends its block while the whole job is borrowed.
        let mut publisher = self.publisher.take();
        let block = publisher
            .as_mut()
            .and_then(|publisher| publisher.stage(|infos, drones| self.fly(infos, drones)));
        if block.is_none() {
            self.fly_into_private_block();
        }

        let is_new_flight = self.inputs.start_from != StartFrom::LastJob;
        if is_new_flight && let Some(airspace) = &mut self.airspace {
            airspace.restart();
        }
        if is_new_flight || self.is_airspace_check_due() {
            self.check_airspace();
        }

        self.result = JobResult { block, hash: self.hash(), ..JobResult::default() };
        if let Some(publisher) = &mut publisher {
            if self.inputs.logs_sample {
                self.result.logged_sample = block.map(|block| publisher.log_block(block));
            }
            if self.inputs.logs_state {
                self.result.logged_state =
                    Some(self.with_state(|pieces| publisher.log_bulk(pieces)));
            }
        }
        self.publisher = publisher;
        self.result.duration_ns = monotonic_ns() - began_ns;
    }
}
