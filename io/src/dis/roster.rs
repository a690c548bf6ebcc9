//! Who is out there: puts each entity's PDUs in order, and keeps the newest for the loop.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;

use ironbird_world::remote::{Address, Report};

use super::Config;
use super::cause::Cause;
use super::clock::Stamp;
use super::content::State;
use super::parts::GEAR;

/// A stamp further back than this is from a clock that has started again.
const REORDER_S: f64 = 10.0;
/// A PDU that seems later than this is from a clock that has stood still.
const LATEST_S: f64 = 0.5;
/// How fast two clocks may drift apart.
const DRIFT: f64 = 2e-4;
/// One that has left is remembered for this long, so that a late PDU does not bring it back.
const MOURNING_S: f32 = 2.0;

pub(super) struct Known {
    /// Its `age_s` is as of `heard_ns`.
    pub(super) report: Report,
    pub(super) heard_ns: u64,
    pub(super) source: SocketAddr,
    stamp: Stamp,
    /// The source before this one. A sender that has restarted never comes back; a rival does.
    former: Option<SocketAddr>,
    is_contested: bool,
    is_pending: bool,
}

pub(super) struct Roster {
    pub(super) known: HashMap<Address, Known>,
    /// Those of which the loop has not had the newest, in the order in which they came.
    pending: VecDeque<Address>,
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

/// All that `state` says, with what an update leaves out taken from `last`.
fn merged(config: &Config, state: &State, last: Option<&Report>) -> Result<Report, Cause> {
    let Report { position_ecef_m, velocity_mps, angles_rad, appearance, .. } = state.report;
    let mut report = match (state.is_update, last) {
        (true, Some(last)) => {
            Report { position_ecef_m, velocity_mps, angles_rad, appearance, ..*last }
        }
        (true, None) => return Err(Cause::NoEntity),
        (false, _) => state.report,
    };
    if !state.is_update && report.dis_type[..2] == [1, 2] {
        report.parts[GEAR] = (appearance & Report::GEAR_DOWN != 0).into();
    }
    report.parts.iter_mut().zip(state.parts).for_each(|(own, told)| *own = told.unwrap_or(*own));
    let resting_s = config.resting_timeout_s.filter(|_| velocity_mps == [0.0; 3]);
    Ok(Report {
        age_s: 0.0,
        lifetime_s: resting_s.unwrap_or(config.timeout_s),
        smoothing_s: config.smoothing_s,
        ..report
    })
}

impl Roster {
    pub(super) fn new(most: usize) -> Self {
        Self { known: HashMap::new(), pending: VecDeque::new(), most, present: 0 }
    }

    pub(super) fn hear(
        &mut self,
        config: &Config,
        state: &State,
        source: SocketAddr,
        now_ns: u64,
    ) -> Result<(), Cause> {
        let (address, stamp) = (state.report.address, state.stamp);
        let is_full = self.present >= self.most || self.known.len() >= 2 * self.most;
        let mut last = self.known.get_mut(&address);
        // Updates may come from a socket of their own.
        let source = last.as_ref().filter(|_| state.is_update).map_or(source, |last| last.source);
        last.as_mut().map(|last| last.admit(source)).transpose()?;
        let mut report = merged(config, state, last.as_ref().map(|last| &last.report))?;
        let mut late_s = 0.0;
        if let Some(last) = &last {
            let step_s = stamp.since_s(last.stamp);
            if stamp == last.stamp && report == (Report { age_s: 0.0, ..last.report }) {
                // Some senders never move their stamps, so this may yet be a heartbeat.
                let is_heartbeat = last.silent_s(now_ns) > LATEST_S && !last.has_left();
                is_heartbeat.then_some(()).ok_or(Cause::Repeated)?;
            } else if (-REORDER_S..0.0).contains(&step_s) && last.silent_s(now_ns) < REORDER_S {
                return Err(Cause::OutOfOrder);
            }
            // How much longer it took than the quickest so far.
            let delay_s =
                f64::from(last.report.age_s) + last.silent_s(now_ns) * (1.0 - DRIFT) - step_s;
            late_s = if step_s > 0.0 && delay_s <= LATEST_S { delay_s } else { 0.0 };
        }
        if config.absolute_time && stamp.is_absolute() {
            late_s = Stamp::at(now_ns, true).since_s(stamp);
        }
        report.age_s = late_s.clamp(0.0, LATEST_S) as f32;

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
        self.known.insert(
            address,
            Known {
                report,
                heard_ns: now_ns,
                source,
                stamp,
                former,
                is_contested,
                is_pending: true,
            },
        );
        Ok(())
    }

    /// Forgets those that have timed out, as the loop does.
    pub(super) fn sweep(&mut self, now_ns: u64) {
        self.known.retain(|_, own| {
            own.silent_s(now_ns)
                < f64::from(if own.has_left() { MOURNING_S } else { own.report.lifetime_s })
        });
        self.pending.retain(|address| self.known.contains_key(address));
        self.present = self.known.values().filter(|own| !own.has_left()).count();
    }

    pub(super) fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// What the loop has not had, with ages as of `now_ns`.
    pub(super) fn take_pending(&mut self, now_ns: u64) -> impl Iterator<Item = Report> {
        std::iter::from_fn(move || {
            let own = self.known.get_mut(&self.pending.pop_front()?)?;
            own.is_pending = false;
            Some(Report {
                age_s: own.report.age_s + own.silent_s(now_ns).min(REORDER_S) as f32,
                ..own.report
            })
        })
    }
}
