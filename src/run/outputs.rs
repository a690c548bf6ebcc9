//! The latencies that clients have measured, kept apart for each channel, panel and stream.

use std::collections::BTreeMap;

use ironbird_bus::Sample;
use ironbird_engine::Series;
use ironbird_world::stage::Stage;

/// Those past this many are in their stage's figures alone. Each takes a quarter of a MiB.
const MOST_OUTPUTS: usize = 128;

/// By the client's name.
#[derive(Default)]
pub(super) struct Outputs(BTreeMap<String, (Stage, Series)>);

impl Outputs {
    pub(super) fn record(&mut self, Sample { client, stage, duration_ns, .. }: Sample<'_>) {
        if !self.0.contains_key(client) && self.0.len() < MOST_OUTPUTS {
            self.0.insert(client.into(), (stage, Series::default()));
        }
        self.0
            .get_mut(client)
            .into_iter()
            .filter(|own| own.0 == stage)
            .for_each(|own| own.1.record(duration_ns));
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, Stage, &Series)> {
        self.0.iter().map(|(name, (stage, series))| (name.as_str(), *stage, series))
    }
}
