//! Encodes the states of entities, and events, as PDUs.

use bytes::BytesMut;
use dis_rs::acknowledge::model::Acknowledge;
use dis_rs::comment::model::Comment;
use dis_rs::data::model::Data;
use dis_rs::detonation::model::{Detonation, DetonationDescriptor};
use dis_rs::entity_state::model::{DrParameters, EntityAppearance, EntityMarking, EntityState};
use dis_rs::enumerations::{AcknowledgeFlag, PduType, ResponseFlag};
use dis_rs::fire::model::{Fire, FireDescriptor};
use dis_rs::model::{
    ArticulatedPart, EntityId, EntityType, EventId, FixedDatum, Location, MunitionDescriptor,
    Orientation, Pdu, PduBody, PduHeader, VariableDatum, VariableParameter, VectorF32,
};
use dis_rs::other::model::Other;
use dis_rs::set_data::model::SetData;
use dis_rs::start_resume::model::StartResume;
use dis_rs::stop_freeze::model::StopFreeze;
use dis_rs::{BodyInfo, BodyRaw};
use ironbird_world::remote::Address;

use super::radio;
use crate::exercise::{
    self, Acknowledgement, ClockTime, DatumRecords, Event, EventKind, OutgoingState, PartRecord,
    RunCommand, Shot, Timestamp,
};

/// Bits 1 and 2 of a Stop/Freeze PDU's behaviour ask a simulator to go on sending and receiving.
const SEND_AND_RECEIVE_WHILE_FROZEN: u8 = 0b110;

/// Makes PDUs with one kind of header. The times that it takes are on the monotonic clock.
#[derive(Clone, Copy)]
pub(super) struct Encoder {
    pub(super) version: u8,
    pub(super) exercise: u8,
    /// Whether timestamps are in UTC.
    pub(super) absolute_time: bool,
}

impl Encoder {
    pub(super) fn encode_state(self, state: &OutgoingState, time_ns: u64) -> BytesMut {
        let report = &state.report;
        let entity_type = entity_type(&report.type_numbers());
        let [psi, theta, phi] = report.angles_rad;
        let dead_reckoning = DrParameters {
            algorithm: report.algorithm.into(),
            linear_acceleration: vector(report.acceleration_mps2),
            angular_velocity: vector(report.rates_radps),
            ..DrParameters::default()
        };
        // dis-rs would pad the marking with spaces.
        let marking = EntityMarking::new_ascii(format!("{:\0<11}", report.marking));
        let body = EntityState::builder()
            .with_entity_id(entity_id(report.address))
            .with_force_id(report.force.into())
            .with_entity_type(entity_type)
            .with_alternative_entity_type(entity_type)
            .with_location(location(report.position_ecef_m))
            .with_orientation(Orientation::new(psi, theta, phi))
            .with_velocity(vector(report.velocity_mps))
            .with_dead_reckoning_parameters(dead_reckoning)
            .with_appearance(EntityAppearance::Unspecified(report.appearance.to_be_bytes()))
            .with_marking(marking)
            .with_variable_parameters(PartRecord::all_of(&state.parts).map(part_record).collect())
            .build();
        self.serialise(PduBody::EntityState(body), time_ns)
    }

    pub(super) fn encode_event(self, event: &Event, time_ns: u64) -> BytesMut {
        let originating_id = entity_id(event.sender);
        let receiving_id = entity_id(event.recipient);
        let body = match event.kind {
            EventKind::Transmitter(ref transmitter) => {
                let body = radio::transmitter_body(event.sender, transmitter);
                return self.serialise_as(PduType::Transmitter, raw_body(body), time_ns);
            }
            EventKind::Signal(ref signal) => {
                let body = radio::signal_body(event.sender, signal);
                return self.serialise_as(PduType::Signal, raw_body(body), time_ns);
            }
            EventKind::Shot(ref shot) => shot_body(originating_id, receiving_id, shot),
            EventKind::RunControl { request_id, at_utc_ns, command: RunCommand::Start } => {
                let time = clock_time(at_utc_ns);
                PduBody::StartResume(StartResume {
                    originating_id,
                    receiving_id,
                    real_world_time: time,
                    simulation_time: time,
                    request_id,
                })
            }
            EventKind::RunControl {
                request_id,
                at_utc_ns,
                command: RunCommand::Stop { reason },
            } => PduBody::StopFreeze(StopFreeze {
                originating_id,
                receiving_id,
                real_world_time: clock_time(at_utc_ns),
                reason: reason.into(),
                frozen_behavior: SEND_AND_RECEIVE_WHILE_FROZEN.into(),
                request_id,
            }),
            EventKind::Comment(ref text) => {
                let datum = variable_datum(exercise::VariableDatum::of_comment(text));
                PduBody::Comment(Comment {
                    originating_id,
                    receiving_id,
                    variable_datum_records: vec![datum],
                })
            }
            EventKind::Data { request_id, ref items } => {
                let records = DatumRecords::of(items);
                PduBody::Data(Data {
                    originating_id,
                    receiving_id,
                    request_id,
                    fixed_datum_records: records.fixed.into_iter().map(fixed_datum).collect(),
                    variable_datum_records: records
                        .variable
                        .into_iter()
                        .map(variable_datum)
                        .collect(),
                })
            }
            EventKind::SetData { request_id, ref items } => {
                let records = DatumRecords::of(items);
                PduBody::SetData(SetData {
                    originating_id,
                    receiving_id,
                    request_id,
                    fixed_datum_records: records.fixed.into_iter().map(fixed_datum).collect(),
                    variable_datum_records: records
                        .variable
                        .into_iter()
                        .map(variable_datum)
                        .collect(),
                })
            }
        };
        self.serialise(body, time_ns)
    }

    pub(super) fn encode_acknowledgement(
        self,
        acknowledgement: &Acknowledgement,
        time_ns: u64,
    ) -> BytesMut {
        let acknowledge_flag = match acknowledgement.command {
            RunCommand::Start => AcknowledgeFlag::StartResume,
            RunCommand::Stop { .. } => AcknowledgeFlag::StopFreeze,
        };
        let body = Acknowledge {
            originating_id: entity_id(acknowledgement.sender),
            receiving_id: entity_id(acknowledgement.recipient),
            acknowledge_flag,
            response_flag: ResponseFlag::AbleToComply,
            request_id: acknowledgement.request_id,
        };
        self.serialise(PduBody::Acknowledge(body), time_ns)
    }

    fn serialise(self, body: PduBody, time_ns: u64) -> BytesMut {
        self.serialise_as(body.body_type(), body, time_ns)
    }

    fn serialise_as(self, pdu_type: PduType, body: PduBody, time_ns: u64) -> BytesMut {
        let header = PduHeader::new(self.version.into(), self.exercise, pdu_type);
        let Timestamp(timestamp) = Timestamp::for_sending(time_ns, self.absolute_time);
        let mut pdu = Pdu::finalize_from_parts(header, body, timestamp.into());
        // That has put the body's type in the header, and a raw body has none.
        pdu.header.pdu_type = pdu_type;
        pdu.header.protocol_family = pdu_type.into();
        let mut bytes = BytesMut::with_capacity(pdu.pdu_length().into());
        pdu.serialize(&mut bytes).expect("the buffer has the PDU's own length");
        bytes
    }
}

fn raw_body(bytes: Vec<u8>) -> PduBody {
    PduBody::Other(Other::builder().with_body(bytes).build())
}

fn part_record(record: PartRecord) -> VariableParameter {
    VariableParameter::Articulated(ArticulatedPart {
        change_indicator: record.change_count,
        attachment_id: 0,
        type_metric: record.metric.into(),
        type_class: record.class.into(),
        parameter_value: record.value,
    })
}

fn clock_time(utc_ns: u64) -> dis_rs::model::ClockTime {
    let ClockTime { hours, past_hour: Timestamp(time_past_hour) } = ClockTime::from_utc_ns(utc_ns);
    dis_rs::model::ClockTime { hour: hours, time_past_hour }
}

fn fixed_datum(datum: exercise::FixedDatum) -> FixedDatum {
    FixedDatum::new(datum.id.into(), datum.value)
}

fn variable_datum(datum: exercise::VariableDatum) -> VariableDatum {
    VariableDatum::new(datum.id.into(), datum.bytes)
}

fn entity_id(address: Address) -> EntityId {
    EntityId::new(address.site, address.application, address.entity)
}

fn vector([x, y, z]: [f32; 3]) -> VectorF32 {
    VectorF32::new(x, y, z)
}

fn location([x, y, z]: [f64; 3]) -> Location {
    Location::new(x, y, z)
}

/// Makes a type of the first seven `numbers`.
fn entity_type(numbers: &[u16]) -> EntityType {
    let byte = |index: usize| numbers[index] as u8;
    EntityType {
        kind: byte(0).into(),
        domain: byte(1).into(),
        country: numbers[2].into(),
        category: byte(3),
        subcategory: byte(4),
        specific: byte(5),
        extra: byte(6),
    }
}

fn shot_body(shooter: EntityId, target: EntityId, shot: &Shot) -> PduBody {
    let event_id =
        EventId { simulation_address: shooter.simulation_address, event_id: shot.event_number };
    let munition = MunitionDescriptor {
        entity_type: entity_type(&shot.munition),
        quantity: shot.quantity,
        ..Default::default()
    };
    let position = location(shot.position_ecef_m.into());
    let velocity = vector(shot.velocity_ecef_mps.as_vec3().into());
    match shot.detonation_result {
        None => PduBody::Fire(Fire {
            firing_entity_id: shooter,
            target_entity_id: target,
            event_id,
            location_in_world: position,
            descriptor: FireDescriptor::Munition(munition),
            velocity,
            ..Fire::default()
        }),
        Some(result) => PduBody::Detonation(Detonation {
            source_entity_id: shooter,
            target_entity_id: target,
            event_id,
            velocity,
            location_in_world_coordinates: position,
            descriptor: DetonationDescriptor::Munition(munition),
            detonation_result: result.into(),
            ..Detonation::default()
        }),
    }
}
