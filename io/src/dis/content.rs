//! What PDUs say, whether they are heard or sent.

use glam::DVec3;
use ironbird_world::Text;
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityState;
use ironbird_world::remote::{Address, Report};

use super::clock::Stamp;
use super::datums::Values;
use super::parts::Articulation;

/// Position, velocity, acceleration and rotation, in Earth-centred axes.
const ALGORITHM: u8 = 4;

/// An Entity State PDU, or an update of one.
#[derive(Clone, Debug)]
pub(super) struct State {
    pub(super) version: u8,
    pub(super) stamp: Stamp,
    /// An update has only its address, place, velocity, angles and appearance.
    pub(super) report: Report,
    pub(super) parts: Articulation,
    pub(super) is_update: bool,
}

/// A Fire or Detonation PDU.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shot {
    pub(super) event: u16,
    pub(super) munition: [u16; 7],
    pub(super) quantity: u16,
    pub(super) position_ecef_m: DVec3,
    pub(super) velocity_ecef_mps: DVec3,
    /// Only a detonation has one.
    pub(super) result: Option<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Happening {
    Shot(Shot),
    /// Stop has a reason. Both have the moment at which to act, in UTC.
    Order {
        request: u32,
        at_ns: u64,
        stop: Option<u8>,
    },
    Comment(String),
    Data {
        request: u32,
        values: Values,
        is_set: bool,
    },
}

/// Any PDU that is not an entity's state.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Event {
    pub(super) from: Address,
    /// The receiver, or a shot's target.
    pub(super) to: Address,
    pub(super) what: Happening,
}

#[derive(Debug)]
pub(super) enum Heard {
    State(State),
    Event(Event),
}

/// Up to its first zero, with `?` for what is not printable ASCII.
pub(super) fn marking(characters: impl Iterator<Item = char>) -> Text<12> {
    let printable = |c: char| if c == ' ' || c.is_ascii_graphic() { c } else { '?' };
    Text::clipped(
        characters
            .take(11)
            .take_while(|&c| c != '\0')
            .map(printable)
            .collect::<String>()
            .trim_end(),
    )
}

/// An entity's motion and type. Its address, marking, force and appearance are the sender's to add.
pub(super) fn report_of(entity: &EntityState) -> Report {
    let narrow = |vector: [f64; 3]| vector.map(|part| part as f32);
    let Euler { yaw_rad, pitch_rad, roll_rad } = Euler::of(entity.attitude());
    let [kind, domain, _, category, subcategory, specific, extra, _] =
        entity.dis_type.map(|number| number as u8);
    let [high, low] = entity.dis_type[2].to_be_bytes();
    Report {
        position_ecef_m: entity.position_ecef_m,
        velocity_mps: narrow(entity.velocity_ecef_mps),
        acceleration_mps2: narrow(entity.acceleration_ecef_mps2),
        angles_rad: narrow([yaw_rad, pitch_rad, roll_rad]),
        rates_radps: narrow(entity.body_rates_radps),
        dis_type: [kind, domain, high, low, category, subcategory, specific, extra],
        algorithm: ALGORITHM,
        ..Report::default()
    }
}
