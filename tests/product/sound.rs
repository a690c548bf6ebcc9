//! The sound of a flight: in a WAV file, on a sound device, and with none.

use std::f64::consts::TAU;
use std::fs::File;
use std::io::Read;

use crate::support::{Rig, Signal, wait_for};

/// Reads a WAV file with SoX, and returns its samples at 8 kHz.
fn samples_of(rig: &Rig, name: &str) -> Vec<f64> {
    rig.output_of("sox", &[name, "-t", "f32", "-r", "8000", "samples.raw"]);
    decode(&std::fs::read(rig.path("samples.raw")).unwrap())
}

fn decode(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().map(|&word| f32::from_ne_bytes(word).into()).collect()
}

/// The amplitude of one frequency.
fn amplitude(samples: &[f64], rate_hz: f64, frequency_hz: f64) -> f64 {
    let mut sum = glam::DVec2::ZERO;
    for (index, sample) in samples.iter().enumerate() {
        sum += glam::DVec2::from_angle(TAU * frequency_hz * index as f64 / rate_hz) * *sample;
    }
    2.0 * sum.length() / samples.len() as f64
}

/// The loudest frequency up to 400 Hz, to the nearest hertz.
fn pitch_hz(samples: &[f64], rate_hz: f64) -> f64 {
    let spectrum = (10..400).map(f64::from).map(|hz| (hz, amplitude(samples, rate_hz, hz)));
    spectrum.max_by(|one, other| one.1.total_cmp(&other.1)).unwrap().0
}

fn half_second(samples: &[f64], from_s: f64) -> &[f64] {
    &samples[(8000.0 * from_s) as usize..][..4000]
}

#[test]
fn pitch_of_an_export_follows_the_rpm_and_the_horn_and_flaps_are_heard() {
    let rig = Rig::new();
    rig.write(
        "s.toml",
        "include = ['circuit']
         rate_hz = 100
         entity.ownship.airspeed_mps = 66
         event.coarse = { at_s = 1, set.ownship.controls.propeller = 0.6 }
         event.coarser = { at_s = 6, set.ownship.controls.propeller = 0.3 }
         event.flaps = { at_s = 11, set.ownship.controls.flaps = 0.2 }
         event.pull = { at_s = 14, set.ownship.controls.pitch = 1 }",
    );
    rig.fly_unpaced("s.toml --duration 16 --record s.mcap");
    rig.succeed("export s.mcap s.wav");
    rig.refuse("export s.mcap s.wav", "--force overwrites it");
    let samples = samples_of(&rig, "s.wav");
    assert_eq!(samples.len(), 16 * 8000);
    // Six cylinders fire three times in a turn.
    for (time_s, rpm) in [(0.4, 2400.0), (5.4, 2000.0), (10.4, 1700.0)] {
        let pitch_hz = pitch_hz(half_second(&samples, time_s), 8000.0);
        assert!((pitch_hz - 3.0 * rpm / 60.0).abs() <= 1.0, "{pitch_hz} Hz at {rpm} rpm");
    }
    for (frequency_hz, heard_s) in [(430.0, 11.5), (1650.0, 15.4)] {
        let heard = amplitude(half_second(&samples, heard_s), 8000.0, frequency_hz);
        let before = amplitude(half_second(&samples, 0.4), 8000.0, frequency_hz);
        assert!(heard > 5.0 * before, "{frequency_hz} Hz: {heard} against {before}");
    }
}

#[test]
fn client_writes_a_live_flight_and_a_cold_aeroplane_is_silent() {
    for (scenario, is_silent) in [("circuit", false), ("cold-and-dark", true)] {
        let rig = Rig::new();
        let _backend = rig.fly(&format!("run {scenario} --headless"));
        rig.succeed("sound --wav live.wav --duration 1");
        let samples = samples_of(&rig, "live.wav");
        if is_silent {
            assert!(samples.iter().all(|sample| sample.abs() < 1e-3));
        } else {
            assert_eq!(pitch_hz(half_second(&samples, 0.4), 8000.0), 120.0);
        }
    }
}

#[test]
fn flight_goes_on_with_no_sound_device() {
    let rig = Rig::new();
    rig.write("alsa.conf", "");
    let backend = rig.fly("run --headless --set sound.play=true");
    backend.wait_for_stderr("flying on without sound");
    rig.wait_for_frames();
    rig.expect_end("sound", 1, "With --wav FILE.wav none is needed");
    let ended = backend.end_by(Signal::INT);
    ended.assert_status(0);
    assert!(!ended.stderr.contains("ALSA lib"), "{}", ended.stderr);
}

/// ALSA's own `file` device stands for the sound card. It plays as fast as the test reads its pipe.
#[test]
fn run_plays_through_alsa_and_is_silent_while_it_is_frozen() {
    const RATE_HZ: f64 = 48_000.0;
    let rig = Rig::new();
    rig.make_named_pipe("card");
    let card_path = rig.path("card");
    rig.write(
        "alsa.conf",
        format!(
            "pcm.default {{ type file; slave.pcm {{ type null }}; file {card_path:?}; format raw }}"
        ),
    );
    let _backend = rig.fly("run --headless --set sound.play=true");
    let mut card = File::open(card_path).unwrap();
    let mut left_channel = || {
        let mut bytes = vec![0; RATE_HZ as usize / 2 * 2 * size_of::<f32>()];
        card.read_exact(&mut bytes).unwrap();
        decode(&bytes).into_iter().step_by(2).collect::<Vec<_>>()
    };
    wait_for("the engine's note", || {
        (amplitude(&left_channel(), RATE_HZ, 120.0) > 0.05).then_some(())
    });
    rig.succeed("set sim.frozen true");
    wait_for("silence", || left_channel().iter().all(|sample| sample.abs() < 1e-4).then_some(()));
}
