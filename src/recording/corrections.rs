//! The corrections of the simulation since the first release, in the order in which they were made.
//! A recording says how many of them its build had, so `--verify` can tell why an older one differs.

pub(crate) const CORRECTIONS: &[&str] = &[
    "A wing in over 15° of sideslip makes lift and moments only from the air that crosses its chord, and its stall warning goes by that air.",
    "Generated ground is lowered under the runway's approaches, and taxiways and the apron have the runway's surface.",
    "Real ground is read at any distance and in full detail, and voids, missing tiles and sea floors are filled anew.",
    "Each drone meets the terrain under it, a wreck stays where it fell, and a row under the ground does not lower the ground.",
    "A show whose rows are under 0.2 s apart is flown without the jolts that their rounding made.",
    "The `sign` of a DAVE-ML variable is obeyed.",
    "A reposition keeps failures, levers and the autopilot's targets.",
    "A reset undoes what events have done, and runs a failed component again.",
    "An actuator keeps its own position, so a later component can add to its output.",
    "A scenario's entity that is removed and created again keeps its mappings, events and formation.",
    "A command for a node's UAV is carried out by the node.",
    "The day goes on at midnight.",
    "A drone of a swarm or a show crashes into a slope that it meets while it is climbing.",
    "A detonation damages the entities near it, and a damage state sets failures, where a type has a `[damage]` section.",
    "An event's action that creates, removes or repositions an entity runs before its frame's messages, and a second such action follows in the next frame.",
];
