//! Takes out of a recording's scenario all that would act on this host merely because a file says so.
//! The recording may be someone else's. Each function says what it has taken out.

use ironbird_world::message::{Message, StartRecording, StopRecording};
use toml::{Table, Value};

/// The keys of a section that name a port or an address.
const ADDRESSES: [&str; 3] = ["send", "listen", "port"];

/// The messages by which an event would write a file, or command other simulators.
const OUTWARD: [&str; 4] =
    [StartRecording::NAME, StopRecording::NAME, "simulation.start", "simulation.stop"];

/// Events send none of those.
pub(super) fn events(scenario: &mut Table) -> Vec<String> {
    let mut remarks = Vec::new();
    let Some(Value::Table(events)) = scenario.get_mut("event") else { return remarks };
    events.retain(|name, keys| {
        let Some(Value::Array(messages)) = keys.get_mut("send") else { return true };
        messages.retain(|message| {
            let sent = message.get("message").and_then(Value::as_str).unwrap_or_default();
            let is_outward = OUTWARD.contains(&sent);
            if is_outward {
                remarks.push(format!("event `{name}` sent `{sent}`; that is not done again"));
            }
            !is_outward
        });
        !messages.is_empty()
            || keys.get("set").and_then(Value::as_table).is_some_and(|set| !set.is_empty())
    });
    remarks
}

/// Takes the ports and addresses out of one section. False unless the user has given it one, in `asked`.
fn keep_if_asked(
    section: &str,
    keys: &mut Value,
    asked: Option<&Value>,
    remarks: &mut Vec<String>,
) -> bool {
    let is_asked = |key: &str| asked.is_some_and(|asked| asked.get(key).is_some());
    let said = remarks.len();
    for key in ADDRESSES.into_iter().filter(|key| !is_asked(key)) {
        if let Some(address) = keys.as_table_mut().and_then(|keys| keys.remove(key)) {
            let address = address.as_str().map_or(address.to_string(), String::from);
            remarks.push(format!("the run used {address}; that is done again only with --rig, or --set {section}.{key}={address}"));
        }
    }
    let is_kept = ADDRESSES.into_iter().any(is_asked);
    if !is_kept && remarks.len() == said {
        remarks.push(format!("the run had [{section}]; that is started again only with --rig, or --set of its address"));
    }
    is_kept
}

/// No port is opened that only the recording names. `asked` is what the user has given with `--set`.
pub(super) fn rig(scenario: &mut Table, asked: &Table) -> Vec<String> {
    let mut remarks = Vec::new();
    for kind in ["dis", "head_tracker"] {
        if scenario
            .get_mut(kind)
            .is_some_and(|keys| !keep_if_asked(kind, keys, asked.get(kind), &mut remarks))
        {
            scenario.remove(kind);
        }
    }
    for kind in ["serial", "flightgear"] {
        if let Some(Value::Table(sections)) = scenario.get_mut(kind) {
            sections.retain(|label, keys| {
                let asked = asked.get(kind).and_then(|asked| asked.get(label));
                keep_if_asked(&format!("{kind}.{label}"), keys, asked, &mut remarks)
            });
        }
    }
    let whole = [
        ("cluster", "the run served a cluster; that is done again only from --rig or --set"),
        (
            "hub",
            "the run had nodes; flying on from it, their UAVs are flown here unless --rig has a [hub]",
        ),
        (
            "jsbsim",
            "the run had a JSBSim aircraft; flying on with it needs [jsbsim] from --rig or --set",
        ),
        ("connection", "the run had [connection] sections; a replay starts those only from --rig"),
    ];
    for (section, remark) in whole {
        if scenario.remove(section).is_some() {
            remarks.push(remark.into());
        }
    }
    remarks
}
