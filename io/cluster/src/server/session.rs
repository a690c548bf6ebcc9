//! What the backend's host keeps about one mirror, from its admission until it leaves or is lost.

use std::thread::JoinHandle;

use ironbird_bus::ClientName;
use ironbird_bus::replica::MirrorAccess;

use super::outbox::Outbox;
use super::proxies::Proxies;
use crate::wire::items::WireEntry;
use crate::wire::packet_sequence::PacketSequence;

/// Why a session ends while the run goes on.
#[derive(Clone, Copy)]
pub(super) enum SessionEnd<'a> {
    /// The mirror has said that it is leaving.
    Left,
    /// The server has given the mirror up, for this reason.
    Lost(&'a str),
}

pub(super) struct MirrorSession {
    /// The name of the mirror's host.
    pub(super) host: String,
    /// The number by which the mirror's process identifies itself.
    pub(super) process: u64,
    pub(super) access: MirrorAccess,
    pub(super) uplink: PacketSequence,
    pub(super) outbox: Outbox,
    /// The thread that empties the outbox.
    pub(super) sender_thread: JoinHandle<()>,
    pub(super) last_received_ns: u64,
    /// The mirror is lost if nothing more comes from it by this time.
    pub(super) expires_ns: u64,
    /// The journal entries that are to go with the mirror's next frame.
    pub(super) pending_journal: Vec<WireEntry>,
    pub(super) settings_received: u64,
    pub(super) proxies: Proxies,
}

impl MirrorSession {
    /// What a client of the mirror is called on the backend's bus: `NAME@HOST`. If that is too
    /// long, it is the client's name that is cut.
    pub(super) fn qualified_name(&self, client_name: &str) -> ClientName {
        let max_name_bytes = size_of::<ClientName>() - "@".len() - self.host.len();
        let name = &client_name[..client_name.floor_char_boundary(max_name_bytes)];
        ClientName::clipped(&format!("{name}@{}", self.host))
    }
}
