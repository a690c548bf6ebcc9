//! The interactions that carry events.

use ironbird_world::remote::Address;
use zerocopy::IntoBytes;
use zerocopy::byteorder::big_endian::{U16, U32};

use super::datums;
use super::records::{
    decode_address, decode_location, decode_munition, decode_object_name, decode_vector,
    encode_address, encode_location, encode_munition, encode_object_name, encode_vector, read,
};
use crate::exercise::{
    ALL_SIMULATORS, Acknowledgement, ClockTime, DEFAULT_DETONATION_RESULT, DataItem, DatumRecords,
    Event, EventKind, GENERIC_MUNITION, IgnoreReason, NO_ADDRESS, RunCommand, Shot, Timestamp,
    VariableDatum,
};
use crate::hla::bridge::Values;

const FIRE: &str = "HLAinteractionRoot.WeaponFire";
const DETONATION: &str = "HLAinteractionRoot.MunitionDetonation";
const START: &str = "HLAinteractionRoot.StartResume";
const STOP: &str = "HLAinteractionRoot.StopFreeze";
const COMMENT: &str = "HLAinteractionRoot.Comment";
const DATA: &str = "HLAinteractionRoot.Data";
const SET_DATA: &str = "HLAinteractionRoot.SetData";
const ACKNOWLEDGE: &str = "HLAinteractionRoot.Acknowledge";

// The parameters of shots.
const EVENT: &str = "EventIdentifier";
const SHOOTER: &str = "FiringObjectIdentifier";
const TARGET: &str = "TargetObjectIdentifier";
const MUNITION_TYPE: &str = "MunitionType";
const QUANTITY: &str = "QuantityFired";
const FUSE: &str = "FuseType";
const WARHEAD: &str = "WarheadType";
const FIRING_LOCATION: &str = "FiringLocation";
const INITIAL_VELOCITY: &str = "InitialVelocityVector";
const DETONATION_LOCATION: &str = "DetonationLocation";
const FINAL_VELOCITY: &str = "FinalVelocityVector";
const RESULT: &str = "DetonationResultCode";

// The parameters of simulation management.
const ORIGINATOR: &str = "OriginatingEntity";
const RECEIVER: &str = "ReceivingEntity";
const REQUEST: &str = "RequestIdentifier";
const REAL_TIME: &str = "RealWorldTime";
const SIMULATION_TIME: &str = "SimulationTime";
const REASON: &str = "Reason";
const REFLECTS_WHILE_FROZEN: &str = "ReflectValues";
const UPDATES_WHILE_FROZEN: &str = "UpdateAttributes";
const RUNS_CLOCK_WHILE_FROZEN: &str = "RunInternalSimulationClock";
const FIXED_DATUMS: &str = "FixedDatums";
const VARIABLE_DATUMS: &str = "VariableDatumSet";
const ACKNOWLEDGED: &str = "AcknowledgeFlag";
const RESPONSE: &str = "ResponseFlag";

// These are values of the FOM's enumerations.
const OTHER: u16 = 0;
const START_ACKNOWLEDGED: u16 = 3;
const STOP_ACKNOWLEDGED: u16 = 4;
const ABLE_TO_COMPLY: u16 = 1;

/// A class of interaction, with the parameters that Ironbird uses.
pub(in crate::hla) struct InteractionClass {
    pub(in crate::hla) name: &'static str,
    pub(in crate::hla) parameters: &'static [&'static str],
    pub(in crate::hla) is_subscribed: bool,
}

const fn two_way(name: &'static str, parameters: &'static [&'static str]) -> InteractionClass {
    InteractionClass { name, parameters, is_subscribed: true }
}

pub(in crate::hla) const CLASSES: [InteractionClass; 8] = [
    two_way(
        FIRE,
        &[
            EVENT,
            SHOOTER,
            TARGET,
            MUNITION_TYPE,
            QUANTITY,
            FUSE,
            WARHEAD,
            FIRING_LOCATION,
            INITIAL_VELOCITY,
        ],
    ),
    two_way(
        DETONATION,
        &[
            EVENT,
            SHOOTER,
            TARGET,
            MUNITION_TYPE,
            QUANTITY,
            FUSE,
            WARHEAD,
            DETONATION_LOCATION,
            FINAL_VELOCITY,
            RESULT,
        ],
    ),
    two_way(START, &[ORIGINATOR, RECEIVER, REQUEST, REAL_TIME, SIMULATION_TIME]),
    two_way(
        STOP,
        &[
            ORIGINATOR,
            RECEIVER,
            REQUEST,
            REAL_TIME,
            REASON,
            REFLECTS_WHILE_FROZEN,
            UPDATES_WHILE_FROZEN,
            RUNS_CLOCK_WHILE_FROZEN,
        ],
    ),
    two_way(COMMENT, &[ORIGINATOR, RECEIVER, VARIABLE_DATUMS]),
    two_way(DATA, &[ORIGINATOR, RECEIVER, REQUEST, FIXED_DATUMS, VARIABLE_DATUMS]),
    two_way(SET_DATA, &[ORIGINATOR, RECEIVER, REQUEST, FIXED_DATUMS, VARIABLE_DATUMS]),
    InteractionClass {
        name: ACKNOWLEDGE,
        parameters: &[ORIGINATOR, RECEIVER, REQUEST, ACKNOWLEDGED, RESPONSE],
        is_subscribed: false,
    },
];

/// Shots name their shooters and their targets as objects, and events name them by their addresses.
pub(in crate::hla) trait ObjectNames {
    fn name_of(&self, address: Address) -> Option<&str>;
    fn address_of(&self, name: &str) -> Option<Address>;
}

pub(in crate::hla) struct Interaction {
    pub(in crate::hla) class: &'static str,
    pub(in crate::hla) values: Values,
}

impl Interaction {
    fn new(class: &'static str) -> Self {
        Self { class, values: Values::new() }
    }

    fn with(mut self, parameter: &str, value: impl Into<Vec<u8>>) -> Self {
        self.values.insert(parameter.into(), value.into());
        self
    }

    fn addressed(class: &'static str, sender: Address, recipient: Address) -> Self {
        Self::new(class)
            .with(ORIGINATOR, encode_address(sender))
            .with(RECEIVER, encode_address(recipient))
    }

    fn with_data(self, request_id: u32, items: &[DataItem]) -> Self {
        let records = DatumRecords::of(items);
        self.with(REQUEST, request_id.to_be_bytes())
            .with(FIXED_DATUMS, datums::encode_fixed(&records.fixed))
            .with(VARIABLE_DATUMS, datums::encode_variable(&records.variable))
    }

    /// Returns `None` for an event of a radio, which the RPR FOM has as an object of its own.
    pub(in crate::hla) fn of_event(event: &Event, names: &impl ObjectNames) -> Option<Self> {
        let addressed = |class| Self::addressed(class, event.sender, event.recipient);
        Some(match &event.kind {
            EventKind::Shot(shot) => Self::of_shot(event, shot, names),
            EventKind::RunControl { request_id, at_utc_ns, command } => {
                let time = encode_clock_time(*at_utc_ns);
                let interaction = match command {
                    RunCommand::Start => addressed(START).with(SIMULATION_TIME, time.clone()),
                    RunCommand::Stop { reason } => addressed(STOP)
                        .with(REASON, [*reason])
                        .with(REFLECTS_WHILE_FROZEN, [1])
                        .with(UPDATES_WHILE_FROZEN, [1])
                        .with(RUNS_CLOCK_WHILE_FROZEN, [0]),
                };
                interaction.with(REQUEST, request_id.to_be_bytes()).with(REAL_TIME, time)
            }
            EventKind::Comment(text) => addressed(COMMENT)
                .with(VARIABLE_DATUMS, datums::encode_variable(&[VariableDatum::of_comment(text)])),
            EventKind::Data { request_id, items } => addressed(DATA).with_data(*request_id, items),
            EventKind::SetData { request_id, items } => {
                addressed(SET_DATA).with_data(*request_id, items)
            }
            EventKind::Transmitter(_) | EventKind::Signal(_) => return None,
        })
    }

    fn of_shot(event: &Event, shot: &Shot, names: &impl ObjectNames) -> Self {
        let location = encode_location(shot.position_ecef_m.into());
        let velocity = encode_vector(shot.velocity_ecef_mps.as_vec3().into());
        let interaction = match shot.detonation_result {
            None => {
                Self::new(FIRE).with(FIRING_LOCATION, location).with(INITIAL_VELOCITY, velocity)
            }
            Some(result) => Self::new(DETONATION)
                .with(DETONATION_LOCATION, location)
                .with(FINAL_VELOCITY, velocity)
                .with(RESULT, [result]),
        };
        let object = |address| encode_object_name(names.name_of(address).unwrap_or_default());
        interaction
            .with(EVENT, [&shot.event_number.to_be_bytes(), &object(event.sender)[..]].concat())
            .with(SHOOTER, object(event.sender))
            .with(TARGET, object(event.recipient))
            .with(MUNITION_TYPE, encode_munition(shot.munition))
            .with(QUANTITY, shot.quantity.to_be_bytes())
            .with(FUSE, OTHER.to_be_bytes())
            .with(WARHEAD, OTHER.to_be_bytes())
    }

    pub(in crate::hla) fn of_acknowledgement(acknowledgement: &Acknowledgement) -> Self {
        let acknowledged = match acknowledgement.command {
            RunCommand::Start => START_ACKNOWLEDGED,
            RunCommand::Stop { .. } => STOP_ACKNOWLEDGED,
        };
        Self::addressed(ACKNOWLEDGE, acknowledgement.sender, acknowledgement.recipient)
            .with(REQUEST, acknowledgement.request_id.to_be_bytes())
            .with(ACKNOWLEDGED, acknowledged.to_be_bytes())
            .with(RESPONSE, ABLE_TO_COMPLY.to_be_bytes())
    }
}

fn encode_clock_time(utc_ns: u64) -> Vec<u8> {
    let ClockTime { hours, past_hour: Timestamp(past_hour) } = ClockTime::from_utc_ns(utc_ns);
    [hours as u32, past_hour].map(U32::new).as_bytes().into()
}

fn decode_clock_time(bytes: &[u8]) -> Result<u64, IgnoreReason> {
    let [hours, past_hour] = read::<[U32; 2]>(bytes)?.map(U32::get);
    Ok(ClockTime { hours: hours as i32, past_hour: Timestamp(past_hour) }.to_utc_ns())
}

type Decode<T> = fn(&[u8]) -> Result<T, IgnoreReason>;

/// The parameters of an interaction that has been received. A federate may leave any of them out.
struct Parameters<'a>(&'a Values);

impl Parameters<'_> {
    fn get_or<T>(&self, name: &str, decode: Decode<T>, default: T) -> Result<T, IgnoreReason> {
        self.0.get(name).map_or(Ok(default), |bytes| decode(bytes))
    }

    fn request_id(&self) -> Result<u32, IgnoreReason> {
        Ok(self.get_or(REQUEST, read, U32::ZERO)?.get())
    }

    fn variable_datums(&self) -> Result<Vec<VariableDatum>, IgnoreReason> {
        self.get_or(VARIABLE_DATUMS, datums::decode_variable, Vec::new())
    }

    fn data_items(&self) -> Result<Vec<DataItem>, IgnoreReason> {
        let fixed = self.get_or(FIXED_DATUMS, datums::decode_fixed, Vec::new())?;
        DatumRecords { fixed, variable: self.variable_datums()? }.to_items()
    }

    fn run_control(&self, command: RunCommand) -> Result<EventKind, IgnoreReason> {
        let at_utc_ns = self.get_or(REAL_TIME, decode_clock_time, 0)?;
        Ok(EventKind::RunControl { request_id: self.request_id()?, at_utc_ns, command })
    }

    fn shot(&self, class: &str, names: &impl ObjectNames) -> Result<Event, IgnoreReason> {
        let (location, velocity, detonation_result) = if class == FIRE {
            (FIRING_LOCATION, INITIAL_VELOCITY, None)
        } else {
            let result = self.get_or(RESULT, read, DEFAULT_DETONATION_RESULT)?;
            (DETONATION_LOCATION, FINAL_VELOCITY, Some(result))
        };
        let position = self.0.get(location).ok_or(IgnoreReason::Truncated)?;
        let shot = Shot {
            event_number: self.get_or(EVENT, read, U16::ZERO)?.get(),
            munition: self.get_or(MUNITION_TYPE, decode_munition, GENERIC_MUNITION)?,
            quantity: self.get_or(QUANTITY, read, U16::new(1))?.get(),
            position_ecef_m: decode_location(position)?.into(),
            velocity_ecef_mps: self
                .get_or(velocity, decode_vector, [0.0; 3])?
                .map(f64::from)
                .into(),
            detonation_result,
        };
        shot.check()?;
        let address_in = |parameter: &str| {
            let name = self.0.get(parameter).map(|bytes| decode_object_name(bytes));
            name.and_then(|name| names.address_of(&name)).unwrap_or(NO_ADDRESS)
        };
        Ok(Event {
            sender: address_in(SHOOTER),
            recipient: address_in(TARGET),
            kind: EventKind::Shot(shot),
        })
    }
}

pub(in crate::hla) fn decode(
    class: &str,
    values: &Values,
    names: &impl ObjectNames,
) -> Result<Event, IgnoreReason> {
    let parameters = Parameters(values);
    let kind = match class {
        FIRE | DETONATION => return parameters.shot(class, names),
        START => parameters.run_control(RunCommand::Start)?,
        STOP => parameters
            .run_control(RunCommand::Stop { reason: parameters.get_or(REASON, read, 0)? })?,
        COMMENT => EventKind::Comment(VariableDatum::to_comment(&parameters.variable_datums()?)),
        DATA => EventKind::Data {
            request_id: parameters.request_id()?,
            items: parameters.data_items()?,
        },
        SET_DATA => EventKind::SetData {
            request_id: parameters.request_id()?,
            items: parameters.data_items()?,
        },
        _ => return Err(IgnoreReason::UnknownType),
    };
    Ok(Event {
        sender: parameters.get_or(ORIGINATOR, decode_address, NO_ADDRESS)?,
        recipient: parameters.get_or(RECEIVER, decode_address, ALL_SIMULATORS)?,
        kind,
    })
}
