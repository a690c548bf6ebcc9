//! A formation across nodes: the hub sends each follower's orders, and its node obeys them.

use glam::DQuat;
use ironbird_flight::formation::Change;
use ironbird_world::message::{FormationOrder, Outcome};
use ironbird_world::reckoning::Kinematics;

use super::helm::{Helm, rows};
use super::wing::{Berth, Wing};
use super::{Group, SPACINGS_M, Simulation};
use crate::simulation::outbox::Outbox;

impl Wing {
    pub(super) fn send_orders(
        &self,
        helm: &Helm,
        values: &mut [f64],
        outbox: &mut Outbox,
        time_s: f64,
    ) {
        let (anchor, Change { began_s, duration_s, bow_m, swell }) = (helm.anchor(), helm.change);
        let all = self.flyers.iter().zip(rows::<Berth>(values, self.berths, self.flyers.len()));
        for (flyer, &mut Berth { from_m, to_m, .. }) in all.filter(|own| own.0.is_ordered) {
            outbox.send(&FormationOrder {
                entity: flyer.id,
                pattern: helm.flown[0] as u32,
                spacing_m: helm.flown[1],
                radius_m: helm.radius_m,
                from_m,
                to_m,
                bow_m,
                swell,
                duration_s,
                elapsed_s: time_s - began_s,
                lights: helm.lights(),
                colour: helm.colour(),
                position_ecef_m: anchor.position_ecef_m,
                velocity_ecef_mps: anchor.velocity_ecef_mps,
                acceleration_ecef_mps2: anchor.acceleration_ecef_mps2,
                attitude_rad: anchor.ecef_from_body.to_scaled_axis(),
                rates_radps: anchor.body_rates_radps,
            });
        }
    }
}

impl Simulation {
    /// On a node. An order is the whole of what it needs, so one that is lost costs nothing.
    pub(in crate::simulation) fn obey(
        &mut self,
        order: &FormationOrder,
    ) -> Result<Outcome, Outcome> {
        let time_s = self.time_s();
        let berth = |group: &Group| {
            let wing = group.wing.as_ref().filter(|wing| wing.is_on_node)?;
            Some((
                group.slot,
                wing.berths,
                wing.flyers.iter().position(|flyer| flyer.id == order.entity)?,
            ))
        };
        let (slot, berths, index) =
            self.groups.iter().find_map(berth).ok_or(Outcome::NoSuchTarget)?;
        let &FormationOrder {
            from_m,
            to_m,
            bow_m,
            swell,
            duration_s,
            elapsed_s,
            spacing_m,
            radius_m,
            ..
        } = order;
        let anchor = Kinematics {
            position_ecef_m: order.position_ecef_m,
            velocity_ecef_mps: order.velocity_ecef_mps,
            acceleration_ecef_mps2: order.acceleration_ecef_mps2,
            ecef_from_body: DQuat::from_scaled_axis(order.attitude_rad),
            body_rates_radps: order.rates_radps,
        };
        let sizes = [from_m.length(), to_m.length(), bow_m.length(), swell, duration_s, radius_m];
        if !anchor.is_credible()
            || !sizes.iter().all(|size| (0.0..1e6).contains(size))
            || !SPACINGS_M.contains(&spacing_m)
        {
            return Err(Outcome::OutOfRange);
        }
        let berth = &mut rows::<Berth>(&mut self.board.values, berths, index + 1)[index];
        let is_new = [berth.from_m, berth.to_m] != [from_m, to_m];
        (berth.from_m, berth.to_m) = (from_m, to_m);
        let helm = Helm::of_mut(&mut self.board.values, slot);
        // Of one change, the earliest start is from the order that was delayed the least.
        let began_s = (time_s - elapsed_s).min(if is_new { f64::MAX } else { helm.change.began_s });
        helm.change = Change { began_s, duration_s, bow_m, swell };
        helm.flown = [order.pattern.into(), spacing_m];
        ([helm.pattern, helm.spacing_m], helm.radius_m) = (helm.flown, radius_m);
        (helm.ordered, helm.ordered_s) = (anchor.to_array(), time_s.max(f64::MIN_POSITIVE));
        helm.light_up(order.lights, order.colour);
        Ok(Outcome::Tracked)
    }
}
