//! The built-in messages that drive properties: from people, levers and switches.

use super::builtin::builtin;
use crate::entity::EntityId;
use crate::property::{PropertyInfo, PropertyName};
use crate::role::RoleName;
use crate::text::Text;

builtin! {
    /// Sets a property, and takes it from whichever device held it.
    pub struct SetProperty = "property.set" {
        /// Whose property, or `sim`.
        entity: EntityId,
        /// The path below the entity.
        property: PropertyName,
        /// The new value; 0 or 1 for a switch.
        value: f64,
    }

    /// A lever, key or button has moved. It drives the property `group.function` if there is one.
    pub struct Joystick = "system.input.joystick" {
        /// Whose function it is, or `sim`.
        entity: EntityId,
        /// The function group, such as `controls`; empty for a property of one level.
        group: PropertyName,
        /// The function, such as `roll`.
        function: PropertyName,
        /// The position, target or rate.
        value: f64,
        /// The control is only being held. A repeat takes no control and flips nothing.
        repeat: Option<bool>,
        /// The sender's role; by default `pilot`.
        role: Option<RoleName>,
        /// Tells apart the devices of one client.
        device: Option<u16>,
        /// Tells apart the levers and buttons of one device.
        control: Option<u16>,
        /// How the value acts; by default `position`.
        motion: Option<Motion>,
        /// What the property becomes if the device is lost while it has it.
        safe: Option<f64>,
        /// A position that stays where it is put, and so must agree with the simulation.
        latched: Option<bool>,
        /// A step goes round from one end of the range to the other.
        wrap: Option<bool>,
        /// A step is repeated this often, after a pause, until a step of 0 comes.
        repeat_hz: Option<f64>,
        /// The size of one click, if a step is made of clicks. With `wrap`, the last value that
        /// clicks can reach is then followed by the first.
        click: Option<f64>,
        /// Clicks go to whole multiples of their size.
        snap: Option<bool>,
    }

    /// The sender has levers or switches that it has not yet read, or now has read them all.
    pub struct DeviceAwaited = "system.input.awaited" {
        /// Whether some are still unknown.
        awaited: bool,
    }

    /// A lever or switch is not where the simulation has its property, or now is.
    pub struct Disagreement = "cockpit.disagreement" {
        /// Whose property, or `sim`.
        entity: EntityId,
        /// The path below the entity.
        property: PropertyName,
        /// The seat of the client that has the device.
        seat: u8,
        /// Which of that client's devices.
        device: u16,
        /// Which of that device's controls.
        control: u16,
        /// Where the control stands.
        position: f64,
        /// Where the simulation has it. Absent once the two agree.
        wanted: Option<f64>,
        /// The simulation waits for it. Otherwise the control has had its way.
        waiting: bool,
    }

    /// A device has gone: the controls that it held are let go.
    pub struct DeviceLost = "system.input.lost" {
        /// Which of the sender's devices.
        device: u16,
    }
}

crate::message_enum! {
    /// How an input acts on a property.
    #[non_exhaustive]
    pub enum Motion {
        /// The value is where a lever or switch now stands.
        Position = "position",
        /// The property glides to the value: a key standing in for a stick.
        Glide = "glide",
        /// The property moves by this fraction of its range each second, until told otherwise.
        Rate = "rate",
        /// The property flips between its two ends; the value is unused.
        Toggle = "toggle",
        /// The value is added to the property: an encoder's click.
        Step = "step",
        /// The property takes the value, whatever was sent before: a button that selects it.
        Select = "select",
    }
}

impl Joystick {
    /// Makes an input to a property, from the pilot's first device.
    pub fn to(entity: EntityId, property: &PropertyInfo, motion: Motion, value: f64) -> Self {
        let (group, function) = property.group_and_function();
        Self {
            entity,
            group: Text::clipped(group),
            function: Text::clipped(function),
            value,
            repeat: None,
            role: None,
            device: None,
            control: None,
            motion: Some(motion),
            safe: None,
            latched: None,
            wrap: None,
            repeat_hz: None,
            click: None,
            snap: None,
        }
    }
}
