//! Measures swarms: their frame beside an aircraft's, vector code beside scalar code, the check of
//! a large show, and drawing.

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
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::harness::channel::{Channel, WARM_UP, intervals_ms, mean_fps};
use crate::harness::command::{bus_name, ironbird, run_to_end};
use crate::harness::process::start_backend;
use crate::harness::report::Report;
use crate::harness::statistics::{median, median_of};
use crate::harness::table::{Targets, print_header, print_spaced_header};
use crate::harness::xvfb::Xvfb;

const ROUNDS: usize = 5;
const SMALL_SWARM: usize = 1000;
const LARGE_SWARM: usize = 100_000;
/// `realtime.vector_bits` has this value for scalar code.
const SCALAR: u16 = 0;

const SHOW_DRONES: usize = 10_000;
/// At [`SHOW_ROW_MS`], this many rows make a show of ten minutes.
const SHOW_ROWS: usize = 2401;
const SHOW_ROW_MS: usize = 250;
const DRONES_PER_RING: usize = 100;
const RINGS_PER_LAYER: usize = 25;
const CHECK_ROUNDS: usize = 3;

const NIGHT_H: f64 = 22.0;
const DAY_H: f64 = 15.0;

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let folder = temporary.path();

    print_header(
        "round | cores | swarm's frame p50, ms | p99 | max | late | loop's work p99, µs | its missed deadlines | MiB",
    );
    let mut paced_rounds = Vec::new();
    for round in 1..=ROUNDS {
        // The table shows two cores and one, and the targets hold for one.
        measure_paced(folder, round, "0,1")?;
        paced_rounds.push(measure_paced(folder, round, "1")?);
    }

    print_spaced_header("round | 1,000 drones, ns each | 100,000 | at 256 bits | at 128 | scalar");
    let mut cost_rounds = Vec::new();
    for round in 1..=ROUNDS {
        cost_rounds.push(measure_costs(folder, round)?);
    }
    let check_s = measure_show_check_s(folder)?;

    let xvfb = Xvfb::start()?;
    print_header("round | 10,000 drones at night, rendered frames a second | by day | glxgears");
    let mut night_rates_fps = Vec::new();
    let mut day_rates_fps = Vec::new();
    for round in 1..=ROUNDS {
        let night_fps = measure_drawing_fps(folder, &xvfb, NIGHT_H)?;
        let day_fps = measure_drawing_fps(folder, &xvfb, DAY_H)?;
        println!("| {round} | {night_fps:.1} | {day_fps:.1} | {:.0} |", xvfb.glxgears_fps()?);
        night_rates_fps.push(night_fps);
        day_rates_fps.push(day_fps);
    }

    let frame_ms = median_of(&paced_rounds, |round| round.frame_p99_ms);
    let memory_mib = median_of(&paced_rounds, |round| round.memory_mib);
    let vector_over_scalar = median_of(&cost_rounds, |round| round.large_ns / round.scalar_ns);
    let large_over_small = median_of(&cost_rounds, |round| round.large_ns / round.small_ns);
    let night_ms = 1000.0 / median(&night_rates_fps);
    let day_ms = 1000.0 / median(&day_rates_fps);
    targets.at_most("100,000 drones' frame at p99 on one core in ms, median round", frame_ms, 10.0);
    targets.at_most("memory in MiB", memory_mib, 150.0);
    let unpaced_ms = median_of(&cost_rounds, |round| round.large_ns) * LARGE_SWARM as f64 / 1e6;
    targets.at_most("their frame unpaced, in ms, median round", unpaced_ms, 2.5);
    targets.at_most("vector time over scalar time", vector_over_scalar, 1.0 / 3.0);
    targets.at_most("cost of a drone among 100,000 over that among 1,000", large_over_small, 2.0);
    targets.at_most("checking the show, in s", check_s, 30.0);
    targets.at_most("ms for each rendered frame at night", night_ms, 1000.0 / 30.0);
    targets.at_most("ms for each rendered frame by day", day_ms, 1000.0 / 30.0);
    Ok(())
}

/// Writes a scenario, and returns its path. It has the trainer at 1 kHz, and beside it a swarm that
/// turns in turbulence and changes its pattern.
fn write_scenario(folder: &Path, drone_count: usize) -> Result<String> {
    let path = folder.join(format!("{drone_count}.toml"));
    let text = format!(
        "include = ['circuit']\n\
         wind = {{ speed_mps = 5, turbulence_mps = 0.5 }}\n\
         realtime.keep_awake = true\n\
         swarm.s = {{ count = {drone_count}, spacing_m = 3, lights = 'rainbow', speed_mps = 2, turn_dps = 0.2 }}\n\
         event.change = {{ at_s = 1, send = [{{ message = 'formation.set', pattern = 'sphere' }}] }}"
    );
    std::fs::write(&path, text)?;
    Ok(path.to_string_lossy().into())
}

/// Makes a headless run to its end with `command`, which starts `ironbird`.
fn run_for_report(mut command: Command, folder: &Path, arguments: &[&str]) -> Result<Report> {
    let report_path = folder.join("report.json");
    run_to_end(command.args(["run", "--headless", "--report"]).arg(&report_path).args(arguments))?;
    Report::read(&report_path)
}

struct PacedRound {
    /// The time of one of the swarm's frames, at p99.
    frame_p99_ms: f64,
    memory_mib: f64,
}

/// Flies the large swarm in real time on `cores`, and prints a row of the table.
fn measure_paced(folder: &Path, round: usize, cores: &str) -> Result<PacedRound> {
    let mut command = Command::new("taskset");
    command.args(["-c", cores]).arg(ironbird()?.get_program()).env("IRONBIRD_BUS", bus_name());
    let scenario = write_scenario(folder, LARGE_SWARM)?;
    let report = run_for_report(command, folder, &[&scenario, "--duration", "20"])?;

    let p50_ms = report.number_or_zero("/latency_us/swarms/p50") / 1000.0;
    let p99_ms = report.number_or_zero("/latency_us/swarms/p99") / 1000.0;
    let max_ms = report.number_or_zero("/latency_us/swarms/max") / 1000.0;
    let late_count = report.number_or_zero("/counts/swarms.late");
    let work_p99_us = report.number_or_zero("/latency_us/work/p99");
    // The report counts a late result of the swarm as a miss too.
    let loop_missed = report.number_or_zero("/missed") - late_count;
    let memory_mib = report.number_or_zero("/memory_mib");
    println!(
        "| {round} | {cores} | {p50_ms:.2} | {p99_ms:.2} | {max_ms:.1} | {late_count} \
         | {work_p99_us:.0} | {loop_missed} | {memory_mib:.0} |"
    );
    Ok(PacedRound { frame_p99_ms: p99_ms, memory_mib })
}

/// The time for each drone and step.
struct CostRound {
    small_ns: f64,
    large_ns: f64,
    /// The time in the large swarm, with scalar code.
    scalar_ns: f64,
}

/// Steps swarms of two sizes at several vector widths, and prints a row of the table.
fn measure_costs(folder: &Path, round: usize) -> Result<CostRound> {
    let small_ns = drone_step_ns(folder, SMALL_SWARM, 512)?;
    let large_ns = drone_step_ns(folder, LARGE_SWARM, 512)?;
    let at_256_bits_ns = drone_step_ns(folder, LARGE_SWARM, 256)?;
    let at_128_bits_ns = drone_step_ns(folder, LARGE_SWARM, 128)?;
    let scalar_ns = drone_step_ns(folder, LARGE_SWARM, SCALAR)?;
    println!(
        "| {round} | {small_ns:.1} | {large_ns:.1} | {at_256_bits_ns:.1} | {at_128_bits_ns:.1} \
         | {scalar_ns:.1} |"
    );
    Ok(CostRound { small_ns, large_ns, scalar_ns })
}

/// Returns the time for each drone and step. The run is unpaced, so that a small swarm has its
/// caches warm.
fn drone_step_ns(folder: &Path, drone_count: usize, vector_bits: u16) -> Result<f64> {
    let scenario = write_scenario(folder, drone_count)?;
    let width = format!("realtime.vector_bits={vector_bits}");
    let arguments = [&scenario, "--unpaced", "--duration", "5", "--set", &width];
    let report = run_for_report(ironbird()?, folder, &arguments)?;
    Ok(report.number_or_zero("/latency_us/swarms/p50") * 1000.0 / drone_count as f64)
}

/// Returns where a drone of the show is. The show has layers of rings that turn at different rates
/// and heave, so that every drone keeps getting new neighbours.
fn show_position_m(drone: usize, time_s: f32) -> Vec3 {
    let layer = (drone / (DRONES_PER_RING * RINGS_PER_LAYER)) as f32;
    let ring = (drone / DRONES_PER_RING % RINGS_PER_LAYER) as f32;
    let index_in_ring = (drone % DRONES_PER_RING) as f32;
    let angle_rad =
        TAU * index_in_ring / DRONES_PER_RING as f32 + time_s * 0.03 * (ring + layer).sin();
    let radius_m = 45.0 + 3.0 * ring;
    let height_m = 20.0 + 12.0 * layer + 4.0 * (3.0 * angle_rad + time_s / 5.0).sin();
    (Vec2::from_angle(angle_rad) * radius_m).extend(height_m)
}

fn write_show(path: &Path) -> Result<()> {
    let mut archive = ZipWriter::new(BufWriter::new(File::create(path)?));
    let options = SimpleFileOptions::default().compression_level(Some(2));
    for drone in 0..SHOW_DRONES {
        let mut csv = b"Time [msec],x [m],y [m],z [m],Red,Green,Blue\r\n".to_vec();
        for row in 0..SHOW_ROWS {
            let time_ms = row * SHOW_ROW_MS;
            let Vec3 { x, y, z } = show_position_m(drone, time_ms as f32 / 1000.0);
            let red = row % 256;
            let blue = drone % 256;
            write!(csv, "{time_ms},{x:.4},{y:.4},{z:.4},{red},128,{blue}\r\n")?;
        }
        archive.start_file(format!("Drone {}.csv", drone + 1), options)?;
        archive.write_all(&csv)?;
    }
    Ok(archive.finish()?.flush()?)
}

/// Estimates how long comparing every pair of drones in every row of the show would take. It times
/// one row, and leaves out the reading of files.
fn estimate_brute_force_s() -> f64 {
    let positions_m: Vec<_> = (0..SHOW_DRONES).map(|drone| show_position_m(drone, 9.0)).collect();
    let began = Instant::now();
    let nearest_squared_m2 = |drone: usize| {
        let earlier_m = positions_m[..drone].iter();
        earlier_m
            .map(|other_m| other_m.distance_squared(positions_m[drone]))
            .fold(f32::MAX, f32::min)
    };
    std::hint::black_box((0..SHOW_DRONES).map(nearest_squared_m2).fold(f32::MAX, f32::min));
    began.elapsed().as_secs_f64() * SHOW_ROWS as f64
}

/// Returns the median time that `ironbird check` takes on the show.
fn measure_show_check_s(folder: &Path) -> Result<f64> {
    let path = folder.join("show.zip");
    write_show(&path)?;
    let mut times_s = Vec::new();
    for _ in 0..CHECK_ROUNDS {
        let began = Instant::now();
        // The show need not pass, so the exit status is not checked.
        let output = ironbird()?.arg("check").arg(&path).arg("--json").output()?;
        let result: Value = serde_json::from_slice(&output.stdout)?;
        result["closest_m"].as_f64().context("no closest pair")?;
        times_s.push(began.elapsed().as_secs_f64());
    }
    let file_mib = path.metadata()?.len() >> 20;
    let brute_force_s = estimate_brute_force_s();
    println!(
        "\nChecking {SHOW_DRONES} drones for ten minutes, from a zip of {file_mib} MiB: \
         {times_s:.1?} s. Every pair at the samples alone: {brute_force_s:.0} s.\n"
    );
    Ok(median(&times_s))
}

/// Returns the rate at which a channel draws 10,000 drones at a time of day.
fn measure_drawing_fps(folder: &Path, xvfb: &Xvfb, time_h: f64) -> Result<f64> {
    let path = folder.join("drawn.toml");
    let swarm = "swarm.s = { count = 10000, pattern = 'sphere', lights = 'rainbow', turn_dps = 1 }";
    std::fs::write(&path, format!("sky.time_h = {time_h}\ncamera.elevation_deg = 0\n{swarm}"))?;
    let _backend = start_backend(&[&path.to_string_lossy()])?;
    let channel = Channel::open(xvfb, "front")?;
    sleep(WARM_UP);
    let began_ns = monotonic_ns();
    sleep(Duration::from_secs(6));
    Ok(mean_fps(&intervals_ms(&channel.close(began_ns))))
}
