//! What the report needs from the simulation as it stands when a run ends.

use ironbird_engine::{Engine, EventRecord, FormationReport, NodeReport};
use serde::Serialize;

/// A simulation that has hung cannot be asked, so its report has the default.
#[derive(Default)]
pub(crate) struct FinalState {
    pub(super) state_hash: Option<u64>,
    pub(super) formations: Vec<FormationReport>,
    pub(super) events: Vec<EventRecord>,
    pub(super) nodes: Vec<NodeReport>,
    pub(super) wind: Wind,
}

#[derive(Default, Serialize)]
pub(super) struct Wind {
    from_deg: f64,
    speed_mps: f64,
    gust_mps: f64,
    turbulence_mps: f64,
}

impl FinalState {
    pub(crate) fn of(engine: &mut Engine) -> Self {
        let formations = engine.formation_reports();
        let simulation = engine.simulation();
        let read = |name| simulation.sim_property(name).unwrap_or(0.0);
        Self {
            state_hash: Some(engine.state_hash()),
            formations,
            events: simulation.event_records().cloned().collect(),
            nodes: simulation.node_reports().collect(),
            wind: Wind {
                from_deg: read("wind.from_deg"),
                speed_mps: read("wind.speed_mps"),
                gust_mps: read("wind.gust_mps"),
                turbulence_mps: read("wind.turbulence_mps"),
            },
        }
    }
}

impl Wind {
    pub(super) fn describe(&self) -> String {
        let &Self { from_deg, speed_mps, gust_mps, turbulence_mps } = self;
        if speed_mps == 0.0 && gust_mps == 0.0 && turbulence_mps == 0.0 {
            return "still air".into();
        }
        format!(
            "a wind of {speed_mps} m/s from {from_deg}°, with gusts of {gust_mps} m/s and turbulence of {turbulence_mps} m/s"
        )
    }
}
