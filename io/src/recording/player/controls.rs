//! The controls of a replay. They are properties of `sim`, so any client or switch can work them.

use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    Answer, ClientLeft, DeviceAwaited, DeviceLost, Joystick, Message, Motion, Outcome, Packet,
    SetProperty, builtin_types,
};
use ironbird_world::property::{Kind, PropertyInfo};

/// How many properties a replay has beyond those of a live run.
pub(super) const CONTROL_COUNT: usize = 5;

/// Built-in messages that ask nothing of the simulation, so a replay relays them to its clients.
const RELAYED_MESSAGES: [&str; 4] =
    [Answer::NAME, ClientLeft::NAME, DeviceLost::NAME, DeviceAwaited::NAME];

/// Where a replay is, and how it moves.
#[derive(Clone, Copy, Debug)]
pub struct Playback {
    /// The time from the start of the recording.
    pub position_s: f64,
    /// At a speed of 1, the replay goes as the run did.
    pub speed: f64,
    /// Whether time stands still.
    pub paused: bool,
    /// Whether the replay starts again when it reaches the end.
    pub looping: bool,
    /// Whether a replay that does not loop pauses at the end, instead of returning.
    pub pauses_at_end: bool,
}

impl Playback {
    /// The slowest speed that a replay may have.
    pub const MIN_SPEED: f64 = 0.1;
    /// The fastest speed that a replay may have.
    pub const MAX_SPEED: f64 = 100.0;
}

pub(super) struct Controls {
    pub(super) playback: Playback,
    pub(super) duration_s: f64,
    /// The position has been set, and the player has yet to go there.
    pub(super) is_seek_pending: bool,
    /// How many frames a client has asked to step.
    pub(super) pending_steps: f64,
    pub(super) is_take_over_requested: bool,
    /// The names of the messages that a live loop would act on.
    builtin_names: Vec<String>,
}

/// The new state of a switch that is `current`. With no value, the switch is flipped.
fn switched(current: bool, value: Option<f64>) -> bool {
    value.map_or(!current, |value| value != 0.0)
}

impl Controls {
    pub(super) fn new(playback: Playback, duration_s: f64) -> Self {
        Self {
            playback,
            duration_s,
            is_seek_pending: true,
            pending_steps: 0.0,
            is_take_over_requested: false,
            builtin_names: builtin_types().into_iter().map(|builtin| builtin.name).collect(),
        }
    }

    /// The properties that a replay has beyond those of a live run.
    pub(super) fn properties(duration_s: f64) -> [PropertyInfo; CONTROL_COUNT] {
        let switch = |name, description| {
            PropertyInfo::new(name, Kind::Bool, "", description).writable(0.0, 1.0)
        };
        let number =
            |name, unit, description| PropertyInfo::new(name, Kind::Float, unit, description);
        [
            number(
                "replay.position_s",
                "s",
                "The time since the start of the recording. Set it to seek",
            )
            .writable(0.0, duration_s),
            number("replay.duration_s", "s", "The length of the recording"),
            number("replay.speed", "", "The speed of the replay, where 1 is real time")
                .writable(Playback::MIN_SPEED, Playback::MAX_SPEED),
            switch("replay.loop", "Whether the replay starts again when it reaches the end"),
            switch(
                "replay.take_over",
                "Set this to end the replay, and to fly on from this moment",
            ),
        ]
    }

    /// The values of [`Self::properties`], in the same order.
    pub(super) fn values(&self) -> [f64; CONTROL_COUNT] {
        let Playback { position_s, speed, looping, .. } = self.playback;
        [position_s, self.duration_s, speed, looping.into(), self.is_take_over_requested.into()]
    }

    pub(super) fn seek(&mut self, position_s: f64) {
        self.playback.position_s = position_s;
        self.is_seek_pending = true;
    }

    /// Acts on a client's message. Nothing but the controls can be changed, and users' own
    /// messages are relayed.
    pub(super) fn handle(&mut self, wire: &[u8]) -> Outcome {
        let Ok(packet) = Packet::parse(wire) else { return Outcome::Malformed };
        if let Ok(SetProperty { entity: EntityId::SIM, property, value }) = packet.decode() {
            return self.set(property.as_str(), Some(value));
        }
        if let Ok(input) = packet.decode() {
            return self.handle_input(&input);
        }
        let is_builtin = self.builtin_names.iter().any(|name| name == packet.name());
        if is_builtin && !RELAYED_MESSAGES.contains(&packet.name()) {
            Outcome::Replaying
        } else {
            Outcome::Relayed
        }
    }

    fn handle_input(&mut self, input: &Joystick) -> Outcome {
        if input.entity != EntityId::SIM || input.repeat == Some(true) {
            // The recording has the entities' controls.
            return Outcome::Outranked;
        }
        let path = format!("{}.{}", input.group, input.function);
        let value = if input.motion == Some(Motion::Toggle) { None } else { Some(input.value) };
        self.set(path.trim_start_matches('.'), value)
    }

    /// Sets the simulation's property `name`. With no value, a switch is flipped.
    fn set(&mut self, name: &str, value: Option<f64>) -> Outcome {
        let properties = Self::properties(self.duration_s);
        if let Some(info) = properties.iter().find(|info| info.name.as_str() == name)
            && let Some(value) = value
            && !info.admits(value)
        {
            return Outcome::OutOfRange;
        }
        match (name, value) {
            ("frozen", _) => self.playback.paused = switched(self.playback.paused, value),
            ("reset", _) => {
                if switched(false, value) {
                    self.seek(0.0);
                }
            }
            ("step", Some(frames @ 0.0..)) => {
                self.pending_steps = frames;
                self.playback.paused |= frames > 0.0;
            }
            ("replay.position_s", Some(position_s)) => self.seek(position_s),
            ("replay.speed", Some(speed)) => self.playback.speed = speed,
            ("replay.loop", _) => self.playback.looping = switched(self.playback.looping, value),
            ("replay.take_over", _) => {
                self.is_take_over_requested = switched(self.is_take_over_requested, value)
            }
            _ => return Outcome::Replaying,
        }
        Outcome::Applied
    }
}
