//! The values that every vehicle has: its motion, its air data, its controls and its effectors.
//!
//! The signals are the start of a vehicle's array of values, so the dynamics and the built-in
//! components reach them as the fields of a struct. Its resources, its load models, its type and
//! its components declare the values that follow.

use std::mem::offset_of;

use glam::DVec3;
use ironbird_world::entity::EntityKind;
use ironbird_world::property::{Kind, PropertyInfo, is_pose};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::atmosphere::{ZERO_CELSIUS_K, temperature_k};
use crate::formation::Aim;
use crate::rigid_body::RigidBody;
use crate::turbulence::DrydenState;
use crate::values::{Handle, LayoutBuilder};

/// Who writes a signal, and what it can hold.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The dynamics write a number.
    Reading,
    /// The dynamics write 0 or 1.
    Flag,
    /// An actuator or a control law writes a number.
    Effector,
    /// Anyone writes a number from -1 to 1. It centres when it is let go.
    Stick,
    /// Anyone writes a number from `min` to 1.
    Lever { min: f64 },
    /// Anyone writes a number from -1 to 1. It belongs to the aeroplane's systems.
    LateralTrim,
    /// Anyone writes 0 or 1.
    Switch,
}

/// The description of one signal.
struct SignalInfo {
    /// The path below the entity. Snapshots store the signal under it.
    name: &'static str,
    unit: &'static str,
    description: &'static str,
    handle: Handle,
    /// How many numbers the signal has.
    width: usize,
    role: Role,
    /// A bit for each kind of entity that publishes the signal as a property.
    kinds: u8,
}

const NONE: u8 = 0;
const WING: u8 = 1 << EntityKind::FixedWing as u8;
const ROTOR: u8 = 1 << EntityKind::Multirotor as u8;
const WHEELS: u8 = 1 << EntityKind::GroundVehicle as u8;
const AIRCRAFT: u8 = WING | ROTOR;
const POWERED: u8 = AIRCRAFT | WHEELS;
const ALL: u8 = POWERED | 1 << EntityKind::Ballistic as u8;

/// Defines [`Signals`], a handle for each of its fields, and the table that describes them.
///
/// The doc comment of a named signal is its description, which users see. The order of the named
/// signals is the order of the properties in a frame, on which the state hash depends.
macro_rules! signals {
    (
        named {
            $(#[doc = $doc:literal] $field:ident: $name:literal, $unit:literal, $role:expr, $kinds:expr;)+
        }
        inner {
            $($(#[doc = $inner_doc:literal])+ $visibility:vis $inner:ident: $type:ty = $inner_name:literal;)+
        }
    ) => {
        /// The first values of every entity that has dynamics.
        #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(C)]
        pub struct Signals {
            $(#[doc = $doc] pub $field: f64,)+
            $($(#[doc = $inner_doc])+ $visibility $inner: $type,)+
        }

        /// A handle for each field of [`Signals`]. That of a vector is the handle of its x.
        pub struct SignalHandles {
            $(#[doc = $doc] pub $field: Handle,)+
            $($(#[doc = $inner_doc])+ pub $inner: Handle,)+
        }

        impl Signals {
            /// The handles by which code that takes any value reaches the signals.
            pub const HANDLES: SignalHandles = SignalHandles {
                $($field: Handle::at(offset_of!(Signals, $field) / size_of::<f64>()),)+
                $($inner: Handle::at(offset_of!(Signals, $inner) / size_of::<f64>()),)+
            };
        }

        const SIGNAL_INFOS: &[SignalInfo] = {
            use Role::*;
            &[
                $(SignalInfo {
                    name: $name,
                    unit: $unit,
                    description: $doc.trim_ascii(),
                    handle: Signals::HANDLES.$field,
                    width: 1,
                    role: $role,
                    kinds: $kinds,
                },)+
                $(SignalInfo {
                    name: $inner_name,
                    unit: "",
                    description: "",
                    handle: Signals::HANDLES.$inner,
                    width: size_of::<$type>() / size_of::<f64>(),
                    role: Reading,
                    kinds: NONE,
                },)+
            ]
        };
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
        /// Equivalent airspeed, which is the speed that gives the same dynamic pressure at sea level
        equivalent_airspeed_mps: "equivalent_airspeed_mps", "mps", Reading, WING;
        /// Mach number, which is the true airspeed divided by the speed of sound
        mach: "mach", "", Reading, ALL & !ROTOR & !WHEELS;
        /// Level speed over the ground
        ground_speed_mps: "ground_speed_mps", "mps", Reading, ALL;
        /// True direction of travel over the ground, 0 to 360
        track_deg: "track_deg", "deg", Reading, ALL;
        /// Rate of climb, with up positive
        vertical_speed_mps: "vertical_speed_mps", "mps", Reading, ALL;
        /// Angle of attack
        alpha_deg: "alpha_deg", "deg", Reading, WING;
        /// Angle of sideslip, positive with the air from the right
        beta_deg: "beta_deg", "deg", Reading, WING;
        /// Mass, including fuel and stores
        mass_kg: "mass_kg", "kg", Reading, ALL;
        /// Whether a wheel or a foot bears weight
        on_ground: "on_ground", "", Flag, POWERED;
        /// Whether the vehicle has hit the ground. It then stays there until it is reset or moved
        crashed: "crashed", "", Flag, ALL;
        /// Whether the vehicle's motion has run away numerically. It is then held until it is reset or moved
        diverged: "diverged", "", Flag, ALL;
        /// Whether an outside model moves the vehicle, in place of its own dynamics
        external: "external.driven", "", Flag, ALL;
        /// Whether the outside model has stopped or not yet started, so that the vehicle is held still
        stale: "external.stale", "", Flag, ALL;
        /// A count of the resets, moves and restores, after each of which an outside model must start again
        placement: "external.placement", "", Reading, ALL;
        /// Roll control (stick or wheel), with right positive
        stick_roll: "controls.roll", "", Stick, POWERED;
        /// Pitch control (stick or column), with nose up positive
        stick_pitch: "controls.pitch", "", Stick, AIRCRAFT;
        /// Yaw control (pedals), with right positive
        pedals: "controls.yaw", "", Stick, POWERED;
        /// Throttle lever, from idle to full power
        throttle: "controls.throttle", "", Lever { min: 0.0 }, POWERED;
        /// Elevator trim, with nose up positive
        pitch_trim: "controls.pitch_trim", "", Lever { min: -1.0 }, WING;
        /// Aileron trim, with right positive. It acts where the type has an actuator for it
        roll_trim: "controls.roll_trim", "", LateralTrim, WING;
        /// Rudder trim, with nose right positive. It acts where the type has an actuator for it
        yaw_trim: "controls.yaw_trim", "", LateralTrim, WING;
        /// Flap lever, from up to fully down
        flap_lever: "controls.flaps", "", Lever { min: 0.0 }, WING;
        /// Gear lever, which is true for down. Fixed gear ignores it
        gear_down: "controls.gear_down", "", Switch, AIRCRAFT;
        /// Brake lever, which works both wheel brakes
        brake: "controls.brake", "", Lever { min: 0.0 }, WING | WHEELS;
        /// Left toe brake
        brake_left: "controls.brake_left", "", Lever { min: 0.0 }, WING;
        /// Right toe brake
        brake_right: "controls.brake_right", "", Lever { min: 0.0 }, WING;
        /// Parking brake, which holds both wheel brakes fully on
        parking_brake: "controls.parking_brake", "", Switch, WING | WHEELS;
        /// Reverse gear, in which the throttle drives the vehicle backwards
        reverse: "controls.reverse", "", Switch, WHEELS;
        /// Aileron deflection. A positive deflection rolls the aircraft to the left
        aileron_deg: "surfaces.aileron_deg", "deg", Effector, WING;
        /// Elevator deflection, with the trailing edge down positive, which pitches the nose down
        elevator_deg: "surfaces.elevator_deg", "deg", Effector, WING;
        /// Rudder deflection, with the trailing edge left positive, which yaws the nose left
        rudder_deg: "surfaces.rudder_deg", "deg", Effector, WING;
        /// Flap deflection, with down positive
        flaps_deg: "surfaces.flaps_deg", "deg", Effector, WING;
        /// Position of the gear, from 0 when it is up to 1 when it is down and locked
        gear_extension: "gear.extension", "", Effector, WING;
        /// Angle of the steered wheels, with right positive
        steering_deg: "gear.steering_deg", "deg", Effector, WING | WHEELS;
        /// The engine's throttle, from 0 to 1. For rotors it is the demanded share of full thrust
        engine_throttle: "engine.throttle", "", Effector, POWERED;
        /// Whether the engine runs. It stops when it fails, or when it has no fuel or charge left
        engine_running: "engine.running", "", Flag, POWERED;
        /// The share of thrust that is shifted between the rotors to roll right
        rotors_roll: "rotors.roll", "", Effector, ROTOR;
        /// The share of thrust that is shifted between the rotors to pitch up
        rotors_pitch: "rotors.pitch", "", Effector, ROTOR;
        /// The share of thrust that is shifted between the rotors to yaw right
        rotors_yaw: "rotors.yaw", "", Effector, ROTOR;
        /// A failure that stops every engine of the vehicle
        engine_failed: "failures.engine", "", Switch, POWERED;
    }
    inner {
        /// Where the vehicle is on the scenario's Earth, and how it moves.
        pub body: RigidBody = "state.body";
        /// The acceleration relative to the Earth.
        pub acceleration_ecef_mps2: DVec3 = "state.acceleration_ecef_mps2";
        /// What an accelerometer at the centre of gravity reads.
        pub specific_force_mps2: DVec3 = "state.specific_force_mps2";
        /// The angular acceleration about the body's axes.
        pub angular_acceleration_radps2: DVec3 = "state.angular_acceleration_radps2";
        /// The roll, pitch and yaw rates relative to the air.
        pub air_rates_radps: DVec3 = "state.air_rates_radps";
        /// The local vertical.
        pub up_ecef: DVec3 = "state.up_ecef";
        /// The static pressure of the surrounding air.
        pub pressure_pa: f64 = "state.pressure_pa";
        /// The density of the surrounding air.
        pub(crate) density_kgpm3: f64 = "state.density_kgpm3";
        /// The speed of sound in the surrounding air.
        pub(crate) sound_mps: f64 = "state.sound_mps";
        /// The share of the density that is lost in a metre's climb.
        pub(crate) density_lapse_pm: f64 = "state.thinning_pm";
        /// Half the density times the square of the airspeed.
        pub dynamic_pressure_pa: f64 = "state.dynamic_pressure_pa";
        /// The wind at the vehicle, with gusts and turbulence.
        pub(crate) wind_ecef_mps: DVec3 = "state.wind_ecef_mps";
        /// The rate at which turbulence rolls the air.
        pub(crate) air_roll_rate_radps: f64 = "state.swirl_radps";
        /// Where the vehicle was when the terrain's height was last looked up.
        pub(crate) terrain_lookup_ecef_m: DVec3 = "state.sounded_ecef_m";
        /// The height of the terrain above the ellipsoid, as it was last looked up.
        pub(crate) terrain_height_m: f64 = "state.ground_m";
        /// The vehicle's mass without its resources.
        pub dry_mass_kg: f64 = "state.dry_mass_kg";
        /// The moments of inertia about the centre of gravity.
        pub(crate) inertia_kgm2: DVec3 = "state.inertia_kgm2";
        /// The products of inertia in the planes xy, yz and zx.
        pub(crate) products_kgm2: DVec3 = "state.products_kgm2";
        /// The centre of gravity, measured from the airframe's moment reference point.
        pub(crate) mass_centre_m: DVec3 = "state.mass_centre_m";
        /// How far fuel and payload have moved the centre of gravity from where the type has it.
        pub(crate) balance_m: DVec3 = "state.balance_m";
        /// What the propellers add to the dynamic pressure behind them, all together.
        pub(crate) slipstream_pa: f64 = "state.slipstream_pa";
        /// The states of the turbulence's filters.
        pub(crate) dryden_state: DrydenState = "state.eddies";
        /// The index of the vehicle's next random number. Each vehicle starts at a different one.
        pub random_draws: f64 = "state.draws";
        /// Whether the controller is to fly to `aim`, in place of the stick or the autopilot's modes.
        pub is_guided: f64 = "state.is_guided";
        /// The vector from the vehicle to its slot in a formation, and the slot's velocity and
        /// acceleration, in Earth-centred axes.
        pub aim: Aim = "state.aim";
        /// Whether flying to `aim` asks for more than the vehicle has.
        pub is_saturated: f64 = "state.is_saturated";
        /// The heading of the vehicle's formation.
        pub aim_heading_deg: f64 = "state.aim_heading_deg";
    }
}

impl SignalInfo {
    fn is_published_by(&self, kind: EntityKind) -> bool {
        self.kinds & 1 << kind as u8 != 0
    }

    fn property(&self) -> PropertyInfo {
        let describe = |kind| PropertyInfo::new(self.name, kind, self.unit, self.description);
        match self.role {
            Role::Reading | Role::Effector => describe(Kind::Float),
            Role::Flag => describe(Kind::Bool),
            Role::Stick => describe(Kind::Float).writable(-1.0, 1.0).centring(),
            Role::Lever { min } => describe(Kind::Float).writable(min, 1.0),
            Role::LateralTrim => describe(Kind::Float).writable(-1.0, 1.0),
            Role::Switch => describe(Kind::Bool).writable(0.0, 1.0),
        }
    }
}

impl Signals {
    /// How many numbers the signals take.
    const WIDTH: usize = size_of::<Self>() / size_of::<f64>();

    /// The signals at the start of an entity's values.
    #[inline]
    pub fn of(values: &[f64]) -> &Self {
        Self::ref_from_bytes(values[..Self::WIDTH].as_bytes()).expect("signals are all f64")
    }

    /// The signals at the start of an entity's values, for writing.
    #[inline]
    pub fn of_mut(values: &mut [f64]) -> &mut Self {
        Self::mut_from_bytes(values[..Self::WIDTH].as_mut_bytes()).expect("signals are all f64")
    }

    /// Finds a signal by the name under which it is published or stored.
    pub fn handle_named(name: &str) -> Option<Handle> {
        SIGNAL_INFOS.iter().find(|signal| signal.name == name).map(|signal| signal.handle)
    }

    /// Starts the layout of a vehicle of this kind. The signals that the kind does not publish are
    /// inner values.
    pub(crate) fn declare(kind: EntityKind) -> LayoutBuilder {
        let mut values = LayoutBuilder::default();
        for signal in SIGNAL_INFOS {
            if signal.is_published_by(kind) {
                let output = values.add_built_in(signal.property(), 0.0);
                if matches!(signal.role, Role::Reading | Role::Flag) {
                    values.make_read_only(output);
                }
                if signal.role == Role::LateralTrim {
                    values.mark_as_system(signal.property(), output);
                }
            } else if is_pose(signal.name) {
                values.add_pose(signal.name, signal.unit);
            } else {
                values.reserve(signal.name, signal.width);
            }
        }
        values
    }

    /// The temperature of the surrounding air.
    #[inline]
    pub fn air_temperature_degc(&self) -> f64 {
        temperature_k(self.sound_mps) - ZERO_CELSIUS_K
    }

    /// Whether the vehicle has crashed or diverged.
    pub fn is_halted(&self) -> bool {
        self.crashed != 0.0 || self.diverged != 0.0
    }
}
