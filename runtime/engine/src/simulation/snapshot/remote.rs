//! The part of a snapshot that holds remote entities. Only a rerun of a recording restores it.

use glam::DVec3;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Message, Reader, WireError, Writer};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::Report;
use zerocopy::IntoBytes;

use super::super::remote::Track;
use super::super::remotes::{REACH_M, Remotes};
use super::read::{Read, ensure, records, section};

const REPORT_DIGITS: usize = 2 * size_of::<Report>();
const MOTION_DIGITS: usize = 2 * size_of::<[f64; 16]>();
/// More than one takes.
pub(super) const TRACK_BYTES: usize = REPORT_DIGITS + MOTION_DIGITS + 150;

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
    remotes.tracks().try_for_each(
        |(id, near, &Track { report, heard, slip_m, slip_turn }, motion)| {
            let (report, motion) =
                (digits(report.as_bytes())?, digits(motion.to_array().as_bytes())?);
            Tracked { id, near, report, motion, heard, slip_m, slip_turn }.write_fields(writer)
        },
    )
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
        ensure(
            report.is_credible()
                && own.id.is_remote()
                && motion.iter().all(|part: &f64| part.is_finite()),
        )?;
        let track =
            Track { report, heard: own.heard, slip_m: own.slip_m, slip_turn: own.slip_turn };
        ensure(remotes.add(own.id, own.near, track, Kinematics::from_array(motion)))
    })
}
