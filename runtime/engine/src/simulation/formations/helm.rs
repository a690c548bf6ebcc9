//! All that the loop keeps of one formation, swarm or show. It lies among the simulation's own
//! values, so resets, snapshots and recordings have it without more ado.

use glam::DVec3;
use ironbird_flight::formation::{Change, Palette, Pattern, Steering};
use ironbird_flight::safety::{Measure, Worst};
use ironbird_world::message::Lights;
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::reckoning::Kinematics;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::findings::Tracking;
use crate::simulation::Properties;

pub(super) const FASTEST_MPS: f64 = 500.0;
pub(super) const TIGHTEST_DPS: f64 = 90.0;

/// Which sorts have a value as a property. The others keep it out of sight.
pub(super) const PATTERNED: u8 = 1;
pub(super) const LED: u8 = 2;
pub(super) const FREE: u8 = 4;
pub(super) const SHOW: u8 = 8;
const ALL: u8 = !0;

macro_rules! helm {
    (
        gauges { $(#[doc = $doc:literal] $gauge:ident: $kind:ident, $unit:literal, $sorts:expr $(, $range:expr)?;)+ }
        inner { $($(#[doc = $inner_doc:literal])? $inner:ident: $type:ty;)+ }
    ) => {
        #[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(C)]
        pub(in crate::simulation) struct Helm {
            $(#[doc = $doc] pub(in crate::simulation) $gauge: f64,)+
            $($(#[doc = $inner_doc])? pub(in crate::simulation) $inner: $type,)+
        }

        impl Helm {
            /// Adds its values below `path`, and gives the slot of the first.
            pub(super) fn declare(&self, properties: &mut Properties, path: &str, sort: u8) -> usize {
                let first = properties.values.len();
                $(
                    let name = format!("{path}.{}", stringify!($gauge));
                    let info = PropertyInfo::new(&name, Kind::$kind, $unit, $doc.trim());
                    $(let info = info.writable(*$range.start(), *$range.end());)?
                    if sort & $sorts != 0 { properties.push_unless_declared(info); } else { properties.reserve(&name, 1); }
                )+
                $(properties.reserve(&format!("{path}.{}", stringify!($inner)), size_of::<$type>() / 8);)+
                *Self::of_mut(&mut properties.values, first) = *self;
                first
            }
        }
    };
}

helm! {
    gauges {
        /// How many followers or drones it has
        count: Integer, "", ALL;
        /// What it is to fly: 0 line, 1 wedge, 2 grid, 3 circle, 4 sphere, and then its own
        pattern: Integer, "", PATTERNED;
        /// Between neighbours in that pattern
        spacing_m: Float, "m", PATTERNED;
        /// Not all are in that pattern yet
        changing: Bool, "", PATTERNED;
        /// No safe way to the last pattern was found, so it keeps the one before
        refused: Bool, "", PATTERNED;
        /// 0 solid, 1 wave, 2 rainbow, 3 off
        lights: Integer, "", PATTERNED, 0.0..=3.0;
        /// Of its lights
        red: Float, "", PATTERNED, 0.0..=1.0;
        /// Of its lights
        green: Float, "", PATTERNED, 0.0..=1.0;
        /// Of its lights
        blue: Float, "", PATTERNED, 0.0..=1.0;
        /// Its guidance law has panicked, and is run no more
        guidance_failed: Bool, "", PATTERNED;
        /// Its leader has crashed, gone silent or been removed
        leader_lost: Bool, "", LED;
        /// Forward, over the ground
        speed_mps: Float, "mps", FREE, 0.0..=FASTEST_MPS;
        /// To the right
        turn_dps: Float, "dps", FREE, -TIGHTEST_DPS..=TIGHTEST_DPS;
        /// Up
        climb_mps: Float, "mps", FREE, -50.0..=50.0;
        /// How much of it has been flown
        time_s: Float, "s", SHOW;
        /// Of the whole show
        duration_s: Float, "s", SHOW;
        /// The farthest that any is from where it should be
        error_m: Float, "m", ALL;
        /// The most that `error_m` has been
        most_error_m: Float, "m", ALL;
        /// The nearest that any two have come; -1 until there is a pair
        closest_m: Float, "m", ALL;
        /// The share of its charge or fuel that the emptiest has left
        battery: Float, "", ALL;
        /// How many are asked for more speed, climb, tilt or thrust than they have
        saturated: Integer, "", ALL;
        /// How many limits have been broken, counted once for each member
        breaches: Integer, "", ALL;
    }
    inner {
        /// A `Kinematics`.
        anchor: [f64; 16];
        /// How far its places reach.
        radius_m: f64;
        /// How fast it flew when it lost its leader.
        parting_mps: f64;
        /// Of a swarm's records.
        origin_ecef_m: DVec3;
        /// Entities' last change of pattern.
        change: Change;
        /// The number and the spacing of the pattern that they have gone to.
        flown: [f64; 2];
        /// On a node: the hub's anchor, carried on to now.
        ordered: [f64; 16];
        /// When that was heard; 0 if it never was.
        ordered_s: f64;
        worst: [Worst; Measure::ALL.len()];
        tracking: Tracking;
    }
}

/// `count` rows of numbers from the slot `first` on.
pub(in crate::simulation) fn rows<T: FromBytes + IntoBytes + KnownLayout + Immutable>(
    values: &mut [f64],
    first: usize,
    count: usize,
) -> &mut [T] {
    <[T]>::mut_from_prefix_with_elems(values[first..].as_mut_bytes(), count)
        .expect("they were reserved")
        .0
}

impl Helm {
    const SLOTS: usize = size_of::<Self>() / 8;

    pub(in crate::simulation) fn of(values: &[f64], first: usize) -> &Self {
        Self::ref_from_prefix(values[first..].as_bytes()).expect("it was declared").0
    }

    pub(in crate::simulation) fn of_mut(values: &mut [f64], first: usize) -> &mut Self {
        &mut rows(values, first, 1)[0]
    }

    /// Those follow it.
    pub(in crate::simulation) fn steerings(
        values: &mut [f64],
        first: usize,
        count: usize,
    ) -> &mut [Steering] {
        rows(values, first + Self::SLOTS, count)
    }

    pub(in crate::simulation) fn anchor(&self) -> Kinematics {
        Kinematics::from_array(self.anchor)
    }

    pub(in crate::simulation) fn wanted(&self) -> Pattern {
        Pattern { number: self.pattern as usize, spacing_m: self.spacing_m }
    }

    pub(super) fn lights(&self) -> Lights {
        Lights::ALL.get(self.lights as usize).copied().unwrap_or(Lights::Off)
    }

    pub(super) fn colour(&self) -> DVec3 {
        DVec3::new(self.red, self.green, self.blue)
    }

    pub(super) fn light_up(&mut self, lights: Lights, colour: DVec3) {
        (self.lights, [self.red, self.green, self.blue]) =
            (f64::from(lights as u8), colour.clamp(DVec3::ZERO, DVec3::ONE).into());
    }

    pub(in crate::simulation) fn palette(&self, time_s: f64) -> Palette {
        Palette::new(self.lights(), self.colour(), self.radius_m, time_s)
    }

    /// Brings the gauges up to date with `worst` and `tracking`.
    pub(in crate::simulation) fn show_findings(&mut self) {
        let closest = self.worst[Measure::Separation as usize];
        self.closest_m = if closest.is_of_a_pair() { closest.value } else { -1.0 };
        self.breaches = self.worst.iter().map(|worst| worst.breaches).sum();
        (self.most_error_m, self.battery) = (self.tracking.most_error_m, self.tracking.battery);
    }
}
