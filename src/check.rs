//! The command `ironbird check`, for scenarios, shows, entity types and DAVE-ML models.

use ironbird_flight::daveml::Mismatch;
use ironbird_flight::safety::{self, Clearance, Limits};
use ironbird_scenario::{
    Document, ResolvedType, ResolvedValue, Session, TypeName, check_type, load_daveml,
};
use ironbird_world::show::Show;
use ironbird_world::text_file::has_extension;
use serde_json::{Map, json};
use toml::Value;
use toml_writer::ToTomlKey;

use crate::arguments::CheckArguments;
use crate::failure::Failure;
use crate::limit_check::LimitReport;
use crate::plugins::Plugins;
use crate::progress::Progress;
use crate::scenario::{ParsedScenario, schema, visual_model};
use crate::terminal::{mask_controls, print};
use crate::verdict::Verdict;

/// Works out what kind of file the user has named, and checks it.
pub(crate) fn check(arguments: &CheckArguments, plugins: &Plugins) -> Result<(), Failure> {
    let path = &arguments.file;
    if let Some(name) = &arguments.type_name {
        let scenario = Document::open(path, &arguments.overrides)?;
        return check_and_print_type(TypeName::InScenario(name), scenario, arguments, plugins);
    }
    if has_extension(path, "dml") || has_extension(path, "xml") {
        return check_daveml(arguments);
    }
    if has_extension(path, "mcap") {
        return Err(Failure::bad_input("`ironbird replay FILE --verify` checks a recording"));
    }
    if has_extension(path, "glb") || has_extension(path, "gltf") {
        return Err(Failure::BadInput(format!(
            "{} is a glTF model; check the type or the scenario whose `model.file` names it",
            path.display()
        )));
    }
    if schema::is_type(path) {
        let scenario =
            Document::from_text(String::new(), "")?.with_overrides(&arguments.overrides)?;
        return check_and_print_type(TypeName::Argument(path), scenario, arguments, plugins);
    }
    check_scenario(arguments, plugins)
}

fn check_scenario(arguments: &CheckArguments, plugins: &Plugins) -> Result<(), Failure> {
    let parsed = ParsedScenario::open_scenario_or_rig(&arguments.file, &arguments.overrides)?;
    let scenario = parsed.load(plugins)?;
    for appearance in &scenario.scenery.types {
        for warning in appearance.model.warnings() {
            tracing::warn!("type `{}`: {warning}", appearance.name);
        }
    }
    // The simulation is brought to its first frame, as a run would bring it.
    let session = Session::new(scenario.simulation);
    if let Some(show) = &scenario.show
        && let Some(config) = &parsed.simulation.keys.show
    {
        let clearance = session.simulation().show_clearance().unwrap_or_default();
        return check_show(show, &config.limits, &clearance, arguments);
    }
    if arguments.json {
        print(json!({ "passed": true }))
    } else {
        print(format!("{}: the scenario is valid", arguments.file.display()))
    }
}

fn check_show(
    show: &Show,
    limits: &Limits,
    clearance: &Clearance,
    arguments: &CheckArguments,
) -> Result<(), Failure> {
    let duration_s = show.duration_s();
    let mut progress = Progress::new("checking the show", duration_s as u64);
    let check = safety::check_show(show, limits, &mut |time_s| progress.update(time_s as u64));
    drop(progress);

    let names: Vec<_> = show.tracks.iter().map(|track| track.name.clone()).collect();
    let report = LimitReport {
        names: &names,
        check: &check,
        tracking: None,
        crashes: &[],
        clearance: Some(clearance),
    };
    let mut verdict = Verdict::default();
    report.judge("show", "the show breaks its limits", &mut verdict);
    if arguments.json {
        let mut json = report.to_json();
        json["duration_s"] = duration_s.into();
        print(json)?;
    } else {
        let file = arguments.file.display();
        let conclusion = verdict.to_text("PASSED: the show keeps its limits.");
        print(format!("{file}: {} drones, {duration_s} s\n{report}{conclusion}", names.len()))?;
    }
    match verdict.failure() {
        Some(why) => Err(Failure::Missed(format!(
            "{why}; change the show, or change the limit with --set show.limits.KEY=VALUE"
        ))),
        None => Ok(()),
    }
}

fn check_and_print_type(
    name: TypeName<'_>,
    scenario: Document,
    arguments: &CheckArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let parsed = ParsedScenario::new(scenario)?;
    let resolved = check_type(name, &parsed.simulation, &arguments.overrides, &plugins.registry)?;
    visual_model(&resolved)?;
    if arguments.json { print_type_as_json(&resolved) } else { print_type_as_toml(&resolved) }
}

fn print_type_as_json(resolved: &ResolvedType) -> Result<(), Failure> {
    let mut values = Map::new();
    for ResolvedValue { key, value, location } in resolved.values() {
        values.insert(key.join("."), json!({ "value": value, "from": location }));
    }
    print(json!({ "passed": true, "type": values }))
}

/// What this prints is a valid type file, with the origin of each value in a comment.
fn print_type_as_toml(resolved: &ResolvedType) -> Result<(), Failure> {
    for ResolvedValue { key, value, location } in resolved.values() {
        let levels: Vec<_> = key.iter().map(|level| level.to_toml_key()).collect();
        let key = levels.join(".");
        let location = mask_controls(&location);
        match value {
            Value::Array(items) if items.iter().any(Value::is_table) => {
                let lines: String = items.iter().map(|item| format!("  {item},\n")).collect();
                print(format!("{key} = [  # {location}\n{lines}]"))?;
            }
            _ => print(format!("{key} = {value}  # {location}"))?,
        }
    }
    Ok(())
}

/// Compiles a DAVE-ML model, and runs the check cases that its file contains.
fn check_daveml(arguments: &CheckArguments) -> Result<(), Failure> {
    if let Some(argument) = arguments.overrides.first() {
        let message = format!("--set {argument}: a DAVE-ML model has no keys to set");
        return Err(Failure::BadInput(message));
    }
    let file = arguments.file.display();
    let model = load_daveml(&arguments.file).map_err(Failure::BadInput)?;
    model.check_units().map_err(|error| Failure::BadInput(format!("{file}:{error}")))?;

    let mut failures = model.check();
    let case_count = failures.len();
    failures.retain(|case| !case.mismatches.is_empty());
    if arguments.json {
        print(json!({ "passed": failures.is_empty(), "cases": case_count, "failures": failures }))?;
    } else if case_count == 0 {
        print(format!("{file}: the model compiles; it has 0 check cases"))?;
    } else {
        for case in &failures {
            let name = case.name.escape_debug();
            for Mismatch { variable, found, expected, tolerance, .. } in &case.mismatches {
                let variable = variable.escape_debug();
                print(format!(
                    "case `{name}`: `{variable}` is {found}, not {expected} ± {tolerance}"
                ))?;
            }
        }
        let passed = case_count - failures.len();
        print(format!("{file}: {passed} of {case_count} check cases pass"))?;
    }
    if !failures.is_empty() {
        return Err(Failure::failed(format!("{file} fails its own check cases")));
    }
    Ok(())
}
