//! Roles: how several people share one entity.

use crate::Text;
use crate::entity::EntityId;

/// The name of a role.
pub type RoleName = Text<32>;

/// The role of an input that names none.
pub const DEFAULT_ROLE: &str = "pilot";

/// One person's part in an entity.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Role {
    /// What devices and messages call it.
    pub name: RoleName,
    /// Whose functions it has.
    pub entity: EntityId,
    /// The function groups that are its own, such as `controls` or `sensor`.
    pub groups: Vec<String>,
}

/// The roles of a scenario.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Roles(pub Vec<Role>);

impl Roles {
    /// Whether input from `role` reaches a function group: one that no role lists is open to all.
    pub fn admits(&self, role: Option<&RoleName>, entity: EntityId, group: &str) -> bool {
        let name = role.map_or(DEFAULT_ROLE, RoleName::as_str);
        let lists =
            |role: &&Role| role.entity == entity && role.groups.iter().any(|own| own == group);
        let mut holders = self.0.iter().filter(lists).peekable();
        holders.peek().is_none() || holders.any(|holder| holder.name.as_str() == name)
    }
}
