//! What the exports of a recording give to an analyst's spreadsheet and to Tacview.

use std::collections::HashSet;

use crate::support::Rig;
use crate::support::recording::Table;

/// Flies the circuit for three seconds with more scenario `keys`, and records it in `s.mcap` at 1
/// Hz.
fn record_circuit(keys: &str) -> Rig {
    let rig = Rig::new();
    rig.write(
        "s.toml",
        format!(
            "include = ['circuit']\n\
             rate_hz = 100\n\
             record.state_hz = 1\n\
             {keys}"
        ),
    );
    rig.fly_unpaced("s.toml --duration 3 --record s.mcap --enforce");
    rig
}

#[test]
fn csv_has_the_wind_declared_properties_stored_values_and_comments() {
    let rig = record_circuit(
        "property.sim.trial = { type = 'integer' }\n\
         [event.mark]\n\
         at_s = 1.5\n\
         set.sim = { trial = 4, wind.speed_mps = 6 }\n\
         send = [{ message = 'simulation.comment', text = '=turn, now' },\n\
         { message = 'attribute.set', key = 'page', value = 'map' },\n\
         { message = 'entity.set.data', entity = 'ownship', key = 'flares', value = 3 }]",
    );
    for (title, cells) in [
        ("sim.trial", ["0", "0", "4", "4"]),
        ("sim.wind.speed_mps", ["0", "0", "6", "6"]),
        ("attribute.page", ["", "", "map", "map"]),
        ("data.flares", ["", "", "3", "3"]),
        ("comment", ["", "", "'=turn, now", ""]),
    ] {
        assert_eq!(rig.column("s.mcap", "ownship", title), cells, "{title}");
    }
}

#[test]
fn columns_are_unique_and_names_stay_text() {
    let names = ["oct-1", "5 pm", "#N/A"];
    let entities = names.map(|name| format!("entity.'{name}'.type = 'truck'\n")).concat();
    let rig = record_circuit(&format!(
        "{entities}property.ownship.time_s = {{ type = 'float', value = 7 }}"
    ));
    let Table { header, rows } = rig.table("s.mcap");
    assert_eq!(header.iter().collect::<HashSet<_>>().len(), header.len(), "{header:?}");
    assert_eq!(rig.numbers("s.mcap", "ownship", "time_s"), [0.0, 1.0, 2.0, 3.0]);
    assert_eq!(rig.numbers("s.mcap", "ownship", "property.time_s"), [7.0; 4]);
    // The first row is the ownship's. A leading apostrophe keeps a spreadsheet from converting a
    // name.
    for (row, name) in (1..).zip(names) {
        assert_eq!(rows[row][Table::ENTITY], format!("'{name}"));
    }
}

#[test]
fn acmi_has_sides_types_shots_comments_and_a_removal_that_is_no_kill() {
    let rig = record_circuit(
        "type.frigate = { parent = 'truck', dis_type = [1, 3, 225, 6, 1, 0, 0] }\n\
         entity.ship.type = 'frigate'\n\
         [event.all]\n\
         at_s = 1.5\n\
         send = [{ message = 'simulation.comment', text = 'Fight is on' },\n\
         { message = 'simulation.fire', entity = 'ownship', target = 'ship', \
         munition = 'gun' },\n\
         { message = 'entity.remove', entity = 'ship' }]",
    );
    rig.succeed("export s.mcap s.acmi");
    let acmi = rig.read_text("s.acmi");
    for part in [
        "Type=Air+FixedWing,Name=trainer,Pilot=ownship,",
        "Type=Sea+Watercraft+Warship,Name=frigate,Pilot=ship,",
        "Coalition=Allies,Color=Blue",
        "0,Event=Bookmark|Fight is on\n",
        "0,Event=Message|1|2|Fired gun\n",
        "0,Event=LeftArea|2|\n-2\n",
    ] {
        assert!(acmi.contains(part), "no {part} in {acmi}");
    }
}
