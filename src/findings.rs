//! What has been found of a show or a formation, for people and for programs. `check` and a run's
//! report share it.

use std::fmt;

use ironbird_engine::Tracking;
use ironbird_flight::safety::{Measure, Survey, Worst};
use serde_json::{Map, Value, json};

/// The text names this many of those that break a limit; the JSON has them all.
const MOST_NAMED: usize = 8;

pub(crate) struct Assessment<'a> {
    pub(crate) names: &'a [String],
    pub(crate) survey: &'a Survey,
    /// Only what was flown has one.
    pub(crate) tracking: Option<&'a Tracking>,
}

/// To a tenth of a millimetre or of a millisecond, which is more than `f32` positions tell.
fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

impl Assessment<'_> {
    pub(crate) fn passed(&self) -> bool {
        self.breaches().is_empty()
    }

    /// The keys of the limits that were broken.
    pub(crate) fn breaches(&self) -> Vec<&'static str> {
        let limits =
            Measure::ALL.into_iter().filter(|own| self.survey.worst[own.0 as usize].breaches > 0.0);
        let strayed = self.has_strayed().then_some("tracking_m");
        let crashed = self.tracking.filter(|own| own.crashed > 0.0).map(|_| "crashed");
        limits.map(|own| own.1).chain(strayed).chain(crashed).collect()
    }

    fn has_strayed(&self) -> bool {
        let both = self.tracking.zip(self.survey.limits.tracking_m);
        both.is_some_and(|(own, limit_m)| own.most_error_m > limit_m)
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
            "passed": self.passed(),
            "drones": self.names.len(),
            "closest_m": closest.map(|worst| rounded(worst.value)),
            "closest_time_s": closest.map(|worst| rounded(worst.time_s)),
            "closest_pair": closest.map(|worst| worst.who.map(|index| self.name(index))),
            "limits": self.measures().map(limit).collect::<Map<_, _>>(),
        });
        if let Some(own) = self.tracking {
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
        if let Some(limit_m) = self.survey.limits.tracking_m.filter(|_| self.has_strayed()) {
            writeln!(f, "  BREACHED: the limit is {limit_m} m")?;
        }
        if strained > 0.0 {
            let percent = 100.0 * own.saturated_share();
            writeln!(
                f,
                "SATURATED: {strained} were asked for more speed, climb, tilt or thrust than they have, in {percent:.2} % of all flight"
            )?;
        }
        (crashed > 0.0).then(|| writeln!(f, "CRASHED: {crashed}")).transpose()?;
        writeln!(f, "battery left: {:.1} % in the emptiest", 100.0 * own.battery)
    }
}

impl fmt::Display for Assessment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<13}{:>14}{:>10}{:>11}", "", "worst", "limit", "at")?;
        for (measure, key, unit, worst) in self.measures() {
            let (title, limit) = (
                key.split('_').next().unwrap_or(key),
                self.survey.limits.of(measure).map_or("-".into(), |limit| limit.to_string()),
            );
            let [first, second] =
                worst.who.map(|index| self.name(index).escape_debug().to_string());
            write!(f, "{title:<13}{:>9.3} {unit:<4}{limit:>10}", worst.value)?;
            match worst.is_of_a_pair() {
                true => writeln!(f, "{:>9.2} s  {first} and {second}", worst.time_s)?,
                false if worst.value > 0.0 => writeln!(f, "{:>9.2} s  {first}", worst.time_s)?,
                false => writeln!(f)?,
            }
            let named: Vec<_> = self
                .offenders(measure)
                .take(MOST_NAMED)
                .map(|name| name.escape_debug().to_string())
                .collect();
            if !named.is_empty() {
                let more = if worst.breaches > named.len() as f64 { ", …" } else { "" };
                writeln!(f, "  BREACHED by {}: {}{more}", worst.breaches, named.join(", "))?;
            }
        }
        self.tracking.map_or(Ok(()), |tracking| self.write_tracking(f, tracking))
    }
}
