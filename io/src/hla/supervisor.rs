//! Keeps a run in its federation. It starts a session, starts another whenever that ends, and tells the
//! user and the report.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use ironbird_bus::Link;
use tracing::{info, warn};

use super::bridge::{BridgeProgram, Command, Membership, Notice};
use super::receiver::FEDERATE_CLASS;
use super::session::{Session, SessionError, Traffic};

const RETRY_PERIOD: Duration = Duration::from_secs(1);
/// The subject under which a run reports that it is not in its federation.
const JOIN_SUBJECT: &str = "join";

pub(super) struct Supervisor {
    program: BridgeProgram,
    membership: Membership,
    traffic: Traffic,
    session: Option<Session>,
    /// When the last session ended.
    ended_at: Option<Instant>,
    /// Why it ended. This is `None` again once another has joined.
    failure: Option<String>,
    is_member: bool,
    has_ever_joined: bool,
}

impl Supervisor {
    pub(super) fn new(program: BridgeProgram, membership: Membership, traffic: Traffic) -> Self {
        Self {
            program,
            membership,
            traffic,
            session: None,
            ended_at: None,
            failure: None,
            is_member: false,
            has_ever_joined: false,
        }
    }

    pub(super) fn membership(&self) -> &Membership {
        &self.membership
    }

    pub(super) fn traffic(&self) -> Traffic {
        self.traffic
    }

    pub(super) fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// The classes that the federation's FOM lacks.
    pub(super) fn unknown_classes(&self) -> BTreeSet<String> {
        self.session.as_ref().map(|session| session.unknown_classes.clone()).unwrap_or_default()
    }

    /// Sends commands, waits for up to `timeout`, and gives the notices that have come. Returns `None`
    /// if the session has just ended.
    pub(super) fn exchange(
        &mut self,
        commands: Vec<Command>,
        timeout: Duration,
        link: &mut Link,
    ) -> Option<Vec<Notice>> {
        match self.try_exchange(commands, timeout, link) {
            Ok(notices) => {
                if notices.contains(&Notice::Declared) {
                    self.report_join(link);
                }
                Some(notices)
            }
            Err(error) => {
                self.end_session(error, link);
                None
            }
        }
    }

    fn try_exchange(
        &mut self,
        commands: Vec<Command>,
        timeout: Duration,
        link: &Link,
    ) -> Result<Vec<Notice>, SessionError> {
        if self.session.is_none()
            && self.ended_at.is_none_or(|ended| ended.elapsed() > RETRY_PERIOD)
        {
            if self.ended_at.is_none() {
                self.fall_short(link, "the join had not finished");
            }
            self.session = Some(Session::start(&self.program, &self.membership, self.traffic)?);
        }
        let Some(session) = &mut self.session else {
            std::thread::sleep(timeout);
            return Ok(Vec::new());
        };
        session.send(commands)?;
        session.receive(timeout)
    }

    fn fall_short(&self, link: &Link, reason: &str) {
        let federation = &self.membership.federation;
        link.fall_short(
            JOIN_SUBJECT,
            &format!("HLA: the run was not in the federation `{federation}`: {reason}"),
        );
    }

    fn report_join(&mut self, link: &mut Link) {
        let Membership { federation, federate, .. } = &self.membership;
        info!("HLA: joined the federation `{federation}` as `{federate}`");
        let mut missing = self.unknown_classes();
        missing.remove(FEDERATE_CLASS);
        if !missing.is_empty() && !self.has_ever_joined {
            let names: Vec<_> =
                missing.iter().filter_map(|class| class.rsplit('.').next()).collect();
            warn!(
                "HLA: the FOM has no {}, so those are neither sent nor received; the RPR FOM's modules Warfare and SIMAN have its interactions",
                names.join(", ")
            );
        }
        link.make_good(JOIN_SUBJECT);
        link.count("joins");
        self.failure = None;
        self.is_member = true;
        self.has_ever_joined = true;
    }

    fn end_session(&mut self, error: SessionError, link: &mut Link) {
        let SessionError { reason, is_bad_input } = error;
        if let Some(session) = self.session.take()
            && is_bad_input
        {
            // A federation that has been created with the wrong FOM must not be left behind.
            session.resign();
        }
        self.ended_at = Some(Instant::now());
        if self.is_member {
            link.count("outages");
        }
        self.is_member = false;
        self.fall_short(link, &reason);

        let federation = &self.membership.federation;
        if is_bad_input && !self.has_ever_joined {
            link.refuse_run(&format!("cannot join the HLA federation `{federation}`: {reason}"));
        } else if self.failure.as_ref() != Some(&reason) {
            warn!(
                "HLA: not in the federation `{federation}`: {reason}; flying on, and trying again each second"
            );
        }
        self.failure = Some(reason);
    }

    pub(super) fn resign(&mut self, last_commands: Vec<Command>) {
        if let Some(mut session) = self.session.take()
            && session.send(last_commands).is_ok()
        {
            session.resign();
        }
    }
}
