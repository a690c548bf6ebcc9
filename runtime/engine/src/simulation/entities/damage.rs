//! Damage: how near a detonation must be to bring each state, and which failures each state sets.

use std::collections::BTreeMap;

use ironbird_flight::values::{Handle, LayoutBuilder};
use ironbird_world::config::{KeyError, require, unknown, within};
use ironbird_world::entity::{Damage, EntityState};
use ironbird_world::message::Detonation;
use ironbird_world::property::Kind;
use schemars::JsonSchema;
use serde::Deserialize;

const FAILURE_PREFIX: &str = "failures.";
const EVERY_FAILURE: &str = "*";
const MAX_RADIUS_M: f64 = 100_000.0;
const MAX_FACTOR: f64 = 10_000.0;

// These are results of a detonation in SISO-REF-010.
const ENTITY_IMPACT: u8 = 1;
const DUD: u8 = 6;
/// The DIS types of chaff and flares start with this. DIS reports their bursts as detonations.
const EXPENDABLE_PREFIX: &str = "8:";

/// A type's `[damage]` section.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct DamageKeys {
    /// What brings slight damage, and what then fails.
    slight: StateKeys,
    /// What brings moderate damage, and what then fails.
    moderate: StateKeys,
    /// What destroys the entity, and what then fails.
    destroyed: StateKeys,
    /// For a munition's name or DIS type, the factor by which each `within_m` is multiplied. With 0
    /// the munition is harmless. The default is 1, or 0 for chaff and flares.
    munitions: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct StateKeys {
    /// A detonation that is nearer than this to the centre of gravity brings this state. The default
    /// is 0, with which none does.
    within_m: f64,
    /// The failures that this state and every worse one set, by their names below `failures`. A `*`
    /// stands for all that the entity has.
    failures: Vec<String>,
}

/// A failure that damage can set.
struct Failure {
    switch: Handle,
    /// The least damage that sets the failure.
    from: Damage,
    /// This value is 1 if damage has set the failure. A repair leaves an instructor's failures alone.
    is_from_damage: Handle,
}

/// How one entity takes damage.
pub(super) struct DamageModel {
    keys: DamageKeys,
    failures: Vec<Failure>,
}

impl DamageKeys {
    /// The states with their keys, from the least damage to the worst.
    fn states(&self) -> [(Damage, &StateKeys); 3] {
        [
            (Damage::Slight, &self.slight),
            (Damage::Moderate, &self.moderate),
            (Damage::Destroyed, &self.destroyed),
        ]
    }

    fn check(&self, known_failures: &[&str]) -> Result<(), KeyError> {
        for (damage, state) in self.states() {
            let section = [damage.name()];
            require("within_m", state.within_m, 0.0..=MAX_RADIUS_M).map_err(within(&section))?;
            for name in &state.failures {
                if name != EVERY_FAILURE && !known_failures.contains(&short_name(name)) {
                    let message = unknown("failure", name, known_failures.iter().copied());
                    return Err(KeyError::at("failures", message).within(&section));
                }
            }
        }
        for (name, &factor) in &self.munitions {
            require(name, factor, 0.0..=MAX_FACTOR).map_err(within(&["munitions"]))?;
        }
        Ok(())
    }

    fn least_damage_that_sets(&self, failure: &str) -> Option<Damage> {
        let names_it = |name: &String| name == EVERY_FAILURE || short_name(name) == failure;
        let (damage, _) =
            self.states().into_iter().find(|(_, state)| state.failures.iter().any(names_it))?;
        Some(damage)
    }
}

/// A failure may also be given by the whole name of its property.
fn short_name(name: &str) -> &str {
    name.strip_prefix(FAILURE_PREFIX).unwrap_or(name)
}

impl DamageModel {
    /// Call this once all of the entity's properties have been declared.
    pub(super) fn new(keys: &DamageKeys, values: &mut LayoutBuilder) -> Result<Self, KeyError> {
        let layout = values.layout().clone();
        let mut names = Vec::new();
        let mut switches = Vec::new();
        for (info, &handle) in layout.properties.iter().zip(&layout.handles) {
            if let Some(name) = info.name.as_str().strip_prefix(FAILURE_PREFIX)
                && info.kind() == Kind::Bool
            {
                names.push(name);
                switches.push(handle);
            }
        }
        keys.check(&names).map_err(within(&["damage"]))?;

        let mut failures = Vec::new();
        for (name, switch) in names.into_iter().zip(switches) {
            if let Some(from) = keys.least_damage_that_sets(name) {
                let is_from_damage = Handle::at(values.reserve(&format!("damage.{name}"), 1).start);
                failures.push(Failure { switch, from, is_from_damage });
            }
        }
        Ok(Self { keys: keys.clone(), failures })
    }

    /// The state that a detonation brings to an entity which has no damage.
    pub(super) fn damage_from(&self, detonation: &Detonation, entity: &EntityState) -> Damage {
        if detonation.result == Some(DUD) {
            return Damage::None;
        }
        // The shooter has the entity only by dead reckoning, so its word for a hit counts for more
        // than the place that it gives.
        let is_hit =
            detonation.result == Some(ENTITY_IMPACT) && detonation.target == Some(entity.id);
        let distance_m =
            if is_hit { 0.0 } else { detonation.position_ecef_m.distance(entity.position()) };
        let factor = self.factor_of(detonation.munition.as_str());
        for (damage, state) in self.keys.states().into_iter().rev() {
            if distance_m < state.within_m * factor {
                return damage;
            }
        }
        Damage::None
    }

    fn factor_of(&self, munition: &str) -> f64 {
        match self.keys.munitions.get(munition) {
            Some(&factor) => factor,
            None if munition.starts_with(EXPENDABLE_PREFIX) => 0.0,
            None => 1.0,
        }
    }

    /// Sets the failures of a state among the entity's `values`, and clears those that a worse
    /// state had set.
    pub(super) fn set_failures(&self, damage: Damage, values: &mut [f64]) {
        for failure in &self.failures {
            if damage >= failure.from && values[failure.switch] == 0.0 {
                values[failure.switch] = 1.0;
                values[failure.is_from_damage] = 1.0;
            } else if damage < failure.from && values[failure.is_from_damage] != 0.0 {
                values[failure.switch] = 0.0;
                values[failure.is_from_damage] = 0.0;
            }
        }
    }
}
