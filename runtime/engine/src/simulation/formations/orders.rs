//! A formation across nodes: the hub sends each follower's orders, and the follower's node obeys them.
//! An order is the whole of what a node needs, so one that is lost costs nothing.

use glam::DQuat;
use ironbird_flight::formation::Transition;
use ironbird_world::message::{FormationOrder, Outcome};
use ironbird_world::reckoning::Kinematics;

use super::config::SPACINGS_M;
use super::member::EntityMember;
use super::state::{FormationHandles, FormationSlot, FormationState, StoredPattern};
use crate::simulation::incoming::{Reply, refuse};
use crate::simulation::outbox::Outbox;

pub(super) const ORDER_RATE_HZ: u32 = 20;
/// Every length and duration in an order must be below this.
const MAX_MAGNITUDE: f64 = 1e6;

/// On the hub: sends an order for each member that a node flies.
pub(super) fn send_orders(
    members: &[EntityMember],
    state: &FormationState,
    slots: &[FormationSlot],
    time_s: f64,
    outbox: &mut Outbox,
) {
    let anchor = state.anchor();
    let transition = state.transition;
    for (member, slot) in members.iter().zip(slots).filter(|(member, _)| member.is_ordered) {
        outbox.send(&FormationOrder {
            entity: member.id,
            pattern: state.flown_pattern.index as u32,
            spacing_m: state.flown_pattern.spacing_m,
            radius_m: state.radius_m,
            from_m: slot.from_m,
            to_m: slot.to_m,
            bow_m: transition.bow_m,
            swell: transition.swell,
            duration_s: transition.duration_s,
            elapsed_s: time_s - transition.start_s,
            lights: state.lights(),
            colour: state.colour(),
            position_ecef_m: anchor.position_ecef_m,
            velocity_ecef_mps: anchor.velocity_ecef_mps,
            acceleration_ecef_mps2: anchor.acceleration_ecef_mps2,
            attitude_rad: anchor.ecef_from_body.to_scaled_axis(),
            rates_radps: anchor.body_rates_radps,
        });
    }
}

/// On a node: takes the hub's order for the member with this index. `values` are the simulation's own.
pub(super) fn obey_order(
    order: &FormationOrder,
    member_index: usize,
    handles: FormationHandles,
    values: &mut [f64],
    time_s: f64,
) -> Reply {
    let anchor = Kinematics {
        position_ecef_m: order.position_ecef_m,
        velocity_ecef_mps: order.velocity_ecef_mps,
        acceleration_ecef_mps2: order.acceleration_ecef_mps2,
        ecef_from_body: DQuat::from_scaled_axis(order.attitude_rad),
        body_rates_radps: order.rates_radps,
    };
    let magnitudes = [
        order.from_m.length(),
        order.to_m.length(),
        order.bow_m.length(),
        order.swell,
        order.duration_s,
        order.radius_m,
    ];
    let is_in_range = magnitudes.iter().all(|magnitude| (0.0..MAX_MAGNITUDE).contains(magnitude))
        && SPACINGS_M.contains(&order.spacing_m);
    if !is_in_range || !anchor.is_plausible() {
        return refuse(Outcome::OutOfRange);
    }

    let slot = &mut handles.slots.get_mut(values)[member_index];
    let is_same_transition = slot.from_m == order.from_m && slot.to_m == order.to_m;
    slot.from_m = order.from_m;
    slot.to_m = order.to_m;

    let state = handles.state.get_mut(values);
    let mut start_s = time_s - order.elapsed_s;
    if is_same_transition {
        // Among the orders for one transition, the earliest start is from the one that was delayed least.
        start_s = start_s.min(state.transition.start_s);
    }
    state.transition = Transition {
        start_s,
        duration_s: order.duration_s,
        bow_m: order.bow_m,
        swell: order.swell,
    };
    state.flown_pattern = StoredPattern { index: order.pattern.into(), spacing_m: order.spacing_m };
    state.set_wanted_pattern(state.flown_pattern);
    state.radius_m = order.radius_m;
    state.hub_anchor = anchor.to_array();
    // A time of 0 would mean that no order has come.
    state.hub_order_time_s = time_s.max(f64::MIN_POSITIVE);
    state.set_lights(order.lights, order.colour);
    Ok(Outcome::Tracked)
}
