//! Reading the swarms: in place, from the bulk log, and each drone's values by path.

use ironbird_world::pattern::matches;
use ironbird_world::property::{POSE, PropertyInfo, pose_values};
use ironbird_world::swarm::{Drone, Swarm, Swarms};
use serde_json::{Map, Value};

use super::Client;
use crate::bulk_log::{self, BulkLogRange};
use crate::error::FrameError;
use crate::swarms::read_block;

/// The properties that each drone has: its pose, and then those of its record.
pub(super) fn drone_properties() -> Vec<PropertyInfo> {
    POSE.iter().map(|property| property.info()).chain(Drone::properties()).collect()
}

/// One of the [`drone_properties`] that a pattern asks for.
struct WantedProperty {
    /// Its index among all of them.
    index: usize,
    info: PropertyInfo,
}

/// Keeps the swarms' pin from moving until it is dropped, also by a panic.
struct SwarmBorrow<'a> {
    client: &'a Client,
    /// Whether a caller further out has borrowed the swarms too.
    is_nested: bool,
}

impl<'a> SwarmBorrow<'a> {
    fn begin(client: &'a Client) -> Self {
        Self { client, is_nested: client.attachment.are_swarms_borrowed.replace(true) }
    }
}

impl Drop for SwarmBorrow<'_> {
    fn drop(&mut self) {
        let attachment = &self.client.attachment;
        attachment.are_swarms_borrowed.set(self.is_nested);
        let is_pin_in_use = self.is_nested || self.client.is_holding_frame.get();
        if std::thread::panicking()
            && !is_pin_in_use
            && let Some(pin) = attachment.swarm_pin.take()
        {
            attachment.segment.adopted_swarm_pool().unpin(attachment.slot_index(), pin.block);
        }
    }
}

impl Client {
    /// Lends `read` the swarms that the loop adopted last. Until `read` returns, every read of the
    /// swarms through this client is of those same ones.
    pub fn with_swarms<T>(&self, read: impl FnOnce(Swarms<'_>) -> T) -> Result<T, FrameError> {
        // SAFETY: the swarms cannot leave `read`, and the flag keeps their pin from moving until
        // that returns.
        let swarms = unsafe { self.pin_swarms() }?;
        let _borrow = SwarmBorrow::begin(self);
        Ok(read(swarms))
    }

    /// Pins the newest swarm block, unless the present one is borrowed, and reads it in place.
    ///
    /// # Safety
    /// The swarms' pin must not be moved while the result lives.
    pub(super) unsafe fn pin_swarms(&self) -> Result<Swarms<'_>, FrameError> {
        if !self.has_swarms() {
            return Ok(Swarms::default());
        }
        let attachment = &self.attachment;
        let pin = match attachment.swarm_pin.get() {
            Some(pin) if attachment.are_swarms_borrowed.get() => pin,
            _ => self.pin_newest_in(&self.segment().adopted_swarm_pool(), &attachment.swarm_pin)?,
        };
        // SAFETY: a pinned block is not written.
        Ok(unsafe { read_block(self.segment(), pin.block) })
    }

    fn has_swarms(&self) -> bool {
        self.segment().layout.swarm_block_count() > 0
    }

    /// Copies the data that a journal entry points to, unless it has been overwritten.
    #[doc(hidden)]
    pub fn read_bulk_log(&self, range: BulkLogRange) -> Option<Vec<u8>> {
        bulk_log::read(&self.segment().bulk_log(), range)
    }

    /// Adds the drones' paths that match `pattern`. A wildcard stands for at most `max_drones` of
    /// each swarm.
    pub(super) fn add_drone_values(
        &self,
        pattern: &str,
        max_drones: usize,
        values: &mut Map<String, Value>,
    ) -> Result<(), FrameError> {
        let full_pattern = if pattern == "*" { "*.*" } else { pattern };
        let (owner, property_pattern) = full_pattern.split_once('.').unwrap_or((pattern, ""));
        // A drone is named for its swarm, a hyphen and its number.
        let may_be_a_drone = owner == "*" || owner.contains('-');
        if !self.has_swarms() || !may_be_a_drone {
            return Ok(());
        }
        let wanted: Vec<_> = drone_properties()
            .into_iter()
            .enumerate()
            .filter(|(_, info)| matches(property_pattern, info.name.as_str()))
            .map(|(index, info)| WantedProperty { index, info })
            .collect();

        self.with_swarms(|swarms| {
            if wanted.is_empty() {
                return;
            }
            if owner == "*" {
                for swarm in swarms.iter() {
                    for drone in 0..swarm.drones.len().min(max_drones) {
                        add_one_drone(swarm, drone, &wanted, values);
                    }
                }
            } else if let Some((swarm, drone)) = swarms.named(owner) {
                add_one_drone(swarm, drone, &wanted, values);
            }
        })
    }
}

fn add_one_drone(
    swarm: Swarm<'_>,
    drone: usize,
    wanted: &[WantedProperty],
    values: &mut Map<String, Value>,
) {
    let entity = swarm.entity(drone, swarm.info.time_s);
    let all_values = [&pose_values(&entity)[..], &swarm.drones[drone].values()].concat();
    for WantedProperty { index, info } in wanted {
        values.insert(format!("{}.{}", entity.name, info.name), info.to_json(all_values[*index]));
    }
}
