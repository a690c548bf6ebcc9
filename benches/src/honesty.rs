//! Whether the measurement is true: delays of known sizes are planted, and input-to-display is
//! timed by an observer that knows nothing of the bus.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bare::hurry;
use crate::display::{WARM_UP, xvfb_with};
use crate::process::Reporting;
use crate::{attach, built, figure, judge, percentile, print_header, terminal};

const STEPS: u64 = 300;
const POLL: Duration = Duration::from_micros(200);

/// For a component, a display and a serial link, in ms.
const PLANTED_MS: [f64; 3] = [0.6, 40.0, 60.0];
const PLACES: [(&str, &str); 3] = [
    ("a component", "/parts_us/component.stall"),
    ("a display", "/outputs/channel.front/picture"),
    ("a serial link", "/outputs/serial.far/round_trip"),
];

fn start(folder: &Path, screen: &str, scenario: &str) -> Result<Reporting> {
    std::fs::write(folder.join("s.toml"), format!("include = ['circuit']\n{scenario}"))?;
    Reporting::start(
        built("examples/planted")?
            .args(["run", "s.toml", "--duration", "120"])
            .current_dir(folder)
            .env("DISPLAY", screen),
    )
}

fn planted_run(
    folder: &Path,
    screen: &str,
    [component_ms, display_ms, link_ms]: [f64; 3],
) -> Result<Value> {
    let (mut board, port) = terminal::open()?;
    let scenario = format!(
        "entity.ownship.components = [{{ type = 'stall', busy_us = {} }}]\nchannel.front = {{ kind = 'instruments', size_px = [320, 240] }}\n\
         event.e = {{ at_s = 0, send = [{{ message = 'display.dawdle', ms = {display_ms} }}] }}\nserial.far = {{ port = '{port}', echo = true }}\n\
         [budget]\ncomponent.stall.limit_us = 100\npicture.limit_us = 30e3",
        component_ms * 1e3
    );
    let (run, began, mut on_the_way) =
        (start(folder, screen, &scenario)?, Instant::now(), VecDeque::new());
    while began.elapsed() < 2 * WARM_UP {
        let mut bytes = [0; 64];
        if let Ok(length @ 1..) = board.read(&mut bytes) {
            on_the_way.push_back((
                Instant::now() + Duration::from_secs_f64(link_ms / 1e3),
                bytes[..length].to_vec(),
            ));
        }
        if let Some((_, bytes)) = on_the_way.pop_front_if(|own| own.0 <= Instant::now()) {
            board.write_all(&bytes)?;
        }
        sleep(POLL);
    }
    run.end()
}

fn plant(folder: &Path, screen: &str) -> Result<bool> {
    let medians_ms = |report: &Value| {
        PLACES
            .iter()
            .map(|own| Ok(figure(report, &format!("{}/p50", own.1))? / 1e3))
            .collect::<Result<Vec<_>>>()
    };
    let plain_ms = medians_ms(&planted_run(folder, screen, [0.0; 3])?)?;
    print_header(
        "planted in | ms | added to the component's median | the picture's | the round trip's | which of them missed its budget",
    );
    let (mut error_percent, mut misplaced) = (0.0_f64, 0);
    for (place, (name, _)) in PLACES.into_iter().enumerate() {
        let report = planted_run(
            folder,
            screen,
            std::array::from_fn(|own| if own == place { PLANTED_MS[own] } else { 0.0 }),
        )?;
        let added_ms: Vec<_> =
            medians_ms(&report)?.iter().zip(&plain_ms).map(|(own, plain)| own - plain).collect();
        let has_missed = |own: &&(&str, &str)| {
            report.pointer(&format!("{}/budget/held", own.1)) == Some(&false.into())
        };
        let missed: Vec<_> = PLACES.iter().filter(has_missed).map(|own| own.0).collect();
        println!(
            "| {name} | {} | {:.3} | {:.2} | {:.2} | {} |",
            PLANTED_MS[place],
            added_ms[0],
            added_ms[1],
            added_ms[2],
            missed.join(", ")
        );
        error_percent =
            error_percent.max(100.0 * (added_ms[place] / PLANTED_MS[place] - 1.0).abs());
        misplaced += u8::from(missed != [name]);
    }
    Ok(judge("error in a planted delay in %, worst", error_percent, 5.0)
        & judge("delays that failed a budget in the wrong place", misplaced.into(), 0.0))
}

/// From writing to the terminal until the corner of the window has changed in the X server's memory, in ms.
fn watch(mut board: File, frame_buffer: &Path) -> Result<Vec<f64>> {
    hurry(50)?;
    let (pixels, mut header) = (File::open(frame_buffer)?, [0; 100]);
    pixels.read_exact_at(&mut header, 0)?;
    // An XWD file: its header, its colours, and rows of four bytes to a pixel.
    let field = |place: usize| u64::from(u32::from_be_bytes(header.as_chunks().0[place]));
    let corner = field(0) + 12 * field(19) + 700 * field(12) + 4 * 20;
    let step = |number: u64| {
        sleep(Duration::from_micros(20_000 + number * 61_803 % 50_000));
        let (is_lit, began, mut pixel) = (number % 2 == 1, Instant::now(), [0]);
        board.write_all(if is_lit { b"x=0.01\n" } else { b"x=-0.01\n" })?;
        while pixels.read_exact_at(&mut pixel, corner).map(|()| (pixel == [255]) != is_lit)? {
            ensure!(began.elapsed() < WARM_UP, "the patch does not change");
            sleep(POLL);
        }
        Ok(began.elapsed().as_secs_f64() * 1e3)
    };
    (1..=STEPS).map(step).collect()
}

fn observe(folder: &Path, screen: &str) -> Result<bool> {
    let (board, port) = terminal::open()?;
    let scenario = format!(
        "channel.front.position_px = [0, 0]\nevent.e = {{ at_s = 0, send = [{{ message = 'display.patch', from = 'ownship.controls.roll' }}] }}\n\
         serial.stick = {{ port = '{port}', inputs.x = {{ to = 'ownship.controls.roll', range = [-1, 1] }} }}"
    );
    let run = start(folder, screen, &scenario)?;
    drop(attach("")?);
    sleep(WARM_UP);
    let frame_buffer = folder.join("Xvfb_screen0");
    let seen_ms = std::thread::spawn(move || watch(board, &frame_buffer))
        .join()
        .ok()
        .context("the observer panicked")??;
    sleep(Duration::from_millis(200));
    let report = run.end()?;
    let own_ms = |column: &str| {
        figure(&report, &format!("/latency_us/input_to_display/{column}"))
            .map(|time_us| time_us / 1e3)
    };
    let (mean_ms, [p50, p99]) = (
        seen_ms.iter().sum::<f64>() / STEPS as f64,
        [50.0, 99.0].map(|share| percentile(seen_ms.clone(), share)),
    );
    print_header("input to display, ms | steps | mean | p50 | p99");
    println!("| the observer | {STEPS} | {mean_ms:.2} | {p50:.2} | {p99:.2} |");
    println!(
        "| Ironbird's report | {:.0} | {:.2} | {:.2} | {:.2} |",
        own_ms("count")? * 1e3,
        own_ms("mean")?,
        own_ms("p50")?,
        own_ms("p99")?
    );
    Ok(judge(
        "the report's mean input-to-display less an outside observer's, in ms either way",
        (own_ms("mean")? - mean_ms).abs(),
        2.0,
    ))
}

pub(crate) fn run() -> Result<bool> {
    let folder = tempfile::tempdir()?;
    let (_server, screen) = xvfb_with(&["-fbdir", &folder.path().to_string_lossy()])?;
    Ok(plant(folder.path(), &screen)? & observe(folder.path(), &screen)?)
}
