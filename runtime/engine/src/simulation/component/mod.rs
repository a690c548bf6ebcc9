//! Components: code that runs inside the frame, on one entity.

pub(crate) mod context;
pub(crate) mod mounted;
pub(crate) mod others;
pub(crate) mod setup;

use context::Context;
use ironbird_world::message::{Handling, Packet};
use others::Others;

/// A controller, an actuator or a sensor. An entity's components run in the order of their list.
///
/// A component keeps the loop's rules: it does not allocate, wait, or touch a clock or a device. One
/// that panics is reported and is not run again until a reset, and the flight goes on.
pub trait Component: Send {
    /// Runs once a frame, after the controls have moved, unless the simulation is frozen.
    fn step(&mut self, context: &mut Context<'_>) {
        context.is_hook_empty = true;
    }

    /// Runs before each step of the dynamics. A frame of over 10 ms has several steps.
    fn control(&mut self, context: &mut Context<'_>) {
        context.is_hook_empty = true;
    }

    /// Runs after each step of the dynamics, and after the entity has been put elsewhere.
    fn sense(&mut self, context: &mut Context<'_>) {
        context.is_hook_empty = true;
    }

    /// Runs while the entity is being trimmed or placed. The component should write what it would
    /// after a long time with its present inputs. By default this calls [`Self::sense`].
    fn settle(&mut self, context: &mut Context<'_>) {
        self.sense(context);
    }

    /// Runs once a frame, after every entity has moved, unless the simulation is frozen. It runs only
    /// for a component that has called [`Setup::observe_others`](crate::Setup::observe_others).
    fn observe(&mut self, _context: &mut Context<'_>, _others: &Others<'_>) {}

    /// Runs for each message that the component has subscribed to, before the loop itself acts on it.
    fn handle(&mut self, _packet: &Packet<'_>, _context: &mut Context<'_>) -> Handling {
        Handling::Ignored
    }

    /// Runs when the simulation is reset, when a snapshot is restored, and when the component's
    /// entity is created from a pool. Properties and [`Memory`](crate::Memory) go back by themselves.
    fn reset(&mut self) {}

    /// Runs just before a reset or a user's restore replaces the entity's values. A component that has
    /// told clients of its state can take that back here.
    fn before_jump(&mut self, _context: &mut Context<'_>) {}

    /// Runs once a user's restore has replaced the entity's values, so that a component can tell
    /// clients of its new state.
    fn after_restore(&mut self, _context: &mut Context<'_>) {}
}
