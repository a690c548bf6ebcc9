//! The keys for the switches that start and stop an engine.

use ironbird_bus::Client;
use ironbird_world::entity::EntityId;
use winit::keyboard::KeyCode;

/// One key turns all of these on, or off.
const MASTERS: [&str; 3] = ["switches.master", "switches.alternator", "switches.avionics"];
const SELECTOR: &str = "switches.fuel_selector";
const PUMP: &str = "switches.fuel_pump";
const MAGNETOS: &str = "switches.magnetos";
const STARTER: &str = "switches.starter";
const BOTH_MAGNETOS: f64 = 3.0;

/// Where a switch stands, and its last position.
struct Switch {
    position: f64,
    last: f64,
}

fn find(client: &mut Client, entity: EntityId, name: &str) -> Option<Switch> {
    let directory = client.directory().ok()?;
    let property = directory.of(entity, name)?;
    let position = client.frame().ok()?.value(property);
    client.let_go();
    Some(Switch { position: position?, last: property.info.max })
}

/// The switches that `key` sets as it is pressed or released, each with its new position.
pub(super) fn settings(
    client: &mut Client,
    entity: EntityId,
    key: KeyCode,
    is_pressed: bool,
) -> Vec<(&'static str, f64)> {
    let names: &[&'static str] = match (key, is_pressed) {
        (KeyCode::Digit5, true) => &MASTERS,
        (KeyCode::Digit6, true) => &[SELECTOR],
        (KeyCode::Digit7, true) => &[PUMP],
        (KeyCode::Digit8 | KeyCode::Digit9, true) => &[MAGNETOS],
        (KeyCode::Digit9, false) => &[STARTER],
        _ => return Vec::new(),
    };
    let Some(Switch { position, last }) = find(client, entity, names[0]) else { return Vec::new() };
    let new_position = match (key, is_pressed) {
        (KeyCode::Digit8, _) => (position - 1.0).max(0.0),
        // As on the real switch, the position after both magnetos is sprung.
        (KeyCode::Digit9, true) if position >= BOTH_MAGNETOS => return vec![(STARTER, 1.0)],
        (KeyCode::Digit9, false) => 0.0,
        _ if position >= last => 0.0,
        _ => position + 1.0,
    };
    names.iter().map(|&name| (name, new_position)).collect()
}
