//! S-119's standard names, and the signals that they stand for.

use super::{Definition, Model, ModelError, Role, units};
use crate::slot;

/// A standard name, its signal's slot, and that signal's units.
pub(super) type Standard = (&'static str, usize, &'static str);

/// What any model is given. Earlier drafts of the standard named the body rates otherwise.
pub(super) const SUPPLIED: &[Standard] = &[
    ("trueAirspeed", slot!(airspeed_mps), "m_s"),
    ("equivalentAirspeed", slot!(equivalent_airspeed_mps), "m_s"),
    ("mach", slot!(mach), "nd"),
    ("dynamicPressure", slot!(dynamic_pressure_pa), "Pa"),
    ("airDensity", slot!(density_kgpm3), "kg_m3"),
    ("angleOfAttack", slot!(alpha_deg), "deg"),
    ("angleOfSideslip", slot!(beta_deg), "deg"),
    ("bodyAngularRate_Roll", slot!(air_rates_radps), "rad_s"),
    ("bodyAngularRate_Pitch", slot!(air_rates_radps) + 1, "rad_s"),
    ("bodyAngularRate_Yaw", slot!(air_rates_radps) + 2, "rad_s"),
    ("rollBodyRate", slot!(air_rates_radps), "rad_s"),
    ("pitchBodyRate", slot!(air_rates_radps) + 1, "rad_s"),
    ("yawBodyRate", slot!(air_rates_radps) + 2, "rad_s"),
    ("altitudeMsl", slot!(altitude_msl_m), "m"),
    ("heightOfCmWrtTerrain", slot!(height_m), "m"),
    ("eulerAngle_Roll", slot!(roll_deg), "deg"),
    ("eulerAngle_Pitch", slot!(pitch_deg), "deg"),
    ("eulerAngle_Yaw", slot!(heading_deg), "deg"),
    ("geLatitude", slot!(latitude_deg), "deg"),
    ("geLongitude", slot!(longitude_deg), "deg"),
    ("totalMass", slot!(mass_kg), "kg"),
    ("pilotControl_throttle", slot!(throttle), "frac"),
    ("pilotControl_long", slot!(stick_pitch), "frac"),
    ("pilotControl_lat", slot!(stick_roll), "frac"),
    ("pilotControl_yaw", slot!(pedals), "frac"),
    ("trimmedPilotControl_long", slot!(pitch_trim), "frac"),
];

/// What a control law may give, and any other model is given.
pub(super) const EFFECTORS: &[Standard] = &[
    ("elevatorDeflection", slot!(elevator_deg), "deg"),
    ("aileronDeflection", slot!(aileron_deg), "deg"),
    ("rudderDeflection", slot!(rudder_deg), "deg"),
    ("trailingEdgeFlapDeflection", slot!(flaps_deg), "deg"),
    ("powerLeverAngle", slot!(engine_throttle), "frac"),
];

const AERODYNAMICS: &[Standard] = &[
    ("referenceWingArea", slot!(reference_area_m2), "m2"),
    ("referenceWingSpan", slot!(reference_span_m), "m"),
    ("referenceWingChord", slot!(reference_chord_m), "m"),
    ("aeroBodyForceCoefficient_X", slot!(force_coefficients), "nd"),
    ("aeroBodyForceCoefficient_Y", slot!(force_coefficients) + 1, "nd"),
    ("aeroBodyForceCoefficient_Z", slot!(force_coefficients) + 2, "nd"),
    ("totalCoefficientOfLift", slot!(lift_coefficient), "nd"),
    ("totalCoefficientOfDrag", slot!(drag_coefficient), "nd"),
    ("aeroBodyMomentCoefficient_Roll", slot!(moment_coefficients), "nd"),
    ("aeroBodyMomentCoefficient_Pitch", slot!(moment_coefficients) + 1, "nd"),
    ("aeroBodyMomentCoefficient_Yaw", slot!(moment_coefficients) + 2, "nd"),
];

const PROPULSION: &[Standard] = &[
    ("thrustBodyForce_X", slot!(thrust_n), "N"),
    ("thrustBodyForce_Y", slot!(thrust_n) + 1, "N"),
    ("thrustBodyForce_Z", slot!(thrust_n) + 2, "N"),
    ("thrustBodyMoment_Roll", slot!(thrust_moment_nm), "Nm"),
    ("thrustBodyMoment_Pitch", slot!(thrust_moment_nm) + 1, "Nm"),
    ("thrustBodyMoment_Yaw", slot!(thrust_moment_nm) + 2, "Nm"),
];

const INERTIA: &[Standard] = &[
    ("totalMass", slot!(dry_mass_kg), "kg"),
    ("bodyMomentOfInertia_Roll", slot!(inertia_kgm2), "kgm2"),
    ("bodyMomentOfInertia_Pitch", slot!(inertia_kgm2) + 1, "kgm2"),
    ("bodyMomentOfInertia_Yaw", slot!(inertia_kgm2) + 2, "kgm2"),
    ("bodyProductOfInertia_XY", slot!(products_kgm2), "kgm2"),
    ("bodyProductOfInertia_YZ", slot!(products_kgm2) + 1, "kgm2"),
    ("bodyProductOfInertia_ZX", slot!(products_kgm2) + 2, "kgm2"),
    ("bodyPositionOfCmWrtMrc_X", slot!(mass_centre_m), "m"),
    ("bodyPositionOfCmWrtMrc_Y", slot!(mass_centre_m) + 1, "m"),
    ("bodyPositionOfCmWrtMrc_Z", slot!(mass_centre_m) + 2, "m"),
];

pub(super) const ALL: [&[Standard]; 5] = [SUPPLIED, EFFECTORS, AERODYNAMICS, PROPULSION, INERTIA];

impl Role {
    /// What is taken from a model in this role, and how many of the first of those it must have.
    pub(super) fn results(self) -> (&'static [Standard], usize) {
        match self {
            Self::Aerodynamics => (AERODYNAMICS, 1),
            Self::Propulsion => (PROPULSION, 1),
            Self::Inertia => (INERTIA, 4),
            Self::ControlLaw => (EFFECTORS, 0),
        }
    }
}

impl Definition {
    /// Published files differ in case: `altitudeMSL` and `altitudeMsl`.
    pub(super) fn among(&self, standards: &'static [Standard]) -> Option<&'static Standard> {
        standards.iter().find(|standard| standard.0.eq_ignore_ascii_case(&self.name))
    }

    /// Its standard name, in any role.
    pub(super) fn standard(&self) -> Option<&'static Standard> {
        ALL.into_iter().find_map(|list| self.among(list))
    }

    /// 1, or -1 if its `sign` is the opposite of the one that its standard name has.
    pub(super) fn direction(&self) -> Result<f64, ModelError> {
        self.standard().map_or(Ok(1.0), |standard| self.sign_against(standard.0))
    }

    /// Whether it is an input with a default that is fit to fly with, such as the place of the
    /// centre of mass. Any other input's `initialValue` only stands in for what should feed it.
    pub(super) fn is_setting(&self) -> bool {
        let is_share = matches!(&*self.units, "pct" | "frac");
        self.is_input && is_share && self.initial.is_some_and(|initial| initial != 0.0)
    }

    /// What a number in `units` is multiplied by to be in this variable's.
    pub(super) fn factor_from(&self, units: &str) -> Result<f64, ModelError> {
        units::factor(units, &self.units).map_err(|why| ModelError {
            line: self.line,
            message: format!("`{}`: {why}", self.name.escape_debug()),
        })
    }
}

impl Model {
    /// Refuses a variable that has a standard name, and units or a sign that do not fit it.
    pub fn check_units(&self) -> Result<(), ModelError> {
        self.variables.iter().try_for_each(|variable| {
            let Some(standard) = variable.standard() else { return Ok(()) };
            variable.factor_from(standard.2).and(variable.direction()).map(drop)
        })
    }
}
