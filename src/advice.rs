//! Says what each stage and each cause of a miss means, and what the user can do about it.

use ironbird_engine::Cause;
use ironbird_world::stage::Stage;

/// Returns what a stage measures, in words that can follow its name and "is the time".
pub(crate) fn meaning_of(stage: Stage) -> &'static str {
    match stage {
        Stage::Wake => "from a frame's deadline to its start",
        Stage::Work => "that a frame takes to simulate and publish",
        Stage::InputToState => "from reading a control to publishing the frame that it changed",
        Stage::InputToDisplay => "from reading a control to the first buffer swap that shows it",
        Stage::InputToPanel => "from reading a control until a serial board's outputs are written",
        Stage::InputToPacket => "from reading a control to sending the next packet",
        Stage::InputToModel => "from reading a control to publishing an outside model's answer",
        Stage::Swarms => "that the swarms' thread takes for one of its frames",
        Stage::Picture => "that a channel takes to draw and swap one rendered frame",
        Stage::RoundTrip => "from writing to a serial board until its echo is read",
        _ => "of one link in the chain from a control to an output",
    }
}

/// Returns a sentence that says how to shorten a stage that has missed its limit.
pub(crate) fn remedy_for_stage(stage: Stage) -> &'static str {
    match stage {
        Stage::Work => "Simulate fewer entities, or lower `rate_hz`.",
        Stage::InputToDisplay | Stage::Picture => {
            "Draw fewer or smaller channels, or draw them on a GPU."
        }
        Stage::InputToPanel => "Raise the board's `baud` or `rate_hz`, or give it fewer displays.",
        Stage::InputToPacket => "Raise the connection's `rate_hz`.",
        Stage::InputToModel => "Make the outside model answer sooner.",
        Stage::Swarms => "Fly fewer drones.",
        Stage::RoundTrip => "Check the board's firmware, and its USB adapter's latency timer.",
        _ => "Run `ironbird doctor`, and apply the fixes that it prints.",
    }
}

/// Returns a sentence that says how to prevent the missed deadlines that have one cause.
pub(crate) fn remedy_for_cause(cause: Cause) -> &'static str {
    match cause {
        Cause::WokeLate => {
            "Run `ironbird doctor`. If the processor was not kept awake, try --set realtime.keep_awake=true."
        }
        Cause::Preempted => "Close other programs, and run `ironbird doctor`.",
        Cause::PageFault => "Allow locked memory, and let no component allocate.",
        Cause::RanLong => "If the part that is named below is not yours, close other programs.",
        Cause::SwarmsLate => "Fly fewer drones.",
        Cause::TerrainLate => "Put the elevation tiles on a faster disk, or free a processor.",
        _ => "Run less on this host.",
    }
}
