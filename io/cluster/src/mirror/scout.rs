//! Finds the backends and routers on a network, by multicast.

use std::sync::mpsc;
use std::time::Instant;

use ironbird_io::cluster::check_endpoint;
use zenoh::Wait;
use zenoh::config::{WhatAmI, ZenohId};
use zenoh::scouting::Hello;

use super::JoinError;
use crate::session::{PATIENCE, reason};

const MAX_ANSWERS: usize = 256;

/// Gives the endpoints of each that answers in time, once.
pub(super) struct Scout {
    answers: mpsc::Receiver<Hello>,
    seen: Vec<ZenohId>,
    protocol: &'static str,
    deadline: Instant,
    /// Dropped at the deadline. The answers that have come by then are still given.
    scouting: Option<zenoh::scouting::Scout<()>>,
}

impl Scout {
    /// It gives only `tls/` endpoints, or only `tcp/` ones.
    pub(super) fn start(is_tls: bool) -> Result<Self, JoinError> {
        let (sender, answers) = mpsc::sync_channel(MAX_ANSWERS);
        let scouting = zenoh::scout(WhatAmI::Peer | WhatAmI::Router, zenoh::Config::default())
            .callback(move |hello| _ = sender.try_send(hello))
            .wait()
            .map_err(|why| JoinError::Unreachable(format!("cannot scout: {}", reason(&why))))?;
        Ok(Self {
            answers,
            seen: Vec::new(),
            protocol: if is_tls { "tls/" } else { "tcp/" },
            deadline: Instant::now() + PATIENCE,
            scouting: Some(scouting),
        })
    }
}

impl Iterator for Scout {
    type Item = Vec<String>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let left = self.deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                self.scouting = None;
            }
            let hello = self.answers.recv_timeout(left).ok()?;
            if self.seen.contains(&hello.zid()) {
                continue;
            }
            self.seen.push(hello.zid());
            // Without a locator's options, which are a stranger's word.
            let endpoints =
                hello.locators().iter().map(|own| format!("{}/{}", own.protocol(), own.address()));
            let is_usable =
                |own: &String| own.starts_with(self.protocol) && check_endpoint(own).is_ok();
            return Some(endpoints.filter(is_usable).collect());
        }
    }
}
