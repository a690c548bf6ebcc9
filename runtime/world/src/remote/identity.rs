//! The identity of a remote entity: the protocol that it came over, and its address there.
//!
//! An entity's name is made from its identity, and is only for people. Programs take the identity
//! from a frame, where the loop writes it as one more value after each remote entity's listed
//! values. That value is not a property, and is no part of the state hash.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::entity::{EntityName, EntityState};
use crate::property::{PropertyInfo, schema_in};

crate::message_enum! {
    /// A protocol over which remote entities arrive. Its word starts the names of its entities.
    /// Frames hold the position of the variant, so a new one goes at the end.
    #[derive(Default, PartialOrd, Ord, Hash)]
    pub enum Protocol {
        /// Distributed Interactive Simulation, IEEE 1278.1.
        #[default]
        Dis = "dis",
        /// The High Level Architecture, IEEE 1516-2010, with the RPR FOM 2.0.
        Hla = "hla",
    }
}

// In a frame's value, each number of the address takes 16 bits, and the protocol is above them.
const APPLICATION_SHIFT: u32 = 16;
const SITE_SHIFT: u32 = 32;
const PROTOCOL_SHIFT: u32 = 48;

// The packed identity must be a whole number that an `f64` holds exactly.
const _: () = assert!(Protocol::ALL.len() < 1 << (f64::MANTISSA_DIGITS - PROTOCOL_SHIFT));

/// The three numbers that identify an entity in an exercise. Addresses sort by site, then by
/// application, then by entity. Reports hold these very bytes, so the layout is fixed.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
)]
#[repr(C)]
pub struct Address {
    /// The number of the facility that takes part in the exercise.
    pub site: u16,
    /// The number of the simulator at that site.
    pub application: u16,
    /// The number of the entity in that simulator.
    pub entity: u16,
}

impl Address {
    /// Makes an address from its three numbers.
    #[inline]
    pub const fn new(site: u16, application: u16, entity: u16) -> Self {
        Self { site, application, entity }
    }
}

/// Says which entity of which other simulator a remote entity is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RemoteId {
    /// The protocol over which the entity is received.
    pub protocol: Protocol,
    /// The entity's address in that protocol.
    pub address: Address,
}

impl RemoteId {
    /// Returns the identity of the entity that has `address` in a DIS exercise.
    #[inline]
    pub const fn dis(address: Address) -> Self {
        Self { protocol: Protocol::Dis, address }
    }

    /// Returns the entity's name, such as `dis-SITE-APPLICATION-ENTITY`. This does not allocate.
    pub fn name(self) -> EntityName {
        let protocol = self.protocol.name();
        let Address { site, application, entity } = self.address;
        EntityName::formatted(format_args!("{protocol}-{site}-{application}-{entity}"))
    }

    /// Reads an identity from a name, or returns `None` if that is not a remote entity's name.
    ///
    /// This is only for text from outside, such as a name that a user typed or that a recording
    /// stores. For an entity of a frame, use [`Self::in_frame`].
    pub fn parse_name(name: &str) -> Option<Self> {
        let mut parts = name.split('-');
        let prefix = parts.next()?;
        let protocol = *Protocol::ALL.iter().find(|protocol| protocol.name() == prefix)?;
        let site = parts.next()?.parse().ok()?;
        let application = parts.next()?.parse().ok()?;
        let entity = parts.next()?.parse().ok()?;
        if parts.next().is_some() {
            return None;
        }
        Some(Self { protocol, address: Address { site, application, entity } })
    }

    /// Packs the identity into the whole number that a frame holds for it.
    #[inline]
    pub fn to_frame_value(self) -> f64 {
        // Protocols count from 1, so that a value which was never written is no identity.
        let protocol_number = self.protocol as u64 + 1;
        let bits = (protocol_number << PROTOCOL_SHIFT)
            | (u64::from(self.address.site) << SITE_SHIFT)
            | (u64::from(self.address.application) << APPLICATION_SHIFT)
            | u64::from(self.address.entity);
        bits as f64
    }

    /// Unpacks a value from [`Self::to_frame_value`]. Any other value gives `None`.
    #[inline]
    pub fn from_frame_value(value: f64) -> Option<Self> {
        let bits = value as u64;
        // The cast rounds and saturates, so this refuses fractions, negative numbers and NaN.
        if bits as f64 != value {
            return None;
        }
        let protocol_index = (bits >> PROTOCOL_SHIFT).checked_sub(1)?;
        let protocol = *Protocol::ALL.get(protocol_index as usize)?;
        let address = Address {
            site: (bits >> SITE_SHIFT) as u16,
            application: (bits >> APPLICATION_SHIFT) as u16,
            entity: bits as u16,
        };
        Some(Self { protocol, address })
    }

    /// Finds the identity of `entity` among the `values` of its frame. `catalogue` is the run's
    /// [`Catalogue`](crate::property::Catalogue), or its records as the bus holds them.
    ///
    /// Returns `None` if the entity is not remote, or if the frame holds no identity for it.
    pub fn in_frame(
        entity: &EntityState,
        values: &[f64],
        catalogue: &(impl AsRef<[PropertyInfo]> + ?Sized),
    ) -> Option<Self> {
        if !entity.id.is_remote() {
            return None;
        }
        let listed_count = schema_in(catalogue.as_ref(), entity.schema).len();
        let entity_values = values.get(entity.first_value as usize..)?;
        Self::from_frame_value(*entity_values.get(listed_count)?)
    }
}

#[cfg(test)]
mod tests {
    use zerocopy::IntoBytes;

    use super::*;
    use crate::entity::EntityId;
    use crate::property::{Catalogue, Kind};

    const SAMPLE: RemoteId = RemoteId::dis(Address::new(1, 2, 3));

    #[test]
    fn identity_survives_its_name_and_its_frame_value() {
        for address in [Address::default(), SAMPLE.address, Address::new(65535, 1, 65535)] {
            for &protocol in Protocol::ALL {
                let id = RemoteId { protocol, address };
                assert_eq!(RemoteId::parse_name(id.name().as_str()), Some(id));
                assert_eq!(RemoteId::from_frame_value(id.to_frame_value()), Some(id));
            }
        }
    }

    #[test]
    fn name_and_bytes_are_in_the_order_site_application_entity() {
        assert_eq!(SAMPLE.name().as_str(), "dis-1-2-3");
        assert_eq!(SAMPLE.address.as_bytes(), [1_u16, 2, 3].as_bytes());
    }

    #[test]
    fn other_names_and_values_are_no_identity() {
        for name in ["dis-1-2", "dis-1-2-3-4", "dis-1-2-x", "dis-1-2-65536", "uav-1-2-3", ""] {
            assert_eq!(RemoteId::parse_name(name), None, "{name}");
        }
        let valid = SAMPLE.to_frame_value();
        for value in [0.0, 55.0, valid + 0.5, -valid, valid * 1000.0, f64::NAN, f64::INFINITY] {
            assert_eq!(RemoteId::from_frame_value(value), None, "{value}");
        }
    }

    #[test]
    fn identity_follows_the_listed_values_of_a_remote_entity() {
        let property = |name| PropertyInfo::new(name, Kind::Float, "", "");
        let mut catalogue = Catalogue::default();
        catalogue.add_schema([property("time_s")]);
        let schema = catalogue.add_schema([property("speed_mps"), property("force")]);
        let values = [9.0, 55.0, 1.0, SAMPLE.to_frame_value()];
        let id = EntityId::FIRST_REMOTE;
        let remote = EntityState { id, schema, first_value: 1, ..EntityState::default() };

        assert_eq!(RemoteId::in_frame(&remote, &values, &catalogue), Some(SAMPLE));
        assert_eq!(RemoteId::in_frame(&remote, &values, catalogue.records()), Some(SAMPLE));
        assert_eq!(RemoteId::in_frame(&remote, &values[..3], &catalogue), None);
        for wrong in [
            EntityState { id: EntityId(1), ..remote },
            EntityState { schema: u32::MAX, ..remote },
            EntityState { first_value: u32::MAX, ..remote },
        ] {
            assert_eq!(RemoteId::in_frame(&wrong, &values, &catalogue), None);
        }
    }
}
