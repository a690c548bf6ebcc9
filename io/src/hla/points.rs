//! The federation's synchronisation points.

use std::collections::BTreeSet;

use super::bridge::Command;

/// Clients can be ahead of the federation by this many points.
const MAX_WAITING_POINTS: usize = 256;

pub(super) struct Points {
    /// The points that only a client achieves.
    held: BTreeSet<String>,
    /// The held points that a client has achieved, and at which the federation is not yet synchronised.
    released: BTreeSet<String>,
    /// The points that a client has registered, and that have not been announced yet.
    registering: BTreeSet<String>,
    /// The points that this session has been told of, and at which it is not yet synchronised.
    announced: BTreeSet<String>,
    /// The commands that the bridge is yet to be given.
    commands: Vec<Command>,
}

impl Points {
    pub(super) fn new(held: &[String]) -> Self {
        Self {
            held: held.iter().cloned().collect(),
            released: BTreeSet::new(),
            registering: BTreeSet::new(),
            announced: BTreeSet::new(),
            commands: Vec::new(),
        }
    }

    /// A registration that has not been answered is made again in the next session.
    pub(super) fn end_session(&mut self) {
        self.announced.clear();
        let register = |label: &String| Command::RegisterPoint { label: label.clone() };
        self.commands = self.registering.iter().map(register).collect();
    }

    /// Call this only while the run is a member of its federation.
    pub(super) fn take_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.commands)
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = &String> {
        self.announced.iter()
    }

    /// Returns false if too many registrations are waiting.
    pub(super) fn register(&mut self, label: &str) -> bool {
        if self.registering.len() == MAX_WAITING_POINTS {
            return false;
        }
        if !self.announced.contains(label) && self.registering.insert(label.into()) {
            self.commands.push(Command::RegisterPoint { label: label.into() });
        }
        true
    }

    /// Returns false if the point is not a held one.
    pub(super) fn release(&mut self, label: &str) -> bool {
        if !self.held.contains(label) {
            return false;
        }
        if self.released.insert(label.into()) && self.announced.contains(label) {
            self.commands.push(Command::AchievePoint { label: label.into() });
        }
        true
    }

    /// A federate that does not achieve a point keeps the whole federation waiting.
    pub(super) fn take_announcement(&mut self, label: &str) {
        self.registering.remove(label);
        self.announced.insert(label.into());
        if !self.held.contains(label) || self.released.contains(label) {
            self.commands.push(Command::AchievePoint { label: label.into() });
        }
    }

    pub(super) fn take_synchronisation(&mut self, label: &str) {
        self.announced.remove(label);
        self.released.remove(label);
    }
}
