//! Starts and ends the recordings of one run: that of `--record`, and those that clients ask for.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client};
use ironbird_engine::TapeSwitch;
use ironbird_io::recording::{Header, Recorder};
use ironbird_world::Text;
use ironbird_world::settings::Taping;
use ironbird_world::show::Show;
use std::sync::Arc;
use tracing::{info, warn};

use super::record;
use crate::failure::Failure;

/// How long the disk has, after the last frame, to take the rest of a recording.
const DISK_PATIENCE: Duration = Duration::from_secs(30);
/// How long the loop has to notice its switch.
const LOOP_PATIENCE: Duration = Duration::from_secs(2);

/// A recording holds a show of up to this many rows, which pack to some 50 MB. It names a larger one's file.
const MOST_SHOW_ROWS: usize = 3_000_000;

pub(super) enum Request {
    Start(PathBuf),
    Stop,
}

pub(super) struct Taper {
    bus: BusName,
    header: Header,
    /// Until it has been packed into the header.
    show: Option<Arc<Show>>,
    switch: TapeSwitch,
    recording: Option<(Recorder, PathBuf)>,
    /// For the report.
    pub(super) counts: BTreeMap<String, u64>,
}

fn await_loop<T>(look: impl Fn() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    while look().is_none() && began.elapsed() < LOOP_PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
    look()
}

impl Taper {
    pub(super) fn new(
        bus: &BusName,
        header: Header,
        show: Option<Arc<Show>>,
        switch: TapeSwitch,
    ) -> Self {
        Self { bus: bus.clone(), header, show, switch, recording: None, counts: BTreeMap::new() }
    }

    /// `begin` is as for [`Recorder::start`].
    pub(super) fn start(
        &mut self,
        file: File,
        path: &Path,
        begin: impl FnOnce() -> Option<u64>,
    ) -> Result<String, Failure> {
        self.header.description.build = record::build();
        if let Some(show) = self.show.take().filter(|show| show.rows() <= MOST_SHOW_ROWS) {
            self.header.show = Some(ironbird_io::show::to_zip(&show).map_err(Failure::failed)?);
        }
        self.header.description.start_now();
        let recorder = Recorder::start(&self.bus, file, &self.header, begin).map_err(|why| {
            self.switch.turn_off();
            Failure::failed(why)
        })?;
        self.recording = Some((recorder, path.into()));
        Ok(format!("recording {}", path.display()))
    }

    /// Call it after the recording's last frame.
    pub(super) fn finish(&mut self) -> Result<String, Failure> {
        let Some((recorder, path)) = self.recording.take() else {
            return Ok("nothing is being recorded".into());
        };
        let mut count = |what: &str, more: u64| {
            (more > 0)
                .then(|| *self.counts.entry(format!("recording.{what}")).or_default() += more);
        };
        let written = recorder.finish(DISK_PATIENCE).map_err(|why| {
            count("unfinished", 1);
            Failure::failed(format!("{} lacks the end of the run: {why}", path.display()))
        })?;
        count("gaps", written.gaps);
        count("lost_frames", written.lost_frames);
        let news = format!(
            "recorded {}: {:.1} MiB",
            path.display(),
            written.bytes as f64 / f64::from(1 << 20)
        );
        info!("{news}");
        Ok(news)
    }

    pub(super) fn tell(&self, client: &Client, news: &str) {
        let file = self.recording.as_ref().map(|(_, path)| Text::clipped(&path.to_string_lossy()));
        let _ = client
            .write_setting(&Taping { file: file.unwrap_or_default(), news: Text::clipped(news) });
    }

    fn start_now(&mut self, path: &Path) -> Result<String, Failure> {
        if let Some((_, other)) = &self.recording {
            return Err(Failure::failed(format!("{} is being recorded already", other.display())));
        } else if path.exists() {
            return Err(Failure::failed(format!("{} exists; give another name", path.display())));
        }
        let switch = self.switch.clone();
        let started = self.start(record::create(path, false)?, path, || {
            switch.turn_on();
            await_loop(|| switch.first_sequence())
        });
        started.inspect(|news| info!("{news}"))
    }

    /// While the loop runs.
    pub(super) fn obey(&mut self, request: Request, client: &Client) {
        let done = match request {
            Request::Start(path) => self.start_now(&path),
            Request::Stop => {
                if self.recording.is_some() {
                    self.switch.turn_off();
                    await_loop(|| self.switch.is_off().then_some(()));
                }
                self.finish()
            }
        };
        self.tell(
            client,
            &done.inspect_err(|why| warn!("{why}")).unwrap_or_else(|why| why.to_string()),
        );
    }
}
