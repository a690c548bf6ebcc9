//! S-119's standard names, and the values that they stand for.

use crate::signals::{SignalHandles, Signals};
use crate::values::Handle;

/// What a model is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// The model gives coefficients of force and moment.
    Aerodynamics,
    /// The model gives thrust.
    Propulsion,
    /// The model gives mass and inertia.
    Inertia,
    /// The model moves surfaces, or writes any other property.
    ControlLaw,
}

/// A result from which a load model works out its loads. An axis is 0, 1 or 2 for x, y or z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LoadResult {
    ReferenceArea,
    ReferenceSpan,
    ReferenceChord,
    ForceCoefficient(usize),
    LiftCoefficient,
    DragCoefficient,
    MomentCoefficient(usize),
    Thrust(usize),
    ThrustMoment(usize),
}

/// The value of an entity that a standard name stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Quantity {
    Signal(Handle),
    /// A value that the load model has declared for itself.
    Result(LoadResult),
}

/// One of the names that the standard gives to a variable.
pub(super) struct StandardName {
    pub(super) name: &'static str,
    pub(super) quantity: Quantity,
    /// The units of the entity's value, as S-119 writes them.
    pub(super) units: &'static str,
    /// Whether every model in the name's role must have the variable.
    pub(super) is_required: bool,
}

const fn signal(name: &'static str, handle: Handle, units: &'static str) -> StandardName {
    StandardName { name, quantity: Quantity::Signal(handle), units, is_required: false }
}

const fn result(name: &'static str, result: LoadResult, units: &'static str) -> StandardName {
    StandardName { name, quantity: Quantity::Result(result), units, is_required: false }
}

const fn required(standard: StandardName) -> StandardName {
    StandardName { is_required: true, ..standard }
}

const SIGNALS: SignalHandles = Signals::HANDLES;

/// The inputs that any model is given. Earlier drafts of the standard named the body rates otherwise.
pub(super) const SUPPLIED: &[StandardName] = &[
    signal("trueAirspeed", SIGNALS.airspeed_mps, "m_s"),
    signal("equivalentAirspeed", SIGNALS.equivalent_airspeed_mps, "m_s"),
    signal("mach", SIGNALS.mach, "nd"),
    signal("dynamicPressure", SIGNALS.dynamic_pressure_pa, "Pa"),
    signal("airDensity", SIGNALS.density_kgpm3, "kg_m3"),
    signal("angleOfAttack", SIGNALS.alpha_deg, "deg"),
    signal("angleOfSideslip", SIGNALS.beta_deg, "deg"),
    signal("bodyAngularRate_Roll", SIGNALS.air_rates_radps.part(0), "rad_s"),
    signal("bodyAngularRate_Pitch", SIGNALS.air_rates_radps.part(1), "rad_s"),
    signal("bodyAngularRate_Yaw", SIGNALS.air_rates_radps.part(2), "rad_s"),
    signal("rollBodyRate", SIGNALS.air_rates_radps.part(0), "rad_s"),
    signal("pitchBodyRate", SIGNALS.air_rates_radps.part(1), "rad_s"),
    signal("yawBodyRate", SIGNALS.air_rates_radps.part(2), "rad_s"),
    signal("altitudeMsl", SIGNALS.altitude_msl_m, "m"),
    signal("heightOfCmWrtTerrain", SIGNALS.height_m, "m"),
    signal("eulerAngle_Roll", SIGNALS.roll_deg, "deg"),
    signal("eulerAngle_Pitch", SIGNALS.pitch_deg, "deg"),
    signal("eulerAngle_Yaw", SIGNALS.heading_deg, "deg"),
    signal("geLatitude", SIGNALS.latitude_deg, "deg"),
    signal("geLongitude", SIGNALS.longitude_deg, "deg"),
    signal("totalMass", SIGNALS.mass_kg, "kg"),
    signal("pilotControl_throttle", SIGNALS.throttle, "frac"),
    signal("pilotControl_long", SIGNALS.stick_pitch, "frac"),
    signal("pilotControl_lat", SIGNALS.stick_roll, "frac"),
    signal("pilotControl_yaw", SIGNALS.pedals, "frac"),
    signal("trimmedPilotControl_long", SIGNALS.pitch_trim, "frac"),
];

/// The results of a control law, which are inputs to any other model.
pub(super) const EFFECTORS: &[StandardName] = &[
    signal("elevatorDeflection", SIGNALS.elevator_deg, "deg"),
    signal("aileronDeflection", SIGNALS.aileron_deg, "deg"),
    signal("rudderDeflection", SIGNALS.rudder_deg, "deg"),
    signal("trailingEdgeFlapDeflection", SIGNALS.flaps_deg, "deg"),
    signal("powerLeverAngle", SIGNALS.engine_throttle, "frac"),
];

const AERODYNAMICS: &[StandardName] = &[
    required(result("referenceWingArea", LoadResult::ReferenceArea, "m2")),
    result("referenceWingSpan", LoadResult::ReferenceSpan, "m"),
    result("referenceWingChord", LoadResult::ReferenceChord, "m"),
    result("aeroBodyForceCoefficient_X", LoadResult::ForceCoefficient(0), "nd"),
    result("aeroBodyForceCoefficient_Y", LoadResult::ForceCoefficient(1), "nd"),
    result("aeroBodyForceCoefficient_Z", LoadResult::ForceCoefficient(2), "nd"),
    result("totalCoefficientOfLift", LoadResult::LiftCoefficient, "nd"),
    result("totalCoefficientOfDrag", LoadResult::DragCoefficient, "nd"),
    result("aeroBodyMomentCoefficient_Roll", LoadResult::MomentCoefficient(0), "nd"),
    result("aeroBodyMomentCoefficient_Pitch", LoadResult::MomentCoefficient(1), "nd"),
    result("aeroBodyMomentCoefficient_Yaw", LoadResult::MomentCoefficient(2), "nd"),
];

const PROPULSION: &[StandardName] = &[
    required(result("thrustBodyForce_X", LoadResult::Thrust(0), "N")),
    result("thrustBodyForce_Y", LoadResult::Thrust(1), "N"),
    result("thrustBodyForce_Z", LoadResult::Thrust(2), "N"),
    result("thrustBodyMoment_Roll", LoadResult::ThrustMoment(0), "Nm"),
    result("thrustBodyMoment_Pitch", LoadResult::ThrustMoment(1), "Nm"),
    result("thrustBodyMoment_Yaw", LoadResult::ThrustMoment(2), "Nm"),
];

const INERTIA: &[StandardName] = &[
    required(signal("totalMass", SIGNALS.dry_mass_kg, "kg")),
    required(signal("bodyMomentOfInertia_Roll", SIGNALS.inertia_kgm2.part(0), "kgm2")),
    required(signal("bodyMomentOfInertia_Pitch", SIGNALS.inertia_kgm2.part(1), "kgm2")),
    required(signal("bodyMomentOfInertia_Yaw", SIGNALS.inertia_kgm2.part(2), "kgm2")),
    signal("bodyProductOfInertia_XY", SIGNALS.products_kgm2.part(0), "kgm2"),
    signal("bodyProductOfInertia_YZ", SIGNALS.products_kgm2.part(1), "kgm2"),
    signal("bodyProductOfInertia_ZX", SIGNALS.products_kgm2.part(2), "kgm2"),
    signal("bodyPositionOfCmWrtMrc_X", SIGNALS.mass_centre_m.part(0), "m"),
    signal("bodyPositionOfCmWrtMrc_Y", SIGNALS.mass_centre_m.part(1), "m"),
    signal("bodyPositionOfCmWrtMrc_Z", SIGNALS.mass_centre_m.part(2), "m"),
];

pub(super) const ALL_TABLES: [&[StandardName]; 5] =
    [SUPPLIED, EFFECTORS, AERODYNAMICS, PROPULSION, INERTIA];

impl Role {
    /// The variables that are taken from a model in this role.
    pub(super) fn results(self) -> &'static [StandardName] {
        match self {
            Self::Aerodynamics => AERODYNAMICS,
            Self::Propulsion => PROPULSION,
            Self::Inertia => INERTIA,
            Self::ControlLaw => EFFECTORS,
        }
    }
}
