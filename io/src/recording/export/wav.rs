//! Exports the sound of a recording's flight as a WAV file.

use std::io::{self, Write};

use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::Directory;

use super::timeline::{Subject, visit_moments};
use crate::recording::reader::Recording;
use crate::sound::{Listener, WavFile};

/// The entity called `ownship`, or else the first local one.
fn heard_entity(entities: &[EntityState]) -> Option<&EntityState> {
    let mut local = entities.iter().take_while(|entity| !entity.id.is_remote());
    local.clone().find(|entity| entity.name.as_str() == "ownship").or_else(|| local.next())
}

/// Writes the sound that the pilot heard. `progress` is given each frame that is reached.
pub fn to_wav(
    recording: &Recording,
    out: &mut dyn Write,
    progress: &mut dyn FnMut(u64),
) -> io::Result<()> {
    let mut file = WavFile::new(1.0)?;
    let mut listener = Listener::default();
    let mut directory = Directory::default();
    let mut listed: Option<(EntityId, u32)> = None;
    visit_moments(recording, progress, |moment| {
        if moment.subject != Subject::Entities {
            return Ok(());
        }
        let sample = moment.sample;
        let Some(entity) = heard_entity(&sample.entities) else {
            return file.extend_to(moment.time_s, &listener.silence());
        };
        if listed != Some((entity.id, entity.schema)) {
            listed = Some((entity.id, entity.schema));
            directory = recording.catalogue.directory(std::slice::from_ref(entity), 0);
        }
        let scape = listener.listen(&directory, entity.id, &|property| {
            property.read(&sample.entities, &sample.values)
        });
        file.extend_to(moment.time_s, &scape)
    })?;
    file.finish(out)
}
