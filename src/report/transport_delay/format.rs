//! Writes the results of the transport-delay test as sentences, as a table and as JSON.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Value, json};

use super::links::{LINK_KEYS, LINK_TITLES};
use super::results::{AXES, OutputDelay, PHOTODIODE_OUTPUT, TransportDelay};
use crate::timing_text::format_time;

const MIN_TITLE_WIDTH: usize = 20;

impl TransportDelay {
    /// Returns the titles of the links that were measured. Only a photodiode measures the last one.
    pub(crate) fn link_titles(&self) -> &'static [&'static str] {
        let unmeasured = usize::from(self.photodiode_channel.is_none());
        &LINK_TITLES[..LINK_TITLES.len() - unmeasured]
    }

    pub(crate) fn describe_method(&self) -> String {
        format!(
            "The test made {} steps of the pitch, roll and yaw controls of `{}`, at random times. Each step must reach every output within {} ms.",
            self.steps.len(),
            self.entity,
            self.limit_ms
        )
    }

    /// Returns the verdict as a sentence, with the longest delay.
    pub(crate) fn conclusion(&self) -> String {
        let outputs = self.outputs();
        let mut text = match self.failure() {
            Some(reason) => format!("FAILED: {reason}{}.", list_silent_outputs(&outputs)),
            None if self.untested_channels.is_empty() => {
                "PASSED: the transport delay is within its limit.".into()
            }
            None => {
                "PASSED: the transport delay is within its limit, but the channels were not tested."
                    .into()
            }
        };
        let max_ms = |delay: &OutputDelay| delay.overall.max_ms.unwrap_or(f64::NEG_INFINITY);
        if let Some(slowest) =
            outputs.iter().max_by(|one, other| max_ms(one).total_cmp(&max_ms(other)))
            && let Some(longest_ms) = slowest.overall.max_ms
        {
            text += &format!(
                " The longest delay was {}, to {} by {}. The limit is {} ms.",
                format_time(longest_ms * 1e3),
                slowest.output.escape_debug(),
                slowest.sky,
                self.limit_ms
            );
        }
        text
    }

    /// Says what the test has not measured.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if !self.untested_channels.is_empty() {
            let names = self.untested_channels.join(", ");
            caveats.push(format!("These channels were not opened: {names}."));
        }
        caveats.push("These times leave out a control's firmware and its USB polling, which software cannot see.".into());
        caveats.push(match &self.photodiode_channel {
            None => "They also leave out the monitor. To measure the monitor, use --photodiode.".into(),
            Some(channel) => format!(
                "The photodiode's times include the monitor of `{channel}`, and the photodiode's own board and link."
            ),
        });
        caveats
            .push("The time to a serial board or a socket ends when the output is written.".into());
        caveats.push("This is a measurement, and certifies nothing.".into());
        caveats
    }

    pub(crate) fn to_json(&self) -> Value {
        let mut json = json!({
            "passed": self.failure().is_none(),
            "complete": self.is_complete,
            "limit_ms": self.limit_ms,
            "entity": self.entity,
            "steps": self.steps.len(),
            "untested": self.untested_channels,
            "outputs": {},
        });
        for delay in self.outputs() {
            json["outputs"][&delay.output][delay.sky] = delay.to_json();
        }
        json
    }
}

fn list_silent_outputs(outputs: &[OutputDelay]) -> String {
    let silent = outputs.iter().filter(|delay| delay.overall.unanswered > 0);
    let names: BTreeSet<_> = silent.map(|delay| delay.output.escape_debug().to_string()).collect();
    names.iter().map(|name| format!(" ({name})")).collect()
}

impl OutputDelay {
    pub(crate) fn title(&self) -> String {
        format!("{}, {}", self.output.escape_debug(), self.sky)
    }

    /// Returns the number of steps, the shortest and the mean delay, and the longest in each axis.
    pub(crate) fn cells(&self) -> Vec<String> {
        let format_ms =
            |time_ms: Option<f64>| time_ms.map_or("-".into(), |ms| format_time(ms * 1e3));
        let mut cells = vec![
            self.overall.steps.to_string(),
            format_ms(self.overall.min_ms),
            format_ms(self.overall.mean_ms),
        ];
        cells.extend(self.by_axis.iter().map(|axis| format_ms(axis.max_ms)));
        cells
    }

    pub(crate) fn describe_result(&self) -> String {
        match self.overall.unanswered {
            0 if self.passed => "passed".into(),
            0 => "FAILED".into(),
            count => format!("FAILED: {count} not answered"),
        }
    }

    fn to_json(&self) -> Value {
        let mut json = json!(self.overall);
        json["passed"] = self.passed.into();
        let unmeasured = usize::from(self.output != PHOTODIODE_OUTPUT);
        let keys = &LINK_KEYS[..LINK_KEYS.len() - unmeasured];
        json["chain_ms"] = match self.overall.mean_links_ms {
            Some(links_ms) => keys.iter().copied().zip(links_ms).collect(),
            None => Value::Null,
        };
        for (axis, statistics) in AXES.iter().zip(&self.by_axis) {
            json[axis] = json!(statistics);
        }
        json
    }
}

impl fmt::Display for TransportDelay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outputs = self.outputs();
        let title_widths = outputs.iter().map(|delay| delay.title().chars().count());
        let width = title_widths.fold(MIN_TITLE_WIDTH, usize::max);

        writeln!(f, "{}", self.describe_method())?;
        write!(f, "{:<width$} {:>9} {:>9} {:>9}", "transport delay", "steps", "shortest", "mean")?;
        for axis in AXES {
            write!(f, " {:>9}", format!("{axis} max"))?;
        }
        writeln!(f)?;
        for delay in &outputs {
            write!(f, "{:<width$}", delay.title())?;
            for cell in delay.cells() {
                write!(f, " {cell:>9}")?;
            }
            writeln!(f, "   {}", delay.describe_result())?;
        }
        for caveat in self.caveats() {
            writeln!(f, "{caveat}")?;
        }
        f.write_str(&self.conclusion())
    }
}
