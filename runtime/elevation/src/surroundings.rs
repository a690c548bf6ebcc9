//! The ground around a display's eye, read by a thread of its own.
//!
//! Near the eye it is exactly what the simulation has, and further off it is thinned. Asking for a
//! height never waits for a file: ground that has not been read yet is at the far level.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};

use ironbird_world::elevation::{Elevation, Location};
use ironbird_world::wgs84::{Geodetic, SEMI_MAJOR_AXIS_M};

use crate::catalogue::{Catalogue, Ground};
use crate::cell::{Blocks, Cell, Offset};
use crate::grid::Grid;

/// Within this distance every post is kept.
const EXACT_M: f64 = 12_000.0;
/// Within this distance a cell keeps [`NEAR_ROWS`], and beyond it [`FAR_ROWS`].
const NEAR_M: f64 = 40_000.0;
const NEAR_ROWS: usize = 1200;
const FAR_ROWS: usize = 400;
/// What is kept is chosen again when the eye has moved this far.
const RECENTRE_M: f64 = 4000.0;
/// Near a pole hundreds of cells are in sight. The nearest are kept, up to these limits.
const MAX_CELLS: usize = 400;
const MAX_BYTES: usize = 160 << 20;

/// How much of a cell is kept.
#[derive(Clone, Copy, PartialEq)]
struct Detail {
    most_rows: usize,
    exact: Blocks,
}

struct Kept {
    detail: Detail,
    /// Whether `whole` has every post that the files have.
    is_complete: bool,
    whole: Ground,
    exact: BTreeMap<usize, Grid>,
    range_m: [f64; 2],
}

#[derive(Default)]
struct View {
    cells: BTreeMap<Cell, Kept>,
    /// It takes in all that has ever been kept, and sea level.
    range_m: [f64; 2],
}

#[derive(Default)]
struct Progress {
    centre: Option<Location>,
    /// The centre whose ground has all been read.
    finished: Option<Location>,
    changed: Vec<Cell>,
    is_closed: bool,
}

struct Shared {
    catalogue: Catalogue,
    radius_m: f64,
    view: RwLock<View>,
    progress: Mutex<Progress>,
    news: Condvar,
}

/// The reading thread ends when this is dropped.
pub struct Surroundings(Arc<Shared>);

fn distance_m(one: Location, other: Location) -> f64 {
    let [one, other] = [one, other].map(|own| {
        Geodetic::from_degrees(own.latitude_deg, own.longitude_deg, 0.0).vertical().up_ecef
    });
    one.distance(other) * SEMI_MAJOR_AXIS_M
}

impl Kept {
    fn new(whole: Ground, detail: Detail) -> Self {
        let Ground::Tile(grid) = whole else {
            // A gap is no higher or lower than the tiles beside it.
            return Self {
                detail,
                is_complete: true,
                whole,
                exact: BTreeMap::new(),
                range_m: [0.0; 2],
            };
        };
        let is_complete = grid.lattice.rows <= detail.most_rows;
        let exact = if is_complete { Blocks::default() } else { detail.exact };
        let widen = |[low_m, high_m]: [f32; 2], &height_m: &f32| {
            [low_m.min(height_m), high_m.max(height_m)]
        };
        Self {
            detail,
            is_complete,
            exact: exact.iter().map(|block| (block, grid.block(block))).collect(),
            range_m: grid.heights_m.iter().fold([0.0; 2], widen).map(f64::from),
            whole: Ground::Tile(grid.thinned(detail.most_rows)),
        }
    }

    /// Whether reading the cell again would give it nothing that it needs, and free nothing.
    fn serves(&self, wanted: Detail) -> bool {
        let has_blocks = self.is_complete || wanted.exact.0 & !self.detail.exact.0 == 0;
        let is_gap = matches!(self.whole, Ground::Gap(_));
        is_gap || has_blocks && self.detail.most_rows == wanted.most_rows
    }

    fn height_m(&self, offset: Offset) -> f64 {
        match self.exact.get(&offset.block()) {
            Some(grid) => grid.height_m(offset),
            None => self.whole.height_m(offset),
        }
    }

    fn bytes(&self) -> usize {
        let whole = if let Ground::Tile(grid) = &self.whole { grid.bytes() } else { 0 };
        whole + self.exact.values().map(Grid::bytes).sum::<usize>()
    }
}

impl Shared {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn view(&self) -> RwLockReadGuard<'_, View> {
        self.view.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Nearest first.
    fn wanted(&self, centre: Location) -> Vec<(Cell, Detail)> {
        let detail = |cell: Cell| {
            let blocks = Cell::around(centre, EXACT_M).filter(|(own, _)| *own == cell);
            Detail {
                most_rows: if cell.distance_m(centre) < NEAR_M { NEAR_ROWS } else { FAR_ROWS },
                exact: Blocks(blocks.fold(0, |all, (_, blocks)| all | blocks.0)),
            }
        };
        let cells = Cell::within(centre, self.radius_m.max(EXACT_M)).into_iter();
        let cells = cells.filter(|&cell| self.catalogue.is_near_tile(cell)).take(MAX_CELLS);
        cells.map(|cell| (cell, detail(cell))).collect()
    }

    fn replace(&self, cell: Cell, kept: Option<Kept>) {
        let mut view = self.view.write().unwrap_or_else(PoisonError::into_inner);
        match kept {
            Some(kept) => {
                view.range_m[0] = view.range_m[0].min(kept.range_m[0]);
                view.range_m[1] = view.range_m[1].max(kept.range_m[1]);
                view.cells.insert(cell, kept);
            }
            None => _ = view.cells.remove(&cell),
        }
        drop(view);
        let mut progress = self.progress();
        if !progress.changed.contains(&cell) {
            progress.changed.push(cell);
        }
    }

    fn drop_all_but(&self, wanted: &[(Cell, Detail)]) {
        let kept: Vec<_> = self.view().cells.keys().copied().collect();
        for cell in kept.into_iter().filter(|cell| wanted.iter().all(|(own, _)| own != cell)) {
            self.replace(cell, None);
        }
    }

    /// False if the eye has moved on meanwhile.
    fn read_around(&self, centre: Location) -> bool {
        let wanted = self.wanted(centre);
        self.drop_all_but(&wanted);
        let mut bytes = 0;
        for (count, &(cell, detail)) in wanted.iter().enumerate() {
            if bytes > MAX_BYTES {
                self.drop_all_but(&wanted[..count]);
                break;
            }
            let is_served = self.view().cells.get(&cell).is_some_and(|kept| kept.serves(detail));
            if !is_served {
                self.replace(cell, Some(Kept::new(self.catalogue.read(cell), detail)));
            }
            bytes += self.view().cells.get(&cell).map_or(0, Kept::bytes);
            let progress = self.progress();
            if progress.is_closed || progress.centre != Some(centre) {
                return false;
            }
        }
        true
    }

    /// Waits for a centre whose ground has not been read. `None` once it is closed.
    fn next_centre(&self) -> Option<Location> {
        let is_idle = |own: &mut Progress| own.centre == own.finished && !own.is_closed;
        let progress = self.news.wait_while(self.progress(), is_idle);
        let mut progress = progress.unwrap_or_else(PoisonError::into_inner);
        progress.finished = None;
        progress.centre.filter(|_| !progress.is_closed)
    }

    fn serve(&self) {
        while let Some(centre) = self.next_centre() {
            if self.read_around(centre) {
                self.progress().finished = Some(centre);
                self.news.notify_all();
            }
        }
    }
}

impl Surroundings {
    /// It will keep the ground within `radius_m` of the eye. It reads none until it has an eye.
    pub fn new(catalogue: Catalogue, radius_m: f64) -> std::io::Result<Self> {
        let far_m = catalogue.far_m();
        let view = View { range_m: [far_m.min(0.0), far_m.max(0.0)], ..View::default() };
        let shared = Arc::new(Shared {
            catalogue,
            radius_m,
            view: RwLock::new(view),
            progress: Mutex::default(),
            news: Condvar::new(),
        });
        let served = shared.clone();
        crate::reader_thread::start_reader(move || served.serve())?;
        Ok(Self(shared))
    }

    /// What it reads from.
    pub fn catalogue(&self) -> &Catalogue {
        &self.0.catalogue
    }

    /// Says where the eye is.
    pub fn follow(&self, eye: Location) {
        let mut progress = self.0.progress();
        let is_finite = (eye.latitude_deg + eye.longitude_deg).is_finite();
        if is_finite && progress.centre.is_none_or(|centre| distance_m(centre, eye) > RECENTRE_M) {
            progress.centre = Some(eye);
            self.0.news.notify_all();
        }
    }

    /// Waits until all the ground around the eye has been read.
    pub fn wait(&self) {
        drop(self.0.news.wait_while(self.0.progress(), |own| own.centre != own.finished));
    }

    /// The cells whose heights have changed since the last call.
    pub fn take_changed(&self) -> Vec<Cell> {
        std::mem::take(&mut self.0.progress().changed)
    }
}

impl Elevation for Surroundings {
    fn height_msl_m(&self, location: Location) -> f64 {
        let (cell, offset) = Cell::locate(location);
        let is_finite = (location.latitude_deg + location.longitude_deg).is_finite();
        match self.0.view().cells.get(&cell) {
            Some(kept) if is_finite => kept.height_m(offset),
            _ => self.0.catalogue.far_m(),
        }
    }

    fn range_msl_m(&self) -> [f64; 2] {
        self.0.view().range_m
    }
}

impl Drop for Surroundings {
    fn drop(&mut self) {
        self.0.progress().is_closed = true;
        self.0.news.notify_all();
    }
}

impl std::fmt::Debug for Surroundings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.view().cells.keys()).finish()
    }
}
