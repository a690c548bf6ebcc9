//! `ironbird replay --verify`.

use std::ops::ControlFlow;

use ironbird_engine::{Digest, Rerun, Simulation};
use ironbird_io::recording::{Cursor, Recording, Sample};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::{Catalogue, POSE, pose_values};

use super::rerun::{Step, Walk};
use crate::corrections::CORRECTIONS;
use crate::failure::{Failure, print};
use crate::progress::Progress;
use crate::verdict::Verdict;

/// What a sample shows of a difference.
struct Finding {
    owner: String,
    detail: String,
}

/// The first frame that differs.
struct Difference {
    frame: u64,
    /// If the hashes point to one.
    owner: Option<String>,
    /// From the next sample, with its frame.
    finding: Option<(u64, Finding)>,
}

/// Each number of an entity, or of the simulation, with its name.
fn numbers(
    entity: Option<&EntityState>,
    values: &[f64],
    catalogue: &Catalogue,
) -> Vec<(String, f64)> {
    let (schema, first) =
        entity.map_or((0, 0), |entity| (entity.schema, entity.first_value as usize));
    let names = catalogue.schema(schema).iter().map(|info| info.name.to_string());
    let mut numbers: Vec<_> = names.zip(values.iter().skip(first).copied()).collect();
    if let Some(entity) = entity {
        numbers.extend(POSE.iter().map(|pose| pose.0.into()).zip(pose_values(entity)));
    }
    numbers
}

fn is_alike(one: &EntityState, two: &EntityState) -> bool {
    let motion = |e: &EntityState| {
        [e.position_ecef_m, e.velocity_ecef_mps, e.acceleration_ecef_mps2, e.body_rates_radps]
    };
    let identity = |e: &EntityState| (e.id, e.name, e.display_name, e.parent, e.flags, e.damage);
    (motion(one), one.ecef_from_body, identity(one))
        == (motion(two), two.ecef_from_body, identity(two))
}

/// `catalogues` are the recording's and this build's.
fn compare(sample: &Sample, rerun: &Rerun, catalogues: [&Catalogue; 2]) -> Option<Finding> {
    let (entities, values) = rerun.state();
    let same_entities = sample.entities.len() == entities.len()
        && sample.entities.iter().zip(entities).all(|(a, b)| is_alike(a, b));
    if same_entities && values.starts_with(&sample.values) {
        return None;
    }
    let differ = |recorded: Option<&EntityState>, ours: Option<&EntityState>| {
        let now = numbers(ours, values, catalogues[1]);
        let detail =
            numbers(recorded, &sample.values, catalogues[0]).into_iter().find_map(|(name, was)| {
                let (_, is) = now.iter().find(|(own, is)| *own == name && *is != was)?;
                Some(format!("`{}` was {was}, and is now {is}", name.escape_debug()))
            });
        detail.or(recorded
            .zip(ours)
            .filter(|(a, b)| !is_alike(a, b))
            .map(|_| "its motion or its details differ".into()))
    };
    let mut all = sample.entities.iter().chain(entities);
    let of_entity = all.find_map(|entity| {
        let [recorded, ours] = [&sample.entities[..], entities]
            .map(|list| list.iter().find(|own| own.id == entity.id));
        let detail = match (recorded, ours) {
            (Some(_), Some(_)) => differ(recorded, ours)?,
            (Some(_), None) => "it was there, and now is not".into(),
            _ => "it was not there, and now is".into(),
        };
        Some(Finding { owner: entity.name.to_string(), detail })
    });
    of_entity.or_else(|| Some(Finding { owner: "sim".into(), detail: differ(None, None)? }))
}

fn blamed(rerun: &Rerun, ours: Digest, recorded: Digest) -> Option<String> {
    let entities = rerun.state().0.iter().map(|entity| (entity.id.0, entity.name.as_str()));
    let found = entities
        .chain([(0, "sim"), (EntityId::FIRST_DRONE.0, "the drones")])
        .find(|(id, _)| ours.blames(recorded, *id));
    found.map(|(_, name)| name.into())
}

fn describe(Difference { frame, owner, finding }: Difference, recording: &Recording) -> String {
    let owner = owner.or(finding.as_ref().map(|(_, finding)| finding.owner.clone()));
    let whose =
        owner.map_or("more than one entity".into(), |name| format!("`{}`", name.escape_debug()));
    let first = format!(
        "DIFFERS: first in frame {frame}, at {:.3} s, in {whose}",
        recording.seconds(frame)
    );
    finding.map_or(first.clone(), |(frame, Finding { owner, detail })| {
        format!("{first}\nIn the sample of frame {frame}, of `{}`: {detail}", owner.escape_debug())
    })
}

/// Compares every frame's hash, and every sample.
pub(super) fn verify(recording: &Recording, simulation: Simulation) -> Result<(), Failure> {
    let catalogue = simulation.catalogue().clone();
    let mut walk = Walk::new(recording, Cursor::new(recording), simulation);
    let mut progress = Progress::new("verifying", recording.last_frame);
    let (mut difference, mut agreed, mut next) = (None::<Difference>, 0_u64, 0);
    let mut holes = Vec::new();
    walk.run(&mut |rerun, step| {
        match step {
            Step::Frame { frame, ours, recorded } if difference.is_none() && ours != recorded => {
                difference =
                    Some(Difference { frame, owner: blamed(rerun, ours, recorded), finding: None });
            }
            Step::Frame { frame, .. } => {
                holes.extend((next < frame).then(|| (next, frame - 1)));
                (agreed, next) = (agreed + 1, frame + 1);
            }
            Step::Sample(sample) => {
                progress.reach(sample.frame);
                let finding = compare(&sample, rerun, [&recording.catalogue, &catalogue]);
                if finding.is_some() || difference.is_some() {
                    let first = difference.get_or_insert(Difference {
                        frame: sample.frame,
                        owner: None,
                        finding: None,
                    });
                    first.finding = finding.map(|finding| (sample.frame, finding));
                    return ControlFlow::Break(());
                }
            }
            Step::Gap if difference.is_some() => return ControlFlow::Break(()),
            Step::Gap => {}
        }
        ControlFlow::Continue(())
    })?;
    drop(progress);
    if let Some(difference) = difference {
        print(describe(difference, recording))?;
        let since = CORRECTIONS.get(recording.header.description.corrections..).unwrap_or_default();
        if !since.is_empty() {
            print(format!(
                "The simulation has been corrected since this was recorded, which can make it differ:\n  {}",
                since.join("\n  ")
            ))?;
        }
        return Err(Failure::failed("the recording does not verify"));
    }
    // A file that was not closed may end within a frame, or before the hashes of its last few.
    if next <= recording.last_frame && recording.is_closed {
        holes.push((next, recording.last_frame));
    }

    let mut verdict = Verdict::default();
    for (first, last) in holes {
        let [from_s, to_s] = [first, last].map(|frame| recording.seconds(frame));
        verdict.fall_short(format!("frames {first} to {last}, from {from_s:.3} s to {to_s:.3} s, are in a gap and could not be checked"));
    }
    if walk.cursor.damaged > 0 || recording.unreadable().is_some() || agreed == 0 {
        verdict.fail("the recording is damaged", []);
    }
    if !recording.is_closed {
        verdict.remark("not closed: the recording may lack the end of its run".into());
    }
    let same = format!("{agreed} frames are the same to the bit");
    if !verdict.passed() {
        verdict.remark(same.clone());
    }
    print(verdict.display(&format!("VERIFIED: {same}")))?;
    verdict
        .failure()
        .map_or(Ok(()), |why| Err(Failure::failed(format!("the recording does not verify: {why}"))))
}
