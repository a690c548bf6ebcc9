//! What a component sees of a frame: its entity's values, the environment, and the outbox.

use glam::DVec3;
use ironbird_bus::ClientId;
use ironbird_flight::Signals;
use ironbird_flight::atmosphere::Day;
use ironbird_flight::values::{Memory, Output, Reading};
use ironbird_world::entity::EntityState;
use ironbird_world::message::Message;
use ironbird_world::store::Datum;
use ironbird_world::wgs84::{Geodetic, SEMI_MAJOR_AXIS_M, Vertical};

use crate::simulation::properties::table::TableMut;
use crate::simulation::services::Services;

/// The state of the air at one place.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AirState {
    /// The static pressure.
    pub pressure_pa: f64,
    /// The density.
    pub density_kgpm3: f64,
    /// The speed of sound.
    pub speed_of_sound_mps: f64,
}

/// What a component sees of a frame.
pub struct Context<'a> {
    /// The component's entity. Its motion is as the last frame left it, unless it has since been placed.
    pub entity: &'a EntityState,
    /// The length of the frame, or in `control` and `sense` the length of the step. It is 0 while the
    /// entity is being placed.
    pub step_s: f64,
    /// The sender of the message that is being handled. At other times it is the loop.
    pub sender: ClientId,
    /// Whether the entity is being moved in the middle of a flight, and is not starting one.
    pub(crate) is_repositioning: bool,
    /// How far from its entity the component that is running may ask for the ground.
    pub(super) terrain_reach_m: f64,
    /// The trait's own empty `step`, `control` and `sense` set this.
    pub(super) is_hook_empty: bool,
    pub(crate) table: TableMut<'a>,
    pub(crate) services: Services<'a>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        entity: &'a EntityState,
        table: TableMut<'a>,
        services: Services<'a>,
        step_s: f64,
    ) -> Self {
        Self {
            entity,
            step_s,
            sender: ClientId::LOOP,
            is_repositioning: false,
            terrain_reach_m: 0.0,
            is_hook_empty: false,
            table,
            services,
        }
    }

    /// A property's value.
    pub fn get(&self, property: impl Into<Reading>) -> f64 {
        self.table.values[property.into()]
    }

    /// Whether a switch is on.
    pub fn is_on(&self, property: impl Into<Reading>) -> bool {
        self.get(property) != 0.0
    }

    /// Writes a property, whoever holds it. A value that the property cannot hold, such as NaN, is
    /// refused and counted.
    pub fn set(&mut self, output: Output, value: f64) {
        if output.admits(value) {
            self.table.values[output] = value;
        } else {
            self.services.outbox.count_refused_writes(1);
        }
    }

    /// Takes a control, as a hand would. Whoever moves it next takes it back.
    pub fn take(&mut self, output: Output) {
        if let Some(control) =
            self.table.controls.iter_mut().find(|control| control.handle == output.handle())
        {
            control.give_to_component();
        }
    }

    /// Whether nobody has moved a control since [`Self::take`].
    pub fn has(&self, output: Output) -> bool {
        self.table
            .controls
            .iter()
            .any(|control| control.handle == output.handle() && control.is_automatic)
    }

    /// The component's own state.
    pub fn memory<const N: usize>(&mut self, memory: Memory<N>) -> &mut [f64; N] {
        &mut self.table.values[memory]
    }

    /// One value of the entity's extended data.
    pub fn data(&self, key: &str) -> Option<&Datum> {
        self.services.store.get(self.entity.id, key)
    }

    /// Sends a message. Components and the loop get it as soon as `step` or `handle` returns, or else
    /// once the entity has moved. Clients get it after them. Returns false, and counts that, if the
    /// frame has no room for more.
    pub fn send(&mut self, message: &impl Message) -> bool {
        self.services.outbox.send(message)
    }

    /// The height above the ellipsoid of the ground under `position`, whose altitude is ignored.
    ///
    /// It is `None` for a position that is further from the entity than 200 m, or than the component
    /// has asked for with [`Setup::request_terrain`](crate::Setup::request_terrain). That holds for
    /// every kind of terrain, so the answer never depends on which tiles have been read.
    pub fn ground_height_m(&self, position: Geodetic) -> Option<f64> {
        let up_ecef = position.vertical().up_ecef;
        let distance_m =
            up_ecef.distance(Vertical::through(self.entity.position()).up_ecef) * SEMI_MAJOR_AXIS_M;
        if distance_m <= self.terrain_reach_m {
            Some(self.services.world.terrain.height_m(up_ecef))
        } else {
            None
        }
    }

    /// The velocity of the air at `position` in this frame: north, east and down. It has the steady
    /// wind, the layers and the gusts. It has no turbulence, which each vehicle draws for itself.
    pub fn wind_ned_mps(&self, position: Geodetic) -> DVec3 {
        self.services.world.weather.wind_mps(self.altitude_msl_m(position)).extend(0.0)
    }

    /// The air at `position`, as the vehicles' dynamics have it.
    pub fn air(&self, position: Geodetic) -> AirState {
        let air = self.services.world.weather.atmosphere.at(self.altitude_msl_m(position));
        AirState {
            pressure_pa: air.pressure_pa,
            density_kgpm3: air.density_kgpm3,
            speed_of_sound_mps: air.sound_mps,
        }
    }

    fn altitude_msl_m(&self, position: Geodetic) -> f64 {
        position.altitude_m - self.services.world.geoid_height_m
    }

    pub(crate) fn day(&self) -> Day {
        self.services.world.weather.atmosphere.day()
    }

    /// Whether a physical axis, lever or switch is connected to a control.
    pub(crate) fn has_lever(&self, output: Output) -> bool {
        let mut controls = self.table.controls.iter();
        let control = controls.find(|control| control.handle == output.handle());
        control.is_some_and(|control| control.levers.iter().any(Option::is_some))
    }

    /// Takes a control from whichever component has it, as a hand that moved it would.
    pub(crate) fn release(&mut self, output: Output) {
        for control in self.table.controls.iter_mut() {
            control.is_automatic &= control.handle != output.handle();
        }
    }

    pub(crate) fn signals(&self) -> &Signals {
        Signals::of(self.table.values)
    }

    pub(crate) fn signals_mut(&mut self) -> &mut Signals {
        Signals::of_mut(self.table.values)
    }
}
