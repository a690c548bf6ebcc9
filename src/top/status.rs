//! Reads from the bus all that `ironbird top` shows at one time.

use std::collections::BTreeMap;
use std::time::Instant;

use ironbird_bus::{BusName, Client, Health, Histogram, Peer};
use ironbird_world::stage::Stage;
use serde_json::{Value, json};

use crate::status_block::StatusBlock;

pub(super) struct Status {
    pub(super) bus: BusName,
    pub(super) health: Health,
    pub(super) rate_hz: u32,
    /// The frame rate since the last reading. This is `None` in the first reading of a run.
    pub(super) measured_hz: Option<f64>,
    pub(super) block: StatusBlock,
    /// The histogram of each stage, by the stage's name.
    pub(super) histograms: BTreeMap<&'static str, Histogram>,
    pub(super) peers: Vec<Peer>,
}

pub(super) struct StatusReader {
    client: Client,
    previous: Option<FrameCount>,
}

/// How many frames one backend had published at one time.
#[derive(Clone, Copy)]
struct FrameCount {
    instance: u64,
    frames: u64,
    time: Instant,
}

impl StatusReader {
    pub(super) fn new(client: Client) -> Self {
        Self { client, previous: None }
    }

    pub(super) fn read(&mut self) -> Status {
        // If there is no new backend, the health says that the old one has gone.
        let _ = self.client.reattach();
        let measured_hz = self.measure_rate_hz();
        let client = &self.client;
        Status {
            bus: client.bus().clone(),
            health: client.health(),
            rate_hz: client.rate_hz(),
            measured_hz,
            block: serde_json::from_slice(&client.status_block()).unwrap_or_default(),
            histograms: Stage::ALL
                .iter()
                .map(|&stage| (stage.name(), client.latency(stage)))
                .collect(),
            peers: client.peers(),
        }
    }

    fn measure_rate_hz(&mut self) -> Option<f64> {
        let frames = self.client.frame().map_or(0, |frame| frame.info.sequence);
        self.client.let_go();
        let now = FrameCount { instance: self.client.instance(), frames, time: Instant::now() };
        let previous = self.previous.replace(now)?;
        if previous.instance != now.instance {
            return None;
        }
        let elapsed_s = (now.time - previous.time).as_secs_f64();
        Some(now.frames.saturating_sub(previous.frames) as f64 / elapsed_s)
    }
}

impl Status {
    /// Converts an age in frames to one in microseconds.
    pub(super) fn age_us(&self, frames: Option<u64>) -> Option<f64> {
        frames.map(|frames| frames as f64 * 1e6 / f64::from(self.rate_hz))
    }

    pub(super) fn to_json(&self) -> Value {
        let mut json = json!(self.block);
        json["live"] = (self.health == Health::Live).into();
        json["rate_hz"] = self.rate_hz.into();
        json["measured_hz"] = self.measured_hz.into();
        json["clients"] = self.peers.iter().map(|peer| self.peer_to_json(peer)).collect();
        json
    }

    fn peer_to_json(&self, peer: &Peer) -> Value {
        json!({
            "seat": peer.seat,
            "name": peer.name.as_str(),
            "read_age_us": self.age_us(peer.read_age),
            "sent_age_us": self.age_us(peer.sent_age),
            "messages": peer.messages,
            "drops": peer.drops,
        })
    }
}
