//! Rate groups: work that is too large for a frame, such as flying swarms. See [`RateGroup`].
//!
//! Whether a result is late is the one thing about a rate group that depends on the wall clock. The
//! engine says so in a message, which the journal then holds, so that a rerun is the same.

pub(crate) mod mailbox;
pub(crate) mod rate_group;
mod registry;
pub(crate) mod schedule;
pub(crate) mod swarms;

use std::any::Any;

use ironbird_bus::Backend;
use ironbird_world::message::Packet;
use rate_group::{Capture, DecodeState, JobInputs, RateGroup};
use schedule::ScheduledGroup;

use super::digest::Digest;
use super::environment::Environment;
use super::outbox::Outbox;
use super::properties::table::PropertyTable;
use crate::recording::config::RecordConfig;

/// A rate group's state, under its key in a snapshot.
pub(crate) struct SavedState {
    pub(crate) key: &'static str,
    pub(crate) digits: String,
}

/// How a snapshot holds a rate group's state.
pub(crate) struct StateFormat {
    pub(crate) key: &'static str,
    pub(crate) bytes: usize,
    pub(crate) decode: DecodeState,
}

pub(crate) struct RateGroups {
    /// The groups that the scenario uses.
    active: Vec<ScheduledGroup>,
    /// The other groups, which cost a frame nothing.
    unused: Vec<Box<dyn RateGroup>>,
}

impl RateGroups {
    pub(crate) fn new(environment: &Environment) -> Self {
        Self { active: Vec::new(), unused: registry::all_rate_groups(environment) }
    }

    /// Before the run: the group of the type `G`, which the scenario uses from now on.
    pub(crate) fn activate<G: RateGroup>(&mut self) -> &mut G {
        if let Some(index) = self.unused.iter().position(|group| (&**group as &dyn Any).is::<G>()) {
            self.active.push(ScheduledGroup::new(self.unused.remove(index)));
        }
        let mut groups =
            self.active.iter_mut().map(|scheduled| &mut *scheduled.group as &mut dyn Any);
        groups.find_map(|group| group.downcast_mut()).expect("every rate group is in the registry")
    }

    /// The group of the type `G`, if the scenario uses it.
    pub(crate) fn find<G: RateGroup>(&self) -> Option<&G> {
        self.groups().find_map(|group| (group as &dyn Any).downcast_ref())
    }

    pub(crate) fn scheduled(&self) -> &[ScheduledGroup] {
        &self.active
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &dyn RateGroup> {
        self.active.iter().map(ScheduledGroup::group)
    }

    /// The groups whose results have been adopted in this frame.
    pub(crate) fn with_new_results(&self) -> impl Iterator<Item = &dyn RateGroup> {
        self.active.iter().filter(|scheduled| scheduled.has_new_result()).map(ScheduledGroup::group)
    }

    pub(crate) fn attach_to_bus(&mut self, backend: &mut Backend, record: &RecordConfig) {
        for scheduled in &mut self.active {
            scheduled.group.attach_to_bus(backend, record);
        }
    }

    /// Takes a message about a late result. Returns false for any other message.
    pub(crate) fn handle_lateness(&mut self, packet: &Packet<'_>) -> bool {
        for scheduled in &mut self.active {
            if let Some(is_late) = scheduled.group.decode_lateness(packet) {
                scheduled.is_late = is_late;
                return true;
            }
        }
        false
    }

    /// Adopts the results whose time has come.
    pub(crate) fn end_frame(&mut self, sim: &mut PropertyTable, outbox: &mut Outbox) {
        for scheduled in &mut self.active {
            scheduled.end_frame(sim, outbox);
        }
    }

    /// Posts a job for each group that has none out, and gives `on_posted` that group's index.
    pub(crate) fn post_jobs(
        &mut self,
        inputs: &JobInputs<'_>,
        capture: Capture,
        mut on_posted: impl FnMut(usize),
    ) {
        for (index, scheduled) in self.active.iter_mut().enumerate() {
            if scheduled.post_if_idle(inputs, capture) {
                on_posted(index);
            }
        }
    }

    /// Runs the jobs that are out on this thread, and adopts their results ahead of their time.
    pub(crate) fn adopt_all_now(&mut self, sim: &mut PropertyTable, outbox: &mut Outbox) {
        for scheduled in &mut self.active {
            scheduled.adopt_now(sim, outbox);
        }
    }

    /// Posts a job that simulates nothing for each group. Call [`Self::adopt_all_now`] before and after.
    pub(crate) fn post_refresh_jobs(&mut self, inputs: &JobInputs<'_>, capture: Capture) {
        for scheduled in &mut self.active {
            scheduled.post_refresh(inputs, capture);
        }
    }

    pub(crate) fn digest(&self) -> Digest {
        self.groups().map(RateGroup::digest).sum()
    }

    pub(crate) fn entity_count(&self) -> usize {
        self.groups().map(RateGroup::entity_count).sum()
    }

    pub(crate) fn reset(&mut self) {
        for scheduled in &mut self.active {
            scheduled.group.reset();
        }
    }

    /// Whether a snapshot of this frame would be whole: each group has just adopted a result that came
    /// with its state.
    pub(crate) fn have_captured_state(&self) -> bool {
        self.active
            .iter()
            .all(|scheduled| scheduled.has_new_result() && scheduled.group.has_captured_state())
    }

    /// The length of the groups' states together.
    pub(crate) fn state_bytes(&self) -> usize {
        self.groups().map(RateGroup::state_bytes).sum()
    }

    /// Each group's state, if all have just adopted a result. This allocates.
    pub(crate) fn copy_states(&self) -> Option<Vec<SavedState>> {
        let mut states = Vec::new();
        for scheduled in &self.active {
            if !scheduled.has_new_result() {
                return None;
            }
            states.push(SavedState {
                key: scheduled.group.descriptor().snapshot_key,
                digits: hex::encode(scheduled.group.copy_state()?),
            });
        }
        Some(states)
    }

    pub(crate) fn state_formats(&self) -> Vec<StateFormat> {
        let format_of = |group: &dyn RateGroup| StateFormat {
            key: group.descriptor().snapshot_key,
            bytes: group.state_bytes(),
            decode: group.descriptor().decode_state,
        };
        self.groups().map(format_of).collect()
    }

    /// `states` are in the order of [`Self::state_formats`]. They are left with what is to be freed.
    pub(crate) fn restore(&mut self, states: &mut [Vec<u8>]) {
        for (scheduled, state) in self.active.iter_mut().zip(states) {
            scheduled.group.restore_state(state);
        }
    }
}
