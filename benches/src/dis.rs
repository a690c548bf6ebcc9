//! A large exercise on loopback, beside a bare reader of the same datagrams; and how far off a
//! receiver of our PDUs is.

use std::net::{SocketAddr, UdpSocket};
use std::process::Stdio;
use std::thread::{self, sleep};
use std::time::Duration;

use anyhow::{Context, Result};
use glam::{DQuat, DVec3};
use ironbird_bus::{Client, monotonic_ns, sleep_until};
use serde_json::Value;

use crate::process::{Running, backend, held_its_budget, read_report};
use crate::{bus_name, ironbird, judge, median};

const ROUNDS: usize = 5;
const ENTITIES: u64 = 10_000;
const DURATION_MS: u64 = 10_000;
const PATIENCE: Duration = Duration::from_secs(5);
const HOUR_NS: u64 = 3_600_000_000_000;

fn attach() -> Result<Client> {
    Ok(Client::attach_within(&bus_name().parse().map_err(anyhow::Error::msg)?, PATIENCE)?)
}

fn stamp(time_ns: u64) -> u32 {
    (((u128::from(time_ns % HOUR_NS) << 31) / u128::from(HOUR_NS)) as u32) << 1
}

/// Aircraft on a grid of 20 km around the ownship, each turning, by algorithm 4.
fn pdu(number: u64, centre: DVec3, time_s: f64) -> [u8; 144] {
    let mut pdu = [0; 144];
    let mut put = |at: usize, bytes: &[u8]| pdu[at..][..bytes.len()].copy_from_slice(bytes);
    let ((across, along), entity) = (centre.normalize().any_orthonormal_pair(), number % ENTITIES);
    let (sin, cos) = (time_s / 10.0 + entity as f64).sin_cos();
    let (out, ahead) = (across * cos + along * sin, along * cos - across * sin);
    let home = centre
        + (across * ((entity % 100) as f64 - 50.0) + along * ((entity / 100) as f64 - 50.0))
            * 200.0;
    put(0, &[7, 1, 1, 1]);
    put(4, &stamp(monotonic_ns()).to_be_bytes());
    put(8, &[0, 144, 0, 0, 0, 5, 0, 6]);
    put(16, &(entity as u16 + 1).to_be_bytes());
    put(18, &[2, 0, 1, 2, 0, 225, 1]);
    put(48, (home + out * 500.0).to_array().map(f64::to_be_bytes).as_flattened());
    for (at, vector) in [
        (36, ahead * 50.0),
        (72, DVec3::new(sin, 0.3, cos)),
        (104, out * -5.0),
        (116, DVec3::Z * 0.1),
    ] {
        put(at, vector.to_array().map(|part| (part as f32).to_be_bytes()).as_flattened());
    }
    put(88, &[4]);
    put(128, b"\x01BANDIT");
    pdu
}

/// Sends this many each millisecond, or as many as it can. Gives how many it sent.
pub(crate) fn flood(to: SocketAddr, centre: DVec3, each_ms: u64) -> Result<f64> {
    let (socket, began_ns, mut sent) = (UdpSocket::bind("127.0.0.1:0")?, monotonic_ns(), 0);
    socket.connect(to)?;
    while let elapsed_ms @ ..DURATION_MS = (monotonic_ns() - began_ns) / 1_000_000 {
        // After a stall it catches up at twice the rate, and not all at once.
        let due = ((elapsed_ms + 1) * each_ms).min(sent + 2 * each_ms);
        for number in std::mem::replace(&mut sent, due)..due {
            socket.send(&pdu(number, centre, elapsed_ms as f64 / 1000.0))?;
        }
        sleep_until(began_ns + (elapsed_ms + 1) * 1_000_000);
    }
    Ok(sent as f64)
}

/// The percentage that a reader which does nothing else loses, with the same buffer.
fn bare_loss() -> Result<f64> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    rustix::net::sockopt::set_socket_recv_buffer_size(&socket, 4 << 20)?;
    socket.set_read_timeout(Some(Duration::from_secs(1)))?;
    let to = socket.local_addr()?;
    let reader =
        thread::spawn(move || std::iter::from_fn(|| socket.recv(&mut [0; 200]).ok()).count());
    let sent = flood(to, DVec3::X * 6.4e6, 100)?;
    Ok(100.0 * (1.0 - reader.join().unwrap_or(0) as f64 / sent))
}

#[derive(Clone, Copy, PartialEq)]
enum Company {
    /// Only `keep_awake`.
    Awake,
    /// Also a client that keeps each frame for as long as a display would.
    Watched,
    None,
}

/// The percentage lost, the memory, and whether the loop missed its budget.
fn exercise(name: &str, each_ms: u64, company: Company) -> Result<[f64; 3]> {
    let (report, at) = (
        tempfile::Builder::new().suffix(".json").tempfile()?,
        UdpSocket::bind("127.0.0.1:0")?.local_addr()?,
    );
    let awake = format!("realtime.keep_awake={}", company != Company::None);
    let (listen, path) = (format!("dis.listen={at}"), report.path().to_string_lossy());
    let backend = backend(&["--set", &listen, "--set", &awake, "--report", &path])?;
    let centre = attach()?.frame()?.entities[0].position();
    let mut watch = ironbird()?;
    watch
        .args(["watch", "--hz", "50", "ownship.altitude_m"])
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let _watcher = (company == Company::Watched).then(|| watch.spawn().map(Running)).transpose()?;
    let sent = flood(at, centre, each_ms)?;
    sleep(Duration::from_millis(100));
    let (entities, mib) = (attach()?.frame()?.entities.len() - 1, backend.memory_mib()?);
    drop(backend);
    let report = read_report(report.path())?;
    let figure = |path| report.pointer(path).and_then(Value::as_f64).unwrap_or(0.0);
    let (lost, held) =
        (100.0 * (sent - figure("/counts/dis.accepted")) / sent.max(1.0), held_its_budget(&report));
    let [p50, p99, wake, missed] =
        ["/latency_us/work/p50", "/latency_us/work/p99", "/latency_us/wake/p99", "/missed"]
            .map(figure);
    let bare = if each_ms == 100 { format!("{:.3}", bare_loss()?) } else { String::new() };
    println!(
        "| {name} | {entities} | {:.0} | {lost:.3} | {bare} | {p50:.0} | {p99:.0} | {wake:.1} | {missed} | {mib:.0} | {} |",
        sent * 1000.0 / DURATION_MS as f64,
        if held { "held" } else { "missed" }
    );
    Ok([lost, mib, f64::from(!held)])
}

/// The jet loops and rolls. In each frame it is compared with algorithm 4 on the PDUs that have come.
fn aerobatics() -> Result<[f64; 2]> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    socket.set_nonblocking(true)?;
    let jet = "entity.ownship={ type = 'jet', altitude_m = 5000, airspeed_mps = 240, trim = true }";
    let _backend = backend(&[
        "--set",
        &format!("dis.send={}", socket.local_addr()?),
        "--set",
        jet,
        "--set",
        "realtime.keep_awake=true",
    ])?;
    let (mut client, mut pdu, mut pdus, mut errors, mut most) =
        (attach()?, [0; 1500], 0, [vec![], vec![]], [0.0_f64; 2]);
    client.set("ownship.controls.throttle", 1, PATIENCE)?;
    // Frame 0 stands while the loop locks its memory, so its PDU is soon far off.
    sleep(Duration::from_secs(1));
    for (roll, pitch) in [
        (0.0, 0.9),
        (0.0, 0.9),
        (1.0, 0.0),
        (-1.0, 0.5),
        (0.0, -0.5),
        (0.6, 1.0),
        (-0.3, 0.8),
        (1.0, -0.3),
    ]
    .repeat(2)
    {
        client.set("ownship.controls.roll", roll, PATIENCE)?;
        client.set("ownship.controls.pitch", pitch, PATIENCE)?;
        let until_ns = monotonic_ns() + 2_000_000_000;
        while monotonic_ns() < until_ns && client.wait(PATIENCE) {
            pdus += std::iter::from_fn(|| socket.recv(&mut pdu).ok()).count();
            let frame = client.frame()?;
            let three = |at: usize| {
                DVec3::from(
                    [0, 1, 2].map(|part| f32::from_be_bytes(pdu[at..].as_chunks().0[part]).into()),
                )
            };
            let units = stamp(frame.info.deadline_ns)
                .wrapping_sub(u32::from_be_bytes(pdu.as_chunks().0[1]));
            let (since_s, angles, entity) = (
                f64::from(units as i32) * 3600.0 / 2_f64.powi(32),
                three(72),
                frame.entities.first().context("no jet")?,
            );
            let origin =
                DVec3::from([6, 7, 8].map(|part| f64::from_be_bytes(pdu.as_chunks().0[part])));
            let attitude = DQuat::from_euler(glam::EulerRot::ZYX, angles.x, angles.y, angles.z)
                * DQuat::from_scaled_axis(three(116) * since_s);
            if pdus > 0 {
                errors[0].push(
                    entity
                        .position()
                        .distance(origin + (three(36) + three(104) * since_s / 2.0) * since_s),
                );
                errors[1].push(attitude.angle_between(entity.attitude()).to_degrees());
                most = [
                    most[0].max(three(104).length() / 9.81),
                    most[1].max(three(116).x.abs().to_degrees()),
                ];
            }
        }
    }
    let [worst_m, worst_deg] = errors.map(|all| all.into_iter().fold(0.0, f64::max));
    println!(
        "\nAerobatics for 32 s, up to {:.1} g and {:.0}° a second: {pdus} PDUs, and at worst {worst_m:.2} m and {worst_deg:.2}° off\n",
        most[0], most[1]
    );
    Ok([worst_m, worst_deg])
}

pub(crate) fn run() -> Result<bool> {
    println!(
        "| round | entities | PDUs a second | % lost | bare reader | work p50 | p99 | wake p99 | deadlines missed | MiB | budget |\n|{}",
        " --- |".repeat(11)
    );
    exercise("idle", 0, Company::Awake)?;
    let rounds = (1..=ROUNDS)
        .map(|round| exercise(&round.to_string(), 100, Company::Awake))
        .collect::<Result<Vec<_>>>()?;
    let [lost, mib, missed] =
        [0, 1, 2].map(|column| median(rounds.iter().map(|round| round[column]).collect()));
    exercise("watched", 100, Company::Watched)?;
    exercise("not kept awake", 100, Company::None)?;
    exercise("flood", 2000, Company::Awake)?;
    let [worst_m, worst_deg] = aerobatics()?;
    Ok(judge("% of PDUs lost, median round", lost, 0.1)
        & judge("memory in MiB, median round", mib, 256.0)
        & judge("whether the median round missed the budget", missed, 0.0)
        & judge("a receiver's worst error in m", worst_m, 1.0)
        & judge("a receiver's worst error in degrees", worst_deg, 3.0))
}
