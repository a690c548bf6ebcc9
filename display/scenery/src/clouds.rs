//! The texture of the clouds, which repeats.

use glam::DVec2;

use crate::noise::{chance, ease, split};

/// Along a side of the texture.
pub const TEXELS: usize = 1024;

/// One layer of value noise. It is blended along each row of its cells once, and not for each texel.
struct Octave {
    /// For each row of cells, the value at each column of texels.
    rows: Vec<[f32; TEXELS]>,
    /// For each row of texels: the rows of cells at and after it, and the share of the second.
    blends: Vec<([usize; 2], f32)>,
}

/// Where a row or a column of texels lies among `cells`. The offset parts the octaves' grids.
fn in_cells(texel: usize, cells: usize) -> f64 {
    texel as f64 / TEXELS as f64 * cells as f64 + cells as f64 * 0.37
}

impl Octave {
    fn new(cells: usize) -> Self {
        let blend = |texel| {
            let ([cell, _], [inside, _]) = split(DVec2::splat(in_cells(texel, cells)));
            ([cell as usize % cells, (cell as usize + 1) % cells], ease(inside))
        };
        // The grid is square, so the same blends serve the columns.
        let blends: Vec<_> = (0..TEXELS).map(blend).collect();
        let row = |y: usize| {
            let corner = |x: usize| chance(x as i64, y as i64, cells as u32);
            std::array::from_fn(|column| {
                let ([left, right], across) = blends[column];
                corner(left) * (1.0 - across) + corner(right) * across
            })
        };
        Self { rows: (0..cells).map(row).collect(), blends }
    }

    fn at(&self, column: usize, row: usize) -> f32 {
        let ([below, above], up) = self.blends[row];
        self.rows[below][column] * (1.0 - up) + self.rows[above][column] * up
    }
}

/// RGBA. Red: density, spread evenly so that a threshold gives the cover. Green: shading. Blue: a
/// fine grain, for the ground.
pub fn texels() -> Vec<u8> {
    let octaves = [8, 16, 32, 64, 128, 256, 512].map(Octave::new);
    let layers = |index: usize| {
        let (column, row) = (index % TEXELS, index / TEXELS);
        let [a, b, c, d, e, f, g] = octaves.each_ref().map(|octave| octave.at(column, row));
        let billow = |value: f32| (2.0 * value - 1.0).abs();
        let density = 0.2 * a + 0.3 * b + 0.24 * c + 0.13 * d + 0.07 * e + 0.04 * f + 0.02 * g;
        [
            density,
            1.1 - 0.4 * billow(c) - 0.4 * billow(d) - 0.3 * billow(e) - 0.15 * billow(f),
            0.2 * d + 0.2 * e + 0.25 * f + 0.35 * g,
        ]
    };
    let layers: Vec<_> = (0..TEXELS * TEXELS).map(layers).collect();
    let level = |density: f32| (density * 4095.0) as usize;
    let mut below = vec![0_usize; 4096];
    layers.iter().for_each(|texel| below[level(texel[0])] += 1);
    (1..below.len()).for_each(|at| below[at] += below[at - 1]);
    let texel = |&[density, shading, grain]: &[f32; 3]| {
        [below[level(density)] as f32 / layers.len() as f32, shading, grain, 1.0]
            .map(|part| (part * 255.0) as u8)
    };
    layers.iter().flat_map(texel).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::noise::smooth;

    #[test]
    fn octave_is_the_grounds_noise_and_joins_itself_at_its_edges() {
        let octave = Octave::new(8);
        for (column, row) in [(0, 0), (17, 300), (511, 64)] {
            let point = DVec2::new(in_cells(column, 8), in_cells(row, 8));
            assert_eq!(octave.at(column, row), smooth(point, 8));
        }
        for along in 0..TEXELS {
            assert!((octave.at(TEXELS - 1, along) - octave.at(0, along)).abs() < 0.02);
            assert!((octave.at(along, TEXELS - 1) - octave.at(along, 0)).abs() < 0.02);
        }
    }
}
