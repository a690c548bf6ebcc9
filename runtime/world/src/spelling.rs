//! Finds the valid name that a user probably meant, for the "did you mean" in error messages.

use strsim::damerau_levenshtein as edit_distance;

/// Only this much of a typed name is compared or shown. It is longer than any valid name, and an
/// edit distance costs the product of the two lengths.
const MAX_TYPED_BYTES: usize = 128;
/// Where new names are allowed, a name that is more edits than this from a known one is new.
const MAX_TYPO_EDITS: usize = 2;
/// One level of a path is similar to another if it needs at most one edit for this many letters.
const LETTERS_PER_EDIT: usize = 3;
/// Levels that need more edits than this are not similar, however long they are.
const MAX_LEVEL_EDITS: usize = 4;
/// A shorter start of a name does not count as an abbreviation of it.
const MIN_ABBREVIATION_BYTES: usize = 3;

/// Returns the message "unknown WHAT `typed`; did you mean `nearest`?". The question is left out
/// if none of the `valid` names is near.
pub fn unknown<'a>(what: &str, typed: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let shown = truncated(typed).escape_debug();
    match nearest(typed, valid) {
        Some(name) => format!("unknown {what} `{shown}`; did you mean `{name}`?"),
        None => format!("unknown {what} `{shown}`"),
    }
}

/// Returns another of the `valid` names if `typed` is probably a typo for it. This is stricter
/// than [`unknown`], because it is for places where new names are allowed too.
pub fn probable_typo_of<'a>(
    typed: &str,
    valid: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    if typed.len() > MAX_TYPED_BYTES {
        return None;
    }
    let others = valid.into_iter().filter(|name| *name != typed);
    nearest(typed, others).filter(|name| edit_distance(typed, name) <= MAX_TYPO_EDITS)
}

fn truncated(typed: &str) -> &str {
    &typed[..typed.floor_char_boundary(MAX_TYPED_BYTES)]
}

/// Returns the valid name that `typed` is a near miss for. Of equally near names, the first wins.
fn nearest<'a>(typed: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = truncated(typed).to_lowercase();
    let mut best_mistake = None;
    let mut best_name = None;
    for name in valid {
        let Some(mistake) = classify_mistake(&typed, &name.to_lowercase()) else { continue };
        if best_mistake.is_none_or(|best| mistake < best) {
            best_mistake = Some(mistake);
            best_name = Some(name);
        }
    }
    best_name
}

/// A way in which a name was mistyped, with the edit distance. The likeliest way sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mistake {
    /// The unit was left off, as in `pitch` for `pitch_deg`.
    MissingUnit(usize),
    /// A level was left out, as in `ownship.flaps` for `ownship.controls.flaps`.
    MissingLevel(usize),
    /// A few letters are wrong.
    Spelling(usize),
    /// The ending differs, as in `altitude_ft` for `altitude_m`, `lat` for `latitude_deg`, or
    /// `baudrate` for `baud`.
    Ending(usize),
}

/// Returns the mistake that turns `name` into `typed`, or `None` if the two are unrelated.
fn classify_mistake(typed: &str, name: &str) -> Option<Mistake> {
    let distance = edit_distance(typed, name);
    if typed == without_unit(name) {
        return Some(Mistake::MissingUnit(distance));
    }
    if let Some((parent, last)) = typed.rsplit_once('.')
        && name.starts_with(parent)
        && last_level(name) == last
    {
        return Some(Mistake::MissingLevel(distance));
    }
    if distance <= 1 || all_levels(typed, name, is_similar) {
        return Some(Mistake::Spelling(distance));
    }
    if all_levels(typed, name, differs_in_ending) {
        return Some(Mistake::Ending(distance));
    }
    None
}

/// Whether two paths have the same depth, and each pair of their levels passes `test`. Levels are
/// compared one by one, so that those which the paths share do not make the others look similar.
fn all_levels(typed: &str, name: &str, test: fn(&str, &str) -> bool) -> bool {
    let has_same_depth = typed.matches('.').count() == name.matches('.').count();
    has_same_depth && typed.split('.').zip(name.split('.')).all(|(typed, name)| test(typed, name))
}

fn is_similar(typed: &str, name: &str) -> bool {
    let longer_length = typed.len().max(name.len());
    let allowed_edits = (longer_length / LETTERS_PER_EDIT).clamp(1, MAX_LEVEL_EDITS);
    edit_distance(typed, name) <= allowed_edits
}

fn differs_in_ending(typed: &str, name: &str) -> bool {
    is_similar(without_unit(typed), without_unit(name))
        || is_abbreviation(without_unit(typed), name)
        || is_abbreviation(without_unit(name), typed)
}

fn is_abbreviation(short: &str, whole: &str) -> bool {
    short.len() >= MIN_ABBREVIATION_BYTES && whole.starts_with(short)
}

fn without_unit(name: &str) -> &str {
    name.rsplit_once('_').map_or(name, |(stem, _)| stem)
}

fn last_level(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(_, last)| last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearest_name_forgives_case_swaps_and_a_missing_unit_or_level() {
        let valid = ["latitude_deg", "altitude_m", "airspeed_mps", "pitch_deg", "type", "trim"];
        assert_eq!(nearest("Altitude_FT", valid), Some("altitude_m"));
        assert_eq!(nearest("tpye", valid), Some("type"));
        assert_eq!(nearest("pitch", valid), Some("pitch_deg"));
        let paths = ["ship.beta_deg", "ship.controls.gear_down"];
        assert_eq!(nearest("ship.gear_down", paths), Some(paths[1]));
    }

    #[test]
    fn only_a_near_miss_is_offered() {
        let paths = ["ownship.controls.pitch", "ownship.controls.throttle"];
        assert_eq!(nearest("ownship.controls.mixture", paths), None);
        assert_eq!(nearest("ownship.controls.throtle", paths), Some(paths[1]));
        assert_eq!(nearest("qnh_hpa", ["earth", "terrain", "elevation_m"]), None);
        assert_eq!(nearest("lat", ["earth", "latitude_deg"]), Some("latitude_deg"));
    }
}
