//! The threads that make tiles, so that no picture waits for one.

use std::collections::HashSet;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use ironbird_scenery::patch::Patch;
use ironbird_scenery::tile::Tile;

const MOST_THREADS: usize = 4;
/// They give way to the drawing, and still get on while software draws flat out.
const NICENESS: i32 = 5;

#[derive(Default)]
struct Orders {
    /// The most wanted is last.
    waiting: Vec<Tile>,
    /// Begun, and not yet collected.
    taken: HashSet<Tile>,
    closed: bool,
}

#[derive(Default)]
struct Shared(Mutex<Orders>, Condvar);

impl Shared {
    fn orders(&self) -> MutexGuard<'_, Orders> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next(&self) -> Option<Tile> {
        let orders =
            self.1.wait_while(self.orders(), |orders| orders.waiting.is_empty() && !orders.closed);
        let mut orders = orders.unwrap_or_else(PoisonError::into_inner);
        orders.waiting.pop().inspect(|&tile| _ = orders.taken.insert(tile))
    }
}

pub(super) struct Workshop {
    shared: Arc<Shared>,
    made: Receiver<(Tile, Patch)>,
}

impl Workshop {
    pub(super) fn new(make: impl Fn(Tile) -> Patch + Clone + Send + 'static) -> Self {
        let (shared, (done, made)) = (Arc::<Shared>::default(), mpsc::channel());
        for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS) {
            let (shared, done, make) = (shared.clone(), done.clone(), make.clone());
            thread::spawn(move || {
                // On Linux this is for the calling thread alone.
                let _ = rustix::process::nice(NICENESS);
                std::iter::from_fn(|| shared.next())
                    .try_for_each(|tile| done.send((tile, make(tile))).ok())
            });
        }
        Self { shared, made }
    }

    /// Replaces what has been ordered and not begun. The most wanted is first.
    pub(super) fn order(&self, tiles: impl DoubleEndedIterator<Item = Tile>) {
        let mut orders = self.shared.orders();
        orders.waiting = tiles.rev().filter(|tile| !orders.taken.contains(tile)).collect();
        if !orders.waiting.is_empty() {
            self.shared.1.notify_all();
        }
    }

    /// Those that have been begun, and not yet collected.
    pub(super) fn begun(&self) -> HashSet<Tile> {
        self.shared.orders().taken.clone()
    }

    pub(super) fn collect(&self, wait: bool) -> Option<(Tile, Patch)> {
        let made = if wait { self.made.recv().ok() } else { self.made.try_recv().ok() };
        made.inspect(|(tile, _)| _ = self.shared.orders().taken.remove(tile))
    }
}

impl Drop for Workshop {
    fn drop(&mut self) {
        *self.shared.orders() = Orders { closed: true, ..Orders::default() };
        self.shared.1.notify_all();
    }
}
