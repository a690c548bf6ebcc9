//! The tanks among which a fuel resource is divided, and the feeds by which engines draw on them.

use glam::DVec3;
use indexmap::IndexMap;
use ironbird_world::config::{KeyError, require_positive, within};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::balance::require_position;
use crate::values::{Handle, LayoutBuilder, Memory};

const MAX_TANKS: usize = 16;

/// One `[resource.NAME.tank.NAME]` section.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TankKeys {
    /// The tank's size beside the resource's other tanks. They share its capacity in these
    /// proportions.
    size: f64,
    /// The place of the tank's fuel: forward, right and down from the centre of gravity.
    #[serde(default)]
    position_m: [f64; 3],
}

pub(crate) fn check_tanks(tanks: &IndexMap<String, TankKeys>) -> Result<(), KeyError> {
    if tanks.len() > MAX_TANKS {
        return Err(KeyError::here(format!("a resource can have {MAX_TANKS} tanks")));
    }
    for (name, tank) in tanks {
        require_positive("size", tank.size).map_err(within(&[name]))?;
        require_position(tank.position_m).map_err(within(&[name]))?;
    }
    Ok(())
}

pub(crate) struct Tank {
    pub(crate) name: String,
    pub(crate) fuel_kg: Handle,
    capacity_kg: f64,
    position_m: DVec3,
}

/// The tanks of one resource. A client may write the total, or any one tank.
pub(crate) struct TankSet {
    pub(crate) tanks: Vec<Tank>,
    pub(crate) total_kg: Handle,
    capacity_kg: f64,
    /// The total as it was last summed. Any other total has been written from outside.
    summed_kg: Memory<1>,
}

impl TankSet {
    pub(crate) fn declare(
        keys: &IndexMap<String, TankKeys>,
        total_kg: Handle,
        capacity_kg: f64,
        values: &mut LayoutBuilder,
    ) -> Result<Self, KeyError> {
        let total_size: f64 = keys.values().map(|tank| tank.size).sum();
        let mut tanks = Vec::new();
        for (name, tank) in keys {
            let capacity_kg = capacity_kg * (tank.size / total_size);
            let fuel_kg = values.systems().quantity(
                &format!("tanks.{name}_kg"),
                "kg",
                "The fuel in this tank. Write it to fill or drain this tank alone",
                0.0..=capacity_kg,
                0.0,
            );
            let fuel_kg = fuel_kg.map_err(within(&[name]))?.handle();
            let position_m = tank.position_m.into();
            tanks.push(Tank { name: name.clone(), fuel_kg, capacity_kg, position_m });
        }
        let summed_kg = values.unique_memory("tanks.summed_kg");
        Ok(Self { tanks, total_kg, capacity_kg, summed_kg })
    }

    /// Makes the total and the tanks agree. A total that has been written fills them evenly.
    #[inline]
    pub(crate) fn reconcile(&self, values: &mut [f64]) {
        if values[self.summed_kg] == [values[self.total_kg]] {
            let sum_kg: f64 = self.tanks.iter().map(|tank| values[tank.fuel_kg]).sum();
            values[self.total_kg] = sum_kg.min(self.capacity_kg);
        } else {
            let fill = values[self.total_kg] / self.capacity_kg;
            for tank in &self.tanks {
                values[tank.fuel_kg] = fill * tank.capacity_kg;
            }
        }
        values[self.summed_kg] = [values[self.total_kg]];
    }

    /// The fuel's first moment of mass, less that of full tanks.
    #[inline]
    pub(crate) fn moment_kgm(&self, values: &[f64]) -> DVec3 {
        let moment_kgm = |tank: &Tank| tank.position_m * (values[tank.fuel_kg] - tank.capacity_kg);
        self.tanks.iter().map(moment_kgm).sum()
    }
}

/// What an engine draws on, with its fuel selector in one position.
pub(crate) enum Feed {
    /// The type has no `[consumption]`, so its engines never run out.
    Endless,
    /// Each group is emptied before the next, and the amounts of one group are drawn on evenly.
    Groups(Vec<Vec<Handle>>),
}

impl Feed {
    /// Takes this much fuel. Returns whether there was any.
    #[inline]
    pub(crate) fn draw(&self, values: &mut [f64], wanted_kg: f64) -> bool {
        let Self::Groups(groups) = self else { return true };
        for group in groups {
            let count = group.iter().filter(|&&amount| values[amount] > 0.0).count();
            if count == 0 {
                continue;
            }
            let each_kg = wanted_kg / count as f64;
            for &amount in group {
                values[amount] = (values[amount] - each_kg).max(0.0);
            }
            return true;
        }
        false
    }
}
