//! One frame of the simulation, once its messages have been handled.

use std::hint::black_box;

use ironbird_flight::{Halt, Vehicle, WindSettings};
use ironbird_world::entity::Damage;
use ironbird_world::message::{EntityCrashed, EntityDiverged};
use zerocopy::IntoBytes;

use super::entity::{Entity, record};
use super::{DECLARED, Digest, FRAME, FROZEN, RESET, STEP, Simulation, Swarms, TIME_S, WIND};
use crate::stopwatch::FramePart;

impl Simulation {
    /// If `sim.reset` is set, puts the vehicles and the declared properties back as they were at
    /// the start, undoes what events have done, and starts them again.
    pub(super) fn reset_if_asked(&mut self) {
        if std::mem::take(&mut self.board.values[RESET]) == 0.0 {
            return;
        }
        self.close_findings();
        self.undo_events();
        self.board.reset(DECLARED);
        (self.next_event, self.elapsed) = (0, 0);
        self.swarms.iter_mut().for_each(Swarms::restart);
        self.update_weather();
        for index in 0..self.entities.len() {
            self.entities[index].reset(&self.world, &mut self.shared);
            if self.entities[index].vehicle.is_some() {
                self.set_damage(index, Damage::None);
            }
        }
        self.hold_for_cockpit();
        self.check_cockpit();
    }

    /// Controls, then events, then formations, then components, then each vehicle.
    pub(crate) fn step(&mut self) {
        let step_s = self.step_s();
        self.stopwatch().enter(FramePart::EVENTS);
        self.board.advance(step_s);
        self.entities.iter_mut().for_each(|entity| entity.board.advance(step_s));
        self.check_cockpit();
        let stepping = self.board.values[STEP] > 0.0;
        if stepping {
            self.board.values[STEP] -= 1.0;
            self.board.values[FROZEN] = 1.0;
        }
        if stepping || !self.is_frozen() {
            self.run_events();
            self.reset_if_asked();
        }
        // An event may have frozen it.
        if stepping || !self.is_frozen() {
            self.update_weather();
            if !self.groups.is_empty() {
                self.stopwatch().enter(FramePart::FORMATIONS);
            }
            self.lead_groups(step_s);
            self.step_components(step_s);
            self.stopwatch().enter(FramePart::DYNAMICS);
            (0..self.entities.len()).for_each(|index| self.fly(index, step_s));
            self.elapsed += 1;
            self.advance_day(step_s);
            self.set_frame(self.frame + 1);
        }
        self.entities.iter_mut().for_each(Entity::show_external);
        if self.remotes.count() > 0 {
            self.stopwatch().enter(FramePart::REMOTES);
        }
        let centre_ecef_m = self.entities.first().map(|first| first.state.position());
        self.remotes.step(centre_ecef_m.unwrap_or_default(), &mut self.shared);
        self.stopwatch().enter(FramePart::PUBLISH);
        self.count_entities();
        self.read_ahead();
        self.serve_streams();
        self.snapshots.age_upload(step_s);
        self.dispatch_own();
        if let Some(swarms) = &mut self.swarms {
            swarms.tick(&mut self.board.values, &mut self.shared.outbox);
            self.dispatch_own();
        }
    }

    pub(super) fn set_frame(&mut self, frame: u64) {
        self.frame = frame;
        self.board.values[FRAME] = frame as f64;
        self.board.values[TIME_S] = frame as f64 / f64::from(self.rate_hz);
    }

    pub(super) fn wind(&self) -> WindSettings {
        let [from_deg, speed_mps, gust_mps, turbulence_mps] =
            std::array::from_fn(|index| self.board.values[WIND + index]);
        WindSettings { from_deg, speed_mps, gust_mps, turbulence_mps }
    }

    /// Gusts go by the time since the last reset, so that a reset brings the same ones again.
    pub(super) fn update_weather(&mut self) {
        self.world.weather.update(self.wind(), self.time_s());
    }

    fn step_components(&mut self, step_s: f64) {
        let (mut place, mut next) = (0, 0);
        while let Some(entity) = self.entities.get_mut(place) {
            let id = entity.state.id;
            let (components, mut context) = entity.crew(&mut self.shared, step_s);
            let sender = components[next..].iter_mut().position(|mounted| {
                mounted.call(&mut context, |component, context| component.step(context));
                context.shared.outbox.has_undispatched()
            });
            let Some(sender) = sender else {
                (place, next) = (place + 1, 0);
                continue;
            };
            self.stopwatch().enter(FramePart::MESSAGES);
            // What it has sent may add or remove entities, its own too.
            self.dispatch_own();
            (place, next) = match self.entities.binary_search_by_key(&id, |entity| entity.state.id)
            {
                Ok(place) => (place, next + sender + 1),
                Err(following) => (following, 0),
            };
        }
    }

    /// Flies a copy of the first vehicle, and changes nothing.
    pub(crate) fn warm_up(&mut self) {
        let step_s = self.step_s().min(Vehicle::LONGEST_STEP_S);
        if let Some(Entity { state, board, vehicle: Some(vehicle), .. }) = self.entities.first_mut()
        {
            let (copy, mut state) = (&mut self.scratch[..board.values.len()], *state);
            copy.copy_from_slice(&board.values);
            vehicle.step(copy, &self.world, step_s);
            record(&mut state, copy, &self.world);
            black_box(Digest::default().with(0, state.as_bytes(), &[]));
            black_box(board.controls.iter().filter(|control| control.holder.is_some()).count());
            black_box(board.layout.properties.iter().filter(|info| info.admits(0.0)).count());
        }
    }

    fn fly(&mut self, index: usize, step_s: f64) {
        let halt = self.entities[index].fly(&self.world, &mut self.shared, step_s);
        let entity = self.entities[index].state.id;
        match halt {
            Some(Halt::Crashed) => {
                self.shared.outbox.send(&EntityCrashed { entity });
                self.set_damage(index, Damage::Destroyed);
            }
            Some(Halt::Diverged) => _ = self.shared.outbox.send(&EntityDiverged { entity }),
            None => {}
        }
    }
}
