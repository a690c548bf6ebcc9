//! Keeps the attributes of the federation's objects, and sorts their updates into an inbox.
//!
//! An update has only the attributes that have changed, and a federate need never repeat one. So the
//! receiver puts each entity's whole state together, and keeps a silent entity from timing out.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use ironbird_world::remote::Address;
use tracing::warn;

use super::bridge::{Command, Notice, Values};
use super::rpr::entity::{Attributes, PARTS, SPATIAL};
use super::rpr::interactions::{self, ObjectNames};
use super::rpr::tag;
use crate::exercise::{EntityUpdate, IgnoreReason, Inbox, NO_ADDRESS, Settings, Timestamp};

/// An RTI that has the management object model keeps one of these for each federate.
pub(super) const FEDERATE_CLASS: &str = "HLAobjectRoot.HLAmanager.HLAfederate";
const FEDERATE_NAME: &str = "HLAfederateName";
pub(super) const FEDERATE_ATTRIBUTES: &[&str] = &[FEDERATE_NAME];

/// The receiver keeps this many objects beyond those that the run has room for.
const MAX_SPARE_OBJECTS: usize = 50_000;
/// A request or its answer may be lost, since the RPR FOM's attributes travel as best they can.
const MAX_REQUESTS: u8 = 4;
const REQUEST_PERIOD_NS: u64 = 2_000_000_000;
const MAX_REPORTED_CLASHES: usize = 8;

/// Tells one object from another, even from one that a later session gives the same name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ObjectSerial(u64);

struct RemoteObject {
    serial: ObjectSerial,
    attributes: Attributes,
    /// The attribute `Spatial` as it last came, and that update's timestamp.
    spatial: Vec<u8>,
    spatial_timestamp: Timestamp,
    parts_received_ns: u64,
    /// Whether the table of remote entities has had the present `spatial`.
    is_spatial_delivered: bool,
    /// The name of the federate that updates the object, if the RTI says.
    owner: Option<String>,
    request_count: u8,
    requested_ns: u64,
}

impl RemoteObject {
    fn address(&self) -> Address {
        self.attributes.report.address
    }

    fn is_complete(&self) -> bool {
        self.address() != NO_ADDRESS && !self.spatial.is_empty()
    }

    fn to_update(&self, now_ns: u64) -> EntityUpdate {
        let parts_age_s = now_ns.saturating_sub(self.parts_received_ns) as f64 / 1e9;
        EntityUpdate {
            timestamp: self.spatial_timestamp,
            report: self.attributes.report,
            parts: self.attributes.parts.after(parts_age_s),
            is_partial: false,
            has_slow_heartbeat: false,
        }
    }
}

/// The objects of one session, by their names.
#[derive(Default)]
pub(super) struct Objects {
    remote: HashMap<String, RemoteObject>,
    local: HashMap<String, Address>,
    /// The name of each federate that the RTI lists, once it has been given.
    federates: HashMap<String, Option<String>>,
}

impl ObjectNames for Objects {
    fn name_of(&self, address: Address) -> Option<&str> {
        if address == NO_ADDRESS {
            return None;
        }
        let local = self.local.iter().map(|(name, &local)| (name, local));
        let remote = self.remote.iter().map(|(name, object)| (name, object.address()));
        let (name, _) = local.chain(remote).find(|&(_, known)| known == address)?;
        Some(name)
    }

    fn address_of(&self, name: &str) -> Option<Address> {
        self.local.get(name).copied().or_else(|| Some(self.remote.get(name)?.address()))
    }
}

impl Objects {
    pub(super) fn add_local(&mut self, name: String, address: Address) {
        // An entity's number is used again only after its object has been deleted.
        self.local.retain(|_, known| *known != address);
        self.local.insert(name, address);
    }

    /// The federates that the RTI lists, and those that it names as the owners of objects.
    pub(super) fn federate_names(&self) -> BTreeSet<&str> {
        let owners = self.remote.values().filter_map(|object| object.owner.as_deref());
        self.federates.values().flatten().map(String::as_str).chain(owners).collect()
    }

    /// The name of the federate that updates each object, where that is known.
    pub(super) fn owners(&self) -> HashMap<ObjectSerial, &str> {
        let objects = self.remote.values();
        objects.filter_map(|object| Some((object.serial, object.owner.as_deref()?))).collect()
    }
}

/// Reads an `HLAunicodeString`, which is a count and then that many units of UTF-16. Portico puts
/// a byte-order mark before them, and zeros after them.
fn decode_unicode(bytes: &[u8]) -> String {
    let (pairs, _) = bytes.get(size_of::<u32>()..).unwrap_or_default().as_chunks();
    let units: Vec<_> = pairs.iter().copied().map(u16::from_be_bytes).collect();
    String::from_utf16_lossy(&units).trim_matches(['\u{feff}', '\0']).into()
}

fn warn_of_limit(reason: IgnoreReason) {
    warn!("HLA is losing updates: {}", reason.description());
}

pub(super) struct Receiver {
    pub(super) inbox: Inbox<ObjectSerial>,
    pub(super) objects: Objects,
    /// The first few clashes of addresses, in words for the user.
    pub(super) clashes: Vec<String>,
    /// The requests for attributes that the bridge is yet to be given.
    pub(super) requests: Vec<Command>,
    max_objects: usize,
    /// This numbers objects and interactions alike.
    last_serial: u64,
}

impl Receiver {
    pub(super) fn new(settings: Arc<Settings>, max_entities: usize) -> Self {
        Self {
            inbox: Inbox::new(settings, max_entities, warn_of_limit),
            objects: Objects::default(),
            clashes: Vec::new(),
            requests: Vec::new(),
            max_objects: max_entities + MAX_SPARE_OBJECTS,
            last_serial: 0,
        }
    }

    /// Forgets a session's objects. Their entities time out, unless the next session has them too.
    pub(super) fn end_session(&mut self) {
        self.objects = Objects::default();
        self.requests.clear();
    }

    /// Takes a notice about a remote object or an interaction, and passes over any other.
    pub(super) fn take(&mut self, notice: Notice, now_ns: u64) {
        match notice {
            Notice::Discovered { object, class } => self.discover(object, &class, now_ns),
            Notice::Owned { object, federate } => {
                if let Some(known) = self.objects.remote.get_mut(&object) {
                    known.owner = Some(federate);
                }
            }
            Notice::Reflected { object, tag, values } => {
                if let Some(name) = self.objects.federates.get_mut(&object) {
                    if let Some(bytes) = values.get(FEDERATE_NAME) {
                        *name = Some(decode_unicode(bytes));
                    }
                } else {
                    self.reflect(&object, tag::decode(&tag), &values, now_ns);
                }
            }
            Notice::Removed { object } => {
                self.objects.federates.remove(&object);
                if let Some(known) = self.objects.remote.remove(&object) {
                    self.inbox.entities.remove(known.address(), known.serial, now_ns);
                }
            }
            Notice::Received { class, values, .. } => {
                let result = self.receive_interaction(&class, &values, now_ns);
                self.count(result);
            }
            Notice::Oversized => self.count(Err(IgnoreReason::Oversized)),
            _ => {}
        }
    }

    fn count(&mut self, result: Result<(), IgnoreReason>) {
        match result {
            Ok(()) => self.inbox.counts.accepted += 1,
            Err(reason) => self.inbox.count_ignored(reason, 1),
        }
    }

    fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    /// An object that was there before this federate sends its state only when it is asked to.
    fn discover(&mut self, name: String, class: &str, now_ns: u64) {
        if self.objects.remote.len() + self.objects.federates.len() >= self.max_objects {
            self.count(Err(IgnoreReason::OverCap));
            return;
        }
        self.requests.push(Command::Request { object: name.clone() });
        if class == FEDERATE_CLASS {
            self.objects.federates.insert(name, None);
            return;
        }
        let object = RemoteObject {
            serial: ObjectSerial(self.next_serial()),
            attributes: Attributes::default(),
            spatial: Vec::new(),
            spatial_timestamp: Timestamp::default(),
            parts_received_ns: now_ns,
            is_spatial_delivered: false,
            owner: None,
            request_count: 1,
            requested_ns: now_ns,
        };
        self.objects.remote.insert(name, object);
    }

    /// An attribute that is refused is counted, and does not hinder the others of its update.
    fn reflect(&mut self, name: &str, timestamp: Timestamp, values: &Values, now_ns: u64) {
        let Some(object) = self.objects.remote.get_mut(name) else {
            self.count(Err(IgnoreReason::NoEntity));
            return;
        };
        let old_address = object.address();
        let mut has_taken_any = false;
        for (attribute, bytes) in values {
            if let Err(reason) = object.attributes.take(attribute, bytes) {
                self.inbox.count_ignored(reason, 1);
                continue;
            }
            has_taken_any = true;
            if attribute == PARTS {
                object.parts_received_ns = now_ns;
            }
            // When anyone asks for an object's state, some federates send their last update again.
            // Taking that for a new one would put the entity back where it was.
            if attribute == SPATIAL
                && (*bytes != object.spatial || timestamp != object.spatial_timestamp)
            {
                object.spatial.clone_from(bytes);
                object.spatial_timestamp = timestamp;
                object.is_spatial_delivered = false;
            }
        }
        if object.address() != old_address {
            self.inbox.entities.remove(old_address, object.serial, now_ns);
        }
        if has_taken_any {
            let result = self.deliver(name, now_ns);
            self.count(result);
        }
    }

    /// Gives an object's state to the table of remote entities.
    fn deliver(&mut self, name: &str, now_ns: u64) -> Result<(), IgnoreReason> {
        let object = self.objects.remote.get_mut(name);
        let object = object.filter(|object| object.is_complete()).ok_or(IgnoreReason::NoEntity)?;
        let address = object.address();
        let Address { site, application, entity } = address;
        if self.inbox.settings().is_local(address) {
            self.report_clash(format!(
                "another federate also uses site {site}, application {application}, and its entities are ignored; change `hla.application` here or there"
            ));
            return Err(IgnoreReason::IdClash);
        }
        let update = object.to_update(now_ns);
        let table = &mut self.inbox.entities;
        if object.is_spatial_delivered && table.amend(&update, object.serial, now_ns).is_ok() {
            return Ok(());
        }
        object.is_spatial_delivered = true;
        let result = table.receive(&update, object.serial, now_ns);
        match result {
            // The motion is not used, but whatever else has changed will not be sent again.
            Err(IgnoreReason::OutOfOrder) => table.amend(&update, object.serial, now_ns)?,
            Err(IgnoreReason::IdClash) => self.report_clash(format!(
                "two objects both have the identifier {site}:{application}:{entity}; the second is ignored"
            )),
            _ => {}
        }
        result
    }

    fn receive_interaction(
        &mut self,
        class: &str,
        values: &Values,
        now_ns: u64,
    ) -> Result<(), IgnoreReason> {
        let event = interactions::decode(class, values, &self.objects)?;
        // An RTI never gives a federate its own interactions.
        if self.inbox.settings().is_local(event.sender) {
            return Err(IgnoreReason::IdClash);
        }
        // Nor does it give one twice, so none is to be taken for a repeat of another.
        let serial = self.next_serial();
        self.inbox.queue_event(event, serial, now_ns)
    }

    fn report_clash(&mut self, text: String) {
        if self.clashes.len() < MAX_REPORTED_CLASHES && !self.clashes.contains(&text) {
            warn!("HLA ids clash: {text}");
            self.clashes.push(text);
        }
    }

    /// Keeps the entity of every object from timing out, and asks again for the state of an object
    /// that has no entity. Call it a few times a second.
    pub(super) fn keep_entities_alive(&mut self, now_ns: u64) {
        let table = &mut self.inbox.entities;
        for (name, object) in &mut self.objects.remote {
            let is_present = table.keep_alive(object.address(), object.serial, now_ns);
            let is_request_due = object.request_count < MAX_REQUESTS
                && now_ns.saturating_sub(object.requested_ns) > REQUEST_PERIOD_NS;
            if !is_present && is_request_due && table.has_room() {
                object.request_count += 1;
                object.requested_ns = now_ns;
                self.requests.push(Command::Request { object: name.clone() });
            }
        }
    }
}
