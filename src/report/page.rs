//! The report as one page, which loads nothing and runs no script.

use ironbird_engine::{Excerpt, Judged, Outlet, Series, Verdict};
use ironbird_world::stage::Stage;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::plots::{self, Chain};
use super::{
    COLUMNS, Report, describe_causes, describe_held, describe_limit, percentiles_us, spoken,
};
use crate::doctor;
use crate::qualify::{AXES, LINKS, TransportDelay};

fn class(passed: bool) -> &'static str {
    if passed { "good" } else { "problem" }
}

/// What the terminal has between backticks is set as code.
fn prose(text: &str) -> Markup {
    html! {
        @for (place, part) in text.split('`').enumerate() {
            @if place % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn banner((passed, words): (bool, String)) -> Markup {
    html! { p.verdict.(class(passed)) { (words) } }
}

fn chains(all: &[Chain], links: &[&str], limit_ms: Option<f64>) -> Markup {
    html! {
        p.note { "Each bar is a mean, link by link, and its whisker is the longest." @if limit_ms.is_some() { " The dashed line is the limit." } }
        (plots::chains(all, links, limit_ms))
        div.wide { table {
            tr { th { "mean, ms" } @for link in links { th { (link) } } th { "in all" } }
            @for chain in all {
                tr {
                    td { (chain.name) }
                    @for time_ms in chain.links_ms.iter().copied().chain([chain.links_ms.iter().sum()]) { td { (format!("{time_ms:.2}")) } }
                }
            }
        } }
    }
}

fn transport_delay(delay: &TransportDelay) -> Markup {
    let (rows, links) = (delay.rows(), delay.links());
    let chain = |row: &crate::qualify::Row| {
        Some(Chain {
            name: row.title(),
            links_ms: row.all.links_ms?[..links.len()].into(),
            longest_ms: row.all.max_ms?,
        })
    };
    html! {
        h2 { "Transport delay" }
        p { (prose(&delay.method())) }
        div.wide { table {
            tr { th { "ms" } th { "steps" } th { "least" } th { "mean" } @for axis in AXES { th { "longest in " (axis) } } th {} }
            @for row in &rows {
                tr { td { (row.title()) } @for cell in row.cells() { td { (cell) } } td.text.(class(row.passed)) { (row.word()) } }
            }
        } }
        h3 { "Stage by stage" }
        (chains(&rows.iter().filter_map(chain).collect::<Vec<_>>(), links, Some(delay.limit_ms)))
        @for caveat in delay.caveats() { p.note { (prose(&caveat)) } }
    }
}

fn excerpt(Excerpt { miss, frames, .. }: &Excerpt, is_first: bool) -> Markup {
    html! {
        details open[is_first] {
            summary { "Frame " (miss.frame) ", at " (format!("{:.3}", miss.time_s)) " s, ended " (spoken(miss.late_us)) " after its deadline: " (prose(&miss.why())) }
            div.wide { table {
                tr { th { "frame" } th { "woke late by" } th { "work" } th { "missed" } th { "page faults" } th { "preemptions" } th.text { "its longest part" } }
                @for own in frames {
                    tr.problem[own.missed > 0] {
                        td { (own.frame) } td { (spoken(own.wake_us)) } td { (spoken(own.work_us)) } td { (own.missed) }
                        @for count in [own.page_faults, own.preemptions] { td { @if let Some(count) = count { (count) } } }
                        td.text { @if let Some((part, &time_us)) = own.parts_us.iter().max_by(|one, other| one.1.total_cmp(other.1)) { (part) ", " (spoken(time_us)) } }
                    }
                }
            } }
        }
    }
}

impl Report {
    fn times(&self, all: &[&Judged<'_>]) -> Markup {
        html! {
            div.wide { table {
                tr { th {} th { "count" } @for (column, _) in COLUMNS { th { (column) } } th { "budget" } th {} }
                @for judged in all {
                    @let uncertainty_us = self.uncertainty_us(judged.name);
                    tr {
                        td { (judged.title()) @if uncertainty_us > 0.0 { ", ± " (spoken(uncertainty_us)) } }
                        td { (judged.series.count()) }
                        @for time_us in percentiles_us(judged.series) { td { (spoken(time_us)) } }
                        td { (describe_limit(judged.limit)) }
                        td.(class(judged.held != Some(false))) { (describe_held(judged.held)) }
                    }
                }
            } }
        }
    }

    /// From the inputs that the run happened to have. What is not measured by itself is the rest.
    fn chain_of_inputs(&self) -> Markup {
        let state_ms = self.review.timing.of(Stage::InputToState).mean_us() / 1e3;
        let chain = |(name, outlet): (&String, &Outlet)| {
            let whole = outlet.series.iter().find(|own| own.0.is_output())?.1;
            let rest_ms = (whole.mean_us() / 1e3 - state_ms).max(0.0);
            let picture_ms = (outlet.series.get(&Stage::Picture).map_or(0.0, Series::mean_us)
                / 1e3)
                .min(rest_ms);
            Some(Chain {
                name: name.clone(),
                links_ms: vec![state_ms, rest_ms - picture_ms, picture_ms],
                longest_ms: whole.percentile_us(100.0) / 1e3,
            })
        };
        let all: Vec<_> = self.review.outlets.iter().filter_map(chain).collect();
        html! {
            h2 { "From hand to output" }
            @if all.is_empty() {
                p { "No input reached a channel, a panel or a socket in this run. " code { "ironbird qualify" } " makes its own inputs." }
            } @else {
                (chains(&all, &[LINKS[0], LINKS[2], LINKS[3]], None))
                p.note { "These begin when an input is read and end at the swap or the write. The device's firmware and the monitor are not in them." }
            }
        }
    }

    fn misses(&self, verdict: &Verdict<'_>) -> Markup {
        let misses = &self.review.misses;
        let shown: u64 = misses.timeline.iter().map(|own| own.deadlines).sum();
        html! {
            h2 { "Missed deadlines" }
            p { (self.describe_deadlines(verdict)) "." }
            @if !misses.by_cause.is_empty() {
                table { tr { th { "cause" } th { "deadlines" } } @for (why, count) in describe_causes(&misses.by_cause, &misses.by_part) { tr { td { (why) } td { (count) } } } }
                p.note {
                    "Each dot is a run of misses with one cause, at the longest time from a deadline to the end of its frame."
                    @if shown < self.review.timing.missed { " The last " (shown) " deadlines are shown." }
                }
                (plots::timeline(misses.timeline.iter(), self.length.as_secs_f64()))
                @if !misses.worst.is_empty() { h3 { "The frames around the worst" } }
                @for (place, own) in misses.worst.iter().enumerate() { (excerpt(own, place == 0)) }
            }
        }
    }

    fn machine(&self) -> Markup {
        html! {
            h2 { "The machine" }
            @if let Some(grants) = &self.grants {
                p { "The loop had " (self.describe_grants(grants)) "." @if let Some(mib) = self.memory_mib { " The backend took " (mib) " MiB." } }
            }
            table {
                @for finding in doctor::examine() {
                    tr {
                        td { (finding.topic) }
                        td.text.(finding.status.word()) { (finding.status.word()) }
                        td.text { (prose(&finding.found)) @if let Some(fix) = &finding.fix { br; code { (fix) } } }
                    }
                }
            }
        }
    }

    pub(super) fn to_page(&self) -> String {
        let verdict = self.verdict();
        let [stages, parts, outlets] = [&verdict.stages, &verdict.parts, &verdict.outlets]
            .map(|all| all.iter().filter(|own| own.series.count() > 0).collect::<Vec<_>>());
        let is_loops = |judged: &&Judged<'_>| {
            Stage::ALL.iter().any(|stage| stage.name() == judged.name && stage.is_timed_by_loop())
        };
        let stages: Vec<_> = stages.into_iter().filter(is_loops).collect();
        let [mut flights, mut hosts] = [String::new(), String::new()];
        let _ = (self.write_flights(&mut flights), self.write_hosts(&mut hosts));
        let flown_s = self.review.timing.frames as f64 / f64::from(self.rate_hz);
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    link rel="icon" href="data:,";
                    title { "Ironbird: " (self.scenario) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { (self.scenario) }
                    p.note {
                        (format!("{flown_s:.1}")) " s at " (self.rate_hz) " Hz, " @if self.grants.is_none() { "unpaced, " } "from "
                        (humantime::format_rfc3339_seconds(self.began)) ", with Ironbird " (env!("CARGO_PKG_VERSION"))
                        @for own in &self.overrides { " " code { "--set " (own) } }
                    }
                    @if let Some(delay) = &self.delay {
                        (banner(delay.conclusion()))
                        (transport_delay(delay))
                        h2 { "The run's own budget" }
                        p.note { "It is judged apart from the transport delay, and decides the exit status only with " code { "--enforce" } "." }
                    }
                    @let judged = self.judge();
                    (banner((judged.passed(), judged.conclusion(self.if_passed()))))
                    @for sentence in judged.not_done() { p.problem { "Not done: " (prose(sentence)) } }
                    @if let Some(end) = self.describe_end() { p.problem { (prose(&end)) } }
                    @for remark in judged.remarks() { p.advice { (prose(remark)) } }
                    @if !flights.is_empty() { h2 { "What was flown" } pre { (flights) } }
                    @if self.delay.is_none() && self.grants.is_some() { (self.chain_of_inputs()) }
                    @for (heading, all) in [("The loop", &stages), ("Channels, panels and sockets", &outlets)] {
                        @if !all.is_empty() {
                            h2 { (heading) }
                            (self.times(all))
                            (plots::percentiles(all))
                            p.note { "A curve that passes above its ring has missed its budget." }
                        }
                    }
                    @if self.grants.is_some() {
                        (self.misses(&verdict))
                        h2 { "Where a frame's work goes" }
                        (self.times(&parts))
                    }
                    @if !hosts.is_empty() { h2 { "Other hosts" } pre { (hosts) } }
                    @if !self.counts.is_empty() {
                        h2 { "Counted" }
                        table { @for (what, count) in &self.counts { tr { td { (what) } td { (count) } } } }
                    }
                    (self.machine())
                }
            }
        };
        page.into_string()
    }
}
