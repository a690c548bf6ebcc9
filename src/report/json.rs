//! Writes a report as JSON, for programs. `docs/realtime.md` lists the keys.

use ironbird_engine::{FormationReport, JudgedSeries, Series};
use serde_json::{Value, json};

use super::contents::Report;
use crate::limit_check::LimitReport;
use crate::timing_text::PERCENTILE_COLUMNS;

impl Report {
    pub(super) fn to_json(&self) -> Value {
        let budget = self.judge_budget();
        let verdict = self.verdict();
        let timing = &self.timing.timing;
        let mut json = json!({
            "passed": self.binding_failure(true).is_none(),
            "breaches": verdict.breaches(),
            "not_done": verdict.not_done(),
            "remarks": verdict.warnings(),
            "unmeasured": self.unmeasured_outputs(),
            "scenario": self.scenario,
            "set": self.overrides,
            "wind": self.final_state.wind,
            "frames": timing.frames,
            "missed": timing.missed,
            "skipped": timing.skipped,
            "rate_hz": self.rate_hz,
            "paced": self.is_paced(),
            "latency_us": by_name(&budget.stages, |judged| statistics(judged.series)),
            "budget": by_name(&budget.stages, limit),
            "parts_us": by_name(&budget.parts, statistics_with_limit),
            "misses": self.timing.misses,
            "hang": self.timing.hang,
            "stopped": self.stop_reason,
            "realtime": self.grants,
            "counts": self.counts,
            "memory_mib": self.memory_mib,
            "state_hash": self.final_state.state_hash.map(|hash| format!("{hash:016x}")),
        });
        json["budget"]["missed_percent"] = budget.missed_percent.allowed.into();
        json["budget"]["consecutive_misses"] = budget.consecutive.allowed.into();
        json["budget"]["on_miss"] = json!(self.budget.on_miss);
        if self.is_paced() {
            json["realtime"]["spin_us"] = self.timing.spin_us.into();
        }
        for formation in &self.final_state.formations {
            add_formation(&mut json, formation);
        }
        for node in &self.final_state.nodes {
            json["node"][&node.name] = node.values.clone().into();
        }
        for judged in &budget.clients {
            let output = &mut json["outputs"][judged.name];
            output[judged.stage.map_or("", |stage| stage.name())] = statistics_with_limit(judged);
            output["uncertainty_us"] = self.uncertainty_us(judged.name).into();
        }
        for (name, host) in &self.hosts {
            json["cluster"][name] = json!(host);
        }
        if let Some(delay) = &self.transport_delay {
            json["transport_delay"] = delay.to_json();
        }
        json
    }
}

/// Puts a formation under the name of its section, such as `swarm.stars`.
fn add_formation(report: &mut Value, formation: &FormationReport) {
    let mut json = report;
    for level in formation.section.split('.') {
        json = &mut json[level];
    }
    *json = LimitReport::of_flight(formation).to_json();
    if let Some(show) = &formation.show {
        json["flown_s"] = show.flown_s.into();
        json["duration_s"] = show.duration_s.into();
        if show.flown_s < show.duration_s {
            json["passed"] = false.into();
        }
    }
}

fn by_name(all: &[JudgedSeries<'_>], to_json: impl Fn(&JudgedSeries<'_>) -> Value) -> Value {
    all.iter().map(|judged| (judged.name, to_json(judged))).collect()
}

fn statistics(series: &Series) -> Value {
    let mut json = json!({ "count": series.count() });
    for column in PERCENTILE_COLUMNS {
        json[column.title] = series.percentile_us(column.percentile).into();
    }
    json["mean"] = ((series.mean_us() * 1e3).round() / 1e3).into();
    json
}

fn limit(judged: &JudgedSeries<'_>) -> Value {
    let Some(limit) = judged.limit else { return Value::Null };
    json!({ "percentile": limit.percentile, "limit_us": limit.limit_us, "held": judged.held })
}

fn statistics_with_limit(judged: &JudgedSeries<'_>) -> Value {
    let mut json = statistics(judged.series);
    json["budget"] = limit(judged);
    json
}
