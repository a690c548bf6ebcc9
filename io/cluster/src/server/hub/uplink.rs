//! Acts on what the mirrors send.

use std::time::Duration;

use ironbird_bus::replica::{BusTap, MirrorAccess};
use ironbird_bus::{ClientId, LatencySample, monotonic_ns};
use ironbird_world::message::Outcome;
use ironbird_world::stage::Stage;

use super::Hub;
use crate::clock::ClockEstimate;
use crate::server::session::SessionEnd;
use crate::wire::items::{
    DownlinkItem, ForwardedMessage, LatencyBatch, UplinkItem, WireEntry, WireEvent, WireSample,
};
use crate::wire::packet_sequence::StreamError;

/// After a request from a mirror's channels, this host's channels keep in step through the hub for
/// this long.
const SWAP_LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const NS_PER_US: f64 = 1e3;

impl Hub {
    /// Takes a packet that has been published under `up/`. `token` is the rest of its key, if that
    /// is a number.
    pub(in crate::server) fn receive(&mut self, token: Option<u64>, packet: &[u8]) {
        let received_ns = monotonic_ns();
        let Some(token) = token else { return self.count_malformed() };
        let Some(session) = self.sessions.get_mut(&token) else { return self.count_malformed() };
        match session.uplink.unpack(packet) {
            Ok(items) => {
                session.last_received_ns = received_ns;
                session.expires_ns = received_ns + self.welcome.timeout_ns;
                for item in items {
                    self.handle_item(token, item, received_ns);
                }
            }
            Err(StreamError::Stray) => self.count_malformed(),
            Err(StreamError::Broken) => {
                self.end_session(token, SessionEnd::Lost("part of what it sent is missing"));
            }
        }
    }

    fn handle_item(&mut self, token: u64, item: UplinkItem, received_ns: u64) {
        // An earlier item of the same packet may have ended the session.
        let Some(session) = self.sessions.get_mut(&token) else { return };
        match item {
            UplinkItem::FrameAcknowledged => session.outbox.acknowledge_frame(),
            UplinkItem::Message(mut forwarded) => {
                // The clocks' offset is only an estimate, and no input is read after it arrives.
                forwarded.read_ns = forwarded.read_ns.min(received_ns);
                self.relay_message(token, forwarded);
            }
            UplinkItem::ClientLeft { client } => {
                session.proxies.detach(ClientId::from_bits(client))
            }
            UplinkItem::Setting { block, value } => {
                session.settings_received += 1;
                let has_control = session.access == MirrorAccess::Control;
                let is_written = has_control && BusTap::relay_setting(self.client(), block, &value);
                if !is_written {
                    self.count("settings_refused");
                }
            }
            UplinkItem::Ping { mirror_sent_ns, clock } => {
                session.outbox.queue_item(DownlinkItem::Pong {
                    mirror_sent_ns,
                    backend_received_ns: received_ns,
                    // The sender's thread fills this in at the last moment.
                    backend_sent_ns: 0,
                });
                self.update_statistics(token, clock);
            }
            UplinkItem::SwapLock { request, last_orders } => {
                self.swap_lock.activate_for(SWAP_LOCK_TIMEOUT);
                self.answer_swap_lock_request(token, request, last_orders);
            }
            UplinkItem::Latencies(batch) => self.relay_latencies(token, batch),
            UplinkItem::Close => self.end_session(token, SessionEnd::Left),
        }
    }

    /// Hands a message to the loop. If it cannot go there, the mirror's next frame says why.
    fn relay_message(&mut self, token: u64, forwarded: ForwardedMessage) {
        let Some(session) = self.sessions.get_mut(&token) else { return };
        let relayed = match session.access {
            MirrorAccess::Watch => Err(Outcome::WatchOnly),
            MirrorAccess::Control => {
                let proxy_name = session.qualified_name(&forwarded.sender_name);
                session.proxies.relay(&self.bus, proxy_name.as_str(), &forwarded)
            }
        };
        let Err(refusal) = relayed else { return };
        let event = WireEvent::Consumed {
            sender: forwarded.sender,
            read_ns: forwarded.read_ns,
            outcome: refusal as u8,
            message: forwarded.message,
            number: Some(forwarded.number),
        };
        session.pending_journal.push(WireEntry { frame: WireEntry::NO_FRAME, event });
        self.count(refusal.name());
    }

    /// Brings the report's figures for a mirror's clock and traffic up to date.
    fn update_statistics(&self, token: u64, clock: ClockEstimate) {
        let Some(session) = self.sessions.get(&token) else { return };
        let sent = session.outbox.take_traffic();
        self.hosts.update(&session.host, |statistics| {
            statistics.clock_offset_us = clock.offset_ns as f64 / NS_PER_US;
            statistics.clock_uncertainty_us = clock.uncertainty_ns as f64 / NS_PER_US;
            statistics.frames += sent.frames;
            statistics.bytes += sent.bytes;
        });
    }

    fn relay_latencies(&mut self, token: u64, batch: LatencyBatch) {
        // A mirror times its outputs, and has no say in the stages that the loop times.
        let stage = match Stage::ALL.get(batch.stage) {
            Some(&stage) if !stage.is_timed_by_loop() => stage,
            _ => return self.count_malformed(),
        };
        let Some(session) = self.sessions.get(&token) else { return };
        let client_name = session.qualified_name(&batch.client);
        let uncertainty_us = batch.uncertainty_ns as f64 / NS_PER_US;
        self.hosts.update(&session.host, |statistics| {
            statistics.latency_uncertainty_us =
                statistics.latency_uncertainty_us.max(uncertainty_us);
        });
        for WireSample { began_ns, duration_ns } in batch.samples {
            let sample = LatencySample::new(client_name.as_str(), stage, began_ns, duration_ns);
            BusTap::relay_sample(self.client(), sample);
        }
    }
}
