//! The built-in aeroplanes. Each function that builds one gives the position of its pilot's eye.
//!
//! The arguments of `Section::new` are x, the top's z, the bottom's z, half of the width, and the
//! squareness. Those of `Rib::new` are the leading edge, the chord, and half of the thickness.

use std::ops::Range;

use glam::{Vec3, vec3};

use super::builder::{Builder, Rgb, SurfaceColours};
use super::sections::{Rib, Section};

pub(super) const WHITE: Rgb = [0.88, 0.88, 0.86];
pub(super) const PALE: Rgb = [0.78, 0.79, 0.79];
pub(super) const RED: Rgb = [0.76, 0.10, 0.08];
pub(super) const NAVY: Rgb = [0.08, 0.13, 0.27];
const GREY: Rgb = [0.50, 0.55, 0.61];
const SLATE: Rgb = [0.40, 0.45, 0.51];
const ORANGE: Rgb = [0.93, 0.36, 0.08];
pub(super) const GLASS: Rgb = [0.05, 0.09, 0.13];
pub(super) const BLACK: Rgb = [0.07, 0.07, 0.08];

pub(super) const WHOLE_CHORD: Range<f32> = 0.0..1.0;
pub(super) const UP: Vec3 = Vec3::NEG_Z;

/// One side of an aeroplane.
pub(super) struct Side {
    /// The sign of y on this side.
    pub(super) sign: f32,
    /// The word that ends the names of this side's nodes.
    pub(super) name: &'static str,
}

pub(super) const SIDES: [Side; 2] =
    [Side { sign: -1.0, name: "left" }, Side { sign: 1.0, name: "right" }];

/// The ribs of a rounded end for a wing or a fin, which reaches `beyond` its last rib.
pub(super) fn rounded_tip(last: Rib, beyond: Vec3) -> [Rib; 3] {
    let rib = |outward_share: f32, chord_share: f32, thickness_share: f32| Rib {
        leading_edge: last.leading_edge + beyond * outward_share
            - Vec3::X * last.chord * (1.0 - chord_share) * 0.7,
        chord: last.chord * chord_share,
        half_thickness: last.half_thickness * thickness_share,
    };
    [last, rib(0.75, 0.9, 0.8), rib(1.0, 0.6, 0.2)]
}

/// Adds both halves of a tailplane, with one elevator across them.
pub(super) fn tailplane(
    builder: &mut Builder<'_>,
    root: Rib,
    right_end: Rib,
    colours: SurfaceColours,
    tip_colour: Rgb,
) {
    let left_end = Rib { leading_edge: right_end.leading_edge * vec3(1.0, -1.0, 1.0), ..right_end };
    builder.hinged_aerofoil("elevator", &[left_end, root, right_end], 0.62, UP, colours);
    builder.aerofoil(&rounded_tip(left_end, Vec3::NEG_Y * 0.16), WHOLE_CHORD, UP, tip_colour);
    builder.aerofoil(&rounded_tip(right_end, Vec3::Y * 0.16), WHOLE_CHORD, UP, tip_colour);
}

/// A light aeroplane with a high wing and fixed gear.
pub(super) fn trainer(builder: &mut Builder<'_>) -> Vec3 {
    trainer_fuselage(builder);
    trainer_wings_and_gear(builder);
    trainer_tail(builder);
    vec3(0.3, 0.0, -0.6)
}

fn trainer_fuselage(builder: &mut Builder<'_>) {
    let fuselage = [
        Section::new(2.36, -0.20, 0.26, 0.30, 0.3),
        Section::new(2.24, -0.27, 0.40, 0.42, 0.35),
        Section::new(1.8, -0.33, 0.54, 0.51, 0.4),
        Section::new(1.22, -0.39, 0.62, 0.56, 0.45),
        Section::new(0.85, -0.70, 0.64, 0.57, 0.45),
        Section::new(0.52, -0.89, 0.64, 0.58, 0.5),
        Section::new(0.44, -0.90, 0.64, 0.58, 0.5),
        Section::new(-0.32, -0.90, 0.62, 0.58, 0.5),
        Section::new(-0.42, -0.90, 0.62, 0.57, 0.5),
        Section::new(-1.1, -0.86, 0.55, 0.53, 0.5),
        Section::new(-1.22, -0.83, 0.53, 0.52, 0.5),
        Section::new(-1.95, -0.50, 0.42, 0.43, 0.42),
        Section::new(-3.4, -0.41, 0.20, 0.26, 0.3),
        Section::new(-4.8, -0.35, -0.02, 0.11, 0.2),
        Section::new(-5.3, -0.30, -0.16, 0.04, 0.1),
    ];
    builder.hull(0.0, &fuselage, 28, |x, down| match (x, down) {
        // These are the windscreen, the side windows and the rear window.
        (0.52..1.22, ..0.36) | (-0.32..0.44 | -1.1..-0.42, 0.21..0.43) | (-1.95..-1.22, ..0.29) => {
            GLASS
        }
        (_, 0.5..0.57) => RED,
        (_, 0.57..0.64) => NAVY,
        _ => WHITE,
    });
    builder.node("propeller", Vec3::X * 2.44, None, |builder| {
        let spinner = [
            Section::new(2.72, -0.01, 0.01, 0.01, 0.0),
            Section::new(2.6, -0.1, 0.1, 0.1, 0.0),
            Section::new(2.36, -0.16, 0.16, 0.16, 0.0),
        ];
        builder.hull(0.0, &spinner, 10, |_, _| RED);
        builder.blades(Vec3::X * 2.44, vec3(0.0, 0.6, 0.68), Vec3::X, BLACK);
    });
}

fn trainer_wings_and_gear(builder: &mut Builder<'_>) {
    // The wing rises towards its tips.
    let rib = |y: f32, x, chord| Rib::new(vec3(x, y, -0.9 - 0.028 * y.abs()), chord, 0.07);
    builder.aerofoil(&[rib(-0.6, 0.56, 1.63), rib(0.6, 0.56, 1.63)], WHOLE_CHORD, UP, WHITE);
    for Side { sign, name } in SIDES {
        let root = rib(0.6 * sign, 0.56, 1.63);
        let middle = rib(2.65 * sign, 0.56, 1.63);
        let end = rib(5.15 * sign, 0.42, 1.15);
        builder.hinged_aerofoil(
            &format!("flap_{name}"),
            &[root, middle],
            0.72,
            UP,
            SurfaceColours { fixed: WHITE, moving: PALE },
        );
        builder.hinged_aerofoil(
            &format!("aileron_{name}"),
            &[middle, end],
            0.72,
            UP,
            SurfaceColours { fixed: WHITE, moving: RED },
        );
        builder.aerofoil(&rounded_tip(end, Vec3::Y * 0.35 * sign), WHOLE_CHORD, UP, RED);
        let at = |x, y: f32, z| vec3(x, y * sign, z);
        let strut =
            [at(0.42, 0.52, 0.45), at(0.22, 2.55, -0.93)].map(|edge| Rib::new(edge, 0.16, 0.22));
        builder.aerofoil(&strut, WHOLE_CHORD, UP, WHITE);
        builder.rod(at(-0.35, 0.42, 0.55), at(-0.38, 1.28, 1.12), 0.04, WHITE);
        builder.wheel(at(-0.38, 1.35, 1.17), 0.22, 0.08);
        wheel_fairing(builder, at(-0.38, 1.35, 1.1));
    }
    builder.node("steering", vec3(1.3, 0.0, 1.0), None, |builder| {
        builder.rod(vec3(1.25, 0.0, 0.55), vec3(1.3, 0.0, 1.1), 0.04, PALE);
        builder.wheel(vec3(1.3, 0.0, 1.17), 0.2, 0.07);
        wheel_fairing(builder, vec3(1.3, 0.0, 1.1));
    });
}

fn trainer_tail(builder: &mut Builder<'_>) {
    tailplane(
        builder,
        Rib::new(vec3(-4.05, 0.0, -0.22), 1.3, 0.045),
        Rib::new(vec3(-4.35, 1.62, -0.22), 0.82, 0.045),
        SurfaceColours { fixed: WHITE, moving: PALE },
        RED,
    );
    let foot = Rib::new(vec3(-3.85, 0.0, -0.36), 1.4, 0.045);
    let top = Rib::new(vec3(-4.85, 0.0, -1.62), 0.72, 0.045);
    builder.hinged_aerofoil(
        "rudder",
        &[foot, top],
        0.62,
        Vec3::Y,
        SurfaceColours { fixed: RED, moving: NAVY },
    );
    builder.aerofoil(&rounded_tip(top, UP * 0.13), WHOLE_CHORD, Vec3::Y, WHITE);
    let dorsal_fin = [
        Rib::new(vec3(-2.5, 0.0, -0.42), 1.9, 0.015),
        Rib::new(vec3(-4.05, 0.0, -0.68), 0.4, 0.05),
    ];
    builder.aerofoil(&dorsal_fin, WHOLE_CHORD, Vec3::Y, WHITE);
}

fn wheel_fairing(builder: &mut Builder<'_>, centre: Vec3) {
    let section = |forward: f32, scale: f32| {
        Section::new(
            centre.x + forward,
            centre.z - 0.19 * scale,
            centre.z + 0.13 * scale,
            0.13 * scale,
            0.15,
        )
    };
    let sections = [
        section(0.45, 0.1),
        section(0.33, 0.65),
        section(0.08, 1.0),
        section(-0.2, 0.9),
        section(-0.62, 0.15),
    ];
    builder.hull(centre.y, &sections, 10, |x, _| if x < centre.x - 0.3 { RED } else { WHITE });
}

/// A jet trainer with tip tanks and retractable gear.
pub(super) fn jet(builder: &mut Builder<'_>) -> Vec3 {
    jet_fuselage(builder);
    jet_wings_and_gear(builder);
    jet_tail(builder);
    vec3(2.6, 0.0, -0.9)
}

fn jet_fuselage(builder: &mut Builder<'_>) {
    let fuselage = [
        Section::new(5.8, 0.09, 0.13, 0.02, 0.0),
        Section::new(5.45, -0.08, 0.28, 0.18, 0.0),
        Section::new(4.8, -0.29, 0.45, 0.35, 0.1),
        Section::new(3.9, -0.48, 0.60, 0.48, 0.2),
        Section::new(2.4, -0.62, 0.72, 0.56, 0.3),
        Section::new(0.6, -0.78, 0.75, 0.62, 0.3),
        Section::new(-1.2, -0.80, 0.72, 0.64, 0.25),
        Section::new(-3.0, -0.76, 0.45, 0.54, 0.15),
        Section::new(-4.7, -0.68, 0.14, 0.39, 0.0),
        Section::new(-5.2, -0.62, 0.03, 0.32, 0.0),
    ];
    builder.hull(0.0, &fuselage, 20, |x, down| match (x, down) {
        (..-4.7 | 5.45.., _) | (3.9.., ..0.2) => BLACK,
        (3.9.., _) | (-4.7..-3.0, _) => ORANGE,
        (_, 0.6..) => PALE,
        _ => GREY,
    });
    let canopy = [
        Section::new(4.05, -0.45, -0.3, 0.12, 0.0),
        Section::new(3.4, -0.92, -0.2, 0.36, 0.1),
        Section::new(3.32, -0.96, -0.2, 0.37, 0.1),
        Section::new(2.4, -1.18, -0.2, 0.44, 0.15),
        Section::new(2.32, -1.19, -0.2, 0.44, 0.15),
        Section::new(1.2, -1.17, -0.3, 0.41, 0.15),
        Section::new(0.6, -1.08, -0.4, 0.35, 0.1),
        Section::new(-2.6, -0.78, -0.5, 0.12, 0.0),
    ];
    builder.hull(0.0, &canopy, 14, |x, _| {
        let is_frame = matches!(x, ..0.6 | 2.32..2.4 | 3.32..3.4);
        if is_frame { GREY } else { GLASS }
    });
}

fn jet_wings_and_gear(builder: &mut Builder<'_>) {
    for Side { sign, name } in SIDES {
        let intake = [
            Section::new(1.42, -0.5, 0.1, 0.19, 0.2),
            Section::new(1.4, -0.54, 0.14, 0.23, 0.2),
            Section::new(0.3, -0.62, 0.24, 0.34, 0.25),
            Section::new(-2.4, -0.4, 0.0, 0.04, 0.1),
        ];
        builder.hull(0.6 * sign, &intake, 10, |x, _| if x > 1.415 { BLACK } else { GREY });
        let at = |x, y: f32, z| vec3(x, y * sign, z);
        let root = Rib::new(at(1.05, 0.4, 0.48), 2.6, 0.06);
        let end = Rib::new(at(0.3, 4.55, 0.3), 1.35, 0.05);
        let middle = root.lerp(end, 0.55);
        builder.hinged_aerofoil(
            &format!("flap_{name}"),
            &[root, middle],
            0.74,
            UP,
            SurfaceColours { fixed: GREY, moving: SLATE },
        );
        builder.hinged_aerofoil(
            &format!("aileron_{name}"),
            &[middle, end],
            0.74,
            UP,
            SurfaceColours { fixed: GREY, moving: ORANGE },
        );
        let tank = [
            Section::round(0.95, 0.3, 0.02),
            Section::round(0.6, 0.3, 0.14),
            Section::round(0.0, 0.3, 0.2),
            Section::round(-0.8, 0.3, 0.16),
            Section::round(-1.4, 0.3, 0.02),
        ];
        builder.hull(4.62 * sign, &tank, 10, |_, _| ORANGE);
        builder.node(&format!("gear_{name}"), at(-0.4, 1.25, 0.46), None, |builder| {
            builder.rod(at(-0.4, 1.25, 0.46), at(-0.4, 1.25, 1.24), 0.055, PALE);
            builder.wheel(at(-0.4, 1.33, 1.24), 0.3, 0.09);
        });
    }
    builder.node("gear_nose", vec3(3.9, 0.0, 0.42), None, |builder| {
        builder.rod(vec3(3.9, 0.0, 0.42), vec3(3.9, 0.0, 1.3), 0.05, PALE);
        builder.node("steering", vec3(3.9, 0.0, 1.3), None, |builder| {
            builder.wheel(vec3(3.9, 0.0, 1.32), 0.22, 0.08)
        });
    });
}

fn jet_tail(builder: &mut Builder<'_>) {
    tailplane(
        builder,
        Rib::new(vec3(-3.7, 0.0, -0.74), 1.45, 0.04),
        Rib::new(vec3(-4.15, 2.05, -0.74), 0.75, 0.04),
        SurfaceColours { fixed: GREY, moving: SLATE },
        ORANGE,
    );
    let foot = Rib::new(vec3(-2.75, 0.0, -0.72), 2.35, 0.04);
    let top = Rib::new(vec3(-4.5, 0.0, -2.75), 0.95, 0.04);
    builder.hinged_aerofoil(
        "rudder",
        &[foot, top],
        0.7,
        Vec3::Y,
        SurfaceColours { fixed: ORANGE, moving: SLATE },
    );
    builder.aerofoil(&rounded_tip(top, UP * 0.15), WHOLE_CHORD, Vec3::Y, BLACK);
}
