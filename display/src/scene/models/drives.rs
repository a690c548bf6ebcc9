//! Which property turns which node of a model.

use glam::DVec3;

use crate::config::{ModelConfig, NodeConfig};

/// Degrees a second, for a propeller or a rotor whose engine is running.
const SPIN_RATE_DPS: f64 = 2300.0;

/// Gives the drive of a node: the one in its type's `[model.nodes]`, or else the one for its name.
pub(super) fn node_drive(config: &ModelConfig, node: &str) -> Option<NodeConfig> {
    match config.nodes.get(node) {
        Some(drive) => Some(drive.clone()),
        None => conventional_drive(node),
    }
}

/// A node with one of these names moves in any model that has it. The axes are the node's own.
pub(super) fn conventional_drive(node: &str) -> Option<NodeConfig> {
    let drive = match node {
        "aileron_left" => deflection("surfaces.aileron_deg", DVec3::X, 1.0),
        "aileron_right" => deflection("surfaces.aileron_deg", DVec3::X, -1.0),
        "elevator" => deflection("surfaces.elevator_deg", DVec3::X, -1.0),
        "rudder" => deflection("surfaces.rudder_deg", DVec3::Y, -1.0),
        "flap_left" | "flap_right" => deflection("surfaces.flaps_deg", DVec3::X, -1.0),
        "steering" => deflection("gear.steering_deg", DVec3::Y, -1.0),
        "gear_nose" => retraction(DVec3::X, -95.0),
        "gear_left" => retraction(DVec3::Z, 90.0),
        "gear_right" => retraction(DVec3::Z, -90.0),
        "propeller" => spin(DVec3::Z, SPIN_RATE_DPS),
        "propeller_left" => spin_with("engine.left.running"),
        "propeller_right" => spin_with("engine.right.running"),
        "rotor_1" | "rotor_3" => spin(DVec3::Y, SPIN_RATE_DPS),
        "rotor_2" | "rotor_4" => spin(DVec3::Y, -SPIN_RATE_DPS),
        _ => return None,
    };
    Some(drive)
}

fn deflection(property: &str, axis: DVec3, gain: f64) -> NodeConfig {
    NodeConfig { from: property.into(), axis: axis.into(), gain, zero: 0.0, spin: false }
}

/// A model at rest has its gear down, which is an extension of 1.
fn retraction(axis: DVec3, travel_deg: f64) -> NodeConfig {
    NodeConfig { zero: 1.0, ..deflection("gear.extension", axis, travel_deg) }
}

fn spin(axis: DVec3, rate_dps: f64) -> NodeConfig {
    NodeConfig { spin: true, ..deflection("engine.running", axis, rate_dps) }
}

/// The propeller of one of several engines.
fn spin_with(running: &str) -> NodeConfig {
    NodeConfig { from: running.into(), ..spin(DVec3::Z, SPIN_RATE_DPS) }
}
