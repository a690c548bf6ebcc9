//! Snapshots, written and restored inside the loop without allocating.
//!
//! Every value goes under its name, so a snapshot outlives any change to the order of the values.
//! A name that a snapshot lacks keeps its value from the start. `docs/formats.md` has the format.

mod check;
mod locations;
mod read;
mod remote;
mod restore;
mod write;

use glam::DVec3;
use ironbird_bus::ClientId;
use ironbird_world::Text;
use ironbird_world::entity::{Damage, EntityId, EntityName};
use ironbird_world::message::{Motion, Outcome, SnapshotPart};
use ironbird_world::property::PropertyName;
use ironbird_world::store::{Datum, Key, StoreEntry};

use super::Simulation;
use super::elements::MAX_STREAMS;
use super::properties::Layout;

/// More than any one of the records below takes, stored values apart.
const RECORD_BYTES: usize = 480;
/// A client that has sent no piece for this long no longer keeps others from sending theirs.
const UPLOAD_TIMEOUT_S: f64 = 2.0;
/// How many devices' holds on controls there is room for.
const MOST_HOLDS: usize = 1024;

ironbird_world::message! {
    struct Clock = "" {
        rate_hz: u32,
        /// As `world.earth` names it.
        earth: Option<Text<16>>,
/// Of the world's origin.
latitude_deg: Option<f64>,
longitude_deg: Option<f64>,
show_checksum: Option<u32>,
        frame: u64,
        elapsed_frames: u64,
        next_event: u32,
        last_id: u32,
        /// For a wait for the cockpit: the seats not yet heard, and whether it then stays frozen.
        awaited_seats: Option<u64>,
        stays_frozen: Option<bool>,
    }

    struct Identity = "" {
        id: EntityId,
        name: EntityName,
        display_name: EntityName,
        parent: EntityId,
        damage: Damage,
        /// Only for a vehicle that was created during the run.
        r#type: Option<Text<48>>,
        /// Only for a vehicle of the scenario.
        scenario_type: Option<Text<48>>,
        /// Only for an object, with the vector and the scalar of its attitude.
        position_ecef_m: Option<DVec3>,
        attitude_xyz: Option<DVec3>,
        attitude_w: Option<f64>,
    }

    /// Of a vehicle that an outside model moves.
    struct Driven = "" {
        entity: EntityId,
        owner: Option<u16>,
        placement: u32,
        silent_s: f64,
        effectors: u8,
        air_data: Option<DVec3>,
    }

    /// With a `motion`, a device has the control. Without, it is where a lever last stood.
    struct Hold = "" {
        property: PropertyName,
        client: u16,
        device: u16,
        control: u16,
        motion: Option<Motion>,
        amount: f64,
        safe: Option<f64>,
        wrap: Option<bool>,
        click: Option<f64>,
        snap: Option<bool>,
        repeat_hz: Option<f64>,
        repeat_in_s: Option<f64>,
        latched: Option<bool>,
        disagrees: Option<bool>,
    }

    struct Stored = "" {
        entity: EntityId,
        key: Key,
        value: Datum,
        owner: Option<u16>,
        refused: Option<u16>,
    }

    struct Streamed = "" {
        client: u16,
        entity: EntityId,
        rate: f64,
        owed: f64,
    }
}

/// How much of a snapshot is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Restoring {
    /// The world: entities, properties, extended data, wind and events. Time goes on, and what
    /// belongs to the present clients stays theirs.
    World,
    /// Also the time, and all that belonged to its own clients.
    Exactly,
}

/// Whether its stored values are restored with the world. Attributes and remote entities' are not.
fn is_of_world(owner: EntityId) -> bool {
    owner != EntityId::SIM && !owner.is_remote()
}

/// The loop's room for snapshots.
#[derive(Default)]
pub(super) struct Snapshots {
    /// A client has asked for one of this frame.
    pub(super) wanted: bool,
    /// A periodic one is due.
    due: bool,
    outgoing: Vec<u8>,
    /// The pieces that have come, and from whom.
    incoming: Vec<u8>,
    received: Option<(ClientId, usize)>,
    /// Since the last of those pieces.
    upload_age_s: f64,
    /// Tells this run's show from another of the same size.
    pub(super) show_checksum: Option<u32>,
    /// Whose part of a snapshot is being checked.
    owner: EntityName,
    /// For each stock, how many of it a snapshot has.
    pub(super) needed: Vec<usize>,
}

impl Snapshots {
    /// Call it once a frame.
    pub(super) fn age_upload(&mut self, step_s: f64) {
        self.upload_age_s += step_s;
    }

    /// One client sends a snapshot at a time.
    pub(super) fn receive(
        &mut self,
        sender: ClientId,
        part: &SnapshotPart,
    ) -> Result<Outcome, Outcome> {
        let (offset, hex) = (part.offset as usize, part.hex.as_str());
        let is_anothers = self.received.is_some_and(|(uploader, _)| uploader != sender);
        if is_anothers && self.upload_age_s < UPLOAD_TIMEOUT_S {
            return Err(Outcome::NotOwner);
        } else if offset != 0 && self.received != Some((sender, offset)) {
            return Err(Outcome::OutOfRange);
        }
        self.upload_age_s = 0.0;
        self.received = None;
        let room = self.incoming.get_mut(offset..offset + hex.len() / 2).ok_or(Outcome::NoRoom)?;
        hex::decode_to_slice(hex, room).map_err(|_| Outcome::Malformed)?;
        self.received = Some((sender, offset + hex.len() / 2));
        Ok(Outcome::Relayed)
    }

    pub(super) fn abandon(&mut self, lost: impl Fn(ClientId) -> bool) {
        self.received.take_if(|(sender, _)| lost(*sender));
    }
}

/// The most that one set of a layout's values takes, with the names of its controls again.
fn layout_bytes(layout: &Layout) -> usize {
    let name_bytes = |info: &ironbird_world::property::PropertyInfo| {
        (info.name.as_str().len() + 2) * (1 + usize::from(info.is_writable()))
    };
    let inner = layout.inner.iter().map(|(name, slots)| name.len() + 8 + 9 * slots.len());
    layout.properties.iter().map(|info| name_bytes(info) + 9).chain(inner).sum()
}

impl Simulation {
    /// Takes the memory for the largest snapshot that there can be, and says how much that is.
    pub(super) fn make_room_for_snapshots(&mut self) -> usize {
        let own = self.entities.iter().filter(|entity| entity.stock.is_none()).chain(&self.retired);
        let own = own.map(|entity| &entity.board).chain([&self.board]);
        // One that was created also has the values of its start.
        let each =
            || self.stocks.iter().map(|stock| (2 * layout_bytes(&stock.layout), stock.count));
        let largest = each().map(|(bytes, _)| bytes).max().unwrap_or(0);
        let bytes = own.map(|board| layout_bytes(&board.layout)).sum::<usize>()
            + each()
                .map(|(bytes, count)| bytes * count)
                .sum::<usize>()
                .min(largest * self.most_entities)
            + (1 + self.most_entities + MAX_STREAMS + MOST_HOLDS) * RECORD_BYTES
            + self.remotes.most() * remote::TRACK_BYTES
            + self.shared.store.places() * (size_of::<StoreEntry>() + 64);
        self.snapshots.outgoing.resize(bytes, 0);
        self.snapshots
            .incoming
            .resize(bytes + self.swarms.as_ref().map_or(0, |own| 2 * own.state_bytes()), 0);
        bytes
    }

    pub(crate) fn wants_snapshot(&self) -> bool {
        self.snapshots.wanted || self.snapshots.due && self.snapshots.received.is_none()
    }

    /// With swarms, only in a frame that has adopted their state.
    pub(crate) fn can_snapshot(&self) -> bool {
        self.swarms.as_ref().is_none_or(|swarms| swarms.is_in_annex())
    }

    /// A snapshot of the frame that has just been written, if one was asked for or is `due`. A
    /// periodic one waits while another is being sent in, since it would not hold the pieces.
    pub(crate) fn snapshot_if_wanted(&mut self, due: bool) -> Option<&[u8]> {
        self.snapshots.due |= due;
        if !(self.wants_snapshot() && self.can_snapshot()) {
            return None;
        }
        let snapshots = &mut self.snapshots;
        (snapshots.wanted, snapshots.due) = (false, false);
        let mut buffer = std::mem::take(&mut snapshots.outgoing);
        let length = self.write_snapshot(&mut buffer).map(<[u8]>::len);
        self.snapshots.outgoing = buffer;
        self.shared.outbox.dropped += u64::from(length.is_err());
        Some(&self.snapshots.outgoing[..length.ok()?])
    }

    pub(super) fn restore_received(&mut self, sender: ClientId) -> Result<(), Outcome> {
        let (_, length) =
            self.snapshots.received.take_if(|(own, _)| *own == sender).ok_or(Outcome::Mismatch)?;
        let buffer = std::mem::take(&mut self.snapshots.incoming);
        let restored = self.restore(&buffer[..length], Restoring::World);
        self.snapshots.incoming = buffer;
        // A replay takes its extended data from snapshots.
        self.snapshots.due |= restored.is_ok();
        restored.map_err(|mismatch| {
            self.shared.outbox.send_to(Some(sender), &mismatch);
            Outcome::Mismatch
        })
    }
}
