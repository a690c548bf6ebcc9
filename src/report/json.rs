//! The report for programs. `docs/realtime.md` lists its keys.

use ironbird_engine::{Judged, Series};
use serde_json::{Value, json};

use super::ending::WIND;
use super::{COLUMNS, Report, assess};

fn figures(series: &Series) -> Value {
    let columns =
        COLUMNS.map(|(column, percentile)| (column, series.percentile_us(percentile).into()));
    let mean = ("mean", ((series.mean_us() * 1e3).round() / 1e3).into());
    [("count", Value::from(series.count()))].into_iter().chain(columns).chain([mean]).collect()
}

fn limit(judged: &Judged<'_>) -> Value {
    judged.limit.map_or(Value::Null, |own| json!({ "percentile": own.percentile, "limit_us": own.limit_us, "held": judged.held }))
}

fn with_budget(judged: &Judged<'_>) -> Value {
    let mut own = figures(judged.series);
    own["budget"] = limit(judged);
    own
}

impl Report {
    pub(super) fn to_json(&self) -> Value {
        let (verdict, timing) = (self.verdict(), &self.review.timing);
        let judged = self.judge();
        let mut all = json!({
            "passed": self.refusal(true).is_none(),
            "breaches": judged.breaches(),
            "not_done": judged.not_done(),
            "remarks": judged.remarks(),
            "unmeasured": self.unmeasured(),
            "scenario": self.scenario,
            "set": self.overrides,
            "wind": WIND.into_iter().zip(self.ending.wind).collect::<Value>(),
            "frames": timing.frames,
            "missed": timing.missed,
            "skipped": timing.skipped,
            "rate_hz": self.rate_hz,
            "paced": self.grants.is_some(),
            "latency_us": verdict.stages.iter().map(|own| (own.name, figures(own.series))).collect::<Value>(),
            "budget": verdict.stages.iter().map(|own| (own.name, limit(own))).collect::<Value>(),
            "parts_us": verdict.parts.iter().map(|own| (own.name, with_budget(own))).collect::<Value>(),
            "misses": self.review.misses,
            "hang": self.review.hang,
            "stopped": self.stopped,
            "realtime": self.grants,
            "counts": self.counts,
            "memory_mib": self.memory_mib,
            "state_hash": self.ending.state_hash.map(|hash| format!("{hash:016x}")),
        });
        all["budget"]["missed_percent"] = verdict.missed_percent[1].into();
        all["budget"]["consecutive_misses"] = verdict.consecutive[1].into();
        all["budget"]["on_miss"] = json!(self.budget.on_miss);
        self.grants.iter().for_each(|_| all["realtime"]["spin_us"] = self.review.spin_us.into());
        for findings in &self.ending.findings {
            *findings.section.split('.').fold(&mut all, |outer, level| &mut outer[level]) =
                assess(findings).to_json();
            if let Some(show) = &findings.show {
                all["show"]["flown_s"] = show.flown_s.into();
                all["show"]["duration_s"] = show.duration_s.into();
                if show.flown_s < show.duration_s {
                    all["show"]["passed"] = false.into();
                }
            }
        }
        self.ending.nodes.iter().for_each(|(name, own)| all["node"][name] = own.clone().into());
        for judged in &verdict.outlets {
            let own = &mut all["outputs"][judged.name];
            own[judged.stage.map_or("", |stage| stage.name())] = with_budget(judged);
            own["uncertainty_us"] = self.uncertainty_us(judged.name).into();
        }
        self.hosts.iter().for_each(|(name, own)| all["cluster"][name] = json!(own));
        self.delay.iter().for_each(|delay| all["transport_delay"] = delay.to_json());
        all
    }
}
