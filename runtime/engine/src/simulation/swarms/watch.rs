//! Watches what a swarm really flies, a span at a time. Each span's findings come in at the end of the next.

use std::sync::Arc;

use glam::DAffine3;
use ironbird_flight::safety::{Fix, Limits, Survey, Sweep};
use ironbird_flight::swarm::{STEP_S, Swarm};

use super::errand::{Errand, Haste};

/// A span is a tenth of a second, and longer for a large swarm so as to take a tenth of a core.
const LEAST_STEPS: usize = 10;
const DRONES_PER_STEP: usize = 2000;

pub(super) struct Watch {
    /// Without the last span.
    pub(super) survey: Survey,
    /// At the two ends of that.
    pub(super) fixes: [Arc<Vec<Fix>>; 2],
    errand: Option<Errand<(Survey, Sweep)>>,
}

impl Watch {
    pub(super) fn new(limits: Limits, count: usize) -> Self {
        Self {
            survey: Survey::new(limits, count),
            fixes: [(); 2].map(|()| vec![Fix::default(); count].into()),
            errand: None,
        }
    }

    fn span_steps(&self) -> u64 {
        (self.survey.broken.len() / DRONES_PER_STEP).max(LEAST_STEPS) as u64
    }

    /// From where they are now, with nothing found.
    pub(super) fn restart(&mut self, swarm: &Swarm) {
        *self = Self::new(self.survey.limits.clone(), self.survey.broken.len());
        self.fixes.iter_mut().for_each(|fixes| swarm.fixes(Arc::make_mut(fixes).as_mut_slice()));
    }

    /// Starts on the last span that had ended by `step`.
    pub(super) fn resume(&mut self, step: u64, mut sweep: Sweep) {
        let (end, span) = (step - step % self.span_steps(), self.span_steps());
        let (mut survey, fixes) = (self.survey.clone(), self.fixes.clone());
        self.errand = end.checked_sub(span).map(|start| {
            Errand::start(survey.broken.len(), Haste::Soon, move || {
                survey.watch(
                    [start, end].map(|step| step as f64 * STEP_S),
                    [&fixes[0], &fixes[1]],
                    Some(&mut sweep),
                );
                (survey, sweep)
            })
        });
    }

    /// Call it after each step, with how many there have been. `moved` has its say once no span is
    /// in hand: it may give the swarm other axes.
    pub(super) fn follow(
        &mut self,
        swarm: &mut Swarm,
        step: u64,
        moved: impl FnOnce() -> Option<DAffine3>,
    ) {
        if !step.is_multiple_of(self.span_steps()) {
            return;
        }
        let mut sweep = Sweep::default();
        self.errand.take().into_iter().for_each(|errand| (self.survey, sweep) = errand.finish());
        if let Some(new_from_old) = moved() {
            swarm.move_origin(new_from_old);
            for Fix { position_m, velocity_mps } in Arc::make_mut(&mut self.fixes[1]) {
                *position_m = new_from_old.transform_point3(position_m.as_dvec3()).as_vec3();
                *velocity_mps = new_from_old.transform_vector3(velocity_mps.as_dvec3()).as_vec3();
            }
        }
        self.fixes.swap(0, 1);
        swarm.fixes(Arc::make_mut(&mut self.fixes[1]).as_mut_slice());
        self.resume(step, sweep);
    }
}
