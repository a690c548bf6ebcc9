//! `ironbird check`.

use std::path::Path;

use ironbird_flight::daveml::Mismatch;
use ironbird_flight::safety::{self, Clearance, Limits};
use ironbird_world::show::Show;
use serde_json::{Map, json};
use toml::Value;
use toml_writer::ToTomlKey;

use crate::arguments::CheckArguments;
use crate::failure::{Failure, print};
use crate::findings::Assessment;
use crate::output_file::has_extension;
use crate::progress::Progress;
use crate::scenario::{self, Plot, Resolved, Scenario};
use crate::verdict::Verdict;
use crate::{Plugins, model_file};

pub(crate) fn check(arguments: &CheckArguments, plugins: &Plugins) -> Result<(), Failure> {
    let (path, type_name, json) =
        (&*arguments.file, arguments.type_name.as_deref(), arguments.json);
    let overrides = &arguments.overrides;
    if let Some(name) = type_name {
        return print_type(&scenario::resolve_type(name, Some(path), overrides, plugins)?, json);
    } else if has_extension(path, "dml") || has_extension(path, "xml") {
        if let Some(argument) = overrides.first() {
            return Err(Failure::BadInput(format!(
                "--set {argument}: a DAVE-ML model has no keys to set"
            )));
        }
        return check_model(path, json);
    } else if has_extension(path, "mcap") {
        return Err(Failure::BadInput("`ironbird replay FILE --verify` checks a recording".into()));
    } else if has_extension(path, "glb") || has_extension(path, "gltf") {
        return Err(Failure::BadInput(format!(
            "{} is a glTF model; check the type or the scenario whose `model.file` names it",
            path.display()
        )));
    } else if scenario::is_type(path) {
        return print_type(
            &scenario::resolve_type(&path.to_string_lossy(), None, overrides, plugins)?,
            json,
        );
    }
    let plot = Plot::load_or_rig(path, &arguments.overrides)?;
    let Scenario { scenery, standalone, simulation, .. } = plot.build(plugins)?;
    for look in scenery.types {
        look.model
            .doubts()
            .iter()
            .for_each(|doubt| tracing::warn!("type `{}`: {doubt}", look.name));
    }
    if let Some((show, limits)) = standalone.show.zip(plot.show_limits()) {
        check_show(path, &show, limits, &simulation.show_clearance().unwrap_or_default(), json)
    } else if json {
        print(json!({ "passed": true }))
    } else {
        print(format!("{}: the scenario is valid", path.display()))
    }
}

fn check_show(
    path: &Path,
    show: &Show,
    limits: &Limits,
    clearance: &Clearance,
    json: bool,
) -> Result<(), Failure> {
    let (duration_s, names): (_, Vec<_>) =
        (show.duration_s(), show.tracks.iter().map(|track| track.name.clone()).collect());
    let mut progress = Progress::new("checking the show", duration_s as u64);
    let survey = safety::check(show, limits, &mut |time_s| progress.reach(time_s as u64));
    drop(progress);
    let assessment = Assessment {
        names: &names,
        survey: &survey,
        tracking: None,
        crashes: &[],
        clearance: Some(clearance),
    };
    let mut verdict = Verdict::default();
    assessment.judge("show", "the show breaks its limits", &mut verdict);
    if json {
        let mut all = assessment.to_json();
        all["duration_s"] = duration_s.into();
        print(all)?;
    } else {
        let conclusion = verdict.display("PASSED: the show keeps its limits");
        print(format!(
            "{}: {} drones, {duration_s} s\n{assessment}{conclusion}",
            path.display(),
            names.len()
        ))?;
    }
    verdict.failure().map_or(Ok(()), |why| {
        Err(Failure::Missed(format!("{why}, which are the keys of `show.limits`")))
    })
}

/// As text it is TOML, and a type file in its own right.
fn print_type(resolved: &Resolved, json: bool) -> Result<(), Failure> {
    if json {
        let entry = |(key, value, from): (Vec<_>, _, _)| {
            (key.join("."), json!({ "value": value, "from": from }))
        };
        return print(
            json!({ "passed": true, "type": resolved.values().map(entry).collect::<Map<_, _>>() }),
        );
    }
    resolved.values().try_for_each(|(key, value, from)| {
        let key: Vec<_> = key.into_iter().map(|level| level.to_toml_key()).collect();
        let (key, from) = (key.join("."), from.replace(char::is_control, "?"));
        match value.as_array().filter(|items| items.iter().any(Value::is_table)) {
            Some(items) => {
                let lines: String = items.iter().map(|item| format!("  {item},\n")).collect();
                print(format!("{key} = [  # {from}\n{lines}]"))
            }
            None => print(format!("{key} = {value}  # {from}")),
        }
    })
}

fn check_model(path: &Path, json: bool) -> Result<(), Failure> {
    let (file, model) = (path.display(), model_file::load(path).map_err(Failure::BadInput)?);
    model.check_units().map_err(|error| Failure::BadInput(format!("{file}:{error}")))?;
    let cases = model.check();
    let failures: Vec<_> = cases.iter().filter(|case| !case.mismatches.is_empty()).collect();
    if json {
        print(
            json!({ "passed": failures.is_empty(), "cases": cases.len(), "failures": failures }),
        )?;
    } else {
        for case in &failures {
            for Mismatch { variable, found, expected, tolerance, .. } in &case.mismatches {
                let (case, variable) = (case.name.escape_debug(), variable.escape_debug());
                print(format!(
                    "case `{case}`: `{variable}` is {found}, not {expected} ± {tolerance}"
                ))?;
            }
        }
        print(match cases.len() {
            0 => format!("{file}: the model compiles; it has 0 check cases"),
            count => format!("{file}: {} of {count} check cases pass", count - failures.len()),
        })?;
    }
    if failures.is_empty() {
        Ok(())
    } else {
        Err(Failure::failed(format!("{file} fails its own check cases")))
    }
}
