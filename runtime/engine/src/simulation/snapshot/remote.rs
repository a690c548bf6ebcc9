//! The part of a snapshot that holds remote entities. Only a rerun of a recording restores it.

use glam::DVec3;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Message, Reader, WireError, Writer};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{PartRates, Report};
use zerocopy::IntoBytes;

use super::super::remote::Track;
use super::super::remotes::{REACH_M, Remotes};
use super::read::{Read, ensure, records, section};

const REPORT_DIGITS: usize = 2 * size_of::<Report>();
const MOTION_DIGITS: usize = 2 * size_of::<[f64; 16]>();
const RATE_DIGITS: usize = 2 * size_of::<PartRates>();
/// More than one takes.
pub(super) const TRACK_BYTES: usize = REPORT_DIGITS + MOTION_DIGITS + RATE_DIGITS + 190;

ironbird_world::message! {
    struct Counters = "" {
        frame: u64,
        last_id: u32,
        next: u32,
        reach_m: f64,
    }

    struct Tracked = "" {
        id: EntityId,
        near: bool,
        report: Text<REPORT_DIGITS>,
        motion: Text<MOTION_DIGITS>,
        heard: u64,
        slip_m: DVec3,
        slip_turn: DVec3,
        part_rates: Option<Text<RATE_DIGITS>>,
        parts_frame: Option<u64>,
    }
}

fn digits<const N: usize>(bytes: &[u8]) -> Result<Text<N>, WireError> {
    let mut digits = [0; N];
    hex::encode_to_slice(bytes, &mut digits).map_err(|_| WireError::TooLong)?;
    Ok(Text::clipped(str::from_utf8(&digits).unwrap_or_default()))
}

pub(super) fn write(writer: &mut Writer<'_>, remotes: &Remotes) -> Result<(), WireError> {
    writer.text("remote")?;
    writer.fields(2)?;
    writer.text("clock")?;
    let Remotes { frame, last_id, next, reach_m, .. } = *remotes;
    Counters { frame, last_id, next: next as u32, reach_m }.write_fields(writer)?;
    writer.text("entities")?;
    writer.items(remotes.count())?;
    remotes.tracks().try_for_each(|(id, near, track, motion)| {
        let has_moving_parts = track.articulated().has_moving_parts();
        let tracked = Tracked {
            id,
            near,
            report: digits(track.report.as_bytes())?,
            motion: digits(motion.to_array().as_bytes())?,
            heard: track.heard,
            slip_m: track.slip_m,
            slip_turn: track.slip_turn,
            part_rates: has_moving_parts
                .then(|| digits(track.part_rates.as_bytes()))
                .transpose()?,
            parts_frame: has_moving_parts.then_some(track.parts_frame),
        };
        tracked.write_fields(writer)
    })
}

pub(super) fn restore(snapshot: &Reader<'_>, remotes: &mut Remotes) -> Read {
    remotes.clear();
    let Ok(map) = section(snapshot, "remote") else { return Ok(()) };
    let Counters { frame, last_id, next, reach_m } =
        Counters::read_fields(&mut section(&map, "clock")?)?;
    ensure(
        frame < 1 << 53
            && last_id >= EntityId::FIRST_REMOTE.0 - 1
            && (REACH_M[0]..=REACH_M[1]).contains(&reach_m),
    )?;
    (remotes.frame, remotes.last_id, remotes.next, remotes.reach_m) =
        (frame, last_id, next as usize, reach_m);
    records(&map, "entities")?.try_for_each(|tracked| {
        let own: Tracked = tracked?;
        let (mut report, mut motion) = (Report::default(), [0.0; 16]);
        ensure(hex::decode_to_slice(own.report.as_str(), report.as_mut_bytes()).is_ok())?;
        ensure(hex::decode_to_slice(own.motion.as_str(), motion.as_mut_bytes()).is_ok())?;
        let mut part_rates = PartRates::default();
        if let Some(digits) = own.part_rates {
            ensure(hex::decode_to_slice(digits.as_str(), part_rates.as_mut_bytes()).is_ok())?;
        }
        let Tracked { heard, slip_m, slip_turn, .. } = own;
        let parts_frame = own.parts_frame.unwrap_or(heard);
        let track = Track { report, heard, slip_m, slip_turn, part_rates, parts_frame };
        ensure(
            track.articulated().is_credible()
                && own.id.is_remote()
                && motion.iter().all(|part: &f64| part.is_finite()),
        )?;
        ensure(remotes.add(own.id, own.near, track, Kinematics::from_array(motion)))
    })
}
