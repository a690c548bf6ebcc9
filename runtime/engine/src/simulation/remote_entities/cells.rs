//! Where the remote entities are stored. Each keeps one *cell* for as long as frames show it.

use ironbird_world::reckoning::Kinematics;

use super::entity::RemoteEntity;

/// Memory for some cells. Making it allocates, so in a paced run another thread does that.
pub(crate) struct CellChunk {
    entities: Box<[RemoteEntity]>,
    /// The motions as they were last shown. They lie apart, because sensors go through them often.
    motions: Box<[Kinematics]>,
}

impl CellChunk {
    /// How many cells a chunk has.
    pub(crate) const CELLS: usize = 512;

    pub(crate) fn new() -> Self {
        Self {
            entities: vec![RemoteEntity::default(); Self::CELLS].into(),
            motions: vec![Kinematics::default(); Self::CELLS].into(),
        }
    }

    /// Asks the kernel to keep the chunk in memory.
    pub(crate) fn lock_in_memory(&self) {
        crate::os::try_to_lock(&self.entities);
        crate::os::try_to_lock(&self.motions);
    }
}

pub(super) struct Cells {
    chunks: Vec<CellChunk>,
    /// The cells before this one have been used.
    first_unused: u32,
    /// Those of them that are free again.
    free: Vec<u32>,
}

impl Cells {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            chunks: Vec::with_capacity(capacity.div_ceil(CellChunk::CELLS)),
            first_unused: 0,
            free: Vec::with_capacity(capacity),
        }
    }

    /// How many cells there is memory for.
    pub(super) fn room(&self) -> usize {
        self.chunks.len() * CellChunk::CELLS
    }

    /// How many cells have ever been used. They are the first ones.
    pub(super) fn used_count(&self) -> u32 {
        self.first_unused
    }

    pub(super) fn add_chunk(&mut self, chunk: CellChunk) {
        // The cells may have grown by themselves while the chunk was on its way.
        if self.chunks.len() < self.chunks.capacity() {
            self.chunks.push(chunk);
        }
    }

    /// Takes a free cell. This allocates if no chunk has been added in time.
    pub(super) fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            if self.first_unused as usize == self.room() {
                self.add_chunk(CellChunk::new());
            }
            self.first_unused += 1;
            self.first_unused - 1
        })
    }

    pub(super) fn give_back(&mut self, cell: u32) {
        self.free.push(cell);
    }

    pub(super) fn entity(&self, cell: u32) -> &RemoteEntity {
        &self.chunks[chunk_of(cell)].entities[index_in_chunk(cell)]
    }

    pub(super) fn entity_mut(&mut self, cell: u32) -> &mut RemoteEntity {
        &mut self.chunks[chunk_of(cell)].entities[index_in_chunk(cell)]
    }

    pub(super) fn motion(&self, cell: u32) -> &Kinematics {
        &self.chunks[chunk_of(cell)].motions[index_in_chunk(cell)]
    }

    pub(super) fn motion_mut(&mut self, cell: u32) -> &mut Kinematics {
        &mut self.chunks[chunk_of(cell)].motions[index_in_chunk(cell)]
    }
}

fn chunk_of(cell: u32) -> usize {
    cell as usize / CellChunk::CELLS
}

fn index_in_chunk(cell: u32) -> usize {
    cell as usize % CellChunk::CELLS
}
