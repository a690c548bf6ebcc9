//! The built-in models that are not aeroplanes. Each function that builds one gives the position of
//! its cockpit camera.
//!
//! The arguments of `Section::new` are x, the top's z, the bottom's z, half of the width, and the
//! squareness.

use glam::{Vec2, Vec3, vec2, vec3};

use super::aircraft::{BLACK, GLASS};
use super::builder::{Builder, Rgb};
use super::model::Model;
use super::sections::Section;
use crate::config::ModelConfig;

const SHELL: Rgb = [0.86, 0.87, 0.88];
const SIGNAL_ORANGE: Rgb = [0.95, 0.42, 0.08];
const YELLOW: Rgb = [0.90, 0.70, 0.10];
const OLIVE: Rgb = [0.27, 0.31, 0.20];
const GREY: Rgb = [0.50, 0.53, 0.56];
const MAGENTA: Rgb = [1.0, 0.0, 1.0];

pub(super) fn quadcopter(builder: &mut Builder<'_>) -> Vec3 {
    let body = [
        Section::new(0.115, -0.004, 0.014, 0.018, 0.2),
        Section::new(0.08, -0.032, 0.03, 0.046, 0.35),
        Section::new(-0.05, -0.04, 0.036, 0.055, 0.4),
        Section::new(-0.11, -0.014, 0.024, 0.034, 0.3),
    ];
    builder.hull(0.0, &body, 8, |x, down| if x > 0.08 || down > 0.5 { BLACK } else { SHELL });
    let arms =
        [vec3(1.0, 1.0, 0.0), vec3(1.0, -1.0, 0.0), vec3(-1.0, -1.0, 0.0), vec3(-1.0, 1.0, 0.0)];
    for (number, arm) in (1..).zip(arms) {
        let arm_colour = if arm.x > 0.0 { SIGNAL_ORANGE } else { SHELL };
        builder.rod(arm * 0.03, arm * 0.16, 0.011, arm_colour);

        let hub = arm * 0.16 - Vec3::Z * 0.036;
        let motor_base = hub.with_z(0.014);
        builder.rod(motor_base, hub, 0.017, BLACK);

        let foot = arm * 0.12 + Vec3::Z * 0.147;
        builder.rod(arm * 0.09, foot, 0.005, BLACK);

        builder.node(&format!("rotor_{number}"), hub, None, |builder| {
            builder.blades(
                hub - Vec3::Z * 0.004,
                vec3(arm.y, -arm.x, 0.0) * 0.085,
                Vec3::NEG_Z,
                [0.2; 3],
            );
        });
    }
    vec3(0.0, 0.0, -0.2)
}

/// Adds a prism that reaches `half_width` to each side, from an outline whose points are x and z.
fn extrude_profile(builder: &mut Builder<'_>, profile: &[Vec2], half_width: f32, colour: Rgb) {
    let outline: Vec<_> = profile.iter().map(|point| vec3(point.x, -half_width, point.y)).collect();
    builder.prism(&outline, Vec3::Y * 2.0 * half_width, colour);
}

pub(super) fn truck(builder: &mut Builder<'_>) -> Vec3 {
    let body =
        [vec2(2.4, 0.3), vec2(2.4, -0.22), vec2(1.25, -0.42), vec2(-2.4, -0.42), vec2(-2.4, 0.3)];
    let windows = [vec2(1.25, -0.42), vec2(0.7, -1.02), vec2(-0.7, -1.02), vec2(-0.8, -0.42)];
    let roof = [vec2(0.74, -1.0), vec2(0.62, -1.09), vec2(-0.72, -1.09), vec2(-0.74, -1.0)];
    let rear_pillar =
        [vec2(-0.45, -0.42), vec2(-0.45, -1.0), vec2(-0.74, -1.0), vec2(-0.84, -0.42)];
    let bed = [vec2(-0.95, -0.4), vec2(-0.95, -0.43), vec2(-2.32, -0.43), vec2(-2.32, -0.4)];
    let bumpers = [vec2(2.5, 0.34), vec2(2.5, 0.14), vec2(-2.5, 0.14), vec2(-2.5, 0.34)];
    let beacon = [vec2(0.1, -1.09), vec2(0.1, -1.2), vec2(-0.1, -1.2), vec2(-0.1, -1.09)];
    extrude_profile(builder, &body, 0.88, YELLOW);
    extrude_profile(builder, &windows, 0.8, GLASS);
    extrude_profile(builder, &roof, 0.82, YELLOW);
    extrude_profile(builder, &rear_pillar, 0.82, YELLOW);
    extrude_profile(builder, &bed, 0.78, BLACK);
    extrude_profile(builder, &bumpers, 0.86, BLACK);
    extrude_profile(builder, &beacon, 0.45, SIGNAL_ORANGE);
    for x in [1.5, -1.5] {
        for y in [-0.85, 0.85] {
            builder.wheel(vec3(x, y, 0.32), 0.38, 0.14);
        }
    }
    vec3(0.3, -0.4, -0.8)
}

pub(super) fn helicopter(builder: &mut Builder<'_>) -> Vec3 {
    let body = [
        Section::new(3.3, 0.1, 0.5, 0.25, 0.1),
        Section::new(2.6, -0.6, 0.85, 0.85, 0.3),
        Section::new(1.4, -1.0, 0.9, 1.05, 0.4),
        Section::new(-1.2, -1.1, 0.85, 1.0, 0.4),
        Section::new(-2.8, -0.85, -0.05, 0.35, 0.1),
        Section::new(-7.4, -0.9, -0.6, 0.12, 0.0),
    ];
    builder.hull(0.0, &body, 10, |x, down| if x > 1.4 && down < 0.45 { GLASS } else { OLIVE });
    // These are the engine's cowling and the tailplane.
    builder.block(vec3(-1.6, -0.45, -1.5), vec3(0.7, 0.45, -0.9), OLIVE);
    builder.block(vec3(-5.9, -1.2, -0.76), vec3(-5.3, 1.2, -0.7), OLIVE);
    let fin = [vec2(-6.6, -0.8), vec2(-7.4, -2.2), vec2(-7.9, -2.2), vec2(-7.4, -0.6)];
    extrude_profile(builder, &fin, 0.05, OLIVE);
    // Each skid hangs on two struts.
    for y in [-1.0, 1.0] {
        builder.rod(vec3(2.1, 1.1 * y, 1.35), vec3(-1.5, 1.1 * y, 1.35), 0.05, BLACK);
        for x in [1.3, -0.9] {
            builder.rod(vec3(x, 0.7 * y, 0.7), vec3(x, 1.1 * y, 1.35), 0.04, BLACK);
        }
    }
    let hub = Vec3::NEG_Z * 2.0;
    builder.rod(Vec3::NEG_Z, hub, 0.1, BLACK);
    builder.node("rotor_1", hub, None, |builder| {
        builder.block(hub - vec3(6.2, 0.22, 0.04), hub + vec3(6.2, 0.22, 0.0), BLACK);
        builder.block(hub - vec3(0.22, 6.2, 0.04), hub + vec3(0.22, 6.2, 0.0), BLACK);
    });
    vec3(1.9, 0.4, -0.4)
}

/// A warship, whose origin is on the waterline.
pub(super) fn ship(builder: &mut Builder<'_>) -> Vec3 {
    let deck = [
        vec2(55.0, 0.0),
        vec2(38.0, 5.0),
        vec2(15.0, 7.0),
        vec2(-50.0, 6.5),
        vec2(-50.0, -6.5),
        vec2(15.0, -7.0),
        vec2(38.0, -5.0),
    ];
    builder.prism(&deck.map(|point| point.extend(-5.0)), Vec3::Z * 8.0, GREY);
    // These are the deckhouse, the bridge, its windows, the funnel and the mast.
    builder.block(vec3(-28.0, -5.0, -10.0), vec3(20.0, 5.0, -5.0), GREY);
    builder.block(vec3(6.0, -4.5, -14.0), vec3(18.0, 4.5, -10.0), GREY);
    builder.block(vec3(14.0, -4.6, -13.3), vec3(18.1, 4.6, -12.3), GLASS);
    builder.block(vec3(-14.0, -2.0, -16.0), vec3(-7.0, 2.0, -10.0), BLACK);
    builder.rod(vec3(8.0, 0.0, -14.0), vec3(8.0, 0.0, -27.0), 0.5, GREY);
    vec3(18.5, 0.0, -13.0)
}

pub(super) fn ball(builder: &mut Builder<'_>) -> Vec3 {
    const RADIUS_M: f32 = 0.08;
    let mut sections = Vec::new();
    for step in 0..=8_u8 {
        let on_outline = Vec2::from_angle(0.05 + f32::from(step) * 0.38) * RADIUS_M;
        sections.push(Section::round(on_outline.x, 0.0, on_outline.y));
    }
    // Its quarters have alternate colours, so that its rotation shows.
    builder.hull(
        0.0,
        &sections,
        12,
        |x, down| {
            if (x > 0.0) == (down > 0.5) { SIGNAL_ORANGE } else { SHELL }
        },
    );
    Vec3::ZERO
}

/// A magenta dart, for a file that cannot be loaded. Nobody could take it for a model, and it still
/// shows its entity's attitude.
pub(super) fn placeholder(radius_m: f32) -> Model {
    let config = ModelConfig::default();
    let mut builder = Builder::new(&config);
    let at = |x, y, z| vec3(x, y, z) * radius_m;
    let wing = [at(0.8, 0.0, 0.0), at(-0.7, 0.6, 0.0), at(-0.7, -0.6, 0.0)];
    builder.prism(&wing, at(0.0, 0.0, 0.08), MAGENTA);
    let fin = [at(0.2, -0.02, 0.0), at(-0.7, -0.02, 0.0), at(-0.7, -0.02, -0.35)];
    builder.prism(&fin, at(0.0, 0.04, 0.0), MAGENTA);
    builder.finish()
}
