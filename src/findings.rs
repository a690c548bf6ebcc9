//! What has been found of a show or a formation, for people and for programs. `check` and a run's
//! report share it.

use std::fmt;

use ironbird_engine::{Crash, Tracking};
use ironbird_flight::safety::{Clearance, Measure, Survey, Worst};
use serde_json::{Map, Value, json};

use crate::verdict::Verdict;

/// The text names this many of those that break a limit; the JSON has them all.
const MAX_NAMED: usize = 8;

pub(crate) struct Assessment<'a> {
    pub(crate) names: &'a [String],
    pub(crate) survey: &'a Survey,
    /// Only what was flown has one.
    pub(crate) tracking: Option<&'a Tracking>,
    pub(crate) crashes: &'a [Crash],
    /// Only a show has one.
    pub(crate) clearance: Option<&'a Clearance>,
}

/// "a, b, c", of which there are `count` in all.
fn list<'a>(names: impl Iterator<Item = &'a str>, count: usize) -> String {
    let named: Vec<_> = names.take(MAX_NAMED).map(|name| name.escape_debug().to_string()).collect();
    named.join(", ") + if count > named.len() { ", …" } else { "" }
}

/// To a tenth of a millimetre or of a millisecond, which is more than `f32` positions tell.
fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

impl Assessment<'_> {
    /// Adds what it has found, under the name of its `section`.
    pub(crate) fn judge(&self, section: &str, reason: &'static str, verdict: &mut Verdict) {
        let breaches = self.breaches();
        if !breaches.is_empty() {
            verdict.fail(reason, breaches.into_iter().map(|key| format!("{section} {key}")));
        }
        if let Some(Clearance { unlanded, .. }) =
            self.clearance.filter(|own| !own.unlanded.is_empty())
        {
            let names = list(self.named(unlanded), unlanded.len());
            verdict.remark(format!(
                "not landed: the show ends with {} in the air: {names}",
                unlanded.len()
            ));
        }
    }

    fn named<'b>(&'b self, members: &'b [usize]) -> impl Iterator<Item = &'b str> {
        members.iter().map(|&member| &*self.names[member])
    }

    /// The keys of the limits that were broken.
    fn breaches(&self) -> Vec<&'static str> {
        let limits =
            Measure::ALL.into_iter().filter(|own| self.survey.worst[own.0 as usize].breaches > 0.0);
        let strayed = self.has_strayed().then_some("tracking_m");
        let crashed = self.tracking.filter(|own| own.crashed > 0.0).map(|_| "crashed");
        let underground =
            self.clearance.filter(|own| !own.underground.is_empty()).map(|_| "underground_m");
        limits.map(|own| own.1).chain(underground).chain(strayed).chain(crashed).collect()
    }

    fn has_strayed(&self) -> bool {
        self.tracking.is_some_and(|own| own.most_error_m > self.survey.limits.tracking_m)
    }

    fn name(&self, index: f64) -> &str {
        self.names.get(index as usize).map_or("", String::as_str)
    }

    /// Those that say something: a formation has no ground to measure a height from, and most have no fence.
    fn measures(&self) -> impl Iterator<Item = (Measure, &str, &str, Worst)> {
        let all = Measure::ALL
            .into_iter()
            .map(|(measure, key, unit)| (measure, key, unit, self.survey.worst[measure as usize]));
        all.filter(|&(measure, _, _, worst)| match measure {
            Measure::Separation => worst.is_of_a_pair(),
            Measure::Height | Measure::Fence => self.survey.limits.of(measure).is_some(),
            _ => true,
        })
    }

    fn offenders(&self, measure: Measure) -> impl Iterator<Item = &str> {
        self.survey.offenders(measure).map(|index| &*self.names[index])
    }

    pub(crate) fn to_json(&self) -> Value {
        let closest =
            Some(self.survey.worst[Measure::Separation as usize]).filter(Worst::is_of_a_pair);
        let limit = |(measure, key, _, worst): (_, &str, _, Worst)| {
            let (limit, broken_by) =
                (self.survey.limits.of(measure), self.offenders(measure).collect::<Vec<_>>());
            let (worst, time_s, drone) =
                (rounded(worst.value), rounded(worst.time_s), self.name(worst.who[0]));
            (
                key.into(),
                json!({ "limit": limit, "worst": worst, "time_s": time_s, "drone": drone, "broken_by": broken_by }),
            )
        };
        let mut all = json!({
            "passed": self.breaches().is_empty(),
            "drones": self.survey.broken.len(),
            "closest_m": closest.map(|worst| rounded(worst.value)),
            "closest_time_s": closest.map(|worst| rounded(worst.time_s)),
            "closest_pair": closest.map(|worst| worst.who.map(|index| self.name(index))),
            "limits": self.measures().map(limit).collect::<Map<_, _>>(),
        });
        if self.survey.limits.flight_height_m().is_some() {
            let closest = Some(self.survey.in_flight).filter(Worst::is_of_a_pair);
            all["closest_in_flight_m"] = json!(closest.map(|worst| rounded(worst.value)));
            all["closest_in_flight_time_s"] = json!(closest.map(|worst| rounded(worst.time_s)));
            all["closest_in_flight_pair"] =
                json!(closest.map(|worst| worst.who.map(|index| self.name(index))));
        }
        if let Some(Clearance { deepest, first_time_s, underground, unlanded }) = self.clearance {
            all["limits"]["underground_m"] = json!({
                "limit": 0.0,
                "worst": rounded(deepest.value),
                "time_s": rounded(deepest.time_s),
                "first_time_s": first_time_s.map(rounded),
                "drone": self.name(deepest.who[0]),
                "broken_by": self.named(underground).collect::<Vec<_>>(),
            });
            all["not_landed"] = self.named(unlanded).collect();
        }
        if let Some(own) = self.tracking {
            let crash = |crash: &Crash| {
                json!({
                    "drone": crash.name.as_str(),
                    "file": self.clearance.map(|_| &self.names[crash.member]),
                    "time_s": rounded(crash.time_s),
                    "latitude_deg": crash.latitude_deg,
                    "longitude_deg": crash.longitude_deg,
                })
            };
            all["crashes"] = self.crashes.iter().map(crash).collect();
            all["tracking"] = json!({
                "limit_m": self.survey.limits.tracking_m,
                "most_error_m": rounded(own.most_error_m),
                "time_s": rounded(own.most_error_s),
                "drone": self.name(own.most_error_of),
                "rms_error_m": rounded(own.rms_error_m()),
                "saturated_drones": own.strained as u64,
                "saturated_percent": rounded(100.0 * own.saturated_share()),
            });
            (all["battery_left"], all["crashed"]) =
                (rounded(own.battery).into(), (own.crashed as u64).into());
        }
        all
    }

    fn write_tracking(&self, f: &mut fmt::Formatter<'_>, own: &Tracking) -> fmt::Result {
        let (&Tracking { most_error_m, most_error_s, strained, crashed, .. }, name) =
            (own, self.name(own.most_error_of).escape_debug());
        writeln!(
            f,
            "tracking error: at most {most_error_m:.2} m, by {name} at {most_error_s:.2} s; {:.3} m rms",
            own.rms_error_m()
        )?;
        if self.has_strayed() {
            writeln!(f, "  BREACHED: the limit is {} m", self.survey.limits.tracking_m)?;
        }
        if strained > 0.0 {
            let percent = 100.0 * own.saturated_share();
            writeln!(
                f,
                "SATURATED: {strained} were asked for more speed, climb, tilt or thrust than they have, in {percent:.2} % of all flight"
            )?;
        }
        if crashed > 0.0 {
            writeln!(f, "CRASHED: {crashed}")?;
        }
        for Crash { member, name, time_s, latitude_deg, longitude_deg, .. } in
            self.crashes.iter().take(MAX_NAMED)
        {
            let file = self.clearance.map_or(String::new(), |_| {
                format!(", of the file {},", self.names[*member].escape_debug())
            });
            writeln!(
                f,
                "  {name}{file} at {time_s:.2} s, at {latitude_deg:.6}°, {longitude_deg:.6}°"
            )?;
        }
        writeln!(f, "battery left: {:.1} % in the emptiest", 100.0 * own.battery)
    }
}

impl Assessment<'_> {
    fn write_row(
        &self,
        f: &mut fmt::Formatter<'_>,
        title: &str,
        unit: &str,
        limit: Option<f64>,
        worst: Worst,
    ) -> fmt::Result {
        let limit = limit.map_or("-".into(), |limit| limit.to_string());
        let [first, second] = worst.who.map(|index| self.name(index).escape_debug().to_string());
        write!(f, "{title:<13}{:>9.3} {unit:<4}{limit:>10}", worst.value)?;
        match worst.is_of_a_pair() {
            true => writeln!(f, "{:>9.2} s  {first} and {second}", worst.time_s),
            false if worst.value > 0.0 => writeln!(f, "{:>9.2} s  {first}", worst.time_s),
            false => writeln!(f),
        }
    }
}

impl fmt::Display for Assessment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Survey { limits, in_flight, .. } = self.survey;
        writeln!(f, "{:<13}{:>14}{:>10}{:>11}", "", "worst", "limit", "at")?;
        for (measure, key, unit, worst) in self.measures() {
            let title = key.split('_').next().unwrap_or(key);
            if measure == Measure::Separation {
                self.write_row(f, title, unit, Some(limits.least_separation_m()), worst)?;
                if in_flight.is_of_a_pair() {
                    self.write_row(f, "  in flight", unit, limits.of(measure), *in_flight)?;
                }
            } else {
                self.write_row(f, title, unit, limits.of(measure), worst)?;
            }
            if worst.breaches > 0.0 {
                let names = list(self.offenders(measure), worst.breaches as usize);
                writeln!(f, "  BREACHED by {}: {names}", worst.breaches)?;
            }
        }
        if let Some(Clearance { deepest, first_time_s: Some(first_s), underground, .. }) =
            self.clearance
        {
            self.write_row(f, "underground", "m", Some(0.0), *deepest)?;
            let names = list(self.named(underground), underground.len());
            writeln!(f, "  BREACHED from {first_s:.2} s by {}: {names}", underground.len())?;
        }
        self.tracking.map_or(Ok(()), |tracking| self.write_tracking(f, tracking))
    }
}
