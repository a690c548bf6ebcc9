//! What has been heard of each node, as properties.

use ironbird_world::config::KeyError;
use ironbird_world::message::{NodeCounts, Outcome};
use ironbird_world::property::{Kind, PropertyInfo};

use super::Simulation;
use super::formations::group_name;

const COUNTS: [(&str, Kind, &str, &str); 9] = [
    ("live", Kind::Bool, "", "Its states are arriving"),
    ("received", Kind::Integer, "", "Good packets"),
    ("lost", Kind::Integer, "", "Packets that never came"),
    ("reordered", Kind::Integer, "", "Packets that came after a later one, or twice"),
    ("errors", Kind::Integer, "", "Packets of a wrong length, or with an implausible value"),
    ("restarts", Kind::Integer, "", "How often its sender has started again"),
    ("latency_ms", Kind::Float, "ms", "The median delay, above the least seen"),
    ("latency_p99_ms", Kind::Float, "ms", "The 99th percentile of the same"),
    ("latency_max_ms", Kind::Float, "ms", "The most of the same"),
];

impl Simulation {
    /// Adds the properties of a `[node.NAME]`, before the run.
    pub fn add_node(&mut self, name: &str) -> Result<(), KeyError> {
        let name = group_name(name)?;
        let slot = self.grow_board(|properties| {
            for (count, kind, unit, about) in COUNTS {
                properties.push(
                    PropertyInfo::new(&format!("node.{name}.{count}"), kind, unit, about),
                    0.0,
                );
            }
            properties.values.len() - COUNTS.len()
        });
        self.nodes.push((name, slot));
        Ok(())
    }

    pub(super) fn count_node(&mut self, counts: &NodeCounts) -> Result<Outcome, Outcome> {
        let &NodeCounts { node, live, received, lost, reordered, errors, restarts, latency_ms } =
            counts;
        let (_, slot) = self.nodes.iter().find(|own| own.0 == node).ok_or(Outcome::NoSuchTarget)?;
        let whole =
            [live.into(), received, lost, reordered, errors, restarts].map(|count| count as f64);
        self.board.values[*slot..]
            .iter_mut()
            .zip(whole.into_iter().chain(latency_ms.to_array()))
            .for_each(|(own, new)| *own = new);
        Ok(Outcome::Tracked)
    }

    /// Each node's name, and its properties by their last levels.
    pub fn nodes(
        &self,
    ) -> impl Iterator<Item = (&str, serde_json::Map<String, serde_json::Value>)> {
        self.nodes.iter().map(|(name, slot)| {
            let each = COUNTS.into_iter().zip(&self.board.values[*slot..]);
            (
                name.as_str(),
                each.map(|((count, kind, ..), &value)| {
                    (count.into(), PropertyInfo::new("", kind, "", "").to_json(value))
                })
                .collect(),
            )
        })
    }
}
