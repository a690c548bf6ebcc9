//! Measures screenshots.

use std::fs::File;
use std::io::BufReader;

use serde_json::Value;

use super::{Process, Rig, wait_until};

pub(crate) type Rgb = [i32; 3];

pub(crate) fn is_red([red, green, blue]: Rgb) -> bool {
    red > 2 * green && red > 2 * blue && red > 40
}

/// No sky is this pure.
pub(crate) fn is_blue([red, green, blue]: Rgb) -> bool {
    blue > 4 * red && blue > 4 * green && blue > 40
}

pub(crate) fn is_hud([red, green, blue]: Rgb) -> bool {
    green > 190 && green > red + 60 && green > blue + 50
}

pub(crate) fn is_amber([red, green, blue]: Rgb) -> bool {
    red > 200 && (140..210).contains(&green) && blue < 80
}

pub(crate) struct Picture {
    pub(crate) width: usize,
    pub(crate) height: usize,
    rgb: Vec<u8>,
}

impl Rig {
    /// Holds a scenario still at its start, at noon in clear air, with nothing drawn over the scene.
    pub(crate) fn pose(&self, scenario: &str) -> Process {
        self.write(
            "clear.toml",
            "rate_hz = 100\nsky = { time_h = 12, cloud_cover = 0, visibility_m = 500e3 }\n\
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

impl Picture {
    /// Takes a screenshot with no X server; again, if a busy machine had held the frames up.
    pub(crate) fn take(rig: &Rig, options: &str) -> Self {
        Self::take_when(rig, options, true)
    }

    pub(crate) fn take_when(rig: &Rig, options: &str, is_live: bool) -> Self {
        let command = format!("display --log --screenshot shot.png {options}");
        wait_until("a picture", || {
            serde_json::from_str::<Value>(&rig.succeed(command.trim())).unwrap()["live"] == is_live
        });
        Self::read(rig)
    }

    pub(crate) fn read(rig: &Rig) -> Self {
        let file = BufReader::new(File::open(rig.path("shot.png")).unwrap());
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut rgb).unwrap();
        Self { width: info.width as usize, height: info.height as usize, rgb }
    }

    pub(crate) fn pixel(&self, x: usize, y: usize) -> Rgb {
        std::array::from_fn(|part| self.rgb[(y * self.width + x) * 3 + part].into())
    }

    /// The column and row of each pixel that passes.
    pub(crate) fn find(&self, test: impl Fn(Rgb) -> bool) -> Vec<[usize; 2]> {
        let all = (0..self.height).flat_map(|y| (0..self.width).map(move |x| [x, y]));
        all.filter(|&[x, y]| test(self.pixel(x, y))).collect()
    }

    pub(crate) fn count(&self, test: impl Fn(Rgb) -> bool) -> usize {
        self.find(test).len()
    }

    /// The middle of the pixels that pass, from the top left corner of the picture.
    #[track_caller]
    pub(crate) fn centre(&self, test: impl Fn(Rgb) -> bool) -> [f64; 2] {
        let found = self.find(test);
        assert!(!found.is_empty(), "nothing has that colour");
        let sum = |axis: usize| found.iter().map(|at| at[axis]).sum::<usize>() as f64;
        [0, 1].map(|axis| sum(axis) / found.len() as f64 + 0.5)
    }

    /// The pixels that plainly differ in another picture.
    pub(crate) fn changes(&self, other: &Self) -> Vec<[usize; 2]> {
        let differs = |&[x, y]: &[usize; 2]| {
            self.pixel(x, y)
                .iter()
                .zip(other.pixel(x, y))
                .any(|(own, their)| (own - their).abs() > 24)
        };
        self.find(|_| true).into_iter().filter(differs).collect()
    }

    /// The row of the horizon in a column. The sky pales downwards, and the ground starts darker.
    pub(crate) fn horizon(&self, x: usize) -> f64 {
        let blue = |y| self.pixel(x, y)[2];
        let mut rows = 1..self.height;
        let mut palest = blue(0);
        let ground = rows.find(|&y| {
            palest = palest.max(blue(y));
            blue(y) < palest - 6
        });
        ground.expect("the column has a horizon") as f64
    }

    /// The bank that the horizon shows, from two columns `inset` from the edges. In a right bank
    /// the horizon rises to the right.
    pub(crate) fn bank_deg(&self, inset: usize) -> f64 {
        let rise = self.horizon(inset) - self.horizon(self.width - 1 - inset);
        rise.atan2((self.width - 1 - 2 * inset) as f64).to_degrees()
    }
}
