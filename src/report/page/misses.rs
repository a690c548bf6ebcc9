//! The section of the page about missed deadlines.

use ironbird_engine::{BudgetVerdict, FrameTiming, MissExcerpt};
use maud::{Markup, html};

use super::markup::prose;
use super::plots;
use crate::report::contents::Report;
use crate::timing_text::{MissCount, count_misses, format_time};

pub(super) fn section(report: &Report, budget: &BudgetVerdict<'_>) -> Markup {
    let misses = &report.timing.misses;
    let plotted_deadlines: u64 = misses.timeline.iter().map(|miss| miss.deadlines).sum();
    html! {
        h2 { "Missed deadlines" }
        p { (report.describe_deadlines(budget).join(" ")) }
        @if !misses.by_cause.is_empty() {
            table {
                tr { th { "cause" } th { "deadlines" } th.text { "what to do" } }
                @for MissCount { cause, deadlines, remedy } in count_misses(&misses.by_cause, &misses.by_part) {
                    tr { td { (cause) } td { (deadlines) } td.text { (prose(remedy.unwrap_or_default())) } }
                }
            }
            p.note {
                "Each dot is a series of missed deadlines with one cause. Its height is the longest time from one of those deadlines to the end of its frame."
                @if plotted_deadlines < report.timing.timing.missed {
                    " The last " (plotted_deadlines) " deadlines are shown."
                }
            }
            (plots::timeline(&misses.timeline, report.duration.as_secs_f64()))
            @if !misses.worst.is_empty() { h3 { "The frames around the worst misses" } }
            @for (index, excerpt) in misses.worst.iter().enumerate() {
                details open[index == 0] { (frames_around(excerpt)) }
            }
        }
    }
}

fn frames_around(excerpt: &MissExcerpt) -> Markup {
    let miss = &excerpt.miss;
    html! {
        summary {
            "Frame " (miss.frame) ", at " (format!("{:.3}", miss.time_s)) " s, ended "
            (format_time(miss.late_us)) " after its deadline: " (prose(&miss.describe_cause()))
        }
        div.wide {
            table {
                tr {
                    th { "frame" }
                    th { "woke late by" }
                    th { "work" }
                    th { "missed" }
                    th { "page faults" }
                    th { "preemptions" }
                    th.text { "its longest part" }
                }
                @for frame in &excerpt.frames { (frame_row(frame)) }
            }
        }
    }
}

fn frame_row(frame: &FrameTiming) -> Markup {
    let longest_part = frame.parts_us.iter().max_by(|(_, one), (_, other)| one.total_cmp(other));
    html! {
        tr.problem[frame.missed > 0] {
            td { (frame.frame) }
            td { (format_time(frame.wake_us)) }
            td { (format_time(frame.work_us)) }
            td { (frame.missed) }
            td { @if let Some(count) = frame.page_faults { (count) } }
            td { @if let Some(count) = frame.preemptions { (count) } }
            td.text {
                @if let Some((part, &time_us)) = longest_part { (part) ", " (format_time(time_us)) }
            }
        }
    }
}
