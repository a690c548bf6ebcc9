//! A scenario as a recording holds it: one table that names no other file but its models,
//! and by their whole paths its elevation tiles, its glTF files and its show.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use ironbird_world::config::KeyError;
use ironbird_world::show::Show;
use toml::{Table, Value};

use super::Document;
use super::inheritance::model_files;
use crate::failure::Failure;

/// The sections that say what is connected, and not what is simulated.
pub(super) const RIG: [&str; 13] = [
    "joystick",
    "serial",
    "dis",
    "flightgear",
    "jsbsim",
    "hub",
    "head_tracker",
    "connection",
    "cluster",
    "camera",
    "channel",
    "budget",
    "realtime",
];

/// A scenario that stands alone.
#[derive(Default)]
pub(crate) struct Standalone {
    table: Table,
    /// Each text, by the name that the table gives it.
    pub(crate) models: BTreeMap<String, String>,
    pub(crate) show: Option<Arc<Show>>,
    /// Those names, by the path that each was read from.
    names: BTreeMap<String, String>,
}

impl Standalone {
    /// With no types yet.
    pub(super) fn of(document: &Document) -> Self {
        let mut table = document.table.clone();
        table.insert("type".into(), Table::new().into());
        let panels = table.get_mut("serial").and_then(Value::as_table_mut).into_iter().flatten();
        for (name, keys) in panels {
            for key in ["port", "file"] {
                if let Some(Value::String(own)) = keys.get_mut(key)
                    && let Ok(path) =
                        std::path::absolute(document.folder(&["serial", name, key]).join(&*own))
                {
                    *own = path.to_string_lossy().into();
                }
            }
        }
        if let Some(Value::String(own)) =
            table.get_mut("show").and_then(|keys| keys.get_mut("file"))
            && let Ok(path) = std::path::absolute(document.folder(&["show", "file"]).join(&*own))
        {
            *own = path.to_string_lossy().into();
        }
        Self { table, ..Self::default() }
    }

    /// The text of a model, which `read` gives if it is new.
    pub(super) fn model(
        &mut self,
        path: &str,
        read: impl FnOnce() -> Result<String, String>,
    ) -> Result<&str, String> {
        if !self.names.contains_key(path) {
            let file = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
            let name = format!("models/{}/{file}", self.models.len() + 1);
            self.models.insert(name.clone(), read()?);
            self.names.insert(path.into(), name);
        }
        Ok(&self.models[&self.names[path]])
    }

    /// Adds a resolved type whose models have been read.
    pub(super) fn add_type(&mut self, name: &str, mut keys: Table) {
        for (_, file) in model_files(&mut keys) {
            file.clone_from(&self.names[&*file]);
        }
        self.table["type"].as_table_mut().map(|types| types.insert(name.into(), keys.into()));
    }

    /// serde also takes a list of values for a struct, so a section that parsed may be no table.
    fn section(&mut self, key: &[&str]) -> Result<&mut Table, KeyError> {
        key.iter()
            .try_fold(&mut self.table, |table, &level| table.get_mut(level)?.as_table_mut())
            .ok_or_else(|| KeyError::here(format!("write it as [{}]", key.join("."))).within(key))
    }

    pub(super) fn set_terrain(&mut self, folder: &Path) -> Result<(), KeyError> {
        let folder = Value::String(folder.to_string_lossy().into_owned());
        self.section(&["world"])?.insert("terrain".into(), folder);
        Ok(())
    }

    /// So that a rerun has the room, whatever its rig.
    pub(super) fn set_remote_entities(&mut self, most: u32) {
        let bus = self.table.entry("bus").or_insert(Table::new().into()).as_table_mut();
        bus.map(|bus| bus.insert("remote_entities".into(), most.into()));
    }

    pub(super) fn set_type(&mut self, entity: &str, name: &str) -> Result<(), KeyError> {
        self.section(&["entity", entity])?.insert("type".into(), name.into());
        Ok(())
    }

    pub(crate) fn to_toml(&self) -> String {
        self.table.to_string()
    }
}

/// Takes out what a replay must not start merely because a file says so, and says what that was.
pub(super) fn disarm(table: &mut Table, overrides: &[String]) -> Vec<String> {
    let mut remarks = Vec::new();
    let is_local = |to: &str| {
        to.starts_with("localhost:") || to.parse().is_ok_and(|to: SocketAddr| to.ip().is_loopback())
    };
    // Gives whether the section has anything left to do.
    let mut quieten = |section: &str, keys: &mut Value| {
        let Some(keys) = keys.as_table_mut() else { return true };
        let is_set = |key| {
            overrides.iter().any(|own| own.trim_start().starts_with(&format!("{section}.{key}")))
        };
        let said = remarks.len();
        for (key, did) in [("send", "sent to"), ("listen", "listened on")] {
            let addresses = match keys.get(key) {
                Some(Value::Array(several)) => several,
                one => one.map(std::slice::from_ref).unwrap_or_default(),
            };
            let mut addresses = addresses.iter().filter_map(Value::as_str);
            if let Some(to) = addresses.find(|to| !is_local(to) && !is_set(key)) {
                let (section, to) = (section.escape_debug(), to.escape_debug());
                remarks.push(format!(
                    "the run {did} {to}; that is done again only with --set {section}.{key}={to}"
                ));
                keys.remove(key);
            }
        }
        said == remarks.len()
            || ["send", "listen"].into_iter().any(|key| keys.contains_key(key) || is_set(key))
    };
    if table.get_mut("dis").is_some_and(|keys| !quieten("dis", keys)) {
        table.remove("dis");
    }
    if let Some(Value::Table(streams)) = table.get_mut("flightgear") {
        streams.retain(|name, keys| quieten(&format!("flightgear.{name}"), keys));
    }
    if table.remove("cluster").is_some() {
        remarks
            .push("the run served a cluster; that is done again only from --rig or --set".into());
    }
    if table.remove("hub").is_some() {
        remarks.push("the run had nodes; flying on from it, their UAVs are flown here unless --rig has a [hub]".into());
    }
    if table.remove("jsbsim").is_some() {
        remarks.push(
            "the run had a JSBSim aircraft; flying on with it needs [jsbsim] from --rig or --set"
                .into(),
        );
    }
    if let Some(Value::Table(panels)) = table.get_mut("serial") {
        panels.retain(|name, keys| {
            let lost =
                keys.get("file").and_then(Value::as_str).filter(|file| !Path::new(file).is_file());
            let (name, lost) = (name.escape_debug(), lost.map(str::escape_debug));
            remarks.extend(
                lost.iter()
                    .map(|file| format!("serial `{name}` is left out, as {file} is not here")),
            );
            lost.is_none()
        });
    }
    let listen = table.get("head_tracker").and_then(|keys| keys.get("listen")?.as_str());
    if listen.is_some_and(|listen| !is_local(listen)) {
        remarks.push(
            "the run listened to the network for a head tracker; a replay does so only from --rig"
                .into(),
        );
        table.remove("head_tracker");
    }
    if table.remove("connection").is_some() {
        remarks.push(
            "the run had [connection] sections; a replay starts those only from --rig".into(),
        );
    }
    remarks
}

/// Refuses a `--set` of what is only a starting value, since the recording's state would undo it.
pub(super) fn check_override(argument: &str) -> Result<(), Failure> {
    let key: Vec<_> = argument.split('=').next().unwrap_or("").split('.').map(str::trim).collect();
    match key[..] {
        ["entity", _, "type" | "components", ..] => Ok(()),
        ["entity" | "sky", ..]
        | ["show", "file"]
        | ["wind", "from_deg" | "speed_mps" | "gust_mps" | "turbulence_mps"] => {
            Err(Failure::BadInput(format!(
                "--set {argument}: that is only a starting value, and the recording has its own; \
                 change the property with an [event] instead"
            )))
        }
        _ => Ok(()),
    }
}
