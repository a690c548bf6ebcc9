//! The last steps of a rendered frame, which see all of it, with its HUD and its instruments.
//!
//! A stage is a folder here that implements [`stage::OutputStage`], and one line in [`BUILT_IN`].
//! Windows and screenshots both pass through the stages. A channel that needs none is drawn
//! straight to its output, with no extra pass.

mod chain;
pub(crate) mod stage;

pub(super) use chain::StageChain;
pub(crate) use stage::MakeStage;

/// The kinds of stage, in the order in which a rendered frame passes through them.
pub(crate) const BUILT_IN: &[MakeStage] = &[];
