//! Makes the texture of the clouds, which repeats without a seam.

use crate::noise::{LatticeCoordinate, mix, smoothstep, white_noise};

/// The number of texels along a side of the texture.
pub const TEXELS: usize = 1024;

const OCTAVE_COUNT: usize = 7;
/// The number of lattice cells along a side of the texture, in each octave of noise.
const OCTAVE_CELLS: [usize; OCTAVE_COUNT] = [8, 16, 32, 64, 128, 256, 512];
/// Each octave's lattice is moved by this share of the texture, so that their lines do not
/// coincide.
const LATTICE_SHIFT: f64 = 0.37;
/// The number of bins in the histogram by which density is equalised.
const DENSITY_BINS: usize = 4096;

/// Where a row or a column of texels lies between two lines of an octave's lattice.
#[derive(Clone, Copy)]
struct Blend {
    line_before: usize,
    line_after: usize,
    /// The weight of `line_after`.
    share: f32,
}

impl Blend {
    fn of_texel(texel: usize, cells: usize) -> Self {
        let coordinate = LatticeCoordinate::of(lattice_position(texel, cells));
        let line = coordinate.cell as usize;
        Self {
            line_before: line % cells,
            line_after: (line + 1) % cells,
            share: smoothstep(coordinate.fraction),
        }
    }
}

/// Returns where a row or a column of texels lies in a lattice of so many `cells`.
fn lattice_position(texel: usize, cells: usize) -> f64 {
    texel as f64 / TEXELS as f64 * cells as f64 + cells as f64 * LATTICE_SHIFT
}

/// One octave of value noise. It is blended along each line of its lattice once, and not again for
/// each texel.
struct Octave {
    /// For each horizontal line of the lattice, the value at each column of texels.
    lines: Vec<[f32; TEXELS]>,
    /// The blend of each row of texels. The lattice is square, so these serve the columns too.
    blends: Vec<Blend>,
}

impl Octave {
    fn new(cells: usize) -> Self {
        let blends: Vec<_> = (0..TEXELS).map(|texel| Blend::of_texel(texel, cells)).collect();
        let mut lines = Vec::with_capacity(cells);
        for y in 0..cells {
            let value_at = |x: usize| white_noise(x as i64, y as i64, cells as u32);
            lines.push(std::array::from_fn(|column| {
                let blend = blends[column];
                mix(value_at(blend.line_before), value_at(blend.line_after), blend.share)
            }));
        }
        Self { lines, blends }
    }

    fn at(&self, column: usize, row: usize) -> f32 {
        let blend = self.blends[row];
        mix(
            self.lines[blend.line_before][column],
            self.lines[blend.line_after][column],
            blend.share,
        )
    }
}

/// The three channels of one texel, before density is equalised.
struct Texel {
    density: f32,
    shading: f32,
    grain: f32,
}

impl Texel {
    /// Sums the octaves' values at the texel, which are given from the coarsest to the finest. The
    /// weights set only how the clouds look.
    fn from_octaves(noise: [f32; OCTAVE_COUNT]) -> Self {
        let billow = |octave: usize| (2.0 * noise[octave] - 1.0).abs();
        Self {
            density: 0.2 * noise[0]
                + 0.3 * noise[1]
                + 0.24 * noise[2]
                + 0.13 * noise[3]
                + 0.07 * noise[4]
                + 0.04 * noise[5]
                + 0.02 * noise[6],
            shading: 1.1 - 0.4 * billow(2) - 0.4 * billow(3) - 0.3 * billow(4) - 0.15 * billow(5),
            grain: 0.2 * noise[3] + 0.2 * noise[4] + 0.25 * noise[5] + 0.35 * noise[6],
        }
    }

    fn density_bin(&self) -> usize {
        (self.density * (DENSITY_BINS - 1) as f32) as usize
    }
}

/// Returns the texture as RGBA. Red is the clouds' density, equalised so that a threshold on it
/// gives the share of the sky that is covered. Green is their shading. Blue is a fine grain for the
/// ground.
pub fn texels() -> Vec<u8> {
    let octaves = OCTAVE_CELLS.map(Octave::new);
    let mut texels = Vec::with_capacity(TEXELS * TEXELS);
    for row in 0..TEXELS {
        for column in 0..TEXELS {
            let noise = octaves.each_ref().map(|octave| octave.at(column, row));
            texels.push(Texel::from_octaves(noise));
        }
    }

    let cumulative_counts = cumulative_density_histogram(&texels);
    let mut rgba = Vec::with_capacity(4 * texels.len());
    for texel in &texels {
        let equalised_density = cumulative_counts[texel.density_bin()] as f32 / texels.len() as f32;
        let channels = [equalised_density, texel.shading, texel.grain, 1.0];
        rgba.extend(channels.map(|channel| (channel * 255.0) as u8));
    }
    rgba
}

/// Returns, for each bin, how many texels have a density in that bin or a lower one.
fn cumulative_density_histogram(texels: &[Texel]) -> Vec<usize> {
    let mut counts = vec![0; DENSITY_BINS];
    for texel in texels {
        counts[texel.density_bin()] += 1;
    }
    for bin in 1..DENSITY_BINS {
        counts[bin] += counts[bin - 1];
    }
    counts
}

#[cfg(test)]
mod tests {
    use glam::DVec2;

    use super::*;
    use crate::noise::value_noise;

    #[test]
    fn octave_is_the_grounds_noise_and_joins_itself_at_its_edges() {
        let octave = Octave::new(8);
        for (column, row) in [(0, 0), (17, 300), (511, 64)] {
            let point = DVec2::new(lattice_position(column, 8), lattice_position(row, 8));
            assert_eq!(octave.at(column, row), value_noise(point, 8));
        }
        for along in 0..TEXELS {
            assert!((octave.at(TEXELS - 1, along) - octave.at(0, along)).abs() < 0.02);
            assert!((octave.at(along, TEXELS - 1) - octave.at(along, 0)).abs() < 0.02);
        }
    }
}
