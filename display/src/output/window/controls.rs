//! Flies by keyboard, and moves the camera. Keys are taken by their position, so they lie alike on
//! every keyboard layout.

use std::collections::HashSet;
use std::time::Duration;

use ironbird_bus::{BusName, Client, SendError};
use ironbird_world::entity::EntityId;
use ironbird_world::message::{DeviceLost, Joystick, Motion};
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::settings::{Camera, View};
use tracing::warn;
use winit::event::ElementState;
use winit::keyboard::KeyCode;

use super::switch_keys;
use crate::scene::attached_client;

/// A control that two keys move.
struct KeyAxis {
    decrease: KeyCode,
    increase: KeyCode,
    property: &'static str,
    motion: Motion,
    /// The deflection of a control that glides, or else the travel in each second.
    amount: f64,
}

impl KeyAxis {
    /// A control that glides to its stop while a key is held, and back when the key is released.
    const fn sprung(decrease: KeyCode, increase: KeyCode, property: &'static str) -> Self {
        Self { decrease, increase, property, motion: Motion::Glide, amount: 1.0 }
    }

    /// A control that moves while a key is held, and then stays where it is.
    const fn lever(
        decrease: KeyCode,
        increase: KeyCode,
        property: &'static str,
        rate_per_s: f64,
    ) -> Self {
        Self { decrease, increase, property, motion: Motion::Rate, amount: rate_per_s }
    }
}

const AXES: [KeyAxis; 9] = [
    KeyAxis::sprung(KeyCode::ArrowLeft, KeyCode::ArrowRight, "controls.roll"),
    KeyAxis::sprung(KeyCode::ArrowUp, KeyCode::ArrowDown, "controls.pitch"),
    KeyAxis::sprung(KeyCode::KeyA, KeyCode::KeyD, "controls.yaw"),
    KeyAxis::lever(KeyCode::KeyS, KeyCode::KeyW, "controls.throttle", 0.4),
    KeyAxis::lever(KeyCode::Home, KeyCode::End, "controls.pitch_trim", 0.05),
    KeyAxis::lever(KeyCode::BracketLeft, KeyCode::BracketRight, "controls.flaps", 0.5),
    KeyAxis::lever(KeyCode::KeyZ, KeyCode::KeyX, "controls.yaw_trim", 0.2),
    KeyAxis::lever(KeyCode::Digit1, KeyCode::Digit2, "controls.propeller", 0.3),
    KeyAxis::lever(KeyCode::Digit3, KeyCode::Digit4, "controls.mixture", 0.3),
];

/// Sends what the user does in a window. It has a client slot of its own, so that it never waits
/// for the render loop's client.
pub(super) struct Controls {
    bus: BusName,
    client: Option<Client>,
    held_keys: HashSet<KeyCode>,
}

impl Controls {
    pub(super) fn new(bus: BusName) -> Self {
        Self { bus, client: None, held_keys: HashSet::new() }
    }

    /// Acts on a key that was pressed or released at `read_ns`.
    pub(super) fn handle_key(&mut self, key: KeyCode, state: ElementState, read_ns: u64) {
        let has_changed = match state {
            ElementState::Pressed => self.held_keys.insert(key),
            ElementState::Released => self.held_keys.remove(&key),
        };
        if !has_changed {
            return;
        }
        send_or_warn(&mut self.client, &self.bus, |client| {
            send_key(client, &self.held_keys, key, read_ns)
        });
    }

    pub(super) fn change_camera(&mut self, change: impl FnOnce(&mut Camera)) {
        send_or_warn(&mut self.client, &self.bus, |client| {
            let mut camera = client.setting();
            change(&mut camera);
            client.write_setting(&camera)
        });
    }
}

/// Attaches if need be, and calls `send`. A failure is only logged, as the window must stay open.
fn send_or_warn(
    cache: &mut Option<Client>,
    bus: &BusName,
    send: impl FnOnce(&mut Client) -> Result<(), SendError>,
) {
    match attached_client(cache, bus) {
        Ok(client) => {
            if let Err(why) = send(client) {
                warn!("a key press did not reach the simulation: {why}");
            }
        }
        Err(why) => warn!("a key press did not reach the simulation: {why}"),
    }
}

/// Sends what follows from a change of `key`. It has been pressed if it is among the `held_keys`.
fn send_key(
    client: &mut Client,
    held_keys: &HashSet<KeyCode>,
    key: KeyCode,
    read_ns: u64,
) -> Result<(), SendError> {
    let mut camera: Camera = client.setting();
    let is_pressed = held_keys.contains(&key);
    let switch_settings = switch_keys::settings(client, camera.entity, key, is_pressed);
    let send_input = |entity: EntityId, name: &str, motion: Motion, value: f64| {
        let property = PropertyInfo::new(name, Kind::Float, "", "");
        client.send_input(&Joystick::to(entity, &property, motion, value), read_ns, Duration::ZERO)
    };

    if let Some(axis) = AXES.iter().find(|axis| axis.decrease == key || axis.increase == key) {
        let direction = f64::from(held_keys.contains(&axis.increase))
            - f64::from(held_keys.contains(&axis.decrease));
        return send_input(camera.entity, axis.property, axis.motion, direction * axis.amount);
    }
    for (name, value) in switch_settings {
        send_input(camera.entity, name, Motion::Select, value)?;
    }
    if key == KeyCode::KeyB {
        return send_input(camera.entity, "controls.brake", Motion::Glide, is_pressed.into());
    }
    if !is_pressed {
        return Ok(());
    }

    let toggle = |entity: EntityId, name: &str| send_input(entity, name, Motion::Toggle, 0.0);
    match key {
        KeyCode::Period => return toggle(camera.entity, "controls.parking_brake"),
        KeyCode::KeyG => return toggle(camera.entity, "controls.gear_down"),
        KeyCode::KeyP => return toggle(EntityId::SIM, "frozen"),
        KeyCode::KeyR => return toggle(EntityId::SIM, "reset"),
        KeyCode::KeyV => {
            camera.view = (camera.view() as u32 + 1) % View::ALL.len() as u32;
            camera.distance_m = 0.0;
        }
        KeyCode::KeyU => flip(&mut camera.hud),
        KeyCode::KeyL => flip(&mut camera.labels),
        KeyCode::KeyT => flip(&mut camera.trails),
        KeyCode::KeyF => flip(&mut camera.overlay),
        KeyCode::Tab => {
            camera.entity = next_entity(client, camera.entity);
            // Keys that are down must not stay down on the aircraft that is left behind.
            client.send(&DeviceLost { device: 0 })?;
        }
        _ => return Ok(()),
    }
    client.write_setting(&camera)
}

fn flip(switch: &mut u16) {
    *switch = u16::from(*switch == 0);
}

/// The entity that comes after `current`, or the first one after the last.
fn next_entity(client: &mut Client, current: EntityId) -> EntityId {
    let Ok(frame) = client.frame() else { return current };
    let later = frame.present_entities().find(|entity| entity.id > current);
    let next = later.or(frame.present_entities().next());
    next.map_or(current, |entity| entity.id)
}
