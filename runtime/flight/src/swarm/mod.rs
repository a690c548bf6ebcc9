//! Many multirotors of one type, as a structure of arrays that is stepped with vector instructions.
//!
//! Positions are `f32`, north, east and down from an origin that the caller keeps near. The caller
//! also says where the ground is under each. Gravity is the standard one.

mod airframe;
pub mod design;
mod dynamics;
mod ground;
mod lanes;
mod pass;
mod script;
mod tally;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use airframe::{Airframe, Breeze};
use dynamics::{Aims, Block, Conditions, GRAVITY_MPS2, STATUS_SHIFT};
use glam::{DAffine3, DQuat, DVec2, Vec3};
pub use ground::LocalGround;
use ironbird_world::show::Show;
use ironbird_world::swarm::Drone;
pub use lanes::Width;
pub(crate) use lanes::clamp;
use lanes::{LANES, Row, get, put};
use pass::{Pass, Source, Step};
use script::{Arrangement, Places, Script};
pub use tally::{Census, Keeping};
use zerocopy::{FromZeros, IntoBytes};

use crate::formation::{Aim, Law, Member, Palette, Placing, Situation, Steering};
use crate::safety::Fix;

/// Steps in a second.
pub const RATE_HZ: u32 = 100;
/// The length of one.
pub const STEP_S: f64 = 1.0 / RATE_HZ as f64;

/// What a formation asks of a swarm at one moment.
#[derive(Clone, Copy)]
pub struct Orders<'a> {
    /// Where its places are.
    pub placing: Placing,
    /// How much of the last change is behind it.
    pub share: f64,
    /// Its lights.
    pub palette: Palette,
    /// For a law of the user's.
    pub leader: Aim,
    /// What messages have asked; some may have lapsed.
    pub steerings: &'a [Steering],
}

/// The start of one step.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    /// Of the show.
    pub time_s: f64,
    /// The air.
    pub breeze: Breeze,
    /// Where the noses should point.
    pub heading_rad: f64,
    /// A show takes no notice of them.
    pub orders: Orders<'a>,
}

/// The drones.
pub struct Swarm {
    /// It changes how fast they are stepped, and nothing else.
    pub width: Width,
    /// A guidance law of the user's.
    pub law: Option<Law>,
    airframe: Airframe,
    count: usize,
    /// Under each, down from the origin.
    grounds_m: Vec<Row>,
    blocks: Vec<Block>,
    /// Empty for a show.
    places: Vec<Places>,
    script: Option<Script>,
    members: Vec<Member>,
    instead: Vec<(usize, Aim)>,
}

fn each(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).map(|index| (index / LANES, index % LANES))
}

impl Swarm {
    /// `count` drones that will fly a formation. Give them places, and then start them.
    pub fn new(airframe: Airframe, count: usize) -> Self {
        Self {
            width: Width::up_to(u16::MAX),
            law: None,
            airframe,
            count,
            grounds_m: vec![[0.0; LANES]; count.div_ceil(LANES)],
            blocks: vec![Block::new_zeroed(); count.div_ceil(LANES)],
            places: vec![Places::new_zeroed(); count.div_ceil(LANES)],
            script: None,
            members: Vec::new(),
            instead: Vec::new(),
        }
    }

    /// A show's drones, with the corners of the box that it is in.
    pub fn of_show(airframe: Airframe, show: Arc<Show>, bearing_deg: f64) -> (Self, [Vec3; 2]) {
        let (swarm, script) =
            (Self::new(airframe, show.tracks.len()), Script::new(show, bearing_deg));
        let bounds_m = script.bounds_m();
        (Self { places: Vec::new(), script: Some(script), ..swarm }, bounds_m)
    }

    /// Says how far down from the origin the ground is under each.
    pub fn set_grounds(&mut self, grounds_m: impl IntoIterator<Item = f32>) {
        for (own_m, ground_m) in self.grounds_m.as_flattened_mut().iter_mut().zip(grounds_m) {
            *own_m = ground_m;
        }
    }

    /// Each drone that has crashed, with where it lies.
    pub fn wrecks(&self) -> impl Iterator<Item = (usize, Vec3)> {
        each(self.count).enumerate().filter_map(|(index, (number, lane))| {
            let block = &self.blocks[number];
            let is_wreck = block.marks[lane] >> STATUS_SHIFT & u32::from(Drone::CRASHED) != 0;
            is_wreck.then(|| (index, get(&block.position_m, lane)))
        })
    }

    /// Where each is.
    pub fn positions_m(&self) -> impl Iterator<Item = Vec3> {
        each(self.count).map(|(number, lane)| get(&self.blocks[number].position_m, lane))
    }

    /// What each is.
    pub fn airframe(&self) -> &Airframe {
        &self.airframe
    }

    /// Gives each its offsets before and after a change.
    pub fn set_places(&mut self, from_m: &[Vec3], to_m: &[Vec3]) {
        for ((block, lane), (&from, &to)) in each(self.count).zip(from_m.iter().zip(to_m)) {
            put(&mut self.places[block].start_m, lane, from);
            put(&mut self.places[block].move_m, lane, to - from);
        }
    }

    fn source<'a>(
        script: &'a mut Option<Script>,
        arranged: (&'a Arrangement, &'a [Places]),
        time_s: f64,
    ) -> Source<'a> {
        script
            .as_mut()
            .map_or(Source::Pattern(arranged.0, arranged.1), |script| Source::Show(script, time_s))
    }

    /// Puts each where it should be, with a fresh battery.
    pub fn start(&mut self, moment: &Moment<'_>) {
        self.script.iter_mut().for_each(Script::rewind);
        let (Orders { placing, share, palette, .. }, mut aims) =
            (moment.orders, Aims::new_zeroed());
        let arrangement = Arrangement::new(&placing, share, palette);
        let mut source =
            Self::source(&mut self.script, (&arrangement, &self.places), moment.time_s);
        let (sin, cos) = libm::sincos(moment.heading_rad / 2.0);
        for (number, block) in self.blocks.iter_mut().enumerate() {
            source.aim::<false>(number, &mut aims);
            *block = Block::new_zeroed();
            for lane in 0..LANES {
                let place_m = get(&aims.motion[0], lane);
                let ground_m = self.grounds_m[number][lane];
                let is_down = place_m.z > ground_m - 0.01;
                put(
                    &mut block.position_m,
                    lane,
                    if is_down { place_m.with_z(ground_m) } else { place_m },
                );
                put(
                    &mut block.velocity_mps,
                    lane,
                    if is_down { Vec3::ZERO } else { get(&aims.motion[1], lane) },
                );
                (block.axis[2][lane], block.scalar[lane], block.used[lane]) =
                    (sin as f32, cos as f32, self.airframe.used_at_start);
                let hover =
                    if is_down { 0.0 } else { (GRAVITY_MPS2 / moment.breeze.thrust_mps2).min(1.0) };
                block.rotors.iter_mut().for_each(|rotor| rotor[lane] = hover);
                let status = if is_down { u32::from(Drone::ON_GROUND) << STATUS_SHIFT } else { 0 };
                block.marks[lane] = dynamics::pack(get(&aims.light, lane)) | status;
            }
        }
    }

    /// Works out what the law and the messages ask in place of the pattern.
    fn consult(&mut self, Moment { time_s, orders, .. }: &Moment<'_>) {
        self.instead.clear();
        if let Some(law) = self.law.as_mut().filter(|law| !law.has_failed()) {
            self.members.clear();
            self.members.extend(each(self.count).map(|(number, lane)| {
                let (block, places) = (&self.blocks[number], &self.places[number]);
                let place = orders.placing.aim(
                    get(&places.start_m, lane),
                    get(&places.start_m, lane) + get(&places.move_m, lane),
                );
                Member::new(
                    get(&block.position_m, lane).as_dvec3(),
                    get(&block.velocity_mps, lane).as_dvec3(),
                    place,
                )
            }));
            let situation = Situation::new(*time_s, orders.leader, &self.members);
            self.instead.extend((0..self.count).map(|index| (index, law.aim(index, &situation))));
        }
        for steering in orders.steerings.iter().filter(|own| *time_s < own.until_s) {
            let index = (steering.member as usize).min(self.count - 1);
            let position_m = get(&self.blocks[index / LANES].position_m, index % LANES);
            self.instead.push((index, steering.aim(position_m.as_dvec3(), &orders.placing)));
        }
        self.instead.sort_by_key(|own| own.0);
    }

    /// Flies one step, and writes the `records` if it is given any.
    pub fn step(
        &mut self,
        moment: &Moment<'_>,
        records: Option<&mut [Drone]>,
    ) -> (Keeping, Census) {
        self.consult(moment);
        let Orders { placing, share, palette, .. } = moment.orders;
        let arrangement = Arrangement::new(&placing, share, palette);
        let (sin, cos) = libm::sincos(moment.heading_rad / 2.0);
        let step = Step {
            source: Self::source(&mut self.script, (&arrangement, &self.places), moment.time_s),
            instead: &self.instead,
            grounds_m: &self.grounds_m,
            conditions: Conditions {
                airframe: self.airframe,
                breeze: moment.breeze,
                heading: DVec2::from_angle(moment.heading_rad).as_vec2(),
                standing: DVec2::new(sin, cos).as_vec2(),
            },
        };
        self.width.run(Pass {
            blocks: &mut self.blocks,
            count: self.count,
            step: Some(step),
            records,
        })
    }

    /// Writes a record for each, as they are.
    pub fn publish(&mut self, records: &mut [Drone]) -> Census {
        self.width
            .run(Pass {
                blocks: &mut self.blocks,
                count: self.count,
                step: None,
                records: Some(records),
            })
            .1
    }

    /// Where each is, and how it moves.
    pub fn fixes(&self, into: &mut [Fix]) {
        for (block, fixes) in self.blocks.iter().zip(into.chunks_mut(LANES)) {
            for (lane, fix) in fixes.iter_mut().enumerate() {
                *fix = Fix {
                    position_m: get(&block.position_m, lane),
                    velocity_mps: get(&block.velocity_mps, lane),
                };
            }
        }
    }

    /// Gives their motion in other axes.
    pub fn move_origin(&mut self, new_from_old: DAffine3) {
        let turn = DQuat::from_affine3(&new_from_old);
        for (number, lane) in each(self.count) {
            let block = &mut self.blocks[number];
            let position_m = new_from_old.transform_point3(get(&block.position_m, lane).as_dvec3());
            let velocity_mps = turn * get(&block.velocity_mps, lane).as_dvec3();
            let attitude = turn
                * DQuat::from_vec4(
                    get(&block.axis, lane).as_dvec3().extend(block.scalar[lane].into()),
                );
            put(&mut block.position_m, lane, position_m.as_vec3());
            put(&mut block.velocity_mps, lane, velocity_mps.as_vec3());
            put(&mut block.axis, lane, attitude.xyz().as_vec3());
            block.scalar[lane] = attitude.w as f32;
        }
    }

    /// All that changes as they fly, other than their places. To write it is to restore them.
    pub fn state(&mut self) -> &mut [u8] {
        self.blocks.as_mut_bytes()
    }

    /// Call it when time has gone back.
    pub fn rewind(&mut self) {
        self.script.iter_mut().for_each(Script::rewind);
    }
}
