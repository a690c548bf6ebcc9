//! Plays a soundscape on the host's default sound device.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{ErrorKind, Stream, StreamConfig};

use super::listener::Soundscape;
use super::synthesiser::Synthesiser;

/// An open sound device. It plays what it was given last, until it is dropped.
pub struct Speaker {
    _stream: Stream,
    wanted: Arc<Mutex<Soundscape>>,
    is_lost: Arc<AtomicBool>,
}

impl Speaker {
    /// Opens the default device, with a `volume` from 0 to 1. The error says why it cannot be opened.
    pub fn open(volume: f32) -> Result<Self, String> {
        // On a host with no sound card, ALSA would print a dozen lines about its own configuration.
        let _alsa_messages = alsa::Output::local_error_handler();
        let device = cpal::default_host().default_output_device().ok_or("there is none")?;
        Self::start(&device, volume).map_err(|error| error.to_string())
    }

    fn start(device: &cpal::Device, volume: f32) -> Result<Self, cpal::Error> {
        let config: StreamConfig = device.default_output_config()?.into();
        let channels = usize::from(config.channels).max(1);
        let mut synthesiser = Synthesiser::new(config.sample_rate, volume);
        let wanted = Arc::new(Mutex::new(Soundscape::default()));
        let is_lost = Arc::new(AtomicBool::new(false));

        let shared = Arc::clone(&wanted);
        let mut playing = Soundscape::default();
        let fill = move |samples: &mut [f32], _: &_| {
            // The device's thread never waits. It plays the last soundscape for one more buffer.
            if let Ok(newest) = shared.try_lock() {
                playing = *newest;
            }
            for frame in samples.chunks_mut(channels) {
                frame.fill(synthesiser.next(&playing));
            }
        };
        let lost_flag = Arc::clone(&is_lost);
        let on_error = move |error: cpal::Error| {
            let goes_on = matches!(
                error.kind(),
                ErrorKind::Xrun | ErrorKind::DeviceChanged | ErrorKind::RealtimeDenied
            );
            lost_flag.fetch_or(!goes_on, Relaxed);
        };
        let stream = device.build_output_stream(config, fill, on_error, None)?;
        stream.play()?;
        Ok(Self { _stream: stream, wanted, is_lost })
    }

    /// Plays this from now on.
    pub fn play(&self, scape: Soundscape) {
        *self.wanted.lock().unwrap_or_else(PoisonError::into_inner) = scape;
    }

    /// Whether the device has stopped working, as when it has been unplugged.
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Relaxed)
    }
}
