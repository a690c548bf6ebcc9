//! The messages that the store handles.

use ironbird_world::message::{DISPLAY_COMMANDS, Message, Outcome, SetAttribute, SetData};

use super::Store;
use super::known_entities::KnownEntities;
use crate::simulation::incoming::{Handled, Incoming, refuse};
use crate::simulation::outbox::Outbox;

impl Store {
    pub(crate) fn handle(
        &mut self,
        message: Incoming<'_>,
        time_s: f64,
        entities: &impl KnownEntities,
        outbox: &mut Outbox,
    ) -> Handled {
        let outcome = match message.name() {
            SetAttribute::NAME => self.set_attribute(message.sender, message.decode()?, outbox),
            SetData::NAME => {
                let SetData { entity, key, value } = message.decode()?;
                if !entities.has_id(entity) {
                    return refuse(Outcome::NoSuchTarget);
                }
                self.set(entity, key, value)
            }
            name if name.starts_with(DISPLAY_COMMANDS) => {
                self.keep_display_command(message, time_s, entities, outbox)?
            }
            _ => return Ok(None),
        };
        Ok(Some(outcome))
    }
}
