//! What a type file says of the gear.

use indexmap::IndexMap;
use ironbird_world::config::{KeyError, unknown, within};
use ironbird_world::terrain::Surface;
use schemars::JsonSchema;
use serde::Deserialize;

use super::contacts::{Contact, Friction};
use super::drive::Drive;

pub(super) const MAX_CONTACTS: usize = 8;
const MAX_STRIKE_POINTS: usize = 32;

/// Wheels or feet that stand on the ground, and the points that must not touch it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GearKeys {
    /// The motor of a ground vehicle.
    pub(super) drive: Option<Drive>,
    /// Up to 8 wheels or feet, each under a name of your choice. A ballistic type has none.
    #[serde(default)]
    pub(super) contact: IndexMap<String, Contact>,
    /// Up to 32 points that must not touch the ground, each as `[forward, right, down]` in metres
    /// from the centre of gravity.
    #[serde(default)]
    pub(super) strike: IndexMap<String, [f64; 3]>,
    /// The friction of the contacts on each of the surfaces `paved`, `wet`, `ice` and `grass`.
    #[serde(default)]
    friction: IndexMap<String, Friction>,
}

fn surface_names() -> [&'static str; Surface::ALL.len()] {
    Surface::ALL.map(Surface::name)
}

impl GearKeys {
    pub(super) fn has_drive_without_wheels(&self) -> bool {
        self.drive.is_some() && !self.contact.values().any(|contact| contact.driven)
    }

    pub(super) fn check_values(&self) -> Result<(), KeyError> {
        if let Some(drive) = &self.drive {
            drive.check().map_err(within(&["drive"]))?;
        }
        if self.contact.len() > MAX_CONTACTS {
            return Err(KeyError::at("contact", format!("there can be {MAX_CONTACTS} contacts")));
        }
        if self.strike.len() > MAX_STRIKE_POINTS {
            return Err(KeyError::at("strike", format!("there can be {MAX_STRIKE_POINTS} points")));
        }
        for (name, contact) in &self.contact {
            contact.check().map_err(within(&["contact", name]))?;
        }
        self.check_frictions()
    }

    fn check_frictions(&self) -> Result<(), KeyError> {
        let surfaces = surface_names();
        if let Some(name) = self.friction.keys().find(|name| !surfaces.contains(&name.as_str())) {
            let message = unknown("surface", name, surfaces);
            return Err(KeyError::at(name, message).within(&["friction"]));
        }
        if self.contact.is_empty() {
            return Ok(());
        }
        for name in surfaces {
            let Some(friction) = self.friction.get(name) else {
                return Err(KeyError::at("contact", format!("contacts need a [friction.{name}]")));
            };
            friction.check().map_err(within(&["friction", name]))?;
        }
        Ok(())
    }

    /// The friction on each surface, in the order of [`Surface::ALL`].
    pub(super) fn frictions(&self) -> [Friction; Surface::ALL.len()] {
        surface_names().map(|name| self.friction.get(name).copied().unwrap_or_default())
    }
}
