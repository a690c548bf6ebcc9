//! One attempt at being a member of a federation: a bridge, its join, and its declarations.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::bridge::{Bridge, BridgeProgram, Command, Membership, Notice};
use super::receiver::{FEDERATE_ATTRIBUTES, FEDERATE_CLASS};
use super::rpr::{entity, interactions};

/// A bridge that has joined says that it is alive twice a second.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(10);
/// Joining may start a Java runtime, and search the network.
const JOIN_TIMEOUT: Duration = Duration::from_secs(60);
/// A connection must stop within two seconds.
const RESIGN_TIMEOUT: Duration = Duration::from_millis(1500);
/// The first lines of an RTI's exception say what is wrong. A stack trace may follow.
const MAX_EXCEPTION_CHARACTERS: usize = 240;

/// The exceptions that say that the FOM is wrong.
const FOM_EXCEPTIONS: [&str; 6] = [
    "ErrorReadingFDD",
    "CouldNotOpenFDD",
    "InconsistentFDD",
    "ErrorReadingMIM",
    "CouldNotOpenMIM",
    "DesignatorIsHLAstandardMIM",
];

/// Which way entities and events travel.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Traffic {
    Both,
    /// A replay takes nothing in.
    Outgoing,
    /// A monitor sends nothing.
    Incoming,
}

/// Why a session has ended.
#[derive(Debug)]
pub(super) struct SessionError {
    pub(super) reason: String,
    /// Whether the scenario is at fault, so that another attempt would end in the same way.
    pub(super) is_bad_input: bool,
}

impl From<String> for SessionError {
    fn from(reason: String) -> Self {
        Self { reason, is_bad_input: false }
    }
}

/// An exception of the RTI's, in one line that is safe to print.
pub(super) fn describe_exception(exception: &str, text: &str) -> String {
    // OpenRTI starts its text with the name again.
    let text = text.strip_prefix(&format!("rti1516e::{exception}:")).unwrap_or(text);
    let words: Vec<_> = text.split_whitespace().collect();
    let line: String = words.join(" ").chars().take(MAX_EXCEPTION_CHARACTERS).collect();
    let description =
        if line.is_empty() { exception.into() } else { format!("{exception}: {line}") };
    description.replace(char::is_control, "?")
}

fn describe_failure(
    membership: &Membership,
    step: &str,
    exception: &str,
    text: &str,
) -> SessionError {
    let mut is_bad_input = false;
    let cause = match (step, exception) {
        _ if FOM_EXCEPTIONS.contains(&exception) => {
            is_bad_input = true;
            "the RTI refuses the FOM's modules".into()
        }
        (_, "UnsupportedTime") => {
            is_bad_input = true;
            "time management needs a federation with HLAfloat64Time".into()
        }
        (_, "InvalidLocalSettingsDesignator") => {
            is_bad_input = true;
            format!(
                "the RTI does not understand the address `{}`",
                membership.address.escape_debug()
            )
        }
        (_, "FederateNameAlreadyInUse") => format!(
            "another federate is called `{}`; each run needs its own `hla.application`",
            membership.federate
        ),
        (_, "FederationExecutionDoesNotExist") => "there is no such federation".into(),
        ("connect", _) => {
            format!("no RTI can be reached at `{}`", membership.address.escape_debug())
        }
        ("create", _) => "the RTI refuses to create the federation".into(),
        ("join", _) => "the RTI refuses the join".into(),
        ("enable_time", _) => "the RTI refuses time management".into(),
        _ => "the connection to the RTI is lost".into(),
    };
    let reason = format!("{cause} ({})", describe_exception(exception, text));
    SessionError { reason, is_bad_input }
}

fn declarations(traffic: Traffic) -> Vec<Command> {
    let mut commands = Vec::new();
    let attributes = entity::ATTRIBUTES;
    if traffic != Traffic::Incoming {
        for class in entity::PUBLISHED_CLASSES {
            commands.push(Command::PublishObjects { class, attributes });
        }
    }
    if traffic != Traffic::Outgoing {
        for class in entity::subscribed_classes() {
            commands.push(Command::SubscribeObjects { class, attributes });
        }
    }
    commands
        .push(Command::SubscribeObjects { class: FEDERATE_CLASS, attributes: FEDERATE_ATTRIBUTES });
    for interaction in &interactions::CLASSES {
        let class = interaction.name;
        let parameters = interaction.parameters;
        if traffic != Traffic::Incoming {
            commands.push(Command::PublishInteractions { class, parameters });
        }
        if traffic == Traffic::Both && interaction.is_subscribed {
            commands.push(Command::SubscribeInteractions { class, parameters });
        }
    }
    commands.push(Command::EndDeclarations);
    commands
}

pub(super) struct Session {
    bridge: Bridge,
    membership: Membership,
    is_declared: bool,
    last_notice: Instant,
    /// The classes that the federation's FOM lacks.
    pub(super) unknown_classes: BTreeSet<String>,
}

impl Session {
    /// Starts a bridge, and has it join. The session is a member once it gives [`Notice::Declared`].
    pub(super) fn start(
        program: &BridgeProgram,
        membership: &Membership,
        traffic: Traffic,
    ) -> Result<Self, SessionError> {
        let mut bridge = Bridge::start(program)
            .map_err(|why| format!("the bridge to the RTI cannot be started: {why}"))?;
        bridge.queue(&Command::Join(membership.clone()));
        for command in declarations(traffic) {
            bridge.queue(&command);
        }
        Ok(Self {
            bridge,
            membership: membership.clone(),
            is_declared: false,
            last_notice: Instant::now(),
            unknown_classes: BTreeSet::new(),
        })
    }

    /// Sends commands, as far as the bridge has room for them. The rest go with a later call.
    pub(super) fn send(
        &mut self,
        commands: impl IntoIterator<Item = Command>,
    ) -> Result<(), SessionError> {
        for command in commands {
            self.bridge.queue(&command);
        }
        Ok(self.bridge.flush()?)
    }

    /// Waits for notices for up to `timeout`, and gives those that have come.
    pub(super) fn receive(&mut self, timeout: Duration) -> Result<Vec<Notice>, SessionError> {
        let notices = self.bridge.receive(timeout)?;
        let silence_timeout = if self.is_declared { SILENCE_TIMEOUT } else { JOIN_TIMEOUT };
        if !notices.is_empty() {
            self.last_notice = Instant::now();
        } else if self.last_notice.elapsed() > silence_timeout {
            let seconds = silence_timeout.as_secs();
            return Err(format!("a call to the RTI has not returned for {seconds} s").into());
        }
        for notice in &notices {
            match notice {
                Notice::Failed { step, exception, text } => {
                    return Err(describe_failure(&self.membership, step, exception, text));
                }
                Notice::Unknown { class, member } => self.take_unknown(class, member)?,
                Notice::Declared => self.is_declared = true,
                _ => {}
            }
        }
        Ok(notices)
    }

    /// A federation can do without any class except that of entities.
    fn take_unknown(&mut self, class: &str, member: &str) -> Result<(), SessionError> {
        if class == entity::PHYSICAL_ENTITY {
            let missing =
                if member.is_empty() { class.into() } else { format!("{class}.{member}") };
            return Err(SessionError {
                reason: format!(
                    "the FOM has no {missing}; it needs the RPR FOM 2.0's modules Foundation, Enumerations, Base and Physical"
                ),
                is_bad_input: true,
            });
        }
        self.unknown_classes.insert(class.into());
        Ok(())
    }

    pub(super) fn resign(self) {
        self.bridge.resign(RESIGN_TIMEOUT);
    }
}
