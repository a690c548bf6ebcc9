//! What the simulation has come to when a run ends.

use ironbird_engine::{Engine, EventRecord, Findings};
use serde_json::{Map, Value};

use crate::findings::Assessment;

pub(super) const WIND: [&str; 4] = ["from_deg", "speed_mps", "gust_mps", "turbulence_mps"];

/// A simulation that has hung cannot say, and has the default.
#[derive(Default)]
pub(crate) struct Ending {
    pub(super) state_hash: Option<u64>,
    pub(super) findings: Vec<Findings>,
    pub(super) events: Vec<EventRecord>,
    /// Each node's name and properties.
    pub(super) nodes: Vec<(String, Map<String, Value>)>,
    /// The value of each of [`WIND`].
    pub(super) wind: [f64; WIND.len()],
}

impl Ending {
    pub(crate) fn of(engine: &mut Engine) -> Self {
        let findings = engine.findings();
        let simulation = engine.simulation();
        Self {
            state_hash: Some(engine.state_hash()),
            findings,
            events: simulation.event_records().cloned().collect(),
            nodes: simulation.nodes().map(|(name, own)| (name.into(), own)).collect(),
            wind: WIND.map(|key| simulation.value(&format!("wind.{key}")).unwrap_or(0.0)),
        }
    }

    pub(super) fn describe_wind(&self) -> String {
        match self.wind {
            [_, 0.0, 0.0, 0.0] => "still air".into(),
            [from_deg, speed, gust, turbulence] => format!(
                "a wind of {speed} m/s from {from_deg}°, with gusts of {gust} and turbulence of {turbulence}"
            ),
        }
    }
}

pub(super) fn assess(findings: &Findings) -> Assessment<'_> {
    Assessment {
        names: &findings.names,
        survey: &findings.survey,
        tracking: Some(&findings.tracking),
        crashes: &findings.crashes,
        clearance: findings.show.as_ref().map(|show| &show.clearance),
    }
}
