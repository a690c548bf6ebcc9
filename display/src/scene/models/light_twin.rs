//! The built-in light twin, with a low wing and retractable gear. It is built as those of `aircraft` are.

use glam::{Vec3, vec3};

use super::aircraft::{
    BLACK, GLASS, NAVY, PALE, RED, SIDES, Side, UP, WHITE, WHOLE_CHORD, rounded_tip, tailplane,
};
use super::builder::{Builder, SurfaceColours};
use super::sections::{Rib, Section};

const NACELLE_Y_M: f32 = 1.7;

/// Gives the position of the pilot's eye.
pub(super) fn twin(builder: &mut Builder<'_>) -> Vec3 {
    fuselage(builder);
    for side in SIDES {
        wing_and_gear(builder, &side);
        engine(builder, &side);
    }
    tail(builder);
    vec3(0.2, 0.0, -0.62)
}

fn fuselage(builder: &mut Builder<'_>) {
    let sections = [
        Section::new(3.2, 0.14, 0.22, 0.04, 0.0),
        Section::new(2.9, -0.06, 0.38, 0.24, 0.1),
        Section::new(2.2, -0.25, 0.52, 0.43, 0.3),
        Section::new(1.15, -0.38, 0.60, 0.56, 0.45),
        Section::new(0.8, -0.68, 0.60, 0.57, 0.45),
        Section::new(0.42, -0.87, 0.60, 0.58, 0.45),
        Section::new(0.34, -0.88, 0.60, 0.58, 0.45),
        Section::new(-0.45, -0.90, 0.60, 0.58, 0.45),
        Section::new(-0.55, -0.90, 0.60, 0.58, 0.45),
        Section::new(-1.3, -0.84, 0.55, 0.55, 0.45),
        Section::new(-1.4, -0.83, 0.54, 0.54, 0.45),
        Section::new(-2.1, -0.72, 0.44, 0.45, 0.4),
        Section::new(-4.8, -0.38, 0.0, 0.13, 0.2),
        Section::new(-5.5, -0.28, -0.16, 0.04, 0.1),
    ];
    builder.hull(0.0, &sections, 28, |x, down| match (x, down) {
        // These are the windscreen and the side windows.
        (0.42..1.15, ..0.36) | (-0.45..0.34 | -1.3..-0.55 | -2.1..-1.4, 0.21..0.43) => GLASS,
        (_, 0.5..0.64) => NAVY,
        _ => WHITE,
    });
    builder.node("gear_nose", vec3(2.3, 0.0, 0.35), None, |builder| {
        builder.rod(vec3(2.3, 0.0, 0.35), vec3(2.3, 0.0, 1.1), 0.04, PALE);
        builder.node("steering", vec3(2.3, 0.0, 1.1), None, |builder| {
            builder.wheel(vec3(2.3, 0.0, 1.13), 0.19, 0.07)
        });
    });
}

fn wing_and_gear(builder: &mut Builder<'_>, &Side { sign, name }: &Side) {
    let at = |x, y: f32, z| vec3(x, y * sign, z);
    let root = Rib::new(at(0.7, 0.45, 0.42), 2.15, 0.075);
    let end = Rib::new(at(0.3, 5.5, -0.12), 1.0, 0.06);
    let middle = root.lerp(end, 0.55);
    let flap = SurfaceColours { fixed: WHITE, moving: PALE };
    builder.hinged_aerofoil(&format!("flap_{name}"), &[root, middle], 0.75, UP, flap);
    let aileron = SurfaceColours { fixed: WHITE, moving: NAVY };
    builder.hinged_aerofoil(&format!("aileron_{name}"), &[middle, end], 0.75, UP, aileron);
    builder.aerofoil(&rounded_tip(end, Vec3::Y * 0.26 * sign), WHOLE_CHORD, UP, NAVY);
    builder.node(&format!("gear_{name}"), at(-0.26, 1.4, 0.33), None, |builder| {
        builder.rod(at(-0.26, 1.4, 0.33), at(-0.26, 1.4, 1.08), 0.05, PALE);
        builder.wheel(at(-0.26, 1.46, 1.08), 0.25, 0.08);
    });
}

fn engine(builder: &mut Builder<'_>, &Side { sign, name }: &Side) {
    let y = NACELLE_Y_M * sign;
    let nacelle = [
        Section::new(1.82, -0.14, 0.2, 0.3, 0.4),
        Section::new(1.6, -0.22, 0.33, 0.44, 0.5),
        Section::new(0.5, -0.2, 0.42, 0.44, 0.5),
        Section::new(-0.9, 0.16, 0.32, 0.2, 0.4),
    ];
    builder.hull(y, &nacelle, 14, |_, down| if down < 0.3 { NAVY } else { WHITE });
    let hub = vec3(1.9, y, 0.0);
    builder.node(&format!("propeller_{name}"), hub, None, |builder| {
        let spinner = [
            Section::round(2.2, 0.0, 0.01),
            Section::round(2.06, 0.0, 0.1),
            Section::round(1.82, 0.0, 0.16),
        ];
        builder.hull(y, &spinner, 10, |_, _| PALE);
        builder.blades(hub, vec3(0.0, 0.64, 0.72), Vec3::X, BLACK);
    });
}

fn tail(builder: &mut Builder<'_>) {
    tailplane(
        builder,
        Rib::new(vec3(-4.1, 0.0, -0.25), 1.25, 0.045),
        Rib::new(vec3(-4.4, 2.25, -0.25), 0.75, 0.045),
        SurfaceColours { fixed: WHITE, moving: PALE },
        NAVY,
    );
    let foot = Rib::new(vec3(-3.7, 0.0, -0.4), 1.65, 0.045);
    let top = Rib::new(vec3(-4.9, 0.0, -1.55), 0.72, 0.045);
    let rudder = SurfaceColours { fixed: NAVY, moving: RED };
    builder.hinged_aerofoil("rudder", &[foot, top], 0.6, Vec3::Y, rudder);
    builder.aerofoil(&rounded_tip(top, UP * 0.12), WHOLE_CHORD, Vec3::Y, WHITE);
}
