//! Gathers the responses of the outputs to one step, and splits each delay into the links of its chain.
//!
//! A step is an input like any other, so each output gives a latency sample for it. The time at which
//! the step was made tells those samples from the samples of other inputs.

use std::collections::BTreeMap;

use ironbird_world::stage::Stage;

use crate::report::{Links, PHOTODIODE_OUTPUT, STATE_OUTPUT};
use crate::run::OwnedSample;

/// The time of a step comes back from another host changed by the error in that host's clock.
const MAX_CLOCK_ERROR_NS: u64 = 2_000_000;

/// What has come of one step. Every time is in nanoseconds from the step.
pub(super) struct Responses {
    pub(super) step_ns: u64,
    /// When the step reached each output, by the output's name.
    arrivals: BTreeMap<String, Arrival>,
    /// When an outside flight model answered the step.
    outside_model_ns: Option<u64>,
    rendered_frames: Vec<RenderedFrame>,
}

#[derive(Clone, Copy)]
struct Arrival {
    delay_ns: u64,
    /// How far the sample's own start is from the step. Of several samples, the nearest counts.
    start_error_ns: u64,
}

struct RenderedFrame {
    channel: String,
    swap_ns: u64,
    render_time_ns: u64,
}

impl Responses {
    pub(super) fn new(step_ns: u64) -> Self {
        Self {
            step_ns,
            arrivals: BTreeMap::new(),
            outside_model_ns: None,
            rendered_frames: Vec::new(),
        }
    }

    /// Adds a sample from the output `output`. Returns whether it was that output's response to the step.
    pub(super) fn add_sample(&mut self, output: &str, sample: &OwnedSample) -> bool {
        let &OwnedSample { stage, began_ns, duration_ns, .. } = sample;
        if stage == Stage::Picture {
            self.rendered_frames.push(RenderedFrame {
                channel: output.into(),
                swap_ns: (began_ns + duration_ns).saturating_sub(self.step_ns),
                render_time_ns: duration_ns,
            });
            return false;
        }
        let start_error_ns = began_ns.abs_diff(self.step_ns);
        let is_from_another_host = sample.client.contains('@');
        let tolerance_ns = if is_from_another_host { MAX_CLOCK_ERROR_NS } else { 0 };
        if start_error_ns > tolerance_ns {
            return false;
        }
        let arrival = Arrival { delay_ns: duration_ns, start_error_ns };
        if stage == Stage::InputToModel {
            self.outside_model_ns.get_or_insert(duration_ns);
        } else if stage == Stage::InputToState {
            self.add_arrival(STATE_OUTPUT, arrival);
        } else if stage.is_output() {
            self.add_arrival(output, arrival);
            return true;
        }
        false
    }

    /// Notes that the photodiode's board reported the change of light at `read_ns`.
    pub(super) fn add_light_change(&mut self, read_ns: u64) {
        if read_ns > self.step_ns {
            let arrival = Arrival { delay_ns: read_ns - self.step_ns, start_error_ns: 0 };
            self.add_arrival(PHOTODIODE_OUTPUT, arrival);
        }
    }

    fn add_arrival(&mut self, output: &str, arrival: Arrival) {
        let known = self.arrivals.entry(output.into()).or_insert(arrival);
        if arrival.start_error_ns < known.start_error_ns {
            *known = arrival;
        }
    }

    pub(super) fn has_reached(&self, output: &str) -> bool {
        self.arrivals.contains_key(output)
    }

    pub(super) fn reached_outputs(&self) -> impl Iterator<Item = &String> {
        self.arrivals.keys()
    }

    /// Splits the delay to `output` into its links. `own_model_ms` is the delay of Ironbird's flight
    /// model, and `photodiode_output` is the channel that the photodiode looks at.
    pub(super) fn links(
        &self,
        output: &str,
        own_model_ms: f64,
        photodiode_output: Option<&str>,
    ) -> Option<Links> {
        let state_ms = self.arrival_ms(STATE_OUTPUT)?;
        let total_ms = self.arrival_ms(output)?;
        // The photodiode's chain goes through its channel, and on from that channel's buffer swap.
        let channel = match photodiode_output {
            Some(channel) if output == PHOTODIODE_OUTPUT => channel,
            _ => output,
        };
        let swap_ms = self.arrival_ms(channel).unwrap_or(state_ms);
        let render_ms = self.render_time_ms(channel, swap_ms).min(swap_ms - state_ms).max(0.0);
        Some(Links {
            to_frame_ms: state_ms,
            in_model_ms: self.outside_model_ns.map_or(own_model_ms, |ns| to_ms(ns) - state_ms),
            to_turn_ms: swap_ms - state_ms - render_ms,
            rendering_ms: render_ms,
            beyond_swap_ms: total_ms - swap_ms,
        })
    }

    fn arrival_ms(&self, output: &str) -> Option<f64> {
        self.arrivals.get(output).map(|arrival| to_ms(arrival.delay_ns))
    }

    /// Returns how long `channel` took to draw the frame that it swapped nearest to `swap_ms`.
    fn render_time_ms(&self, channel: &str, swap_ms: f64) -> f64 {
        let distance_ms = |frame: &RenderedFrame| (to_ms(frame.swap_ns) - swap_ms).abs();
        let frames = self.rendered_frames.iter().filter(|frame| frame.channel == channel);
        let nearest = frames.min_by(|one, other| distance_ms(one).total_cmp(&distance_ms(other)));
        nearest.map_or(0.0, |frame| to_ms(frame.render_time_ns))
    }
}

fn to_ms(time_ns: u64) -> f64 {
    time_ns as f64 / 1e6
}
