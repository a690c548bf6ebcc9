//! Roles: how several people share one entity.

use crate::entity::EntityId;
use crate::text::Text;

/// The name of a role.
pub type RoleName = Text<32>;

/// The role of an input that names none.
pub const DEFAULT_ROLE: &str = "pilot";

/// The part that one person has in operating an entity.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Role {
    /// The name by which devices and messages refer to the role.
    pub name: RoleName,
    /// The entity that the role operates.
    pub entity: EntityId,
    /// The function groups that belong to the role, such as `controls` or `sensor`.
    pub groups: Vec<String>,
}

impl Role {
    fn holds(&self, entity: EntityId, group: &str) -> bool {
        self.entity == entity && self.groups.iter().any(|held| held == group)
    }
}

/// The roles of a scenario.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Roles(pub Vec<Role>);

impl Roles {
    /// Whether input from `role` may reach a function group. A group that no role lists is open to
    /// all.
    pub fn admits(&self, role: Option<&RoleName>, entity: EntityId, group: &str) -> bool {
        let sender = role.map_or(DEFAULT_ROLE, RoleName::as_str);
        let mut holders = self.0.iter().filter(|role| role.holds(entity, group)).peekable();
        holders.peek().is_none() || holders.any(|holder| holder.name.as_str() == sender)
    }
}
