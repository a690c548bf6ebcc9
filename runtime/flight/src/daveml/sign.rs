//! A variable's `sign` and `axisSystem`, against those that its standard name has.

use super::{Definition, ModelError};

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

/// By the end of a standard name. A quantity that is not here has no direction.
const CONVENTIONS: [(&str, Convention); 23] = [
    ("pilotControl_long", STICK),
    ("trimmedPilotControl_long", STICK),
    ("pilotControl_lat", ROLL),
    ("pilotControl_yaw", YAW),
    ("_X", X),
    ("_Y", Y),
    ("_Z", Z),
    ("_Roll", ROLL),
    ("_Pitch", PITCH),
    ("_Yaw", YAW),
    ("rollBodyRate", ROLL),
    ("pitchBodyRate", PITCH),
    ("yawBodyRate", YAW),
    ("OfLift", convention(ABOVE, BELOW)),
    ("OfDrag", convention(ASTERN, AHEAD)),
    ("angleOfAttack", PITCH),
    ("angleOfSideslip", SIDESLIP),
    ("elevatorDeflection", FLAP),
    ("FlapDeflection", FLAP),
    ("aileronDeflection", convention(LEFT_ROLL, RIGHT_ROLL)),
    ("rudderDeflection", RUDDER),
    ("geLatitude", convention("north n", "south s")),
    ("geLongitude", convention("east e", "west w")),
];
const HEIGHT: Convention = convention(ABOVE, BELOW);
/// Words that name no direction.
const FILLERS: [&str; 11] = [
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

fn convention_of(standard: &str) -> Option<&'static Convention> {
    match standard {
        "altitudeMsl" | "heightOfCmWrtTerrain" => Some(&HEIGHT),
        _ if standard.contains("Inertia") => None,
        _ => CONVENTIONS.iter().find(|own| standard.ends_with(own.0)).map(|own| &own.1),
    }
}

impl Definition {
    /// 1 if it is positive the way that `standard` is, and -1 if it is positive the other way.
    pub(super) fn sign_against(&self, standard: &str) -> Result<f64, ModelError> {
        let refuse = |why: String| {
            Err(ModelError { line: self.line, message: format!("`{standard}` {why}") })
        };
        let axes = self.axis_system.to_lowercase();
        if standard.to_lowercase().contains("body") && !axes.is_empty() && !axes.contains("body") {
            let axes = self.axis_system.escape_debug();
            return refuse(format!("is in body axes, and its `axisSystem` is `{axes}`"));
        }
        let Some(convention) = convention_of(standard) else { return Ok(1.0) };
        let text = self.sign.to_lowercase().replace("n/a", "");
        // "+up/-down" says the same thing twice.
        let first = text.split("/-").next().unwrap_or_default();
        let words = first.split(|c: char| !c.is_alphanumeric());
        let direction: String = words.filter(|word| !FILLERS.contains(word)).collect();
        let positive = if first.starts_with('-') { -1.0 } else { 1.0 };
        let is_among = |list: &str| list.split(' ').any(|word| word == direction);
        if direction.is_empty() {
            Ok(1.0)
        } else if is_among(convention.standard) {
            Ok(positive)
        } else if is_among(convention.opposite) {
            Ok(-positive)
        } else {
            let [standard, opposite] = [convention.standard, convention.opposite]
                .map(|list| list.split(' ').next().unwrap_or_default().to_uppercase());
            let sign = self.sign.escape_debug();
            refuse(format!(
                "has the `sign` `{sign}`, which is not understood; write `{standard}` or `{opposite}`"
            ))
        }
    }
}
