//! What has been found about a show or a formation, and what that means for the verdict.

use ironbird_engine::{Crash, FormationReport, Tracking};
use ironbird_flight::safety::{Clearance, LimitCheck, Measure};

use crate::verdict::Verdict;

/// A text names this many of the drones that break a limit. The JSON names them all.
pub(super) const MAX_NAMED: usize = 8;

pub(crate) struct LimitReport<'a> {
    /// The name of each member, by its index.
    pub(crate) names: &'a [String],
    pub(crate) check: &'a LimitCheck,
    /// This is `None` for a show that was checked and not flown.
    pub(crate) tracking: Option<&'a Tracking>,
    pub(crate) crashes: &'a [Crash],
    /// Only a show has its clearance from the ground checked.
    pub(crate) clearance: Option<&'a Clearance>,
}

impl<'a> LimitReport<'a> {
    /// Reports on a formation, a swarm or a show that has been flown.
    pub(crate) fn of_flight(flown: &'a FormationReport) -> Self {
        Self {
            names: &flown.member_names,
            check: &flown.limit_check,
            tracking: Some(&flown.tracking),
            crashes: &flown.crashes,
            clearance: flown.show.as_ref().map(|show| &show.clearance),
        }
    }

    /// Adds the breaches and any crash to `verdict`, under the name of the scenario's `section`.
    pub(crate) fn judge(&self, section: &str, reason: &'static str, verdict: &mut Verdict) {
        let breaches = self.breaches();
        if !breaches.is_empty() {
            verdict.fail(reason, breaches.into_iter().map(|key| format!("{section} {key}")));
        }
        if self.has_crash() {
            verdict.add_crash(section);
        }
        if let Some(Clearance { unlanded, .. }) = self.clearance
            && !unlanded.is_empty()
        {
            let count = unlanded.len();
            let names = list_names(self.names_of(unlanded), count);
            verdict
                .add_warning(format!("not landed: the show ends with {count} in the air: {names}"));
        }
    }

    /// Returns the keys of the limits that were broken.
    pub(super) fn breaches(&self) -> Vec<&'static str> {
        let mut keys = Vec::new();
        for measure in Measure::ALL {
            if self.check.worst_case(measure).breaches > 0.0 {
                keys.push(measure.key());
            }
        }
        if self.clearance.is_some_and(|clearance| !clearance.underground.is_empty()) {
            keys.push("underground_m");
        }
        if self.has_strayed() {
            keys.push("tracking_m");
        }
        keys
    }

    pub(super) fn has_crash(&self) -> bool {
        self.tracking.is_some_and(|tracking| tracking.crashed > 0.0)
    }

    pub(super) fn has_strayed(&self) -> bool {
        self.tracking.is_some_and(|tracking| tracking.max_error_m > self.check.limits.tracking_m)
    }

    /// Returns the measures that mean something here. A lone drone has no separation, a formation has
    /// no ground to measure a height from, and most shows have no fence.
    pub(super) fn measures(&self) -> impl Iterator<Item = Measure> {
        Measure::ALL.into_iter().filter(|&measure| match measure {
            Measure::Separation => self.check.worst_case(measure).has_pair(),
            Measure::Height | Measure::Fence => self.check.limits.limit(measure).is_some(),
            _ => true,
        })
    }

    /// The index is an `f64` because the simulation keeps it among its values, for snapshots.
    pub(super) fn name_of(&self, member: f64) -> &str {
        self.names.get(member as usize).map_or("", String::as_str)
    }

    pub(super) fn names_of<'b>(&'b self, members: &'b [usize]) -> impl Iterator<Item = &'b str> {
        members.iter().map(|&member| self.names[member].as_str())
    }

    /// The members of a show are named after their files, so a crash in a show has a file to name.
    pub(super) fn show_file_of(&self, crash: &Crash) -> Option<&str> {
        let is_show = self.clearance.is_some();
        is_show.then(|| self.names[crash.member].as_str())
    }

    pub(super) fn offenders(&self, measure: Measure) -> impl Iterator<Item = &str> {
        self.check.offenders(measure).map(|member| self.names[member].as_str())
    }
}

/// Lists the first few of `names`, of which there are `count` in all.
pub(super) fn list_names<'a>(names: impl Iterator<Item = &'a str>, count: usize) -> String {
    let listed: Vec<_> =
        names.take(MAX_NAMED).map(|name| name.escape_debug().to_string()).collect();
    let ellipsis = if count > listed.len() { ", …" } else { "" };
    listed.join(", ") + ellipsis
}
