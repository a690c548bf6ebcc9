//! Paints settled land: fields with their hedges and lanes, villages, and the airfield's grass.

use glam::{DVec2, Vec2, Vec3};

use super::brush::{Brush, Paint};
use super::palette::{CROPS, DISTANT_FIELDS, DISTANT_VILLAGE, GRASS, ROAD, ROOFS, WOOD};
use crate::noise::{LatticeCoordinate, hash, ramp, value_noise, white_noise};

// Each random choice has a seed of its own.
const ROW_SHIFT_SEED: u32 = 1;
const BLOCK_PLAN_SEED: u32 = 2;
const STRIP_CUT_SEED: u32 = 3;
const CROP_SEED: u32 = 4;
const CROP_BRIGHTNESS_SEED: u32 = 5;
const PLOT_SEED: u32 = 6;
const WARP_X_SEED: u32 = 7;
const WARP_Y_SEED: u32 = 8;

/// The pattern of fields is turned by the angle whose cosine and sine are about these.
const PATTERN_ROTATION: DVec2 = DVec2::new(0.91, 0.42);
/// The pattern of fields is displaced by up to this much, by noise of [`WARP_SIZE_M`].
const WARP_AMPLITUDE_M: f64 = 520.0;
const WARP_SIZE_M: f64 = 2100.0;

/// Fields lie in blocks of this size, with a lane or a hedge between them.
const BLOCK_SIZE_M: DVec2 = DVec2::new(520.0, 380.0);
const TYPICAL_FIELD_SIZE_M: f64 = 220.0;
const FURROW_WIDTH_M: f64 = 9.0;
/// A furrow is this many times as long as it is wide.
const FURROW_ELONGATION: f64 = 25.0;
const FIELD_BORDER_WIDTH_M: f32 = 4.0;
const MEAN_HEDGE_WIDTH_M: f32 = 11.0;
const LANE_WIDTH_M: f32 = 6.0;
/// One in this many rows of blocks is edged by a road, and the others by a line of trees.
const ROWS_PER_ROAD: i64 = 3;

/// A village is a grid of square plots of this size, each of which has a house, trees or a street.
const PLOT_SIZE_M: f64 = 30.0;
const COLUMNS_PER_STREET: i64 = 4;
const ROWS_PER_STREET: i64 = 5;
const STREET_WIDTH_M: f32 = 9.0;
const MIN_HOUSE_SIZE_M: f32 = 11.0;
const LAMP_RADIUS_M: f32 = 6.0;
/// The grass is mown out to half of this distance from the runway's edges.
const MOWN_WIDTH_M: f32 = 480.0;

/// Paints a point of the lowland that is `from_runway_m` from the runway.
pub(super) fn paint_lowland(brush: Brush, point_m: DVec2, from_runway_m: f32) -> Paint {
    let warped_m = warp(point_m);
    let mut paint = Paint::unlit(field_colour(brush, warped_m));

    let near_runway = ramp(from_runway_m, 700.0, 350.0);
    let settlement =
        brush.noise(warped_m, 1150.0) + 0.22 * brush.noise(point_m, 170.0) - near_runway;
    let village_share = ramp(settlement, 0.33, 0.35);
    if village_share > 0.0 {
        let village = paint_village(brush, warped_m);
        paint.colour = paint.colour.lerp(village.colour, village_share);
        paint.lamp_brightness = village.lamp_brightness * village_share;
    }

    let mown_grass =
        GRASS * (1.0 + 0.12 * brush.noise(point_m, 45.0) + 0.1 * brush.noise(point_m, 7.0));
    paint.colour = paint.colour.lerp(mown_grass, brush.line_coverage(from_runway_m, MOWN_WIDTH_M));
    paint
}

/// Turns and bends the plane, so that hedges and streets do not all run the same two ways.
fn warp(point_m: DVec2) -> DVec2 {
    let displacement = DVec2::new(
        value_noise(point_m / WARP_SIZE_M, WARP_X_SEED).into(),
        value_noise(point_m / WARP_SIZE_M, WARP_Y_SEED).into(),
    );
    PATTERN_ROTATION.rotate(point_m) + displacement * WARP_AMPLITUDE_M
}

/// The block of fields that holds a point.
struct Block {
    column: i64,
    row: i64,
    /// Where the point is in the block, from 0 to 1 on each axis.
    fraction: Vec2,
}

impl Block {
    fn at(point_m: DVec2) -> Self {
        let in_blocks = point_m / BLOCK_SIZE_M;
        let y = LatticeCoordinate::of(in_blocks.y);
        // Each row is shifted along itself, like a course of bricks.
        let row_shift = white_noise(y.cell, 0, ROW_SHIFT_SEED);
        let x = LatticeCoordinate::of(in_blocks.x + f64::from(row_shift));
        Self { column: x.cell, row: y.cell, fraction: Vec2::new(x.fraction, y.fraction) }
    }
}

/// Returns the share of the way to the nearer end of an interval from 0 to 1.
fn to_nearer_edge(fraction: f32) -> f32 {
    fraction.min(1.0 - fraction)
}

/// Returns the colour of farmland. Each block is divided into two to five strips along one of its
/// axes, and a strip may be cut across into two fields.
fn field_colour(brush: Brush, point_m: DVec2) -> Vec3 {
    let sharpness = brush.sharpness(TYPICAL_FIELD_SIZE_M);
    if sharpness == 0.0 {
        return DISTANT_FIELDS;
    }
    let block = Block::at(point_m);
    let block_size_m = BLOCK_SIZE_M.as_vec2();
    let plan = hash(block.column, block.row, BLOCK_PLAN_SEED);
    // These are the indices of the axes that run across the strips and along them.
    let across = (plan % 2) as usize;
    let along = 1 - across;

    let strip_count = (2 + (plan >> 4) % 4) as f32;
    let in_strips = block.fraction[across] * strip_count;
    let strip = in_strips as i64;
    // A cut beyond 1 leaves the strip as one field.
    let cut = white_noise(strip, block.column ^ (block.row << 16), STRIP_CUT_SEED) * 1.3 + 0.2;
    let field_in_block = 2 * strip + i64::from(block.fraction[along] > cut);
    let field = hash(field_in_block, plan.into(), CROP_SEED);

    let stretched_m = DVec2::new(point_m[across], point_m[along] / FURROW_ELONGATION);
    let furrows = 1.0 + 0.09 * brush.noise(stretched_m, FURROW_WIDTH_M);
    let brightness = 0.93 + 0.14 * white_noise(field.into(), 0, CROP_BRIGHTNESS_SEED);
    let crop = CROPS[field as usize % CROPS.len()] * brightness * furrows;

    let to_strip_edge_m = to_nearer_edge(in_strips % 1.0) * block_size_m[across] / strip_count;
    let to_cut_m = (block.fraction[along] - cut).abs() * block_size_m[along];
    let border = 0.45 * brush.line_coverage(to_strip_edge_m.min(to_cut_m), FIELD_BORDER_WIDTH_M);
    let hedge_width_m = MEAN_HEDGE_WIDTH_M + 14.0 * brush.noise(point_m, 14.0);
    let hedge =
        brush.line_coverage(to_nearer_edge(block.fraction.x) * block_size_m.x, hedge_width_m);
    let lane = brush.line_coverage(to_nearer_edge(block.fraction.y) * block_size_m.y, LANE_WIDTH_M);
    let lane_colour = if block.row % ROWS_PER_ROAD == 0 { ROAD } else { WOOD };

    let colour = crop.lerp(WOOD, border.max(hedge)).lerp(lane_colour, lane);
    DISTANT_FIELDS.lerp(colour, sharpness)
}

fn paint_village(brush: Brush, point_m: DVec2) -> Paint {
    let x = LatticeCoordinate::of(point_m.x / PLOT_SIZE_M);
    let y = LatticeCoordinate::of(point_m.y / PLOT_SIZE_M);
    let from_middle_x_m = (x.fraction - 0.5).abs() * PLOT_SIZE_M as f32;
    let from_middle_y_m = (y.fraction - 0.5).abs() * PLOT_SIZE_M as f32;
    let plot = hash(x.cell, y.cell, PLOT_SEED);
    let is_street_along_y = x.cell % COLUMNS_PER_STREET == 0;
    let is_street = is_street_along_y || y.cell % ROWS_PER_STREET == 0;

    let plot_colour = if is_street {
        let from_centreline_m = if is_street_along_y { from_middle_x_m } else { from_middle_y_m };
        GRASS.lerp(ROAD * 0.8, brush.line_coverage(from_centreline_m, STREET_WIDTH_M))
    } else {
        let house_width_m = MIN_HOUSE_SIZE_M + ((plot >> 8) & 7) as f32;
        let house_depth_m = MIN_HOUSE_SIZE_M + ((plot >> 12) & 7) as f32;
        let house = brush.line_coverage(from_middle_x_m, house_width_m)
            * brush.line_coverage(from_middle_y_m, house_depth_m);
        // One plot in five has trees in place of a house.
        let top_colour = match plot as usize % (ROOFS.len() + 1) {
            0 => WOOD,
            roof => ROOFS[roof - 1],
        };
        GRASS.lerp(top_colour, house)
    };

    // Two in three plots of a street have a lamp. From afar, the lamps merge into a patchy glow.
    let has_lamp = is_street && !plot.is_multiple_of(3);
    let lamp = if has_lamp {
        ramp(from_middle_x_m.hypot(from_middle_y_m), LAMP_RADIUS_M + brush.texel_m, 0.0)
    } else {
        0.0
    };
    let glow = 0.16 + 0.5 * brush.noise(point_m, 70.0) + 0.3 * brush.noise(point_m, 260.0);
    let sharpness = brush.sharpness(PLOT_SIZE_M);
    Paint {
        colour: DISTANT_VILLAGE.lerp(plot_colour, sharpness),
        lamp_brightness: glow.max(0.0) * (1.0 - 0.85 * sharpness) + lamp * sharpness,
    }
}
