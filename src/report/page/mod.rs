//! Writes a report as one web page, which loads nothing and runs no script.

mod delays;
mod markup;
mod misses;
mod plots;

use ironbird_engine::{BudgetVerdict, JudgedSeries};
use ironbird_world::stage::Stage;
use markup::{banner, prose, result_class};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::contents::Report;
use crate::doctor;
use crate::timing_text::{
    PERCENTILE_COLUMNS, describe_held, describe_limit, explain_stages, format_time, percentiles_us,
};

pub(super) fn render(report: &Report) -> String {
    let budget = report.judge_budget();
    let formations = report.describe_formations();
    let hosts = report.describe_hosts();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "Ironbird: " (report.scenario) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                (heading(report))
                (verdicts(report))
                @if !formations.is_empty() {
                    h2 { "What was flown" }
                    pre { (formations) }
                }
                @if report.transport_delay.is_none() && report.is_paced() {
                    (delays::of_ordinary_inputs(report))
                }
                (latency_section(report, "The loop", &loop_stages(&budget)))
                (latency_section(report, "Channels, serial boards and sockets", &measured(&budget.clients)))
                @if report.is_paced() {
                    (misses::section(report, &budget))
                    h2 { "Where a frame's work goes" }
                    p.note { "Each row is the time that one part of the loop, or one type of component, takes in a frame." }
                    (latency_table(report, &measured(&budget.parts)))
                }
                @if !hosts.is_empty() {
                    h2 { "Other hosts" }
                    pre { (hosts) }
                }
                (counts(report))
                (machine(report))
            }
        }
    };
    page.into_string()
}

fn heading(report: &Report) -> Markup {
    let flown_s = report.timing.timing.frames as f64 / f64::from(report.rate_hz);
    html! {
        h1 { (report.scenario) }
        p.note {
            "Ironbird " (env!("CARGO_PKG_VERSION")) " flew this scenario for "
            (format!("{flown_s:.1}")) " s at " (report.rate_hz) " Hz, "
            @if !report.is_paced() { "unpaced, " }
            "starting at " (humantime::format_rfc3339_seconds(report.start_time)) "."
            @for argument in &report.overrides { " " code { "--set " (argument) } }
        }
    }
}

fn verdicts(report: &Report) -> Markup {
    let verdict = report.verdict();
    html! {
        @if let Some(delay) = &report.transport_delay {
            (banner(delay.failure().is_none(), &delay.conclusion()))
            (delays::of_test(delay))
            h2 { "The run's own budget" }
            p.note {
                "The run's budget is judged apart from the transport delay. It decides the exit status only with "
                code { "--enforce" } "."
            }
        }
        (banner(verdict.passed(), &verdict.conclusion(&report.pass_line())))
        @for sentence in verdict.not_done() {
            p.problem { "Not done: " (prose(sentence)) }
        }
        @if let Some(sentence) = report.describe_early_end() {
            p.problem { (prose(&sentence)) }
        }
        @for sentence in verdict.advice() {
            p { "What to do: " (prose(sentence)) }
        }
        @for sentence in verdict.warnings() {
            p.advice { (prose(sentence)) }
        }
    }
}

fn measured<'a>(all: &'a [JudgedSeries<'a>]) -> Vec<&'a JudgedSeries<'a>> {
    all.iter().filter(|judged| judged.series.count() > 0).collect()
}

/// The stages that clients time are shown client by client, so they are left out here.
fn loop_stages<'a>(budget: &'a BudgetVerdict<'a>) -> Vec<&'a JudgedSeries<'a>> {
    let mut stages = measured(&budget.stages);
    stages.retain(|judged| {
        Stage::ALL.iter().any(|stage| stage.name() == judged.name && stage.is_timed_by_loop())
    });
    stages
}

fn latency_section(report: &Report, title: &str, all: &[&JudgedSeries<'_>]) -> Markup {
    html! {
        @if !all.is_empty() {
            h2 { (title) }
            (latency_table(report, all))
            p.note {
                @for sentence in explain_stages(all) { (prose(&sentence)) " " }
                "p99 is the time within which 99 % of the samples came."
            }
            (plots::percentiles(all))
            p.note { "Each ring marks a limit. A curve that passes above its ring has missed its budget." }
        }
    }
}

fn latency_table(report: &Report, all: &[&JudgedSeries<'_>]) -> Markup {
    html! {
        div.wide {
            table {
                tr {
                    th {}
                    th { "samples" }
                    @for column in PERCENTILE_COLUMNS { th { (column.title) } }
                    th { "budget" }
                    th {}
                }
                @for judged in all {
                    @let uncertainty_us = report.uncertainty_us(judged.name);
                    tr {
                        td {
                            (judged.title())
                            @if uncertainty_us > 0.0 { ", ± " (format_time(uncertainty_us)) }
                        }
                        td { (judged.series.count()) }
                        @for time_us in percentiles_us(judged.series) { td { (format_time(time_us)) } }
                        td { (describe_limit(judged.limit)) }
                        td.(result_class(judged.held != Some(false))) { (describe_held(judged.held)) }
                    }
                }
            }
        }
    }
}

fn counts(report: &Report) -> Markup {
    html! {
        @if !report.counts.is_empty() {
            h2 { "Counted during the run" }
            p.note { "Whatever was dropped, refused or skipped is counted here by its cause." }
            table {
                @for (name, count) in &report.counts {
                    tr { td { (name) } td { (count) } }
                }
            }
        }
    }
}

fn machine(report: &Report) -> Markup {
    html! {
        h2 { "The machine" }
        @if let Some(grants) = &report.grants {
            p {
                (report.describe_grants(grants))
                @if let Some(mib) = report.memory_mib { " The backend took " (mib) " MiB of memory." }
            }
        }
        table {
            @for finding in doctor::examine_host() {
                tr {
                    td { (finding.topic) }
                    td.text.(finding.status.name()) { (finding.status.name()) }
                    td.text {
                        (prose(&finding.found))
                        @if let Some(fix) = &finding.fix { br; code { (fix) } }
                    }
                }
            }
        }
    }
}
