//! The rate group that flies the drones of all swarms and of the show. This file is the loop's side of
//! it, and [`job`] is its thread's.

mod background_task;
mod checksum;
mod choreography;
mod flight;
mod job;
mod limit_monitor;
pub(crate) mod setup;

use std::sync::Arc;

use ironbird_bus::{Backend, BulkKind, Plan, SwarmPlan};
use ironbird_flight::safety::Clearance;
use ironbird_flight::swarm::{RATE_HZ, STEP_S, VectorWidth};
use ironbird_world::entity::EntityId;
use ironbird_world::message::{DroneCrashed, Message, Packet, SwarmsLate};
use ironbird_world::snapshot::DRONES;
use ironbird_world::stage::Stage;
use ironbird_world::swarm::{Drone, SwarmInfo};
use job::{JobResult, SharedInputs, StartFrom, SwarmJob};
use zerocopy::IntoBytes;

use super::mailbox::{AnyMailbox, Mailbox};
use super::rate_group::{Capture, Descriptor, Horizon, JobInputs, RateGroup};
use crate::recording::config::RecordConfig;
use crate::simulation::digest::Digest;
use crate::simulation::environment::Environment;
use crate::simulation::formations::report::{DroneResults, NamedLog};
use crate::simulation::formations::state::FormationHandles;
use crate::simulation::outbox::Outbox;
use crate::simulation::properties::table::PropertyTable;

/// After a late result, a job flies at most this many times its usual steps.
const MAX_CATCH_UP_FACTOR: u64 = 3;
/// With each result, no more crashes than this are announced. The rest wait for the next result, so
/// that they cannot fill the outbox.
const MAX_CRASHES_PER_RESULT: usize = 100;
/// A steering is still passed to the job this long after it has ended, since the job may be behind.
const STEERING_GRACE_S: f64 = 1.0;

/// What the loop keeps of one swarm or of the show.
struct SwarmLink {
    handles: FormationHandles,
    announced_crashes: usize,
}

pub(crate) struct Swarms {
    mailbox: Arc<Mailbox<SwarmJob>>,
    /// There is one for each of the job's flights, in the same order.
    links: Vec<SwarmLink>,
    drone_count: usize,
    /// Unless this is [`StartFrom::LastJob`], what the last job found is of another flight.
    next_start: StartFrom,
    /// The state that the next job is to restore.
    saved_state: Vec<u8>,
    state_bytes: usize,
    /// The step that the last job was to fly to.
    last_until_step: u64,
    /// A recording has a sample of the drones each time that they have flown this many steps.
    steps_per_sample: u64,
    adopted: JobResult,
}

impl Swarms {
    pub(super) fn new(environment: &Environment) -> Self {
        Self {
            mailbox: Arc::new(Mailbox::new(SwarmJob::new(environment.world().weather.clone()))),
            links: Vec::new(),
            drone_count: 0,
            next_start: StartFrom::LastJob,
            saved_state: Vec::new(),
            state_bytes: 0,
            last_until_step: 0,
            steps_per_sample: 1,
            adopted: JobResult::default(),
        }
    }

    /// Has the drones stepped with instructions no wider than this, which changes no result.
    pub(crate) fn limit_vector_width(&self, bits: u16) {
        for flight in &mut self.mailbox.lock().flights {
            flight.set_vector_width(VectorWidth::up_to(bits));
        }
    }

    /// How the show clears the ground, up to `until_s`.
    pub(crate) fn show_clearance(&self, until_s: f64) -> Option<Clearance> {
        self.mailbox.lock().flights.iter().find_map(|flight| flight.clearance(until_s))
    }

    /// All that has been flown, after a last check. It waits for the swarms' thread, so call it only
    /// at the end of the run.
    pub(crate) fn final_results(&self, parts: &JobInputs<'_>) -> DroneResults {
        let show_clearance = self.show_clearance(parts.formations.show_flown_s(parts.sim));
        let mut job = self.mailbox.lock();
        let ahead_s = job.step as f64 * STEP_S - parts.clock.elapsed_s();
        if let Some(airspace) = &mut job.airspace {
            parts.formations.locate_in_airspace(airspace, parts.entities, ahead_s);
        }
        job.check_airspace();
        job.finish_limit_checks();
        let logs = job
            .flights
            .iter()
            .map(|flight| NamedLog { member_names: flight.drone_names(), log: flight.log.clone() })
            .collect();
        DroneResults { logs, airspace: job.airspace.take(), show_clearance }
    }

    fn shared_inputs(
        &mut self,
        inputs: &JobInputs<'_>,
        horizon: Horizon,
        capture: Capture,
    ) -> SharedInputs {
        let clock = inputs.clock;
        let steps_in = |frames: u64| frames * u64::from(RATE_HZ) / u64::from(clock.rate_hz());
        let mut until_frame = clock.elapsed_frames();
        let mut max_steps = 0;
        if let Horizon::Ahead { frames } = horizon {
            max_steps = MAX_CATCH_UP_FACTOR * steps_in(frames.into()).max(1);
            if !clock.is_idle(inputs.sim) {
                until_frame += u64::from(frames);
            }
        }
        let until_step = steps_in(until_frame);
        let is_sample_due =
            until_step / self.steps_per_sample != self.last_until_step / self.steps_per_sample;
        self.last_until_step = until_step;
        SharedInputs {
            start_from: std::mem::take(&mut self.next_start),
            until_step,
            max_steps,
            reset_time_s: clock.run_time_s() - clock.elapsed_s(),
            wind: inputs.environment.wind_settings(inputs.sim),
            day: inputs.environment.day(inputs.sim),
            logs_sample: capture.begins_recording || capture.is_recording && is_sample_due,
            logs_state: capture.begins_recording || capture.wants_snapshot,
        }
    }

    fn is_last_result_current(&self) -> bool {
        self.next_start == StartFrom::LastJob
    }
}

impl RateGroup for Swarms {
    fn descriptor(&self) -> Descriptor {
        Descriptor {
            rate_hz: RATE_HZ,
            thread_name: "swarms",
            thread_title: "the swarms' thread",
            stage: Stage::Swarms,
            snapshot_key: DRONES,
            decode_state: checksum::decode_if_intact,
        }
    }

    fn mailbox(&self) -> Arc<dyn AnyMailbox> {
        self.mailbox.clone()
    }

    fn prepare_job(&mut self, inputs: &JobInputs<'_>, horizon: Horizon, capture: Capture) {
        let shared = self.shared_inputs(inputs, horizon, capture);
        let time_s = inputs.clock.elapsed_s();
        let mut job = self.mailbox.lock();
        job.inputs = shared;
        if shared.start_from == StartFrom::Snapshot {
            std::mem::swap(&mut job.saved_state, &mut self.saved_state);
        }
        for (flight, link) in job.flights.iter_mut().zip(&self.links) {
            let steerings = link.handles.steerings.get(inputs.sim.values()).iter();
            flight.inputs.steerings.clear();
            flight.inputs.steerings.extend(steerings.filter(|steering| {
                steering.until_s > time_s - STEERING_GRACE_S && steering.until_s > 0.0
            }));
            flight.inputs.state = *link.handles.state.get(inputs.sim.values());
            flight.inputs.time_s = time_s;
        }
        if let Some(airspace) = &mut job.airspace {
            inputs.formations.locate_in_airspace(
                airspace,
                inputs.entities,
                shared.until_step as f64 * STEP_S - time_s,
            );
        }
    }

    fn adopt_result(&mut self, sim: &mut PropertyTable, outbox: &mut Outbox) {
        let is_current = self.is_last_result_current();
        let job = self.mailbox.lock();
        let mut announcements_left = MAX_CRASHES_PER_RESULT;
        for (flight, link) in job.flights.iter().zip(&mut self.links) {
            for crash in
                flight.log.crashes[link.announced_crashes..].iter().take(announcements_left)
            {
                outbox.send(&DroneCrashed {
                    drone: crash.name,
                    time_s: crash.time_s,
                    latitude_deg: crash.latitude_deg,
                    longitude_deg: crash.longitude_deg,
                });
                link.announced_crashes += 1;
                announcements_left -= 1;
            }
            if is_current {
                flight.report_to(link.handles.state.get_mut(sim.values_mut()), job.step);
            }
        }
        self.adopted = job.result;
    }

    fn last_job_ns(&self) -> u64 {
        self.adopted.duration_ns
    }

    fn digest(&self) -> Digest {
        Digest::of(EntityId::FIRST_DRONE.0, self.adopted.hash.as_bytes(), &[])
    }

    fn entity_count(&self) -> usize {
        self.drone_count
    }

    fn encode_lateness<'a>(&self, is_late: bool, buffer: &'a mut [u8]) -> &'a [u8] {
        SwarmsLate { late: is_late }.encode(buffer).expect("it is short")
    }

    fn decode_lateness(&self, packet: &Packet<'_>) -> Option<bool> {
        Some(packet.decode::<SwarmsLate>().ok()?.late)
    }

    fn reset(&mut self) {
        self.next_start = StartFrom::Beginning;
    }

    fn state_bytes(&self) -> usize {
        self.state_bytes
    }

    fn copy_state(&self) -> Option<Vec<u8>> {
        if !self.is_last_result_current() {
            return None;
        }
        Some(self.mailbox.lock().with_state(|pieces| pieces.concat()))
    }

    fn restore_state(&mut self, state: &mut Vec<u8>) {
        std::mem::swap(&mut self.saved_state, state);
        self.next_start = StartFrom::Snapshot;
    }

    fn plan_bus(&self, plan: &mut Plan<'_>) {
        let sample_bytes =
            self.links.len() * size_of::<SwarmInfo>() + self.drone_count * size_of::<Drone>();
        plan.swarms = SwarmPlan {
            swarms: self.links.len() as u32,
            drones: self.drone_count as u32,
            bulk_log_bytes_per_frame: (sample_bytes + self.state_bytes()) as u64,
        };
    }

    fn attach_to_bus(&mut self, backend: &mut Backend, record: &RecordConfig) {
        self.steps_per_sample = record.steps_per_drone_sample(self.drone_count);
        self.mailbox.lock().publisher = backend.take_swarm_publisher();
    }

    fn publish_result(&self, backend: &mut Backend) {
        if let Some(block) = self.adopted.block {
            backend.adopt_swarm_block(block);
        }
    }

    fn journal_sample(&self, backend: &mut Backend) {
        if let Some(range) = &self.adopted.logged_sample {
            backend.journal_bulk_log_range(BulkKind::Drones, range);
        }
    }

    fn journal_final_sample(&self, backend: &mut Backend) {
        if self.adopted.logged_sample.is_none()
            && let Some(block) = self.adopted.block
            && let Some(publisher) = &mut self.mailbox.lock().publisher
        {
            backend.journal_bulk_log_range(BulkKind::Drones, &publisher.log_block(block));
        }
    }

    fn has_captured_state(&self) -> bool {
        self.adopted.logged_state.is_some() && self.is_last_result_current()
    }

    fn journal_state(&self, backend: &mut Backend) {
        if let Some(range) = &self.adopted.logged_state {
            backend.journal_bulk_log_range(BulkKind::SwarmState, range);
        }
    }
}
