//! The threads that build tiles, so that no rendered frame waits for one.

use std::collections::HashSet;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use ironbird_scenery::budget::Budget;
use ironbird_scenery::patch::Patch;
use ironbird_scenery::tile::Tile;
use ironbird_world::terrain::Terrain;

const MAX_THREADS: usize = 4;
/// At this niceness the threads give way to drawing, and still get on while software draws flat
/// out.
const NICENESS: i32 = 5;

pub(super) struct BuiltTile {
    pub(super) tile: Tile,
    pub(super) patch: Patch,
}

#[derive(Default)]
struct Requests {
    /// The tiles that no thread has begun, with the most urgent last.
    waiting: Vec<Tile>,
    /// The tiles that have been begun, and not yet received.
    in_progress: HashSet<Tile>,
    is_closed: bool,
}

#[derive(Default)]
struct Queue {
    requests: Mutex<Requests>,
    changed: Condvar,
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, Requests> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a tile to build. Gives `None` once the pool has been dropped.
    fn take_next(&self) -> Option<Tile> {
        let is_idle = |requests: &mut Requests| requests.waiting.is_empty() && !requests.is_closed;
        let mut requests =
            self.changed.wait_while(self.lock(), is_idle).unwrap_or_else(PoisonError::into_inner);
        let tile = requests.waiting.pop()?;
        requests.in_progress.insert(tile);
        Some(tile)
    }
}

pub(super) struct BuilderPool {
    queue: Arc<Queue>,
    built: Receiver<BuiltTile>,
}

impl BuilderPool {
    pub(super) fn new(terrain: &Terrain, budget: Budget) -> Self {
        let queue = Arc::new(Queue::default());
        let (sender, built) = mpsc::channel();
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        for _ in 0..threads {
            let queue = queue.clone();
            let sender = sender.clone();
            let terrain = terrain.clone();
            thread::spawn(move || build_tiles(&queue, &sender, &terrain, &budget));
        }
        Self { queue, built }
    }

    /// Replaces the requests that have not been begun. The most urgent tile comes first.
    pub(super) fn request(&self, tiles: impl DoubleEndedIterator<Item = Tile>) {
        let mut requests = self.queue.lock();
        requests.waiting =
            tiles.rev().filter(|tile| !requests.in_progress.contains(tile)).collect();
        if !requests.waiting.is_empty() {
            self.queue.changed.notify_all();
        }
    }

    /// The tiles that have been begun, and not yet received.
    pub(super) fn in_progress(&self) -> HashSet<Tile> {
        self.queue.lock().in_progress.clone()
    }

    /// Waits for the next tile. Gives `None` if every thread has ended.
    pub(super) fn receive(&self) -> Option<BuiltTile> {
        let built = self.built.recv().ok()?;
        self.queue.lock().in_progress.remove(&built.tile);
        Some(built)
    }

    /// Gives a tile if one is ready.
    pub(super) fn try_receive(&self) -> Option<BuiltTile> {
        let built = self.built.try_recv().ok()?;
        self.queue.lock().in_progress.remove(&built.tile);
        Some(built)
    }
}

impl Drop for BuilderPool {
    fn drop(&mut self) {
        *self.queue.lock() = Requests { is_closed: true, ..Requests::default() };
        self.queue.changed.notify_all();
    }
}

fn build_tiles(queue: &Queue, sender: &Sender<BuiltTile>, terrain: &Terrain, budget: &Budget) {
    // On Linux this changes the calling thread alone. If it fails, tiles are still built.
    let _ = rustix::process::nice(NICENESS);
    while let Some(tile) = queue.take_next() {
        let patch = Patch::new(tile, terrain, budget);
        if sender.send(BuiltTile { tile, patch }).is_err() {
            return;
        }
    }
}
