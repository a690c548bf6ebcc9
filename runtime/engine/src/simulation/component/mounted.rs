//! A component on its entity. The loop calls it through here, so that a panic is contained.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ironbird_world::Text;
use ironbird_world::message::ComponentFailed;
use ironbird_world::pattern::matches;

use super::Component;
use super::context::Context;
use super::setup::Setup;
use crate::simulation::clock::Clock;
use crate::timing::stopwatch::{Activity, FramePart};

/// How often the `step` of a slow component runs.
pub(crate) const SLOW_RATE_HZ: u32 = 50;

/// The methods of a component that run in every frame.
#[derive(Clone, Copy)]
pub(crate) enum Hook {
    Step,
    Control,
    Sense,
}

/// The length of a frame, and its place in the period of the slow components. They take one frame
/// of that period each, so that no frame has much more work than another.
#[derive(Clone, Copy)]
pub(crate) struct FrameSchedule {
    step_s: f64,
    frames_per_period: u32,
    frame_in_period: u32,
}

impl FrameSchedule {
    pub(crate) fn of(clock: &Clock) -> Self {
        let frames_per_period = clock.frames_per_period(SLOW_RATE_HZ);
        let frame_in_period = (clock.elapsed_frames() % u64::from(frames_per_period)) as u32;
        Self { step_s: clock.step_s(), frames_per_period, frame_in_period }
    }

    /// The length of this component's step, if it has one in this frame.
    pub(crate) fn step_s_of(self, component: &MountedComponent) -> Option<f64> {
        let Some(turn) = component.slow_turn else { return Some(self.step_s) };
        if turn.min(self.frames_per_period - 1) == self.frame_in_period {
            Some(self.step_s * f64::from(self.frames_per_period))
        } else {
            None
        }
    }
}

/// A component, with what it asked for in its [`Setup`].
pub(crate) struct MountedComponent {
    type_name: Text<48>,
    frame_part: FramePart,
    is_built_in: bool,
    subscriptions: Vec<String>,
    terrain_reach_m: f64,
    pub(crate) observes_others: bool,
    /// For a slow component, how many slow ones come before it in its entity's list.
    pub(crate) slow_turn: Option<u32>,
    /// For each [`Hook`], whether the component has turned out not to have it.
    lacks_hook: [bool; 3],
    component: Box<dyn Component>,
    /// Whether the component has panicked. It is then not called again until this is cleared.
    pub(crate) has_failed: bool,
}

impl MountedComponent {
    pub(crate) fn new(
        type_name: &str,
        frame_part: FramePart,
        is_built_in: bool,
        component: Box<dyn Component>,
        setup: Setup<'_>,
    ) -> Self {
        Self {
            type_name: Text::clipped(type_name),
            frame_part,
            is_built_in,
            subscriptions: setup.subscriptions,
            terrain_reach_m: setup.terrain_reach_m,
            observes_others: setup.observes_others,
            slow_turn: setup.is_slow.then_some(0),
            lacks_hook: [false; 3],
            component,
            has_failed: false,
        }
    }

    pub(crate) fn type_name(&self) -> &str {
        self.type_name.as_str()
    }

    pub(crate) fn terrain_reach_m(&self) -> f64 {
        self.terrain_reach_m
    }

    pub(crate) fn subscribes_to(&self, message_name: &str) -> bool {
        self.subscriptions.iter().any(|pattern| matches(pattern, message_name))
    }

    /// Calls one of the methods that run in every frame. Most components have only one of them, and
    /// timing an empty one would cost more than most full ones do. So an empty one is called just once.
    #[inline]
    pub(crate) fn call_hook(&mut self, hook: Hook, context: &mut Context<'_>) {
        if self.lacks_hook[hook as usize] {
            return;
        }
        context.is_hook_empty = false;
        self.call(context, |component, context| match hook {
            Hook::Step => component.step(context),
            Hook::Control => component.control(context),
            Hook::Sense => component.sense(context),
        });
        // A plug-in may wrap another component, and pass a call on to it only at times.
        self.lacks_hook[hook as usize] = context.is_hook_empty && self.is_built_in;
    }

    /// Calls the component, unless it has failed. The stopwatch is left on the component, so the
    /// caller must switch it back.
    pub(crate) fn call<T>(
        &mut self,
        context: &mut Context<'_>,
        method: impl FnOnce(&mut dyn Component, &mut Context<'_>) -> T,
    ) -> Option<T> {
        if self.has_failed {
            return None;
        }
        let entity = context.entity.id;
        context.terrain_reach_m = self.terrain_reach_m;
        context.services.stopwatch.switch_to(Activity { part: self.frame_part, entity });
        let result = catch_unwind(AssertUnwindSafe(|| method(&mut *self.component, context)));
        if result.is_err() {
            self.has_failed = true;
            context.send(&ComponentFailed { entity, component: self.type_name });
        }
        result.ok()
    }
}
