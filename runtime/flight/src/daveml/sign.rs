//! Compares a variable's `sign` and `axisSystem` with those that its standard name has.

/// The ways in which files say that a quantity is positive, without spaces and in lower case. The
/// first of each list is the one that a message suggests.
struct Convention {
    standard: &'static str,
    opposite: &'static str,
}

const fn convention(standard: &'static str, opposite: &'static str) -> Convention {
    Convention { standard, opposite }
}

const AHEAD: &str = "fwd forward forwards ahead";
const ASTERN: &str = "aft back backward backwards rear rearward";
const ABOVE: &str = "up upward upwards";
const BELOW: &str = "down dwn dn downward downwards";
const NOSE_UP: &str = "anu nu noseup pitchup up";
const NOSE_DOWN: &str = "and nosedown pitchdown down";
const RIGHT_ROLL: &str = "rwd lwu rightwingdown leftwingup rightroll rollright";
const LEFT_ROLL: &str = "lwd rwu leftwingdown rightwingup leftroll rollleft";

const X: Convention = convention(AHEAD, ASTERN);
const Y: Convention =
    convention("right rt starboard rightwing outrightwing", "left lt lft port leftwing");
const Z: Convention = convention(BELOW, ABOVE);
const ROLL: Convention = convention(
    "rwd lwu rightwingdown leftwingup rightroll rollright right rt",
    "lwd rwu leftwingdown rightwingup leftroll rollleft left lt",
);
const PITCH: Convention = convention(NOSE_UP, NOSE_DOWN);
const YAW: Convention = convention(
    "anr nr noseright yawright right rt cw cwfn clockwise",
    "anl nl noseleft yawleft left lt ccw ccfn counterclockwise",
);
const STICK: Convention = convention("aft back pull anu noseup", "fwd forward push and nosedown");
const FLAP: Convention = convention(
    "ted tedown trailingedgedown down dwn dn and nosedown",
    "teu teup trailingedgeup up anu noseup",
);
const RUDDER: Convention = convention(
    "tel teleft trailingedgeleft left lt anl noseleft",
    "ter teright trailingedgeright right rt anr noseright",
);
const SIDESLIP: Convention = convention(
    "right rt windinrightear windfromright anl noseleft",
    "left lt windinleftear windfromleft anr noseright",
);

const HEIGHT: Convention = convention(ABOVE, BELOW);

/// The convention of the standard names that have one ending.
struct Rule {
    ending: &'static str,
    convention: Convention,
}

const fn rule(ending: &'static str, convention: Convention) -> Rule {
    Rule { ending, convention }
}

/// The first rule that matches counts. A quantity that has no rule has no direction.
const RULES: [Rule; 25] = [
    rule("altitudeMsl", HEIGHT),
    rule("heightOfCmWrtTerrain", HEIGHT),
    rule("pilotControl_long", STICK),
    rule("trimmedPilotControl_long", STICK),
    rule("pilotControl_lat", ROLL),
    rule("pilotControl_yaw", YAW),
    rule("_X", X),
    rule("_Y", Y),
    rule("_Z", Z),
    rule("_Roll", ROLL),
    rule("_Pitch", PITCH),
    rule("_Yaw", YAW),
    rule("rollBodyRate", ROLL),
    rule("pitchBodyRate", PITCH),
    rule("yawBodyRate", YAW),
    rule("OfLift", convention(ABOVE, BELOW)),
    rule("OfDrag", convention(ASTERN, AHEAD)),
    rule("angleOfAttack", PITCH),
    rule("angleOfSideslip", SIDESLIP),
    rule("elevatorDeflection", FLAP),
    rule("FlapDeflection", FLAP),
    rule("aileronDeflection", convention(LEFT_ROLL, RIGHT_ROLL)),
    rule("rudderDeflection", RUDDER),
    rule("geLatitude", convention("north n", "south s")),
    rule("geLongitude", convention("east e", "west w")),
];

/// Words that name no direction.
const FILLER_WORDS: [&str; 11] = [
    "pos",
    "positive",
    "is",
    "aircraft",
    "the",
    "to",
    "incr",
    "increase",
    "increasing",
    "na",
    "none",
];

fn convention_of(standard_name: &str) -> Option<&'static Convention> {
    // A moment of inertia has an axis in its name, and no direction.
    if standard_name.contains("Inertia") {
        return None;
    }
    RULES.iter().find(|rule| standard_name.ends_with(rule.ending)).map(|rule| &rule.convention)
}

/// The word of a list that a message suggests.
fn suggestion(words: &str) -> String {
    words.split(' ').next().unwrap_or_default().to_uppercase()
}

/// 1 if a variable with this `sign` is positive the way that `standard_name` is, and -1 if it is
/// positive the other way. The error is the rest of a sentence that starts with the name.
pub(super) fn direction(standard_name: &str, sign: &str, axis_system: &str) -> Result<f64, String> {
    let says_body = |text: &str| text.to_lowercase().contains("body");
    if says_body(standard_name) && !axis_system.is_empty() && !says_body(axis_system) {
        let axis_system = axis_system.escape_debug();
        return Err(format!("is in body axes, and its `axisSystem` is `{axis_system}`"));
    }
    let Some(convention) = convention_of(standard_name) else { return Ok(1.0) };

    let text = sign.to_lowercase().replace("n/a", "");
    // "+up/-down" says the same thing twice.
    let first_half = text.split("/-").next().unwrap_or_default();
    let words = first_half.split(|character: char| !character.is_alphanumeric());
    let direction: String = words.filter(|word| !FILLER_WORDS.contains(word)).collect();
    let polarity = if first_half.starts_with('-') { -1.0 } else { 1.0 };
    let is_among = |list: &str| list.split(' ').any(|word| word == direction);
    if direction.is_empty() {
        Ok(1.0)
    } else if is_among(convention.standard) {
        Ok(polarity)
    } else if is_among(convention.opposite) {
        Ok(-polarity)
    } else {
        Err(format!(
            "has the `sign` `{}`, which is not understood; write `{}` or `{}`",
            sign.escape_debug(),
            suggestion(convention.standard),
            suggestion(convention.opposite)
        ))
    }
}
