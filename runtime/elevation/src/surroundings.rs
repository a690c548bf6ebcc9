//! Keeps the ground around a display's eye, and reads it on a thread of its own.
//!
//! Near the eye the ground is exactly what the simulation has, and further off it is downsampled.
//! Asking for a height never waits for a file: ground that has not been read yet is at the fallback
//! height.

use std::collections::BTreeMap;
use std::sync::{
    Arc, Condvar, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
};
use std::{fmt, io};

use ironbird_world::elevation::{Elevation, HeightRange, Location};

use crate::cell::{Cell, CellPoint, chord_m, is_finite};
use crate::reader_thread::start_reader;
use crate::tile_index::TileIndex;
use crate::visible_cell::{EXACT_RADIUS_M, LevelOfDetail, VisibleCell};

/// The cells to keep are chosen again when the eye has moved this far.
const RECENTRE_DISTANCE_M: f64 = 4000.0;
/// Near a pole hundreds of cells are in sight. Only this many of the nearest are kept.
const MAX_CELLS: usize = 400;
/// No further cell is read once the nearer ones take more memory than this.
const MAX_BYTES: usize = 160 << 20;

/// The ground that has been read.
struct LoadedGround {
    cells: BTreeMap<Cell, VisibleCell>,
    /// Bounds on all heights that have ever been loaded, which also take in sea level.
    range: HeightRange,
}

/// What the display asks of the reading thread, and how far that thread has got.
#[derive(Default)]
struct Progress {
    /// The location around which ground is wanted.
    centre: Option<Location>,
    /// The centre whose ground has all been read.
    finished_centre: Option<Location>,
    /// The cells whose heights have changed since the display last asked.
    changed_cells: Vec<Cell>,
    is_closed: bool,
}

impl Progress {
    fn is_up_to_date(&self) -> bool {
        self.centre == self.finished_centre
    }
}

/// What the display and the reading thread share.
struct Shared {
    index: TileIndex,
    radius_m: f64,
    ground: RwLock<LoadedGround>,
    progress: Mutex<Progress>,
    progress_changed: Condvar,
}

impl Shared {
    fn lock_progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until `is_ready` holds, and returns with the progress locked.
    fn wait_until(&self, is_ready: impl Fn(&Progress) -> bool) -> MutexGuard<'_, Progress> {
        self.progress_changed
            .wait_while(self.lock_progress(), |progress| !is_ready(progress))
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn read_ground(&self) -> RwLockReadGuard<'_, LoadedGround> {
        self.ground.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write_ground(&self) -> RwLockWriteGuard<'_, LoadedGround> {
        self.ground.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn run_reader(&self) {
        while let Some(centre) = self.wait_for_new_centre() {
            self.load_around(centre);
        }
    }

    /// Waits for a centre whose ground has not been read. Returns `None` once the display has gone.
    fn wait_for_new_centre(&self) -> Option<Location> {
        let mut progress =
            self.wait_until(|progress| progress.is_closed || !progress.is_up_to_date());
        progress.finished_centre = None;
        if progress.is_closed { None } else { progress.centre }
    }

    /// Reads the cells around `centre`, nearest first. It gives up if the eye moves on meanwhile.
    fn load_around(&self, centre: Location) {
        let wanted_cells = self.cells_in_sight(centre);
        self.unload_all_but(&wanted_cells);
        let mut loaded_bytes = 0;
        for (loaded_count, &cell) in wanted_cells.iter().enumerate() {
            if loaded_bytes > MAX_BYTES {
                self.unload_all_but(&wanted_cells[..loaded_count]);
                break;
            }
            self.load(cell, LevelOfDetail::seen_from(centre, cell));
            loaded_bytes += self.read_ground().cells.get(&cell).map_or(0, VisibleCell::bytes);
            let progress = self.lock_progress();
            if progress.is_closed || progress.centre != Some(centre) {
                return;
            }
        }
        self.lock_progress().finished_centre = Some(centre);
        self.progress_changed.notify_all();
    }

    /// Returns the cells within sight of `centre` that are near a tile, nearest first.
    fn cells_in_sight(&self, centre: Location) -> Vec<Cell> {
        Cell::within(centre, self.radius_m.max(EXACT_RADIUS_M))
            .into_iter()
            .filter(|&cell| self.index.is_near_tile(cell))
            .take(MAX_CELLS)
            .collect()
    }

    /// Reads a cell, unless it is already loaded at a suitable level of detail.
    fn load(&self, cell: Cell, detail: LevelOfDetail) {
        if self.read_ground().cells.get(&cell).is_some_and(|loaded| loaded.satisfies(detail)) {
            return;
        }
        // Reading comes before the lock, so that the display is not held up.
        let visible = VisibleCell::new(self.index.read_cell(cell), detail);
        let mut ground = self.write_ground();
        ground.range.min_m = ground.range.min_m.min(visible.range.min_m);
        ground.range.max_m = ground.range.max_m.max(visible.range.max_m);
        ground.cells.insert(cell, visible);
        drop(ground);
        self.mark_changed(cell);
    }

    fn unload_all_but(&self, wanted_cells: &[Cell]) {
        let loaded_cells: Vec<_> = self.read_ground().cells.keys().copied().collect();
        for cell in loaded_cells {
            if !wanted_cells.contains(&cell) {
                self.write_ground().cells.remove(&cell);
                self.mark_changed(cell);
            }
        }
    }

    fn mark_changed(&self, cell: Cell) {
        let mut progress = self.lock_progress();
        if !progress.changed_cells.contains(&cell) {
            progress.changed_cells.push(cell);
        }
    }
}

/// Real elevation for a display. The reading thread ends when this is dropped.
pub struct Surroundings {
    shared: Arc<Shared>,
}

impl Surroundings {
    /// Starts the thread that keeps the ground within `radius_m` of the eye. It reads none until
    /// the first call of [`Self::follow`].
    pub fn new(index: TileIndex, radius_m: f64) -> io::Result<Self> {
        let fallback_m = index.fallback_height_m();
        let range = HeightRange { min_m: fallback_m.min(0.0), max_m: fallback_m.max(0.0) };
        let shared = Arc::new(Shared {
            index,
            radius_m,
            ground: RwLock::new(LoadedGround { cells: BTreeMap::new(), range }),
            progress: Mutex::default(),
            progress_changed: Condvar::new(),
        });
        let shared_with_reader = shared.clone();
        start_reader(move || shared_with_reader.run_reader())?;
        Ok(Self { shared })
    }

    /// Returns the index of the tiles that the ground is read from.
    pub fn tile_index(&self) -> &TileIndex {
        &self.shared.index
    }

    /// Tells the reading thread where the eye is.
    pub fn follow(&self, eye: Location) {
        if !is_finite(eye) {
            return;
        }
        let mut progress = self.shared.lock_progress();
        if progress.centre.is_none_or(|centre| chord_m(centre, eye) > RECENTRE_DISTANCE_M) {
            progress.centre = Some(eye);
            self.shared.progress_changed.notify_all();
        }
    }

    /// Waits until all the ground around the eye has been read.
    pub fn wait(&self) {
        drop(self.shared.wait_until(Progress::is_up_to_date));
    }

    /// Returns the cells whose heights have changed since the last call.
    pub fn take_changed(&self) -> Vec<Cell> {
        std::mem::take(&mut self.shared.lock_progress().changed_cells)
    }
}

impl Elevation for Surroundings {
    fn height_msl_m(&self, location: Location) -> f64 {
        let CellPoint { cell, offset } = CellPoint::at(location);
        match self.shared.read_ground().cells.get(&cell) {
            Some(visible) if is_finite(location) => visible.height_m(offset),
            _ => self.shared.index.fallback_height_m(),
        }
    }

    fn range_msl_m(&self) -> HeightRange {
        self.shared.read_ground().range
    }
}

impl Drop for Surroundings {
    fn drop(&mut self) {
        self.shared.lock_progress().is_closed = true;
        self.shared.progress_changed.notify_all();
    }
}

impl fmt::Debug for Surroundings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.shared.read_ground().cells.keys()).finish()
    }
}
