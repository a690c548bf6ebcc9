//! A list of the names of nodes, which the loop can read without allocating.

use crate::text::Text;
use crate::wire::codec::{Reader, WireError, Writer};
use crate::wire::description::FieldType;
use crate::wire::field::Field;

const MAX_NAMES: usize = 32;

/// The name of a node of a model.
pub type NodeName = Text<64>;

/// The names of up to 32 nodes. They travel as a list of strings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeNames {
    count: usize,
    names: [NodeName; MAX_NAMES],
}

impl NodeNames {
    /// Returns `None` if there are too many names.
    pub fn new(names: &[NodeName]) -> Option<Self> {
        let mut list = Self { count: names.len(), ..Self::default() };
        list.names.get_mut(..names.len())?.copy_from_slice(names);
        Some(list)
    }

    /// Returns the names in their order.
    pub fn as_slice(&self) -> &[NodeName] {
        &self.names[..self.count]
    }
}

impl Field for NodeNames {
    fn field_type() -> FieldType {
        Vec::<NodeName>::field_type()
    }

    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
        writer.list(self.as_slice())
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        let count = usize::try_from(reader.list()?).map_err(|_| WireError::Malformed)?;
        let mut list = Self { count, ..Self::default() };
        for name in list.names.get_mut(..count).ok_or(WireError::Malformed)? {
            *name = NodeName::read(reader)?;
        }
        Ok(list)
    }
}
