//! Entities and events as PDUs.

use bytes::BytesMut;
use dis_rs::acknowledge::model::Acknowledge;
use dis_rs::comment::model::Comment;
use dis_rs::data::model::Data;
use dis_rs::detonation::model::{Detonation, DetonationDescriptor};
use dis_rs::entity_state::model::{DrParameters, EntityAppearance, EntityMarking, EntityState};
use dis_rs::enumerations::{AcknowledgeFlag, ResponseFlag};
use dis_rs::fire::model::{Fire, FireDescriptor};
use dis_rs::model::{
    EntityId, EntityType, EventId, Location, MunitionDescriptor, Orientation, Pdu, PduBody,
    PduHeader, VariableDatum, VectorF32,
};
use dis_rs::set_data::model::SetData;
use dis_rs::start_resume::model::StartResume;
use dis_rs::stop_freeze::model::StopFreeze;
use dis_rs::{BodyInfo, BodyRaw};
use ironbird_world::remote::{Address, Report};

use super::clock::{Stamp, clock_time};
use super::content::{Event, Happening, Shot};
use super::parts::{self, Parts};
use super::{Config, datums};

fn id([site, application, entity]: Address) -> EntityId {
    EntityId::new(site, application, entity)
}

fn vector([x, y, z]: [f32; 3]) -> VectorF32 {
    VectorF32::new(x, y, z)
}

fn location([x, y, z]: [f64; 3]) -> Location {
    Location::new(x, y, z)
}

fn entity_type(numbers: &[u16]) -> EntityType {
    let [kind, domain, category, subcategory, specific, extra] =
        [0, 1, 3, 4, 5, 6].map(|at| numbers[at] as u8);
    EntityType {
        kind: kind.into(),
        domain: domain.into(),
        country: numbers[2].into(),
        category,
        subcategory,
        specific,
        extra,
    }
}

/// `time_ns` is on the monotonic clock.
fn pdu(config: &Config, body: PduBody, time_ns: u64) -> BytesMut {
    let header = PduHeader::new(config.version.into(), config.exercise, body.body_type());
    let pdu =
        Pdu::finalize_from_parts(header, body, Stamp::at(time_ns, config.absolute_time).0.into());
    let mut bytes = BytesMut::with_capacity(pdu.pdu_length().into());
    pdu.serialize(&mut bytes).expect("the buffer has the PDU's own length");
    bytes
}

pub(super) fn state(config: &Config, report: &Report, parts: &Parts, time_ns: u64) -> BytesMut {
    let (kind, [psi, theta, phi]) = (entity_type(&report.type_numbers()), report.angles_rad);
    let dead_reckoning = DrParameters {
        algorithm: report.algorithm.into(),
        linear_acceleration: vector(report.acceleration_mps2),
        angular_velocity: vector(report.rates_radps),
        ..DrParameters::default()
    };
    let body = EntityState::builder()
        .with_entity_id(id(report.address))
        .with_force_id(report.force.into())
        .with_entity_type(kind)
        .with_alternative_entity_type(kind)
        .with_location(location(report.position_ecef_m))
        .with_orientation(Orientation::new(psi, theta, phi))
        .with_velocity(vector(report.velocity_mps))
        .with_dead_reckoning_parameters(dead_reckoning)
        .with_appearance(EntityAppearance::Unspecified(report.appearance.to_be_bytes()))
        // dis-rs would pad it with spaces.
        .with_marking(EntityMarking::new_ascii(format!("{:\0<11}", report.marking)))
        .with_variable_parameters(parts::records(parts))
        .build();
    pdu(config, PduBody::EntityState(body), time_ns)
}

fn shot(from: EntityId, target_entity_id: EntityId, shot: &Shot) -> PduBody {
    let event_id = EventId { simulation_address: from.simulation_address, event_id: shot.event };
    let munition = MunitionDescriptor {
        entity_type: entity_type(&shot.munition),
        quantity: shot.quantity,
        ..Default::default()
    };
    let (at, velocity) = (
        location(shot.position_ecef_m.into()),
        vector(shot.velocity_ecef_mps.to_array().map(|part| part as f32)),
    );
    match shot.result {
        None => PduBody::Fire(Fire {
            firing_entity_id: from,
            target_entity_id,
            event_id,
            location_in_world: at,
            descriptor: FireDescriptor::Munition(munition),
            velocity,
            ..Fire::default()
        }),
        Some(result) => PduBody::Detonation(Detonation {
            source_entity_id: from,
            target_entity_id,
            event_id,
            velocity,
            location_in_world_coordinates: at,
            descriptor: DetonationDescriptor::Munition(munition),
            detonation_result: result.into(),
            ..Detonation::default()
        }),
    }
}

pub(super) fn event(config: &Config, event: &Event, time_ns: u64) -> BytesMut {
    let (originating_id, receiving_id) = (id(event.from), id(event.to));
    let body = match event.what {
        Happening::Shot(ref own) => shot(originating_id, receiving_id, own),
        Happening::Order { request: request_id, at_ns, stop } => {
            let real_world_time = clock_time(at_ns);
            match stop {
                None => PduBody::StartResume(StartResume {
                    originating_id,
                    receiving_id,
                    real_world_time,
                    simulation_time: real_world_time,
                    request_id,
                }),
                Some(reason) => PduBody::StopFreeze(StopFreeze {
                    originating_id,
                    receiving_id,
                    real_world_time,
                    reason: reason.into(),
                    // Bits 1 and 2: go on sending and receiving while frozen.
                    frozen_behavior: 0b110.into(),
                    request_id,
                }),
            }
        }
        Happening::Comment(ref text) => {
            let variable_datum_records = vec![VariableDatum::new(0.into(), text.as_str().into())];
            PduBody::Comment(Comment { originating_id, receiving_id, variable_datum_records })
        }
        Happening::Data { request: request_id, ref values, is_set } => {
            let (fixed_datum_records, variable_datum_records) = datums::records(values);
            if is_set {
                PduBody::SetData(SetData {
                    originating_id,
                    receiving_id,
                    request_id,
                    fixed_datum_records,
                    variable_datum_records,
                })
            } else {
                PduBody::Data(Data {
                    originating_id,
                    receiving_id,
                    request_id,
                    fixed_datum_records,
                    variable_datum_records,
                })
            }
        }
    };
    pdu(config, body, time_ns)
}

/// The answer to a Start or a Stop that will be obeyed.
pub(super) fn acknowledgement(
    config: &Config,
    [from, to]: [Address; 2],
    request_id: u32,
    is_stop: bool,
    time_ns: u64,
) -> BytesMut {
    let acknowledge_flag =
        if is_stop { AcknowledgeFlag::StopFreeze } else { AcknowledgeFlag::StartResume };
    let body = Acknowledge {
        originating_id: id(from),
        receiving_id: id(to),
        acknowledge_flag,
        response_flag: ResponseFlag::AbleToComply,
        request_id,
    };
    pdu(config, PduBody::Acknowledge(body), time_ns)
}
