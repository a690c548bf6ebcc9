//! The operator's station, in a real window, by clicks.

use serde_json::Value;

use crate::support::xvfb::{self, xdotool};
use crate::support::{Process, Rig, Signal, wait_for, wait_until};

/// The rectangle that a text takes up in the window, in pixels.
struct TextBox {
    left: i64,
    top: i64,
    bottom: i64,
}

impl TextBox {
    fn middle_y(&self) -> i64 {
        (self.top + self.bottom) / 2
    }
}

/// The station's window, whose log says where each of its texts is.
struct Station<'a> {
    rig: &'a Rig,
    process: Process,
}

impl<'a> Station<'a> {
    fn open(rig: &'a Rig) -> Self {
        let process = rig.start("station --log --size 1100x720");
        xdotool(rig, "search --sync --onlyvisible --name station windowfocus --sync");
        Self { rig, process }
    }

    /// Waits until the window shows a text that begins with `start`, and returns where the first
    /// one is.
    #[track_caller]
    fn find(&self, start: &str) -> TextBox {
        wait_for(start, || {
            let log = self.process.stdout();
            let last_whole_line = log.rsplit('\n').nth(1)?;
            let texts: Vec<Value> = serde_json::from_str(last_whole_line).unwrap();
            let found =
                texts.iter().find(|text| text["text"].as_str().unwrap().starts_with(start))?;
            let [left, top, _right, bottom]: [i64; 4] =
                serde_json::from_value(found["edges"].clone()).ok()?;
            Some(TextBox { left, top, bottom })
        })
    }

    fn click_at(&self, x: i64, y: i64) {
        xdotool(self.rig, &format!("mousemove {x} {y} click 1"));
    }

    #[track_caller]
    fn click(&self, text: &str) {
        let found = self.find(text);
        self.click_at(found.left + 5, found.middle_y());
    }

    /// Clicks the rail of the slider with this label.
    fn slide(&self, label: &str) {
        let found = self.find(label);
        self.click_at(found.left - 110, found.middle_y());
    }
}

#[test]
fn operator_runs_a_session_by_clicks() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let station = Station::open(&rig);
    station.find("Waiting for bus");
    let backend = rig.fly("run --headless --set world.terrain=none --set entity.lead.type=jet");
    station.find("work:  p50");
    station.click("Freeze");
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);
    station.click("Save");
    station.find("saved snapshot.json");
    let saved_m = rig.get("ownship.altitude_m");
    station.click("To final");
    rig.becomes("ownship.altitude_m", |altitude_m| (altitude_m - 291.2).abs() < 0.5);
    station.click("Restore");
    rig.becomes("ownship.altitude_m", |altitude_m| altitude_m == saved_m);

    station.click("lead");
    station.click("gear stuck");
    rig.becomes("lead.failures.gear_stuck", |failed| failed == 1.0);
    station.click("Reset");
    rig.becomes("lead.failures.gear_stuck", |failed| failed == 0.0);
    station.slide("wind, m/s");
    rig.becomes("sim.wind.speed_mps", |speed| speed > 5.0);
    station.click("Channels");
    station.find("Follow selected");
    station.click("tower");
    wait_until("the tower", || rig.get_all("sim.camera.view")["sim.camera.view"] == "tower");
    station.click("Start");
    rig.becomes("sim.frozen", |frozen| frozen == 0.0);

    backend.signal(Signal::STOP);
    station.find("STALE");
    backend.end_by(Signal::KILL);
    station.find("Waiting for bus");
}

#[test]
fn operator_records_part_of_a_run_and_plays_it_back() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let backend = rig.fly("run --headless --set world.terrain=none");
    let station = Station::open(&rig);
    // This folds the weather away, to make room for the recorder's buttons.
    station.click("Weather");
    wait_until("the end of the folding", || {
        station.find("Snapshots").top - station.find("Weather").top < 30
    });
    station.click("Record");
    station.find("recording flight.mcap");
    rig.succeed("set ownship.controls.roll 0.3");
    // The recording's last sample may be a little older than its end, so this leaves a margin.
    rig.becomes("ownship.roll_deg", |roll| roll > 12.0);
    station.click("Stop");
    station.find("recorded flight.mcap");
    station.click("Record");
    backend.wait_for_stderr("flight.mcap was refused: that file exists");
    backend.end_by(Signal::INT);
    rig.succeed("replay flight.mcap --verify");

    let _replay = rig.start("replay flight.mcap --paused --headless");
    station.slide("of ");
    rig.becomes("sim.replay.position_s", |position_s| position_s > 0.0);
    // A slow window may take this click, in the same frame as the last, for the end of a drag.
    wait_until("the replay to play", || {
        station.click("Start");
        rig.get("ownship.roll_deg") > 10.0
    });
}

#[test]
fn panes_are_resized_by_dragging_their_edges() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let _backend = rig.fly("run --headless --set world.terrain=none");
    let station = Station::open(&rig);
    let drag = |from: &str, to: &str| {
        let press = format!("mousemove {from} sleep 0.3 mousedown 1 sleep 0.3");
        xdotool(&rig, &format!("{press} mousemove {to} sleep 0.3 mouseup 1"));
    };

    let old_left = station.find("Simulation").left;
    wait_until("a wider side pane", || {
        drag("750 100", "600 100");
        station.find("Simulation").left < old_left - 140
    });

    let old_top = station.find("entity").top;
    wait_until("a taller bottom pane", || {
        drag("200 390", "200 240");
        station.find("entity").top < old_top - 140
    });
}

#[test]
fn operator_picks_the_pattern_and_lights_of_a_swarm_and_sees_each_battery() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    rig.write(
        "s.toml",
        "world.terrain = 'none'\n\
         swarm.stars = { count = 3, type = 'tired' }\n\
         type.tired = { parent = 'quadcopter', resource.battery.amount = 30 }",
    );
    let _backend = rig.fly("run s.toml --headless");
    let station = Station::open(&rig);
    station.find("stars-2 ");
    wait_until("a battery in a row", || {
        [" 40  ", " 39  ", " 38  "].iter().any(|cell| station.process.stdout().contains(cell))
    });
    station.click("circle");
    rig.becomes("sim.swarm.stars.pattern", |pattern| pattern == 3.0);
    station.click("green");
    rig.becomes("stars-3.light.blue", |blue| blue == 0.0);
    station.click("off");
    rig.becomes("stars-3.light.green", |green| green == 0.0);
}
