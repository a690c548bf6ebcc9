//! Saves a detected control in the rig file, and adds a section for its device if there is none.

use std::path::Path;

use indexmap::IndexMap;
use ironbird_io::joystick::DeviceInfo;
use ironbird_world::property::Property;
use toml_edit::InlineTable;

use super::detector::{ControlId, Detection};
use super::mapping::{Binding, MappingKey};
use super::rig_file::RigFile;
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::scenario::{Hardware, IncludedMapping};
use crate::terminal::mask_controls;

/// A board that was named on the command line, and that has no section yet.
pub(super) struct NewBoard {
    pub(super) label: String,
    pub(super) keys: InlineTable,
}

pub(super) struct MappingWriter<'a> {
    pub(super) path: &'a Path,
    pub(super) plugins: &'a Plugins,
    /// This board's section is written together with its first mapping.
    pub(super) new_board: Option<NewBoard>,
}

impl MappingWriter<'_> {
    /// Maps the detected control to `property`. Returns a line that tells the user what was written.
    pub(super) fn write(
        &mut self,
        property: &Property,
        detection: Detection,
        sticks: &IndexMap<u16, DeviceInfo>,
    ) -> Result<String, Failure> {
        // The file is read again each time, because the user may have edited it meanwhile.
        let hardware = Hardware::load(self.path, &[], self.plugins)?;
        let mut file = RigFile::open(self.path)?;

        let stick_label;
        let stick_key;
        let key = match &detection.control {
            ControlId::Joystick { device, code } => {
                stick_label = find_or_add_section(*device, sticks, &hardware, &mut file);
                stick_key = sticks[device].key_of(*code);
                MappingKey {
                    section: "joystick",
                    label: &stick_label,
                    table: stick_key.table,
                    control: &stick_key.key,
                }
            }
            ControlId::Board { label, name } => {
                if let Some(board) = self.new_board.take_if(|board| board.label == *label) {
                    file.add_section("serial", label, board.keys.into_table());
                }
                MappingKey { section: "serial", label, table: "inputs", control: name }
            }
        };
        let binding = Binding { key, kind: detection.kind, property };
        self.check_includes(&binding, &hardware.included_mappings)?;

        let line = file.bind(&binding, detection.calibration);
        file.save()?;
        Ok(mask_controls(&format!("[{}.{}] {line}", key.section, key.label)))
    }

    /// Tables merge, so a mapping in an included file would show through the one that is written here.
    fn check_includes(
        &self,
        binding: &Binding<'_>,
        included_mappings: &[IncludedMapping],
    ) -> Result<(), Failure> {
        for included in included_mappings {
            let IncludedMapping { file, section, label, table, control, keys } = included;
            let target = keys.get("to").and_then(toml::Value::as_str);
            if binding.key.is_same_control(MappingKey { section, label, table, control })
                || binding.displaces(table, target, |key| keys.contains_key(key))
            {
                return Err(Failure::BadInput(format!(
                    "`{}` was not bound: `{section}.{label}.{table}.{control}` is mapped in {file}, which {} includes; run `ironbird bind {file}`",
                    binding.property.path,
                    self.path.display(),
                )));
            }
        }
        Ok(())
    }
}

/// Returns the label of the section for the joystick `device`, after adding that section if need be.
fn find_or_add_section(
    device: u16,
    sticks: &IndexMap<u16, DeviceInfo>,
    hardware: &Hardware,
    file: &mut RigFile,
) -> String {
    let Hardware { joysticks, joystick_labels, .. } = hardware;
    let index = sticks.get_index_of(&device).unwrap_or_default();
    if let Some(section) = joysticks.assign_sections(sticks.values())[index] {
        return joystick_labels[section].clone();
    }
    let mut used_labels = joystick_labels.clone();
    let mut device_label = String::new();
    for (&number, stick) in sticks {
        // Once a file has one section, devices without a section are not used. So the sticks that have
        // been flying by their profiles get sections too.
        let flies_by_profile = joystick_labels.is_empty() && joysticks.has_profile(stick);
        if number != device && !flies_by_profile {
            continue;
        }
        let twin = sticks.values().find(|other| other.is_twin_of(stick));
        let label = file.add_joystick(stick, twin, &used_labels);
        if number == device {
            device_label.clone_from(&label);
        }
        used_labels.push(label);
    }
    device_label
}
