//! A light show as it was designed: where each drone is to be, and its colour.

/// One row of a drone's file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Knot {
    /// From the start of the show.
    pub time_ms: u32,
    /// Forward, left and up.
    pub position_m: [f32; 3],
    /// Red, green and blue.
    pub light: [u8; 3],
}

/// One drone's part. It waits at the first knot and stays at the last, with straight lines between.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// Its file's, without the ending.
    pub name: String,
    /// At least one, in rising order of time.
    pub knots: Vec<Knot>,
}

/// Every drone's part.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Show {
    /// In the order of their numbers.
    pub tracks: Vec<Track>,
}

impl Knot {
    /// Its time.
    pub fn time_s(&self) -> f64 {
        f64::from(self.time_ms) / 1000.0
    }
}

impl Show {
    /// The time of its last knot.
    pub fn duration_s(&self) -> f64 {
        self.tracks
            .iter()
            .filter_map(|track| track.knots.last())
            .map(Knot::time_s)
            .fold(0.0, f64::max)
    }

    /// How many knots it has.
    pub fn rows(&self) -> usize {
        self.tracks.iter().map(|track| track.knots.len()).sum()
    }
}
