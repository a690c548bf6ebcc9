//! Measures a large DIS exercise on loopback, beside a bare reader of the same datagrams. It also
//! measures how far off a receiver of Ironbird's PDUs is.

use std::thread::{self, sleep};
use std::time::Duration;

use anyhow::{Context, Result};
use glam::DVec3;
use ironbird_bus::monotonic_ns;
use ironbird_world::remote::MAX_REMOTE_ENTITIES;

use crate::harness::channel::Channel;
use crate::harness::command::{attach, ironbird};
use crate::harness::dis_traffic::{
    ENTITY_COUNT, Exercise, ReportedMotion, TRAFFIC_DURATION_MS, bind_loopback, free_udp_address,
    send_exercise, send_traffic,
};
use crate::harness::process::{Process, start_backend};
use crate::harness::report::{Report, report_file};
use crate::harness::statistics::median_of;
use crate::harness::table::{Targets, print_header};
use crate::harness::xvfb::Xvfb;

const ROUNDS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(5);
/// The targets hold at this rate.
const NORMAL_PDUS_PER_MS: u64 = 100;
/// Each entity of the largest exercise is sent every 2.5 s.
const LARGEST_PDUS_PER_MS: u64 = 40;
const PDUS_PER_DEPARTURE: u64 = 997;
/// This is more than the backend can take in.
const FLOOD_PDUS_PER_MS: u64 = 2000;
/// The backend asks for a receive buffer of this size too.
const RECEIVE_BUFFER_BYTES: usize = 4 << 20;
const MANOEUVRE_NS: u64 = 2_000_000_000;
const GRAVITY_MPS2: f64 = 9.81;

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    print_header(
        "round | entities | PDUs a second | % lost | bare reader | work p50 | p99 | max | wake p99 | deadlines missed | MiB | budget",
    );
    let xvfb = Xvfb::start()?;
    let quiet = measure_exercise("quiet, recorded", exercise(0, 0), Beside::Recording)?;
    let normal = exercise(ENTITY_COUNT, NORMAL_PDUS_PER_MS);
    let largest = exercise(MAX_REMOTE_ENTITIES.into(), LARGEST_PDUS_PER_MS);
    let mut rounds = Vec::new();
    let mut displayed_rounds = Vec::new();
    let mut largest_rounds = Vec::new();
    for round in 1..=ROUNDS {
        rounds.push(measure_exercise(&round.to_string(), normal, Beside::Nothing)?);
        displayed_rounds.push(measure_exercise("with a display", normal, Beside::Display(&xvfb))?);
        largest_rounds.push(measure_exercise("largest", largest, Beside::Reader)?);
    }
    let leaving = Exercise { pdus_per_departure: Some(PDUS_PER_DEPARTURE), ..largest };
    let departures = measure_exercise("largest, some leaving", leaving, Beside::Reader)?;
    measure_exercise("flood", exercise(ENTITY_COUNT, FLOOD_PDUS_PER_MS), Beside::Nothing)?;
    let worst = measure_aerobatics()?;

    let lost_percent = median_of(&rounds, |round| round.lost_percent);
    let missed_budget = median_of(&rounds, |round| round.missed_budget.into());
    targets.at_most("% of PDUs lost, median round", lost_percent, 0.1);
    targets.at_most("memory in MiB while quiet and recorded", quiet.memory_mib, 100.0);
    targets.at_most(
        "work at p99 in µs with a display, median round",
        median_of(&displayed_rounds, |round| round.work_p99_us),
        100.0,
    );
    targets.at_most(
        "entities of the largest exercise that are not followed, median round",
        median_of(&largest_rounds, |round| largest.entity_count as f64 - round.remote_count as f64),
        0.0,
    );
    targets.at_most(
        "its memory in MiB, median round",
        median_of(&largest_rounds, |round| round.memory_mib),
        512.0,
    );
    targets.at_most("its memory in MiB while entities leave", departures.memory_mib, 512.0);
    targets.at_most("deadlines missed by running long while they do", departures.ran_long, 0.0);
    targets.at_most("whether the median round missed the budget", missed_budget, 0.0);
    targets.at_most("a receiver's worst error in m", worst.position_error_m, 1.0);
    targets.at_most("a receiver's worst error in degrees", worst.attitude_error_deg, 3.0);
    Ok(())
}

fn exercise(entity_count: u64, pdus_per_ms: u64) -> Exercise {
    Exercise { entity_count, pdus_per_ms, pdus_per_departure: None }
}

/// What else the backend has during an exercise.
#[derive(Clone, Copy)]
enum Beside<'a> {
    Nothing,
    Recording,
    /// A client that keeps each frame for as long as a display would, and takes no processor.
    Reader,
    Display(&'a Xvfb),
}

struct Round {
    remote_count: usize,
    lost_percent: f64,
    work_p99_us: f64,
    memory_mib: f64,
    /// The deadlines that were missed because a frame or the background work ran long.
    ran_long: f64,
    missed_budget: bool,
}

/// Sends traffic to a backend, and prints a row of the table that starts with `label`.
fn measure_exercise(label: &str, exercise: Exercise, beside: Beside<'_>) -> Result<Round> {
    let report_file = report_file()?;
    let report_path = report_file.path().to_string_lossy();
    let folder = tempfile::tempdir()?;
    let recording_path = folder.path().join("run.mcap").to_string_lossy().into_owned();
    let address = free_udp_address()?;
    let listen = format!("dis.listen={address}");
    let mut options = vec!["--set", &listen, "--report", &report_path];
    if matches!(beside, Beside::Recording) {
        options.extend(["--record", &recording_path]);
    }
    let backend = start_backend(&options)?;
    let centre_ecef_m = attach()?.frame()?.entities[0].position();
    let _reader = match beside {
        Beside::Reader => {
            Some(Process::start(ironbird()?.args(["watch", "--hz", "50", "sim.frame"]))?)
        }
        _ => None,
    };
    let _channel = match beside {
        Beside::Display(xvfb) => Some(Channel::open(xvfb, "front")?),
        _ => None,
    };

    let sent_count = send_exercise(address, centre_ecef_m, exercise)?;
    sleep(Duration::from_millis(100));
    // The client stays attached while memory is read, and so takes its share of the bus's pages.
    let mut client = attach()?;
    let remote_count = client.frame()?.entities.len() - 1;
    let memory_mib = backend.memory_mib()?;
    drop(client);
    drop(backend);

    let report = Report::read(report_file.path())?;
    let pdus_per_s = sent_count * 1000.0 / TRAFFIC_DURATION_MS as f64;
    let lost_count = sent_count - report.number_or_zero("/counts/dis.accepted");
    let lost_percent = 100.0 * lost_count / sent_count.max(1.0);
    let bare_loss =
        if exercise.pdus_per_ms == NORMAL_PDUS_PER_MS && matches!(beside, Beside::Nothing) {
            format!("{:.3}", bare_reader_lost_percent()?)
        } else {
            String::new()
        };
    let work_p50_us = report.number_or_zero("/latency_us/work/p50");
    let work_p99_us = report.number_or_zero("/latency_us/work/p99");
    let wake_p99_us = report.number_or_zero("/latency_us/wake/p99");
    let work_max_us = report.number_or_zero("/latency_us/work/max");
    let missed = report.value("/misses/by_cause");
    let budget = report.budget_word();
    println!(
        "| {label} | {remote_count} | {pdus_per_s:.0} | {lost_percent:.3} | {bare_loss} \
         | {work_p50_us:.0} | {work_p99_us:.0} | {work_max_us:.0} | {wake_p99_us:.1} | {missed} | {memory_mib:.0} \
         | {budget} |"
    );
    Ok(Round {
        remote_count,
        lost_percent,
        work_p99_us,
        memory_mib,
        ran_long: report.number_or_zero("/misses/by_cause/ran_long"),
        missed_budget: !report.held_budget(),
    })
}

/// Returns the percentage of the traffic that is lost by a reader which does nothing else.
fn bare_reader_lost_percent() -> Result<f64> {
    let socket = bind_loopback()?;
    rustix::net::sockopt::set_socket_recv_buffer_size(&socket, RECEIVE_BUFFER_BYTES)?;
    socket.set_read_timeout(Some(Duration::from_secs(1)))?;
    let address = socket.local_addr()?;
    let reader = thread::spawn(move || {
        let mut received_count = 0_u64;
        while socket.recv(&mut [0; 200]).is_ok() {
            received_count += 1;
        }
        received_count
    });
    let anywhere_ecef_m = DVec3::X * 6.4e6;
    let sent_count = send_traffic(address, anywhere_ecef_m, NORMAL_PDUS_PER_MS)?;
    let received_count = reader.join().unwrap_or(0);
    Ok(100.0 * (1.0 - received_count as f64 / sent_count))
}

/// The position of the stick during one manoeuvre.
struct Stick {
    roll: f64,
    pitch: f64,
}

/// The jet flies through these twice.
const MANOEUVRES: [Stick; 8] = [
    Stick { roll: 0.0, pitch: 0.9 },
    Stick { roll: 0.0, pitch: 0.9 },
    Stick { roll: 1.0, pitch: 0.0 },
    Stick { roll: -1.0, pitch: 0.5 },
    Stick { roll: 0.0, pitch: -0.5 },
    Stick { roll: 0.6, pitch: 1.0 },
    Stick { roll: -0.3, pitch: 0.8 },
    Stick { roll: 1.0, pitch: -0.3 },
];

/// The greatest values that were seen during the aerobatics.
#[derive(Default)]
struct Extremes {
    position_error_m: f64,
    attitude_error_deg: f64,
    acceleration_g: f64,
    roll_rate_dps: f64,
}

/// Makes a jet loop and roll. In each frame, its true pose is compared with the pose that a
/// receiver would extrapolate from the newest PDU.
fn measure_aerobatics() -> Result<Extremes> {
    let socket = bind_loopback()?;
    socket.set_nonblocking(true)?;
    let send = format!("dis.send={}", socket.local_addr()?);
    let jet = "entity.ownship={ type = 'jet', altitude_m = 5000, airspeed_mps = 240, trim = true }";
    let _backend =
        start_backend(&["--set", &send, "--set", jet, "--set", "realtime.keep_awake=true"])?;
    let mut client = attach()?;
    client.set("ownship.controls.throttle", 1, TIMEOUT)?;
    // Frame 0 stands while the loop locks its memory, so its PDU is soon far off.
    sleep(Duration::from_secs(1));

    let mut newest_pdu = [0; 1500];
    let mut pdu_count = 0;
    let mut worst = Extremes::default();
    for stick in MANOEUVRES.iter().chain(&MANOEUVRES) {
        client.set("ownship.controls.roll", stick.roll, TIMEOUT)?;
        client.set("ownship.controls.pitch", stick.pitch, TIMEOUT)?;
        let until_ns = monotonic_ns() + MANOEUVRE_NS;
        while monotonic_ns() < until_ns && client.wait(TIMEOUT) {
            while socket.recv(&mut newest_pdu).is_ok() {
                pdu_count += 1;
            }
            let frame = client.frame()?;
            let truth = frame.entities.first().context("no jet")?;
            if pdu_count == 0 {
                continue;
            }
            let reported = ReportedMotion::read(&newest_pdu);
            let predicted = reported.pose_at(frame.info.deadline_ns);
            worst.include(&Extremes {
                position_error_m: truth.position().distance(predicted.position_ecef_m),
                attitude_error_deg: predicted
                    .ecef_from_body
                    .angle_between(truth.attitude())
                    .to_degrees(),
                acceleration_g: reported.acceleration_ecef_mps2.length() / GRAVITY_MPS2,
                roll_rate_dps: reported.body_rates_radps.x.abs().to_degrees(),
            });
        }
    }
    println!(
        "\nAerobatics for 32 s, up to {:.1} g and {:.0}° a second: {pdu_count} PDUs, \
         and at worst {:.2} m and {:.2}° off\n",
        worst.acceleration_g, worst.roll_rate_dps, worst.position_error_m, worst.attitude_error_deg
    );
    Ok(worst)
}

impl Extremes {
    fn include(&mut self, sample: &Self) {
        self.position_error_m = self.position_error_m.max(sample.position_error_m);
        self.attitude_error_deg = self.attitude_error_deg.max(sample.attitude_error_deg);
        self.acceleration_g = self.acceleration_g.max(sample.acceleration_g);
        self.roll_rate_dps = self.roll_rate_dps.max(sample.roll_rate_dps);
    }
}
