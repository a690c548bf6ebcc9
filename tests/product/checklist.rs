//! The Cessna 182T's checklist, flown from a serial panel.
//!
//! The pilot touches only the panel's controls, and judges only by its gauges and lamps. The test steps
//! a frozen run, so that the minutes of the flight take seconds.

use std::collections::HashMap;

use ironbird_bus::Client;

use crate::support::serial_board::Board;
use crate::support::{Rig, TIMEOUT, wait_for, wait_until};

const RATE_HZ: f64 = 100.0;
/// Each control's name on the line, and its property.
const CONTROLS: [(&str, &str); 19] = [
    ("throttle", "controls.throttle"),
    ("propeller", "controls.propeller"),
    ("mixture", "controls.mixture"),
    ("cowl_flaps", "controls.cowl_flaps"),
    ("flaps", "controls.flaps"),
    ("trim", "controls.pitch_trim"),
    ("park", "controls.parking_brake"),
    ("master", "switches.master"),
    ("alternator", "switches.alternator"),
    ("avionics", "switches.avionics"),
    ("beacon", "switches.beacon"),
    ("key", "switches.magnetos"),
    ("selector", "switches.fuel_selector"),
    ("pump", "switches.fuel_pump"),
    ("lamp_test", "switches.lamp_test"),
    ("heading_hold", "autopilot.heading_hold"),
    ("altitude_hold", "autopilot.altitude_hold"),
    ("altitude", "autopilot.altitude_msl_m"),
    ("echo", "echo"),
];
const GAUGES: &str = r#"
    outputs.rpm = { from = "ownship.engine.rpm", decimals = 0 }
    outputs.manifold = { from = "ownship.engine.manifold_pressure_pa", unit = "inhg", decimals = 1 }
    outputs.flow = { from = "ownship.engine.fuel_flow_kgps", unit = "gph", decimals = 1 }
    outputs.exhaust = { from = "ownship.engine.exhaust_degc", decimals = 0 }
    outputs.oil = { from = "ownship.engine.oil_pressure_pa", unit = "psi", decimals = 0 }
    outputs.suction = { from = "ownship.vacuum.suction_pa", unit = "inhg", decimals = 1 }
    outputs.amps = { from = "ownship.electrical.battery_a", decimals = 1 }
    outputs.fuel = { from = "ownship.tanks.left_kg", unit = "gal", decimals = 0, power = "ownship.circuits.instruments" }
    outputs.knots = { from = "ownship.calibrated_airspeed_mps", unit = "kt", decimals = 0 }
    outputs.feet = { from = "ownship.indicated_altitude_m", unit = "ft", decimals = 0 }
    outputs.oil_lamp = { from = "ownship.lamps.oil_pressure" }
    outputs.volts_lamp = { from = "ownship.lamps.low_volts" }
    outputs.fuel_lamp = { from = "ownship.lamps.low_fuel_left" }
    outputs.radios = { from = "ownship.circuits.avionics" }
    outputs.echo = { from = "ownship.echo", decimals = 0 }
"#;

struct Panel {
    board: Board,
    instructor: Client,
    unread: String,
    gauges: HashMap<String, f64>,
    echo: f64,
}

impl Panel {
    /// Sends a number that the simulation sends back. What was sent before has then been applied.
    fn exchange_echo(&mut self) {
        self.echo += 1.0;
        self.board.send(format!("echo={}\n", self.echo));
        wait_until("the echo", || {
            self.unread += &self.board.take_received();
            while let Some((line, rest)) = self.unread.split_once('\n') {
                if let Some((name, value)) = line.trim().split_once('=') {
                    self.gauges.insert(name.into(), value.parse().unwrap());
                }
                self.unread = rest.into();
            }
            self.gauges.get("echo") == Some(&self.echo)
        });
    }

    /// Moves controls, which are given as `name=value` between spaces, and flies on for some seconds.
    fn fly(&mut self, moves: &str, seconds: f64) {
        self.board.send(moves.replace(' ', "\n") + "\n");
        self.exchange_echo();
        let last_frame = self.instructor.number("sim.frame").unwrap() + (seconds * RATE_HZ).round();
        self.instruct("sim.step", (seconds * RATE_HZ).round());
        wait_until("the step", || self.instructor.number("sim.frame").unwrap() == last_frame);
        // The second echo comes after every gauge that was sent with the first.
        self.exchange_echo();
        self.exchange_echo();
    }

    fn instruct(&self, path: &str, value: f64) {
        self.instructor.set(path, value, TIMEOUT).unwrap();
    }

    #[track_caller]
    fn check(&self, gauge: &str, range: impl std::ops::RangeBounds<f64>) {
        assert!(range.contains(&self.gauges[gauge]), "{gauge}: {:?}", self.gauges);
    }

    #[track_caller]
    fn check_lamps(&self, lit: &[&str]) {
        for lamp in ["oil_lamp", "volts_lamp", "fuel_lamp"] {
            assert_eq!(self.gauges[lamp] == 1.0, lit.contains(&lamp), "{lamp}: {:?}", self.gauges);
        }
    }
}

fn start_the_engine(panel: &mut Panel) {
    panel.fly("lamp_test=1", 0.5);
    panel.check_lamps(&[]);
    panel.check("fuel", ..=0.0);
    panel.fly("master=1 alternator=1 beacon=1", 0.5);
    panel.check_lamps(&["oil_lamp", "volts_lamp", "fuel_lamp"]);
    panel.fly("lamp_test=0 selector=1 propeller=1 throttle=0.05", 0.5);
    panel.check_lamps(&["oil_lamp", "volts_lamp"]);
    panel.check("fuel", 43.0..=44.0);

    panel.fly("pump=1 mixture=1", 4.0);
    panel.check("flow", 3.0..=5.0);
    panel.fly("mixture=0 pump=0", 0.5);
    panel.fly("key=4", 0.2);
    panel.check("amps", ..-100.0);
    wait_for("the engine to fire", || {
        panel.fly("", 0.2);
        (panel.gauges["rpm"] > 400.0).then_some(())
    });
    panel.fly("key=3 mixture=1", 10.0);
    panel.check("rpm", 800.0..=1100.0);
    panel.check("oil", 50.0..=115.0);
    panel.check("amps", 0.1..);
    panel.check_lamps(&[]);
    panel.check("radios", ..=0.0);
    panel.fly("avionics=1", 60.0);
    panel.check("radios", 1.0..);
}

fn run_up(panel: &mut Panel) {
    let mut throttle = 0.3;
    for _ in 0..4 {
        panel.fly(&format!("throttle={throttle}"), 8.0);
        throttle += (1800.0 - panel.gauges["rpm"]) / 2200.0;
    }
    let both_rpm = panel.gauges["rpm"];
    panel.check("rpm", 1780.0..=1820.0);
    panel.check("suction", 4.5..=5.5);
    for key in [1, 2] {
        panel.fly(&format!("key={key}"), 5.0);
        panel.check("rpm", both_rpm - 150.0..=both_rpm - 50.0);
        panel.fly("key=3", 5.0);
    }
    panel.fly("propeller=0", 3.0);
    panel.check("rpm", ..1550.0);
    panel.fly("propeller=1", 5.0);
    panel.fly("throttle=0", 10.0);
    panel.check("rpm", 550.0..=700.0);
}

fn take_off_and_climb(panel: &mut Panel) {
    panel.fly("flaps=0.26 trim=0.3 throttle=1", 6.0);
    panel.check("rpm", 2350.0..=2410.0);
    panel.check("manifold", 28.0..=30.0);
    panel.fly("park=0", 15.0);
    panel.check("knots", 50.0..);
    panel.fly("altitude=1200 altitude_hold=1 heading_hold=1", 15.0);
    panel.check("feet", 30.0..);
    panel.fly("flaps=0", 420.0);
    panel.check("feet", 3900.0..=3970.0);
}

/// Finds the exhaust's peak, and then enriches the mixture until it is 50 °F cooler.
fn lean(panel: &mut Panel) {
    panel.fly("throttle=0.82 cowl_flaps=0", 60.0);
    panel.check("manifold", 22.0..=23.5);
    let rich_flow = panel.gauges["flow"];
    let mut mixture = 0.8;
    let mut peak_degc = 0.0;
    while panel.gauges["exhaust"] >= peak_degc {
        peak_degc = panel.gauges["exhaust"];
        mixture -= 0.02;
        panel.fly(&format!("mixture={mixture}"), 12.0);
    }
    while panel.gauges["exhaust"] > peak_degc - 25.0 {
        mixture += 0.02;
        panel.fly(&format!("mixture={mixture}"), 12.0);
    }
    // The handbook has 13.2 gallons an hour and 139 kt true, at 4,000 ft and 23 inches.
    panel.check("flow", 12.4..=13.9);
    panel.check("flow", ..rich_flow - 2.0);
    panel.check("knots", 126.0..=134.0);
}

fn restart_after_a_failure(panel: &mut Panel) {
    let exhaust_degc = panel.gauges["exhaust"];
    panel.instruct("ownship.failures.engine_fuel_pump", 1.0);
    panel.fly("", 20.0);
    panel.check("flow", ..0.5);
    panel.check("exhaust", ..200.0);
    panel.check("knots", ..110.0);
    panel.check("rpm", 1200.0..);
    panel.fly("selector=1 pump=1 key=3", 40.0);
    panel.check("exhaust", exhaust_degc - 20.0..);
    panel.check("knots", 115.0..);
}

fn shut_down(panel: &mut Panel) {
    panel.fly("throttle=0 mixture=1 park=1", 10.0);
    panel.check("rpm", 550.0..=700.0);
    panel.fly("avionics=0 pump=0 mixture=0", 15.0);
    panel.check("rpm", ..=0.0);
    panel.check_lamps(&["oil_lamp", "volts_lamp"]);
    panel.fly("key=0 master=0 selector=0", 1.0);
    panel.check_lamps(&[]);
    panel.check("fuel", ..=0.0);
}

#[test]
fn checklist_is_flown_from_cold_and_dark_to_shutdown() {
    let rig = Rig::new();
    let inputs = CONTROLS.map(|(name, path)| format!("inputs.{name}.to = 'ownship.{path}'\n"));
    rig.write(
        "rig.toml",
        format!(
            "include = ['cold-and-dark']
             rate_hz = {RATE_HZ}
             world.terrain = 'flat'
             cockpit.agreement = 'off'
             event.hold = {{ at_s = 0, set.sim.frozen = true }}
             property.ownship.echo = {{ type = 'float' }}
             [serial.panel]
             port = 'board'
             rate_hz = 100
             baud = 921600
             {}{GAUGES}",
            inputs.concat()
        ),
    );
    let board = Board::plug_in(&rig.path("board"));
    let backend = rig.start("run rig.toml --headless --unpaced");
    let instructor = Client::attach_within(&rig.bus, TIMEOUT).unwrap();
    backend.wait_for_stderr("Ctrl-C ends the run");
    let mut panel =
        Panel { board, instructor, unread: String::new(), gauges: HashMap::new(), echo: 0.0 };

    start_the_engine(&mut panel);
    run_up(&mut panel);
    take_off_and_climb(&mut panel);
    lean(&mut panel);
    restart_after_a_failure(&mut panel);
    // The landing is flown by other tests, so the instructor puts the aeroplane back on the ground.
    panel.fly("heading_hold=0 altitude_hold=0", 0.1);
    rig.succeed("send entity.set.location entity=ownship on_ground=true");
    shut_down(&mut panel);
}
