//! Decodes a PDU into an entity's update or an event, and refuses numbers that cannot be right.

use dis_rs::detonation::model::{Detonation, DetonationDescriptor};
use dis_rs::entity_state::model::EntityState;
use dis_rs::entity_state_update::model::EntityStateUpdate;
use dis_rs::fire::model::{Fire, FireDescriptor};
use dis_rs::model::{
    EntityId, EntityType, Location, Orientation, PduBody, VariableParameter, VectorF32,
};
use ironbird_world::remote::{Address, Report};

use super::pdu::Pdu;
use super::radio;
use crate::exercise::{
    ClockTime, DataItem, DatumRecords, EntityUpdate, Event, EventKind, FixedDatum, IgnoreReason,
    MunitionType, PartReadings, PartRecord, RunCommand, Shot, Timestamp, VariableDatum,
    check_address, check_motion, marking,
};

/// From this version on, an entity at rest is sent only once a minute.
const SLOW_HEARTBEAT_VERSION: u8 = 7;

// These fields are read from the bytes. dis-rs loses the bits of an appearance that it has no name
// for, and would cut the last character from the marking `A-10(2)`.
const ENTITY_TYPE_OFFSET: usize = 20;
const APPEARANCE_OFFSET: usize = 84;
const MARKING_OFFSET: usize = 129;
const MARKING_BYTES: usize = 11;
const UPDATE_APPEARANCE_OFFSET: usize = 68;

/// What one PDU says.
#[derive(Debug)]
pub(super) enum Decoded {
    Entity(EntityUpdate),
    Event(Event),
}

pub(super) fn decode(pdu: &Pdu<'_>) -> Result<Decoded, IgnoreReason> {
    if let Some(event) = radio::decode(pdu)? {
        return Ok(Decoded::Event(event));
    }
    pdu.check_type_and_length()?;
    let parsed = dis_rs::parse(pdu.bytes()).ok().and_then(|pdus| pdus.into_iter().next());
    let event = |recipient, kind| {
        Decoded::Event(Event { sender: pdu.sender(), recipient: address(recipient), kind })
    };
    Ok(match parsed.ok_or(IgnoreReason::WrongLength)?.body {
        PduBody::EntityState(body) => Decoded::Entity(full_update(pdu, &body)?),
        PduBody::EntityStateUpdate(body) => Decoded::Entity(partial_update(pdu, &body)?),
        PduBody::Fire(body) => event(body.target_entity_id, fire(body)?),
        PduBody::Detonation(body) => event(body.target_entity_id, detonation(body)?),
        PduBody::StartResume(body) => {
            let kind = EventKind::RunControl {
                request_id: body.request_id,
                at_utc_ns: utc_ns(body.real_world_time),
                command: RunCommand::Start,
            };
            event(body.receiving_id, kind)
        }
        PduBody::StopFreeze(body) => {
            let kind = EventKind::RunControl {
                request_id: body.request_id,
                at_utc_ns: utc_ns(body.real_world_time),
                command: RunCommand::Stop { reason: body.reason.into() },
            };
            event(body.receiving_id, kind)
        }
        PduBody::Comment(body) => {
            let text = VariableDatum::to_comment(&variable_datums(body.variable_datum_records));
            event(body.receiving_id, EventKind::Comment(text))
        }
        PduBody::Data(body) => {
            let items = data_items(&body.fixed_datum_records, body.variable_datum_records)?;
            event(body.receiving_id, EventKind::Data { request_id: body.request_id, items })
        }
        PduBody::SetData(body) => {
            let items = data_items(&body.fixed_datum_records, body.variable_datum_records)?;
            event(body.receiving_id, EventKind::SetData { request_id: body.request_id, items })
        }
        _ => return Err(IgnoreReason::UnknownType),
    })
}

fn address(id: EntityId) -> Address {
    Address::new(id.simulation_address.site_id, id.simulation_address.application_id, id.entity_id)
}

fn vector(vector: VectorF32) -> [f32; 3] {
    [vector.first_vector_component, vector.second_vector_component, vector.third_vector_component]
}

fn position(location: Location) -> [f64; 3] {
    [location.x_coordinate, location.y_coordinate, location.z_coordinate]
}

fn angles(orientation: Orientation) -> [f32; 3] {
    [orientation.psi, orientation.theta, orientation.phi]
}

fn munition_type(entity_type: EntityType) -> MunitionType {
    [
        u8::from(entity_type.kind).into(),
        u8::from(entity_type.domain).into(),
        entity_type.country.into(),
        entity_type.category.into(),
        entity_type.subcategory.into(),
        entity_type.specific.into(),
        entity_type.extra.into(),
    ]
}

fn full_update(pdu: &Pdu<'_>, body: &EntityState) -> Result<EntityUpdate, IgnoreReason> {
    let reckoning = &body.dead_reckoning_parameters;
    let marking_bytes = pdu.field::<MARKING_BYTES>(MARKING_OFFSET);
    let report = Report {
        address: pdu.sender(),
        position_ecef_m: position(body.entity_location),
        velocity_mps: vector(body.entity_linear_velocity),
        acceleration_mps2: vector(reckoning.linear_acceleration),
        angles_rad: angles(body.entity_orientation),
        rates_radps: vector(reckoning.angular_velocity),
        algorithm: reckoning.algorithm.into(),
        force: body.force_id.into(),
        dis_type: pdu.field(ENTITY_TYPE_OFFSET),
        appearance: u32::from_be_bytes(pdu.field(APPEARANCE_OFFSET)),
        marking: marking(marking_bytes.into_iter().map(char::from)),
        ..Report::default()
    };
    checked_update(pdu, report, &body.variable_parameters)
}

fn partial_update(pdu: &Pdu<'_>, body: &EntityStateUpdate) -> Result<EntityUpdate, IgnoreReason> {
    let report = Report {
        address: pdu.sender(),
        position_ecef_m: position(body.entity_location),
        velocity_mps: vector(body.entity_linear_velocity),
        angles_rad: angles(body.entity_orientation),
        appearance: u32::from_be_bytes(pdu.field(UPDATE_APPEARANCE_OFFSET)),
        ..Report::default()
    };
    Ok(EntityUpdate { is_partial: true, ..checked_update(pdu, report, &body.variable_parameters)? })
}

fn checked_update(
    pdu: &Pdu<'_>,
    report: Report,
    records: &[VariableParameter],
) -> Result<EntityUpdate, IgnoreReason> {
    let parts: PartReadings = records.iter().filter_map(part_record).collect();
    parts.check()?;
    check_motion(&report)?;
    check_address(report.address)?;
    Ok(EntityUpdate {
        timestamp: pdu.timestamp(),
        report,
        parts,
        is_partial: false,
        has_slow_heartbeat: pdu.version() >= SLOW_HEARTBEAT_VERSION,
    })
}

fn part_record(record: &VariableParameter) -> Option<PartRecord> {
    let VariableParameter::Articulated(part) = record else { return None };
    Some(PartRecord {
        class: part.type_class.into(),
        metric: part.type_metric.into(),
        value: part.parameter_value,
        change_count: part.change_indicator,
    })
}

fn utc_ns(time: dis_rs::model::ClockTime) -> u64 {
    ClockTime { hours: time.hour, past_hour: Timestamp(time.time_past_hour) }.to_utc_ns()
}

/// What a shot's descriptor says. Only that of a munition has a quantity.
struct Munition {
    entity_type: EntityType,
    quantity: u16,
}

fn fire(body: Fire) -> Result<EventKind, IgnoreReason> {
    let munition = match body.descriptor {
        FireDescriptor::Munition(munition) => {
            Munition { entity_type: munition.entity_type, quantity: munition.quantity }
        }
        FireDescriptor::Expendable(expendable) => {
            Munition { entity_type: expendable.entity_type, quantity: 1 }
        }
    };
    checked_shot(body.event_id.event_id, munition, body.location_in_world, body.velocity, None)
}

fn detonation(body: Detonation) -> Result<EventKind, IgnoreReason> {
    let munition = match body.descriptor {
        DetonationDescriptor::Munition(munition) => {
            Munition { entity_type: munition.entity_type, quantity: munition.quantity }
        }
        DetonationDescriptor::Explosion(explosion) => {
            Munition { entity_type: explosion.entity_type, quantity: 1 }
        }
        DetonationDescriptor::Expendable(expendable) => {
            Munition { entity_type: expendable.entity_type, quantity: 1 }
        }
    };
    let result = Some(body.detonation_result.into());
    checked_shot(
        body.event_id.event_id,
        munition,
        body.location_in_world_coordinates,
        body.velocity,
        result,
    )
}

fn checked_shot(
    event_number: u16,
    munition: Munition,
    location: Location,
    velocity: VectorF32,
    detonation_result: Option<u8>,
) -> Result<EventKind, IgnoreReason> {
    let shot = Shot {
        event_number,
        munition: munition_type(munition.entity_type),
        quantity: munition.quantity,
        position_ecef_m: position(location).into(),
        velocity_ecef_mps: vector(velocity).map(f64::from).into(),
        detonation_result,
    };
    shot.check()?;
    Ok(EventKind::Shot(shot))
}

fn variable_datums(records: Vec<dis_rs::model::VariableDatum>) -> Vec<VariableDatum> {
    let convert = |record: dis_rs::model::VariableDatum| VariableDatum {
        id: record.datum_id.into(),
        bytes: record.datum_value,
    };
    records.into_iter().map(convert).collect()
}

fn data_items(
    fixed: &[dis_rs::model::FixedDatum],
    variable: Vec<dis_rs::model::VariableDatum>,
) -> Result<Vec<DataItem>, IgnoreReason> {
    let fixed = fixed
        .iter()
        .map(|record| FixedDatum { id: record.datum_id.into(), value: record.datum_value })
        .collect();
    DatumRecords { fixed, variable: variable_datums(variable) }.to_items()
}
