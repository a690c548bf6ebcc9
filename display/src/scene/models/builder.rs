//! Makes the built-in models from simple solids, most of which are lofted over rings of points.

use std::f32::consts::PI;
use std::ops::Range;

use glam::{Affine3A, DVec3, Mat3, Quat, Vec2, Vec3};

use super::drives::conventional_drive;
use super::mesh::{BODY_FROM_GLTF, PartStyle, Vertex};
use super::model::Model;
use super::sections::{Rib, Ring, Section, superellipse};
use crate::config::ModelConfig;

/// An sRGB colour, with each part from 0 to 1.
pub(crate) type Rgb = [f32; 3];

const TYRE_COLOUR: Rgb = [0.07; 3];
const HUB_COLOUR: Rgb = [0.7; 3];
/// The gap between a wing and its control surface, as a share of the chord.
const HINGE_GAP: f32 = 0.008;

/// The colours of a stretch of wing and of the control surface behind it.
#[derive(Clone, Copy)]
pub(super) struct SurfaceColours {
    pub(super) fixed: Rgb,
    pub(super) moving: Rgb,
}

#[derive(Clone, Copy)]
struct Corner {
    position: Vec3,
    normal: Vec3,
}

pub(crate) struct Builder<'a> {
    model: Model,
    config: &'a ModelConfig,
    /// The joint that moves whatever is added next.
    joint: Option<usize>,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(config: &'a ModelConfig) -> Self {
        Self { model: Model::default(), config, joint: None }
    }

    pub(crate) fn finish(mut self) -> Model {
        // This moves nothing, but it measures the model.
        self.model.apply_transform(Affine3A::IDENTITY);
        self.model
    }

    /// Adds a convex polygon, as a fan of triangles.
    fn polygon(&mut self, corners: &[Corner], colour: Rgb) {
        let part =
            self.model.part_with_style(PartStyle { joint: self.joint, ..PartStyle::default() });
        let first = part.vertices.len() as u32;
        for last in 2..corners.len() as u32 {
            part.indices.extend([first, first + last - 1, first + last]);
        }
        for corner in corners {
            part.vertices.push(Vertex {
                position: corner.position.to_array(),
                normal: corner.normal.to_array(),
                colour: Vec3::from(colour).extend(1.0).into(),
                uv: [0.0; 2],
            });
        }
    }

    /// Adds a flat convex polygon, whose normal is on the side that `outward` points to.
    fn flat_polygon(&mut self, points: &[Vec3], outward: Vec3, colour: Rgb) {
        let triangle_areas =
            points.windows(2).map(|edge| (edge[0] - points[0]).cross(edge[1] - points[0]));
        let normal = facing(triangle_areas.sum(), outward);
        let corners: Vec<_> = points.iter().map(|&position| Corner { position, normal }).collect();
        self.polygon(&corners, colour);
    }

    /// Adds a smooth skin over rings that have the same number of points, and closes both its ends.
    /// `paint` is given a facet's centre, and how far round the rings the facet is, from 0 to 1.
    fn loft(&mut self, rings: &[Ring], paint: impl Fn(Vec3, f32) -> Rgb) {
        let last = rings.len() - 1;
        let count = rings[0].len();
        for ring in 0..last {
            for step in 0..count {
                let corners = [
                    loft_corner(rings, ring, step),
                    loft_corner(rings, ring, step + 1),
                    loft_corner(rings, ring + 1, step + 1),
                    loft_corner(rings, ring + 1, step),
                ];
                let centre = corners.iter().map(|corner| corner.position).sum::<Vec3>() / 4.0;
                self.polygon(&corners, paint(centre, (step as f32 + 0.5) / count as f32));
            }
        }
        self.end_cap(&rings[0], &rings[1], &paint);
        self.end_cap(&rings[last], &rings[last - 1], &paint);
    }

    fn end_cap(&mut self, end: &Ring, neighbour: &Ring, paint: &impl Fn(Vec3, f32) -> Rgb) {
        let centre = centroid(end);
        self.flat_polygon(end, centre - centroid(neighbour), paint(centre, 0.0));
    }

    /// Adds a body that lies along x with its middle at `y`, and has `facets` round each section.
    /// `paint` is given a facet's x, and how far it is from the top round to the bottom, from 0 to
    /// 1.
    pub(super) fn hull(
        &mut self,
        y: f32,
        sections: &[Section],
        facets: usize,
        paint: impl Fn(f32, f32) -> Rgb,
    ) {
        let rings: Vec<_> = sections.iter().map(|section| section.outline(y, facets)).collect();
        self.loft(&rings, |centre, around| paint(centre.x, 2.0 * around.min(1.0 - around)));
    }

    pub(super) fn rod(&mut self, from: Vec3, to: Vec3, radius: f32, colour: Rgb) {
        let (first_axis, second_axis) = (to - from).normalize().any_orthonormal_pair();
        let rings = [from, to]
            .map(|end| superellipse(end, first_axis * radius, second_axis * radius, 0.0, 6));
        self.loft(&rings, |_, _| colour);
    }

    /// Adds a wheel whose axle lies along y.
    pub(super) fn wheel(&mut self, centre: Vec3, radius: f32, half_width: f32) {
        let rim = |width_share: f32, radius_share: f32| {
            let rim_centre = centre + Vec3::Y * width_share * half_width;
            superellipse(
                rim_centre,
                Vec3::X * radius * radius_share,
                Vec3::Z * radius * radius_share,
                0.0,
                12,
            )
        };
        let rims = [
            rim(-1.01, 0.45),
            rim(-1.0, 0.85),
            rim(-0.5, 1.0),
            rim(0.5, 1.0),
            rim(1.0, 0.85),
            rim(1.01, 0.45),
        ];
        self.loft(&rims, |facet, _| {
            let is_hub = (facet.y - centre.y).abs() > 1.008 * half_width;
            if is_hub { HUB_COLOUR } else { TYRE_COLOUR }
        });
    }

    /// Adds a solid with sharp edges, by sweeping a convex outline along a vector.
    pub(crate) fn prism(&mut self, outline: &[Vec3], along: Vec3, colour: Rgb) {
        let far_outline: Vec<_> = outline.iter().map(|&point| point + along).collect();
        self.flat_polygon(outline, -along, colour);
        self.flat_polygon(&far_outline, along, colour);

        let centre = centroid(outline);
        for (&point, &next) in outline.iter().zip(outline.iter().cycle().skip(1)) {
            self.flat_polygon(
                &[point, next, next + along, point + along],
                point.midpoint(next) - centre,
                colour,
            );
        }
    }

    /// Adds a box between two opposite corners.
    pub(crate) fn block(&mut self, from: Vec3, to: Vec3, colour: Rgb) {
        let outline = [from, from.with_y(to.y), to.with_x(from.x), from.with_z(to.z)];
        self.prism(&outline, Vec3::X * (to.x - from.x), colour);
    }

    /// Adds the part of a wing between two shares of its chord. `upper` points to its upper side.
    pub(super) fn aerofoil(&mut self, ribs: &[Rib], part: Range<f32>, upper: Vec3, colour: Rgb) {
        let rings: Vec<_> = ribs.iter().map(|rib| rib.outline(&part, upper)).collect();
        self.loft(&rings, |_, _| colour);
    }

    /// Adds a stretch of wing whose part behind `hinge_share` of its chord is the node `name`.
    pub(super) fn hinged_aerofoil(
        &mut self,
        name: &str,
        ribs: &[Rib],
        hinge_share: f32,
        upper: Vec3,
        colours: SurfaceColours,
    ) {
        self.aerofoil(ribs, 0.0..hinge_share, upper, colours.fixed);
        let hinge_start = ribs[0].point_on_chord(hinge_share);
        let hinge_end = ribs[ribs.len() - 1].point_on_chord(hinge_share);
        self.node(name, hinge_start, Some(hinge_end - hinge_start), |builder| {
            builder.aerofoil(ribs, hinge_share + HINGE_GAP..1.0, upper, colours.moving);
        });
    }

    /// Adds a node at `pivot`, which moves whatever `build` adds. The node has glTF's axes, turned
    /// as little as will bring the axis of its conventional drive onto `hinge`.
    pub(super) fn node(
        &mut self,
        name: &str,
        pivot: Vec3,
        hinge: Option<Vec3>,
        build: impl FnOnce(&mut Self),
    ) {
        let mut rotation = Quat::IDENTITY;
        if let Some(hinge) = hinge
            && let Some(drive) = conventional_drive(name)
        {
            let drive_axis = BODY_FROM_GLTF * DVec3::from(drive.axis).as_vec3();
            rotation = Quat::from_rotation_arc(
                drive_axis,
                hinge.normalize() * hinge.dot(drive_axis).signum(),
            );
        }
        let body_from_node =
            Affine3A::from_mat3_translation(Mat3::from_quat(rotation) * BODY_FROM_GLTF, pivot);

        let parent = self.joint;
        self.joint = self.model.add_node(name, parent, body_from_node, self.config);
        build(self);
        self.joint = parent;
    }

    /// Adds two twisted blades, which reach from `hub` by `span` each way and turn about `axis`.
    pub(super) fn blades(&mut self, hub: Vec3, span: Vec3, axis: Vec3, colour: Rgb) {
        let length = span.length();
        let flat_chord = span.normalize().cross(axis);
        for side in [-1.0, 1.0] {
            let section = |span_share: f32, width_share: f32| {
                let twist = Vec2::from_angle(PI / 4.0 * (1.1 - span_share));
                let chord = flat_chord * twist.x * side + axis * twist.y;
                superellipse(
                    hub + span * span_share * side,
                    chord * width_share * length,
                    chord.cross(span) * 0.012,
                    0.0,
                    4,
                )
            };
            let rings = [
                section(0.03, 0.04),
                section(0.35, 0.095),
                section(0.85, 0.07),
                section(1.0, 0.025),
            ];
            self.loft(&rings, |_, _| colour);
        }
    }
}

fn centroid(points: &[Vec3]) -> Vec3 {
    points.iter().sum::<Vec3>() / points.len() as f32
}

/// Normalises `normal`, and reverses it if it points away from `outward`.
fn facing(normal: Vec3, outward: Vec3) -> Vec3 {
    let unit = normal.normalize_or(outward);
    unit * unit.dot(outward).signum()
}

/// One point of a loft, with a normal that is smoothed over its neighbours. `step` wraps round.
fn loft_corner(rings: &[Ring], ring: usize, step: usize) -> Corner {
    let count = rings[0].len();
    let point = |ring: usize, step: usize| rings[ring][step % count];
    let position = point(ring, step);
    let around = (point(ring, step + 1) - position).normalize_or_zero()
        + (position - point(ring, step + count - 1)).normalize_or_zero();
    let along = point((ring + 1).min(rings.len() - 1), step) - point(ring.saturating_sub(1), step);
    Corner { position, normal: facing(around.cross(along), position - centroid(&rings[ring])) }
}
