//! Every number that a vehicle has.
//!
//! An entity's values are one array: these signals, then what its type, its scenario and its
//! components declare. Nothing else changes as it flies, so a copy of the array is its whole state.

use glam::{DVec2, DVec3};
use ironbird_world::entity::EntityKind;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::RigidBody;
use crate::ground::MOST_CONTACTS;
use crate::rotors::MOST_ROTORS;

/// Who writes a signal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// The dynamics, as a number.
    Reading,
    /// The dynamics, as 0 or 1.
    Lamp,
    /// An actuator or a control law.
    Effector,
    /// Anyone, from -1 to 1; it centres when let go.
    Stick,
    /// Anyone, from this to 1.
    Lever(f64),
    /// Anyone, as 0 or 1.
    Switch,
}

/// The description of one signal.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SignalInfo {
    /// Its path below the entity.
    pub name: &'static str,
    /// As in the name's ending.
    pub unit: &'static str,
    /// One line for people.
    pub description: &'static str,
    /// How many values it takes.
    pub width: usize,
    /// Who writes it.
    pub access: Access,
    kinds: u8,
}

impl SignalInfo {
    /// Whether it is a property of this kind of entity.
    pub fn is_shown_by(&self, kind: EntityKind) -> bool {
        self.kinds & 1 << kind as u8 != 0
    }

    /// Whether components may read it although it is no stored property.
    pub fn is_pose(&self) -> bool {
        ironbird_world::property::is_pose(self.name)
    }
}

const NONE: u8 = 0;
const WING: u8 = 1 << EntityKind::FixedWing as u8;
const ROTOR: u8 = 1 << EntityKind::Multirotor as u8;
const WHEELS: u8 = 1 << EntityKind::GroundVehicle as u8;
const AIRCRAFT: u8 = WING | ROTOR;
const POWERED: u8 = AIRCRAFT | WHEELS;
const ALL: u8 = POWERED | 1 << EntityKind::Ballistic as u8;

/// The slot of a field of [`Signals`] among an entity's values.
#[macro_export]
macro_rules! slot {
    ($field:ident) => {
        ::std::mem::offset_of!($crate::Signals, $field) / size_of::<f64>()
    };
}

macro_rules! signals {
    (
        named { $(#[doc = $doc:literal] $field:ident: $name:literal, $unit:literal, $access:expr, $kinds:expr;)+ }
        inner { $(#[doc = $inner_doc:literal] $visibility:vis $inner:ident: $type:ty;)+ }
    ) => {
        /// The first values of every entity that has dynamics.
        #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(C)]
        pub struct Signals {
            $(#[doc = $doc] pub $field: f64,)+
            $(#[doc = $inner_doc] $visibility $inner: $type,)+
        }

        impl Signals {
            /// Each of them, in order.
            pub const ALL: &[SignalInfo] = {
                use Access::*;
                &[
                    $(SignalInfo {
                        name: $name,
                        unit: $unit,
                        description: $doc.trim_ascii(),
                        width: 1,
                        access: $access,
                        kinds: $kinds,
                    },)+
                    $(SignalInfo {
                        name: concat!("state.", stringify!($inner)),
                        unit: "",
                        description: "",
                        width: size_of::<$type>() / size_of::<f64>(),
                        access: Reading,
                        kinds: NONE,
                    },)+
                ]
            };
        }
    };
}

signals! {
    named {
        /// Geodetic latitude
        latitude_deg: "latitude_deg", "deg", Reading, NONE;
        /// Longitude
        longitude_deg: "longitude_deg", "deg", Reading, NONE;
        /// Height above the ellipsoid
        altitude_m: "altitude_m", "m", Reading, NONE;
        /// True heading
        heading_deg: "heading_deg", "deg", Reading, NONE;
        /// Nose above the horizon
        pitch_deg: "pitch_deg", "deg", Reading, NONE;
        /// Bank
        roll_deg: "roll_deg", "deg", Reading, NONE;
        /// Height above sea level
        altitude_msl_m: "altitude_msl_m", "m", Reading, ALL;
        /// Height of the centre of gravity above the ground
        height_m: "height_m", "m", Reading, ALL;
        /// True airspeed
        airspeed_mps: "airspeed_mps", "mps", Reading, ALL;
        /// The speed that gives this dynamic pressure at sea level
        equivalent_airspeed_mps: "equivalent_airspeed_mps", "mps", Reading, WING;
        /// True airspeed over the speed of sound
        mach: "mach", "", Reading, ALL & !ROTOR & !WHEELS;
        /// Level speed over the ground
        ground_speed_mps: "ground_speed_mps", "mps", Reading, ALL;
        /// True direction of travel over the ground, 0 to 360
        track_deg: "track_deg", "deg", Reading, ALL;
        /// Rate of climb
        vertical_speed_mps: "vertical_speed_mps", "mps", Reading, ALL;
        /// Angle of attack
        alpha_deg: "alpha_deg", "deg", Reading, WING;
        /// Angle of sideslip, positive with the air from the right
        beta_deg: "beta_deg", "deg", Reading, WING;
        /// Mass, with its resources
        mass_kg: "mass_kg", "kg", Reading, ALL;
        /// A wheel or a foot bears weight
        on_ground: "on_ground", "", Lamp, POWERED;
        /// It has hit the ground, and stays there until a reset
        crashed: "crashed", "", Lamp, ALL;
        /// Its motion ran away, and it is held until a reset
        diverged: "diverged", "", Lamp, ALL;
        /// An outside model moves it, in place of its own dynamics
        external: "external.driven", "", Lamp, ALL;
        /// That model has stopped or not yet started, so it is held
        stale: "external.stale", "", Lamp, ALL;
        /// Counts the resets and moves after which that model must start again
        placement: "external.placement", "", Reading, ALL;
        /// Stick or wheel, right positive
        stick_roll: "controls.roll", "", Stick, POWERED;
        /// Stick, nose up positive
        stick_pitch: "controls.pitch", "", Stick, AIRCRAFT;
        /// Pedals, right positive
        pedals: "controls.yaw", "", Stick, POWERED;
        /// From idle to full power
        throttle: "controls.throttle", "", Lever(0.0), POWERED;
        /// Elevator trim, nose up positive
        pitch_trim: "controls.pitch_trim", "", Lever(-1.0), WING;
        /// Flap lever, from up to fully down
        flap_lever: "controls.flaps", "", Lever(0.0), WING;
        /// Gear lever; fixed gear ignores it
        gear_down: "controls.gear_down", "", Switch, AIRCRAFT;
        /// Both wheel brakes
        brake: "controls.brake", "", Lever(0.0), WING | WHEELS;
        /// The left toe brake
        brake_left: "controls.brake_left", "", Lever(0.0), WING;
        /// The right toe brake
        brake_right: "controls.brake_right", "", Lever(0.0), WING;
        /// Holds both brakes fully on
        parking_brake: "controls.parking_brake", "", Switch, WING | WHEELS;
        /// The throttle drives it backwards
        reverse: "controls.reverse", "", Switch, WHEELS;
        /// Ailerons; positive rolls left
        aileron_deg: "surfaces.aileron_deg", "deg", Effector, WING;
        /// Elevator; positive is trailing edge down
        elevator_deg: "surfaces.elevator_deg", "deg", Effector, WING;
        /// Rudder; positive is trailing edge left
        rudder_deg: "surfaces.rudder_deg", "deg", Effector, WING;
        /// Flaps; positive is down
        flaps_deg: "surfaces.flaps_deg", "deg", Effector, WING;
        /// From 0 when up to 1 when down and locked
        gear_extension: "gear.extension", "", Effector, WING;
        /// The steered wheels, right positive
        steering_deg: "gear.steering_deg", "deg", Effector, WING | WHEELS;
        /// The share of its power that the engine gives; of their thrust, for rotors
        engine_throttle: "engine.throttle", "", Effector, POWERED;
        /// It has not failed, and has something to run on
        engine_running: "engine.running", "", Lamp, POWERED;
        /// The share of thrust moved across the rotors to roll right
        rotors_roll: "rotors.roll", "", Effector, ROTOR;
        /// The same, to pitch up
        rotors_pitch: "rotors.pitch", "", Effector, ROTOR;
        /// The same, to yaw right
        rotors_yaw: "rotors.yaw", "", Effector, ROTOR;
        /// Stops the engine
        engine_failed: "failures.engine", "", Switch, POWERED;
    }
    inner {
        /// Where it is on the scenario's Earth, and how it moves.
        pub body: RigidBody;
        /// Relative to the Earth.
        pub acceleration_ecef_mps2: DVec3;
        /// What an accelerometer at the centre of gravity reads.
        pub specific_force_mps2: DVec3;
        /// About the body's axes.
        pub angular_acceleration_radps2: DVec3;
        /// Relative to the air.
        pub air_rates_radps: DVec3;
        /// The local vertical.
        pub up_ecef: DVec3;
        /// Of the air around it.
        pub pressure_pa: f64;
        /// Of the air around it.
        pub(crate) density_kgpm3: f64;
        /// In the air around it.
        pub(crate) sound_mps: f64;
        /// The share of the density that is lost in a metre's climb.
        pub(crate) thinning_pm: f64;
        /// Half the density times the square of the airspeed.
        pub(crate) dynamic_pressure_pa: f64;
        /// With gusts and turbulence.
        pub(crate) wind_ecef_mps: DVec3;
        /// The rate at which turbulence rolls the air.
        pub(crate) swirl_radps: f64;
        /// Where it was when the ground was last looked up.
        pub(crate) sounded_ecef_m: DVec3;
        /// What was found, above the ellipsoid.
        pub(crate) ground_m: f64;
        /// Without its resources.
        pub(crate) dry_mass_kg: f64;
        /// About the centre of gravity.
        pub(crate) inertia_kgm2: DVec3;
        /// In the planes xy, yz and zx.
        pub(crate) products_kgm2: DVec3;
        /// From the point that DAVE-ML models give their moments about.
        pub(crate) mass_centre_m: DVec3;
        /// From the aerodynamic model.
        pub(crate) reference_area_m2: f64;
        /// From the aerodynamic model.
        pub(crate) reference_span_m: f64;
        /// From the aerodynamic model.
        pub(crate) reference_chord_m: f64;
        /// From the aerodynamic model, in body axes.
        pub(crate) force_coefficients: DVec3;
        /// From the aerodynamic model.
        pub(crate) lift_coefficient: f64;
        /// From the aerodynamic model.
        pub(crate) drag_coefficient: f64;
        /// From the aerodynamic model, in body axes.
        pub(crate) moment_coefficients: DVec3;
        /// From the propulsion model, in body axes.
        pub(crate) thrust_n: DVec3;
        /// From the propulsion model, in body axes.
        pub(crate) thrust_moment_nm: DVec3;
        /// The states of the turbulence's filters.
        pub(crate) eddies: [f64; 6];
        /// How many random numbers it has drawn, counted from a start of its own.
        pub draws: f64;
        /// Each rotor's share of its greatest thrust.
        pub(crate) rotor_thrusts: [f64; MOST_ROTORS];
        /// How far each tyre is dragged along and across.
        pub(crate) treads_m: [DVec2; MOST_CONTACTS];
        /// Whether its controller is to fly to `aim`, in place of the stick or the autopilot's modes.
        pub is_guided: f64;
        /// From it to its place in a formation, and the place's velocity and acceleration, in Earth-centred axes.
        pub aim: crate::formation::Aim;
        /// Whether that asks for more than it has.
        pub is_saturated: f64;
        /// Of its formation.
        pub aim_heading_deg: f64;
    }
}

impl Signals {
    /// How many values they take.
    pub(crate) const COUNT: usize = size_of::<Self>() / size_of::<f64>();

    /// The signals at the start of an entity's values.
    #[inline]
    pub fn of(values: &[f64]) -> &Self {
        Self::ref_from_bytes(values[..Self::COUNT].as_bytes()).expect("signals are all f64")
    }

    /// The same, to be written.
    #[inline]
    pub fn of_mut(values: &mut [f64]) -> &mut Self {
        Self::mut_from_bytes(values[..Self::COUNT].as_mut_bytes()).expect("signals are all f64")
    }

    /// For a vehicle that is about to be put elsewhere.
    pub(crate) fn forget_place(&mut self) {
        (self.crashed, self.diverged, self.on_ground) = (0.0, 0.0, 0.0);
        (self.treads_m, self.sounded_ecef_m) = Default::default();
    }

    /// Whether it has crashed or diverged.
    pub fn is_halted(&self) -> bool {
        self.crashed != 0.0 || self.diverged != 0.0
    }
}
