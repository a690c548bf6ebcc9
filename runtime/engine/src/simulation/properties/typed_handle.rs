//! Typed handles to the built-in `sim.*` properties.

use std::marker::PhantomData;

use ironbird_flight::values::{Handle, LayoutBuilder};
use ironbird_world::property::{Kind, PropertyInfo};

/// A type that a property can be read and written as. A table stores every value as an `f64`.
pub(crate) trait PropertyValue: Copy + Into<f64> {
    fn from_stored(stored: f64) -> Self;
}

impl PropertyValue for f64 {
    fn from_stored(stored: f64) -> Self {
        stored
    }
}

impl PropertyValue for bool {
    fn from_stored(stored: f64) -> Self {
        stored != 0.0
    }
}

/// One property of a table, which is read and written as a `T`.
#[derive(Clone, Copy)]
pub(crate) struct TypedHandle<T> {
    handle: Handle,
    value_type: PhantomData<T>,
}

impl<T: PropertyValue> TypedHandle<T> {
    /// Adds a property after those that have been declared so far. Frames publish them in that order.
    pub(crate) fn declare(builder: &mut LayoutBuilder, info: PropertyInfo, initial: T) -> Self {
        Self {
            handle: builder.add_built_in(info, initial.into()).handle(),
            value_type: PhantomData,
        }
    }

    /// Adds a property that a scenario's own property of the same name would hide.
    pub(crate) fn declare_hideable(
        builder: &mut LayoutBuilder,
        info: PropertyInfo,
        initial: T,
    ) -> Self {
        let output = builder.add_built_in(info, initial.into());
        builder.mark_as_system(info, output);
        Self { handle: output.handle(), value_type: PhantomData }
    }

    pub(crate) fn untyped(self) -> Handle {
        self.handle
    }
}

impl TypedHandle<bool> {
    /// Adds a switch that clients may set, and that starts off.
    pub(crate) fn declare_switch(
        builder: &mut LayoutBuilder,
        name: &str,
        description: &str,
    ) -> Self {
        Self::declare(
            builder,
            PropertyInfo::new(name, Kind::Bool, "", description).writable(0.0, 1.0),
            false,
        )
    }
}
