//! The page of properties, which is made from what `ironbird get --describe` prints for a run that
//! has something of every kind.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::page::{Page, sentence};
use crate::support::dis::entity_state;
use crate::support::network::{UdpPeer, spare_address};
use crate::support::{Rig, wait_until};

const INTRODUCTION: &str = "
This page lists every built-in property. [Scenarios](../scenarios.md#reading-and-writing-properties) shows how to read and write them.
`ironbird get '*' --describe` prints the same list for a running simulation, with your own properties in it.

- `NAME` stands for the name of an entity, a formation, a swarm or a node.
- The column *access* gives the range of a number that you can write.
- The end of a property's name is its [unit](../reference.md#units).";

const BUILT_IN_TYPES: [&str; 6] = ["trainer", "twin", "jet", "quadcopter", "truck", "ball"];

/// A description that fills its field on the bus has probably been cut off.
const MAX_DESCRIPTION_BYTES: usize = 103;

/// Each built-in type has an entity of its own name. `fitted` has what no built-in type has.
const SCENARIO: &str = r#"
show = {}

[type.fitted]
parent = "trainer"
loads = [{ type = "engine", name = "ENGINE", static_thrust_n = 1 }]
engine.piston.induction = "carburettor"

[entity]
trainer.type = "trainer"
twin.type = "twin"
jet.type = "jet"
quadcopter.type = "quadcopter"
truck.type = "truck"
ball.type = "ball"
fitted = { type = "fitted", components = [{ type = "course_deviation" }, { type = "sensor", max_contacts = 1 }] }
uav.type = "quadcopter"

[formation]
NAME = { followers = ["fitted"], altitude_m = 1500, speed_mps = 55 }
led = { followers = ["uav"], leader = "quadcopter" }

[swarm.drone]
count = 1

[node.NAME]
address = "127.0.0.1"
uavs = ["uav"]
"#;

/// The description of each property, by its path.
type Descriptions = Map<String, Value>;

pub(super) fn generate() -> Page {
    let mut page = Page::new("Properties", INTRODUCTION);
    let all = describe_run();
    add_simulation(&mut page, &all);
    add_vehicles(&mut page, &all);

    let mut formation = below(&all, "sim.formation.NAME.");
    formation.extend(below(&all, "sim.formation.led."));
    page.heading(2, "Formations and swarms");
    page.paragraph("A swarm has the same properties as a formation, under `sim.swarm.NAME`.");
    add_table(&mut page, "sim.formation.NAME.", &formation);
    page.heading(2, "The light show");
    add_table(&mut page, "sim.show.", &below(&all, "sim.show."));
    page.heading(2, "Drones");
    page.paragraph("A drone is named after its swarm or the show, as in `stars-7` or `show-7`.");
    add_table(&mut page, "NAME.", &below(&all, "drone-1."));
    page.heading(2, "Nodes");
    add_table(&mut page, "sim.node.NAME.", &below(&all, "sim.node.NAME."));
    page.heading(2, "Entities of other simulators");
    page.paragraph("An entity that is received over DIS is named `dis-SITE-APPLICATION-ENTITY`. One that is received \
         over HLA is named `hla-SITE-APPLICATION-ENTITY`, and has the same properties.");
    add_table(&mut page, "NAME.", &below(&all, "dis-5-6-1."));
    page.heading(2, "A replay");
    let mut replay = below(&describe_replay(), "sim.replay.");
    // The range depends on the recording's length.
    replay["position_s"]["max"] = Value::Null;
    add_table(&mut page, "sim.replay.", &replay);
    page
}

fn describe_run() -> Descriptions {
    let rig = Rig::new();
    rig.write("all.toml", SCENARIO);
    let dis_address = spare_address();
    let addresses = format!("--set dis.listen={dis_address} --set hub.address={}", spare_address());
    let _backend = rig.fly(&format!("run all.toml --headless --set rate_hz=100 {addresses}"));
    let simulator = UdpPeer::new();
    wait_until("the remote entity", || {
        simulator.send_to(&entity_state(1, 0, b"remote"), &dis_address);
        rig.run("get dis-5-6-1.altitude_m").stdout.contains("altitude_m")
    });
    describe(&rig)
}

fn describe_replay() -> Descriptions {
    let rig = Rig::new();
    rig.succeed("run --headless --unpaced --duration 1 --record flight.mcap");
    let _player = rig.start("replay flight.mcap --headless --paused");
    wait_until("the replay", || rig.run("get sim.replay.speed").stdout.contains("speed"));
    describe(&rig)
}

fn describe(rig: &Rig) -> Descriptions {
    serde_json::from_str(&rig.succeed("get * --describe --json")).unwrap()
}

/// Returns the properties whose paths start with `prefix`, by the rest of their paths.
fn below(all: &Descriptions, prefix: &str) -> Descriptions {
    let mut found = Descriptions::new();
    for (path, description) in all {
        if let Some(name) = path.strip_prefix(prefix) {
            found.insert(name.into(), description.clone());
        }
    }
    assert!(!found.is_empty(), "no property starts with `{prefix}`");
    found
}

fn add_simulation(page: &mut Page, all: &Descriptions) {
    let mut own = below(all, "sim.");
    let listed_apart = ["formation.", "swarm.", "show.", "node."];
    own.retain(|name, _| !listed_apart.iter().any(|group| name.starts_with(group)));
    page.heading(2, "The simulation");
    add_table(page, "sim.", &own);
}

fn add_vehicles(page: &mut Page, all: &Descriptions) {
    let mut vehicles = IndexMap::<String, (Value, Vec<&str>)>::new();
    for type_name in BUILT_IN_TYPES {
        for (name, description) in below(all, &format!("{type_name}.")) {
            let (first, types) = vehicles.entry(name).or_insert((description.clone(), Vec::new()));
            types.push(type_name);
            if first["max"] != description["max"] {
                // The range depends on the type, as a tank's capacity does.
                first["max"] = Value::Null;
            }
        }
    }
    let mut rows = Vec::new();
    for (name, (description, types)) in &vehicles {
        let [path, kind, access, meaning] = row(&format!("NAME.{name}"), description);
        let types = if *types == BUILT_IN_TYPES { "all".into() } else { types.join(", ") };
        rows.push([path, kind, access, meaning, types]);
    }
    page.heading(2, "Vehicles");
    page.paragraph("An object, which is an entity with no type, has only the first six of these, and `damage`.");
    page.table(["property", "type", "access", "meaning", "built-in types that have it"], &rows);

    let mut fitted = below(all, "fitted.");
    fitted.retain(|name, _| !vehicles.contains_key(name));
    page.paragraph(
        "A vehicle has these too if it has a carburettor or an engine named `ENGINE`, has the components \
         `course_deviation` and `sensor`, or follows in a formation. A sensor's contacts are \
         numbered from 1 to its `max_contacts`.",
    );
    add_table(page, "NAME.", &fitted);
}

fn add_table(page: &mut Page, prefix: &str, properties: &Descriptions) {
    let to_row = |(name, description)| row(&format!("{prefix}{name}"), description);
    let rows: Vec<_> = properties.iter().map(to_row).collect();
    page.table(["property", "type", "access", "meaning"], &rows);
}

fn row(path: &str, description: &Value) -> [String; 4] {
    let access = match (description["min"].as_f64(), description["max"].as_f64()) {
        (Some(min), Some(max)) => format!("{min} to {max}"),
        _ if description["writable"] == true => "writable".into(),
        _ => "read-only".into(),
    };
    let text = description["description"].as_str().unwrap();
    assert!(text.len() <= MAX_DESCRIPTION_BYTES, "the description of `{path}` is too long");
    let kind = description["type"].as_str().unwrap();
    [format!("`{path}`"), kind.into(), access, sentence(path, text)]
}
