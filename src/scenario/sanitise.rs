//! Takes out of a recording's scenario all that would act on this host merely because a file says so.
//!
//! The recording may be someone else's. Each function returns a sentence for each thing that it has
//! taken out.

use ironbird_io::CONNECTION_KINDS;
use ironbird_io::descriptor::{ReplayPolicy, SectionLayout};
use ironbird_world::message::{Message, StartRecording, StopRecording};
use toml::{Table, Value};

/// By these messages an event would write a file, or command other simulators.
const OUTWARD_MESSAGES: [&str; 4] =
    [StartRecording::NAME, StopRecording::NAME, "simulation.start", "simulation.stop"];

/// Removes the outward messages from the events, and then each event that has nothing left to do.
pub(super) fn events(scenario: &mut Table) -> Vec<String> {
    let mut omissions = Vec::new();
    let Some(Value::Table(events)) = scenario.get_mut("event") else { return omissions };
    events.retain(|event, keys| {
        let sets_properties = matches!(keys.get("set"), Some(Value::Table(set)) if !set.is_empty());
        let Some(Value::Array(messages)) = keys.get_mut("send") else { return true };
        messages.retain(|message| {
            let name = message.get("message").and_then(Value::as_str).unwrap_or_default();
            let is_outward = OUTWARD_MESSAGES.contains(&name);
            if is_outward {
                omissions.push(format!(
                    "in the recorded run, event `{event}` sent `{name}`. That is not done again"
                ));
            }
            !is_outward
        });
        sets_properties || !messages.is_empty()
    });
    omissions
}

/// Applies each kind's replay policy, so that no port is opened that only the recording names.
/// `requested` holds what the user has given with `--set`.
pub(super) fn connections(scenario: &mut Table, requested: &Table) -> Vec<String> {
    let mut omissions = Vec::new();
    for kind in CONNECTION_KINDS {
        let name = kind.section;
        let Some(keys) = scenario.get_mut(name) else { continue };
        match kind.in_replay {
            ReplayPolicy::Keep => {}
            ReplayPolicy::Remove { notice } => {
                scenario.remove(name);
                omissions.push(notice.into());
            }
            ReplayPolicy::KeepIfAddressed { address_keys } => {
                let mut filter = AddressFilter { address_keys, omissions: &mut omissions };
                let requested = requested.get(name);
                if kind.layout == SectionLayout::Labelled {
                    filter.sanitise_each(name, keys, requested);
                } else if !filter.sanitise(name, keys, requested) {
                    scenario.remove(name);
                }
            }
        }
    }
    omissions
}

struct AddressFilter<'a> {
    address_keys: &'a [&'a str],
    omissions: &'a mut Vec<String>,
}

impl AddressFilter<'_> {
    /// Sanitises each `[KIND.LABEL]`, and removes those that are not to be kept.
    fn sanitise_each(&mut self, kind: &str, sections: &mut Value, requested: Option<&Value>) {
        let Value::Table(sections) = sections else { return };
        sections.retain(|label, keys| {
            let requested = requested.and_then(|requested| requested.get(label));
            self.sanitise(&format!("{kind}.{label}"), keys, requested)
        });
    }

    /// Removes from one section each address that the user has not set. Returns whether the user has set
    /// any, and so whether the section is to be kept.
    fn sanitise(&mut self, section: &str, keys: &mut Value, requested: Option<&Value>) -> bool {
        let mut is_requested = false;
        let mut had_address = false;
        for &key in self.address_keys {
            if requested.is_some_and(|requested| requested.get(key).is_some()) {
                is_requested = true;
            } else if let Some(address) = keys.as_table_mut().and_then(|keys| keys.remove(key)) {
                had_address = true;
                let address = address.as_str().map_or(address.to_string(), String::from);
                self.omissions.push(format!(
                    "the recorded run used {address}. That is left out; to use it again, give --rig with your rig file, or --set {section}.{key}={address}"
                ));
            }
        }
        if !is_requested && !had_address {
            self.omissions.push(format!(
                "the recorded run had [{section}]. That is left out; to use it again, give --rig with your rig file, or give its address with --set"
            ));
        }
        is_requested
    }
}
