//! Collects on the main thread what the loop and the clients measure, and publishes the run's status.

use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, Housekeeper, LatencySample};
use ironbird_engine::{Budget, Timing, TimingMonitor};
use ironbird_world::stage::Stage;

use super::event_log::{EventLog, entity_name};
use super::panics;
use crate::failure::Failure;
use crate::rig::Workers;
use crate::status_block::StatusBlock;

/// How long the main thread sleeps between its rounds of work.
pub(crate) const SUPERVISION_PERIOD: Duration = Duration::from_millis(20);

const STATUS_PERIOD: Duration = Duration::from_millis(500);

/// A copy of a [`LatencySample`] that can go to another thread.
pub(crate) struct OwnedSample {
    pub(crate) client: String,
    pub(crate) stage: Stage,
    pub(crate) began_ns: u64,
    pub(crate) duration_ns: u64,
}

pub(super) struct Monitor {
    housekeeper: Housekeeper,
    /// The main thread's own client of the bus.
    pub(super) client: Client,
    pub(super) timing: TimingMonitor,
    pub(super) events: EventLog,
    sample_listener: Option<SyncSender<OwnedSample>>,
    status_published: Option<Instant>,
}

impl Monitor {
    pub(super) fn new(
        bus: &BusName,
        housekeeper: Housekeeper,
        timing: TimingMonitor,
    ) -> Result<Self, Failure> {
        let mut client = Client::attach(bus)?;
        client.introduce("monitor");
        let events = EventLog::new(&client)?;
        Ok(Self {
            housekeeper,
            client,
            timing,
            events,
            sample_listener: None,
            status_published: None,
        })
    }

    /// Sends a copy of every latency sample to `listener` from now on.
    pub(super) fn forward_samples_to(&mut self, listener: SyncSender<OwnedSample>) {
        self.sample_listener = Some(listener);
    }

    /// Call this after each [`SUPERVISION_PERIOD`]. A frame that lasts longer than `watchdog` is a hang.
    pub(super) fn poll(&mut self, watchdog: Duration) {
        let name_of = |id| entity_name(&mut self.client, id);
        self.timing.check_for_hang(SUPERVISION_PERIOD, watchdog, name_of);
        self.collect();
    }

    /// Renews the status block that `ironbird top` shows, if that is due.
    pub(super) fn publish_status(&mut self, budget: &Budget, workers: &Workers) {
        if self.status_published.is_some_and(|time| time.elapsed() < STATUS_PERIOD) {
            return;
        }
        self.status_published = Some(Instant::now());
        let mut status = StatusBlock::new(&self.timing, budget, workers.counts());
        // The block has a fixed size, so details are dropped until the rest fits.
        loop {
            let json = serde_json::to_vec(&status).unwrap_or_default();
            if self.housekeeper.publish_status(&json) || !status.drop_a_detail() {
                break;
            }
        }
    }

    /// Collects the last samples. `loop_timing` is what the loop has measured, unless it has hung.
    pub(super) fn finish(&mut self, loop_timing: Option<&Timing>) {
        self.collect();
        self.housekeeper.finish(|sample| self.timing.record_client_sample(sample));
        match loop_timing {
            Some(timing) => self.timing.finish(timing),
            None => self.timing.abandon_hung_run(),
        }
    }

    fn collect(&mut self) {
        let listener = self.sample_listener.as_ref();
        let mut name_of = |id| entity_name(&mut self.client, id);
        self.timing.collect_traces(&mut name_of, &mut |sample| forward(listener, sample));
        self.housekeeper.poll(|sample| {
            self.timing.record_client_sample(sample);
            forward(listener, sample);
        });
        panics::log_deferred_messages();
        self.events.poll(&mut self.client);
    }
}

fn forward(listener: Option<&SyncSender<OwnedSample>>, sample: LatencySample<'_>) {
    let Some(listener) = listener else { return };
    let LatencySample { client, stage, began_ns, duration_ns, .. } = sample;
    // A sample that does not fit is lost, and the listener then finds that its step was not answered.
    let _ = listener.try_send(OwnedSample { client: client.into(), stage, began_ns, duration_ns });
}
