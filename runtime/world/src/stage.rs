//! The stages of the latency chain.

/// A stretch of time that is measured and held to a budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// From a frame's deadline to its start.
    Wake,
    /// From a frame's start until it has been published and signalled.
    Work,
    /// From reading an input until the frame that it changed is published.
    InputToState,
    /// From reading an input until the buffer swap that first shows its frame has finished.
    InputToDisplay,
    /// From reading an input until a panel is written from its frame or a later one.
    InputToPanel,
    /// From reading an input until all packets that its frame or a later one calls for are sent.
    InputToPacket,
    /// From reading an input until the frame that holds an outside model's answer is published.
    InputToModel,
    /// What the swarms' thread takes for one of its frames: control, dynamics and publishing.
    Swarms,
    /// From beginning a picture until its buffer swap has finished.
    Picture,
    /// From writing to a board until its echo has been read.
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

    /// The name in `[budget]` and in reports.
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

    /// Otherwise clients measure it.
    #[doc(hidden)]
    pub fn is_timed_by_loop(self) -> bool {
        matches!(
            self,
            Self::Wake | Self::Work | Self::InputToState | Self::InputToModel | Self::Swarms
        )
    }

    /// Whether it ends when an input has reached the outside.
    #[doc(hidden)]
    pub fn is_output(self) -> bool {
        matches!(self, Self::InputToDisplay | Self::InputToPanel | Self::InputToPacket)
    }
}
