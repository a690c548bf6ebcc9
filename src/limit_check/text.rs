//! Writes a limit check as a table for people.

use std::fmt::{self, Formatter};

use ironbird_engine::{Crash, Tracking};
use ironbird_flight::safety::{Clearance, Measure, WorstCase};

use super::report::{LimitReport, MAX_NAMED, list_names};

impl fmt::Display for LimitReport<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<13}{:>14}{:>10}{:>11}", "measure", "worst", "limit", "at")?;
        for measure in self.measures() {
            self.write_measure(f, measure)?;
        }
        if let Some(Clearance { deepest, first_time_s: Some(first_s), underground, .. }) =
            self.clearance
        {
            self.write_row(f, "underground", "m", Some(0.0), *deepest)?;
            let count = underground.len();
            let names = list_names(self.names_of(underground), count);
            writeln!(
                f,
                "  BREACHED from {first_s:.2} s by {count} of {}: {names}",
                self.names.len()
            )?;
        }
        if let Some(tracking) = self.tracking {
            self.write_tracking(f, tracking)?;
        }
        Ok(())
    }
}

impl LimitReport<'_> {
    fn write_measure(&self, f: &mut Formatter<'_>, measure: Measure) -> fmt::Result {
        let key = measure.key();
        let title = match measure {
            Measure::Fence => "outside fence",
            _ => key.split('_').next().unwrap_or(key),
        };
        let unit = measure.unit();
        let limit = self.check.limits.limit(measure);
        let worst = self.check.worst_case(measure);
        if measure == Measure::Separation {
            // Drones may stand closer together on the ground than they may fly.
            self.write_row(f, title, unit, Some(self.check.limits.min_separation_m()), worst)?;
            if self.check.closest_in_flight.has_pair() {
                self.write_row(f, "  in flight", unit, limit, self.check.closest_in_flight)?;
            }
        } else {
            self.write_row(f, title, unit, limit, worst)?;
        }
        if worst.breaches > 0.0 {
            let names = list_names(self.offenders(measure), worst.breaches as usize);
            writeln!(f, "  BREACHED by {} of {}: {names}", worst.breaches, self.names.len())?;
        }
        Ok(())
    }

    fn write_row(
        &self,
        f: &mut Formatter<'_>,
        title: &str,
        unit: &str,
        limit: Option<f64>,
        worst: WorstCase,
    ) -> fmt::Result {
        let limit = limit.map_or("-".into(), |limit| limit.to_string());
        write!(f, "{title:<13}{:>9.3} {unit:<4}{limit:>10}", worst.value)?;
        let [first, second] = worst.members.map(|member| self.name_of(member).escape_debug());
        if worst.has_pair() {
            write!(f, "{:>9.2} s  {first} and {second}", worst.time_s)?;
        } else if worst.value > 0.0 {
            write!(f, "{:>9.2} s  {first}", worst.time_s)?;
        }
        writeln!(f)
    }

    fn write_tracking(&self, f: &mut Formatter<'_>, tracking: &Tracking) -> fmt::Result {
        writeln!(
            f,
            "The largest tracking error was {:.2} m, by {} at {:.2} s. The root mean square was {:.3} m.",
            tracking.max_error_m,
            self.name_of(tracking.max_error_member).escape_debug(),
            tracking.max_error_time_s,
            tracking.rms_error_m()
        )?;
        if self.has_strayed() {
            writeln!(f, "  BREACHED: the limit is {} m", self.check.limits.tracking_m)?;
        }
        if tracking.ever_saturated > 0.0 {
            writeln!(
                f,
                "SATURATED: {} of {} were asked for more speed, climb, tilt or thrust than they have, in {:.2} % of all flying time. That alone fails nothing.",
                tracking.ever_saturated,
                self.names.len(),
                100.0 * tracking.saturated_share()
            )?;
        }
        if self.has_crash() {
            self.write_crashes(f, tracking.crashed as usize)?;
        }
        writeln!(f, "The emptiest battery had {:.1} % left.", 100.0 * tracking.battery)
    }

    fn write_crashes(&self, f: &mut Formatter<'_>, count: usize) -> fmt::Result {
        writeln!(f, "CRASHED: {count}")?;
        for crash in self.crashes.iter().take(MAX_NAMED) {
            self.write_crash(f, crash)?;
        }
        if count > MAX_NAMED {
            let unnamed = count - MAX_NAMED;
            writeln!(f, "  and {unnamed} more. To list them, run with `--report FILE.json`.")?;
        }
        Ok(())
    }

    fn write_crash(&self, f: &mut Formatter<'_>, crash: &Crash) -> fmt::Result {
        let Crash { name, time_s, latitude_deg, longitude_deg, .. } = crash;
        write!(f, "  {name}")?;
        if let Some(file) = self.show_file_of(crash) {
            write!(f, " ({})", file.escape_debug())?;
        }
        writeln!(f, " at {time_s:.2} s, at {latitude_deg:.6}°, {longitude_deg:.6}°")
    }
}
