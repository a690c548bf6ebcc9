//! The messages that Ironbird itself sends and understands.

use glam::DVec3;

use super::{Message, MessageType};
use crate::Text;
use crate::entity::{Damage, EntityId, EntityKind, EntityName, EntityState};
use crate::property::{PropertyInfo, PropertyName};
use crate::role::RoleName;
use crate::store::{Datum, Key};

builtin! {
    types;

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

    /// The sender has left the bus or died. Whoever finds its seat empty sends this for it.
    pub struct ClientLeft = "system.client.left" {}

    /// A component has panicked, and is no longer run.
    pub struct ComponentFailed = "system.component.failed" {
        /// Whose component.
        entity: EntityId,
        /// Its type.
        component: Text<48>,
    }

    /// Writes an attribute. The first client to do so owns it until that client leaves.
    pub struct SetAttribute = "attribute.set" {
        /// Its dotted name.
        key: Key,
        /// Left out, the attribute is removed.
        value: Option<Datum>,
    }

    /// An attribute has a new value. A new subscriber first gets one for each that exists.
    pub struct AttributeChanged = "attribute.changed" {
        /// Its dotted name.
        key: Key,
        /// Absent if it was removed.
        value: Option<Datum>,
    }

    /// A client tried to write another's attribute. Sent once, until the writer or owner changes.
    pub struct AttributeConflict = "attribute.conflict" {
        /// Its dotted name.
        key: Key,
        /// The seat of the client that owns it.
        owner: u8,
        /// The seat of the client that was refused.
        writer: u8,
    }

    /// Adds an entity. Without a type it is an object, which has no dynamics and which clients move.
    pub struct CreateEntity = "entity.create" {
        /// The first level of its paths.
        name: EntityName,
        /// A built-in type, or one that the scenario has.
        r#type: Option<Text<48>>,
        /// Geodetic.
        latitude_deg: f64,
        /// East is positive.
        longitude_deg: f64,
        /// Above the ellipsoid. Left out, it stands on the ground.
        altitude_m: Option<f64>,
        /// True; by default 0.
        heading_deg: Option<f64>,
        /// Nose up is positive.
        pitch_deg: Option<f64>,
        /// Right wing down is positive.
        roll_deg: Option<f64>,
        /// True; by default the type's cruise.
        airspeed_mps: Option<f64>,
        /// Whether an aircraft is trimmed for level flight; by default it is.
        trim: Option<bool>,
    }

    /// Adds a waypoint to the end of an aircraft's route.
    pub struct AddWaypoint = "route.add" {
        /// Whose route.
        entity: EntityId,
        /// Geodetic.
        latitude_deg: f64,
        /// East is positive.
        longitude_deg: f64,
        /// To fly at on the way there.
        altitude_msl_m: Option<f64>,
        /// To fly at on the way there.
        calibrated_airspeed_mps: Option<f64>,
    }

    /// Empties an aircraft's route.
    pub struct ClearRoute = "route.clear" {
        /// Whose route.
        entity: EntityId,
    }

    /// Removes an entity and its extended data.
    pub struct RemoveEntity = "entity.remove" {
        /// Which.
        entity: EntityId,
    }

    /// Asks an entity's owner to move it. What is left out stays. A wreck flies again.
    pub struct SetLocation = "entity.set.location" {
        /// Which.
        entity: EntityId,
        /// Geodetic.
        latitude_deg: Option<f64>,
        /// East is positive.
        longitude_deg: Option<f64>,
        /// Above the ellipsoid.
        altitude_m: Option<f64>,
        /// True.
        heading_deg: Option<f64>,
        /// Nose up is positive.
        pitch_deg: Option<f64>,
        /// Right wing down is positive.
        roll_deg: Option<f64>,
        /// True. Given this, an aircraft is trimmed anew.
        airspeed_mps: Option<f64>,
        /// Whether to trim it; by default, unless it is carried over in flight.
        trim: Option<bool>,
        /// It stands still on the terrain; by default, if it is there now and has no `altitude_m`.
        on_ground: Option<bool>,
    }

    /// Asks an entity's owner to change its line in the directory. What is left out stays.
    pub struct SetDetails = "entity.set.details" {
        /// Which.
        entity: EntityId,
        /// What people call it.
        display_name: Option<EntityName>,
        /// The entity that it belongs to; `sim` for none.
        parent: Option<EntityId>,
        /// Its damage state.
        damage: Option<Damage>,
    }

    /// Writes one value of an entity's extended data.
    pub struct SetData = "entity.set.data" {
        /// Whose.
        entity: EntityId,
        /// Its dotted name.
        key: Key,
        /// Left out, the value is removed.
        value: Option<Datum>,
    }

    /// An entity has been added. A new subscriber first gets one for each that exists.
    pub struct EntityDiscovered = "entity.discovered" {
        /// Its id.
        entity: EntityId,
        /// The first level of its paths.
        name: EntityName,
        /// What people call it.
        display_name: EntityName,
        /// The entity that it belongs to; 0 for none.
        parent: EntityId,
        /// What sort of thing it is.
        kind: EntityKind,
        /// Its damage state.
        damage: Damage,
    }

    /// An entity's line in the directory has changed.
    pub struct EntityChanged = "entity.changed" {
        /// Which.
        entity: EntityId,
        /// What people call it.
        display_name: EntityName,
        /// The entity that it belongs to; 0 for none.
        parent: EntityId,
        /// Its damage state.
        damage: Damage,
    }

    /// An entity has been removed.
    pub struct EntityRemoved = "entity.removed" {
        /// Its id, which is not used again.
        entity: EntityId,
        /// The name that it had.
        name: EntityName,
    }

    /// An entity has hit the ground, and stays there until it is reset or moved.
    pub struct EntityCrashed = "entity.crashed" {
        /// Which.
        entity: EntityId,
    }

    /// An entity's next state was not finite. It keeps its last good one until a reset.
    pub struct EntityDiverged = "entity.diverged" {
        /// Which.
        entity: EntityId,
    }

    /// Asks for `entity.state`, for the sender alone. It replaces its last request for that entity.
    pub struct RequestState = "entity.state.request" {
        /// Which.
        entity: EntityId,
        /// How often. Left out, once; 0 stops.
        rate_hz: Option<f64>,
    }

    /// One entity in detail.
    pub struct DetailedState = "entity.state" {
        /// Which.
        entity: EntityId,
        /// Simulation time.
        time_s: f64,
        /// Geodetic.
        latitude_deg: f64,
        /// East is positive.
        longitude_deg: f64,
        /// Above the ellipsoid.
        altitude_m: f64,
        /// True, 0 to 360.
        heading_deg: f64,
        /// Nose up is positive.
        pitch_deg: f64,
        /// Right wing down is positive.
        roll_deg: f64,
        /// Relative to the Earth.
        velocity_ned_mps: DVec3,
        /// Relative to the Earth.
        acceleration_ned_mps2: DVec3,
        /// Roll, pitch and yaw rates, relative to the Earth.
        body_rates_dps: DVec3,
        /// Its damage state.
        damage: Damage,
    }

    /// Asks the loop to put a snapshot of this frame in the journal.
    pub struct TakeSnapshot = "snapshot.take" {}

    /// One piece of a snapshot that is to be restored. Pieces come in order.
    pub struct SnapshotPart = "snapshot.part" {
        /// How many bytes have come before; 0 starts a new one.
        offset: u32,
        /// The bytes, in hexadecimal.
        hex: Text<1920>,
    }

    /// Restores the snapshot whose pieces the sender has sent: all of it, or none.
    pub struct RestoreSnapshot = "snapshot.restore" {}

    /// Asks the backend to record from now on. It overwrites no file, and says on its terminal and
    /// in the station what came of it.
    pub struct StartRecording = "recording.start" {
        /// Its name ends in `.mcap`. A relative one is from the backend's working folder.
        file: Text<1024>,
    }

    /// Asks the backend to close its recording, and to fly on.
    pub struct StopRecording = "recording.stop" {}
}

/// Whether only the loop may send a message of this name, since it states a fact that the loop owns.
pub fn is_announcement(name: &str) -> bool {
    let of_entities = [
        EntityDiscovered::NAME,
        EntityChanged::NAME,
        EntityRemoved::NAME,
        EntityCrashed::NAME,
        EntityDiverged::NAME,
    ];
    let others = [
        AttributeChanged::NAME,
        AttributeConflict::NAME,
        ComponentFailed::NAME,
        DetailedState::NAME,
        Disagreement::NAME,
        super::LeaderChanged::NAME,
        super::SwarmsLate::NAME,
    ];
    of_entities.contains(&name) || others.contains(&name)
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
    /// An input to a property, from the pilot's first device.
    pub fn to(entity: EntityId, property: &PropertyInfo, motion: Motion, value: f64) -> Self {
        let (group, function) = property.group_and_function();
        let (group, function) = (Text::clipped(group), Text::clipped(function));
        Self {
            entity,
            group,
            function,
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
        }
    }
}

impl From<&EntityState> for EntityDiscovered {
    fn from(state: &EntityState) -> Self {
        let EntityState { id: entity, name, display_name, parent, .. } = *state;
        Self { entity, name, display_name, parent, kind: state.kind(), damage: state.damage() }
    }
}

impl From<&EntityState> for EntityChanged {
    fn from(state: &EntityState) -> Self {
        let EntityState { id: entity, display_name, parent, .. } = *state;
        Self { entity, display_name, parent, damage: state.damage() }
    }
}
