//! What reaches an analyst's spreadsheet, and Tacview.

use std::collections::HashSet;
use std::fs;

use crate::support::Rig;

fn recorded(keys: &str) -> Rig {
    let rig = Rig::new();
    rig.write(
        "s.toml",
        format!("include = ['circuit']\nrate_hz = 100\nrecord.state_hz = 1\n{keys}"),
    );
    rig.rehearse("s.toml --duration 3 --record s.mcap --enforce");
    rig
}

#[test]
fn csv_has_the_wind_declared_properties_stored_values_and_comments() {
    let rig = recorded(
        "property.sim.trial = { type = 'integer' }\n[event.mark]\nat_s = 1.5\nset.sim = { trial = 4, wind.speed_mps = 6 }\n\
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
    let rig =
        recorded(&format!("{entities}property.ownship.time_s = {{ type = 'float', value = 7 }}"));
    let (header, rows) = rig.table("s.mcap");
    assert_eq!(header.iter().collect::<HashSet<_>>().len(), header.len(), "{header:?}");
    assert_eq!(rig.numbers("s.mcap", "ownship", "time_s"), [0.0, 1.0, 2.0, 3.0]);
    assert_eq!(rig.numbers("s.mcap", "ownship", "property.time_s"), [7.0; 4]);
    assert_eq!([1, 2, 3].map(|row| rows[row][1].clone()), names.map(|name| format!("'{name}")));
}

#[test]
fn acmi_has_sides_types_shots_comments_and_a_removal_that_is_no_kill() {
    let rig = recorded(
        "type.frigate = { parent = 'truck', dis_type = [1, 3, 225, 6, 1, 0, 0] }\nentity.ship.type = 'frigate'\n\
         [event.all]\nat_s = 1.5\nsend = [{ message = 'simulation.comment', text = 'Fight is on' },\n\
         { message = 'simulation.fire', entity = 'ownship', target = 'ship', munition = 'gun' },\n\
         { message = 'entity.remove', entity = 'ship' }]",
    );
    rig.succeed("export s.mcap s.acmi");
    let acmi = fs::read_to_string(rig.path("s.acmi")).unwrap();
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
