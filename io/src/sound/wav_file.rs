//! Writes soundscapes to a WAV file, whose time is the simulation's.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use hound::{SampleFormat, WavSpec, WavWriter};

use super::listener::Soundscape;
use super::synthesiser::Synthesiser;

const SAMPLE_RATE_HZ: u32 = 44_100;
/// The format's sizes have 32 bits, which is enough for 13 hours.
const MAX_DURATION_S: f64 = 12.0 * 3600.0;
/// A longer step in time is a seek or a gap, and is left out.
const MAX_STEP_S: f64 = 60.0;

/// A sound of one channel and 16 bits that is being written.
pub struct WavFile {
    /// The header's sizes are filled in at the end, so the samples gather in a file that has no name.
    spool: File,
    writer: WavWriter<BufWriter<File>>,
    synthesiser: Synthesiser,
    last_time_s: Option<f64>,
    duration_s: f64,
}

impl WavFile {
    /// Starts an empty sound, with a `volume` from 0 to 1.
    pub fn new(volume: f32) -> io::Result<Self> {
        let spool = tempfile::tempfile()?;
        let spec = WavSpec {
            channels: 1,
            sample_rate: SAMPLE_RATE_HZ,
            bits_per_sample: 16,
            sample_format: SampleFormat::Int,
        };
        let writer = WavWriter::new(BufWriter::new(spool.try_clone()?), spec);
        Ok(Self {
            spool,
            writer: writer.map_err(io::Error::other)?,
            synthesiser: Synthesiser::new(SAMPLE_RATE_HZ, volume),
            last_time_s: None,
            duration_s: 0.0,
        })
    }

    /// How long the sound is so far.
    pub fn duration_s(&self) -> f64 {
        self.duration_s
    }

    /// Whether the file has no room for more.
    pub fn is_full(&self) -> bool {
        self.duration_s >= MAX_DURATION_S
    }

    /// Adds `scape` for the simulation time from the last call to `time_s`.
    pub fn extend_to(&mut self, time_s: f64, scape: &Soundscape) -> io::Result<()> {
        let step_s = time_s - self.last_time_s.replace(time_s).unwrap_or(time_s);
        if !(0.0..=MAX_STEP_S).contains(&step_s) {
            return Ok(());
        }
        if self.is_full() {
            return Err(io::Error::other("a WAV file can hold 12 hours"));
        }
        self.duration_s += step_s;
        let sample_count = (self.duration_s * f64::from(SAMPLE_RATE_HZ)).round() as u32;
        for _ in self.writer.len()..sample_count {
            let sample = self.synthesiser.next(scape) * f32::from(i16::MAX);
            self.writer.write_sample(sample as i16).map_err(io::Error::other)?;
        }
        Ok(())
    }

    /// Writes the whole file to `out`.
    pub fn finish(mut self, out: &mut dyn Write) -> io::Result<()> {
        self.writer.finalize().map_err(io::Error::other)?;
        self.spool.rewind()?;
        io::copy(&mut self.spool, out)?;
        Ok(())
    }
}
