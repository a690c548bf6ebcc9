//! The packets between the run and the bridge. `bridge.cpp` has the other side of each.
//!
//! A packet is a list of fields, each a string of bytes. The packet and each field start with their
//! length, as four little-endian bytes. The first field is a verb. Numbers are decimal text, and one
//! that is left out is empty.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const LENGTH_BYTES: usize = 4;
/// The bridge passes over anything longer from the RTI, so a longer packet is a fault.
const MAX_PACKET_BYTES: usize = 2 << 20;

/// Attributes or parameters, each encoded as the FOM says, by their names.
pub(in crate::hla) type Values = BTreeMap<String, Vec<u8>>;

/// How a federate takes part in the management of time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::hla) struct TimePolicy {
    /// A federate that has a lookahead is time-regulating.
    pub(in crate::hla) lookahead_s: Option<f64>,
    pub(in crate::hla) is_constrained: bool,
}

/// All that is needed to join a federation.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::hla) struct Membership {
    pub(in crate::hla) address: String,
    pub(in crate::hla) federation: String,
    pub(in crate::hla) federate: String,
    pub(in crate::hla) time_policy: TimePolicy,
    /// With no modules, a federation is neither created nor destroyed.
    pub(in crate::hla) modules: Vec<PathBuf>,
}

/// An update or an interaction that is sent.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::hla) struct Outgoing {
    pub(in crate::hla) class: &'static str,
    /// With a logical time, it is sent in timestamp order.
    pub(in crate::hla) time_s: Option<f64>,
    pub(in crate::hla) tag: Vec<u8>,
    pub(in crate::hla) values: Values,
}

/// What the run asks of the bridge.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::hla) enum Command {
    /// This is the first command. The bridge answers it with [`Notice::Joined`].
    Join(Membership),
    PublishObjects {
        class: &'static str,
        attributes: &'static [&'static str],
    },
    SubscribeObjects {
        class: &'static str,
        attributes: &'static [&'static str],
    },
    PublishInteractions {
        class: &'static str,
        parameters: &'static [&'static str],
    },
    SubscribeInteractions {
        class: &'static str,
        parameters: &'static [&'static str],
    },
    /// The bridge answers with [`Notice::Declared`], once it has carried out all earlier commands.
    EndDeclarations,
    /// Updates the local object that has this number, which is registered if it is new.
    Update {
        number: u16,
        update: Outgoing,
    },
    Delete {
        number: u16,
    },
    Send(Outgoing),
    /// Asks the owner of a remote object for all its attributes.
    Request {
        object: String,
    },
    RegisterPoint {
        label: String,
    },
    AchievePoint {
        label: String,
    },
    AdvanceTime {
        time_s: f64,
    },
}

/// What the bridge tells the run. An object is known by its name in the federation.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::hla) enum Notice {
    /// The bridge sends this when it has had nothing else to say for a while.
    Alive,
    /// The logical time is 0 unless the federate is regulating or constrained.
    Joined {
        time_s: f64,
    },
    /// The FOM lacks a class that was declared, or one of its attributes or parameters.
    Unknown {
        class: String,
        member: String,
    },
    Declared,
    /// The bridge cannot go on, and ends.
    Failed {
        step: String,
        exception: String,
        text: String,
    },
    /// The RTI has refused one command.
    Refused {
        step: String,
        exception: String,
        text: String,
    },
    Registered {
        number: u16,
        object: String,
    },
    /// Another federate has asked for the attributes of a local object.
    Wanted {
        number: u16,
    },
    Discovered {
        object: String,
        class: String,
    },
    /// The RTI has said which federate updates an object.
    Owned {
        object: String,
        federate: String,
    },
    Reflected {
        object: String,
        tag: Vec<u8>,
        values: Values,
    },
    Removed {
        object: String,
    },
    Received {
        class: String,
        tag: Vec<u8>,
        values: Values,
    },
    /// An update or an interaction was too long to pass on.
    Oversized,
    PointAnnounced {
        label: String,
    },
    PointSynchronised {
        label: String,
    },
    TimeGranted {
        time_s: f64,
    },
}

/// The bridge has sent what it never should.
#[derive(Debug, PartialEq)]
pub(in crate::hla) struct Malformed;

struct PacketWriter<'a>(&'a mut Vec<u8>);

impl PacketWriter<'_> {
    fn field(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        let bytes = field.as_ref();
        self.0.extend((bytes.len() as u32).to_le_bytes());
        self.0.extend(bytes);
        self
    }

    fn number(&mut self, number: Option<impl ToString>) -> &mut Self {
        self.field(number.map(|number| number.to_string()).unwrap_or_default())
    }

    fn fields(&mut self, fields: impl IntoIterator<Item = impl AsRef<[u8]>>) -> &mut Self {
        for field in fields {
            self.field(field);
        }
        self
    }

    fn outgoing(&mut self, outgoing: &Outgoing) -> &mut Self {
        self.field(outgoing.class).number(outgoing.time_s).field(&outgoing.tag);
        for (name, value) in &outgoing.values {
            self.field(name).field(value);
        }
        self
    }
}

impl Command {
    pub(super) fn append_to(&self, bytes: &mut Vec<u8>) {
        let mut body = Vec::new();
        let packet = &mut PacketWriter(&mut body);
        match self {
            Self::Join(membership) => packet
                .fields(["join", &membership.address, &membership.federation, &membership.federate])
                .number(membership.time_policy.lookahead_s)
                .number(membership.time_policy.is_constrained.then_some(1))
                .fields(membership.modules.iter().map(|path| path.as_os_str().as_bytes())),
            Self::PublishObjects { class, attributes } => {
                packet.fields(["publish_objects", class]).fields(*attributes)
            }
            Self::SubscribeObjects { class, attributes } => {
                packet.fields(["subscribe_objects", class]).fields(*attributes)
            }
            Self::PublishInteractions { class, parameters } => {
                packet.fields(["publish_interactions", class]).fields(*parameters)
            }
            Self::SubscribeInteractions { class, parameters } => {
                packet.fields(["subscribe_interactions", class]).fields(*parameters)
            }
            Self::EndDeclarations => packet.field("end_declarations"),
            Self::Update { number, update } => {
                packet.field("update").number(Some(number)).outgoing(update)
            }
            Self::Delete { number } => packet.field("delete").number(Some(number)),
            Self::Send(interaction) => packet.field("send").outgoing(interaction),
            Self::Request { object } => packet.fields(["request", object]),
            Self::RegisterPoint { label } => packet.fields(["register_point", label]),
            Self::AchievePoint { label } => packet.fields(["achieve_point", label]),
            Self::AdvanceTime { time_s } => packet.field("advance_time").number(Some(time_s)),
        };
        PacketWriter(bytes).field(body);
    }
}

/// The part of a stream or of a packet that has not been read.
struct Unread<'a>(&'a [u8]);

impl<'a> Unread<'a> {
    /// Returns `None`, and takes nothing, unless the whole of the next field is there.
    fn take_field(&mut self) -> Option<&'a [u8]> {
        let (length, rest) = self.0.split_first_chunk::<LENGTH_BYTES>()?;
        let (field, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        self.0 = rest;
        Some(field)
    }

    fn bytes(&mut self) -> Result<Vec<u8>, Malformed> {
        Ok(self.take_field().ok_or(Malformed)?.into())
    }

    fn text(&mut self) -> Result<String, Malformed> {
        Ok(String::from_utf8_lossy(self.take_field().ok_or(Malformed)?).into())
    }

    fn number(&mut self) -> Result<u16, Malformed> {
        self.text()?.parse().map_err(|_| Malformed)
    }

    fn time_s(&mut self) -> Result<f64, Malformed> {
        self.text()?.parse().ok().filter(|time_s: &f64| time_s.is_finite()).ok_or(Malformed)
    }

    fn values(&mut self) -> Result<Values, Malformed> {
        let mut values = Values::new();
        while !self.0.is_empty() {
            values.insert(self.text()?, self.bytes()?);
        }
        Ok(values)
    }
}

impl Notice {
    /// Takes the first notice off `stream`, unless the whole of it has yet to arrive.
    pub(in crate::hla) fn take_from(stream: &mut &[u8]) -> Result<Option<Self>, Malformed> {
        let length = stream.first_chunk().map_or(0, |length| u32::from_le_bytes(*length));
        if length as usize > MAX_PACKET_BYTES {
            return Err(Malformed);
        }
        let mut unread = Unread(stream);
        let Some(packet) = unread.take_field() else { return Ok(None) };
        *stream = unread.0;
        Self::parse(&mut Unread(packet)).map(Some)
    }

    fn parse(fields: &mut Unread<'_>) -> Result<Self, Malformed> {
        Ok(match fields.take_field().ok_or(Malformed)? {
            b"alive" => Self::Alive,
            b"joined" => Self::Joined { time_s: fields.time_s()? },
            b"unknown" => Self::Unknown { class: fields.text()?, member: fields.text()? },
            b"declared" => Self::Declared,
            b"failed" => Self::Failed {
                step: fields.text()?,
                exception: fields.text()?,
                text: fields.text()?,
            },
            b"refused" => Self::Refused {
                step: fields.text()?,
                exception: fields.text()?,
                text: fields.text()?,
            },
            b"registered" => Self::Registered { number: fields.number()?, object: fields.text()? },
            b"wanted" => Self::Wanted { number: fields.number()? },
            b"discovered" => Self::Discovered { object: fields.text()?, class: fields.text()? },
            b"owned" => Self::Owned { object: fields.text()?, federate: fields.text()? },
            b"reflected" => Self::Reflected {
                object: fields.text()?,
                tag: fields.bytes()?,
                values: fields.values()?,
            },
            b"removed" => Self::Removed { object: fields.text()? },
            b"received" => Self::Received {
                class: fields.text()?,
                tag: fields.bytes()?,
                values: fields.values()?,
            },
            b"oversized" => Self::Oversized,
            b"point_announced" => Self::PointAnnounced { label: fields.text()? },
            b"point_synchronised" => Self::PointSynchronised { label: fields.text()? },
            b"time_granted" => Self::TimeGranted { time_s: fields.time_s()? },
            _ => return Err(Malformed),
        })
    }
}
