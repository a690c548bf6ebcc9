//! The controls of a replay. They are properties of `sim`, so any client or switch can work them.

use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    Answer, ClientLeft, DeviceAwaited, DeviceLost, Joystick, Message, Motion, Outcome, Packet,
    SetProperty, builtin_types,
};
use ironbird_world::property::{Kind, PropertyInfo};

/// How a replay goes.
#[derive(Clone, Copy, Debug)]
pub struct Playback {
    /// From the start of the recording.
    pub position_s: f64,
    /// 1 is as it happened.
    pub speed: f64,
    /// Time stands still.
    pub paused: bool,
    /// At the end it starts again.
    pub looping: bool,
    /// At the end it pauses, and does not return.
    pub stays: bool,
}

pub(super) struct Controls {
    pub(super) playback: Playback,
    pub(super) duration_s: f64,
    /// The position has been set.
    pub(super) sought: bool,
    pub(super) steps: f64,
    pub(super) takes_over: bool,
    /// The names of the messages that a live loop would act on.
    requests: Vec<String>,
}

impl Playback {
    /// The slowest and the fastest.
    pub const SPEEDS: [f64; 2] = [0.1, 100.0];
}

impl Controls {
    pub(super) fn new(playback: Playback, duration_s: f64) -> Self {
        let requests = builtin_types().into_iter().map(|known| known.name).collect();
        Self { playback, duration_s, sought: true, steps: 0.0, takes_over: false, requests }
    }

    /// Those that a replay has beyond a live run's.
    pub(super) fn properties(duration_s: f64) -> [PropertyInfo; 5] {
        let switch =
            |name, about| PropertyInfo::new(name, Kind::Bool, "", about).writable(0.0, 1.0);
        let number = |name, unit, about| PropertyInfo::new(name, Kind::Float, unit, about);
        let [slowest, fastest] = Playback::SPEEDS;
        [
            number("replay.position_s", "s", "From the start of the recording; set it to seek")
                .writable(0.0, duration_s),
            number("replay.duration_s", "s", "The length of the recording"),
            number("replay.speed", "", "1 is as it happened").writable(slowest, fastest),
            switch("replay.loop", "At the end it starts again"),
            switch("replay.take_over", "Set it to fly on from this moment"),
        ]
    }

    /// In the order of [`Self::properties`].
    pub(super) fn values(&self) -> [f64; 5] {
        let Playback { position_s, speed, looping, .. } = self.playback;
        [position_s, self.duration_s, speed, looping.into(), self.takes_over.into()]
    }

    /// With no value, a switch is flipped.
    fn set(&mut self, name: &str, value: Option<f64>) -> Outcome {
        let own =
            Self::properties(self.duration_s).into_iter().find(|info| info.name.as_str() == name);
        if own.zip(value).is_some_and(|(info, value)| !info.admits(value)) {
            return Outcome::OutOfRange;
        }
        let playback = &mut self.playback;
        let on = |now: bool| value.map_or(!now, |value| value != 0.0);
        match (name, value) {
            ("frozen", _) => playback.paused = on(playback.paused),
            ("reset", _) if on(false) => (playback.position_s, self.sought) = (0.0, true),
            ("reset", _) => {}
            ("step", Some(frames @ 0.0..)) => {
                (self.steps, playback.paused) = (frames, playback.paused || frames > 0.0)
            }
            ("replay.position_s", Some(position_s)) => {
                (playback.position_s, self.sought) = (position_s, true)
            }
            ("replay.speed", Some(speed)) => playback.speed = speed,
            ("replay.loop", _) => playback.looping = on(playback.looping),
            ("replay.take_over", _) => self.takes_over = on(self.takes_over),
            _ => return Outcome::Replaying,
        }
        Outcome::Applied
    }

    /// Nothing but the controls can be changed. Users' own messages are passed on.
    pub(super) fn handle(&mut self, message: &[u8]) -> Outcome {
        let Ok(packet) = Packet::parse(message) else { return Outcome::Malformed };
        if let Ok(SetProperty { entity: EntityId::SIM, property, value }) = packet.decode() {
            return self.set(property.as_str(), Some(value));
        }
        match packet.decode::<Joystick>() {
            Ok(input) if input.entity == EntityId::SIM && input.repeat != Some(true) => {
                let path = [input.group.as_str(), input.function.as_str()].join(".");
                let value = (input.motion != Some(Motion::Toggle)).then_some(input.value);
                self.set(path.trim_start_matches('.'), value)
            }
            // The recording has the controls.
            Ok(_) => Outcome::Outranked,
            _ if [Answer::NAME, ClientLeft::NAME, DeviceLost::NAME, DeviceAwaited::NAME]
                .contains(&packet.name()) =>
            {
                Outcome::Relayed
            }
            _ if self.requests.iter().any(|name| name == packet.name()) => Outcome::Replaying,
            _ => Outcome::Relayed,
        }
    }
}
