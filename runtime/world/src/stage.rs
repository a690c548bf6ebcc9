//! The stages of the latency chain.

/// A stretch of time that is measured and held to a budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// The time from a frame's deadline to its start.
    Wake,
    /// The time from a frame's start until it has been published and signalled.
    Work,
    /// The time from reading an input until the frame that it changed is published.
    InputToState,
    /// The time from reading an input until the buffer swap that first shows its frame has
    /// finished.
    InputToDisplay,
    /// The time from reading an input until a serial board is written from its frame or a later
    /// one.
    InputToPanel,
    /// The time from reading an input until all packets that its frame or a later one calls for are
    /// sent.
    InputToPacket,
    /// The time from reading an input until the frame that holds an outside model's answer is
    /// published.
    InputToModel,
    /// The time that the swarms' thread takes for one of its frames: control, dynamics and
    /// publishing.
    Swarms,
    /// The time from beginning a rendered frame until its buffer swap has finished.
    Picture,
    /// The time from writing to a serial board until its echo has been read.
    RoundTrip,
}

impl Stage {
    /// Every stage, in the order of their discriminants.
    pub const ALL: &[Self] = &[
        Self::Wake,
        Self::Work,
        Self::InputToState,
        Self::InputToDisplay,
        Self::InputToPanel,
        Self::InputToPacket,
        Self::InputToModel,
        Self::Swarms,
        Self::Picture,
        Self::RoundTrip,
    ];

    /// Returns the stage's name in `[budget]` and in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Wake => "wake",
            Self::Work => "work",
            Self::InputToState => "input_to_state",
            Self::InputToDisplay => "input_to_display",
            Self::InputToPanel => "input_to_panel",
            Self::InputToPacket => "input_to_packet",
            Self::InputToModel => "input_to_model",
            Self::Swarms => "swarms",
            Self::Picture => "picture",
            Self::RoundTrip => "round_trip",
        }
    }

    /// Whether the loop measures the stage. Clients measure the others.
    #[doc(hidden)]
    pub fn is_timed_by_loop(self) -> bool {
        matches!(
            self,
            Self::Wake | Self::Work | Self::InputToState | Self::InputToModel | Self::Swarms
        )
    }

    /// Whether the stage ends when an input has reached the outside.
    #[doc(hidden)]
    pub fn is_output(self) -> bool {
        matches!(self, Self::InputToDisplay | Self::InputToPanel | Self::InputToPacket)
    }
}
