//! Checks a scenario's channels when it is loaded, and prepares what the bus carries about them.

use std::collections::BTreeMap;

use ironbird_bus::Client;
use ironbird_world::Text;
use ironbird_world::config::{KeyError, within};
use ironbird_world::property::Directory;
use ironbird_world::settings::{self, Channel};

use crate::config::{ChannelConfig, Scenery, Visuals, screen};
use crate::instruments::registry::Instruments;
use crate::instruments::{built_in, panel};

/// A scenario's channels, which have been checked.
#[derive(Clone, Debug)]
pub struct Channels {
    sections: BTreeMap<String, ChannelConfig>,
    /// The settings block that holds the geometry of the channels.
    pub setting: settings::Channels,
}

/// A channel, and the host that is to draw it.
#[derive(Clone, Copy, Debug)]
pub struct ChannelHost<'a> {
    /// The name of the channel.
    pub channel: &'a str,
    /// The name of the mirror that draws it, or `None` if the backend's host does.
    pub host: Option<&'a str>,
}

impl Channels {
    /// Checks the scenario's `[channel]` sections. With none, there is one channel called `front`.
    /// `directory` has the properties that instruments can show.
    pub fn new(
        mut sections: BTreeMap<String, ChannelConfig>,
        directory: &Directory,
        instruments: &Instruments,
    ) -> Result<Self, KeyError> {
        let mut setting = settings::Channels::default();
        let capacity = setting.0.len();
        if sections.len() > capacity {
            return Err(KeyError::here(format!("there can be at most {capacity} channels")));
        }
        if sections.is_empty() {
            sections.insert("front".into(), ChannelConfig::default());
        }
        for (channel, (name, config)) in setting.0.iter_mut().zip(&sections) {
            let is_printable = !name.is_empty() && !name.contains(char::is_control);
            *channel = match Text::new(name) {
                Ok(text) if is_printable => {
                    Channel { name: text, ..screen::geometry(name, &sections)? }
                }
                _ => return Err(KeyError::at(name, "a channel's name is 1 to 32 bytes of text")),
            };
            config.check(directory).map_err(within(&[name]))?;
            panel::check(config, directory, instruments).map_err(within(&[name]))?;
        }
        Ok(Self { sections, setting })
    }

    /// Lists each channel with the host that is to draw it.
    pub fn hosts(&self) -> impl Iterator<Item = ChannelHost<'_>> {
        self.sections
            .iter()
            .map(|(name, config)| ChannelHost { channel: name, host: config.host.as_deref() })
    }

    /// Gives, for each mirror that a channel on `client`'s bus names, the channels that it draws.
    pub fn by_host(client: &Client) -> BTreeMap<String, Vec<String>> {
        let mut channels = BTreeMap::<String, Vec<String>>::new();
        for (name, config) in Visuals::read(client).channels {
            if let Some(host) = config.host {
                channels.entry(host).or_default().push(name);
            }
        }
        channels
    }

    /// Encodes the channels and the scenery as the JSON text that the bus carries for displays.
    pub fn visuals(&self, scenery: &Scenery) -> String {
        let visuals = Visuals { scenery: scenery.clone(), channels: self.sections.clone() };
        serde_json::to_string(&visuals).unwrap_or_default()
    }
}

impl Default for Channels {
    fn default() -> Self {
        Self::new(BTreeMap::new(), &Directory::default(), &built_in::registry())
            .expect("the default channel is valid")
    }
}
