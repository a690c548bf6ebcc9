//! Patterns over dotted paths, for properties and message names alike.

/// Whether `path` matches `pattern`. A `*` matches any one level, or all that follows when it is
/// the pattern's last level.
///
/// ```
/// use ironbird_world::pattern::matches;
/// assert!(matches("*.altitude_m", "ownship.altitude_m"));
/// assert!(matches("ownship.*", "ownship.controls.roll"));
/// assert!(!matches("*.roll", "ownship.controls.roll"));
/// assert!(!matches("ownship.*", "ownship"));
/// assert!(!matches("ownship", "ownship.altitude_m"));
/// ```
pub fn matches(pattern: &str, path: &str) -> bool {
    let mut path_levels = path.split('.');
    let mut ends_in_wildcard = false;
    for pattern_level in pattern.split('.') {
        let Some(path_level) = path_levels.next() else { return false };
        ends_in_wildcard = pattern_level == "*";
        if !ends_in_wildcard && pattern_level != path_level {
            return false;
        }
    }
    ends_in_wildcard || path_levels.next().is_none()
}
