//! Sends D-Bus method calls, and reads no answer.
//!
//! That is all that a lock needs. A desktop keeps one until the caller's connection closes. logind
//! keeps one until the file descriptor in its answer is closed, and that stays open for as long as
//! the answer lies unread in the socket.

use std::env;
use std::io::Write;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

/// This handshake authenticates by the socket's own credentials, and accepts file descriptors.
const HANDSHAKE: &[u8] = b"\0AUTH EXTERNAL\r\nDATA\r\nNEGOTIATE_UNIX_FD\r\nBEGIN\r\n";

const LITTLE_ENDIAN: u8 = b'l';
const METHOD_CALL: u8 = 1;
/// This flag keeps D-Bus from starting a service, since one that is not running has nothing to hold
/// off.
const NO_AUTO_START: u8 = 2;
const PROTOCOL_VERSION: u8 = 1;

const PATH_FIELD: u8 = 1;
const INTERFACE_FIELD: u8 = 2;
const MEMBER_FIELD: u8 = 3;
const DESTINATION_FIELD: u8 = 6;
const SIGNATURE_FIELD: u8 = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bus {
    Session,
    System,
}

#[derive(Clone, Copy)]
pub(super) enum Argument {
    Text(&'static str),
    Number(u32),
}

pub(super) struct Call {
    pub(super) bus: Bus,
    pub(super) destination: &'static str,
    pub(super) path: &'static str,
    pub(super) interface: &'static str,
    pub(super) method: &'static str,
    pub(super) arguments: &'static [Argument],
}

impl Bus {
    /// Sends those of `calls` that are for this bus, if the host has it. Gives the connection.
    pub(super) fn send(self, calls: &[Call]) -> Option<UnixStream> {
        let hello = Call {
            bus: self,
            destination: "org.freedesktop.DBus",
            path: "/org/freedesktop/DBus",
            interface: "org.freedesktop.DBus",
            method: "Hello",
            arguments: &[],
        };
        let calls_for_this_bus = calls.iter().filter(|call| call.bus == self);
        let mut bytes = HANDSHAKE.to_vec();
        for (serial, call) in (1..).zip([&hello].into_iter().chain(calls_for_this_bus)) {
            bytes.extend(call.encode(serial));
        }
        let addresses = self.addresses()?;
        let mut sockets = addresses.split(';').filter_map(socket_address);
        let mut connection = sockets.find_map(|socket| UnixStream::connect_addr(&socket).ok())?;
        connection.write_all(&bytes).ok()?;
        Some(connection)
    }

    fn addresses(self) -> Option<String> {
        match self {
            Self::Session => env::var("DBUS_SESSION_BUS_ADDRESS").ok().or_else(|| {
                env::var("XDG_RUNTIME_DIR").ok().map(|folder| format!("unix:path={folder}/bus"))
            }),
            Self::System => env::var("DBUS_SYSTEM_BUS_ADDRESS")
                .ok()
                .or_else(|| Some("unix:path=/run/dbus/system_bus_socket".into())),
        }
    }
}

/// Parses an address such as `unix:path=/run/user/1000/bus,guid=1f`. Other transports give `None`.
fn socket_address(address: &str) -> Option<SocketAddr> {
    address.strip_prefix("unix:")?.split(',').find_map(|pair| match pair.split_once('=')? {
        ("path", path) => SocketAddr::from_pathname(path).ok(),
        ("abstract", name) => SocketAddr::from_abstract_name(name).ok(),
        _ => None,
    })
}

impl Call {
    fn encode(&self, serial: u32) -> Vec<u8> {
        let mut body = Encoder::default();
        let mut signature = String::new();
        for argument in self.arguments {
            match *argument {
                Argument::Text(text) => {
                    signature.push('s');
                    body.text(text);
                }
                Argument::Number(number) => {
                    signature.push('u');
                    body.number(number);
                }
            }
        }

        let mut fields = Encoder::default();
        fields.field(PATH_FIELD, "o").text(self.path);
        fields.field(INTERFACE_FIELD, "s").text(self.interface);
        fields.field(MEMBER_FIELD, "s").text(self.method);
        fields.field(DESTINATION_FIELD, "s").text(self.destination);
        fields.field(SIGNATURE_FIELD, "g").signature(&signature);

        let mut message = Encoder::default();
        message.bytes.extend([LITTLE_ENDIAN, METHOD_CALL, NO_AUTO_START, PROTOCOL_VERSION]);
        message.number(body.bytes.len() as u32);
        message.number(serial);
        message.number(fields.bytes.len() as u32);
        message.bytes.extend(fields.bytes);
        message.align(8);
        message.bytes.extend(body.bytes);
        message.bytes
    }
}

/// Writes values in the wire format, from an offset in a message that is a multiple of eight.
#[derive(Default)]
struct Encoder {
    bytes: Vec<u8>,
}

impl Encoder {
    fn align(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
    }

    fn number(&mut self, number: u32) {
        self.align(4);
        self.bytes.extend(number.to_le_bytes());
    }

    fn text(&mut self, text: &str) {
        self.number(text.len() as u32);
        self.bytes.extend(text.as_bytes());
        self.bytes.push(0);
    }

    fn signature(&mut self, signature: &str) {
        self.bytes.push(signature.len() as u8);
        self.bytes.extend(signature.as_bytes());
        self.bytes.push(0);
    }

    /// Begins a header field, whose value must follow.
    fn field(&mut self, code: u8, signature: &str) -> &mut Self {
        self.align(8);
        self.bytes.push(code);
        self.signature(signature);
        self
    }
}
