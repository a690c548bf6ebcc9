//! The drones of one swarm, as the rest of the simulation sees them.

use std::sync::Arc;

use glam::{DAffine3, DQuat, Vec3};
use ironbird_world::show::Show;
use ironbird_world::swarm::Drone;
use zerocopy::{FromZeros, IntoBytes};

use super::aims::Aims;
use super::airframe::{AirSample, Airframe};
use super::block::{Block, CRASHED, Conditions};
use super::lanes::{LANES, Row, VectorWidth, load, store};
use super::pass::{AimOverride, AimSource, Pass, Step};
use super::pattern_aims::{BlockSlots, PatternAims};
use super::show_aims::ShowAims;
use super::statistics::{StepResult, SwarmSummary};
use crate::bounds::Bounds;
use crate::formation::{Aim, GuidanceLaw, Member, Palette, Situation, SlotTransform, Steering};
use crate::safety::MotionSample;

/// What a formation asks of a swarm at one moment.
#[derive(Clone, Copy)]
pub struct FormationInputs<'a> {
    /// This turns each drone's slots into its aim.
    pub slot_transform: SlotTransform,
    /// How much of the last transition is behind the drones.
    pub fraction: f64,
    /// The formation's lights.
    pub palette: Palette,
    /// The motion of the point that the pattern is fixed to, for a guidance law.
    pub leader: Aim,
    /// What messages have asked of single drones. Some of it may have lapsed.
    pub steerings: &'a [Steering],
}

/// What a swarm is given at the start of one step.
#[derive(Clone, Copy)]
pub struct StepInputs<'a> {
    /// The time since the start or the last reset, which is also the time of a show.
    pub time_s: f64,
    /// The air during the step.
    pub air: AirSample,
    /// Where the drones' noses should point.
    pub heading_rad: f64,
    /// The drones of a show take no notice of the formation.
    pub formation: FormationInputs<'a>,
}

/// A drone that has crashed.
#[derive(Clone, Copy, Debug)]
pub struct Wreck {
    /// The drone's index in its swarm.
    pub index: usize,
    /// Where the drone lies.
    pub position_m: Vec3,
}

/// Drones of one airframe that fly a formation or a show.
pub struct Swarm {
    /// The width changes how fast the drones are stepped, and nothing else.
    pub width: VectorWidth,
    /// A user's guidance law, whose aims take the place of the slots.
    pub law: Option<GuidanceLaw>,
    airframe: Airframe,
    count: usize,
    blocks: Vec<Block>,
    /// How far down from the origin the ground is under each drone.
    ground_down_m: Vec<Row>,
    /// The drones of a show have no slots.
    slots: Vec<BlockSlots>,
    show: Option<ShowAims>,
    /// The members that are shown to the law. They are kept so that their memory is reused.
    members: Vec<Member>,
    overrides: Vec<AimOverride>,
}

/// Where a drone's numbers are.
struct Address {
    block: usize,
    lane: usize,
}

impl Address {
    fn of(drone: usize) -> Self {
        Self { block: drone / LANES, lane: drone % LANES }
    }
}

impl FormationInputs<'_> {
    fn pattern_aims(&self) -> PatternAims {
        PatternAims::new(&self.slot_transform, self.fraction, self.palette)
    }
}

fn aim_source<'a>(
    show: Option<&'a mut ShowAims>,
    pattern: &'a PatternAims,
    slots: &'a [BlockSlots],
    time_s: f64,
) -> AimSource<'a> {
    match show {
        Some(show) => AimSource::Show { show, time_s },
        None => AimSource::Pattern { pattern, slots },
    }
}

impl Swarm {
    /// Makes `count` drones that will fly a formation. Give them slots, and then start them.
    pub fn new(airframe: Airframe, count: usize) -> Self {
        let block_count = count.div_ceil(LANES);
        Self {
            width: VectorWidth::up_to(u16::MAX),
            law: None,
            airframe,
            count,
            blocks: vec![Block::new_zeroed(); block_count],
            ground_down_m: vec![[0.0; LANES]; block_count],
            slots: vec![BlockSlots::new_zeroed(); block_count],
            show: None,
            members: Vec::new(),
            overrides: Vec::new(),
        }
    }

    /// Makes the drones of a show whose x axis has this bearing.
    pub fn for_show(airframe: Airframe, show: Arc<Show>, bearing_deg: f64) -> Self {
        let swarm = Self::new(airframe, show.tracks.len());
        Self { slots: Vec::new(), show: Some(ShowAims::new(show, bearing_deg)), ..swarm }
    }

    /// The box that the whole show is in, if the drones fly one. This goes through every keyframe.
    pub fn show_bounds_m(&self) -> Option<Bounds> {
        self.show.as_ref().map(ShowAims::bounds_m)
    }

    /// The airframe that every drone has.
    pub fn airframe(&self) -> &Airframe {
        &self.airframe
    }

    /// Says how far down from the origin the ground is under each drone.
    pub fn set_ground_depths(&mut self, depths_m: impl IntoIterator<Item = f32>) {
        for (down_m, depth_m) in self.ground_down_m.as_flattened_mut().iter_mut().zip(depths_m) {
            *down_m = depth_m;
        }
    }

    /// Gives each drone its slots before and after a transition.
    pub fn set_slots(&mut self, from_m: &[Vec3], to_m: &[Vec3]) {
        for (drone, (&from, &to)) in from_m.iter().zip(to_m).enumerate().take(self.count) {
            let Address { block, lane } = Address::of(drone);
            store(&mut self.slots[block].start_m, lane, from);
            store(&mut self.slots[block].displacement_m, lane, to - from);
        }
    }

    /// Where each drone is.
    pub fn positions_m(&self) -> impl Iterator<Item = Vec3> {
        (0..self.count).map(|drone| position_m(&self.blocks, drone))
    }

    /// Each drone that has crashed.
    pub fn wrecks(&self) -> impl Iterator<Item = Wreck> {
        let has_crashed = |&drone: &usize| {
            let Address { block, lane } = Address::of(drone);
            self.blocks[block].flags[lane] & CRASHED != 0
        };
        let wreck = |index| Wreck { index, position_m: position_m(&self.blocks, index) };
        (0..self.count).filter(has_crashed).map(wreck)
    }

    /// Writes each drone's position and velocity to `samples`.
    pub fn sample_motion(&self, samples: &mut [MotionSample]) {
        for (block, block_samples) in self.blocks.iter().zip(samples.chunks_mut(LANES)) {
            for (lane, sample) in block_samples.iter_mut().enumerate() {
                *sample = MotionSample {
                    position_m: load(&block.position_m, lane),
                    velocity_mps: load(&block.velocity_mps, lane),
                };
            }
        }
    }

    /// Puts each drone where it should be, with a fresh battery.
    pub fn start(&mut self, inputs: &StepInputs<'_>) {
        self.rewind();
        let conditions = Conditions::new(self.airframe, inputs.air, inputs.heading_rad);
        let pattern = inputs.formation.pattern_aims();
        let mut source = aim_source(self.show.as_mut(), &pattern, &self.slots, inputs.time_s);
        let mut aims = Aims::new_zeroed();
        for (index, block) in self.blocks.iter_mut().enumerate() {
            source.write::<false>(index, &mut aims);
            aims.ground_down_m = self.ground_down_m[index];
            *block = Block::new_zeroed();
            for lane in 0..LANES {
                block.start(lane, &aims, &conditions);
            }
        }
    }

    /// Flies one step, and writes the `records` if it is given any.
    pub fn step(&mut self, inputs: &StepInputs<'_>, records: Option<&mut [Drone]>) -> StepResult {
        self.collect_overrides(inputs.time_s, &inputs.formation);
        let pattern = inputs.formation.pattern_aims();
        let step = Step {
            source: aim_source(self.show.as_mut(), &pattern, &self.slots, inputs.time_s),
            overrides: &self.overrides,
            ground_down_m: &self.ground_down_m,
            conditions: Conditions::new(self.airframe, inputs.air, inputs.heading_rad),
        };
        let pass =
            Pass { blocks: &mut self.blocks, drone_count: self.count, step: Some(step), records };
        self.width.run(pass)
    }

    /// Writes a record for each drone, without stepping.
    pub fn publish(&mut self, records: &mut [Drone]) -> SwarmSummary {
        let pass = Pass {
            blocks: &mut self.blocks,
            drone_count: self.count,
            step: None,
            records: Some(records),
        };
        self.width.run(pass).summary
    }

    /// Expresses the drones' motion from another origin, and in its axes.
    pub fn move_origin(&mut self, new_from_old: DAffine3) {
        let rotation = DQuat::from_affine3(&new_from_old);
        for drone in 0..self.count {
            let Address { block, lane } = Address::of(drone);
            let Block { position_m, velocity_mps, attitude_xyz, attitude_w, .. } =
                &mut self.blocks[block];
            let new_position_m = new_from_old.transform_point3(load(position_m, lane).as_dvec3());
            let new_velocity_mps = rotation * load(velocity_mps, lane).as_dvec3();
            let attitude = load(attitude_xyz, lane).extend(attitude_w[lane]);
            let new_attitude = rotation * DQuat::from_vec4(attitude.as_dvec4());
            store(position_m, lane, new_position_m.as_vec3());
            store(velocity_mps, lane, new_velocity_mps.as_vec3());
            store(attitude_xyz, lane, new_attitude.xyz().as_vec3());
            attitude_w[lane] = new_attitude.w as f32;
        }
    }

    /// All that changes as the drones fly, other than their slots. Writing it restores them.
    pub fn state_bytes_mut(&mut self) -> &mut [u8] {
        self.blocks.as_mut_bytes()
    }

    /// Must be called when time has gone back.
    pub fn rewind(&mut self) {
        if let Some(show) = &mut self.show {
            show.rewind();
        }
    }

    /// Works out the aims that the law and the messages give in place of the slots.
    fn collect_overrides(&mut self, time_s: f64, formation: &FormationInputs<'_>) {
        self.overrides.clear();
        if let Some(law) = &mut self.law
            && !law.has_failed()
        {
            self.members.clear();
            self.members.extend((0..self.count).map(|drone| {
                let Address { block, lane } = Address::of(drone);
                member(&self.blocks[block], &self.slots[block], lane, &formation.slot_transform)
            }));
            let situation = Situation::new(time_s, formation.leader, &self.members);
            let by_law = |drone| AimOverride { drone, aim: law.aim(drone, &situation) };
            self.overrides.extend((0..self.count).map(by_law));
        }
        for steering in formation.steerings.iter().filter(|steering| time_s < steering.until_s) {
            let drone = (steering.member as usize).min(self.count - 1);
            let aim =
                steering.aim(position_m(&self.blocks, drone).as_dvec3(), &formation.slot_transform);
            self.overrides.push(AimOverride { drone, aim });
        }
        // The sort is stable, so a message comes after the law and wins.
        self.overrides.sort_by_key(|each| each.drone);
    }
}

fn position_m(blocks: &[Block], drone: usize) -> Vec3 {
    let Address { block, lane } = Address::of(drone);
    load(&blocks[block].position_m, lane)
}

/// The drone in `lane`, as a guidance law sees it.
fn member(block: &Block, slots: &BlockSlots, lane: usize, transform: &SlotTransform) -> Member {
    let from_m = load(&slots.start_m, lane);
    let to_m = from_m + load(&slots.displacement_m, lane);
    Member::new(
        load(&block.position_m, lane).as_dvec3(),
        load(&block.velocity_mps, lane).as_dvec3(),
        transform.aim(from_m, to_m),
    )
}
