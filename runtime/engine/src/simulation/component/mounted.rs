//! A component on its entity. The loop calls it through here, so that a panic is contained.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ironbird_world::Text;
use ironbird_world::message::ComponentFailed;
use ironbird_world::pattern::matches;

use super::Component;
use super::context::Context;
use super::setup::Setup;
use crate::timing::stopwatch::{Activity, FramePart};

/// A component, with what it asked for in its [`Setup`].
pub(crate) struct MountedComponent {
    type_name: Text<48>,
    frame_part: FramePart,
    subscriptions: Vec<String>,
    terrain_reach_m: f64,
    pub(crate) observes_others: bool,
    component: Box<dyn Component>,
    /// Whether the component has panicked. It is then not called again until this is cleared.
    pub(crate) has_failed: bool,
}

impl MountedComponent {
    pub(crate) fn new(
        type_name: &str,
        frame_part: FramePart,
        component: Box<dyn Component>,
        setup: Setup<'_>,
    ) -> Self {
        Self {
            type_name: Text::clipped(type_name),
            frame_part,
            subscriptions: setup.subscriptions,
            terrain_reach_m: setup.terrain_reach_m,
            observes_others: setup.observes_others,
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
