//! A formation of entities. It gives each follower its aim, which the follower's own controller flies.

use glam::{DVec3, Vec3};
use ironbird_flight::Signals;
use ironbird_flight::formation::{
    Aim, Change, Law, Local, Member, Pattern, Situation, assign_few, radius_m,
};
use ironbird_flight::safety::{Fix, Limits, Measure, Survey};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::reckoning::Kinematics;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::Group;
use super::findings::{Crash, FlightLog};
use super::helm::{Helm, rows};
use crate::simulation::entity::Entity;
use crate::simulation::outbox::Outbox;

pub(super) const WATCH_HZ: u32 = 20;
/// The report counts the crashes after this many, and does not list them.
const MAX_CRASHES: usize = 256;
const ORDER_HZ: u32 = 20;

#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub(super) time_s: f64,
    pub(super) frame: u64,
    pub(super) rate_hz: u32,
}

/// What is kept of one follower, or of the leader, among the simulation's values.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(super) struct Berth {
    pub(super) from_m: DVec3,
    pub(super) to_m: DVec3,
    /// The colour that it was last given. A user's own then stands until that changes.
    light: DVec3,
    /// Its position and velocity when last watched, if `was_seen`.
    seen: [DVec3; 2],
    was_seen: f64,
    broken: f64,
    was_saturated: f64,
}

/// An entity of the formation.
pub(super) struct Flyer {
    pub(super) id: EntityId,
    pub(super) name: String,
    /// The slots of its red, green and blue.
    pub(super) light: Option<[usize; 3]>,
    /// Of a follower's `formation.error_m`.
    pub(super) error: Option<usize>,
    /// The hub sends its node orders.
    pub(super) is_ordered: bool,
}

pub(super) struct Wing {
    /// The followers, and then any leader.
    pub(super) flyers: Vec<Flyer>,
    /// The slot of the first [`Berth`].
    pub(super) berths: usize,
    /// It plans nothing, and does as the hub orders.
    pub(super) is_on_node: bool,
    pub(super) log: FlightLog,
    law: Option<Law>,
    /// The rest is room to work in.
    survey: Survey,
    members: Vec<Member>,
    offsets_m: [Vec<Vec3>; 2],
    fixes: [Vec<Fix>; 2],
}

fn find(entities: &mut [Entity], id: EntityId) -> Option<&mut Entity> {
    let index = entities.binary_search_by_key(&id, |entity| entity.state.id).ok()?;
    Some(&mut entities[index])
}

impl Clock {
    /// The time since the last such moment, if this is one of about `rate_hz` in a second.
    pub(super) fn beat_s(self, rate_hz: u32) -> Option<f64> {
        let frames = (self.rate_hz / rate_hz).max(1);
        self.frame
            .is_multiple_of(frames.into())
            .then(|| f64::from(frames) / f64::from(self.rate_hz))
    }
}

impl Wing {
    pub(super) fn new(
        flyers: Vec<Flyer>,
        followers: usize,
        limits: Limits,
        law: Option<Law>,
        is_on_node: bool,
    ) -> Self {
        let mut log = FlightLog::new(limits.clone(), flyers.len());
        log.crashes.reserve(MAX_CRASHES);
        Self {
            log,
            berths: 0,
            is_on_node,
            law,
            survey: Survey::new(limits, flyers.len()),
            members: vec![Member::default(); followers],
            offsets_m: [(); 2].map(|()| vec![Vec3::ZERO; followers]),
            fixes: [(); 2].map(|()| vec![Fix::default(); flyers.len()]),
            flyers,
        }
    }

    pub(super) fn survey(&self) -> &Survey {
        &self.survey
    }

    /// How near its own closest pair has been.
    pub(super) fn closest_m(&self) -> f64 {
        self.log.survey.worst[Measure::Separation as usize].value
    }

    /// Where each of its entities will be in `ahead_s`. One that is gone or silent is nowhere.
    pub(super) fn positions_ecef_m(
        &self,
        entities: &[Entity],
        ahead_s: f64,
    ) -> impl Iterator<Item = DVec3> {
        self.flyers.iter().map(move |flyer| {
            let found = entities.binary_search_by_key(&flyer.id, |entity| entity.state.id);
            let entity =
                found.ok().map(|index| &entities[index]).filter(|entity| !entity.is_stale());
            entity.map_or(DVec3::NAN, |entity| {
                entity.state.position() + DVec3::from(entity.state.velocity_ecef_mps) * ahead_s
            })
        })
    }

    /// Logs it, if `wreck` is one of its entities.
    pub(super) fn note_crash(&mut self, wreck: &EntityState, time_s: f64) {
        if let Some(member) = self.flyers.iter().position(|flyer| flyer.id == wreck.id) {
            self.log
                .add_crash(Crash::new(member, wreck.name, time_s, wreck.position()), MAX_CRASHES);
        }
    }

    /// Writes each follower's aim, and the lights.
    fn guide(
        &mut self,
        helm: &mut Helm,
        values: &mut [f64],
        [slot, steerings]: [usize; 2],
        entities: &mut [Entity],
        time_s: f64,
    ) {
        if let Some(law) = &mut self.law {
            law.set_failed(helm.guidance_failed != 0.0);
        }
        let (anchor, palette) = (helm.anchor(), helm.palette(time_s));
        let local = Local::at(anchor.position_ecef_m);
        let (placing, share) =
            (helm.change.placing(time_s, &anchor, &local), helm.change.progress(time_s)[0]);
        for (index, (flyer, berth)) in self
            .flyers
            .iter()
            .zip(rows::<Berth>(values, self.berths, self.flyers.len()))
            .enumerate()
        {
            let (entity, place) = (
                find(entities, flyer.id),
                placing.aim(berth.from_m.as_vec3(), berth.to_m.as_vec3()),
            );
            let own = entity
                .as_ref()
                .map_or(place, |entity| local.aim_of(&Kinematics::of(&entity.state)));
            self.members
                .get_mut(index)
                .into_iter()
                .for_each(|member| *member = Member::new(own.position_m, own.velocity_mps, place));
            let light = palette
                .colour(berth.from_m.lerp(berth.to_m, share).y as f32)
                .as_dvec3()
                .clamp(DVec3::ZERO, DVec3::ONE);
            if let Some((entity, slots)) =
                entity.zip(flyer.light).filter(|_| light != berth.light || time_s == 0.0)
            {
                slots
                    .into_iter()
                    .zip(light.to_array())
                    .for_each(|(slot, part)| entity.board.values[slot] = part);
            }
            berth.light = light;
        }

        let (situation, steerings) = (
            Situation::new(time_s, local.aim_of(&anchor), &self.members),
            Helm::steerings(values, slot, steerings),
        );
        let (heading_deg, mut worst, mut squares_m2, mut count) =
            (local.heading_rad(&anchor).to_degrees(), (0, 0.0), 0.0, 0);
        let mut saturated = 0_u64;
        for (index, (flyer, member)) in self.flyers.iter().zip(&self.members).enumerate() {
            let Some(entity) = find(entities, flyer.id) else { continue };
            let aim = match (
                steerings.iter().find(|own| own.member == index as f64 && time_s < own.until_s),
                &mut self.law,
            ) {
                (Some(steering), _) => steering.aim(member.position_m, &placing),
                (None, Some(law)) => law.aim(index, &situation),
                (None, None) => member.place,
            };
            let mut relative = aim;
            relative.position_m -= member.position_m;
            let (error_m, is_flying) =
                (relative.position_m.length(), !entity.is_stale() && !entity.is_halted());
            flyer.error.inspect(|&slot| entity.board.values[slot] = error_m);
            let signals = Signals::of_mut(&mut entity.board.values);
            signals.aim = Aim::from_array(
                relative.to_array().map(|vector| local.ned_from_ecef.inverse() * vector),
            );
            signals.aim_heading_deg = heading_deg;
            if is_flying && signals.is_guided != 0.0 {
                worst = if error_m > worst.1 { (index, error_m) } else { worst };
                (squares_m2, count) = (squares_m2 + error_m * error_m, count + 1);
                saturated |= u64::from(signals.is_saturated != 0.0) << index;
            }
        }
        let counts = [count, saturated.count_ones() as usize];
        helm.tracking.add(time_s, worst, squares_m2, counts);
        let excess_m = self.log.steering_allowance.excess_m(worst.1, steerings, time_s);
        self.log.tracking.add(time_s, (worst.0, excess_m), squares_m2, counts);
        let berths = rows::<Berth>(values, self.berths, self.members.len());
        berths
            .iter_mut()
            .enumerate()
            .filter(|own| saturated >> own.0 & 1 != 0)
            .for_each(|own| own.1.was_saturated = 1.0);
        (helm.saturated, helm.tracking.strained) =
            (saturated.count_ones().into(), berths.iter().map(|berth| berth.was_saturated).sum());
        (helm.error_m, helm.guidance_failed) =
            (worst.1, self.law.as_ref().is_some_and(Law::has_failed).into());
    }

    /// One that has gone silent is nowhere.
    fn watch(
        &mut self,
        helm: &mut Helm,
        values: &mut [f64],
        entities: &mut [Entity],
        span_s: [f64; 2],
    ) {
        let (local, berths) = (
            Local::at(helm.anchor().position_ecef_m),
            rows::<Berth>(values, self.berths, self.flyers.len()),
        );
        let fix = |seen: Option<[DVec3; 2]>| {
            let [position_ecef_m, velocity_ecef_mps] = seen.unwrap_or([DVec3::NAN; 2]);
            let own = local.aim_of(&Kinematics {
                position_ecef_m,
                velocity_ecef_mps,
                ..Kinematics::default()
            });
            Fix { position_m: own.position_m.as_vec3(), velocity_mps: own.velocity_mps.as_vec3() }
        };
        (helm.tracking.battery, helm.tracking.crashed, self.survey.worst) = (1.0, 0.0, helm.worst);
        for (index, (flyer, berth)) in self.flyers.iter().zip(&mut *berths).enumerate() {
            let entity = find(entities, flyer.id).filter(|entity| !entity.is_stale());
            let now = entity
                .as_ref()
                .map(|own| [own.state.position(), own.state.velocity_ecef_mps.into()]);
            // One that has been put elsewhere did not fly through what lies between.
            let flew = |&[was_m, was_mps]: &[DVec3; 2]| {
                now.is_some_and(|[is_m, _]| {
                    is_m.distance(was_m + was_mps * (span_s[1] - span_s[0])) < 1.0
                })
            };
            let before = Some(berth.seen).filter(|seen| berth.was_seen != 0.0 && flew(seen));
            (self.fixes[0][index], self.fixes[1][index], self.survey.broken[index]) =
                (fix(before), fix(now), berth.broken as u8);
            (berth.seen, berth.was_seen) = (now.unwrap_or_default(), now.is_some().into());
            if let Some(Entity { vehicle: Some(vehicle), board, .. }) = entity {
                helm.tracking.battery =
                    helm.tracking.battery.min(vehicle.kind().share_left(&board.values));
                helm.tracking.crashed += Signals::of(&board.values).crashed;
            }
        }
        self.survey.watch(span_s, span_s[1] - span_s[0], [&self.fixes[0], &self.fixes[1]], None);
        self.log.survey.absorb(&self.survey);
        self.log.tracking.note_condition(helm.tracking.battery, helm.tracking.strained);
        berths
            .iter_mut()
            .zip(&self.survey.broken)
            .for_each(|(berth, &broken)| berth.broken = broken.into());
        helm.worst = self.survey.worst;
    }
}

impl Group {
    /// Sends the followers from where they were going to the pattern that is wanted. `gap_m` is how
    /// near any two of those places are.
    pub(super) fn replan(&mut self, helm: &mut Helm, values: &mut [f64], gap_m: f32, time_s: f64) {
        let (Some(wing), Some(patterns)) = (&mut self.wing, &self.patterns) else { return };
        let ([from_m, to_m], berths) =
            (&mut wing.offsets_m, rows::<Berth>(values, wing.berths, patterns.count()));
        from_m.iter_mut().zip(&*berths).for_each(|(from, berth)| *from = berth.to_m.as_vec3());
        patterns.lay_out(helm.wanted(), to_m);
        assign_few(from_m, to_m);
        let leader_gap_m = patterns.is_led().then(|| gap_m.min(patterns.gap_m(helm.wanted())));
        let change = Change::plan(from_m, to_m, leader_gap_m, &self.agility);
        helm.refused = change.is_none().into();
        let Some(change) = change else {
            [helm.pattern, helm.spacing_m] = helm.flown;
            return;
        };
        berths
            .iter_mut()
            .zip(&*to_m)
            .for_each(|(berth, to)| (berth.from_m, berth.to_m) = (berth.to_m, to.as_dvec3()));
        (helm.change, helm.flown) =
            (Change { began_s: time_s, ..change }, [helm.pattern, helm.spacing_m]);
        helm.radius_m = radius_m(from_m).max(radius_m(to_m));
    }

    /// If it is of entities, watches what they have flown since the last look. That was at the start
    /// of an earlier frame.
    pub(super) fn close_wing(&mut self, values: &mut [f64], entities: &mut [Entity], clock: Clock) {
        let (Some(wing), Some(last_frame)) = (&mut self.wing, clock.frame.checked_sub(1)) else {
            return;
        };
        let beat_frames = u64::from((clock.rate_hz / WATCH_HZ).max(1));
        let looked_s = (last_frame - last_frame % beat_frames) as f64 / f64::from(clock.rate_hz);
        let mut helm = *Helm::of(values, self.slot);
        wing.watch(&mut helm, values, entities, [looked_s, clock.time_s]);
    }

    /// One frame, if it is of entities.
    pub(super) fn keep_wing(
        &mut self,
        values: &mut [f64],
        entities: &mut [Entity],
        outbox: &mut Outbox,
        clock: Clock,
    ) {
        let Some(patterns) = self.patterns.as_ref().filter(|_| self.wing.is_some()) else { return };
        let (mut helm, time_s) = (*Helm::of(values, self.slot), clock.time_s);
        let is_settled = |helm: &Helm| helm.flown == [helm.pattern, helm.spacing_m];
        if helm.change.is_over(time_s) && !is_settled(&helm) {
            let flown = Pattern { number: helm.flown[0] as usize, spacing_m: helm.flown[1] };
            self.replan(&mut helm, values, patterns.gap_m(flown), time_s);
        }
        helm.changing = (!helm.change.is_over(time_s) || !is_settled(&helm)).into();
        let Some(wing) = &mut self.wing else { return };
        wing.guide(&mut helm, values, [self.slot, self.steerings], entities, time_s);
        if let Some(beat_s) = clock.beat_s(WATCH_HZ) {
            wing.watch(&mut helm, values, entities, [time_s - beat_s, time_s]);
        }
        if clock.beat_s(ORDER_HZ).is_some() {
            wing.send_orders(&helm, values, outbox, time_s);
        }
        helm.show_findings();
        *Helm::of_mut(values, self.slot) = helm;
    }
}
