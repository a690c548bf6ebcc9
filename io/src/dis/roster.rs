//! Who is out there: puts each entity's PDUs in order, and keeps the newest for the loop.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;

use ironbird_world::remote::{Address, ArticulatedReport, GEAR, PartRates, Report};

use super::Config;
use super::cause::Cause;
use super::clock::Stamp;
use super::content::State;
use super::pace::{MAX_DELAY_S, Pace};

/// A stamp further back than this is from a clock that has started again.
const REORDER_S: f64 = 10.0;
/// An entity that is slower than this is at rest.
const RESTING_MPS: f32 = 0.01;
/// How many that have just left are remembered.
const MAX_DEPARTED: usize = 50_000;
/// One that has left is remembered for this long, so that a late PDU does not bring it back.
const MOURNING_S: f32 = 2.0;

pub(super) struct Known {
    /// Its `age_s` is as of `heard_ns`.
    pub(super) report: Report,
    part_rates: PartRates,
    pub(super) heard_ns: u64,
    pub(super) source: SocketAddr,
    stamp: Stamp,
    pace: Pace,
    /// The source before this one. A sender that has restarted never comes back; a rival does.
    former: Option<SocketAddr>,
    is_contested: bool,
    is_pending: bool,
}

pub(super) struct Roster {
    pub(super) known: HashMap<Address, Known>,
    /// Those of which the loop has not had the newest, in the order in which they came.
    pending: VecDeque<Address>,
    /// Those of them for which the loop had no room.
    waiting: VecDeque<Address>,
    /// Some entity has had a part with a rate.
    pub(super) has_moving_parts: bool,
    most: usize,
    present: usize,
}

impl Known {
    pub(super) fn has_left(&self) -> bool {
        self.report.appearance & Report::DEACTIVATED != 0
    }

    pub(super) fn silent_s(&self, now_ns: u64) -> f64 {
        now_ns.saturating_sub(self.heard_ns) as f64 / 1e9
    }

    /// Of an id that is contested: the one that has it, and the other.
    pub(super) fn senders(&self) -> [SocketAddr; 2] {
        [self.source, self.former.unwrap_or(self.source)]
    }

    /// Refuses a PDU that is this one again, or an older one.
    fn check_order(&self, stamp: Stamp, report: &Report, now_ns: u64) -> Result<(), Cause> {
        let silent_s = self.silent_s(now_ns);
        if stamp == self.stamp && *report == (Report { age_s: 0.0, ..self.report }) {
            // Some senders never move their stamps, so this may yet be a heartbeat.
            let is_heartbeat = silent_s > MAX_DELAY_S && !self.has_left();
            return is_heartbeat.then_some(()).ok_or(Cause::Repeated);
        }
        // Stamps that are no time may start again at any moment, and with a small step back.
        let timeout_s = if self.pace.is_refuted() { MAX_DELAY_S } else { REORDER_S };
        if (-REORDER_S..0.0).contains(&stamp.since_s(self.stamp)) && silent_s < timeout_s {
            return Err(Cause::OutOfOrder);
        }
        Ok(())
    }

    /// While two senders use one id, the first keeps it.
    fn admit(&mut self, source: SocketAddr) -> Result<(), Cause> {
        if Some(source) == self.former {
            let is_first_back = !std::mem::replace(&mut self.is_contested, true);
            if is_first_back {
                self.former = Some(std::mem::replace(&mut self.source, source));
            }
            return Err(Cause::IdClash);
        }
        Ok(())
    }
}

fn is_at_rest(report: &Report) -> bool {
    report.appearance & Report::FROZEN != 0
        || report.velocity_mps.iter().all(|part| part.abs() < RESTING_MPS)
}

/// All that `state` says, with what an update leaves out taken from `last`.
fn merged(
    config: &Config,
    state: &State,
    last: Option<&Known>,
    now_ns: u64,
) -> Result<(Report, PartRates), Cause> {
    let Report { position_ecef_m, velocity_mps, angles_rad, appearance, .. } = state.report;
    let mut report = state.report;
    let mut rates = PartRates::default();
    if state.is_update {
        let last = last.ok_or(Cause::NoEntity)?;
        let since_s = f64::from(last.report.age_s) + last.silent_s(now_ns);
        let parts = ArticulatedReport::new(last.report, last.part_rates).parts_at(since_s);
        let parts = parts.map(|part| part as f32);
        report =
            Report { position_ecef_m, velocity_mps, angles_rad, appearance, parts, ..last.report };
        rates = last.part_rates;
    } else if report.dis_type[..2] == [1, 2] {
        report.parts[GEAR] = (appearance & Report::GEAR_DOWN != 0).into();
    }
    for (part, rate) in rates.iter_mut().enumerate() {
        if let Some(value) = state.parts.values[part] {
            report.parts[part] = value;
            *rate = 0.0;
        }
        *rate = state.parts.rates[part].unwrap_or(*rate);
    }
    report.age_s = 0.0;
    report.lifetime_s = if is_at_rest(&report) {
        config.resting_timeout_s(state.version)
    } else {
        config.timeout_s
    };
    report.smoothing_s = config.smoothing_s;
    Ok((report, rates))
}

impl Roster {
    pub(super) fn new(most: usize) -> Self {
        Self {
            known: HashMap::new(),
            pending: VecDeque::new(),
            waiting: VecDeque::new(),
            has_moving_parts: false,
            most,
            present: 0,
        }
    }

    pub(super) fn hear(
        &mut self,
        config: &Config,
        state: &State,
        source: SocketAddr,
        now_ns: u64,
    ) -> Result<(), Cause> {
        let (address, stamp) = (state.report.address, state.stamp);
        let is_full = self.present >= self.most || self.known.len() >= self.most + MAX_DEPARTED;
        let mut last = self.known.get_mut(&address);
        // Updates may come from a socket of their own.
        let source = last.as_ref().filter(|_| state.is_update).map_or(source, |last| last.source);
        last.as_mut().map(|last| last.admit(source)).transpose()?;
        let (mut report, part_rates) = merged(config, state, last.as_deref(), now_ns)?;
        let mut pace = Pace::default();
        let mut delay_s = 0.0;
        if let Some(last) = &last {
            last.check_order(stamp, &report, now_ns)?;
            pace = last.pace;
            delay_s = pace.delay_s(last.silent_s(now_ns), stamp.since_s(last.stamp));
        }
        if config.absolute_time && stamp.is_absolute() {
            let by_utc_s = Stamp::at(now_ns, true).since_s(stamp);
            if by_utc_s.abs() <= MAX_DELAY_S {
                delay_s = by_utc_s.max(0.0);
            }
        }
        report.age_s = delay_s as f32;

        let (was_present, is_present) = (
            last.as_ref().is_some_and(|last| !last.has_left()),
            report.appearance & Report::DEACTIVATED == 0,
        );
        match (was_present, is_present) {
            (false, false) => return Err(last.map_or(Cause::NoEntity, |_| Cause::Repeated)),
            (false, true) if is_full => return Err(Cause::OverCap),
            _ => self.present = self.present + usize::from(is_present) - usize::from(was_present),
        }
        let is_same = |last: &&mut Known| last.source == source;
        let former = last
            .as_ref()
            .and_then(|last| if is_same(last) { last.former } else { Some(last.source) });
        if last.as_ref().is_none_or(|last| !last.is_pending) {
            self.pending.push_back(address);
        }
        let is_contested = last.filter(is_same).is_some_and(|last| last.is_contested);
        self.has_moving_parts |= part_rates != PartRates::default();
        self.known.insert(
            address,
            Known {
                report,
                part_rates,
                heard_ns: now_ns,
                source,
                stamp,
                pace,
                former,
                is_contested,
                is_pending: true,
            },
        );
        Ok(())
    }

    /// Forgets those that have timed out, as the loop does. Gives how many of them it never had.
    pub(super) fn sweep(&mut self, now_ns: u64) -> usize {
        self.known.retain(|_, own| {
            own.silent_s(now_ns)
                < f64::from(if own.has_left() { MOURNING_S } else { own.report.lifetime_s })
        });
        self.pending.retain(|address| self.known.contains_key(address));
        self.present = self.known.values().filter(|own| !own.has_left()).count();
        let waited = self.waiting.len();
        self.waiting.retain(|address| self.known.contains_key(address));
        waited - self.waiting.len()
    }

    pub(super) fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Makes up to `count` of those that wait for room pending again.
    pub(super) fn retry_waiting(&mut self, count: usize) {
        self.pending.extend(self.waiting.drain(..count.min(self.waiting.len())));
    }

    /// For one whose report the loop has refused.
    pub(super) fn resend(&mut self, address: Address) {
        if let Some(own) = self.known.get_mut(&address).filter(|own| !own.is_pending) {
            own.is_pending = true;
            self.pending.push_back(address);
        }
    }

    /// What the loop has not had, with ages as of `now_ns`. One that `admit` refuses waits for room.
    pub(super) fn take_pending(
        &mut self,
        now_ns: u64,
        mut admit: impl FnMut(Address) -> bool,
    ) -> impl Iterator<Item = ArticulatedReport> {
        std::iter::from_fn(move || {
            loop {
                let address = self.pending.pop_front()?;
                let own = self.known.get_mut(&address)?;
                if !own.has_left() && !admit(address) {
                    self.waiting.push_back(address);
                    continue;
                }
                own.is_pending = false;
                let age_s = own.report.age_s + own.silent_s(now_ns).min(REORDER_S) as f32;
                return Some(ArticulatedReport::new(
                    Report { age_s, ..own.report },
                    own.part_rates,
                ));
            }
        })
    }
}
