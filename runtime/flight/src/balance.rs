//! The payload, and how it and the fuel move the centre of gravity.
//!
//! A type's mass and positions are those with its usual payload and full tanks. The dynamics keep
//! the vehicle's geometry about that point, and take the moments about the centre that has moved.

use glam::DVec3;
use indexmap::IndexMap;
use ironbird_world::config::{KeyError, require, require_positive, within};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::signals::Signals;
use crate::values::{LayoutBuilder, Output};

const MAX_STATIONS: usize = 32;
/// Taking the payload out leaves at least this share of a type's mass. A light type may have
/// inherited the payload of a heavy one.
pub(crate) const MIN_UNLOADED_SHARE: f64 = 0.25;

/// One `[payload.NAME]` section.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StationKeys {
    /// The usual load at this station, which the type's `mass_kg` includes.
    #[serde(default)]
    mass_kg: f64,
    /// The most that the station can take.
    max_kg: f64,
    /// The station's place: forward, right and down from the centre of gravity.
    position_m: [f64; 3],
}

/// Refuses a `position_m` that is on no vehicle.
pub(crate) fn require_position(position_m: [f64; 3]) -> Result<(), KeyError> {
    for coordinate_m in position_m {
        require("position_m", coordinate_m, -1e3..=1e3)?;
    }
    Ok(())
}

struct Station {
    keys: StationKeys,
    load_kg: Output,
}

/// The weight and balance of a vehicle that has a payload or tanks.
pub(crate) struct Balance {
    stations: Vec<Station>,
    shift_m: [Output; 3],
}

impl Station {
    fn declare(
        name: &str,
        keys: StationKeys,
        values: &mut LayoutBuilder,
    ) -> Result<Self, KeyError> {
        require_positive("max_kg", keys.max_kg)?;
        require("mass_kg", keys.mass_kg, 0.0..=keys.max_kg)?;
        require_position(keys.position_m)?;
        let load_kg = values.systems().quantity(
            &format!("payload.{name}_kg"),
            "kg",
            "The load at this station. Write it to change the weight and the balance",
            0.0..=keys.max_kg,
            keys.mass_kg,
        )?;
        Ok(Self { keys, load_kg })
    }
}

impl Balance {
    pub(crate) fn declare(
        payload: &IndexMap<String, StationKeys>,
        values: &mut LayoutBuilder,
    ) -> Result<Self, KeyError> {
        if payload.len() > MAX_STATIONS {
            return Err(KeyError::at("payload", format!("there can be {MAX_STATIONS} stations")));
        }
        let mut stations = Vec::new();
        for (name, &keys) in payload {
            let station = Station::declare(name, keys, values);
            stations.push(station.map_err(within(&["payload", name]))?);
        }
        let mut declare_shift = |direction: &str| {
            let text =
                format!("How far {direction} fuel and payload have moved the centre of gravity");
            values.systems().gauge(&format!("balance.{direction}_m"), "m", &text)
        };
        let shift_m = [declare_shift("forward")?, declare_shift("right")?, declare_shift("down")?];
        Ok(Self { stations, shift_m })
    }

    /// Adds to `mass_kg` what the payload weighs more than usual, and moves the centre of gravity.
    #[inline]
    pub(crate) fn update(&self, values: &mut [f64], fuel_moment_kgm: DVec3) {
        let mut extra_kg = 0.0;
        let mut moment_kgm = fuel_moment_kgm;
        for Station { keys, load_kg } in &self.stations {
            let station_extra_kg = values[*load_kg] - keys.mass_kg;
            extra_kg += station_extra_kg;
            moment_kgm += DVec3::from(keys.position_m) * station_extra_kg;
        }
        let signals = Signals::of_mut(values);
        signals.mass_kg += extra_kg.max((MIN_UNLOADED_SHARE - 1.0) * signals.dry_mass_kg);
        let shift_m = moment_kgm * (1.0 / signals.mass_kg);
        signals.balance_m = shift_m;
        for (&output, coordinate_m) in self.shift_m.iter().zip(shift_m.to_array()) {
            values[output] = coordinate_m;
        }
    }
}
