//! A light show as it was designed: where each drone is to be, and in what colour.

/// A drone's position and colour at one moment. It is one row of the drone's file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Keyframe {
    /// The time since the start of the show.
    pub time_ms: u32,
    /// The position forward, left and up from the show's origin.
    pub position_m: [f32; 3],
    /// The light's red, green and blue.
    pub light: [u8; 3],
}

impl Keyframe {
    /// Returns the time since the start of the show, in seconds.
    pub fn time_s(&self) -> f64 {
        f64::from(self.time_ms) / 1000.0
    }
}

/// One drone's part in a show. The drone waits at the first keyframe, flies straight lines between
/// keyframes, and stays at the last.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// The name of the drone's file, without its extension.
    pub name: String,
    /// At least one keyframe, in rising order of time.
    pub keyframes: Vec<Keyframe>,
}

/// The tracks of all the drones of a show.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Show {
    /// The tracks, in the order of the drones' numbers.
    pub tracks: Vec<Track>,
}

impl Show {
    /// Returns the time of the show's last keyframe.
    pub fn duration_s(&self) -> f64 {
        let last_keyframes = self.tracks.iter().filter_map(|track| track.keyframes.last());
        last_keyframes.map(Keyframe::time_s).fold(0.0, f64::max)
    }

    /// Returns how many keyframes the tracks have in all.
    pub fn keyframe_count(&self) -> usize {
        self.tracks.iter().map(|track| track.keyframes.len()).sum()
    }
}
