//! The fuel, charge and stores that a vehicle carries and uses up.

use glam::DVec3;
use indexmap::IndexMap;
use ironbird_world::Text;
use ironbird_world::config::{KeyError, require, require_positive, unknown, within};
use ironbird_world::property::{Kind, PropertyInfo};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tanks::{Feed, TankKeys, TankSet, check_tanks};
use crate::values::{Handle, LayoutBuilder};

const SECONDS_PER_HOUR: f64 = 3600.0;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ResourceKind {
    /// Fuel in kilograms, which the engine uses up.
    Fuel,
    /// Charge in watt-hours, which weighs nothing and which the engine uses up.
    Battery,
    /// A count of munitions, which the message `simulation.fire` uses up.
    Stores,
}

/// One `[resource.NAME]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResourceKeys {
    /// What sort of resource it is.
    kind: ResourceKind,
    /// The most that the vehicle can carry, in the resource's own unit.
    capacity: f64,
    /// How much the vehicle carries at the start. By default it is full.
    amount: Option<f64>,
    /// For stores, the mass of each one.
    mass_each_kg: Option<f64>,
    /// For fuel, up to 16 tanks that hold it, each under a name of your choice. Without tanks, the
    /// fuel lies at the centre of gravity.
    #[serde(default)]
    tank: IndexMap<String, TankKeys>,
}

/// The `[consumption]` section. Rates are in the resource's own unit.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConsumptionKeys {
    /// The names of the resources that the engine draws on, in the order in which they are emptied.
    from: Vec<String>,
    /// How much the engine uses in an hour at full power, in the resource's own unit. For an engine
    /// with a `piston` table, this is at sea level and full rich.
    full_per_hour: f64,
    /// How much the engine uses in an hour at idle, in the resource's own unit. An engine with a
    /// `piston` table works this out for itself.
    #[serde(default)]
    idle_per_hour: f64,
}

/// A tank, a battery or a rack of stores.
#[derive(Clone, Debug)]
struct Resource {
    name: String,
    /// The property that holds the amount. Its `max` is the capacity.
    property: PropertyInfo,
    initial_amount: f64,
    unit_mass_kg: f64,
    tanks: IndexMap<String, TankKeys>,
}

/// How fast running engines use their supply, in the supply's own unit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ConsumptionRates {
    pub(crate) idle_ps: f64,
    pub(crate) full_ps: f64,
}

/// The sum of the resources that the engines draw on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Supply {
    pub(crate) capacity: f64,
    pub(crate) initial_amount: f64,
}

/// The resources of a type.
#[derive(Clone, Debug, Default)]
pub(crate) struct ResourceConfig {
    resources: Vec<Resource>,
    /// The indices of the resources that the engines draw on, in the order of use.
    feed_order: Vec<usize>,
    pub(crate) rates: ConsumptionRates,
}

/// The resources of one vehicle. Their amounts are among its values.
pub(crate) struct Resources {
    amounts: Vec<Amount>,
    tank_sets: Vec<TankSet>,
    /// The amounts that the engines draw on, in the order of use. With none they never run out.
    feeds: Vec<Handle>,
    supply: Option<Supply>,
    rates: ConsumptionRates,
}

struct Amount {
    handle: Handle,
    unit_mass_kg: f64,
}

impl ResourceKind {
    fn property(self, name: &str) -> PropertyInfo {
        let describe = |ending: &str, kind, unit, description| {
            PropertyInfo::new(&format!("resources.{name}{ending}"), kind, unit, description)
        };
        match self {
            Self::Fuel => {
                describe("_kg", Kind::Float, "kg", "How much fuel is left. Write it to refuel")
            }
            Self::Battery => {
                describe("_wh", Kind::Float, "wh", "How much charge is left. Write it to recharge")
            }
            Self::Stores => describe(
                "",
                Kind::Integer,
                "",
                "How many of these stores are left. Write it to rearm",
            ),
        }
    }
}

impl ResourceKeys {
    fn to_resource(&self, name: &str) -> Result<Resource, KeyError> {
        if name.contains(['.', '*']) || Text::<32>::new(name).is_err() {
            return Err(KeyError::here("a resource's name is up to 32 bytes, without `.` or `*`"));
        }
        if self.mass_each_kg.is_some() && self.kind != ResourceKind::Stores {
            return Err(KeyError::at("mass_each_kg", "only stores have a `mass_each_kg`"));
        }
        check_tanks(&self.tank).map_err(within(&["tank"]))?;
        require_positive("capacity", self.capacity)?;
        require("mass_each_kg", self.mass_each_kg.unwrap_or(0.0), 0.0..=1e6)?;
        let initial_amount = self.amount.unwrap_or(self.capacity);
        require("amount", initial_amount, 0.0..=self.capacity)?;
        let property = self.kind.property(name).writable(0.0, self.capacity);
        if !property.admits(initial_amount) || !property.admits(self.capacity) {
            return Err(KeyError::here("stores come in whole numbers"));
        }
        let unit_mass_kg = match self.kind {
            ResourceKind::Fuel => 1.0,
            ResourceKind::Battery => 0.0,
            ResourceKind::Stores => self.mass_each_kg.unwrap_or(0.0),
        };
        // A type that makes a battery of its parent's fuel inherits tanks that it has no use for.
        let tanks =
            if self.kind == ResourceKind::Fuel { self.tank.clone() } else { IndexMap::new() };
        Ok(Resource { name: name.into(), property, initial_amount, unit_mass_kg, tanks })
    }
}

impl ResourceConfig {
    pub(crate) fn new(
        sections: &IndexMap<String, ResourceKeys>,
        consumption: Option<&ConsumptionKeys>,
    ) -> Result<Self, KeyError> {
        let mut config = Self::default();
        for (name, keys) in sections {
            config.resources.push(keys.to_resource(name).map_err(within(&["resource", name]))?);
        }
        if let Some(consumption) = consumption {
            config.set_consumption(sections, consumption).map_err(within(&["consumption"]))?;
        }
        Ok(config)
    }

    fn set_consumption(
        &mut self,
        sections: &IndexMap<String, ResourceKeys>,
        keys: &ConsumptionKeys,
    ) -> Result<(), KeyError> {
        require("full_per_hour", keys.full_per_hour, 0.0..=1e9)?;
        require("idle_per_hour", keys.idle_per_hour, 0.0..=keys.full_per_hour)?;
        self.rates = ConsumptionRates {
            idle_ps: keys.idle_per_hour / SECONDS_PER_HOUR,
            full_ps: keys.full_per_hour / SECONDS_PER_HOUR,
        };
        for name in &keys.from {
            let Some(index) = sections.get_index_of(name) else {
                let names = sections.keys().map(String::as_str);
                return Err(KeyError::at("from", unknown("resource", name, names)));
            };
            let kind = sections[index].kind;
            if kind == ResourceKind::Stores || kind != sections[&keys.from[0]].kind {
                let message = "an engine draws on fuel only, or on batteries only";
                return Err(KeyError::at("from", message));
            }
            self.feed_order.push(index);
        }
        Ok(())
    }

    /// What the engines can draw on. It is `None` if they never run out.
    pub(crate) fn supply(&self) -> Option<Supply> {
        if self.feed_order.is_empty() {
            return None;
        }
        let feeds = || self.feed_order.iter().map(|&index| &self.resources[index]);
        Some(Supply {
            capacity: feeds().map(|feed| feed.property.max).sum(),
            initial_amount: feeds().map(|feed| feed.initial_amount).sum(),
        })
    }

    /// Gives one vehicle a property for each resource, and for each tank.
    pub(crate) fn declare(&self, values: &mut LayoutBuilder) -> Result<Resources, KeyError> {
        let mut amounts = Vec::new();
        let mut tank_sets = Vec::new();
        for resource in &self.resources {
            let handle = values.add_built_in(resource.property, resource.initial_amount).handle();
            amounts.push(Amount { handle, unit_mass_kg: resource.unit_mass_kg });
            if !resource.tanks.is_empty() {
                let set = TankSet::declare(&resource.tanks, handle, resource.property.max, values);
                tank_sets.push(set.map_err(within(&["resource", &resource.name, "tank"]))?);
            }
        }
        let feeds = self.feed_order.iter().map(|&index| amounts[index].handle).collect();
        Ok(Resources { amounts, tank_sets, feeds, supply: self.supply(), rates: self.rates })
    }
}

impl Resources {
    pub(crate) fn has_tanks(&self) -> bool {
        !self.tank_sets.is_empty()
    }

    /// What all the engines together use at full power, if they need anything.
    pub(crate) fn full_rate_ps(&self) -> Option<f64> {
        self.supply.map(|_| self.rates.full_ps)
    }

    /// What an engine draws on through the tanks of these names, or with `None` through all tanks.
    /// A resource that has no tanks is drawn on whatever the names are.
    pub(crate) fn feed(&self, tank_names: Option<&[String]>) -> Result<Feed, String> {
        let tanks = || self.tank_sets.iter().flat_map(|set| &set.tanks);
        for name in tank_names.unwrap_or_default() {
            if self.has_tanks() && !tanks().any(|tank| tank.name == *name) {
                return Err(unknown("tank", name, tanks().map(|tank| tank.name.as_str())));
            }
        }
        if self.feeds.is_empty() {
            return Ok(Feed::Endless);
        }
        let mut groups = Vec::new();
        for &feed in &self.feeds {
            let Some(set) = self.tank_sets.iter().find(|set| set.total_kg == feed) else {
                groups.push(vec![feed]);
                continue;
            };
            let is_chosen = |name| tank_names.is_none_or(|names| names.contains(name));
            let chosen = set.tanks.iter().filter(|tank| is_chosen(&tank.name));
            groups.push(chosen.map(|tank| tank.fuel_kg).collect());
        }
        Ok(Feed::Groups(groups))
    }

    /// Makes each fuel's total agree with its tanks. Returns the fuel's first moment of mass, less
    /// that of full tanks.
    #[inline]
    pub(crate) fn reconcile_tanks(&self, values: &mut [f64]) -> DVec3 {
        let mut moment_kgm = DVec3::ZERO;
        for set in &self.tank_sets {
            set.reconcile(values);
            moment_kgm += set.moment_kgm(values);
        }
        moment_kgm
    }

    pub(crate) fn mass_kg(&self, values: &[f64]) -> f64 {
        self.amounts.iter().map(|amount| amount.unit_mass_kg * values[amount.handle]).sum()
    }

    /// The share of the engines' supply that is left.
    pub(crate) fn supply_share_left(&self, values: &[f64]) -> f64 {
        let Some(supply) = self.supply else { return 1.0 };
        self.feeds.iter().map(|&feed| values[feed]).sum::<f64>() / supply.capacity
    }

    pub(crate) fn is_supply_exhausted(&self, values: &[f64]) -> bool {
        !self.feeds.is_empty() && self.feeds.iter().all(|&feed| values[feed] == 0.0)
    }

    /// Uses what running engines need for `step_s`, at this share of their greatest power.
    pub(crate) fn consume(&self, values: &mut [f64], power_share: f64, step_s: f64) {
        let ConsumptionRates { idle_ps, full_ps } = self.rates;
        if let Some(&feed) = self.feeds.iter().find(|&&feed| values[feed] > 0.0) {
            let rate_ps = idle_ps + (full_ps - idle_ps) * power_share;
            values[feed] = (values[feed] - rate_ps * step_s).max(0.0);
        }
    }
}
