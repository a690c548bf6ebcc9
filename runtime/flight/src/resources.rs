//! What a vehicle carries and uses up.

use indexmap::IndexMap;
use ironbird_world::Text;
use ironbird_world::config::{KeyError, require, require_positive, unknown, within};
use ironbird_world::property::{Kind, PropertyInfo};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Signals;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Sort {
    /// In kilograms.
    Fuel,
    /// In watt-hours, of no weight.
    Battery,
    /// Counted.
    Stores,
}

/// One `[resource.NAME]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Resource {
    kind: Sort,
    capacity: f64,
    /// At the start; by default full.
    amount: Option<f64>,
    mass_each_kg: Option<f64>,
}

/// The `[consumption]` section. Rates are in the resource's own unit.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Consumption {
    /// In the order in which they are emptied.
    from: Vec<String>,
    full_per_hour: f64,
    #[serde(default)]
    idle_per_hour: f64,
}

/// Their amounts are the values that follow the signals.
#[derive(Clone, Debug, Default)]
pub(crate) struct Resources {
    /// Each with its amount at the start.
    pub(crate) properties: Vec<(PropertyInfo, f64)>,
    unit_masses_kg: Vec<f64>,
    /// The slots that the engine draws on. With none it never runs out.
    feeds: Vec<usize>,
    pub(crate) idle_and_full_ps: [f64; 2],
}

impl Resource {
    fn property(&self, name: &str) -> Result<(PropertyInfo, f64), KeyError> {
        let (ending, unit, kind, about) = match self.kind {
            Sort::Fuel => ("_kg", "kg", Kind::Float, "Fuel left"),
            Sort::Battery => ("_wh", "wh", Kind::Float, "Charge left"),
            Sort::Stores => ("", "", Kind::Integer, "How many are left"),
        };
        if name.contains(['.', '*']) || Text::<32>::new(name).is_err() {
            return Err(KeyError::here("a resource's name is up to 32 bytes, without `.` or `*`"));
        } else if self.mass_each_kg.is_some() && self.kind != Sort::Stores {
            return Err(KeyError::at("mass_each_kg", "only stores have a `mass_each_kg`"));
        }
        require_positive("capacity", self.capacity)?;
        require("mass_each_kg", self.mass_each_kg.unwrap_or(0.0), 0.0..=1e6)?;
        let amount = self.amount.unwrap_or(self.capacity);
        require("amount", amount, 0.0..=self.capacity)?;
        let info = PropertyInfo::new(&format!("resources.{name}{ending}"), kind, unit, about);
        let info = info.writable(0.0, self.capacity);
        let whole = info.admits(amount) && info.admits(self.capacity);
        whole.then_some((info, amount)).ok_or(KeyError::here("stores come in whole numbers"))
    }
}

impl Resources {
    pub(crate) fn new(
        sections: &IndexMap<String, Resource>,
        consumption: Option<&Consumption>,
    ) -> Result<Self, KeyError> {
        let mut resources = Self::default();
        for (name, resource) in sections {
            resources
                .properties
                .push(resource.property(name).map_err(within(&["resource", name]))?);
            let fuel_kg = f64::from(resource.kind == Sort::Fuel);
            resources.unit_masses_kg.push(resource.mass_each_kg.unwrap_or(fuel_kg));
        }
        if let Some(consumption) = consumption {
            resources.connect(sections, consumption).map_err(within(&["consumption"]))?;
        }
        Ok(resources)
    }

    fn connect(
        &mut self,
        sections: &IndexMap<String, Resource>,
        Consumption { from, full_per_hour, idle_per_hour }: &Consumption,
    ) -> Result<(), KeyError> {
        require("full_per_hour", *full_per_hour, 0.0..=1e9)?;
        require("idle_per_hour", *idle_per_hour, 0.0..=*full_per_hour)?;
        self.idle_and_full_ps = [idle_per_hour / 3600.0, full_per_hour / 3600.0];
        for name in from {
            let missing = || unknown("resource", name, sections.keys().map(String::as_str));
            let (index, _, resource) =
                sections.get_full(name).ok_or_else(|| KeyError::at("from", missing()))?;
            if resource.kind == Sort::Stores || resource.kind != sections[&from[0]].kind {
                return Err(KeyError::at(
                    "from",
                    "an engine draws on fuel only, or on batteries only",
                ));
            }
            self.feeds.push(Signals::COUNT + index);
        }
        Ok(())
    }

    pub(crate) fn mass_kg(&self, values: &[f64]) -> f64 {
        self.unit_masses_kg.iter().zip(&values[Signals::COUNT..]).map(|(each, n)| each * n).sum()
    }

    /// What the engine can draw on when full and at the start, unless it never runs out.
    pub(crate) fn supply(&self) -> Option<[f64; 2]> {
        let each = self.feeds.iter().map(|slot| &self.properties[slot - Signals::COUNT]);
        each.map(|(info, amount)| [info.max, *amount]).reduce(|a, b| [a[0] + b[0], a[1] + b[1]])
    }

    /// The share of that which is left.
    pub(crate) fn share_left(&self, values: &[f64]) -> f64 {
        let left: f64 = self.feeds.iter().map(|&slot| values[slot]).sum();
        self.supply().map_or(1.0, |[capacity, _]| left / capacity)
    }

    pub(crate) fn are_gone(&self, values: &[f64]) -> bool {
        !self.feeds.is_empty() && self.feeds.iter().all(|&slot| values[slot] == 0.0)
    }

    /// Uses what a running engine needs for this long, at this share of its greatest output.
    pub(crate) fn draw(&self, values: &mut [f64], output: f64, step_s: f64) {
        let [idle, full] = self.idle_and_full_ps;
        if let Some(&slot) = self.feeds.iter().find(|&&slot| values[slot] > 0.0) {
            values[slot] = (values[slot] - (idle + (full - idle) * output) * step_s).max(0.0);
        }
    }
}
