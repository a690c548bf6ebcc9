//! Restores a whole snapshot, by giving each part its section. A snapshot is checked right through
//! before it is restored, so one that is refused changes nothing.

use std::thread::Thread;

use ironbird_bus::ClientId;
use ironbird_world::message::{Outcome, Reader, SnapshotMismatch};

use super::Simulation;
use super::incoming::{Reply, refuse};
use super::properties::snapshot::SavedTable;
use super::rate_groups::rate_group::Capture;
use super::remote_entities::snapshot::MAX_TRACK_BYTES;
use super::services::borrow_services;
use super::snapshot::checker::{CheckedSnapshot, SnapshotChecker, SnapshotContents};
use super::snapshot::header::Header;
use super::snapshot::read::{ReadResult, RestoreScope};
use super::snapshot::upload::{UploadWorker, Uploads};

impl Simulation {
    fn checker(&self) -> SnapshotChecker {
        SnapshotChecker {
            sim_layout: self.properties.layout().clone(),
            sim_initial: self.properties.initial().into(),
            world: self.environment.world().clone(),
            entities: self.entities.checker(),
            store_capacity: self.store.capacity(),
            rate_groups: self.rate_groups.state_formats(),
        }
    }

    /// Lets clients upload snapshots from now on. Call this when all has been added.
    pub(crate) fn prepare_for_uploads(&mut self) {
        // An older snapshot, and a recording's keyframe, hold the remote entities too.
        let max_bytes = self.draft_size().bytes
            + self.remotes.capacity() * MAX_TRACK_BYTES
            + 2 * self.rate_groups.state_bytes();
        self.uploads = Some(Uploads::new(self.checker(), max_bytes));
    }

    /// Hands the worker that checks uploads over to `thread`.
    pub(crate) fn move_upload_worker_to(&mut self, thread: Thread) -> Option<UploadWorker> {
        self.uploads.as_mut()?.move_worker_to(thread)
    }

    pub(super) fn is_upload_in_progress(&self) -> bool {
        self.uploads.as_ref().is_some_and(Uploads::is_in_progress)
    }

    pub(super) fn abandon_upload(&mut self, is_lost: impl Fn(ClientId) -> bool) {
        if let Some(uploads) = &mut self.uploads {
            uploads.abandon(is_lost);
        }
    }

    /// Restores a snapshot in the loop's own encoding, or refuses it whole. This allocates.
    pub fn restore(
        &mut self,
        snapshot: &[u8],
        scope: RestoreScope,
    ) -> Result<(), SnapshotMismatch> {
        let mut checked = self.checker().check(snapshot, scope)?;
        self.restore_checked(&mut checked, scope)?;
        if scope == RestoreScope::Everything {
            self.remotes.restore(&Reader::new(snapshot))?;
            self.publish_entity_count();
            self.cockpit.restore(&checked.header.cockpit());
            self.refresh_rate_groups(Capture::default());
            self.abandon_upload(|_| true);
            self.is_untouched_since_frame = true;
        }
        Ok(())
    }

    /// Restores the world between two frames, and handles the messages that this raises.
    pub(crate) fn restore_world(&mut self, snapshot: &[u8]) -> Result<(), SnapshotMismatch> {
        self.run_early_events();
        self.restore(snapshot, RestoreScope::World)?;
        self.dispatch_outbox();
        self.publish_entity_count();
        Ok(())
    }

    /// Restores the world from the snapshot that `sender` has uploaded.
    pub(super) fn restore_uploaded(&mut self, sender: ClientId) -> Reply {
        let finished = self.uploads.as_mut().and_then(|uploads| uploads.finish(sender));
        let mut result = finished.ok_or(Outcome::Mismatch)?;
        let restored = match &mut *result {
            Ok(checked) => self.restore_checked(checked, RestoreScope::World),
            Err(mismatch) => Err(*mismatch),
        };
        if let Some(uploads) = &mut self.uploads {
            uploads.discard(result);
        }
        if let Err(mismatch) = restored {
            self.outbox.send_to(sender, &SnapshotMismatch::from(mismatch));
            return refuse(Outcome::Mismatch);
        }
        // A replay takes its extended data from keyframes.
        self.request_keyframe();
        Ok(Outcome::Applied)
    }

    /// Makes the few checks that are quick or that depend on the present state, and then restores.
    fn restore_checked(
        &mut self,
        checked: &mut CheckedSnapshot,
        scope: RestoreScope,
    ) -> ReadResult {
        let header = &checked.header;
        self.clock.check_snapshot(header.clock())?;
        self.environment.check_snapshot(&header.world())?;
        self.formations.check_show_checksum(header.show_checksum)?;
        let contents = checked.contents.as_mut().map_err(|mismatch| *mismatch)?;
        self.formations.check_snapshot(&contents.sim.values, &self.properties)?;
        self.store.check_snapshot(&contents.store, scope)?;
        self.apply_snapshot(header, contents, scope)
    }

    fn apply_snapshot(
        &mut self,
        header: &Header,
        contents: &mut SnapshotContents,
        scope: RestoreScope,
    ) -> ReadResult {
        self.formations.finish_limit_check(&self.clock, &mut self.properties, &self.entities);
        self.entities.restore(&contents.entities, scope, borrow_services!(self))?;
        self.restore_sim_section(&mut contents.sim, scope);
        self.publish_entity_count();
        self.formations.restore(&self.properties);
        self.clock.restore(header.clock(), scope, &mut self.properties);
        self.events.restore(header.next_event, &self.clock);
        self.environment.restore(&contents.weather, scope, &self.properties, &self.clock);
        self.rate_groups.restore(&mut contents.rate_groups);
        self.store.restore(&contents.store, scope, |id| self.entities.get(id).is_some());
        if scope == RestoreScope::World {
            self.cockpit.require_agreement(
                &mut self.properties,
                &mut self.entities,
                &mut self.outbox,
            );
        }
        Ok(())
    }

    /// In the scope of the world, the properties that say how the run is going keep their values.
    fn restore_sim_section(&mut self, saved: &mut SavedTable, scope: RestoreScope) {
        if scope == RestoreScope::World {
            for handle in
                self.clock.handles_kept_by_restore().chain(self.cockpit.handles_kept_by_restore())
            {
                saved.values[handle] = self.properties.values()[handle];
            }
        }
        self.properties.restore(saved, scope);
    }
}
