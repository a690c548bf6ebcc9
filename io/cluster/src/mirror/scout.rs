//! Finds the backends and routers on a network, by multicast.

use std::sync::mpsc;
use std::time::Instant;

use ironbird_io::cluster::check_endpoint;
use zenoh::Wait;
use zenoh::config::{WhatAmI, ZenohId};
use zenoh::scouting::Hello;

use super::error::JoinError;
use crate::zenoh_session::{CONNECT_TIMEOUT, error_text};

const MAX_QUEUED_ANSWERS: usize = 256;

/// An iterator over the peers that answer in time. For each peer it gives the endpoints, once.
pub(super) struct Scout {
    answers: mpsc::Receiver<Hello>,
    seen_peers: Vec<ZenohId>,
    /// What an endpoint must start with.
    protocol: &'static str,
    deadline: Instant,
    /// Zenoh's scout, which is dropped at the deadline. The answers that have come by then are
    /// still given.
    scouting: Option<zenoh::scouting::Scout<()>>,
}

impl Scout {
    /// Starts to scout for endpoints of one `protocol`, which is `tls/` or `tcp/`.
    pub(super) fn start(protocol: &'static str) -> Result<Self, JoinError> {
        let (sender, answers) = mpsc::sync_channel(MAX_QUEUED_ANSWERS);
        let scouting = zenoh::scout(WhatAmI::Peer | WhatAmI::Router, zenoh::Config::default())
            .callback(move |hello| {
                // An answer that finds the queue full is dropped, so that Zenoh's thread never waits.
                let _ = sender.try_send(hello);
            })
            .wait()
            .map_err(|error| {
                JoinError::Unreachable(format!("cannot scout: {}", error_text(&error)))
            })?;
        Ok(Self {
            answers,
            seen_peers: Vec::new(),
            protocol,
            deadline: Instant::now() + CONNECT_TIMEOUT,
            scouting: Some(scouting),
        })
    }

    fn usable_endpoints(&self, hello: &Hello) -> Vec<String> {
        hello
            .locators()
            .iter()
            // A locator's options are left out, since anyone on the network could have set them.
            .map(|locator| format!("{}/{}", locator.protocol(), locator.address()))
            .filter(|endpoint| {
                endpoint.starts_with(self.protocol) && check_endpoint(endpoint).is_ok()
            })
            .collect()
    }
}

impl Iterator for Scout {
    type Item = Vec<String>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let time_left = self.deadline.saturating_duration_since(Instant::now());
            if time_left.is_zero() {
                self.scouting = None;
            }
            let hello = self.answers.recv_timeout(time_left).ok()?;
            if !self.seen_peers.contains(&hello.zid()) {
                self.seen_peers.push(hello.zid());
                return Some(self.usable_endpoints(&hello));
            }
        }
    }
}
