//! Formations in a snapshot. Their state is among the simulation's own values, so all that is left to
//! do here is to check it.

use ironbird_flight::safety::WorstCase;
use ironbird_world::Text;

use super::config::SPACINGS_M;
use super::state::{FormationState, NO_PAIR_M};
use super::{Formation, Formations};
use crate::simulation::properties::table::PropertyTable;
use crate::simulation::snapshot::read::{Mismatch, ReadResult, ensure};

/// A swarm's origin must be this far from the Earth's centre.
const ORIGIN_RADII_M: std::ops::Range<f64> = 6e6..1e8;

impl Formation {
    /// Refuses a state that this formation cannot fly on from.
    fn check_state(&self, saved: &FormationState, present: &FormationState) -> ReadResult {
        let pattern_count = self.patterns.as_ref().map_or(1, |patterns| patterns.names().count());
        let is_pattern = |index: f64| (0.0..pattern_count as f64).contains(&index);
        let is_member = |index: f64| (0.0..=saved.count).contains(&index);
        let is_plausible = |worst: &WorstCase| {
            worst.value >= 0.0 && worst.breaches >= 0.0 && worst.members.into_iter().all(is_member)
        };
        self.ensure("count", saved.count == present.count)?;
        self.ensure("duration_s", saved.duration_s == present.duration_s)?;
        self.ensure("time_s", (0.0..=saved.duration_s).contains(&saved.time_s))?;
        self.ensure("anchor", saved.anchor().is_plausible())?;
        self.ensure("origin_ecef_m", ORIGIN_RADII_M.contains(&saved.origin_ecef_m.length()))?;
        self.ensure("pattern", is_pattern(saved.pattern))?;
        self.ensure("spacing_m", SPACINGS_M.contains(&saved.spacing_m))?;
        self.ensure(
            "flown",
            is_pattern(saved.flown_pattern.index) && saved.flown_pattern.spacing_m >= 0.0,
        )?;
        self.ensure("radius_m", saved.radius_m >= 0.0)?;
        self.ensure("error_m", saved.error_m >= 0.0)?;
        self.ensure("most_error_m", saved.max_error_m >= 0.0)?;
        self.ensure("closest_m", saved.closest_m >= NO_PAIR_M)?;
        self.ensure("battery", (0.0..=1.0).contains(&saved.battery))?;
        self.ensure("worst", saved.worst.iter().all(is_plausible))?;
        self.ensure("tracking", saved.tracking.is_plausible())
    }

    /// Refuses the snapshot at this formation's `field` unless `condition` holds.
    fn ensure(&self, field: &str, condition: bool) -> ReadResult {
        if condition {
            return Ok(());
        }
        let path = Text::<64>::formatted(format_args!("{}.{field}", self.section));
        Err(Mismatch::at(path.as_str()))
    }
}

impl Formations {
    pub(crate) fn show_checksum(&self) -> Option<u32> {
        self.show_checksum
    }

    /// Refuses a snapshot of another show. An older snapshot has no checksum.
    pub(crate) fn check_show_checksum(&self, saved: Option<u32>) -> ReadResult {
        ensure("show", saved.is_none() || saved == self.show_checksum)
    }

    /// `saved_values` are the simulation's own values, as a snapshot has them.
    pub(crate) fn check_snapshot(&self, saved_values: &[f64], sim: &PropertyTable) -> ReadResult {
        for formation in &self.formations {
            let state = formation.handles.state;
            formation.check_state(state.get(saved_values), state.get(sim.values()))?;
        }
        Ok(())
    }

    /// Call this once `sim` has been restored. A snapshot's flight so far becomes part of this run's.
    pub(crate) fn restore(&mut self, sim: &PropertyTable) {
        for formation in &mut self.formations {
            if let Some(of_entities) = &mut formation.of_entities {
                of_entities
                    .log
                    .tracking
                    .keep_worst(&formation.handles.state.get(sim.values()).tracking);
            }
        }
    }
}
