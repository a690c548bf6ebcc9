//! One swarm, as its thread has it: the drones, their changes of pattern, and the watch on them.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3, Vec3};
use ironbird_flight::Weather;
use ironbird_flight::formation::{
    Agility, Change, Law, Local, Pattern, Patterns, Steering, assign_many, radius_m,
};
use ironbird_flight::safety::{Clearance, Limits, Measure, Worst};
use ironbird_flight::swarm::{Census, LocalGround, Moment, Orders, STEP_S, Swarm};
use ironbird_world::Text;
use ironbird_world::show::Show;
use ironbird_world::swarm::{Drone, GroupName, SwarmInfo};
use ironbird_world::wgs84::Vertical;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::errand::{Errand, Haste};
use super::watch::Watch;
use crate::simulation::formations::{Crash, FlightLog, Helm, Tracking};

/// A change of pattern begins this many steps after it is asked for, and one more for each so many
/// drones. That is some five times what planning it takes.
const PLANNING_STEPS: usize = 20;
const DRONES_PER_PLANNING_STEP: usize = 400;

/// The report counts the crashes after this many, and does not list them.
const MAX_CRASHES: usize = 500_000;

/// What it flies.
pub(in crate::simulation) enum Repertoire {
    Patterns(Arc<(Patterns, Agility)>),
    Show {
        show: Arc<Show>,
        bearing_deg: f64,
        /// The corners of the box that it is in.
        bounds_m: [Vec3; 2],
    },
}

/// The loop's side of it, as that was when a job was posted.
pub(super) struct Brief {
    pub(super) helm: Helm,
    pub(super) steerings: Vec<Steering>,
}

/// What it keeps besides its arrays.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Books {
    origin_ecef_m: DVec3,
    change: Change,
    /// The number and the spacing of the pattern that it has gone to, and of the last that was planned.
    flown: [f64; 2],
    planned: [f64; 2],
    /// The step at which that plan is taken; 0 once it has been.
    plan_due: u64,
    radius_m: f64,
    error_m: f64,
    saturated: f64,
    tracking: Tracking,
    worst: [Worst; Measure::ALL.len()],
}

/// The offsets to go to, the way there, and the pattern's radius in metres.
type Plan = (Vec<Vec3>, Change, f64);

pub(in crate::simulation) struct Flock {
    name: GroupName,
    pub(super) swarm: Swarm,
    repertoire: Repertoire,
    geoid_height_m: f64,
    books: Books,
    /// Before and after the last change.
    offsets_m: [Vec<Vec3>; 2],
    plan: Option<Errand<Option<Plan>>>,
    watch: Watch,
    census: Census,
    pub(super) log: FlightLog,
    /// For each drone, whether its crash is known.
    is_wreck: Vec<bool>,
}

fn pattern([number, spacing_m]: [f64; 2]) -> Pattern {
    Pattern { number: number as usize, spacing_m }
}

impl Flock {
    pub(in crate::simulation) fn new(
        name: GroupName,
        swarm: Swarm,
        repertoire: Repertoire,
        limits: Limits,
        ground: LocalGround,
        geoid_height_m: f64,
    ) -> Self {
        let (count, places) = match &repertoire {
            Repertoire::Patterns(own) => (own.0.count(), own.0.count()),
            Repertoire::Show { show, .. } => (show.tracks.len(), 0),
        };
        Self {
            log: FlightLog::new(limits.clone(), count),
            is_wreck: vec![false; count],
            name,
            swarm,
            repertoire,
            geoid_height_m,
            books: Books::default(),
            offsets_m: [(); 2].map(|()| vec![Vec3::ZERO; places]),
            plan: None,
            watch: Watch::new(limits, count, ground),
            census: Census::default(),
        }
    }

    pub(super) fn count(&self) -> usize {
        self.watch.survey.broken.len()
    }

    /// The anchor in `brief` is that of `now_s`.
    fn moment<'a>(
        &self,
        Brief { helm, steerings }: &'a Brief,
        weather: &Weather,
        step: u64,
        now_s: f64,
    ) -> Moment<'a> {
        let (time_s, Books { origin_ecef_m, change, radius_m, .. }) =
            (step as f64 * STEP_S, self.books);
        let (anchor, local) = (helm.anchor().after(time_s - now_s), Local::at(origin_ecef_m));
        let leader = local.aim_of(&anchor);
        let top_m = match &self.repertoire {
            // So that a wide, flat swarm is not taken for a tall one.
            Repertoire::Patterns(_) => radius_m.min(-leader.position_m.z) - leader.position_m.z,
            Repertoire::Show { bounds_m: [low_m, _], .. } => -f64::from(low_m.z),
        };
        let ground_msl_m = Vertical::through(origin_ecef_m).altitude_m - self.geoid_height_m;
        let (placing, share) =
            (change.placing(time_s, &anchor, &local), change.progress(time_s)[0]);
        Moment {
            time_s,
            breeze: self.swarm.airframe().breeze(weather, [ground_msl_m, top_m], step),
            heading_rad: local.heading_rad(&anchor),
            orders: Orders { placing, share, palette: helm.palette(time_s), leader, steerings },
        }
    }

    /// Puts every drone in its place, at step 0.
    pub(super) fn restart(&mut self, brief: &Brief, weather: &Weather, now_s: f64) {
        let (flown, [from_m, to_m]) = (brief.helm.flown, &mut self.offsets_m);
        if let Repertoire::Patterns(own) = &self.repertoire {
            own.0.lay_out(pattern(flown), to_m);
            from_m.clone_from(to_m);
            self.swarm.set_places(from_m, to_m);
        }
        self.books = Books {
            origin_ecef_m: brief.helm.origin_ecef_m,
            flown,
            planned: flown,
            radius_m: radius_m(to_m),
            ..Books::default()
        };
        self.plan = None;
        self.watch.ground = self.watch.ground.around(self.books.origin_ecef_m);
        let moment = self.moment(brief, weather, 0, now_s);
        // The ground under each can be found only once they are in their places.
        self.swarm.set_grounds(std::iter::repeat_n(f32::MAX, self.count()));
        for _ in 0..2 {
            self.swarm.start(&moment);
            self.watch.restart(&mut self.swarm);
        }
        self.begin_flight(&brief.helm);
    }

    /// After a restart or a restore.
    fn begin_flight(&mut self, helm: &Helm) {
        if let Some(law) = &mut self.swarm.law {
            law.set_failed(helm.guidance_failed != 0.0);
        }
        self.is_wreck.fill(false);
        self.census.crashed = 0;
        for (index, _) in self.swarm.wrecks() {
            self.is_wreck[index] = true;
        }
    }

    /// Puts all that it has flown by `step` in its log.
    pub(super) fn close_flight(&mut self, step: u64) {
        let survey = self.watch.whole_survey(&self.swarm, step);
        self.log.survey.absorb(&survey);
    }

    fn log_crashes(&mut self, time_s: f64) {
        let ecef_from_ned = Local::at(self.books.origin_ecef_m).ned_from_ecef.inverse();
        for (member, position_m) in self.swarm.wrecks() {
            if !std::mem::replace(&mut self.is_wreck[member], true) {
                let name = Text::formatted(format_args!("{}-{}", self.name, member + 1));
                let position_ecef_m =
                    self.books.origin_ecef_m + ecef_from_ned * position_m.as_dvec3();
                self.log.add_crash(Crash::new(member, name, time_s, position_ecef_m), MAX_CRASHES);
            }
        }
    }

    /// Where each drone is, in Earth-centred axes.
    pub(super) fn positions_ecef_m(&self) -> impl Iterator<Item = DVec3> {
        let origin_ecef_m = self.books.origin_ecef_m;
        let ecef_from_ned = DMat3::from_quat(Local::at(origin_ecef_m).ned_from_ecef.inverse());
        self.swarm
            .positions_m()
            .map(move |position_m| origin_ecef_m + ecef_from_ned * position_m.as_dvec3())
    }

    /// How near its own closest pair has been.
    pub(super) fn closest_m(&self) -> f64 {
        self.watch.survey.worst[Measure::Separation as usize].value
    }

    pub(super) fn span_steps(&self) -> u64 {
        self.watch.span_steps()
    }

    /// How its show lies to the ground up to `until_s`, if it flies one.
    pub(super) fn clearance(&self, until_s: f64) -> Option<Clearance> {
        let Repertoire::Show { show, bearing_deg, .. } = &self.repertoire else { return None };
        Some(Clearance::of(show, *bearing_deg, &self.watch.ground, until_s))
    }

    fn start_planning(&mut self) {
        let Repertoire::Patterns(own) = &self.repertoire else { return };
        let (own, from_m, [old, new]) = (
            own.clone(),
            self.offsets_m[1].clone(),
            [self.books.flown, self.books.planned].map(pattern),
        );
        self.plan = Some(Errand::start(from_m.len(), Haste::Leisurely, move || {
            let ((patterns, agility), mut to_m) = (&*own, from_m.clone());
            let gap_m = patterns.gap_m(old).min(patterns.gap_m(new));
            patterns.lay_out(new, &mut to_m);
            assign_many(&from_m, &mut to_m, gap_m);
            let (change, reach_m) = (
                Change::plan(&from_m, &to_m, patterns.is_led().then_some(gap_m), agility)?,
                radius_m(&from_m).max(radius_m(&to_m)),
            );
            Some((to_m, change, reach_m))
        }));
    }

    fn change_pattern(&mut self, helm: &Helm, step: u64) {
        let (time_s, wanted, count, books) =
            (step as f64 * STEP_S, [helm.pattern, helm.spacing_m], self.count(), &mut self.books);
        if let Some(plan) = self.plan.take_if(|_| step >= books.plan_due) {
            books.plan_due = 0;
            if let Some((to_m, change, radius_m)) = plan.finish() {
                (books.change, books.flown, books.radius_m) =
                    (Change { began_s: time_s, ..change }, books.planned, radius_m);
                self.offsets_m = [std::mem::take(&mut self.offsets_m[1]), to_m];
                self.swarm.set_places(&self.offsets_m[0], &self.offsets_m[1]);
            }
        } else if wanted != books.planned
            && self.plan.is_none()
            && books.change.is_over(time_s)
            && !self.offsets_m[1].is_empty()
        {
            (books.planned, books.plan_due) =
                (wanted, step + (PLANNING_STEPS + count / DRONES_PER_PLANNING_STEP) as u64);
            self.start_planning();
        }
    }

    /// Flies the step that starts at `step`, and writes the `records` if it is given any.
    pub(super) fn step(
        &mut self,
        brief: &Brief,
        weather: &Weather,
        (step, now_s): (u64, f64),
        mut records: Option<&mut [Drone]>,
    ) {
        self.change_pattern(&brief.helm, step);
        let (moment, is_shown) = (self.moment(brief, weather, step, now_s), records.is_some());
        let (keeping, census) = self.swarm.step(&moment, records.as_deref_mut());
        let (counts, books) = ([self.count(), keeping.saturated as usize], &mut self.books);
        let (time_s, worst) = (moment.time_s, keeping.worst as usize);
        books.tracking.add(time_s, (worst, keeping.error_m), keeping.squared_error_m2, counts);
        let excess_m =
            self.log.steering_allowance.excess_m(keeping.error_m, &brief.steerings, time_s);
        self.log.tracking.add(time_s, (worst, excess_m), keeping.squared_error_m2, counts);
        let has_new_wrecks = is_shown && census.crashed != self.census.crashed;
        (books.error_m, books.saturated) = (keeping.error_m, keeping.saturated.into());
        self.census = if is_shown { census } else { self.census };

        let (old_m, new_m) = (books.origin_ecef_m, brief.helm.origin_ecef_m);
        self.watch.follow(&mut self.swarm, step + 1, || {
            books.origin_ecef_m = new_m;
            if old_m == new_m {
                return None;
            }
            let [old, new] = [old_m, new_m].map(Local::at);
            let new_from_old = DAffine3::from_rotation_translation(
                new.ned_from_ecef * old.ned_from_ecef.inverse(),
                new.ned_from_ecef * (old_m - new_m),
            );
            Some((new_m, new_from_old))
        });
        if has_new_wrecks {
            self.log_crashes((step + 1) as f64 * STEP_S);
        }
        if is_shown {
            self.log.tracking.note_condition(self.census.battery, self.census.strained.into());
        }
        if let Some(records) = records.filter(|_| self.books.origin_ecef_m != old_m) {
            self.publish(records);
        }
    }

    pub(super) fn publish(&mut self, records: &mut [Drone]) {
        self.census = self.swarm.publish(records);
    }

    /// Of the records that were last written.
    pub(super) fn hash(&self) -> u64 {
        self.census.hash
    }

    pub(super) fn info(&self, first: usize, time_s: f64) -> SwarmInfo {
        let [low_m, high_m] = match &self.repertoire {
            Repertoire::Patterns(_) => self.census.bounds_m,
            Repertoire::Show { bounds_m, .. } => *bounds_m,
        };
        SwarmInfo {
            name: self.name,
            first: first as u32,
            count: self.count() as u32,
            time_s,
            origin_ecef_m: self.books.origin_ecef_m.into(),
            ecef_from_ned: Local::at(self.books.origin_ecef_m).ned_from_ecef.inverse().into(),
            centre_ned_m: low_m.midpoint(high_m).into(),
            radius_m: low_m.distance(high_m) / 2.0,
        }
    }

    /// Tells the loop's side what has come of it, by `step`.
    pub(super) fn debrief(&self, helm: &mut Helm, step: u64) {
        let (Books { change, flown, planned, plan_due, .. }, wanted) =
            (self.books, [helm.pattern, helm.spacing_m]);
        let is_busy = plan_due != 0 || wanted != planned || !change.is_over(step as f64 * STEP_S);
        (helm.changing, helm.refused) = (
            (is_busy && !self.offsets_m[1].is_empty()).into(),
            (plan_due == 0 && planned != flown).into(),
        );
        (helm.radius_m, helm.error_m, helm.saturated) =
            (self.books.radius_m, self.books.error_m, self.books.saturated);
        helm.guidance_failed = self.swarm.law.as_ref().is_some_and(Law::has_failed).into();
        (helm.tracking, helm.worst) = (self.books.tracking, self.watch.survey.worst);
        let Census { battery, strained, crashed, .. } = self.census;
        (helm.tracking.battery, helm.tracking.strained, helm.tracking.crashed) =
            (battery, strained.into(), crashed.into());
        helm.show_findings();
    }

    /// What a report calls each drone: a show's by its file.
    pub(super) fn names(&self) -> Vec<String> {
        let name = |index: usize| match &self.repertoire {
            Repertoire::Patterns(_) => format!("{}-{}", self.name, index + 1),
            Repertoire::Show { show, .. } => show.tracks[index].name.clone(),
        };
        (0..self.count()).map(name).collect()
    }

    /// All that a snapshot holds of it. What is being planned or watched is worked out again from this.
    pub(super) fn state(&mut self) -> [&[u8]; 7] {
        self.books.worst = self.watch.survey.worst;
        let ([from_m, to_m], Watch { survey, fixes: [before, now], .. }) =
            (&self.offsets_m, &self.watch);
        [
            self.books.as_bytes(),
            self.swarm.state(),
            from_m.as_bytes(),
            to_m.as_bytes(),
            before.as_bytes(),
            now.as_bytes(),
            &survey.broken,
        ]
    }

    /// Takes such bytes from the start of `state`, as of `step`.
    pub(super) fn restore(&mut self, state: &mut &[u8], helm: &Helm, step: u64) {
        let ([from_m, to_m], Watch { survey, fixes: [before, now], .. }) =
            (&mut self.offsets_m, &mut self.watch);
        let [before, now] = [before, now].map(|fixes| Arc::make_mut(fixes).as_mut_bytes());
        for part in [
            self.books.as_mut_bytes(),
            self.swarm.state(),
            from_m.as_mut_bytes(),
            to_m.as_mut_bytes(),
            before,
            now,
            &mut survey.broken,
        ] {
            part.copy_from_slice(
                state.split_off(..part.len()).expect("its length has been checked"),
            );
        }
        survey.worst = self.books.worst;
        self.log.tracking.keep_worst(&self.books.tracking);
        self.swarm.set_places(from_m, to_m);
        self.swarm.rewind();
        self.watch.ground = self.watch.ground.around(self.books.origin_ecef_m);
        self.watch.find_grounds(&mut self.swarm);
        self.watch.resume(step, Default::default());
        self.begin_flight(helm);
        self.plan = None;
        if self.books.plan_due != 0 {
            self.start_planning();
        }
    }
}
