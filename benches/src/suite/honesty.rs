//! Checks that Ironbird's own measurements are true. Delays of known sizes are planted, and
//! input-to-display is timed by an observer that knows nothing of the bus.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::harness::channel::WARM_UP;
use crate::harness::command::{attach, built_program};
use crate::harness::report::{Report, ReportingRun};
use crate::harness::statistics::percentile;
use crate::harness::table::{Targets, print_spaced_header};
use crate::harness::terminal::Terminal;
use crate::harness::threads::{OBSERVER_PRIORITY, set_realtime_priority, unless_panicked};
use crate::harness::xvfb::Xvfb;

const POLL_PERIOD: Duration = Duration::from_micros(200);
/// The observer moves the stick this many times.
const STEP_COUNT: u64 = 300;
/// The observer watches the pixel at this row and column of the screen, which is in the patch.
const PATCH_ROW: u64 = 700;
const PATCH_COLUMN: u64 = 20;

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let xvfb = Xvfb::start_with(&["-fbdir", &folder.path().to_string_lossy()])?;
    check_planted_delays(folder.path(), &xvfb, targets)?;
    check_against_observer(folder.path(), &xvfb, targets)
}

/// Starts the example `planted`, whose plug-ins can stall a component and a display.
fn start_run(folder: &Path, xvfb: &Xvfb, scenario: &str) -> Result<ReportingRun> {
    std::fs::write(folder.join("s.toml"), format!("include = ['circuit']\n{scenario}"))?;
    let mut command = built_program("examples/planted")?;
    command.args(["run", "s.toml", "--duration", "120"]);
    ReportingRun::start(command.current_dir(folder).env("DISPLAY", &xvfb.display))
}

/// A part of the product in which a delay can be planted.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Component,
    Display,
    SerialLink,
}

impl Part {
    const ALL: [Self; 3] = [Self::Component, Self::Display, Self::SerialLink];

    fn label(self) -> &'static str {
        match self {
            Self::Component => "a component",
            Self::Display => "a display",
            Self::SerialLink => "a serial link",
        }
    }

    /// Returns the size of the delay that is planted in the part.
    fn delay_ms(self) -> f64 {
        match self {
            Self::Component => 0.6,
            Self::Display => 40.0,
            Self::SerialLink => 60.0,
        }
    }

    /// Returns where a report has the part's timing.
    fn report_pointer(self) -> &'static str {
        match self {
            Self::Component => "/parts_us/component.stall",
            Self::Display => "/outputs/channel.front/picture",
            Self::SerialLink => "/outputs/serial.far/round_trip",
        }
    }

    fn median_ms(self, report: &Report) -> Result<f64> {
        Ok(report.number(&format!("{}/p50", self.report_pointer()))? / 1e3)
    }

    fn missed_budget(self, report: &Report) -> bool {
        report.value(&format!("{}/budget/held", self.report_pointer())).as_bool() == Some(false)
    }
}

/// Plants a delay in each part in turn. It must show in that part's timing, and fail that part's
/// budget alone.
fn check_planted_delays(folder: &Path, xvfb: &Xvfb, targets: &mut Targets) -> Result<()> {
    let baseline = run_with_delay(folder, xvfb, None)?;
    print_spaced_header(
        "planted in | ms | added to the component's median | the picture's | the round trip's | which of them missed its budget",
    );
    let mut worst_error_percent = 0.0_f64;
    let mut misplaced_count = 0;
    for delayed in Part::ALL {
        let report = run_with_delay(folder, xvfb, Some(delayed))?;
        let added_ms = |part: Part| -> Result<f64> {
            Ok(part.median_ms(&report)? - part.median_ms(&baseline)?)
        };
        let over_budget: Vec<_> = Part::ALL
            .into_iter()
            .filter(|part| part.missed_budget(&report))
            .map(Part::label)
            .collect();
        println!(
            "| {} | {} | {:.3} | {:.2} | {:.2} | {} |",
            delayed.label(),
            delayed.delay_ms(),
            added_ms(Part::Component)?,
            added_ms(Part::Display)?,
            added_ms(Part::SerialLink)?,
            over_budget.join(", ")
        );
        let error_percent = 100.0 * (added_ms(delayed)? / delayed.delay_ms() - 1.0).abs();
        worst_error_percent = worst_error_percent.max(error_percent);
        if over_budget != [delayed.label()] {
            misplaced_count += 1;
        }
    }
    targets.at_most("error in a planted delay in %, worst", worst_error_percent, 5.0);
    targets.at_most("delays that failed a budget in the wrong place", misplaced_count.into(), 0.0);
    Ok(())
}

fn run_with_delay(folder: &Path, xvfb: &Xvfb, delayed: Option<Part>) -> Result<Report> {
    let delay_ms = |part: Part| if delayed == Some(part) { part.delay_ms() } else { 0.0 };
    let component_us = delay_ms(Part::Component) * 1e3;
    let display_ms = delay_ms(Part::Display);
    let link_delay = Duration::from_secs_f64(delay_ms(Part::SerialLink) / 1e3);
    let Terminal { mut board_end, port_path } = Terminal::open()?;
    let scenario = format!(
        "entity.ownship.components = [{{ type = 'stall', busy_us = {component_us} }}]\n\
         channel.front = {{ kind = 'instruments', size_px = [320, 240] }}\n\
         event.e = {{ at_s = 0, send = [{{ message = 'display.dawdle', ms = {display_ms} }}] }}\n\
         serial.far = {{ port = '{port_path}', echo = true }}\n\
         [budget]\n\
         component.stall.limit_us = 100\n\
         picture.limit_us = 30e3"
    );
    let run = start_run(folder, xvfb, &scenario)?;
    echo_with_delay(&mut board_end, link_delay, 2 * WARM_UP)?;
    run.stop()
}

/// Plays a board that sends back whatever it receives, `delay` later.
fn echo_with_delay(board: &mut File, delay: Duration, duration: Duration) -> Result<()> {
    struct Echo {
        due: Instant,
        bytes: Vec<u8>,
    }

    let began = Instant::now();
    let mut pending = VecDeque::new();
    while began.elapsed() < duration {
        let mut buffer = [0; 64];
        if let Ok(length @ 1..) = board.read(&mut buffer) {
            pending
                .push_back(Echo { due: Instant::now() + delay, bytes: buffer[..length].to_vec() });
        }
        if let Some(echo) = pending.pop_front_if(|echo| echo.due <= Instant::now()) {
            board.write_all(&echo.bytes)?;
        }
        sleep(POLL_PERIOD);
    }
    Ok(())
}

/// Compares the report's input-to-display with what an observer sees in the X server's memory.
fn check_against_observer(folder: &Path, xvfb: &Xvfb, targets: &mut Targets) -> Result<()> {
    let Terminal { board_end, port_path } = Terminal::open()?;
    let scenario = format!(
        "channel.front.position_px = [0, 0]\n\
         event.e = {{ at_s = 0, send = [{{ message = 'display.patch', from = 'ownship.controls.roll' }}] }}\n\
         serial.stick = {{ port = '{port_path}', inputs.x = {{ to = 'ownship.controls.roll', range = [-1, 1] }} }}"
    );
    let run = start_run(folder, xvfb, &scenario)?;
    // Attaching waits until the backend has started.
    drop(attach()?);
    sleep(WARM_UP);
    let frame_buffer_path = folder.join("Xvfb_screen0");
    let observer = std::thread::spawn(move || observe_latencies_ms(board_end, &frame_buffer_path));
    let observed_ms = unless_panicked(observer.join(), "the observer")??;
    sleep(Duration::from_millis(200));
    let report = run.stop()?;

    let observed_mean_ms = observed_ms.iter().sum::<f64>() / STEP_COUNT as f64;
    let reported = |column: &str| report.number(&format!("/latency_us/input_to_display/{column}"));
    print_spaced_header("input to display, ms | steps | mean | p50 | p99");
    println!(
        "| the observer | {STEP_COUNT} | {observed_mean_ms:.2} | {:.2} | {:.2} |",
        percentile(&observed_ms, 50.0),
        percentile(&observed_ms, 99.0)
    );
    let reported_mean_ms = reported("mean")? / 1e3;
    println!(
        "| Ironbird's report | {:.0} | {reported_mean_ms:.2} | {:.2} | {:.2} |",
        reported("count")?,
        reported("p50")? / 1e3,
        reported("p99")? / 1e3
    );
    targets.at_most(
        "the report's mean input-to-display less an outside observer's, in ms either way",
        (reported_mean_ms - observed_mean_ms).abs(),
        2.0,
    );
    Ok(())
}

/// Moves the stick to and fro. Returns the time from each write to the terminal until the patch in
/// the window's corner has changed.
fn observe_latencies_ms(mut board: File, frame_buffer_path: &Path) -> Result<Vec<f64>> {
    set_realtime_priority(OBSERVER_PRIORITY)?;
    let patch = PatchPixel::open(frame_buffer_path)?;
    let mut latencies_ms = Vec::new();
    for step in 1..=STEP_COUNT {
        // The pauses vary, so that inputs fall at all phases of a rendered frame.
        sleep(Duration::from_micros(20_000 + step * 61_803 % 50_000));
        let should_be_lit = step % 2 == 1;
        let began = Instant::now();
        board.write_all(if should_be_lit { b"x=0.01\n" } else { b"x=-0.01\n" })?;
        while patch.is_lit()? != should_be_lit {
            ensure!(began.elapsed() < WARM_UP, "the patch does not change");
            sleep(POLL_PERIOD);
        }
        latencies_ms.push(began.elapsed().as_secs_f64() * 1e3);
    }
    Ok(latencies_ms)
}

/// One pixel of the patch, in the file that holds Xvfb's frame buffer.
struct PatchPixel {
    frame_buffer: File,
    offset: u64,
}

impl PatchPixel {
    /// The file is in the XWD format: a header of 32-bit fields, a table of colours, and the
    /// pixels.
    fn open(frame_buffer_path: &Path) -> Result<Self> {
        const HEADER_BYTES_FIELD: usize = 0;
        const ROW_BYTES_FIELD: usize = 12;
        const COLOUR_COUNT_FIELD: usize = 19;
        const COLOUR_BYTES: u64 = 12;
        const PIXEL_BYTES: u64 = 4;

        let frame_buffer = File::open(frame_buffer_path)?;
        let mut header = [0; 100];
        frame_buffer.read_exact_at(&mut header, 0)?;
        let (fields, _) = header.as_chunks();
        let field = |index: usize| u64::from(u32::from_be_bytes(fields[index]));
        let first_pixel = field(HEADER_BYTES_FIELD) + COLOUR_BYTES * field(COLOUR_COUNT_FIELD);
        let offset = first_pixel + PATCH_ROW * field(ROW_BYTES_FIELD) + PATCH_COLUMN * PIXEL_BYTES;
        Ok(Self { frame_buffer, offset })
    }

    fn is_lit(&self) -> Result<bool> {
        let mut first_channel = [0];
        self.frame_buffer.read_exact_at(&mut first_channel, self.offset)?;
        Ok(first_channel == [u8::MAX])
    }
}
