//! The sound of one engine: its exhaust, its propeller and its starter.
//!
//! The exhaust's note is the rate at which the cylinders fire, which is half their number for each turn.

use super::listener::EngineSound;
use super::signal::{LowPass, Oscillator};

const SMOOTHING_HZ: f32 = 12.0;
/// The propeller has its usual loudness at this speed.
const CRUISE_RPM: f32 = 2400.0;
/// No two cylinders fire quite alike, which gives the engine its throb.
const CYLINDER_STRENGTHS: [f32; 7] = [1.0, 0.86, 1.08, 0.92, 1.05, 0.84, 0.98];
/// The starter's gears mesh this often in each turn of the engine.
const STARTER_TEETH: f32 = 149.0;

#[derive(Clone, Copy, Default)]
pub(super) struct EngineVoice {
    rpm: LowPass,
    firing: LowPass,
    cranking: LowPass,
    /// One turn of this is two of the crankshaft, in which each cylinder fires once.
    cycle: Oscillator,
    blade: Oscillator,
    starter: Oscillator,
    silencer: LowPass,
}

/// A puff that rises quickly and dies away, within a phase of one turn. Its mean is 0, and its peak 1.
fn puff(phase: f32) -> f32 {
    const MEAN: f32 = 1.0 / 30.0;
    const PEAK: f32 = 0.081_92;
    (phase * (1.0 - phase).powi(4) - MEAN) / (PEAK - MEAN)
}

impl EngineVoice {
    pub(super) fn next(&mut self, sound: &EngineSound, noise: f32, step_s: f32) -> f32 {
        let rpm = self.rpm.next(sound.rpm, SMOOTHING_HZ, step_s);
        if rpm == 0.0 {
            return 0.0;
        }
        let firing = self.firing.next(sound.firing, SMOOTHING_HZ, step_s);
        let cranking = self.cranking.next(sound.is_cranking.into(), SMOOTHING_HZ, step_s);
        let turns_hz = rpm / 60.0;
        let speed = (rpm / CRUISE_RPM).min(1.3);

        let position = self.cycle.next_phase(turns_hz / 2.0, step_s) * sound.cylinders;
        let strength = CYLINDER_STRENGTHS[position as usize % CYLINDER_STRENGTHS.len()];
        let pulse = puff(position.fract());
        // A cylinder that does not fire still breathes out.
        let loudness = 0.3 * firing + 0.04 * (10.0 * speed).min(1.0);
        let rasp = 0.5 * firing * noise * pulse.max(0.0);
        let corner_hz = 250.0 + 1300.0 * firing;
        let exhaust = self.silencer.next(loudness * (strength * pulse + rasp), corner_hz, step_s);

        let blade_phase = self.blade.next_phase(turns_hz * sound.blades, step_s);
        let has_blades = f32::from(sound.blades > 0.0);
        let propeller = 0.05 * has_blades * speed * speed * puff(blade_phase);
        let starter = 0.05 * cranking * self.starter.next_sine(turns_hz * STARTER_TEETH, step_s);
        exhaust + propeller + starter * (1.0 + 0.5 * pulse)
    }
}
