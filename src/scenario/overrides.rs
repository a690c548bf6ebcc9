//! Refuses each `--set` that could not act.

use ironbird_world::config::leaves;

use super::Document;
use super::recorded::RIG;
use crate::failure::Failure;

/// Refuses the first of `overrides` for one of whose keys `objection` gives a reason.
pub(super) fn refuse(
    overrides: &[String],
    objection: impl Fn(&[&str]) -> Option<String>,
) -> Result<(), Failure> {
    for argument in overrides {
        // One `--set` may give a whole table, or include a file.
        let alone = Document::default().overridden(std::slice::from_ref(argument))?;
        if let Some(why) = leaves(&alone.table).iter().find_map(|(key, _)| objection(key)) {
            return Err(Failure::BadInput(format!("--set {argument}: {why}")));
        }
    }
    Ok(())
}

/// Whether a key only says how a run starts, so that a saved state replaces what it gives.
fn is_starting_value(key: &[&str]) -> bool {
    match key {
        ["entity", _, "type" | "components", ..] => false,
        ["entity" | "sky", ..] | ["show", "file"] => true,
        ["wind", name] => ["from_deg", "speed_mps", "gust_mps", "turbulence_mps"].contains(name),
        ["formation" | "swarm", _, name, ..] => {
            let lasting = [
                "type",
                "count",
                "leader",
                "followers",
                "axes",
                "change_mps",
                "separation_m",
                "tracking_m",
                "guidance",
                "points",
            ];
            !lasting.contains(name)
        }
        ["property", .., "value"]
        | ["type", _, "property", .., "value"]
        | ["type", _, "resource", _, "amount"] => true,
        _ => false,
    }
}

/// For a run that goes on from a saved state. `saved` is "recording" or "snapshot".
pub(crate) fn refuse_starting_values(overrides: &[String], saved: &str) -> Result<(), Failure> {
    refuse(overrides, |key| {
        if matches!(
            key,
            ["world", "earth" | "latitude_deg" | "longitude_deg"] | ["show", "bearing_deg"]
        ) {
            return Some(format!(
                "the places in the {saved} depend on that, so it cannot be changed"
            ));
        }
        is_starting_value(key).then(|| {
            format!("that is only a starting value, and the {saved} has its own; change it with an [event] instead")
        })
    })
}

/// For `--verify`, which starts no rig.
pub(crate) fn refuse_rig_overrides(overrides: &[String]) -> Result<(), Failure> {
    refuse(overrides, |key| {
        let section =
            key.first().filter(|section| RIG.contains(section) || **section == "record")?;
        Some(format!("[{section}] has no part in what is simulated, so --verify does not use it"))
    })
}
