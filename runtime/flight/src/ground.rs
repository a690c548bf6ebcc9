//! Wheels and feet on the terrain, and the parts that must not touch it.
//!
//! Each contact is a spring and a damper. Its tyre is a second spring, along the ground, which
//! slips when friction cannot hold it: so a parked vehicle stands quite still. A rolling tyre
//! sheds its sideways stretch as it goes, which makes its side force proportional to its slip angle.

use glam::{DVec2, DVec3};
use indexmap::IndexMap;
use ironbird_world::config::{KeyError, require, require_positive, unknown, within};
use ironbird_world::terrain::Surface;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::earth::north_and_east;
use crate::{RigidBody, Signals, World};

pub(crate) const MOST_CONTACTS: usize = 8;
const MOST_STRIKES: usize = 32;
/// Side force over load, for a radian of slip. Steered tyres are softer, so that it understeers.
const CORNERING: f64 = 9.0;
const STEERED_CORNERING: f64 = 6.0;
/// The share of a tyre's grip that full braking uses. The rest keeps it straight.
const BRAKING: f64 = 0.7;
/// Damping comes in over this much travel, so that touching is no blow.
const SOFT_TOUCH_M: f64 = 0.01;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Brake {
    #[default]
    None,
    Left,
    Right,
    /// A foot or a skid.
    Always,
}

/// One `[contact.NAME]` section.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Contact {
    /// Where it meets the ground when it bears no load, from the centre of gravity.
    position_m: [f64; 3],
    stiffness_npm: f64,
    damping_nspm: f64,
    /// Pressing it further is a crash.
    travel_m: f64,
    #[serde(default)]
    brake: Brake,
    #[serde(default)]
    steered: bool,
    #[serde(default)]
    pub(crate) driven: bool,
    #[serde(default)]
    retracts: bool,
}

/// One `[friction.SURFACE]` section: shares of the load.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Friction {
    grip: f64,
    rolling: f64,
}

/// All that a type says of the ground.
#[derive(Clone, Debug)]
pub(crate) struct Undercarriage {
    contacts: Vec<Contact>,
    strikes_m: Vec<DVec3>,
    frictions: [Friction; Surface::ALL.len()],
    /// Above this height nothing can touch within a step, even on a steep slope.
    pub(crate) reach_m: f64,
}

/// The ground beneath a vehicle, as flat patches that hold for one step.
pub(crate) struct Patches {
    pub(crate) normal_ecef: DVec3,
    origin_ecef_m: DVec3,
    /// For each contact that is down: how far the origin is above its patch, and its friction.
    under: [Option<(f64, Friction)>; MOST_CONTACTS],
    /// Something has touched that must not, or a strut has bottomed.
    pub(crate) struck: bool,
}

/// One contact that bears a load.
struct Touch {
    force_ecef_n: DVec3,
    /// How fast its tyre stretches, before it sheds any of that; and the rate of shedding.
    slip_mps: DVec2,
    shedding_ps: DVec2,
    /// The stretch at which it slips.
    most_m: DVec2,
}

impl Undercarriage {
    pub(crate) fn new(
        contacts: &IndexMap<String, Contact>,
        strikes: &IndexMap<String, [f64; 3]>,
        frictions: &IndexMap<String, Friction>,
    ) -> Result<Self, KeyError> {
        if contacts.len() > MOST_CONTACTS {
            return Err(KeyError::at("contact", format!("there can be {MOST_CONTACTS} contacts")));
        } else if strikes.len() > MOST_STRIKES {
            return Err(KeyError::at("strike", format!("there can be {MOST_STRIKES} points")));
        }
        for (name, contact) in contacts {
            require_positive("stiffness_npm", contact.stiffness_npm)
                .and(require_positive("damping_nspm", contact.damping_nspm))
                .and(require_positive("travel_m", contact.travel_m))
                .map_err(within(&["contact", name]))?;
        }
        let surfaces = Surface::ALL.map(|all| all.1);
        if let Some(stray) = frictions.keys().find(|name| !surfaces.contains(&name.as_str())) {
            return Err(
                KeyError::at(stray, unknown("surface", stray, surfaces)).within(&["friction"])
            );
        }
        for name in surfaces.into_iter().filter(|_| !contacts.is_empty()) {
            let missing = || KeyError::at("contact", format!("contacts need a [friction.{name}]"));
            let Friction { grip, rolling } = *frictions.get(name).ok_or_else(missing)?;
            require("grip", grip, 0.0..=10.0)
                .and(require("rolling", rolling, 0.0..=grip))
                .map_err(within(&["friction", name]))?;
        }
        let points = contacts.values().map(|contact| &contact.position_m).chain(strikes.values());
        Ok(Self {
            contacts: contacts.values().copied().collect(),
            strikes_m: strikes.values().map(|&point| point.into()).collect(),
            frictions: surfaces.map(|name| frictions.get(name).copied().unwrap_or_default()),
            reach_m: 3.0 * points.map(|&point| DVec3::from(point).length()).fold(1.0, f64::max),
        })
    }

    /// The height of the centre of gravity at which all contacts press a little, when level.
    pub(crate) fn stance_m(&self) -> Option<f64> {
        let drops = self.contacts.iter().map(|contact| contact.position_m[2]);
        drops
            .reduce(f64::min)
            .map(|drop_m| drop_m - SOFT_TOUCH_M)
            .filter(|_| self.contacts.len() > 2)
    }

    pub(crate) fn retracts(&self) -> bool {
        self.contacts.iter().any(|contact| contact.retracts)
    }

    pub(crate) fn driven_wheels(&self) -> usize {
        self.contacts.iter().filter(|contact| contact.driven).count()
    }

    pub(crate) fn survey(&self, signals: &Signals, world: &World) -> Patches {
        let (body, up) = (&signals.body, signals.up_ecef);
        // The vertical turns so little across a vehicle that a straight line stands for it.
        let vertical_at = |offset_m: DVec3| {
            up + offset_m.reject_from_normalized(up) / body.position_ecef_m.length()
        };
        let clearance_m = |offset_m: DVec3| {
            signals.altitude_m + offset_m.dot(up) - world.terrain.height_m(vertical_at(offset_m))
        };
        let (north, east) = north_and_east(up);
        let fall = |along: DVec3| along * (clearance_m(along) - clearance_m(-along)) / 2.0;
        let normal_ecef = (up + fall(north) + fall(east)).normalize();
        let mut patches = Patches {
            normal_ecef,
            origin_ecef_m: body.position_ecef_m,
            under: [None; _],
            struck: signals.height_m < 0.0
                || self
                    .strikes_m
                    .iter()
                    .any(|&point| clearance_m(body.ecef_from_body * point) < 0.0),
        };
        for (contact, under) in self.contacts.iter().zip(&mut patches.under) {
            if !contact.retracts || signals.gear_extension >= 1.0 {
                let arm_m = body.ecef_from_body * DVec3::from(contact.position_m);
                let gap_m = clearance_m(arm_m) * normal_ecef.dot(up);
                patches.struck |= -gap_m > contact.travel_m;
                let friction = self.frictions[world.terrain.surface(vertical_at(arm_m)) as usize];
                *under = Some((gap_m - normal_ecef.dot(arm_m), friction));
            }
        }
        patches
    }

    /// `drive_n` is for each driven wheel.
    fn touch(
        &self,
        index: usize,
        (patches, drive_n): (&Patches, f64),
        (body, rates_radps): (&RigidBody, DVec3),
        signals: &Signals,
    ) -> Option<Touch> {
        let (contact, normal) = (&self.contacts[index], patches.normal_ecef);
        let (origin_gap_m, Friction { grip, rolling }) = patches.under[index]?;
        let point_m = DVec3::from(contact.position_m);
        let moved_m = body.position_ecef_m - patches.origin_ecef_m + body.ecef_from_body * point_m;
        let depth_m = Some(-origin_gap_m - normal.dot(moved_m)).filter(|&depth_m| depth_m > 0.0)?;
        let velocity = body.velocity_ecef_mps + body.ecef_from_body * rates_radps.cross(point_m);
        let (stiffness, damping) = (contact.stiffness_npm, contact.damping_nspm);
        let cushion_n = damping * (depth_m / SOFT_TOUCH_M).min(1.0) * velocity.dot(normal);
        let load_n = (stiffness * depth_m - cushion_n).max(0.0);

        let steering_deg = if contact.steered { signals.steering_deg } else { 0.0 };
        let pointing =
            body.ecef_from_body * DVec2::from_angle(steering_deg.to_radians()).extend(0.0);
        let forward = pointing.reject_from_normalized(normal).normalize_or_zero();
        let right = forward.cross(normal);
        let slip_mps = DVec2::new(velocity.dot(forward), velocity.dot(right));
        let both = signals.brake.max(signals.parking_brake);
        let holding = match contact.brake {
            Brake::None => rolling,
            Brake::Left => rolling + BRAKING * grip * both.max(signals.brake_left),
            Brake::Right => rolling + BRAKING * grip * both.max(signals.brake_right),
            Brake::Always => grip,
        };
        let cornering = if contact.steered { STEERED_CORNERING } else { CORNERING };
        let relaxation_m = (cornering * load_n / stiffness).max(0.05);
        let shedding_ps = DVec2::Y * slip_mps.x.abs() / relaxation_m;
        let tread_m = signals.treads_m[index];
        let pull_n = -stiffness * tread_m - damping * (slip_mps - shedding_ps * tread_m);
        let most_n = DVec2::new(holding, grip) * load_n;
        let driving_n = DVec2::X * if contact.driven { drive_n } else { 0.0 };
        let along_n = (pull_n.min(most_n).max(-most_n) + driving_n).clamp_length_max(most_n.y);
        Some(Touch {
            force_ecef_n: normal * load_n + forward * along_n.x + right * along_n.y,
            slip_mps,
            shedding_ps,
            most_m: most_n / stiffness,
        })
    }

    /// The force and the moment, in body axes.
    pub(crate) fn loads(
        &self,
        ground: (&Patches, f64),
        motion: (&RigidBody, DVec3),
        signals: &Signals,
    ) -> (DVec3, DVec3) {
        let (mut force_n, mut moment_nm) = (DVec3::ZERO, DVec3::ZERO);
        for (index, contact) in self.contacts.iter().enumerate() {
            if let Some(touch) = self.touch(index, ground, motion, signals) {
                let body_n = motion.0.ecef_from_body.inverse() * touch.force_ecef_n;
                force_n += body_n;
                moment_nm += DVec3::from(contact.position_m).cross(body_n);
            }
        }
        (force_n, moment_nm)
    }

    /// Stretches the tyres for a step that has just been taken.
    pub(crate) fn roll(
        &self,
        patches: &Patches,
        world: &World,
        signals: &mut Signals,
        step_s: f64,
    ) {
        let (body, mut touching) = (signals.body, false);
        let motion = (&body, body.earth_rates_body_radps(world.earth));
        for index in 0..self.contacts.len() {
            let touch = self.touch(index, (patches, 0.0), motion, signals);
            touching |= touch.is_some();
            let tread_m = &mut signals.treads_m[index];
            *tread_m =
                touch.map_or(DVec2::ZERO, |Touch { slip_mps, shedding_ps, most_m, .. }| {
                    let stretched_m = (*tread_m + slip_mps * step_s) / (1.0 + shedding_ps * step_s);
                    stretched_m.min(most_m).max(-most_m)
                });
        }
        signals.on_ground = touching.into();
    }
}
