//! The loop's background work: all that is too much for a frame, and is done between two.
//!
//! Each job comes in slices. It always gets one, so that it ends however busy the loop is, and gets
//! more until its share of the idle time is over. What a message changes here is journalled as an input
//! to the coming frame, so a rerun cannot tell it from a message that the frame took itself.

use ironbird_bus::monotonic_ns;

use super::Engine;
use super::intake::Occasion;

/// The jobs end at these shares of the idle time, in percent. One that has nothing to do leaves its
/// share to the next. The rest is for the loop to sleep in, and for a slice that runs over.
const STANDBY_BLOCKS_END: u64 = 25;
const MESSAGES_END: u64 = 45;
const JOURNALLING_ENDS: u64 = 62;
const CLOSING_UP_ENDS: u64 = 72;
const NEXT_BLOCK_ENDS: u64 = 80;

/// The time from the end of one frame until the loop should wake for the next.
#[derive(Clone, Copy)]
pub(super) struct IdleTime {
    pub(super) start_ns: u64,
    pub(super) end_ns: u64,
}

impl IdleTime {
    fn time_at(self, percent: u64) -> u64 {
        self.start_ns + self.end_ns.saturating_sub(self.start_ns) * percent / 100
    }

    /// Makes a function that says whether that share of the time is still to come.
    fn is_before(self, percent: u64) -> impl Fn() -> bool {
        let end_ns = self.time_at(percent);
        move || monotonic_ns() < end_ns
    }
}

impl Engine {
    /// Uses the idle time after a paced frame.
    pub(super) fn work_in_background(&mut self, idle: IdleTime) {
        // The draft comes first, while the simulation is still as the frame has left it.
        self.simulation.draft_snapshot();
        self.keep_memory();
        let remotes = self.simulation.remotes_mut();
        remotes.keep_standby_blocks(&mut self.backend, idle.is_before(STANDBY_BLOCKS_END));
        // Events come before messages, and must not wait here for their ground to be read.
        if !self.simulation.has_early_events() || self.simulation.is_ground_ready() {
            self.simulation.run_early_events();
            self.drain_messages(Occasion::BetweenFrames { until_ns: idle.time_at(MESSAGES_END) });
        }

        self.simulation.save_next_frames_remotes(&mut self.backend);
        self.journal_bulk_data(idle.is_before(JOURNALLING_ENDS));

        let remotes = self.simulation.remotes_mut();
        remotes.work_on_closing_up(&mut self.backend, idle.is_before(CLOSING_UP_ENDS));
        remotes.prepare_next_block(&mut self.backend, idle.is_before(NEXT_BLOCK_ENDS));
    }

    /// Journals all that is left of the sample and the snapshot in hand, however long that takes.
    pub(super) fn finish_bulk_data(&mut self) {
        self.journal_bulk_data(|| true);
    }

    fn journal_bulk_data(&mut self, has_time: impl Fn() -> bool) {
        loop {
            let has_more_sample = self.backend.continue_sample();
            let has_more_snapshot = self.simulation.continue_saving(&mut self.backend);
            if !(has_more_sample || has_more_snapshot) || !has_time() {
                return;
            }
        }
    }

    /// Has memory found for the remote entities that may soon come, and takes what has been found.
    pub(super) fn keep_memory(&mut self) {
        let Some(keeper) = &mut self.memory_keeper else { return };
        let wants_to_record =
            self.journal.is_recording() || self.simulation.recording_requests().has_start();
        keeper.update(&mut self.simulation, &mut self.backend, wants_to_record);
        self.journal.has_room_to_record = keeper.has_room_to_record();
    }
}
