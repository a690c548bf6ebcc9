//! All that the loop keeps of one formation, swarm or show. It lies among the simulation's own values,
//! so resets, snapshots and recordings have it with no code of their own.

use glam::DVec3;
use ironbird_flight::formation::{Palette, Pattern, Steering, Transition};
use ironbird_flight::safety::{Measure, WorstCase};
use ironbird_world::message::Lights;
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::reckoning::Kinematics;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::tracking::Tracking;
use crate::simulation::properties::block::{Block, BlockList, Numbers};
use crate::simulation::properties::table::{PropertyTable, TableExtension};

pub(super) const MAX_SPEED_MPS: f64 = 500.0;
pub(super) const MAX_TURN_DPS: f64 = 90.0;
/// No more members of one formation than this can be steered at once.
const MAX_STEERED: usize = 1024;
/// This is the value of `closest_m` until there is a pair.
pub(super) const NO_PAIR_M: f64 = -1.0;

/// What moves a formation. That decides which of its values are properties.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lead {
    /// It follows an entity.
    Leader,
    /// It has no leader, and flies the course that its properties give.
    Course,
    /// It is the show, whose file gives every drone's track.
    Show,
}

const ALL: &[Lead] = &[Lead::Leader, Lead::Course, Lead::Show];
const PATTERNED: &[Lead] = &[Lead::Leader, Lead::Course];
const LED: &[Lead] = &[Lead::Leader];
const LEADERLESS: &[Lead] = &[Lead::Course];
const SHOW: &[Lead] = &[Lead::Show];

/// A [`Pattern`] as numbers, so that a snapshot can hold it.
#[derive(Clone, Copy, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(crate) struct StoredPattern {
    pub(crate) index: f64,
    pub(crate) spacing_m: f64,
}

impl From<Pattern> for StoredPattern {
    fn from(pattern: Pattern) -> Self {
        Self { index: pattern.index as f64, spacing_m: pattern.spacing_m }
    }
}

impl From<StoredPattern> for Pattern {
    fn from(stored: StoredPattern) -> Self {
        Self { index: stored.index as usize, spacing_m: stored.spacing_m }
    }
}

/// Defines [`FormationState`] and the declaring of its values from one list. Each field is followed by
/// the name under which frames and snapshots have it. A property's doc comment is its description for
/// users, and it ends with the kinds of formation that show it and, if it is writable, its range.
macro_rules! formation_state {
    (
        properties { $(#[doc = $description:literal] $field:ident = $name:literal: $kind:ident, $unit:literal, $shown_by:expr $(, $range:expr)?;)+ }
        inner { $(#[doc = $inner_doc:literal] $inner:ident = $inner_name:literal: $type:ty;)+ }
    ) => {
        #[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(C)]
        pub(crate) struct FormationState {
            $(#[doc = $description] pub(crate) $field: f64,)+
            $(#[doc = $inner_doc] pub(crate) $inner: $type,)+
        }

        impl FormationState {
            /// Adds the state's values below `path`.
            fn declare(table: &mut TableExtension, path: &str, lead: Lead) -> Block<Self> {
                let block = Block::at(table.next_index());
                $(
                    let name = format!("{path}.{}", $name);
                    let info = PropertyInfo::new(&name, Kind::$kind, $unit, $description.trim());
                    $(let info = info.writable(*$range.start(), *$range.end());)?
                    if $shown_by.contains(&lead) {
                        table.add_property(info);
                    } else {
                        table.add_inner(&name, 1);
                    }
                )+
                $(table.add_inner(&format!("{path}.{}", $inner_name), <$type>::WIDTH);)+
                block
            }
        }
    };
}

formation_state! {
    properties {
        /// The number of followers or drones
        count = "count": Integer, "", ALL;
        /// The pattern to fly: 0 line, 1 wedge, 2 grid, 3 circle, 4 sphere, and from 5 those under `points`
        pattern = "pattern": Integer, "", PATTERNED;
        /// The distance between neighbours in the pattern
        spacing_m = "spacing_m": Float, "m", PATTERNED;
        /// Whether some members are still on their way to a new pattern
        changing = "changing": Bool, "", PATTERNED;
        /// Whether the last change of pattern was refused, because no safe way to it was found
        refused = "refused": Bool, "", PATTERNED;
        /// What the lights do: 0 solid, 1 wave, 2 rainbow, 3 off
        lights = "lights": Integer, "", PATTERNED, 0.0..=3.0;
        /// The red part of the lights' colour
        red = "red": Float, "", PATTERNED, 0.0..=1.0;
        /// The green part of the lights' colour
        green = "green": Float, "", PATTERNED, 0.0..=1.0;
        /// The blue part of the lights' colour
        blue = "blue": Float, "", PATTERNED, 0.0..=1.0;
        /// Whether the plug-in's guidance law has panicked, so that it is no longer run
        guidance_failed = "guidance_failed": Bool, "", PATTERNED;
        /// Whether the leader has crashed, gone silent or been removed
        leader_lost = "leader_lost": Bool, "", LED;
        /// With no leader, the pattern's forward speed over the ground
        speed_mps = "speed_mps": Float, "mps", LEADERLESS, 0.0..=MAX_SPEED_MPS;
        /// With no leader, the pattern's rate of turn to the right
        turn_dps = "turn_dps": Float, "dps", LEADERLESS, -MAX_TURN_DPS..=MAX_TURN_DPS;
        /// With no leader, the pattern's rate of climb
        climb_mps = "climb_mps": Float, "mps", LEADERLESS, -50.0..=50.0;
        /// How much of the show has been flown
        time_s = "time_s": Float, "s", SHOW;
        /// The length of the whole show
        duration_s = "duration_s": Float, "s", SHOW;
        /// The furthest that any member now is from where it should be
        error_m = "error_m": Float, "m", ALL;
        /// The furthest that any member has been from where it should be
        max_error_m = "most_error_m": Float, "m", ALL;
        /// The nearest that any two members have come to each other, or -1 until there is a pair
        closest_m = "closest_m": Float, "m", ALL;
        /// The share of its charge or fuel that the emptiest member has left
        battery = "battery": Float, "", ALL;
        /// How many members are being asked for more speed, climb, tilt or thrust than they have
        saturated = "saturated": Integer, "", ALL;
        /// How many limits have been broken. Each limit counts once for each member that broke it
        breaches = "breaches": Integer, "", ALL;
    }
    inner {
        /// The moving frame that the slots are fixed in, as the numbers of a `Kinematics`.
        anchor = "anchor": [f64; 16];
        /// How far the slots reach from the anchor.
        radius_m = "radius_m": f64;
        /// How fast the formation flew when it lost its leader.
        loiter_speed_mps = "parting_mps": f64;
        /// The point on the ground from which a swarm's drones are measured.
        origin_ecef_m = "origin_ecef_m": DVec3;
        /// The last change of pattern of a formation of entities.
        transition = "change": Transition;
        /// The pattern that the members have gone to, or are on their way to.
        flown_pattern = "flown": StoredPattern;
        /// On a node, this is the hub's anchor, dead-reckoned to now.
        hub_anchor = "ordered": [f64; 16];
        /// When the hub's last order came, or 0 if none has.
        hub_order_time_s = "ordered_s": f64;
        /// The worst case of each measure that has a limit.
        worst = "worst": [WorstCase; Measure::ALL.len()];
        /// How well the slots have been kept since the last reset.
        tracking = "tracking": Tracking;
    }
}

impl FormationState {
    pub(crate) fn anchor(&self) -> Kinematics {
        Kinematics::from_array(self.anchor)
    }

    /// The pattern that has been asked for.
    pub(crate) fn wanted_pattern(&self) -> StoredPattern {
        StoredPattern { index: self.pattern, spacing_m: self.spacing_m }
    }

    pub(super) fn set_wanted_pattern(&mut self, pattern: StoredPattern) {
        self.pattern = pattern.index;
        self.spacing_m = pattern.spacing_m;
    }

    pub(super) fn lights(&self) -> Lights {
        Lights::ALL.get(self.lights as usize).copied().unwrap_or(Lights::Off)
    }

    pub(super) fn colour(&self) -> DVec3 {
        DVec3::new(self.red, self.green, self.blue)
    }

    pub(super) fn set_lights(&mut self, lights: Lights, colour: DVec3) {
        let colour = colour.clamp(DVec3::ZERO, DVec3::ONE);
        self.lights = f64::from(lights as u8);
        self.red = colour.x;
        self.green = colour.y;
        self.blue = colour.z;
    }

    pub(crate) fn palette(&self, time_s: f64) -> Palette {
        Palette::new(self.lights(), self.colour(), self.radius_m, time_s)
    }

    /// Brings up to date the properties that follow from `worst` and `tracking`.
    pub(crate) fn publish_statistics(&mut self) {
        let closest = self.worst[Measure::Separation as usize];
        self.closest_m = if closest.has_pair() { closest.value } else { NO_PAIR_M };
        self.breaches = self.worst.iter().map(|worst| worst.breaches).sum();
        self.max_error_m = self.tracking.max_error_m;
        self.battery = self.tracking.battery;
    }
}

/// What is kept of one follower, or of the leader, in a formation of entities.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(crate) struct FormationSlot {
    /// The slot's offsets from the anchor, before and after the last change of pattern.
    pub(super) from_m: DVec3,
    pub(super) to_m: DVec3,
    /// The colour that the member was last given. A user's own colour stands until this changes.
    pub(super) colour: DVec3,
    /// The member's motion at the last limit check, if it `was_present` then.
    pub(super) checked_position_ecef_m: DVec3,
    pub(super) checked_velocity_ecef_mps: DVec3,
    pub(super) was_present: f64,
    /// The limits that the member has broken, as bits.
    pub(super) breach_flags: f64,
    pub(super) was_ever_saturated: f64,
}

/// Where one formation's values are, among the simulation's.
#[derive(Clone, Copy)]
pub(crate) struct FormationHandles {
    pub(crate) state: Block<FormationState>,
    /// The commands that steer single members. Those that have ended are free to be used again.
    pub(crate) steerings: BlockList<Steering>,
    /// A swarm has no slots here, since its own thread keeps them.
    pub(super) slots: BlockList<FormationSlot>,
}

impl FormationHandles {
    /// Adds a formation's values below `path`, starting as `state`.
    pub(super) fn declare(
        sim: &mut PropertyTable,
        path: &str,
        lead: Lead,
        state: FormationState,
        slot_count: usize,
    ) -> Self {
        let steering_count =
            if lead == Lead::Show { 0 } else { (state.count as usize).min(MAX_STEERED) };
        let handles = sim.extend(|table| Self {
            state: FormationState::declare(table, path, lead),
            steerings: BlockList::declare(table, &format!("{path}.steerings"), steering_count),
            slots: BlockList::declare(table, &format!("{path}.berths"), slot_count),
        });
        *handles.state.get_mut(sim.values_mut()) = state;
        handles
    }
}
