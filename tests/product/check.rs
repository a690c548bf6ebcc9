//! `ironbird check`, on DAVE-ML models and on scenarios.

use serde_json::json;

use crate::support::Rig;

/// A model with one check case, which gives the angle in other units than the model's.
const MODEL: &str = r#"<?xml version="1.0"?>
<!DOCTYPE DAVEfunc SYSTEM "DAVEfunc.dtd">
<DAVEfunc xmlns="http://daveml.org/2010/DAVEML">
  <variableDef name="Anstellwinkel α" varID="alpha" units="rad"/>
  <variableDef name="lift" varID="cl" units="nd">
    <calculation><math><apply><sin/><ci>alpha</ci></apply></math></calculation>
  </variableDef>
  <checkData><staticShot name="thirty">
    <checkInputs><signal>
      <signalName>Anstellwinkel α</signalName><signalUnits>deg</signalUnits><signalValue>30</signalValue>
    </signal></checkInputs>
    <checkOutputs><signal><varID>cl</varID><signalValue>0.5</signalValue></signal></checkOutputs>
  </staticShot></checkData>
</DAVEfunc>"#;

#[test]
fn model_exits_0_only_if_none_of_its_cases_fails() {
    let rig = Rig::new();
    rig.write("good.dml", format!("\u{feff}{}", MODEL.replace('\n', "\r\n")));
    rig.write("none.dml", "<DAVEfunc/>");
    rig.write("wrong.dml", MODEL.replace("<sin/>", "<cos/>"));
    rig.write("broken.dml", MODEL.replace("<sin/>", "<sine/>"));
    assert_eq!(rig.succeed("check good.dml"), "good.dml: 1 of 1 check cases pass\n");
    assert_eq!(
        rig.succeed("check none.dml --json"),
        format!("{}\n", json!({ "passed": true, "cases": 0, "failures": [] }))
    );
    let wrong = rig.run("check wrong.dml");
    wrong.assert_status(1);
    assert!(wrong.stdout.starts_with("case `thirty`: `lift` is 0.866"), "{wrong:?}");
    let broken = rig.run("check broken.dml");
    broken.assert_status(2);
    assert!(broken.stderr.starts_with("error: broken.dml:6: unknown MathML"), "{broken:?}");
}

#[test]
fn endlessly_nested_model_is_refused() {
    let rig = Rig::new();
    rig.write("deep.dml", "<DAVEfunc>".repeat(500_000));
    rig.run("check deep.dml").assert_status(2);
}

#[test]
fn scenario_is_checked_without_being_flown() {
    let rig = Rig::new();
    rig.write("slow.toml", "rate_hz = 1");
    assert_eq!(rig.succeed("check circuit"), "circuit: the scenario is valid\n");
    rig.run("check slow.toml").assert_status(2);
}
