//! The surfaces that the ground can have.

/// What a wheel rolls on.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Surface {
    /// Dry asphalt or concrete.
    Paved,
    /// Asphalt or concrete in rain.
    Wet,
    /// Asphalt or concrete that is frozen over.
    Ice,
    /// Grass, as on all ground away from the runway.
    Grass,
}

impl Surface {
    /// Every surface, in the order of their discriminants.
    pub const ALL: [Self; 4] = [Self::Paved, Self::Wet, Self::Ice, Self::Grass];

    /// Returns the surface's name, as a scenario writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Paved => "paved",
            Self::Wet => "wet",
            Self::Ice => "ice",
            Self::Grass => "grass",
        }
    }
}
