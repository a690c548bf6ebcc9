//! Watches what a swarm really flies, a span at a time, and finds the ground under each drone. What
//! follows from one span comes in at the end of the next.

use std::sync::Arc;

use glam::{DAffine3, DVec3};
use ironbird_flight::safety::{Fix, Limits, Survey, Sweeps};
use ironbird_flight::swarm::{LocalGround, STEP_S, Swarm};

use super::errand::{Errand, Haste};

/// A span is a tenth of a second, and longer for a large swarm so as to take a tenth of a core.
const LEAST_STEPS: usize = 10;
const DRONES_PER_STEP: usize = 2000;

pub(super) struct Watch {
    /// Without the last span.
    pub(super) survey: Survey,
    /// At the two ends of that.
    pub(super) fixes: [Arc<Vec<Fix>>; 2],
    pub(super) ground: LocalGround,
    errand: Option<Errand<Watched>>,
}

/// What follows from one span.
struct Watched {
    survey: Survey,
    sweeps: Sweeps,
    /// For the span after the next.
    grounds_m: Vec<f32>,
}

/// The ground where each drone will be in the middle of the span after the one that `fixes` begin.
/// It follows from what a snapshot holds, so the snapshot need not hold it too.
fn grounds_m(ground: &LocalGround, fixes: &[Fix], span_steps: u64) -> impl Iterator<Item = f32> {
    let ahead_s = (1.5 * span_steps as f64 * STEP_S) as f32;
    fixes
        .iter()
        .map(move |fix| ground.down_m((fix.position_m + fix.velocity_mps * ahead_s).truncate()))
}

fn seconds(steps: [u64; 2]) -> [f64; 2] {
    steps.map(|step| step as f64 * STEP_S)
}

impl Watch {
    pub(super) fn new(limits: Limits, count: usize, ground: LocalGround) -> Self {
        Self {
            survey: Survey::new(limits, count),
            fixes: [(); 2].map(|()| vec![Fix::default(); count].into()),
            ground,
            errand: None,
        }
    }

    pub(super) fn span_steps(&self) -> u64 {
        (self.survey.broken.len() / DRONES_PER_STEP).max(LEAST_STEPS) as u64
    }

    /// From where they are now, with nothing found.
    pub(super) fn restart(&mut self, swarm: &mut Swarm) {
        self.survey = Survey::new(self.survey.limits.clone(), self.survey.broken.len());
        self.errand = None;
        self.fixes.iter_mut().for_each(|fixes| swarm.fixes(Arc::make_mut(fixes).as_mut_slice()));
        self.find_grounds(swarm);
    }

    /// Gives the swarm its ground for the present span.
    pub(super) fn find_grounds(&self, swarm: &mut Swarm) {
        swarm.set_grounds(grounds_m(&self.ground, &self.fixes[0], self.span_steps()));
    }

    /// Starts on the last span that had ended by `step`.
    pub(super) fn resume(&mut self, step: u64, mut sweeps: Sweeps) {
        let span = self.span_steps();
        let end = step - step % span;
        let Some(start) = end.checked_sub(span) else {
            self.errand = None;
            return;
        };
        let mut survey = self.survey.clone();
        let fixes = self.fixes.clone();
        let ground = self.ground.clone();
        self.errand = Some(Errand::start(survey.broken.len(), Haste::Soon, move || {
            let span_s = seconds([start, end]);
            survey.watch(span_s, span_s[1] - span_s[0], [&fixes[0], &fixes[1]], Some(&mut sweeps));
            Watched { survey, sweeps, grounds_m: grounds_m(&ground, &fixes[1], span).collect() }
        }));
    }

    /// Call it after each step, with how many there have been. `moved` has its say once no span is
    /// in hand: it may give the swarm another origin, and the change of axes that goes with it.
    pub(super) fn follow(
        &mut self,
        swarm: &mut Swarm,
        step: u64,
        moved: impl FnOnce() -> Option<(DVec3, DAffine3)>,
    ) {
        if !step.is_multiple_of(self.span_steps()) {
            return;
        }
        let mut sweeps = Sweeps::default();
        let mut grounds_m = None;
        if let Some(watched) = self.errand.take().map(Errand::finish) {
            self.survey = watched.survey;
            sweeps = watched.sweeps;
            grounds_m = Some(watched.grounds_m);
        }
        if let Some((origin_ecef_m, new_from_old)) = moved() {
            swarm.move_origin(new_from_old);
            for Fix { position_m, velocity_mps } in Arc::make_mut(&mut self.fixes[1]) {
                *position_m = new_from_old.transform_point3(position_m.as_dvec3()).as_vec3();
                *velocity_mps = new_from_old.transform_vector3(velocity_mps.as_dvec3()).as_vec3();
            }
            self.ground = self.ground.around(origin_ecef_m);
            grounds_m = None;
        }

        self.fixes.swap(0, 1);
        swarm.fixes(Arc::make_mut(&mut self.fixes[1]).as_mut_slice());
        match grounds_m {
            Some(grounds_m) => swarm.set_grounds(grounds_m),
            None => self.find_grounds(swarm),
        }
        self.resume(step, sweeps);
    }

    /// All that has been flown by `step`, with the span in hand and the part of a span after it. It
    /// changes nothing that is simulated.
    pub(super) fn whole_survey(&mut self, swarm: &Swarm, step: u64) -> Survey {
        let mut watched = self.errand.take().map(Errand::finish);
        let mut survey = watched.as_ref().map_or(&self.survey, |watched| &watched.survey).clone();
        let span = self.span_steps();
        if !step.is_multiple_of(span) {
            let mut now = vec![Fix::default(); survey.broken.len()];
            swarm.fixes(&mut now);
            let mut fresh = Sweeps::default();
            let sweeps = watched.as_mut().map_or(&mut fresh, |watched| &mut watched.sweeps);
            let span_s = seconds([step - step % span, step]);
            survey.watch(span_s, span as f64 * STEP_S, [&self.fixes[1], &now], Some(sweeps));
        }
        self.errand = watched.map(Errand::Done);
        survey
    }
}
