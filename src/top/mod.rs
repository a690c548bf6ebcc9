//! `ironbird top`.

mod screen;

use std::io::{self, IsTerminal};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, Health, Histogram, Peer};
use ironbird_world::stage::Stage;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, KeyCode, KeyModifiers};
use serde_json::{Value, json};

use crate::attachment::PATIENCE;
use crate::bulletin::Bulletin;
use crate::failure::{Failure, print};
use crate::run::stop_on_signals;

const PERIOD: Duration = Duration::from_millis(500);

/// All that is shown at one time.
struct Look {
    bus: BusName,
    health: Health,
    rate_hz: u32,
    /// Frames a second since the last look, if there was one of this run.
    measured_hz: Option<f64>,
    bulletin: Bulletin,
    histograms: Vec<(Stage, Histogram)>,
    peers: Vec<Peer>,
}

struct Onlooker {
    client: Client,
    /// The run, its frame and the time, at the last look.
    last: Option<(u64, u64, Instant)>,
}

impl Onlooker {
    fn look(&mut self) -> Look {
        let client = &mut self.client;
        let _ = client.reattach();
        let (sequence, now) =
            (client.frame().map_or(0, |frame| frame.info.sequence), Instant::now());
        client.let_go();
        let last = self
            .last
            .replace((client.instance(), sequence, now))
            .filter(|last| last.0 == client.instance());
        Look {
            bus: client.bus().clone(),
            health: client.health(),
            rate_hz: client.rate_hz(),
            measured_hz: last.map(|(_, before, then)| {
                sequence.saturating_sub(before) as f64 / (now - then).as_secs_f64()
            }),
            bulletin: serde_json::from_slice(&client.bulletin()).unwrap_or_default(),
            histograms: Stage::ALL.iter().map(|&stage| (stage, client.latency(stage))).collect(),
            peers: client.peers(),
        }
    }

    /// Until Q, Escape, Ctrl-C or a signal.
    fn show(
        &mut self,
        terminal: &mut DefaultTerminal,
        is_over: impl Fn() -> bool,
    ) -> io::Result<()> {
        let mut first_client = 0_usize;
        while !is_over() {
            let (look, next) = (self.look(), Instant::now() + PERIOD);
            while let Some(rest) = next.checked_duration_since(Instant::now()) {
                first_client = first_client.min(look.peers.len() + look.bulletin.outputs.len());
                terminal.draw(|frame| {
                    _ = screen::draw(&look, first_client, frame.area(), frame.buffer_mut())
                })?;
                let Some(key) = event::poll(rest)?
                    .then(event::read)
                    .transpose()?
                    .and_then(|own| own.as_key_press_event())
                else {
                    continue;
                };
                match key.code {
                    KeyCode::Char('q' | 'Q') | KeyCode::Esc => return Ok(()),
                    KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                        return Ok(());
                    }
                    KeyCode::Down => first_client += 1,
                    KeyCode::Up => first_client = first_client.saturating_sub(1),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

impl Look {
    fn age_us(&self, frames: Option<u64>) -> Option<f64> {
        frames.map(|frames| frames as f64 * 1e6 / f64::from(self.rate_hz))
    }

    fn to_json(&self) -> Value {
        let client = |own: &Peer| {
            json!({
                "seat": own.seat, "name": own.name.as_str(), "read_age_us": self.age_us(own.read_age),
                "sent_age_us": self.age_us(own.sent_age), "messages": own.messages, "drops": own.drops,
            })
        };
        let mut all = json!(self.bulletin);
        all["live"] = (self.health == Health::Live).into();
        all["rate_hz"] = self.rate_hz.into();
        all["measured_hz"] = self.measured_hz.into();
        all["clients"] = self.peers.iter().map(client).collect();
        all
    }
}

pub(crate) fn top(bus: &BusName, once: bool, json: bool) -> Result<(), Failure> {
    // A backend that is not publishing is just what it may be asked about.
    let mut onlooker = Onlooker { client: Client::attach_within(bus, PATIENCE)?, last: None };
    onlooker.client.introduce("top");
    if once || json || !io::stdout().is_terminal() {
        onlooker.look();
        std::thread::sleep(PERIOD);
        let look = onlooker.look();
        return if json { print(look.to_json()) } else { print(screen::to_text(&look)) };
    }
    let stop = stop_on_signals()?;
    let shown = ratatui::try_init()
        .and_then(|mut terminal| onlooker.show(&mut terminal, || stop.load(Relaxed)));
    shown.and(ratatui::try_restore()).map_err(Failure::failed)
}
