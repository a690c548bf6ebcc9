//! Mixes the voices into samples. It does not allocate, so a sound card's thread can run it.

use super::airframe_voice::AirframeVoice;
use super::engine_voice::EngineVoice;
use super::listener::{MAX_ENGINES, Soundscape};
use super::signal::Noise;

pub(super) struct Synthesiser {
    step_s: f32,
    volume: f32,
    noise: Noise,
    engines: [EngineVoice; MAX_ENGINES],
    airframe: AirframeVoice,
}

impl Synthesiser {
    pub(super) fn new(sample_rate_hz: u32, volume: f32) -> Self {
        Self {
            step_s: 1.0 / sample_rate_hz as f32,
            volume,
            noise: Noise::default(),
            engines: Default::default(),
            airframe: AirframeVoice::default(),
        }
    }

    /// The next sample, which is between -1 and 1.
    pub(super) fn next(&mut self, scape: &Soundscape) -> f32 {
        let noise = self.noise.next();
        let mut sum = self.airframe.next(scape, noise, self.step_s);
        for (voice, sound) in self.engines.iter_mut().zip(&scape.engines) {
            sum += voice.next(sound, noise, self.step_s);
        }
        // This bends a loud sum smoothly, where clipping it would crackle.
        self.volume * sum / (1.0 + sum * sum).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE_HZ: u32 = 22_050;

    /// The second half of a second of sound.
    fn samples(scape: Soundscape) -> Vec<f32> {
        let mut synthesiser = Synthesiser::new(RATE_HZ, 1.0);
        let all: Vec<_> = (0..RATE_HZ).map(|_| synthesiser.next(&scape)).collect();
        all[all.len() / 2..].into()
    }

    fn loudness(samples: &[f32]) -> f32 {
        (samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len() as f32).sqrt()
    }

    #[test]
    fn silence_is_silent_and_each_cause_is_heard_by_itself() {
        let silence = Soundscape::default();
        assert_eq!(loudness(&samples(silence)), 0.0);
        for scape in [
            Soundscape { airspeed_mps: 50.0, ..silence },
            Soundscape { buffet: 1.0, ..silence },
            Soundscape { rolling_mps: 20.0, ..silence },
            Soundscape { has_stall_horn: true, ..silence },
            Soundscape { has_gear_horn: true, ..silence },
            Soundscape { are_flaps_moving: true, ..silence },
            Soundscape { is_gear_moving: true, ..silence },
        ] {
            assert!((0.01..0.3).contains(&loudness(&samples(scape))), "{scape:?}");
        }
    }

    #[test]
    fn airflow_grows_with_the_speed_and_a_touchdown_dies_away() {
        let [slow, fast] = [30.0, 60.0].map(|airspeed_mps| {
            loudness(&samples(Soundscape { airspeed_mps, ..Default::default() }))
        });
        assert!(fast > 3.0 * slow, "{slow} {fast}");

        let touchdown = Soundscape { impact_count: 1, impact: 0.5, ..Default::default() };
        let mut synthesiser = Synthesiser::new(RATE_HZ, 1.0);
        let start: Vec<_> = (0..RATE_HZ / 10).map(|_| synthesiser.next(&touchdown)).collect();
        assert!(loudness(&start) > 0.1 && loudness(&samples(touchdown)) < 0.01);
    }
}
