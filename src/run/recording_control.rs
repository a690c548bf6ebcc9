//! Starts and ends the recordings of one run, and answers the clients and events that ask for them.
//!
//! The loop decides in which frame a recording starts or ends, and passes that on as an order. The files
//! are made and closed here, on the main thread.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ironbird_bus::{BusName, Client};
use ironbird_engine::{RecordingOrder, RecordingOrders, RecordingRequest, RecordingStart};
use ironbird_io::recording::{Header, Recorder};
use ironbird_world::Text;
use ironbird_world::message::{Answer, Outcome};
use ironbird_world::settings::RecordingStatus;
use ironbird_world::show::Show;
use ironbird_world::text_file::has_extension;
use tracing::{info, warn};

use super::recording_file::RecordingFile;
use crate::failure::Failure;
use crate::process::{self, spawn_failure};

/// How long the disk has, after the last frame, to take the rest of a recording.
const DISK_TIMEOUT: Duration = Duration::from_secs(30);

/// A recording holds a show of up to this many keyframes, which pack to some 50 MB. Of a larger show it
/// only names the file.
const MAX_SHOW_KEYFRAMES: usize = 3_000_000;

const BYTES_PER_MIB: f64 = (1 << 20) as f64;

pub(super) struct RecordingControl {
    bus: BusName,
    header: Header,
    /// The show waits here until the first recording has it packed into the header.
    unpacked_show: Option<Arc<Show>>,
    max_backlog_bytes: usize,
    active: Option<ActiveRecording>,
    closing: Vec<ClosingRecording>,
    /// A sentence for each recording that is not whole.
    failures: Vec<String>,
    /// The counts for the report.
    pub(super) counts: BTreeMap<String, u64>,
    /// A sentence for each thing that was asked for and not done.
    pub(super) not_done: Vec<String>,
}

struct ActiveRecording {
    recorder: Recorder,
    file: RecordingFile,
}

/// A recording that has had its last frame, and whose end is still being written.
struct ClosingRecording {
    recording: ActiveRecording,
    /// The request that ended it, which is answered once the file is closed.
    request: RecordingRequest,
}

/// What has come of a request.
struct Reply {
    outcome: Outcome,
    /// The same in a sentence, for the log and the station.
    text: String,
}

impl RecordingControl {
    pub(super) fn new(
        bus: &BusName,
        header: Header,
        show: Option<Arc<Show>>,
        backlog_mib: f64,
    ) -> Self {
        Self {
            bus: bus.clone(),
            header,
            unpacked_show: show.filter(|show| show.keyframe_count() <= MAX_SHOW_KEYFRAMES),
            max_backlog_bytes: (backlog_mib * BYTES_PER_MIB) as usize,
            active: None,
            closing: Vec::new(),
            failures: Vec::new(),
            counts: BTreeMap::new(),
            not_done: Vec::new(),
        }
    }

    /// Starts the recording of `--record`, before the loop runs.
    pub(super) fn start_with_run(
        &mut self,
        path: &Path,
        force: bool,
        start: RecordingStart,
        client: &Client,
    ) -> Result<(), Failure> {
        if let Some(show) = self.unpacked_show.take() {
            self.header.show = Some(ironbird_io::show::to_zip(&show).map_err(Failure::failed)?);
        }
        self.start(path, force, start)?;
        self.publish_status(client, &format!("recording {}", path.display()));
        Ok(())
    }

    /// Carries out the loop's orders, and answers for the recordings that have been closed. Call this
    /// often while the loop runs. It does not wait for the disk.
    pub(super) fn poll(&mut self, orders: &mut RecordingOrders, client: &Client) {
        orders.serve(|request, order| self.carry_out(request, order, client));
        let is_written = |closing: &mut ClosingRecording| closing.recording.recorder.is_finished();
        let written: Vec<_> = self.closing.extract_if(.., is_written).collect();
        for ClosingRecording { recording, request } in written {
            let reply = self.close(recording);
            self.answer(client, &request, &reply);
        }
    }

    /// Closes every recording. Call this after the run's last frame. It fails unless every recording of
    /// the run is whole.
    pub(super) fn finish(
        &mut self,
        orders: &mut RecordingOrders,
        client: &Client,
    ) -> Result<(), Failure> {
        self.poll(orders, client);
        let mut open: Vec<_> = self.closing.drain(..).map(|closing| closing.recording).collect();
        open.extend(self.active.take());
        for recording in &open {
            recording.recorder.stop();
        }
        for recording in open {
            let reply = self.close(recording);
            if reply.outcome == Outcome::Applied {
                info!("{}", reply.text);
            }
        }
        if self.failures.is_empty() {
            return Ok(());
        }
        self.not_done.extend(self.failures.iter().cloned());
        Err(Failure::Failed(self.failures.join("\n")))
    }

    /// Returns false if the order was refused.
    fn carry_out(
        &mut self,
        request: &RecordingRequest,
        order: RecordingOrder,
        client: &Client,
    ) -> bool {
        let reply = match order {
            RecordingOrder::Refuse(outcome) => Reply::refusal(request, outcome),
            RecordingOrder::Start(start) => self.start_on_request(request, start),
            RecordingOrder::Stop => match self.active.take() {
                Some(recording) => {
                    recording.recorder.stop_at_mark();
                    self.closing.push(ClosingRecording { recording, request: *request });
                    return true;
                }
                None => Reply::refusal(request, Outcome::NotRecording),
            },
        };
        self.answer(client, request, &reply);
        reply.outcome.refusal().is_none()
    }

    fn start_on_request(&mut self, request: &RecordingRequest, start: RecordingStart) -> Reply {
        let file = request.file.unwrap_or_default();
        let path = Path::new(file.as_str());
        if let Some(outcome) = objection_to(path) {
            return Reply::refusal(request, outcome);
        }
        match self.pack_show_in_background().and_then(|()| self.start(path, false, start)) {
            Ok(()) => Reply { outcome: Outcome::Applied, text: format!("recording {file}") },
            Err(failure) => Reply { outcome: Outcome::CannotWrite, text: failure.to_string() },
        }
    }

    /// Packing can take seconds, and a running loop does not wait for a recording to start.
    fn pack_show_in_background(&mut self) -> Result<(), Failure> {
        let Some(show) = self.unpacked_show.clone() else { return Ok(()) };
        let packed = Arc::<OnceLock<Vec<u8>>>::default();
        let destination = packed.clone();
        let pack = move || {
            destination.get_or_init(|| ironbird_io::show::to_zip(&show).unwrap_or_default());
        };
        std::thread::Builder::new()
            .name("show-packer".into())
            .spawn(pack)
            .map_err(spawn_failure)?;
        self.header.late_show = Some(packed);
        self.unpacked_show = None;
        Ok(())
    }

    fn start(&mut self, path: &Path, force: bool, start: RecordingStart) -> Result<(), Failure> {
        let (file, opened) = RecordingFile::create(path, force)?;
        self.header.description.build = process::build_id();
        self.header.description.start_now();
        let started = Recorder::start(
            &self.bus,
            opened,
            &self.header,
            start.first_sequence,
            start.journal_position,
            self.max_backlog_bytes,
        );
        match started {
            Ok(recorder) => {
                self.active = Some(ActiveRecording { recorder, file });
                Ok(())
            }
            Err(error) => {
                file.abandon();
                Err(Failure::failed(error))
            }
        }
    }

    /// Waits for a recording's file to be written. The reply is a refusal unless the file is whole.
    fn close(&mut self, ActiveRecording { recorder, file }: ActiveRecording) -> Reply {
        let name = file.name.display().to_string();
        let mut text = match recorder.finish(DISK_TIMEOUT) {
            Ok(summary) if summary.gaps == 0 => {
                let text = if file.has_been_moved() {
                    format!(
                        "the recording that began as {name} is whole, and has been moved or renamed"
                    )
                } else {
                    format!("recorded {name}: {:.1} MiB", summary.bytes as f64 / BYTES_PER_MIB)
                };
                return Reply { outcome: Outcome::Applied, text };
            }
            Ok(summary) => {
                self.count("gaps", summary.gaps);
                self.count("lost_frames", summary.lost_frames);
                format!("{name} lacks {} frames, as the disk did not keep up", summary.lost_frames)
            }
            Err(error) => {
                self.count("unfinished", 1);
                format!("{name} lacks the end of the run: {error}")
            }
        };
        if let Some(partial) = file.restore_replaced() {
            text += &format!(
                "; the old file keeps that name, and what was recorded is in {}",
                partial.display()
            );
        }
        self.failures.push(text.clone());
        Reply { outcome: Outcome::CannotWrite, text }
    }

    fn count(&mut self, name: &str, amount: u64) {
        *self.counts.entry(format!("recording.{name}")).or_default() += amount;
    }

    fn answer(&mut self, client: &Client, request: &RecordingRequest, reply: &Reply) {
        let Reply { outcome, text } = reply;
        self.publish_status(client, text);
        if outcome.refusal().is_none() {
            info!("{text}");
        } else {
            warn!("{text}");
            if let Some(event) = request.event {
                self.not_done.push(format!("event `{event}`: {text}"));
            }
        }
        // If this cannot be sent, the client that asked is told that no answer has come.
        let _ = client.send(&Answer { command: request.command, outcome: *outcome });
    }

    /// Shows the station what is being recorded, and what has happened last.
    fn publish_status(&self, client: &Client, last_result: &str) {
        let name = self.active.as_ref().map(|active| active.file.name.to_string_lossy());
        let status = RecordingStatus {
            file: Text::clipped(&name.unwrap_or_default()),
            last_result: Text::clipped(last_result),
        };
        // This fails only when the bus has gone.
        let _ = client.write_setting(&status);
    }
}

impl Reply {
    fn refusal(request: &RecordingRequest, outcome: Outcome) -> Self {
        let command = match request.file {
            Some(file) => format!("`recording.start` of {file}"),
            None => "`recording.stop`".into(),
        };
        let reason = outcome.refusal().unwrap_or_default();
        Self { outcome, text: format!("{command} was refused: {reason}") }
    }
}

/// Returns why a message cannot start a recording of this name, where that shows before it is tried.
fn objection_to(path: &Path) -> Option<Outcome> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    if !has_extension(path, "mcap") {
        Some(Outcome::NotMcap)
    } else if path.symlink_metadata().is_ok() {
        Some(Outcome::FileExists)
    } else if folder.is_some_and(|folder| !folder.is_dir()) {
        Some(Outcome::NoSuchFolder)
    } else {
        None
    }
}
