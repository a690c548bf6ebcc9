//! The sections of the page that follow an input to each output, link by link.

use ironbird_engine::{ClientTiming, Series};
use ironbird_world::stage::Stage;
use maud::{Markup, html};

use super::markup::{prose, result_class};
use super::plots::{self, Chain};
use crate::report::contents::Report;
use crate::report::transport_delay::{AXES, LINK_TITLES, OutputDelay, TransportDelay};
use crate::timing_text::format_time;

/// Shows the results of `ironbird qualify`.
pub(super) fn of_test(delay: &TransportDelay) -> Markup {
    let outputs = delay.outputs();
    let titles = delay.link_titles();
    let chains: Vec<_> =
        outputs.iter().filter_map(|output| test_chain(output, titles.len())).collect();
    html! {
        h2 { "Transport delay" }
        p { (prose(&delay.describe_method())) }
        div.wide {
            table {
                tr {
                    th { "output" }
                    th { "steps" }
                    th { "shortest" }
                    th { "mean" }
                    @for axis in AXES { th { "longest in " (axis) } }
                    th {}
                }
                @for output in &outputs {
                    tr {
                        td { (output.title()) }
                        @for cell in output.cells() { td { (cell) } }
                        td.text.(result_class(output.passed)) { (output.describe_result()) }
                    }
                }
            }
        }
        h3 { "Where the time goes" }
        (chain_figure(&chains, titles, Some(delay.limit_ms)))
        @for caveat in delay.caveats() { p.note { (prose(&caveat)) } }
    }
}

/// Shows the delays of the inputs that an ordinary run happened to have.
pub(super) fn of_ordinary_inputs(report: &Report) -> Markup {
    let to_frame_ms = report.timing.timing.of(Stage::InputToState).mean_us() / 1e3;
    let clients = report.timing.clients.iter();
    let chains: Vec<_> =
        clients.filter_map(|(name, client)| client_chain(name, client, to_frame_ms)).collect();
    let [to_frame, _in_model, to_turn, rendering, _beyond_swap] = LINK_TITLES;
    html! {
        h2 { "From hand to output" }
        @if chains.is_empty() {
            p {
                "No input reached a channel, a serial board or a socket in this run. To measure that delay, move a control during the run, or use "
                code { "ironbird qualify" } ", which makes its own inputs."
            }
        } @else {
            (chain_figure(&chains, &[to_frame, to_turn, rendering], None))
            p.note {
                "These times begin when an input is read. They end at the buffer swap or the write. They do not include the device's firmware or the monitor."
            }
        }
    }
}

fn test_chain(output: &OutputDelay, link_count: usize) -> Option<Chain> {
    Some(Chain {
        name: output.title(),
        links_ms: output.overall.mean_links_ms?[..link_count].into(),
        longest_ms: output.overall.max_ms?,
    })
}

/// The wait for the output's turn is not measured by itself. It is what the other links leave over.
fn client_chain(name: &str, client: &ClientTiming, to_frame_ms: f64) -> Option<Chain> {
    let (_, total) = client.series.iter().find(|(stage, _)| stage.is_output())?;
    let after_frame_ms = (total.mean_us() / 1e3 - to_frame_ms).max(0.0);
    let rendering_us = client.series.get(&Stage::Picture).map_or(0.0, Series::mean_us);
    let rendering_ms = (rendering_us / 1e3).min(after_frame_ms);
    Some(Chain {
        name: name.into(),
        links_ms: vec![to_frame_ms, after_frame_ms - rendering_ms, rendering_ms],
        longest_ms: total.percentile_us(100.0) / 1e3,
    })
}

/// Shows the chains as bars, and as a table.
fn chain_figure(chains: &[Chain], link_titles: &[&str], limit_ms: Option<f64>) -> Markup {
    html! {
        p.note {
            "Each bar is the mean delay to one output, split into its links. The bar's whisker ends at the longest delay."
            @if limit_ms.is_some() { " The dashed line is the limit." }
        }
        (plots::chains(chains, link_titles, limit_ms))
        div.wide {
            table {
                tr {
                    th { "mean delay" }
                    @for title in link_titles { th { (title) } }
                    th { "in all" }
                }
                @for chain in chains {
                    tr {
                        td { (chain.name) }
                        @for time_ms in &chain.links_ms { td { (format_time(time_ms * 1e3)) } }
                        td { (format_time(chain.mean_ms() * 1e3)) }
                    }
                }
            }
        }
    }
}
