//! What each formation, swarm and show has flown in a whole run.

use ironbird_flight::formation::Patterns;
use ironbird_flight::safety::{Airspace, Clearance, LimitCheck};

use super::flight_log::{Crash, FlightLog};
use super::tracking::Tracking;
use super::{Formation, Formations};
use crate::simulation::properties::table::PropertyTable;

/// What a scenario's formation, swarm or show is called, and what it can fly.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FormationSummary<'a> {
    /// The name that commands give it.
    pub name: &'a str,
    /// Its section, such as `swarm.stars`, which is also the path of its properties below `sim`.
    pub section: &'a str,
    /// The names of its patterns. The show has none.
    pub patterns: Vec<&'a str>,
}

/// What one formation, swarm or show has flown in a whole run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FormationReport {
    /// Its section, such as `swarm.stars`.
    pub section: String,
    /// The names of its members, among which the leader of a formation of entities is last. If its
    /// closest pair has a member of another formation, that one's name follows them.
    pub member_names: Vec<String>,
    /// How it flew against its limits.
    pub limit_check: LimitCheck,
    /// How well it kept its slots.
    pub tracking: Tracking,
    /// Its crashes, in the order in which they came.
    pub crashes: Vec<Crash>,
    /// What only the show has.
    pub show: Option<ShowReport>,
}

/// How much of the show a run has flown.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShowReport {
    /// The furthest that the run has come in the show.
    pub flown_s: f64,
    /// The length of the whole show.
    pub duration_s: f64,
    /// How the show's design clears the ground, as far as it was flown.
    pub clearance: Clearance,
}

/// One formation's log, with the names that a report gives its members.
pub(crate) struct NamedLog {
    pub(crate) member_names: Vec<String>,
    pub(crate) log: FlightLog,
}

/// What the swarms' rate group knows of a whole run.
#[derive(Default)]
pub(crate) struct DroneResults {
    /// The log of each swarm and of the show, in the order in which they were added.
    pub(crate) logs: Vec<NamedLog>,
    pub(crate) airspace: Option<Airspace>,
    pub(crate) show_clearance: Option<Clearance>,
}

impl Formation {
    fn report(&self, named: NamedLog, sim: &PropertyTable) -> FormationReport {
        let FlightLog { mut limit_check, mut tracking, crashes, .. } = named.log;
        limit_check.drop_outdated_breaches();
        tracking.crashed =
            tracking.crashed.max(self.handles.state.get(sim.values()).tracking.crashed);
        FormationReport {
            section: self.section.clone(),
            member_names: named.member_names,
            limit_check,
            tracking,
            crashes,
            show: None,
        }
    }

    fn entity_log(&self) -> Option<NamedLog> {
        let of_entities = self.of_entities.as_ref()?;
        let member_names = of_entities.members.iter().map(|member| member.name.clone()).collect();
        Some(NamedLog { member_names, log: of_entities.log.clone() })
    }
}

impl Formations {
    pub(crate) fn summaries(&self) -> impl Iterator<Item = FormationSummary<'_>> {
        self.formations.iter().map(|formation| FormationSummary {
            name: formation.name.as_str(),
            section: &formation.section,
            patterns: formation.patterns.iter().flat_map(Patterns::names).collect(),
        })
    }

    /// The furthest that this run, or a snapshot that it has restored, has come in the show.
    pub(crate) fn show_flown_s(&self, sim: &PropertyTable) -> f64 {
        let show = self.formations.iter().find(|formation| formation.is_show());
        self.show_flown_s.max(show.map_or(0.0, |show| show.handles.state.get(sim.values()).time_s))
    }

    /// Call this after [`Self::finish_limit_check`] at the end of the run.
    pub(crate) fn reports(
        &mut self,
        sim: &PropertyTable,
        mut drones: DroneResults,
    ) -> Vec<FormationReport> {
        if self.airspace.is_none() {
            self.airspace = drones.airspace;
        }
        let mut drone_logs = drones.logs.into_iter();
        let mut reports = Vec::new();
        for formation in &self.formations {
            let Some(log) = formation.entity_log().or_else(|| drone_logs.next()) else { continue };
            let mut report = formation.report(log, sim);
            if formation.is_show()
                && let Some(clearance) = drones.show_clearance.take()
            {
                let duration_s = formation.handles.state.get(sim.values()).duration_s;
                report.show =
                    Some(ShowReport { flown_s: self.show_flown_s(sim), duration_s, clearance });
            }
            reports.push(report);
        }
        if let Some(airspace) = &self.airspace {
            add_separation_between(&mut reports, airspace);
        }
        reports
    }
}

/// Adds to each report how near its members have come to those of other formations.
fn add_separation_between(reports: &mut [FormationReport], airspace: &Airspace) {
    for index in 0..reports.len() {
        if let Some(neighbour) = airspace.add_to_check(index, &mut reports[index].limit_check) {
            let name = reports[neighbour.group].member_names[neighbour.member].clone();
            reports[index].member_names.push(name);
        }
    }
}
