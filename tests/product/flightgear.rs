//! Serial boards that were made for FlightGear's generic protocol.

use crate::support::serial_board::Board;
use crate::support::{Rig, Signal};

const PROTOCOL: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<!-- Console à gaz -->
<PropertyList>
  <generic>
    <input>
      <line_separator>\n</line_separator>
      <var_separator>,</var_separator>
      <chunk><type>float</type><node>/controls/engines/engine[0]/throttle</node><factor>0.001</factor></chunk>
      <chunk><type>float</type><node>/controls/flight/elevator</node></chunk>
      <chunk><name>Beacon</name><type>bool</type><node>/controls/lighting/beacon</node></chunk>
      <chunk><type>float</type><node>/controls/engines/engine/mixture</node></chunk>
      <chunk><type>float</type><node>/controls/flight/speedbrake</node></chunk>
    </input>
    <output>
      <line_separator>newline</line_separator>
      <var_separator>,</var_separator>
      <postamble>bye\n</postamble>
      <chunk><node>/autopilot/settings/target-altitude-ft</node><type>float</type><format>%.1f</format></chunk>
      <chunk><node>/controls/gear/gear-down</node><type>bool</type></chunk>
      <chunk><node>/controls/lighting/beacon</node><type>bool</type></chunk>
    </output>
  </generic>
</PropertyList>
"#;

const SCENARIO: &str = r#"
    include = ["circuit"]
    property.ownship.beacon.type = "bool"
    [serial.console]
    protocol = "flightgear"
    port = "board"
    file = "console.xml"
    inputs.Beacon.to = "ownship.beacon"
    outputs."/controls/lighting/beacon".from = "ownship.beacon"
"#;

#[test]
fn board_made_for_flightgear_flies_from_its_own_file() {
    let rig = Rig::new();
    rig.write("my rig/console.xml", format!("\u{feff}{}", PROTOCOL.replace('\n', "\r\n")));
    rig.write("my rig/rig.toml", SCENARIO);
    rig.write("top.toml", "include = ['my rig/rig.toml']");
    let mut board = Board::plug_in(&rig.path("my rig/board"));
    let backend = rig.fly("run top.toml --record flight.mcap");
    backend.wait_for_stderr("until `inputs` or `outputs` maps them: /controls/flight/speedbrake\n");
    board.wait_for_text("4921.3,1,0\n");
    board.send("250,0.5,1,0.75,0\r\n");
    board.wait_for_text("4921.3,1,1\n");
    assert_eq!(rig.get("ownship.controls.throttle"), 0.25);
    assert_eq!(rig.get("ownship.controls.pitch"), -0.5);
    assert_eq!(rig.get("ownship.controls.mixture"), 0.75);
    backend.end_by(Signal::INT);
    board.wait_for_text("0.0,0,0\nbye\n");

    std::fs::remove_file(rig.path("my rig/console.xml")).unwrap();
    rig.expect_end("replay flight.mcap --speed 100", 0, "--set serial.console.port=");
    rig.write("my rig/console.xml", PROTOCOL.replace("0.001", "0,001"));
    let refused = rig.run("check top.toml");
    refused.assert_status(2);
    refused.assert_stderr_contains("rig.toml:7: my rig/console.xml:8: `factor`");
}
