//! Starts and ends the recordings of one run, and answers those who have asked for them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ironbird_bus::{BusName, Client, JournalPlace};
use ironbird_engine::{RecordingOrder, RecordingOrders, RecordingRequest};
use ironbird_io::recording::{Header, Recorder};
use ironbird_world::Text;
use ironbird_world::message::{Answer, Outcome};
use ironbird_world::settings::RecordingStatus;
use ironbird_world::show::Show;
use tracing::{info, warn};

use super::record::{self, RecordingFile};
use crate::failure::Failure;
use crate::output_file::has_extension;

/// How long the disk has, after the last frame, to take the rest of a recording.
const DISK_TIMEOUT: Duration = Duration::from_secs(30);
/// A recording holds a show of up to this many rows, which pack to some 50 MB. It names a larger one's file.
const MAX_SHOW_ROWS: usize = 3_000_000;

struct Open {
    recorder: Recorder,
    file: RecordingFile,
}

pub(super) struct Recordings {
    bus: BusName,
    header: Header,
    /// Until it is being packed.
    show: Option<Arc<Show>>,
    most_backlog_bytes: usize,
    open: Option<Open>,
    /// Those that have had their last frame, each with the request that ended it.
    closing: Vec<(Open, RecordingRequest)>,
    /// Why each recording that is not whole is not.
    failures: Vec<String>,
    /// For the report.
    pub(super) counts: BTreeMap<String, u64>,
    /// What events have asked for in vain.
    pub(super) not_done: Vec<String>,
}

/// Why a message cannot have a recording of this name, if that shows before it is tried.
fn refusal(path: &Path) -> Option<Outcome> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    if !has_extension(path, "mcap") {
        Some(Outcome::NotMcap)
    } else if path.symlink_metadata().is_ok() {
        Some(Outcome::FileExists)
    } else {
        folder.filter(|folder| !folder.is_dir()).map(|_| Outcome::NoSuchFolder)
    }
}

impl Recordings {
    pub(super) fn new(
        bus: &BusName,
        header: Header,
        show: Option<Arc<Show>>,
        backlog_mib: f64,
    ) -> Self {
        Self {
            bus: bus.clone(),
            header,
            show: show.filter(|show| show.rows() <= MAX_SHOW_ROWS),
            most_backlog_bytes: (backlog_mib * f64::from(1 << 20)) as usize,
            open: None,
            closing: Vec::new(),
            failures: Vec::new(),
            counts: BTreeMap::new(),
            not_done: Vec::new(),
        }
    }

    /// Packing can take seconds, for which a running loop does not wait.
    fn pack_show(&mut self, is_loop_running: bool) -> Result<(), Failure> {
        let Some(show) = self.show.clone() else { return Ok(()) };
        if is_loop_running {
            let packed = Arc::<OnceLock<Vec<u8>>>::default();
            let theirs = packed.clone();
            let pack = move || _ = theirs.set(ironbird_io::show::to_zip(&show).unwrap_or_default());
            std::thread::Builder::new()
                .name("show-packer".into())
                .spawn(pack)
                .map_err(super::no_thread)?;
            self.header.late_show = Some(packed);
        } else {
            self.header.show = Some(ironbird_io::show::to_zip(&show).map_err(Failure::failed)?);
        }
        self.show = None;
        Ok(())
    }

    fn start(
        &mut self,
        path: &Path,
        force: bool,
        first_sequence: u64,
        place: JournalPlace,
    ) -> Result<(), Failure> {
        let (file, opened) = RecordingFile::create(path, force)?;
        self.header.description.build = record::build();
        self.header.description.start_now();
        match Recorder::start(
            &self.bus,
            opened,
            &self.header,
            first_sequence,
            place,
            self.most_backlog_bytes,
        ) {
            Ok(recorder) => self.open = Some(Open { recorder, file }),
            Err(why) => {
                file.abandon();
                return Err(Failure::failed(why));
            }
        }
        Ok(())
    }

    /// For `--record`, before the loop runs.
    pub(super) fn start_with_run(
        &mut self,
        path: &Path,
        force: bool,
        (first_sequence, place): (u64, JournalPlace),
        client: &Client,
    ) -> Result<(), Failure> {
        self.pack_show(false)?;
        self.start(path, force, first_sequence, place)?;
        self.tell(client, &format!("recording {}", path.display()));
        Ok(())
    }

    fn tell(&self, client: &Client, news: &str) {
        let file = self.open.as_ref().map(|open| Text::clipped(&open.file.name.to_string_lossy()));
        // It fails only when the bus has gone.
        let _ = client.write_setting(&RecordingStatus {
            file: file.unwrap_or_default(),
            news: Text::clipped(news),
        });
    }

    /// `news` is what came of it, in full.
    fn answer(
        &mut self,
        client: &Client,
        request: &RecordingRequest,
        outcome: Outcome,
        news: &str,
    ) {
        self.tell(client, news);
        if outcome.refusal().is_some() {
            warn!("{news}");
            if let Some(event) = request.event {
                self.not_done.push(format!("event `{event}`: {news}"));
            }
        } else {
            info!("{news}");
        }
        // Its sender is then told that no answer has come.
        let _ = client.send(&Answer { command: request.command, outcome });
    }

    /// False if a recording could not be started.
    fn carry_out(
        &mut self,
        request: &RecordingRequest,
        order: RecordingOrder,
        client: &Client,
    ) -> bool {
        let file = request.file.unwrap_or_default();
        let path = Path::new(file.as_str());
        let refused = |outcome: Outcome| {
            let command = request
                .file
                .map_or("`recording.stop`".into(), |file| format!("`recording.start` of {file}"));
            (outcome, format!("{command} was refused: {}", outcome.refusal().unwrap_or_default()))
        };
        let (outcome, news) = match order {
            RecordingOrder::Refuse(outcome) => refused(outcome),
            RecordingOrder::Stop => match self.open.take() {
                Some(open) => {
                    open.recorder.stop_at_mark();
                    self.closing.push((open, *request));
                    return true;
                }
                None => refused(Outcome::NotRecording),
            },
            RecordingOrder::Start { first_sequence, place } => match refusal(path) {
                Some(outcome) => refused(outcome),
                None => match self
                    .pack_show(true)
                    .and_then(|()| self.start(path, false, first_sequence, place))
                {
                    Ok(()) => (Outcome::Applied, format!("recording {file}")),
                    Err(why) => (Outcome::CannotWrite, why.to_string()),
                },
            },
        };
        self.answer(client, request, outcome, &news);
        outcome.refusal().is_none()
    }

    /// Call it often while the loop runs. It does not wait for the disk to take a recording's end.
    pub(super) fn round(&mut self, orders: &mut RecordingOrders, client: &Client) {
        orders.serve(|request, order| self.carry_out(request, order, client));
        while let Some(rank) = self.closing.iter().position(|(open, _)| open.recorder.is_finished())
        {
            let (open, request) = self.closing.remove(rank);
            match self.close(open) {
                Ok(news) => self.answer(client, &request, Outcome::Applied, &news),
                Err(news) => self.answer(client, &request, Outcome::CannotWrite, &news),
            }
        }
    }

    fn count(&mut self, what: &str, more: u64) {
        *self.counts.entry(format!("recording.{what}")).or_default() += more;
    }

    /// Says what came of it. It is an error unless the file is whole.
    fn close(&mut self, Open { recorder, file }: Open) -> Result<String, String> {
        let name = file.name.display().to_string();
        let mut why = match recorder.finish(DISK_TIMEOUT) {
            Ok(written) if written.gaps == 0 => {
                let mib = written.bytes as f64 / f64::from(1 << 20);
                return Ok(match file.has_been_moved() {
                    false => format!("recorded {name}: {mib:.1} MiB"),
                    true => format!(
                        "the recording that began as {name} is whole, and has been moved or renamed"
                    ),
                });
            }
            Ok(written) => {
                self.count("gaps", written.gaps);
                self.count("lost_frames", written.lost_frames);
                format!("{name} lacks {} frames, as the disk did not keep up", written.lost_frames)
            }
            Err(why) => {
                self.count("unfinished", 1);
                format!("{name} lacks the end of the run: {why}")
            }
        };
        if let Some(partial) = file.give_way() {
            why += &format!(
                "; the old file keeps that name, and what was recorded is in {}",
                partial.display()
            );
        }
        self.failures.push(why.clone());
        Err(why)
    }

    /// Call it after the run's last frame. It fails unless every recording of the run is whole.
    pub(super) fn finish(
        &mut self,
        orders: &mut RecordingOrders,
        client: &Client,
    ) -> Result<(), Failure> {
        self.round(orders, client);
        let closing = std::mem::take(&mut self.closing).into_iter().map(|(open, _)| open);
        let all: Vec<_> = closing.chain(self.open.take()).collect();
        all.iter().for_each(|open| open.recorder.stop());
        for open in all {
            if let Ok(news) = self.close(open) {
                info!("{news}");
            }
        }
        self.not_done.extend(self.failures.iter().cloned());
        if self.failures.is_empty() {
            Ok(())
        } else {
            Err(Failure::Failed(self.failures.join("\n")))
        }
    }
}
