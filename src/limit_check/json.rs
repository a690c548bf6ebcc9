//! Writes a limit check as JSON. `docs/shows.md` lists the keys.

use ironbird_engine::{Crash, Tracking};
use ironbird_flight::safety::{Clearance, Measure, WorstCase};
use serde_json::{Map, Value, json};

use super::report::LimitReport;

impl LimitReport<'_> {
    pub(crate) fn to_json(&self) -> Value {
        let mut json = json!({
            "passed": self.breaches().is_empty() && !self.has_crash(),
            "drones": self.check.member_count(),
        });
        self.add_closest_pair(&mut json, "closest", self.check.worst_case(Measure::Separation));
        let limits =
            self.measures().map(|measure| (measure.key().into(), self.limit_json(measure)));
        json["limits"] = limits.collect::<Map<_, _>>().into();
        if self.check.limits.flight_height_m().is_some() {
            self.add_closest_pair(&mut json, "closest_in_flight", self.check.closest_in_flight);
        }
        if let Some(clearance) = self.clearance {
            json["limits"]["underground_m"] = self.underground_json(clearance);
            json["not_landed"] = self.names_of(&clearance.unlanded).collect();
        }
        if let Some(tracking) = self.tracking {
            json["crashes"] = self.crashes.iter().map(|crash| self.crash_json(crash)).collect();
            json["tracking"] = self.tracking_json(tracking);
            json["battery_left"] = rounded(tracking.battery).into();
            json["crashed"] = (tracking.crashed as u64).into();
        }
        json
    }

    /// Adds `PREFIX_m`, `PREFIX_time_s` and `PREFIX_pair`, which are null if no pair was seen.
    fn add_closest_pair(&self, json: &mut Value, prefix: &str, closest: WorstCase) {
        let closest = Some(closest).filter(WorstCase::has_pair);
        let pair = closest.map(|closest| closest.members.map(|member| self.name_of(member)));
        json[format!("{prefix}_m")] = json!(closest.map(|closest| rounded(closest.value)));
        json[format!("{prefix}_time_s")] = json!(closest.map(|closest| rounded(closest.time_s)));
        json[format!("{prefix}_pair")] = json!(pair);
    }

    fn limit_json(&self, measure: Measure) -> Value {
        let worst = self.check.worst_case(measure);
        json!({
            "limit": self.check.limits.limit(measure),
            "worst": rounded(worst.value),
            "time_s": rounded(worst.time_s),
            "drone": self.name_of(worst.members[0]),
            "broken_by": self.offenders(measure).collect::<Vec<_>>(),
        })
    }

    fn underground_json(&self, clearance: &Clearance) -> Value {
        let deepest = clearance.deepest;
        json!({
            "limit": 0.0,
            "worst": rounded(deepest.value),
            "time_s": rounded(deepest.time_s),
            "first_time_s": clearance.first_time_s.map(rounded),
            "drone": self.name_of(deepest.members[0]),
            "broken_by": self.names_of(&clearance.underground).collect::<Vec<_>>(),
        })
    }

    fn crash_json(&self, crash: &Crash) -> Value {
        json!({
            "drone": crash.name.as_str(),
            "file": self.show_file_of(crash),
            "time_s": rounded(crash.time_s),
            "latitude_deg": crash.latitude_deg,
            "longitude_deg": crash.longitude_deg,
        })
    }

    fn tracking_json(&self, tracking: &Tracking) -> Value {
        json!({
            "limit_m": self.check.limits.tracking_m,
            "most_error_m": rounded(tracking.max_error_m),
            "time_s": rounded(tracking.max_error_time_s),
            "drone": self.name_of(tracking.max_error_member),
            "rms_error_m": rounded(tracking.rms_error_m()),
            "saturated_drones": tracking.ever_saturated as u64,
            "saturated_percent": rounded(100.0 * tracking.saturated_share()),
        })
    }
}

/// Rounds to a tenth of a millimetre or of a millisecond, which is finer than `f32` positions resolve.
fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}
