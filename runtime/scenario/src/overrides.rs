//! Refuses each `--set` that could have no effect, so that no command seems to have obeyed it.

use ironbird_world::config::leaves;

use crate::document::Document;
use crate::error::LoadError;

/// The keys of a formation or a swarm that still count after a saved state has been restored.
const LASTING_FORMATION_KEYS: [&str; 10] = [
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

/// The keys of `[wind]` that are properties, and so are part of a saved state.
const WIND_PROPERTIES: [&str; 4] = ["from_deg", "speed_mps", "gust_mps", "turbulence_mps"];

/// Refuses the first of `overrides` that sets a key for which `objection` gives a reason.
pub fn refuse_overrides(
    overrides: &[String],
    objection: impl Fn(&[&str]) -> Option<String>,
) -> Result<(), LoadError> {
    for argument in overrides {
        // One `--set` may give a whole table or include a file, so it can set many keys.
        let document = Document::default().with_overrides(std::slice::from_ref(argument))?;
        if let Some(reason) = leaves(&document.table).iter().find_map(|leaf| objection(&leaf.key)) {
            return Err(LoadError(format!("--set {argument}: {reason}")));
        }
    }
    Ok(())
}

/// Refuses the overrides that a saved state would replace or contradict. `saved_state` is what the
/// message calls that state: "recording" or "snapshot".
pub fn refuse_starting_values(overrides: &[String], saved_state: &str) -> Result<(), LoadError> {
    refuse_overrides(overrides, |key| {
        if defines_coordinates(key) {
            Some(format!("the places in the {saved_state} depend on that, so it cannot be changed"))
        } else if is_starting_value(key) {
            Some(format!(
                "that is only a starting value, and the {saved_state} has its own; change it with an [event] instead"
            ))
        } else {
            None
        }
    })
}

fn defines_coordinates(key: &[&str]) -> bool {
    matches!(key, ["world", "earth" | "latitude_deg" | "longitude_deg"] | ["show", "bearing_deg"])
}

/// Returns whether a key only says how a run starts.
fn is_starting_value(key: &[&str]) -> bool {
    match key {
        ["entity", _, "type" | "components", ..] => false,
        ["entity" | "sky", ..] | ["show", "file"] => true,
        ["wind", name] => WIND_PROPERTIES.contains(name),
        ["formation" | "swarm", _, name, ..] => !LASTING_FORMATION_KEYS.contains(name),
        ["property", .., "value"]
        | ["type", _, "property", .., "value"]
        | ["type", _, "resource", _, "amount"] => true,
        _ => false,
    }
}
