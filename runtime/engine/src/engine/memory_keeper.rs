//! Finds memory for other simulators' entities a little before they come, so that a run has only the
//! memory that it uses, and the loop never allocates or takes a page fault for them.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use ironbird_bus::{Backend, BusMemory, ClientId};
use ironbird_world::message::{Message, RemoteLimit};
use rtrb::{Consumer, Producer, RingBuffer};
use tracing::warn;

use crate::helper_thread::{HelperThread, ThreadSetup};
use crate::recording::config::remote_journal_bytes;
use crate::simulation::Simulation;
use crate::simulation::remote_entities::cells::CellChunk;

/// There is room for a sixteenth more entities than there are, within these two limits.
const MIN_HEADROOM: usize = CellChunk::CELLS;
const MAX_HEADROOM: usize = 2048;
const HEADROOM_DIVISOR: usize = 16;
/// While frame blocks are small, as many have memory as fit in this much.
const SMALL_BLOCKS_BYTES: usize = 4 << 20;
/// This is room for an encoded [`RemoteLimit`].
const LIMIT_MESSAGE_BYTES: usize = 64;

/// An amount of memory.
#[derive(Clone, Copy, Default, PartialEq)]
struct Extent {
    entities: usize,
    /// The first so many frame blocks have room for those entities.
    blocks: usize,
    /// Whether the journal has room to record them.
    is_for_recording: bool,
}

/// What has come of an order for memory.
enum Delivery {
    Cells(CellChunk),
    /// All of an extent has memory.
    Complete(Extent),
    Failure,
}

/// Takes memory from the kernel, on whichever thread has it.
struct Supplier {
    orders: Consumer<Extent>,
    deliveries: Producer<Delivery>,
    bus: Arc<BusMemory>,
    /// How much of the journal the run needs with no remote entities.
    base_journal_bytes: usize,
    cell_count: usize,
}

impl Supplier {
    fn serve(&mut self) {
        let Ok(extent) = self.orders.pop() else { return };
        let outcome = match self.supply(extent) {
            Ok(()) => Delivery::Complete(extent),
            Err(error) => {
                warn!(
                    "there is no room in /dev/shm for {} entities of other simulators ({error}), so \
                     further ones are refused; make /dev/shm larger, or lower `bus.remote_entities`",
                    extent.entities
                );
                Delivery::Failure
            }
        };
        self.deliver(outcome);
    }

    fn supply(&mut self, extent: Extent) -> io::Result<()> {
        let journal_bytes = remote_journal_bytes(extent.entities, extent.is_for_recording);
        self.bus.grow_journal(self.base_journal_bytes + journal_bytes)?;
        let affordable_blocks = SMALL_BLOCKS_BYTES / self.bus.block_bytes(extent.entities);
        for block in 0..extent.blocks.max(affordable_blocks).min(self.bus.block_count()) {
            self.bus.grow_block(block, extent.entities)?;
        }
        while self.cell_count < extent.entities {
            let chunk = CellChunk::new();
            chunk.lock_in_memory();
            self.deliver(Delivery::Cells(chunk));
            self.cell_count += CellChunk::CELLS;
        }
        Ok(())
    }

    fn deliver(&mut self, delivery: Delivery) {
        // The queue has room for every chunk that there can be, and for the outcome of the one order.
        let _ = self.deliveries.push(delivery);
    }
}

/// The loop's side. It has one order out at a time.
pub(super) struct MemoryKeeper {
    orders: Producer<Extent>,
    deliveries: Consumer<Delivery>,
    /// The loop locks this only while it has no thread.
    supplier: Arc<Mutex<Supplier>>,
    thread: Option<HelperThread>,
    /// No part of this ever shrinks.
    ordered: Extent,
    delivered: Extent,
    has_failed: bool,
}

fn serve(supplier: &Mutex<Supplier>) {
    supplier.lock().unwrap_or_else(PoisonError::into_inner).serve();
}

impl MemoryKeeper {
    /// Returns `None` for a run that has no room for remote entities.
    pub(super) fn new(simulation: &Simulation, backend: &Backend) -> Option<Self> {
        let capacity = simulation.remotes().row_capacity();
        if capacity == 0 {
            return None;
        }
        let (orders, suppliers_orders) = RingBuffer::new(1);
        let (suppliers_deliveries, deliveries) =
            RingBuffer::new(capacity.div_ceil(CellChunk::CELLS) + 1);
        let supplier = Supplier {
            orders: suppliers_orders,
            deliveries: suppliers_deliveries,
            bus: backend.memory().clone(),
            base_journal_bytes: backend.memory().journal_bytes(),
            cell_count: simulation.remotes().cell_room(),
        };
        Some(Self {
            orders,
            deliveries,
            supplier: Arc::new(Mutex::new(supplier)),
            thread: None,
            ordered: Extent::default(),
            delivered: Extent::default(),
            has_failed: false,
        })
    }

    /// Until this has succeeded, orders are carried out on the spot.
    pub(super) fn start_thread(&mut self) -> io::Result<()> {
        let supplier = self.supplier.clone();
        let setup = ThreadSetup { name: "memory", priority: 0, stack_kib: 256 };
        self.thread = Some(HelperThread::start(setup, move || serve(&supplier))?);
        Ok(())
    }

    /// How many remote entities there is memory for.
    pub(super) fn remote_room(&self) -> usize {
        self.delivered.entities
    }

    /// Once memory has run out, a recording may begin with the journal as it is.
    pub(super) fn has_room_to_record(&self) -> bool {
        self.delivered.is_for_recording || self.has_failed
    }

    /// Orders more memory if the run may soon need it, and takes what has been delivered.
    pub(super) fn update(
        &mut self,
        simulation: &mut Simulation,
        backend: &mut Backend,
        wants_to_record: bool,
    ) {
        let remotes = simulation.remotes();
        let count = remotes.shown_count();
        let entities = (count + (count / HEADROOM_DIVISOR).clamp(MIN_HEADROOM, MAX_HEADROOM))
            .next_multiple_of(CellChunk::CELLS)
            .min(remotes.row_capacity());
        let wanted = Extent {
            entities: self.ordered.entities.max(entities),
            blocks: self
                .ordered
                .blocks
                .max(backend.busy_block_count() + remotes.wanted_spare_blocks()),
            is_for_recording: self.ordered.is_for_recording || wants_to_record,
        };
        if wanted != self.ordered
            && self.delivered == self.ordered
            && self.orders.push(wanted).is_ok()
        {
            self.ordered = wanted;
            match &self.thread {
                Some(thread) => thread.wake(),
                None => serve(&self.supplier),
            }
        }
        while let Ok(delivery) = self.deliveries.pop() {
            match delivery {
                Delivery::Cells(chunk) => simulation.remotes_mut().add_cells(chunk),
                Delivery::Complete(extent) => self.delivered = extent,
                Delivery::Failure => self.limit_entities(simulation, backend),
            }
            backend.adopt_journal_growth();
        }
    }

    /// Has the simulation refuse the entities that there is no memory for. That depends on the host, so
    /// it goes in as a message, which the journal holds for a rerun.
    fn limit_entities(&mut self, simulation: &mut Simulation, backend: &mut Backend) {
        self.has_failed = true;
        let mut buffer = [0; LIMIT_MESSAGE_BYTES];
        let limit = RemoteLimit { entities: self.delivered.entities as u32 };
        let message = limit.encode(&mut buffer).expect("it is short");
        let outcome = simulation.handle(ClientId::LOOP, message);
        backend.journal_input(message, outcome);
    }
}
