//! Measures a large DIS exercise on loopback, beside a bare reader of the same datagrams. It also
//! measures how far off a receiver of Ironbird's PDUs is.

use std::thread::{self, sleep};
use std::time::Duration;

use anyhow::{Context, Result};
use glam::DVec3;
use ironbird_bus::monotonic_ns;

use crate::harness::command::{attach, ironbird};
use crate::harness::dis_traffic::{
    ReportedMotion, TRAFFIC_DURATION_MS, bind_loopback, free_udp_address, send_traffic,
};
use crate::harness::process::{Process, start_backend};
use crate::harness::report::{Report, report_file};
use crate::harness::statistics::median_of;
use crate::harness::table::{Targets, print_header};

const ROUNDS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(5);
/// The targets hold at this rate.
const NORMAL_PDUS_PER_MS: u64 = 100;
/// This is more than the backend can take in.
const FLOOD_PDUS_PER_MS: u64 = 2000;
/// The backend asks for a receive buffer of this size too.
const RECEIVE_BUFFER_BYTES: usize = 4 << 20;
const MANOEUVRE_NS: u64 = 2_000_000_000;
const GRAVITY_MPS2: f64 = 9.81;

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    print_header(
        "round | entities | PDUs a second | % lost | bare reader | work p50 | p99 | wake p99 | deadlines missed | MiB | budget",
    );
    measure_exercise("idle", 0, Conditions::KeptAwake)?;
    let mut rounds = Vec::new();
    for round in 1..=ROUNDS {
        rounds.push(measure_exercise(
            &round.to_string(),
            NORMAL_PDUS_PER_MS,
            Conditions::KeptAwake,
        )?);
    }
    measure_exercise("watched", NORMAL_PDUS_PER_MS, Conditions::KeptAwakeAndWatched)?;
    measure_exercise("not kept awake", NORMAL_PDUS_PER_MS, Conditions::NotKeptAwake)?;
    measure_exercise("flood", FLOOD_PDUS_PER_MS, Conditions::KeptAwake)?;
    let worst = measure_aerobatics()?;

    let lost_percent = median_of(&rounds, |round| round.lost_percent);
    let memory_mib = median_of(&rounds, |round| round.memory_mib);
    let missed_budget = median_of(&rounds, |round| round.missed_budget.into());
    targets.at_most("% of PDUs lost, median round", lost_percent, 0.1);
    targets.at_most("memory in MiB, median round", memory_mib, 256.0);
    targets.at_most("whether the median round missed the budget", missed_budget, 0.0);
    targets.at_most("a receiver's worst error in m", worst.position_error_m, 1.0);
    targets.at_most("a receiver's worst error in degrees", worst.attitude_error_deg, 3.0);
    Ok(())
}

/// How the backend runs during an exercise.
#[derive(Clone, Copy, PartialEq)]
enum Conditions {
    /// `realtime.keep_awake` is set.
    KeptAwake,
    /// There is also a client that keeps each frame for as long as a display would.
    KeptAwakeAndWatched,
    NotKeptAwake,
}

struct Round {
    lost_percent: f64,
    memory_mib: f64,
    missed_budget: bool,
}

/// Sends traffic to a backend, and prints a row of the table that starts with `label`.
fn measure_exercise(label: &str, pdus_per_ms: u64, conditions: Conditions) -> Result<Round> {
    let report_file = report_file()?;
    let address = free_udp_address()?;
    let listen = format!("dis.listen={address}");
    let keep_awake = format!("realtime.keep_awake={}", conditions != Conditions::NotKeptAwake);
    let report_path = report_file.path().to_string_lossy();
    let backend =
        start_backend(&["--set", &listen, "--set", &keep_awake, "--report", &report_path])?;
    let centre_ecef_m = attach()?.frame()?.entities[0].position();
    let _watcher = if conditions == Conditions::KeptAwakeAndWatched {
        Some(Process::start(ironbird()?.args(["watch", "--hz", "50", "ownship.altitude_m"]))?)
    } else {
        None
    };

    let sent_count = send_traffic(address, centre_ecef_m, pdus_per_ms)?;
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
    let bare_loss = if pdus_per_ms == NORMAL_PDUS_PER_MS {
        format!("{:.3}", bare_reader_lost_percent()?)
    } else {
        String::new()
    };
    let work_p50_us = report.number_or_zero("/latency_us/work/p50");
    let work_p99_us = report.number_or_zero("/latency_us/work/p99");
    let wake_p99_us = report.number_or_zero("/latency_us/wake/p99");
    let missed = report.number_or_zero("/missed");
    let budget = report.budget_word();
    println!(
        "| {label} | {remote_count} | {pdus_per_s:.0} | {lost_percent:.3} | {bare_loss} \
         | {work_p50_us:.0} | {work_p99_us:.0} | {wake_p99_us:.1} | {missed} | {memory_mib:.0} \
         | {budget} |"
    );
    Ok(Round { lost_percent, memory_mib, missed_budget: !report.held_budget() })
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
