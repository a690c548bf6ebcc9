//! Decides which ports may have a section's board, at the start and after it has been unplugged.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use glob::Pattern;

use super::holders::{THIS_RIG, describe_any_holder};
use super::usb_port::UsbPort;
use crate::board_identity::BoardIdentity;
use crate::sightings::{Sighting, Sightings};
use crate::usb::{UsbId, port_name_matches};

/// The USB vendors of boards: Arduino's two ids, SparkFun, Raspberry Pi, DFRobot, and Holtek, whose
/// bridge some Megas have.
const BOARD_VENDORS: [u16; 6] = [0x2341, 0x2a03, 0x1b4f, 0x2e8a, 0x3343, 0x04d9];
/// The USB vendors of serial adapters: WCH, FTDI, Silicon Labs and Prolific. Clones of boards have
/// their adapters, but so do printers.
const ADAPTER_VENDORS: [u16; 4] = [0x1a86, 0x0403, 0x10c4, 0x067b];
/// A port that another program was found to be using is checked again after this long.
const HOLDER_RECHECK_PERIOD: Duration = Duration::from_secs(2);

/// What a section says about its board.
#[derive(Clone, Debug)]
pub(super) struct Criteria {
    /// The port's path, whose last component may contain `*` and `?`.
    pub(super) port: Option<PathBuf>,
    pub(super) usb_id: Option<UsbId>,
    pub(super) usb_port: Option<String>,
    pub(super) usb_serial: Option<String>,
    /// The name that the board must give in its handshake.
    pub(super) board_name: Option<String>,
    /// The serial number that the board must give in its handshake.
    pub(super) board_serial: Option<String>,
    /// Whether the board answers when it is asked to identify itself.
    pub(super) has_handshake: bool,
}

/// Why a search skips a port.
pub(super) enum Skipped {
    /// The port has another board, perhaps one of this rig's. That is not worth reporting.
    OtherBoard,
    /// The port is left alone, for a reason that the user should be given.
    Unusable(String),
}

/// A `port` key that has wildcards.
struct PortPattern<'a> {
    folder: &'a Path,
    file_name: Pattern,
}

/// Another program that was using a port.
struct Holder {
    description: String,
    seen_at: Instant,
}

/// How unlikely a port is to have the board. Ports are tried in rising order of these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SearchOrder {
    has_never_answered: bool,
    is_not_the_last_port: bool,
    is_not_from_a_board_vendor: bool,
    path: PathBuf,
}

/// Searches for the board of one section.
pub(super) struct Finder {
    criteria: Criteria,
    baud: u32,
    sightings: Sightings,
    /// The ports that other programs were recently found to be using.
    holders: HashMap<PathBuf, Holder>,
    /// The USB port on which the board was last found.
    last_port: Option<UsbPort>,
    /// The serial number that the board last gave.
    last_board_serial: Option<String>,
}

fn usb_ports_where(is_wanted: impl Fn(&UsbPort) -> bool) -> Vec<PathBuf> {
    UsbPort::all().into_iter().filter(is_wanted).map(|port| port.path).collect()
}

fn is_from_board_vendor(port: &UsbPort) -> bool {
    BOARD_VENDORS.contains(&port.usb_id.vendor)
}

fn may_be_a_board(port: &UsbPort) -> bool {
    is_from_board_vendor(port) || ADAPTER_VENDORS.contains(&port.usb_id.vendor)
}

impl PortPattern<'_> {
    fn matching_paths(&self) -> Vec<PathBuf> {
        // Joining with `.` makes an empty folder name stand for the current folder.
        let Ok(entries) = fs::read_dir(Path::new(".").join(self.folder)) else { return Vec::new() };
        entries
            .flatten()
            .map(|entry| entry.file_name())
            .filter(|name| self.file_name.matches(&name.to_string_lossy()))
            .map(|name| self.folder.join(name))
            .collect()
    }
}

impl Criteria {
    fn port_pattern(&self) -> Option<PortPattern<'_>> {
        let port = self.port.as_ref()?;
        let file_name = port.file_name()?.to_str()?;
        if !file_name.contains(['*', '?']) {
            return None;
        }
        Some(PortPattern { folder: port.parent()?, file_name: Pattern::new(file_name).ok()? })
    }

    fn has_usb_keys(&self) -> bool {
        self.usb_id.is_some() || self.usb_port.is_some() || self.usb_serial.is_some()
    }

    fn matches_usb_keys(&self, port: &UsbPort) -> bool {
        self.usb_id.is_none_or(|id| id == port.usb_id)
            && self.usb_port.as_ref().is_none_or(|name| port_name_matches(&port.usb_port, name))
            && self.usb_serial.as_ref().is_none_or(|serial| *serial == port.serial)
    }
}

impl Finder {
    pub(super) fn new(criteria: Criteria, baud: u32, sightings: Sightings) -> Self {
        Self {
            criteria,
            baud,
            sightings,
            holders: HashMap::new(),
            last_port: None,
            last_board_serial: None,
        }
    }

    pub(super) fn has_handshake(&self) -> bool {
        self.criteria.has_handshake
    }

    /// Whether the section leaves it open which port the board is on.
    pub(super) fn is_searching(&self) -> bool {
        self.criteria.port.is_none() || self.criteria.port_pattern().is_some()
    }

    /// Whether a port that is tried may have something on it that is not part of the cockpit.
    fn is_guessing(&self) -> bool {
        self.is_searching()
            && self.criteria.usb_port.is_none()
            && self.criteria.usb_serial.is_none()
    }

    /// Whether a board must identify itself before its inputs count.
    pub(super) fn requires_identity(&self) -> bool {
        let Criteria { board_name, board_serial, .. } = &self.criteria;
        board_name.is_some() || board_serial.is_some() || self.is_searching()
    }

    /// The serial number that the board must have. A search with no other means of telling boards
    /// apart keeps to the first board that it accepted.
    fn required_serial(&self) -> Option<&str> {
        let Criteria { board_name, board_serial, .. } = &self.criteria;
        if board_serial.is_none() && board_name.is_none() && self.is_searching() {
            return self.last_board_serial.as_deref();
        }
        board_serial.as_deref()
    }

    /// Whether the board with `identity` is the wanted one.
    pub(super) fn accepts(&self, identity: &BoardIdentity) -> bool {
        self.criteria.board_name.as_ref().is_none_or(|name| *name == identity.name)
            && self
                .required_serial()
                .is_none_or(|serial| serial.eq_ignore_ascii_case(&identity.serial))
    }

    fn search_order(&self, path: &Path) -> SearchOrder {
        let port = UsbPort::at(path);
        let has_answered = matches!(self.sightings.at(path, self.baud), Some(Sighting::Board(_)));
        let is_last_port = match (&port, &self.last_port) {
            (Some(port), Some(last_port)) => port.is_same_device(last_port),
            _ => false,
        };
        SearchOrder {
            has_never_answered: !has_answered,
            is_not_the_last_port: !is_last_port,
            is_not_from_a_board_vendor: !port.as_ref().is_some_and(is_from_board_vendor),
            path: path.into(),
        }
    }

    /// The ports that the section's keys allow, with the likeliest first.
    pub(super) fn candidates(&self) -> Vec<PathBuf> {
        let criteria = &self.criteria;
        let mut paths = if let Some(pattern) = criteria.port_pattern() {
            pattern.matching_paths()
        } else if let Some(path) = &criteria.port {
            // The kernel gives a returning board any free number, and its old number to any board.
            // So a board that was found at `/dev/tty…` is followed by its USB identity.
            if let Some(last_port) = &self.last_port
                && path.to_string_lossy().starts_with("/dev/tty")
            {
                return usb_ports_where(|port| port.is_same_device(last_port));
            }
            vec![path.clone()]
        } else {
            usb_ports_where(|port| criteria.has_usb_keys() || may_be_a_board(port))
        };
        if criteria.has_usb_keys() {
            paths.retain(|path| {
                UsbPort::at(path).is_some_and(|port| criteria.matches_usb_keys(&port))
            });
        }
        paths.sort_by_cached_key(|path| self.search_order(path));
        paths
    }

    /// Describes whoever is using the port at `path`. Finding that out is costly, so it is cached.
    fn holder_of(&mut self, path: &Path) -> Option<String> {
        self.holders.retain(|_, holder| holder.seen_at.elapsed() < HOLDER_RECHECK_PERIOD);
        if let Some(holder) = self.holders.get(path) {
            return Some(holder.description.clone());
        }
        let description = describe_any_holder(path)?;
        // Another section of this rig is not cached, since it releases a wrong board at once.
        if description != THIS_RIG {
            let holder = Holder { description: description.clone(), seen_at: Instant::now() };
            self.holders.insert(path.into(), holder);
        }
        Some(description)
    }

    /// Checks that a candidate may be opened.
    pub(super) fn check_candidate(&mut self, path: &Path) -> Result<(), Skipped> {
        let has_handshake = self.criteria.has_handshake;
        match self.sightings.at(path, self.baud) {
            Some(Sighting::Board(identity))
                if !self.accepts(&identity) || (!has_handshake && self.is_guessing()) =>
            {
                return Err(Skipped::OtherBoard);
            }
            // A board with no handshake never answers, so another section's search proves nothing
            // about it.
            Some(Sighting::NoAnswer) if has_handshake && self.is_guessing() => {
                return Err(Skipped::Unusable(format!(
                    "{} did not answer when it was tried, and is left alone until it is plugged in \
                     again or named by `port`",
                    path.display()
                )));
            }
            _ => {}
        }
        if !self.is_searching() {
            return Ok(());
        }
        match self.holder_of(path) {
            Some(holder) if holder == THIS_RIG => Err(Skipped::OtherBoard),
            Some(holder) => Err(Skipped::Unusable(format!(
                "{} is left alone: {holder} holds it",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    /// Records that the wanted board is on the port at `path`.
    pub(super) fn record_opened(&mut self, path: &Path) {
        self.last_port = UsbPort::at(path);
    }

    /// Records which board has answered on a port.
    pub(super) fn record_identity(&mut self, path: &Path, identity: &BoardIdentity) {
        if self.accepts(identity) {
            self.last_board_serial = Some(identity.serial.clone());
        }
        self.sightings.record(path, self.baud, Sighting::Board(identity.clone()));
    }

    /// Records that nothing has answered on a port. A board that has answered there before has only
    /// hung, so it stays on record and is tried again.
    pub(super) fn record_no_answer(&self, path: &Path) {
        if self.sightings.at(path, self.baud).is_none() {
            self.sightings.record(path, self.baud, Sighting::NoAnswer);
        }
    }
}
