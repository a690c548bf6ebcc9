//! Bytes to what they say. Lengths are checked here, and then dis-rs reads the bodies.

use std::borrow::Cow;

use dis_rs::detonation::model::DetonationDescriptor;
use dis_rs::fire::model::FireDescriptor;
use dis_rs::model::{
    EntityId, EntityType, Location, Orientation, PduBody, VariableParameter, VectorF32,
};
use glam::DVec3;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{Address, ArticulatedReport, Report};

use super::cause::Cause;
use super::clock::{Stamp, utc_ns_of};
use super::content::{Event, Happening, Heard, Shot, State, marking};
use super::datums;
use super::parts::Articulation;

const HEADER_BYTES: usize = 12;
const MOST_PDU_BYTES: usize = 8192;
/// In one Data or Set Data PDU.
const MOST_DATUMS: usize = 128;

/// Where the header has the PDU's type and its length.
const TYPE_AT: usize = 2;
const LENGTH_AT: usize = 8;
const ENTITY_STATE: u8 = 1;

/// One whole PDU of version 5, 6 or 7, with its header filled in.
pub(super) struct Pdu<'a>(Cow<'a, [u8]>);

/// The length that the contents of a PDU call for, if its type has such a rule.
fn implied_length(kind: u8, bytes: &[u8]) -> Option<usize> {
    let with_records = |fixed: usize, count_at: usize| {
        fixed + 16 * usize::from(bytes.get(count_at).copied().unwrap_or(0))
    };
    match kind {
        ENTITY_STATE => Some(with_records(144, 19)),
        67 => Some(with_records(72, 19)),
        2 => Some(96),
        3 => Some(with_records(104, 101)),
        _ => None,
    }
}

/// The PDU at the start of `bytes`.
fn first(bytes: &[u8]) -> Result<Pdu<'_>, Cause> {
    let header = bytes.first_chunk::<HEADER_BYTES>().ok_or(Cause::Truncated)?;
    if !(5..=7).contains(&header[0]) {
        return Err(Cause::Version);
    }
    // Open-DIS leaves the length at 0 unless its user fills that in, and in Python the type too.
    let declared = usize::from(u16::from_be_bytes([header[LENGTH_AT], header[LENGTH_AT + 1]]));
    let mut kind = header[TYPE_AT];
    let mut length = declared;
    if declared == 0 {
        if kind == 0 && implied_length(ENTITY_STATE, bytes) == Some(bytes.len()) {
            kind = ENTITY_STATE;
        }
        length = implied_length(kind, bytes).unwrap_or(bytes.len());
    }
    if length < HEADER_BYTES {
        return Err(Cause::WrongLength);
    } else if length > MOST_PDU_BYTES {
        return Err(Cause::Oversized);
    }
    let mut whole = Cow::Borrowed(bytes.get(..length).ok_or(Cause::Truncated)?);
    if declared == 0 {
        let filled = whole.to_mut();
        filled[TYPE_AT] = kind;
        filled[LENGTH_AT..][..2].copy_from_slice(&(length as u16).to_be_bytes());
    }
    Ok(Pdu(whole))
}

/// The PDUs of a datagram, up to the first whose end cannot be found.
pub(super) fn split(mut rest: &[u8]) -> impl Iterator<Item = Result<Pdu<'_>, Cause>> {
    let mut is_first = true;
    std::iter::from_fn(move || {
        // Version 7 pads a bundle's PDUs to eight bytes.
        let start = if std::mem::take(&mut is_first) {
            0
        } else {
            rest.iter().position(|&byte| byte != 0)?
        };
        let bytes = &std::mem::take(&mut rest)[start..];
        let pdu = first(bytes);
        if let Ok(pdu) = &pdu {
            rest = &bytes[pdu.0.len()..];
        }
        Some(pdu)
    })
}

fn address(id: EntityId) -> Address {
    [id.simulation_address.site_id, id.simulation_address.application_id, id.entity_id]
}

fn vector(own: VectorF32) -> [f32; 3] {
    [own.first_vector_component, own.second_vector_component, own.third_vector_component]
}

fn type_numbers(own: EntityType) -> [u16; 7] {
    let EntityType { category, subcategory, specific, extra, .. } = own;
    let [kind, domain, category, subcategory, specific, extra] =
        [own.kind.into(), own.domain.into(), category, subcategory, specific, extra]
            .map(|byte: u8| byte.into());
    [kind, domain, own.country.into(), category, subcategory, specific, extra]
}

fn sound(is_finite: bool, is_credible: bool) -> Result<(), Cause> {
    is_finite.then_some(()).ok_or(Cause::NotFinite)?;
    is_credible.then_some(()).ok_or(Cause::Absurd)
}

fn shot(
    event: u16,
    (munition, quantity): (EntityType, u16),
    at: Location,
    velocity: VectorF32,
    result: Option<u8>,
) -> Result<Happening, Cause> {
    let position_ecef_m = DVec3::new(at.x_coordinate, at.y_coordinate, at.z_coordinate);
    let velocity_ecef_mps = DVec3::from(vector(velocity).map(f64::from));
    let motion = Kinematics { position_ecef_m, velocity_ecef_mps, ..Kinematics::default() };
    sound(position_ecef_m.is_finite() && velocity_ecef_mps.is_finite(), motion.is_credible())?;
    Ok(Happening::Shot(Shot {
        event,
        munition: type_numbers(munition),
        quantity,
        position_ecef_m,
        velocity_ecef_mps,
        result,
    }))
}

impl Pdu<'_> {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub(super) fn exercise(&self) -> u8 {
        self.0[1]
    }

    pub(super) fn kind(&self) -> u8 {
        self.0[TYPE_AT]
    }

    fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        self.0.get(at..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
    }

    /// What every type that is used starts with.
    pub(super) fn origin(&self) -> Address {
        [12, 14, 16].map(|at| u16::from_be_bytes(self.field(at)))
    }

    fn check_length(&self) -> Result<(), Cause> {
        match implied_length(self.kind(), &self.0) {
            Some(length) if length == self.0.len() => Ok(()),
            Some(_) => Err(Cause::WrongLength),
            None if matches!(self.kind(), 13 | 14 | 19 | 20 | 22) => Ok(()),
            None => Err(Cause::UnknownType),
        }
    }

    /// dis-rs loses those bits of an appearance that it has no name for, so that is read here.
    fn state(
        &self,
        report: Report,
        (at, angles): (Location, Orientation),
        records: &[VariableParameter],
    ) -> Result<Heard, Cause> {
        let is_update = self.kind() != ENTITY_STATE;
        let report = Report {
            address: self.origin(),
            position_ecef_m: [at.x_coordinate, at.y_coordinate, at.z_coordinate],
            angles_rad: [angles.psi, angles.theta, angles.phi],
            appearance: u32::from_be_bytes(self.field(if is_update { 68 } else { 84 })),
            ..report
        };
        let parts = Articulation::of(records);
        let vectors =
            [report.velocity_mps, report.acceleration_mps2, report.angles_rad, report.rates_radps];
        let is_finite = vectors
            .as_flattened()
            .iter()
            .chain(parts.values.iter().chain(&parts.rates).flatten())
            .all(|number| number.is_finite());
        let is_one_entity = report.address != [0; 3] && !report.address.contains(&u16::MAX);
        let rates = parts.rates.map(Option::unwrap_or_default);
        sound(
            is_finite && DVec3::from(report.position_ecef_m).is_finite(),
            is_one_entity && ArticulatedReport::new(report, rates).is_credible(),
        )?;
        Ok(Heard::State(State {
            version: self.0[0],
            stamp: Stamp(u32::from_be_bytes(self.field(4))),
            report,
            parts,
            is_update,
        }))
    }

    pub(super) fn decode(&self) -> Result<Heard, Cause> {
        self.check_length()?;
        let parsed = dis_rs::parse(&self.0).ok().and_then(|all| all.into_iter().next());
        let data = |request, fixed: &[_], variable: &[_], is_set| {
            let values = (fixed.len() + variable.len() <= MOST_DATUMS)
                .then(|| datums::values(fixed, variable));
            values
                .flatten()
                .map(|values| Happening::Data { request, values, is_set })
                .ok_or(Cause::NoRoom)
        };
        let (to, what) = match parsed.ok_or(Cause::WrongLength)?.body {
            PduBody::EntityState(body) => {
                let reckoning = body.dead_reckoning_parameters;
                let report = Report {
                    velocity_mps: vector(body.entity_linear_velocity),
                    acceleration_mps2: vector(reckoning.linear_acceleration),
                    rates_radps: vector(reckoning.angular_velocity),
                    algorithm: reckoning.algorithm.into(),
                    force: body.force_id.into(),
                    dis_type: self.field(20),
                    // dis-rs would cut the last character from `A-10(2)`.
                    marking: marking(self.field::<11>(129).into_iter().map(char::from)),
                    ..Report::default()
                };
                return self.state(
                    report,
                    (body.entity_location, body.entity_orientation),
                    &body.variable_parameters,
                );
            }
            PduBody::EntityStateUpdate(body) => {
                let report = Report {
                    velocity_mps: vector(body.entity_linear_velocity),
                    ..Report::default()
                };
                return self.state(
                    report,
                    (body.entity_location, body.entity_orientation),
                    &body.variable_parameters,
                );
            }
            PduBody::Fire(body) => {
                let munition = match body.descriptor {
                    FireDescriptor::Munition(own) => (own.entity_type, own.quantity),
                    FireDescriptor::Expendable(own) => (own.entity_type, 1),
                };
                (
                    body.target_entity_id,
                    shot(
                        body.event_id.event_id,
                        munition,
                        body.location_in_world,
                        body.velocity,
                        None,
                    )?,
                )
            }
            PduBody::Detonation(body) => {
                let munition = match body.descriptor {
                    DetonationDescriptor::Munition(own) => (own.entity_type, own.quantity),
                    DetonationDescriptor::Explosion(own) => (own.entity_type, 1),
                    DetonationDescriptor::Expendable(own) => (own.entity_type, 1),
                };
                let (at, result) =
                    (body.location_in_world_coordinates, Some(body.detonation_result.into()));
                (
                    body.target_entity_id,
                    shot(body.event_id.event_id, munition, at, body.velocity, result)?,
                )
            }
            PduBody::StartResume(body) => (
                body.receiving_id,
                Happening::Order {
                    request: body.request_id,
                    at_ns: utc_ns_of(body.real_world_time),
                    stop: None,
                },
            ),
            PduBody::StopFreeze(body) => {
                let (at_ns, stop) = (utc_ns_of(body.real_world_time), Some(body.reason.into()));
                (body.receiving_id, Happening::Order { request: body.request_id, at_ns, stop })
            }
            PduBody::Comment(body) => {
                let lines = body
                    .variable_datum_records
                    .iter()
                    .map(|datum| String::from_utf8_lossy(&datum.datum_value).replace('\0', ""));
                (body.receiving_id, Happening::Comment(lines.collect::<Vec<_>>().join("\n")))
            }
            PduBody::Data(body) => (
                body.receiving_id,
                data(
                    body.request_id,
                    &body.fixed_datum_records,
                    &body.variable_datum_records,
                    false,
                )?,
            ),
            PduBody::SetData(body) => (
                body.receiving_id,
                data(
                    body.request_id,
                    &body.fixed_datum_records,
                    &body.variable_datum_records,
                    true,
                )?,
            ),
            _ => return Err(Cause::UnknownType),
        };
        Ok(Heard::Event(Event { from: self.origin(), to: address(to), what }))
    }
}
