//! The state that the server's threads share: the mirrors' sessions, and what they are sent.
//!
//! The threads take turns under one lock. So nothing here waits, except for the last frames at the
//! end of the run.

mod admission;
mod uplink;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ironbird_bus::replica::{
    BusTap, Doorbell, MirrorAccess, RenderGroup, SwapLock, SwapLockRequest,
};
use ironbird_bus::{AttachError, BusName, Client, Counts, monotonic_ns};
use ironbird_io::Wiring;
use ironbird_io::cluster::{Config, HostTable};

use super::barrier::{HostBarrier, SwapRelease};
use super::session::{MirrorSession, SessionEnd};
use crate::wire::items::{
    DownlinkItem, FrameUpdate, PerRenderGroup, RenderOrder, Welcome, WireEntry, WireRole,
};

/// How much of the journal may wait for one mirror. That has room for a snapshot of the largest
/// swarm.
const MAX_BACKLOG_BYTES: usize = 64 << 20;
/// How long the end of the run waits for the last frames to be sent.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(300);
const CLOSE_POLL_PERIOD: Duration = Duration::from_millis(1);
/// The token that stands for the backend's host at the barrier. No mirror has it.
const BACKEND_HOST: u64 = 0;

/// Why the mirrors are sent a frame.
#[derive(Clone, Copy)]
enum Trigger<'a> {
    /// This client has been woken for the frame.
    FrameDue(&'a Client),
    /// This group of channels is to render the frame next.
    Render(RenderGroup),
}

pub(super) struct Hub {
    config: Config,
    bus: BusName,
    /// The statistics of each host, for the run's report.
    hosts: HostTable,
    /// What each new mirror is sent, except for its access.
    welcome: Welcome,
    /// The tap follows the journal, so it exists only while there are sessions.
    tap: Option<BusTap>,
    swap_lock: SwapLock,
    barrier: HostBarrier,
    /// How many rendered frames have been ordered for each group.
    render_counts: PerRenderGroup<u64>,
    /// The sessions, by their tokens.
    sessions: BTreeMap<u64, MirrorSession>,
    refusal_count: u32,
    /// Whether the run is over. A mirror that has been told so at once tries to join the next run,
    /// and must not be admitted to this one again.
    is_closed: bool,
    counts: Counts,
}

impl Hub {
    pub(super) fn new(
        bus: &BusName,
        config: &Config,
        wiring: &Wiring,
        hosts: HostTable,
    ) -> Result<Self, AttachError> {
        let mut swap_lock = SwapLock::attach(bus)?;
        let roles = wiring.roles.0.iter().map(|role| WireRole {
            name: role.name.to_string(),
            entity: role.entity.0,
            groups: role.groups.clone(),
        });
        let welcome = Welcome {
            bus: BusTap::descriptor(swap_lock.client(RenderGroup::FreeRunning)),
            access: MirrorAccess::Watch,
            timeout_ns: (config.timeout_s * 1e9) as u64,
            roles: roles.collect(),
            flown: wiring.flown.map(|entity| entity.0),
        };
        Ok(Self {
            config: config.clone(),
            bus: bus.clone(),
            hosts,
            welcome,
            tap: None,
            swap_lock,
            barrier: HostBarrier::default(),
            render_counts: [0; _],
            sessions: BTreeMap::new(),
            refusal_count: 0,
            is_closed: false,
            counts: Counts::new(),
        })
    }

    /// A doorbell for the thread that is to call [`Self::answer_local_channels`].
    pub(super) fn doorbell(&self) -> Doorbell {
        self.swap_lock.doorbell()
    }

    /// A client for what needs no client slot of its own. One of the swap lock's serves.
    fn client(&mut self) -> &Client {
        self.swap_lock.client(RenderGroup::FreeRunning)
    }

    pub(super) fn count(&mut self, name: &'static str) {
        *self.counts.entry(name).or_default() += 1;
    }

    /// Counts a packet, an item or a query that makes no sense.
    pub(super) fn count_malformed(&mut self) {
        self.count("rubbish");
    }

    pub(super) fn take_counts(&mut self) -> Counts {
        std::mem::take(&mut self.counts)
    }

    pub(super) fn has_sessions(&self) -> bool {
        !self.sessions.is_empty()
    }

    /// The token of the first session for which `is_wanted` is true.
    fn find_session(&self, is_wanted: impl Fn(&MirrorSession) -> bool) -> Option<u64> {
        self.sessions.iter().find(|(_, session)| is_wanted(session)).map(|(&token, _)| token)
    }

    /// Queues for every mirror the newest frame, for which `reader` has been woken.
    pub(super) fn send_due_frame(&mut self, reader: &Client) {
        self.send_frame(Trigger::FrameDue(reader));
    }

    /// Queues the newest frame for every mirror, with the journal up to that frame.
    fn send_frame(&mut self, trigger: Trigger<'_>) {
        let Some(tap) = &mut self.tap else { return };
        let reader: &Client = match trigger {
            Trigger::FrameDue(reader) => reader,
            Trigger::Render(group) => self.swap_lock.client(group),
        };
        let mut has_journal_gap = false;
        let taken = tap.take_image(reader, |entry| {
            has_journal_gap |= entry.lost > 0;
            for session in self.sessions.values_mut() {
                if let Some(event) = session.proxies.translate_event(&entry, reader) {
                    session.pending_journal.push(WireEntry { frame: entry.frame, event });
                }
            }
        });
        let Ok(image) = taken else { return };

        let mut render_orders = [None; _];
        if let Trigger::Render(group) = trigger {
            let begun_ns = monotonic_ns();
            self.render_counts[group.index()] += 1;
            let number = self.render_counts[group.index()];
            render_orders[group.index()] = Some(RenderOrder { number, begun_ns });
            self.swap_lock.start_render(group, begun_ns);
        }

        let mut lagging_tokens = Vec::new();
        for (&token, session) in &mut self.sessions {
            let update = FrameUpdate {
                journal: std::mem::take(&mut session.pending_journal),
                settings_received: session.settings_received,
                render_orders,
                ..FrameUpdate::default()
            };
            // To go on after a gap would break the promise that messages come in order and once.
            if has_journal_gap
                || session.outbox.queue_frame(image.clone(), update) > MAX_BACKLOG_BYTES
            {
                lagging_tokens.push(token);
            }
        }
        for token in lagging_tokens {
            self.end_session(
                token,
                SessionEnd::Lost("messages came faster than they could be passed on"),
            );
        }
    }

    /// Gives up the mirrors that have fallen silent, and the hosts that are late for the barrier.
    pub(super) fn check_timeouts(&mut self) {
        let now_ns = monotonic_ns();
        while let Some(token) = self.find_session(|session| session.expires_ns < now_ns) {
            let reason = format!("nothing has come from it for {} s", self.config.timeout_s);
            self.end_session(token, SessionEnd::Lost(&reason));
        }
        self.release_swaps_if_due();
    }

    fn release_swaps_if_due(&mut self) {
        for release in self.barrier.end_round_if_due(monotonic_ns()) {
            let SwapRelease { host, round, dropped_hosts } = release;
            match self.sessions.get(&host) {
                Some(session) => {
                    session.outbox.queue_item(DownlinkItem::ReleaseSwap { round, dropped_hosts });
                }
                None => self.swap_lock.release(round, dropped_hosts),
            }
        }
    }

    /// Answers the channels of `host`. `last_orders` are the numbers of the last orders to render
    /// that this host has had.
    fn answer_swap_lock_request(
        &mut self,
        host: u64,
        request: SwapLockRequest,
        last_orders: PerRenderGroup<u64>,
    ) {
        match request {
            SwapLockRequest::NextFrame { group } => {
                // If the host has not had the latest order, that one is on its way and will do.
                // But a host that has only just joined has had none, and none is on its way.
                let last_order = last_orders[group.index()];
                if last_order == 0 || last_order == self.render_counts[group.index()] {
                    self.send_frame(Trigger::Render(group));
                }
            }
            SwapLockRequest::Swap { round, render_time_us } => {
                self.barrier.arrive(host, round, render_time_us, monotonic_ns());
                self.release_swaps_if_due();
            }
        }
    }

    /// Answers the channels of the backend's host.
    pub(super) fn answer_local_channels(&mut self) {
        for request in self.swap_lock.take_requests() {
            self.answer_swap_lock_request(BACKEND_HOST, request, self.render_counts);
        }
        if !self.has_sessions() {
            self.swap_lock.deactivate();
        }
    }

    /// Sends the last frame, and tells the mirrors that the run is over.
    pub(super) fn close(&mut self, reader: &Client) {
        self.is_closed = true;
        self.send_due_frame(reader);
        for session in self.sessions.values() {
            session.outbox.finish();
        }
        let started_at = Instant::now();
        while started_at.elapsed() < CLOSE_TIMEOUT
            && self.sessions.values().any(|session| !session.sender_thread.is_finished())
        {
            std::thread::sleep(CLOSE_POLL_PERIOD);
        }
        self.swap_lock.deactivate();
    }
}
