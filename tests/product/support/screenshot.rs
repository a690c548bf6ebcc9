//! Takes screenshots, and measures what is in them.

use std::fs::File;
use std::io::BufReader;

use serde_json::Value;

use super::process::Process;
use super::rig::Rig;
use super::wait::wait_until;

/// A colour whose components go from 0 to 255. They are wide and signed, so that tests can do sums.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rgb {
    pub(crate) red: i32,
    pub(crate) green: i32,
    pub(crate) blue: i32,
}

impl Rgb {
    fn differs_plainly_from(self, other: Self) -> bool {
        const MAX_UNNOTICED: i32 = 24;
        (self.red - other.red).abs() > MAX_UNNOTICED
            || (self.green - other.green).abs() > MAX_UNNOTICED
            || (self.blue - other.blue).abs() > MAX_UNNOTICED
    }
}

pub(crate) fn is_red(Rgb { red, green, blue }: Rgb) -> bool {
    red > 2 * green && red > 2 * blue && red > 40
}

/// Returns whether a colour is a blue so pure that no sky has it.
pub(crate) fn is_blue(Rgb { red, green, blue }: Rgb) -> bool {
    blue > 4 * red && blue > 4 * green && blue > 40
}

pub(crate) fn is_hud_green(Rgb { red, green, blue }: Rgb) -> bool {
    green > 190 && green > red + 60 && green > blue + 50
}

/// Returns whether a colour is the amber of warnings.
pub(crate) fn is_amber(Rgb { red, green, blue }: Rgb) -> bool {
    red > 200 && (140..210).contains(&green) && blue < 80
}

/// A position in pixels, right and down from the top left corner of an image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point<T = usize> {
    pub(crate) x: T,
    pub(crate) y: T,
}

impl Rig {
    /// Starts a scenario and freezes it at its start, at noon in clear air, with nothing drawn over
    /// the scene. The whole scenario is left in `pose.toml`.
    pub(crate) fn fly_frozen(&self, scenario: &str) -> Process {
        self.write(
            "clear.toml",
            "rate_hz = 100\n\
             sky = { time_h = 12, cloud_cover = 0, visibility_m = 500e3 }\n\
             camera = { hud = false, labels = false, trails = false }",
        );
        self.write("posed.toml", scenario);
        self.write("pose.toml", "include = ['clear.toml', 'posed.toml']");
        let backend = self.fly("run pose.toml --headless");
        self.succeed("set sim.frozen true");
        self.succeed("set sim.reset true");
        backend
    }
}

pub(crate) struct Screenshot {
    pub(crate) width: usize,
    height: usize,
    rgb_bytes: Vec<u8>,
}

impl Screenshot {
    /// Takes a screenshot of live data, with no X server. `options` are for `ironbird display`.
    pub(crate) fn take(rig: &Rig, options: &str) -> Self {
        Self::take_until(rig, options, |log| log["live"] == true)
    }

    /// Takes a screenshot that the display knows to show stale data.
    pub(crate) fn take_stale(rig: &Rig, options: &str) -> Self {
        Self::take_until(rig, options, |log| log["live"] == false)
    }

    /// Takes screenshots until the display's log is right. One may not be enough, because a busy
    /// machine can hold the frames up.
    fn take_until(rig: &Rig, options: &str, is_right: impl Fn(&Value) -> bool) -> Self {
        let command = format!("display --log --screenshot shot.png {options}");
        wait_until("a screenshot", || {
            is_right(&serde_json::from_str(&rig.succeed(command.trim())).unwrap())
        });
        Self::read(rig)
    }

    /// Reads the rig's `shot.png`.
    pub(crate) fn read(rig: &Rig) -> Self {
        let file = BufReader::new(File::open(rig.path("shot.png")).unwrap());
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut rgb_bytes = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut rgb_bytes).unwrap();
        Self { width: info.width as usize, height: info.height as usize, rgb_bytes }
    }

    pub(crate) fn pixel(&self, x: usize, y: usize) -> Rgb {
        let start = (y * self.width + x) * 3;
        Rgb {
            red: self.rgb_bytes[start].into(),
            green: self.rgb_bytes[start + 1].into(),
            blue: self.rgb_bytes[start + 2].into(),
        }
    }

    fn points(&self) -> impl Iterator<Item = Point> {
        (0..self.height).flat_map(|y| (0..self.width).map(move |x| Point { x, y }))
    }

    /// Returns the position of each pixel that has a wanted colour, row by row.
    pub(crate) fn find(&self, is_wanted: impl Fn(Rgb) -> bool) -> Vec<Point> {
        self.points().filter(|point| is_wanted(self.pixel(point.x, point.y))).collect()
    }

    /// Counts the pixels that have a wanted colour.
    pub(crate) fn count(&self, is_wanted: impl Fn(Rgb) -> bool) -> usize {
        self.find(is_wanted).len()
    }

    /// Returns the centroid of the pixels that have a wanted colour.
    #[track_caller]
    pub(crate) fn centroid(&self, is_wanted: impl Fn(Rgb) -> bool) -> Point<f64> {
        let found = self.find(is_wanted);
        assert!(!found.is_empty(), "nothing has that colour");
        // The centre of a pixel is half a pixel from its corner.
        let mean = |sum: usize| sum as f64 / found.len() as f64 + 0.5;
        Point {
            x: mean(found.iter().map(|point| point.x).sum()),
            y: mean(found.iter().map(|point| point.y).sum()),
        }
    }

    /// Returns the position of each pixel that plainly differs in another screenshot.
    pub(crate) fn changes(&self, other: &Self) -> Vec<Point> {
        self.points()
            .filter(|&Point { x, y }| self.pixel(x, y).differs_plainly_from(other.pixel(x, y)))
            .collect()
    }

    /// Returns the row of the horizon in column `x`. The sky pales downwards, and the ground starts
    /// darker.
    pub(crate) fn horizon_row(&self, x: usize) -> f64 {
        let mut palest = self.pixel(x, 0).blue;
        for y in 1..self.height {
            let blue = self.pixel(x, y).blue;
            palest = palest.max(blue);
            if blue < palest - 6 {
                return y as f64;
            }
        }
        panic!("column {x} has no horizon");
    }

    /// Returns the bank that the horizon shows, measured in two columns `inset` pixels from the
    /// edges. In a right bank the horizon rises to the right.
    pub(crate) fn bank_deg(&self, inset: usize) -> f64 {
        let rise = self.horizon_row(inset) - self.horizon_row(self.width - 1 - inset);
        rise.atan2((self.width - 1 - 2 * inset) as f64).to_degrees()
    }
}
