//! Sensors and damage, from a scenario to the screen. The engine's own tests have their rules.

use crate::support::network::spare_address;
use crate::support::screenshot::{Rgb, Screenshot, is_amber};
use crate::support::{Process, Rig};

/// A jet is 100 m north of the ownship, and 50 m east.
const TWO_AIRCRAFT: &str = "
world = { latitude_deg = 0, longitude_deg = 0, terrain = 'none' }
type.ball.model.eye_m = [0, 0, 0]
entity.bandit = { type = 'jet', latitude_deg = 9.043e-4, longitude_deg = 4.491e-4, altitude_m = 1000 }
[entity.ownship]
type = 'ball'
latitude_deg = 0
altitude_m = 1000
components = [{ type = 'sensor', range_m = 200, scan_hz = 10 }]
[channel.front]
fov_deg = 90
instrument.marks.type = 'contact_marks'
[channel.scope]
kind = 'instruments'
instrument.scope = { type = 'plan_view', unit = 'm', at = [0.5, 0.5], size = 1 }
";

/// Starts the scenario, and runs its first frame alone.
fn start(rig: &Rig) -> Process {
    let backend = rig.fly_frozen(TWO_AIRCRAFT);
    rig.succeed("set sim.camera.entity ownship");
    rig.succeed("set sim.camera.view cockpit");
    rig.succeed("set sim.step true");
    rig.becomes("ownship.sensor.contact_count", |count| count == 1.0);
    backend
}

#[test]
fn contact_is_marked_in_the_view_and_on_the_plan_and_a_client_is_told_when_it_is_lost() {
    let rig = Rig::new();
    let _backend = start(&rig);
    let front = Screenshot::take(&rig, "--channel front --size 600x600");
    // The contact is half way from the middle to the edge, and its diamond is 12 pixels to each tip.
    for (x, y) in [(450, 288), (450, 312)] {
        let marks = front.find(is_amber);
        assert!(
            marks.iter().any(|mark| mark.x.abs_diff(x) < 3 && mark.y.abs_diff(y) < 3),
            "{marks:?}"
        );
    }
    // The sensor's 200 m are 258 pixels on the plan.
    let plan = Screenshot::take(&rig, "--channel scope --size 600x600");
    assert!(is_amber(plan.pixel(364, 171)));

    let tracer = rig.trace("sensor.*");
    rig.succeed("set ownship.sensor.azimuth_deg 180");
    rig.succeed("set sim.frozen false");
    tracer.wait_for_stdout("sensor.contact.lost");
    for channel in ["front", "scope"] {
        // A few pixels of the jet's own paint may pass for amber.
        assert!(Screenshot::take(&rig, &format!("--channel {channel}")).count(is_amber) < 40);
    }
}

#[test]
fn each_state_of_damage_is_drawn_differently() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen(TWO_AIRCRAFT);
    rig.succeed("set sim.camera.entity bandit");
    rig.succeed("set sim.camera.view chase");
    let is_flame = |Rgb { red, green, blue }| red > 200 && green > 60 && red > blue + 120;
    let mut before = Screenshot::take(&rig, "--size 640x360");
    let orange_paint = before.count(is_flame);
    for damage in ["slight", "moderate", "destroyed"] {
        rig.succeed(&format!("send entity.set.details entity=bandit damage={damage}"));
        let after = Screenshot::take(&rig, "--size 640x360");
        assert!(before.changes(&after).len() > 200, "{damage}: {}", before.changes(&after).len());
        assert_eq!(after.count(is_flame) > orange_paint + 100, damage == "destroyed", "{damage}");
        before = after;
    }
}

#[test]
fn type_gives_its_own_figures_and_a_mistake_in_them_is_named() {
    let rig = Rig::new();
    let scenario = "type.tough.parent = 'trainer'\n\
        type.tough.damage.slight.failures = ['pitot_blocked']\n\
        type.tough.damage.munitions = { bullet = 0, bomb = 2 }\n\
        entity.ownship = { type = 'tough', latitude_deg = 0, longitude_deg = 0, altitude_m = 1000 }";
    let _backend = rig.fly_frozen(scenario);
    // Each detonation is 100 m above the aircraft, whose parent takes slight damage within 60 m.
    for (munition, damage) in [("bullet", 0.0), ("shell", 0.0), ("bomb", 1.0)] {
        rig.succeed(&format!(
            "send simulation.detonation entity=sim munition={munition} position_ecef_m=[6379237,0,0]"
        ));
        assert_eq!(rig.get("ownship.damage"), damage, "{munition}");
    }
    assert_eq!(rig.get("ownship.failures.pitot_blocked"), 1.0);

    rig.write("s.toml", scenario.replace("pitot_blocked", "pitot_bloked"));
    rig.refuse(
        "check s.toml",
        "s.toml:2: unknown failure `pitot_bloked`; did you mean `pitot_blocked`?",
    );
}

#[test]
fn nodes_uav_that_is_destroyed_at_the_hub_is_seen_to_fall_before_it_crashes() {
    let rig = Rig::new();
    let scenario = format!(
        "rate_hz = 100\nworld.terrain = 'flat'\n\
         entity.uav = {{ type = 'quadcopter', altitude_m = 3000, trim = true }}\n\
         hub.address = '{}'\nnode.one = {{ address = '{}', uavs = ['uav'] }}",
        spare_address(),
        spare_address()
    );
    rig.write("s.toml", scenario);
    let _hub = rig.fly("run s.toml --headless");
    let _node = rig.start("node s.toml one");
    rig.becomes("sim.node.one.live", |live| live == 1.0);
    rig.succeed(
        "send simulation.detonation entity=sim target=uav result=1 munition=shell \
         position_ecef_m=[6400000,0,0]",
    );
    rig.becomes("uav.altitude_m", |altitude_m| altitude_m < 2997.0);
    assert_eq!(rig.get("uav.crashed"), 0.0);
}
