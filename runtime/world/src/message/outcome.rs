//! What handlers and the loop report about a message that they have been given.

/// What a handler did with a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Handling {
    /// The message was of no interest to the handler.
    Ignored,
    /// The handler acted on the message, and later handlers get it too.
    Handled,
    /// The handler acted on the message, and no later handler gets it.
    Eaten,
}

crate::message_enum! {
    /// What became of a message.
    #[non_exhaustive]
    pub enum Outcome {
        /// The message changed the simulation.
        Applied = "applied",
        /// The loop had no use for the message, and passed it on to other clients.
        Relayed = "relayed",
        /// A handler acted on the message, and kept it from later handlers.
        Eaten = "eaten",
        /// Another source holds the control, and this one has not moved enough to take it.
        Outranked = "outranked",
        /// There is no such entity or property.
        NoSuchTarget = "no_such_target",
        /// The property cannot be written.
        ReadOnly = "read_only",
        /// A value is not one that its target can hold.
        OutOfRange = "out_of_range",
        /// The bytes are not the message that they claim to be.
        Malformed = "malformed",
        /// The function group is another role's.
        WrongRole = "wrong_role",
        /// The attribute or the vehicle is another client's.
        NotOwner = "not_owner",
        /// An entity already has that name.
        NameTaken = "name_taken",
        /// The bus is at its capacity for such things.
        NoRoom = "no_room",
        /// The message is an announcement, which only the loop makes.
        LoopOnly = "loop_only",
        /// The run has no entity type of that name.
        NoSuchType = "no_such_type",
        /// The position is under the terrain.
        Underground = "underground",
        /// The aircraft cannot be trimmed, since it would stall.
        TooSlow = "too_slow",
        /// The aircraft cannot be trimmed, since its engine gives too little.
        TooLittlePower = "too_little_power",
        /// The entity cannot be trimmed, for another reason.
        CannotTrim = "cannot_trim",
        /// The entity cannot be stood on the ground there.
        CannotStand = "cannot_stand",
        /// The snapshot is not of this scenario, or is damaged.
        Mismatch = "mismatch",
        /// A recording is being played, and cannot be changed.
        Replaying = "replaying",
        /// The entity has too little of a resource left.
        UsedUp = "used_up",
        /// The message was the state of something that is moved elsewhere. Other clients find that
        /// state in the frames.
        Tracked = "tracked",
        /// The entity is another simulator's.
        Remote = "remote",
        /// The run has no formation of that name, or has several and none was named.
        NoSuchFormation = "no_such_formation",
        /// The formation has no pattern of that name.
        NoSuchPattern = "no_such_pattern",
        /// The pattern would reach too far from the leader.
        TooWide = "too_wide",
        /// The message was sent on a mirror that may only watch.
        WatchOnly = "watch_only",
        /// The message was sent on a mirror that has lost its backend.
        CutOff = "cut_off",
        /// The message was sent on a mirror, and the backend's bus has no client slot left for its
        /// sender.
        NoSeat = "no_seat",
        /// The loop has passed the command to whoever carries it out, who then answers it. A
        /// request waits for that answer.
        Forwarded = "forwarded",
        /// The message is a command to displays that the loop keeps, and no display obeys it yet.
        Kept = "kept",
        /// The file that the command names already exists.
        FileExists = "file_exists",
        /// The folder of the file that the command names does not exist.
        NoSuchFolder = "no_such_folder",
        /// The name of a recording does not end in `.mcap`.
        NotMcap = "not_mcap",
        /// The recording could not be written, or lacks frames.
        CannotWrite = "cannot_write",
        /// A recording is in progress.
        AlreadyRecording = "already_recording",
        /// No recording is in progress.
        NotRecording = "not_recording",
        /// Nothing is being received from the node that would carry the command out.
        NodeSilent = "node_silent",
        /// The node that would carry the command out only sends states.
        NodeCannotObey = "node_cannot_obey",
        /// The command is for a snapshot, and nodes fly some of the run's vehicles.
        NodesAreFlying = "nodes_are_flying",
        /// The entity has no autopilot, and so no route.
        NoAutopilot = "no_autopilot",
        /// As many entities of that type have been created as there can be.
        NoSpare = "no_spare",
        /// The entity is not an aeroplane.
        NotAnAeroplane = "not_an_aeroplane",
        /// A node flies the entity, so only that node can remove it.
        OnANode = "on_a_node",
        /// A display cannot draw the file that the command names.
        CannotDraw = "cannot_draw",
    }
}

impl Outcome {
    /// Whether other clients' handlers get the message.
    #[doc(hidden)]
    pub fn is_passed_on(self) -> bool {
        matches!(self, Self::Applied | Self::Relayed | Self::Forwarded | Self::Kept)
    }

    /// Returns the outcome for which [`Self::name`] gives `word`.
    #[doc(hidden)]
    pub fn from_name(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|outcome| outcome.name() == word)
    }

    /// Returns why the message was refused, in words for a user, or `None` if it was not refused.
    pub fn refusal(self) -> Option<&'static str> {
        Some(match self {
            Self::Applied
            | Self::Relayed
            | Self::Eaten
            | Self::Outranked
            | Self::Tracked
            | Self::Forwarded
            | Self::Kept => {
                return None;
            }
            Self::NoSuchTarget => {
                "there is no such entity or property; `ironbird get '*'` lists those that exist"
            }
            Self::ReadOnly => "the property is read-only",
            Self::OutOfRange => "a value is out of range, or is not a valid name",
            Self::Malformed => "a field is missing, too long or of the wrong type",
            Self::WrongRole => {
                "that function group belongs to another role; see the scenario's [role] sections"
            }
            Self::NotOwner => "another client owns that attribute or vehicle until it leaves",
            Self::NameTaken => "an entity, a drone, a swarm or the show already has that name",
            Self::FileExists => "that file exists; give another name",
            Self::NoSuchFolder => "there is no such folder on the backend's host",
            Self::NotMcap => "a recording's name must end in .mcap",
            Self::CannotWrite => {
                "the recording could not be written whole; `ironbird get sim.recording.status` says why"
            }
            Self::AlreadyRecording => "a recording is in progress; send `recording.stop` first",
            Self::NotRecording => "nothing is being recorded",
            Self::NodeSilent => {
                "the node that must carry the command out does not answer; check that it is running"
            }
            Self::NodeCannotObey => {
                "a flight computer would have to carry the command out, and it only sends states"
            }
            Self::NodesAreFlying => {
                "nodes fly some of the vehicles, and a snapshot cannot restore a node; reset instead"
            }
            Self::NoAutopilot => "only an entity with the component `autopilot` has a route",
            Self::NoSpare => {
                "no more entities of that type can be created: the limit is `bus.spare_entities`, and at most 256 of one type; remove one, or use a second type that inherits from it"
            }
            Self::NotAnAeroplane => "only a fixed wing flies an approach",
            Self::OnANode => "a node flies that entity; remove it on the node's own bus",
            Self::NoRoom => {
                "there is no room: see `bus.entries`, `bus.spare_entities`, or the limits on state requests, routes and steered members"
            }
            Self::LoopOnly => {
                "only the loop may send that message; `ironbird send` lists the other messages"
            }
            Self::NoSuchType => {
                "that is neither a built-in type nor one of the scenario's; a recording holds only those that its run used"
            }
            Self::Underground => "that place is underground; leave out the altitude to stand there",
            Self::TooSlow => {
                "the aircraft cannot be trimmed so slow, as it would stall; give a higher airspeed"
            }
            Self::TooLittlePower => {
                "the aircraft cannot be trimmed so fast or so high with the power that it has; give a lower airspeed or altitude"
            }
            Self::CannotTrim => {
                "the entity cannot be trimmed there; add `trim=false` to place it untrimmed"
            }
            Self::CannotStand => {
                "the entity cannot stand there: it has no gear, there is no ground, or the slope is too steep"
            }
            Self::Mismatch => {
                "the snapshot was saved from a different scenario, or it has been edited or damaged"
            }
            Self::Replaying => {
                "this is a replay; `ironbird set sim.replay.take_over true` flies on from here"
            }
            Self::Remote => "that entity is another simulator's, and only that one can change it",
            Self::NoSuchFormation => {
                "`formation` must name one of the run's formations or swarms; a show takes no orders"
            }
            Self::NoSuchPattern => {
                "the patterns are line, wedge, grid, circle, sphere, and the formation's own `points`"
            }
            Self::TooWide => "that pattern would reach more than 10 km from the leader",
            Self::CannotDraw => "a display cannot draw that file; its log and its picture say why",
            Self::UsedUp => "the entity has too few of those stores left",
            Self::WatchOnly => {
                "this mirror may only watch; to let it send, name its host in the scenario's `cluster.control`"
            }
            Self::CutOff => "this mirror has lost its backend; try again when it has joined again",
            Self::NoSeat => {
                "the backend's bus has no client slot left for this client; raise `bus.seats` in the scenario"
            }
        })
    }
}
