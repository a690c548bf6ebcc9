//! Swarms: their frame beside an aircraft's, vector beside scalar, checking a show, and drawing.

use std::f32::consts::TAU;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use glam::{Vec2, Vec3};
use ironbird_bus::monotonic_ns;
use serde_json::Value;

use crate::display::{Channel, WARM_UP, gears_fps, intervals_ms, xvfb};
use crate::process::backend;
use crate::{bus_name, ironbird, judge, median, output};

const ROUNDS: usize = 5;
const SHOW_DRONES: usize = 10_000;
const SHOW_ROWS: usize = 2401;

/// The trainer at 1 kHz, and beside it a swarm that turns in turbulence and changes its pattern.
fn scenario(folder: &Path, count: usize) -> Result<String> {
    let path = folder.join(format!("{count}.toml"));
    let text = format!(
        "include = ['circuit']\nwind = {{ speed_mps = 5, turbulence_mps = 0.5 }}\nrealtime.keep_awake = true\n\
         swarm.s = {{ count = {count}, spacing_m = 3, lights = 'rainbow', speed_mps = 2, turn_dps = 0.2 }}\n\
         event.change = {{ at_s = 1, send = [{{ message = 'formation.set', pattern = 'sphere' }}] }}"
    );
    std::fs::write(&path, text)?;
    Ok(path.to_string_lossy().into())
}

fn report(
    command: &mut Command,
    folder: &Path,
    arguments: &[&str],
) -> Result<impl Fn(&str) -> f64 + use<>> {
    let path = folder.join("report.json");
    output(command.args(["run", "--headless", "--report"]).arg(&path).args(arguments))?;
    let report: Value = serde_json::from_reader(File::open(path)?)?;
    Ok(move |pointer: &str| report.pointer(pointer).and_then(Value::as_f64).unwrap_or(0.0))
}

/// Gives the p99 of the swarm's frame in milliseconds, and the memory.
fn paced(folder: &Path, round: usize, cores: &str) -> Result<[f64; 2]> {
    let mut command = Command::new("taskset");
    command.args(["-c", cores]).arg(ironbird()?.get_program()).env("IRONBIRD_BUS", bus_name());
    let figure = report(&mut command, folder, &[&scenario(folder, 100_000)?, "--duration", "20"])?;
    let [p50, p99, max] = ["p50", "p99", "max"]
        .map(|column| figure(&format!("/latency_us/swarms/{column}")) / 1000.0);
    let (late, work_us, mib) =
        (figure("/counts/swarms.late"), figure("/latency_us/work/p99"), figure("/memory_mib"));
    println!(
        "| {round} | {cores} | {p50:.2} | {p99:.2} | {max:.1} | {late} | {work_us:.0} | {} | {mib:.0} |",
        figure("/missed") - late
    );
    Ok([p99, mib])
}

/// Nanoseconds for each drone and step. Unpaced, so that a small swarm has its caches warm.
fn cost_ns(folder: &Path, count: usize, bits: u16) -> Result<f64> {
    let arguments = [
        &scenario(folder, count)?,
        "--unpaced",
        "--duration",
        "5",
        "--set",
        &format!("realtime.vector_bits={bits}"),
    ];
    Ok(report(&mut ironbird()?, folder, &arguments)?("/latency_us/swarms/p50") * 1000.0
        / count as f64)
}

/// Rings that turn at different rates and heave, so that every drone keeps getting new neighbours.
fn place_m(drone: usize, time_s: f32) -> Vec3 {
    let (layer, ring, seat) =
        ((drone / 2500) as f32, (drone / 100 % 25) as f32, (drone % 100) as f32);
    let angle_rad = TAU * seat / 100.0 + time_s * 0.03 * (ring + layer).sin();
    let height_m = 20.0 + 12.0 * layer + 4.0 * (3.0 * angle_rad + time_s / 5.0).sin();
    (Vec2::from_angle(angle_rad) * (45.0 + 3.0 * ring)).extend(height_m)
}

fn write_show(path: &Path) -> Result<()> {
    let mut zip = zip::ZipWriter::new(BufWriter::new(File::create(path)?));
    for drone in 0..SHOW_DRONES {
        let mut text = b"Time [msec],x [m],y [m],z [m],Red,Green,Blue\r\n".to_vec();
        for row in 0..SHOW_ROWS {
            let Vec3 { x, y, z } = place_m(drone, row as f32 / 4.0);
            write!(
                text,
                "{},{x:.4},{y:.4},{z:.4},{},128,{}\r\n",
                row * 250,
                row % 256,
                drone % 256
            )?;
        }
        zip.start_file(
            format!("Drone {}.csv", drone + 1),
            zip::write::SimpleFileOptions::default().compression_level(Some(2)),
        )?;
        zip.write_all(&text)?;
    }
    Ok(zip.finish()?.flush()?)
}

/// What a look at every pair would take for the whole show, from one sample of it and with no reading.
fn every_pair_s() -> f64 {
    let (places_m, began): (Vec<_>, _) =
        ((0..SHOW_DRONES).map(|drone| place_m(drone, 9.0)).collect(), Instant::now());
    let nearest = |a: usize| {
        places_m[..a]
            .iter()
            .map(|other| other.distance_squared(places_m[a]))
            .fold(f32::MAX, f32::min)
    };
    std::hint::black_box((0..SHOW_DRONES).map(nearest).fold(f32::MAX, f32::min));
    began.elapsed().as_secs_f64() * SHOW_ROWS as f64
}

fn checking(folder: &Path) -> Result<f64> {
    let path = folder.join("show.zip");
    write_show(&path)?;
    let check = |_| {
        let began = Instant::now();
        let found = ironbird()?.arg("check").arg(&path).arg("--json").output()?;
        serde_json::from_slice::<Value>(&found.stdout)?["closest_m"]
            .as_f64()
            .context("no closest pair")?;
        Ok(began.elapsed().as_secs_f64())
    };
    let times_s = (0..3).map(check).collect::<Result<Vec<_>>>()?;
    let (mib, peer_s) = (path.metadata()?.len() >> 20, every_pair_s());
    println!(
        "\nChecking {SHOW_DRONES} drones for ten minutes, from a zip of {mib} MiB: {times_s:.1?} s. Every pair at the samples alone: {peer_s:.0} s.\n"
    );
    Ok(median(times_s))
}

/// Pictures a second.
fn drawing(folder: &Path, screen: &str, time_h: f64) -> Result<f64> {
    let path = folder.join("drawn.toml");
    let swarm = "swarm.s = { count = 10000, pattern = 'sphere', lights = 'rainbow', turn_dps = 1 }";
    std::fs::write(&path, format!("sky.time_h = {time_h}\ncamera.elevation_deg = 0\n{swarm}"))?;
    let _backend = backend(&[&path.to_string_lossy()])?;
    let channel = Channel::open(screen, "front")?;
    sleep(WARM_UP);
    let began_ns = monotonic_ns();
    sleep(Duration::from_secs(6));
    let intervals_ms = intervals_ms(&channel.close(began_ns));
    Ok(1000.0 * intervals_ms.len() as f64 / intervals_ms.iter().sum::<f64>())
}

fn medians<const N: usize>(round: impl FnMut(usize) -> Result<[f64; N]>) -> Result<[f64; N]> {
    let rounds = (1..=ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|column| median(rounds.iter().map(|round| round[column]).collect())))
}

pub(crate) fn run() -> Result<bool> {
    let temporary = tempfile::tempdir()?;
    let folder = temporary.path();
    println!(
        "| round | cores | swarm's frame p50, ms | p99 | max | late | loop's work p99, µs | its missed deadlines | MiB |\n|{}",
        " --- |".repeat(9)
    );
    let [frame_ms, mib] =
        medians(|round| paced(folder, round, "0,1").and_then(|_| paced(folder, round, "1")))?;

    println!(
        "\n| round | 1,000 drones, ns each | 100,000 | at 256 bits | at 128 | scalar |\n|{}",
        " --- |".repeat(6)
    );
    let [growth, share] = medians(|round| {
        let [few, many, narrower, narrowest, scalar] =
            [(1000, 512), (100_000, 512), (100_000, 256), (100_000, 128), (100_000, 0)]
                .map(|(count, bits)| cost_ns(folder, count, bits));
        let (few, many, scalar) = (few?, many?, scalar?);
        println!(
            "| {round} | {few:.1} | {many:.1} | {:.1} | {:.1} | {scalar:.1} |",
            narrower?, narrowest?
        );
        Ok([many / few, many / scalar])
    })?;
    let check_s = checking(folder)?;

    let (_server, screen) = xvfb()?;
    println!(
        "| round | 10,000 drones at night, pictures a second | by day | glxgears |\n|{}",
        " --- |".repeat(4)
    );
    let [night_fps, day_fps] = medians(|round| {
        let (night_fps, day_fps) =
            (drawing(folder, &screen, 22.0)?, drawing(folder, &screen, 15.0)?);
        println!("| {round} | {night_fps:.1} | {day_fps:.1} | {:.0} |", gears_fps(&screen)?);
        Ok([night_fps, day_fps])
    })?;
    Ok(judge("100,000 drones' frame at p99 on one core in ms, median round", frame_ms, 10.0)
        & judge("memory in MiB", mib, 1024.0)
        & judge("vector time over scalar time", share, 1.0 / 3.0)
        & judge("cost of a drone among 100,000 over that among 1,000", growth, 2.0)
        & judge("checking the show, in s", check_s, 30.0)
        & judge("ms for each picture at night", 1000.0 / night_fps, 1000.0 / 30.0)
        & judge("ms for each picture by day", 1000.0 / day_fps, 1000.0 / 30.0))
}
