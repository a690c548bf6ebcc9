//! The links of the chain from a step of a control to an output.

const LINK_COUNT: usize = 5;

/// What the report's page calls each link, in the order of [`Links::to_array`].
pub(crate) const LINK_TITLES: [&str; LINK_COUNT] = [
    "until the frame is published",
    "in the flight model",
    "waiting for the output",
    "drawing and swap",
    "monitor and sensor",
];

/// What the JSON report calls each link, in the same order.
pub(super) const LINK_KEYS: [&str; LINK_COUNT] = ["frame", "model", "turn", "picture", "beyond"];

/// The time of each link, in milliseconds.
pub(super) type LinkTimes = [f64; LINK_COUNT];

/// One step's delay to one output, split into its links.
#[derive(Clone, Copy)]
pub(crate) struct Links {
    /// From the step until the loop published the frame that it changed.
    pub(crate) to_frame_ms: f64,
    /// The further time that the flight model takes to change the motion.
    pub(crate) in_model_ms: f64,
    /// From the frame until the output began to draw or to write it.
    pub(crate) to_turn_ms: f64,
    /// A channel's drawing and its buffer swap.
    pub(crate) rendering_ms: f64,
    /// From the swap until a photodiode's report was read.
    pub(crate) beyond_swap_ms: f64,
}

impl Links {
    pub(super) fn to_array(self) -> LinkTimes {
        [
            self.to_frame_ms,
            self.in_model_ms,
            self.to_turn_ms,
            self.rendering_ms,
            self.beyond_swap_ms,
        ]
    }
}
