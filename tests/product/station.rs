//! The operator's station, in a real window, by clicks.

use serde_json::Value;

use crate::support::xvfb::{self, xdotool};
use crate::support::{Process, Rig, Signal, wait_for, wait_until};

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

    /// The left, top, right and bottom of the first text that starts so, once it is shown.
    #[track_caller]
    fn find(&self, start: &str) -> [i64; 4] {
        wait_for(start, || {
            let out = self.process.out();
            let texts: Vec<Value> = serde_json::from_str(out.rsplit('\n').nth(1)?).unwrap();
            let found =
                texts.iter().find(|own| own["text"].as_str().unwrap().starts_with(start))?;
            serde_json::from_value(found["edges"].clone()).ok()
        })
    }

    fn click_at(&self, x: i64, y: i64) {
        xdotool(self.rig, &format!("mousemove {x} {y} click 1"));
    }

    #[track_caller]
    fn click(&self, text: &str) {
        let [left, top, _, bottom] = self.find(text);
        self.click_at(left + 5, (top + bottom) / 2);
    }

    /// Clicks the rail of the slider with this label.
    fn slide(&self, label: &str) {
        let [left, top, _, bottom] = self.find(label);
        self.click_at(left - 110, (top + bottom) / 2);
    }
}

#[test]
fn operator_runs_a_session_by_clicks() {
    let mut rig = Rig::new();
    let _server = xvfb::start(&mut rig);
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
    let _server = xvfb::start(&mut rig);
    let backend = rig.fly("run --headless --set world.terrain=none");
    let station = Station::open(&rig);
    // Folded away, to make room.
    station.click("Weather");
    wait_until("room", || station.find("Record")[3] < 600);
    station.click("Record");
    station.find("recording flight.mcap");
    rig.succeed("set ownship.controls.roll 0.3");
    rig.becomes("ownship.roll_deg", |roll| roll > 10.0);
    station.click("Stop");
    station.find("recorded flight.mcap");
    station.click("Record");
    backend.expect("flight.mcap was refused: that file exists");
    backend.end_by(Signal::INT);
    rig.succeed("replay flight.mcap --verify");

    let _replay = rig.start("replay flight.mcap --paused --headless");
    station.slide("of ");
    rig.becomes("sim.replay.position_s", |position_s| position_s > 0.0);
    station.click("Start");
    rig.becomes("ownship.roll_deg", |roll| roll > 10.0);
}

#[test]
fn panes_are_resized_by_dragging_their_edges() {
    let mut rig = Rig::new();
    let _server = xvfb::start(&mut rig);
    let _backend = rig.fly("run --headless --set world.terrain=none");
    let station = Station::open(&rig);
    for (text, side, from, to) in
        [("Simulation", 0, "750 100", "600 100"), ("entity", 1, "200 390", "200 240")]
    {
        let before = station.find(text)[side];
        wait_until(text, || {
            let drag = format!(
                "mousemove {from} sleep 0.3 mousedown 1 sleep 0.3 mousemove {to} sleep 0.3 mouseup 1"
            );
            xdotool(&rig, &drag);
            station.find(text)[side] < before - 140
        });
    }
}

#[test]
fn operator_picks_a_swarm_s_pattern_and_lights_and_sees_each_battery() {
    let mut rig = Rig::new();
    let _server = xvfb::start(&mut rig);
    rig.write(
        "s.toml",
        "world.terrain = 'none'\nswarm.stars = { count = 3, type = 'tired' }\n\
         type.tired = { parent = 'quadcopter', resource.battery.amount = 30 }",
    );
    let _backend = rig.fly("run s.toml --headless");
    let station = Station::open(&rig);
    station.find("stars-2 ");
    wait_until("a battery in a row", || {
        [" 40  ", " 39  ", " 38  "].iter().any(|cell| station.process.out().contains(cell))
    });
    station.click("circle");
    rig.becomes("sim.swarm.stars.pattern", |pattern| pattern == 3.0);
    station.click("green");
    rig.becomes("stars-3.light.blue", |blue| blue == 0.0);
    station.click("off");
    rig.becomes("stars-3.light.green", |green| green == 0.0);
}
