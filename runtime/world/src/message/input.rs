//! The built-in messages that drive properties: from people, levers and switches.

use super::builtin::builtin;
use crate::entity::EntityId;
use crate::property::{PropertyInfo, PropertyName};
use crate::role::RoleName;
use crate::text::Text;

builtin! {
    /// Sets a property, and takes it from whichever device held it.
    pub struct SetProperty = "property.set" {
        /// The entity that has the property, or `sim`.
        entity: EntityId,
        /// The property's path below the entity.
        property: PropertyName,
        /// The new value. A switch takes 0 or 1.
        value: f64,
    }

    /// A lever, key or button has moved. The message drives the property `group.function`. If there
    /// is no such property, it is passed on to other clients.
    pub struct Joystick = "system.input.joystick" {
        /// The entity that the input is for, or `sim`.
        entity: EntityId,
        /// The function group, such as `controls`. It is empty for a property whose path has one
        /// level.
        group: PropertyName,
        /// The function, such as `roll`.
        function: PropertyName,
        /// The position, target, rate or step, as `motion` says.
        value: f64,
        /// Whether the control is only being held. A repeat takes no control and flips nothing.
        repeat: Option<bool>,
        /// The sender's crew role. The default is `pilot`.
        role: Option<RoleName>,
        /// A number that tells the devices of one client apart.
        device: Option<u16>,
        /// A number that tells the levers and buttons of one device apart.
        control: Option<u16>,
        /// How the value acts on the property. The default is `position`.
        motion: Option<Motion>,
        /// The value that the property takes if the device is lost while it has the control.
        safe: Option<f64>,
        /// Whether the control stays where it is put, and so must agree with the simulation.
        latched: Option<bool>,
        /// Whether a step goes round from one end of the range to the other.
        wrap: Option<bool>,
        /// How many times a second a step is repeated. The repeats begin after a pause, and end
        /// when a step of 0 comes.
        repeat_hz: Option<f64>,
        /// The size of one click, if the step is made of an encoder's clicks. With `wrap`, a click
        /// past the highest value goes to the lowest value. A step with no `click` is simply added.
        click: Option<f64>,
        /// Whether clicks land on whole multiples of their size.
        snap: Option<bool>,
    }

    /// The sender has levers or switches that it has not yet read, or has now read them all.
    pub struct DeviceAwaited = "system.input.awaited" {
        /// Whether some levers or switches are still unread.
        awaited: bool,
    }

    /// A physical lever or switch differs from the simulation, or has come to agree with it.
    pub struct Disagreement = "cockpit.disagreement" {
        /// The entity that has the property, or `sim`.
        entity: EntityId,
        /// The property's path below the entity.
        property: PropertyName,
        /// The slot of the client that reads the device.
        seat: u8,
        /// The number of the device, among those of that client.
        device: u16,
        /// The number of the control, among those of that device.
        control: u16,
        /// The position of the physical control.
        position: f64,
        /// The property's value in the simulation. It is absent once the two agree.
        wanted: Option<f64>,
        /// Whether the simulation waits for the control to be moved. Otherwise the property has
        /// taken the control's position.
        waiting: bool,
    }

    /// A device has gone, so the controls that it held go to their safe values.
    pub struct DeviceLost = "system.input.lost" {
        /// The number of the device, among those of the sender.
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
