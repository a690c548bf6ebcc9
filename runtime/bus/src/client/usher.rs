//! Keeps one host's channels in step with other hosts'. They ask the usher where they would
//! otherwise decide among themselves, and it passes on what the backend's host has decided.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use super::pictures::encode;
use crate::os::clock::after;
use crate::os::futex;
use crate::segment::Segment;
use crate::{AttachError, BusName, Client, monotonic_ns};

/// What a host's channels want.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub enum Call {
    /// The next picture.
    Picture {
        /// For those that hold their swaps, or else for the others.
        is_held: bool,
    },
    /// To swap.
    Swap {
        /// Their own number for this time.
        meeting: u32,
        /// How long the slowest one's picture took.
        took_us: u32,
    },
}

/// It has a seat for each group of channels, to keep that group's picture pinned.
pub struct Usher([Client; 2]);

/// What channels ring, and on a mirror every client that sends.
pub struct Bell {
    segment: Arc<Segment>,
    heard: u32,
}

impl Bell {
    /// Returns when it has been rung since the last time, or after `timeout`.
    pub fn wait(&mut self, timeout: Duration) {
        let bell = &self.segment.header().cues.bell;
        futex::wait(bell, self.heard, u32::MAX, after(timeout));
        self.heard = bell.load(Acquire);
    }
}

impl Usher {
    /// Takes its seats.
    pub fn attach(bus: &BusName) -> Result<Self, AttachError> {
        let mut clients = [Client::attach(bus)?, Client::attach(bus)?];
        clients.iter_mut().for_each(|client| client.introduce("cluster"));
        Ok(Self(clients))
    }

    fn segment(&self) -> &Arc<Segment> {
        &self.0[0].now.segment
    }

    /// For the thread that is to call [`Self::calls`].
    pub fn bell(&self) -> Bell {
        Bell { segment: self.segment().clone(), heard: 0 }
    }

    /// Has the channels ask for the coming `time`.
    pub fn conduct(&self, time: Duration) {
        self.segment().header().cues.conducted_until_ns.store(after(time), Relaxed);
    }

    /// What they have asked for, and has not been answered already.
    pub fn calls(&self) -> impl Iterator<Item = Call> + use<> {
        let header = self.segment().header();
        let pictures = [false, true].map(|is_held| {
            let asked = header.cues.asked[usize::from(is_held)].swap(0, Relaxed);
            let begun = header.pictures.begun[usize::from(is_held)].load(Relaxed);
            (asked == begun.wrapping_add(1)).then_some(Call::Picture { is_held })
        });
        let arrived = header.cues.arrived.swap(0, Relaxed);
        let (meeting, took_us) = (arrived as u32, (arrived >> 32) as u32);
        let is_new = arrived != 0 && meeting != header.cues.released.load(Relaxed) as u32;
        pictures.into_iter().chain([is_new.then_some(Call::Swap { meeting, took_us })]).flatten()
    }

    /// The client that pins a group's picture.
    pub fn client(&mut self, is_held: bool) -> &mut Client {
        &mut self.0[usize::from(is_held)]
    }

    /// Makes the frame that this group's client has read last its next picture.
    pub fn cue(&self, is_held: bool, begun_ns: u64) {
        let Some(pin) = self.0[usize::from(is_held)].now.pin.get() else { return };
        let begun = &self.segment().header().pictures.begun[usize::from(is_held)];
        // Release: pairs with the channels' load, as when one of them begins a picture.
        begun.store(encode(begun_ns.min(monotonic_ns()), pin), Release);
        self.answer();
    }

    /// Lets them swap.
    pub fn release(&self, meeting: u32, dropped: u32) {
        self.segment()
            .header()
            .cues
            .released
            .store(u64::from(dropped) << 32 | u64::from(meeting), Relaxed);
        self.answer();
    }

    fn answer(&self) {
        let answers = &self.segment().header().cues.answers;
        // Release: pairs with the load in `ask_usher`.
        answers.fetch_add(1, Release);
        futex::wake(answers, u32::MAX);
    }
}

impl Client {
    /// If there is an usher, puts `question` in its `place` and waits. Gives whether it was answered.
    pub(super) fn ask_usher(
        &self,
        place: &AtomicU64,
        question: u64,
        patience: Duration,
        is_answered: impl Fn() -> bool,
    ) -> bool {
        let (cues, until_ns) = (&self.now.segment.header().cues, after(patience));
        let left_until_ns = || {
            Some(until_ns.min(cues.conducted_until_ns.load(Relaxed)))
                .filter(|&end_ns| end_ns > monotonic_ns())
        };
        if left_until_ns().is_none() {
            return false;
        }
        place.store(question, Relaxed);
        self.now.segment.ring_bell();
        loop {
            let answers = cues.answers.load(Acquire);
            match left_until_ns() {
                _ if is_answered() => return true,
                Some(end_ns) => futex::wait(&cues.answers, answers, u32::MAX, end_ns),
                None => return false,
            };
        }
    }
}
