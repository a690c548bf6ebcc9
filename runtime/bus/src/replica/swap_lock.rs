//! Keeps one host's display channels in step with those of other hosts.
//!
//! Where the channels would otherwise decide among themselves which frame to render or when to
//! swap, they ask the swap lock, and it passes on what the backend's host has decided.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use crate::client::Client;
use crate::error::AttachError;
use crate::name::BusName;
use crate::os::clock::{deadline_after, monotonic_ns};
use crate::os::futex;
use crate::protocol::barrier::Arrival;
use crate::render_start::{BarrierRelease, RenderGroup, RenderStart};
use crate::segment::Segment;

/// What a host's channels ask of the swap lock.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub enum SwapLockRequest {
    /// A group of channels needs the simulation frame that it is to render next.
    NextFrame {
        /// The group that is asking.
        group: RenderGroup,
    },
    /// The channels have all reached the swap barrier, and are waiting for the other hosts.
    Swap {
        /// Their host's number for this round of the barrier.
        round: u32,
        /// How long the slowest of them took to render its frame.
        render_time_us: u32,
    },
}

/// Wakes the thread that deals with other hosts. Channels ring it with their requests, and on a
/// mirror so does every client that sends.
pub struct Doorbell {
    segment: Arc<Segment>,
    /// How often the doorbell had been rung at the end of the last wait.
    rings_seen: u32,
}

impl Doorbell {
    /// Returns once the doorbell has been rung since the last call, or after `timeout`.
    pub fn wait(&mut self, timeout: Duration) {
        let rings = &self.segment.header().swap_lock.doorbell;
        futex::wait(rings, self.rings_seen, futex::ALL_BITS, deadline_after(timeout));
        // Acquire pairs with `Segment::ring_doorbell`.
        self.rings_seen = rings.load(Acquire);
    }
}

/// The side of the bus from which the channels' requests are answered.
pub struct SwapLock {
    /// A client for each render group, which keeps that group's frame pinned.
    clients: [Client; RenderGroup::ALL.len()],
}

impl SwapLock {
    /// Takes one client slot for each render group.
    pub fn attach(bus: &BusName) -> Result<Self, AttachError> {
        let mut clients = [Client::attach(bus)?, Client::attach(bus)?];
        for client in &mut clients {
            client.introduce("cluster");
        }
        Ok(Self { clients })
    }

    fn segment(&self) -> &Arc<Segment> {
        &self.clients[0].attachment.segment
    }

    /// A doorbell for the thread that is to call [`Self::take_requests`].
    pub fn doorbell(&self) -> Doorbell {
        Doorbell { segment: self.segment().clone(), rings_seen: 0 }
    }

    /// Makes the channels ask the swap lock for the coming `duration`.
    pub fn activate_for(&self, duration: Duration) {
        self.segment().header().swap_lock.active_until_ns.store(deadline_after(duration), Relaxed);
    }

    /// Leaves the channels to keep in step among themselves.
    pub fn deactivate(&self) {
        self.activate_for(Duration::ZERO);
    }

    /// Takes the channels' requests that have not been answered already.
    pub fn take_requests(&self) -> impl Iterator<Item = SwapLockRequest> + use<> {
        let frame_requests = RenderGroup::ALL.map(|group| self.take_frame_request(group));
        frame_requests.into_iter().flatten().chain(self.take_swap_request())
    }

    fn take_frame_request(&self, group: RenderGroup) -> Option<SwapLockRequest> {
        let header = self.segment().header();
        let request = header.swap_lock.frame_requests[group.index()].swap(0, Relaxed);
        let latest_start = header.rendering.latest_starts[group.index()].load(Relaxed);
        let is_unanswered = request == latest_start.wrapping_add(1);
        is_unanswered.then_some(SwapLockRequest::NextFrame { group })
    }

    fn take_swap_request(&self) -> Option<SwapLockRequest> {
        let mailbox = &self.segment().header().swap_lock;
        let Arrival { render_time_us, next_round: round } =
            Arrival::from_word(mailbox.arrival.swap(0, Relaxed))?;
        let is_unanswered = round != BarrierRelease::from_word(mailbox.release.load(Relaxed)).round;
        is_unanswered.then_some(SwapLockRequest::Swap { round, render_time_us })
    }

    /// The client that keeps the frame of `group` pinned.
    pub fn client(&mut self, group: RenderGroup) -> &mut Client {
        &mut self.clients[group.index()]
    }

    /// Has `group` render the frame that its [client](Self::client) has read last.
    pub fn start_render(&self, group: RenderGroup, begun_ns: u64) {
        let Some(frame) = self.clients[group.index()].attachment.frame_pin.get() else { return };
        let start = RenderStart { begun_ns: begun_ns.min(monotonic_ns()), frame };
        let latest_start = &self.segment().header().rendering.latest_starts[group.index()];
        // Release pairs with the channels' load, just as when one of them begins a rendered frame.
        latest_start.store(start.to_word(), Release);
        self.wake_channels();
    }

    /// Ends a round of the barrier among hosts, so that this host's channels swap.
    pub fn release(&self, round: u32, dropped_hosts: u32) {
        let release = BarrierRelease { round, dropped_hosts };
        self.segment().header().swap_lock.release.store(release.to_word(), Relaxed);
        self.wake_channels();
    }

    fn wake_channels(&self) {
        let answers = &self.segment().header().swap_lock.answers;
        // Release pairs with the load in `Client::ask_swap_lock`.
        answers.fetch_add(1, Release);
        futex::wake(answers, futex::ALL_BITS);
    }
}
