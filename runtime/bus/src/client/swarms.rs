//! Reading swarms: in place, and each drone's values by path.

use ironbird_world::pattern::matches;
use ironbird_world::property::{Kind, POSE, PropertyInfo, pose_values};
use ironbird_world::swarm::{Drone, Swarm, Swarms};
use serde_json::{Map, Value};

use crate::{Annexed, Client, FrameError, swarms};

/// What each drone has.
pub(super) fn drone_properties() -> Vec<PropertyInfo> {
    let pose = POSE.map(|(name, unit, about)| PropertyInfo::new(name, Kind::Float, unit, about));
    pose.into_iter().chain(Drone::properties()).collect()
}

impl Client {
    /// Lets `look` see the swarms that the loop has last adopted.
    /// Meanwhile every read is of those.
    pub fn with_swarms<T>(&self, look: impl FnOnce(Swarms<'_>) -> T) -> Result<T, FrameError> {
        // SAFETY: they cannot leave `look`, and until that returns the pin is not moved.
        let swarms = unsafe { self.pin_swarms() }?;
        let was_lent = self.now.are_swarms_lent.replace(true);
        let seen = look(swarms);
        self.now.are_swarms_lent.set(was_lent);
        Ok(seen)
    }

    /// # Safety
    /// The swarms' pin must not be moved while the result lives.
    pub(super) unsafe fn pin_swarms(&self) -> Result<Swarms<'_>, FrameError> {
        let segment = &self.now.segment;
        if segment.layout.swarm_block_count() == 0 {
            return Ok(Swarms::default());
        }
        let lent = self.now.swarm_pin.get().filter(|_| self.now.are_swarms_lent.get());
        let pin = lent.map_or_else(
            || {
                self.pin_in(
                    &segment.swarm_pool(&segment.header().swarms.adopted),
                    &self.now.swarm_pin,
                )
            },
            Ok,
        )?;
        // SAFETY: a pinned block is not written.
        Ok(unsafe { swarms::read(segment, pin.block) })
    }

    /// What a journal entry points to, unless it has been overwritten.
    #[doc(hidden)]
    pub fn annexed(&self, place: Annexed) -> Option<Vec<u8>> {
        swarms::read_annexed(&self.now.segment, place)
    }

    /// Adds the drones' paths that fit `pattern`, of at most `most` drones of each swarm.
    pub(super) fn add_drones(
        &self,
        pattern: &str,
        most: usize,
        values: &mut Map<String, Value>,
    ) -> Result<(), FrameError> {
        let (owner, rest) =
            pattern.split_once('.').unwrap_or((pattern, if pattern == "*" { "*" } else { "" }));
        if self.now.segment.layout.swarm_block_count() == 0 || owner != "*" && !owner.contains('-')
        {
            return Ok(());
        }
        let wanted: Vec<_> = drone_properties()
            .into_iter()
            .enumerate()
            .filter(|own| matches(rest, own.1.name.as_str()))
            .collect();
        let mut add = |(swarm, index): (Swarm<'_>, usize)| {
            let entity = swarm.entity(index, swarm.info.time_s);
            let all = [&pose_values(&entity)[..], &swarm.drones[index].values()].concat();
            values.extend(wanted.iter().map(|(at, info)| {
                (format!("{}.{}", entity.name, info.name), info.to_json(all[*at]))
            }));
        };
        self.with_swarms(|swarms| match owner {
            _ if wanted.is_empty() => {}
            "*" => swarms
                .iter()
                .flat_map(|swarm| {
                    (0..swarm.drones.len().min(most)).map(move |index| (swarm, index))
                })
                .for_each(add),
            name => swarms.named(name).into_iter().for_each(&mut add),
        })
    }
}
