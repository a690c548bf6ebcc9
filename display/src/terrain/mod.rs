//! Chooses the tiles that a view needs, keeps them, and draws them.

mod workshop;

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};

use glam::{DVec2, DVec3};
use glium::index::PrimitiveType::TrianglesList;
use glium::texture::RawImage2d;
use glium::uniforms::Sampler;
use glium::{
    BackfaceCullingMode, DrawParameters, IndexBuffer, Program, Surface, Texture2d, VertexBuffer,
    uniform,
};
use ironbird_elevation::Cell;
use ironbird_scenery::patch::{self, Budget, Patch, TEXELS};
use ironbird_scenery::tile::{Bounds, Tile};
use ironbird_world::elevation::Location;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{SEMI_MAJOR_AXIS_M, Vertical};
use workshop::Workshop;

use crate::gl::{self, Gl, Pass, filtered, program};
use crate::view::View;
use crate::{Detail, DisplayError, gl_error};

/// Tiles of 76 m, with texels of 0.6 m.
const FINEST_LEVEL: u8 = 17;
/// Coarser ones than this are never drawn, nor made.
const COARSEST_LEVEL: u8 = 3;
const UPLOADS_PER_PICTURE: usize = 6;
/// The grain of full detail repeats after this distance.
const GRAIN_M: f64 = 90.0;
const LAMP_LIGHT: [f32; 3] = [1.5, 1.05, 0.5];

const FULL: Budget = Budget {
    split_sizes: 3.0,
    most_cells: [32, 32],
    most_relief: 128,
    lights_pixels: true,
    tolerance: 0.0008,
    kept: 1200,
};
/// Mesa's software renderer pays for each triangle and each texel read.
const LIGHT: Budget = Budget {
    split_sizes: 1.5,
    most_cells: [12, 8],
    most_relief: 64,
    lights_pixels: false,
    tolerance: 0.005,
    kept: 500,
};

#[derive(Clone, Copy)]
struct Vertex {
    position: [f32; 3],
    normal: [f32; 3],
    place: [f32; 2],
}
glium::implement_vertex!(Vertex, position, normal, place);

impl From<patch::Vertex> for Vertex {
    fn from(patch::Vertex { position, normal, place }: patch::Vertex) -> Self {
        Self { position, normal, place }
    }
}

struct Mesh {
    /// What its vertices are measured from.
    centre_ecef_m: DVec3,
    cells: usize,
    vertices: VertexBuffer<Vertex>,
    cover: Texture2d,
    normals: Option<Texture2d>,
}

struct Known {
    bounds: Bounds,
    mesh: Option<Mesh>,
    /// The picture in which it was last wanted.
    wanted: u64,
    /// The ground has changed since its mesh was begun. That is drawn until there is a new one.
    is_outdated: bool,
}

impl Known {
    fn needs_mesh(&self) -> bool {
        self.mesh.is_none() || self.is_outdated
    }
}

pub(crate) struct Landscape {
    gl: Gl,
    detail: Detail,
    budget: Budget,
    terrain: Terrain,
    program: Program,
    /// By the cells along a side.
    indices: HashMap<usize, IndexBuffer<u16>>,
    workshop: Workshop,
    known: HashMap<Tile, Known>,
    /// Those that were being made when the ground changed.
    outdated_in_making: HashSet<Tile>,
    picture: u64,
    /// Nearest first.
    drawn: Vec<Tile>,
}

/// What a walk down the tree has found.
#[derive(Default)]
struct Choice {
    /// In view, and as fine as they should be.
    leaves: Vec<Tile>,
    /// Each with whether it is out of view.
    unmade: Vec<(bool, Tile)>,
}

impl Landscape {
    pub(crate) fn new(gl: &Gl, detail: Detail, terrain: &Terrain) -> Result<Self, DisplayError> {
        let (budget, ground) =
            (if detail == Detail::Light { LIGHT } else { FULL }, terrain.clone());
        Ok(Self {
            gl: gl.clone(),
            detail,
            budget,
            terrain: terrain.clone(),
            program: program!(gl, detail, "terrain", "terrain")?,
            indices: HashMap::new(),
            workshop: Workshop::new(move |tile| Patch::new(tile, &ground, &budget)),
            known: HashMap::new(),
            outdated_in_making: HashSet::new(),
            picture: 0,
            drawn: Vec::new(),
        })
    }

    fn keep(
        &mut self,
        tile: Tile,
        Patch { centre_ecef_m, cells, vertices, cover, normals }: Patch,
    ) -> Result<(), DisplayError> {
        let texture = |texels, side: usize| {
            Texture2d::new(&self.gl, RawImage2d::from_raw_rgba(texels, (side as u32, side as u32)))
                .map_err(gl_error)
        };
        let vertices: Vec<_> = vertices.into_iter().map(Vertex::from).collect();
        let vertices = VertexBuffer::immutable(&self.gl, &vertices).map_err(gl_error)?;
        let mesh = Mesh {
            centre_ecef_m,
            cells,
            vertices,
            cover: texture(cover, TEXELS)?,
            normals: normals.map(|(texels, side)| texture(texels, side)).transpose()?,
        };
        if let Entry::Vacant(place) = self.indices.entry(cells) {
            let indices =
                IndexBuffer::immutable(&self.gl, TrianglesList, &gl::grid(cells + 3, cells + 3));
            place.insert(indices.map_err(gl_error)?);
        }
        let is_outdated = self.outdated_in_making.remove(&tile);
        if let Some(known) = self.known.get_mut(&tile) {
            known.mesh = Some(mesh);
            known.is_outdated = is_outdated;
        }
        Ok(())
    }

    /// Has the tiles that lie on these cells of real ground made again.
    pub(crate) fn outdate(&mut self, cells: &[Cell]) {
        self.outdated_in_making.extend(self.workshop.begun());
        for (tile, known) in &mut self.known {
            let centre = Location::under(Vertical::through(known.bounds.centre_ecef_m).up_ecef);
            if cells.iter().any(|cell| cell.distance_m(centre) < tile.size_m()) {
                known.bounds = tile.bounds(&self.terrain);
                known.is_outdated = true;
            }
        }
    }

    /// Adds what should be drawn of `tile` to `drawn`: itself, while any finer tile in view is
    /// unmade. False if not even that can be. Tiles all round are ordered, for when the view turns.
    fn walk(&mut self, tile: Tile, view: &View, farthest_m: f64, choice: &mut Choice) -> bool {
        let known = self.known.entry(tile).or_insert_with(|| Known {
            bounds: tile.bounds(&self.terrain),
            mesh: None,
            wanted: 0,
            is_outdated: false,
        });
        known.wanted = self.picture;
        let needs_mesh = known.needs_mesh();
        let (Bounds { centre_ecef_m, radius_m }, is_made) = (known.bounds, known.mesh.is_some());
        let distance_m = centre_ecef_m.distance(view.eye_ecef_m);
        if distance_m - radius_m > farthest_m {
            return true;
        }
        let (is_seen, before) = (view.sees(centre_ecef_m, radius_m), self.drawn.len());
        choice
            .unmade
            .extend((needs_mesh && tile.level >= COARSEST_LEVEL).then_some((!is_seen, tile)));
        if tile.level < COARSEST_LEVEL
            || tile.level < FINEST_LEVEL && distance_m < self.budget.split_sizes * tile.size_m()
        {
            if tile.children().map(|child| self.walk(child, view, farthest_m, choice)) == [true; 4]
            {
                return true;
            } else if is_made {
                self.drawn.truncate(before);
            }
        } else if is_seen {
            choice.leaves.push(tile);
        }
        self.drawn.extend((is_seen && is_made).then_some(tile));
        is_made || !is_seen
    }

    fn choose(&mut self, view: &View) -> Choice {
        let horizon_m = |height_m: f64| (height_m * (2.0 * SEMI_MAJOR_AXIS_M + height_m)).sqrt();
        let [lowest_m, highest_m] = self.terrain.range_m();
        let farthest_m = horizon_m((view.vertical.altitude_m - lowest_m).max(1.0))
            + horizon_m(highest_m - lowest_m) * 0.7;
        let mut choice = Choice::default();
        self.picture += 1;
        self.drawn.clear();
        if farthest_m.is_finite() && view.eye_ecef_m.is_finite() {
            Tile::faces()
                .into_iter()
                .for_each(|face| _ = self.walk(face, view, farthest_m, &mut choice));
        }
        self.drawn.sort_by_cached_key(|tile| {
            self.known[tile].bounds.centre_ecef_m.distance(view.eye_ecef_m) as u64
        });
        choice
    }

    /// Waits for all that a view needs.
    pub(crate) fn complete(&mut self, view: &View) -> Result<(), DisplayError> {
        let mut leaves = self.choose(view).leaves;
        leaves.retain(|tile| self.known[tile].needs_mesh());
        self.workshop.order(leaves.iter().copied());
        while leaves.iter().any(|tile| self.known[tile].mesh.is_none())
            && let Some((tile, patch)) = self.workshop.collect(true)
        {
            self.keep(tile, patch)?;
        }
        Ok(())
    }

    /// Takes what has been made, and orders what is lacking: what is in view first, coarse to fine.
    pub(crate) fn update(&mut self, view: &View) -> Result<(), DisplayError> {
        for _ in 0..UPLOADS_PER_PICTURE {
            let Some((tile, patch)) = self.workshop.collect(false) else { break };
            self.keep(tile, patch)?;
        }
        let mut unmade = self.choose(view).unmade;
        unmade.sort_by_key(|&(is_unseen, tile)| (is_unseen, tile.level));
        self.workshop.order(unmade.into_iter().map(|(_, tile)| tile));
        if self.known.len() > self.budget.kept {
            self.known.retain(|_, known| known.wanted == self.picture);
        }
        Ok(())
    }

    pub(crate) fn draw(
        &self,
        target: &mut impl Surface,
        pass: &Pass<'_>,
        clouds: Sampler<'_, Texture2d>,
    ) -> Result<(), DisplayError> {
        let parameters = DrawParameters {
            backface_culling: BackfaceCullingMode::CullClockwise,
            ..pass.opaque()
        };
        let layer = &pass.air.clouds;
        for tile in &self.drawn {
            let Known { bounds, mesh: Some(mesh), .. } = &self.known[tile] else { continue };
            if !pass.reaches(bounds.centre_ecef_m, bounds.radius_m) {
                continue;
            }
            let grain =
                (tile.on_face_m(DVec2::ZERO) / GRAIN_M).fract().extend(tile.size_m() / GRAIN_M);
            let normals = mesh.normals.as_ref().unwrap_or(&mesh.cover);
            let uniforms = uniform! {
                offset: pass.view.offset_m(mesh.centre_ecef_m),
                texel: [&mesh.cover, normals].map(|texture| 1.0 / texture.width() as f32),
                cover: filtered(&self.gl, &mesh.cover, self.detail),
                normals: filtered(&self.gl, normals, self.detail),
                lamp_light: LAMP_LIGHT.map(|part| part * pass.air.night),
                clouds: clouds,
                threshold: layer.threshold,
                pattern_x: layer.shadow_pattern[0],
                pattern_y: layer.shadow_pattern[1],
                grain: grain.as_vec3().to_array(),
            };
            pass.draw(
                target,
                (&mesh.vertices, &self.indices[&mesh.cells]),
                &self.program,
                uniforms,
                &parameters,
            )?;
        }
        Ok(())
    }
}
