//! Knows which files of a folder cover which cells, and makes the ground of a cell from them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironbird_world::elevation::Location;
use ironbird_world::settings::Site;
use tracing::warn;

use crate::cell::Cell;
use crate::folder::list_files;
use crate::gap::{Gap, Rim};
use crate::grid::Grid;
use crate::ground::Ground;
use crate::placement::Placement;
use crate::read_error::catch_read_error;
use crate::resample::Resampler;
use crate::sea;
use crate::source::{self, Contents};

/// At most this many tiles' rims are cached. Each takes up to 58 kB.
const MAX_CACHED_RIMS: usize = 64;
/// A warning names at most this many files or cells.
const MAX_NAMED_IN_WARNING: usize = 4;

/// The elevation tiles in a folder.
pub struct TileIndex {
    folder: PathBuf,
    /// The files of each cell, best first: the finest, and then the one that covers most.
    placements: BTreeMap<Cell, Vec<Placement>>,
    /// A sentence for each file that was left out, with the reason.
    unusable_files: Vec<String>,
    /// The ground's height above sea level, far from any tile.
    fallback_height_m: f64,
    /// The rims of tiles that were read lately, so that a gap need not read its neighbours again.
    rims: Mutex<BTreeMap<Cell, Arc<Rim>>>,
    read_errors: Mutex<BTreeSet<String>>,
}

impl TileIndex {
    /// Finds the tiles in a folder and in the folders within it. It reads only their headers.
    pub fn open(folder: &Path, site: &Site) -> Result<Self, String> {
        let mut index = Self {
            folder: folder.into(),
            placements: BTreeMap::new(),
            unusable_files: Vec::new(),
            fallback_height_m: 0.0,
            rims: Mutex::default(),
            read_errors: Mutex::default(),
        };
        for path in list_files(folder)? {
            index.add_file(&path)?;
        }
        for placements in index.placements.values_mut() {
            placements.sort_by_key(|placement| Reverse(placement.rank()));
        }
        index.placements.retain(|_, placements| placements[0].covers_cell());

        // An airfield with no tile near it would otherwise stand on a pillar.
        let origin =
            Location { latitude_deg: site.latitude_deg, longitude_deg: site.longitude_deg };
        if !index.is_near_tile(Cell::containing(origin)) {
            index.fallback_height_m = site.elevation_m;
        }
        Ok(index)
    }

    fn add_file(&mut self, path: &Path) -> Result<(), String> {
        match catch_read_error(path, || source::identify(path))? {
            Contents::Heights(sources) => {
                for placement in sources.into_iter().flat_map(Placement::all_of) {
                    self.placements.entry(placement.cell).or_default().push(placement);
                }
            }
            Contents::Unusable(why) => {
                self.unusable_files.push(format!("{} is not read: {why}", path.display()));
            }
            Contents::Other => {}
        }
        Ok(())
    }

    /// Returns the cell that contains `location`, if the folder has no tile for it.
    pub fn missing_at(&self, location: Location) -> Option<Cell> {
        let cell = Cell::containing(location);
        if self.has_tile(cell) { None } else { Some(cell) }
    }

    /// Warns of the files that are left out, and of the tiles that are missing within `radius_m`
    /// of `origin`.
    pub fn warn_of_gaps(&self, origin: Location, radius_m: f64) {
        if !self.unusable_files.is_empty() {
            warn!("{}", shortened_list(&self.unusable_files, "; "));
        }
        let missing: Vec<_> = Cell::within(origin, radius_m)
            .into_iter()
            .filter(|&cell| !self.has_tile(cell))
            .map(|cell| cell.to_string())
            .collect();
        if !missing.is_empty() {
            warn!(
                "{} lacks {}; the ground there carries on the edges of the tiles beside it, and is otherwise at {:.0} m",
                self.folder.display(),
                shortened_list(&missing, ", "),
                self.fallback_height_m
            );
        }
    }

    fn has_tile(&self, cell: Cell) -> bool {
        self.placements.contains_key(&cell)
    }

    /// Whether a cell or one of the eight around it has a tile.
    pub(crate) fn is_near_tile(&self, cell: Cell) -> bool {
        cell.neighbourhood().any(|neighbour| self.has_tile(neighbour))
    }

    /// Returns every cell that is near a tile. All others are at [`Self::fallback_height_m`].
    pub(crate) fn cells_near_tiles(&self) -> BTreeSet<Cell> {
        self.placements.keys().flat_map(|cell| cell.neighbourhood()).collect()
    }

    /// Returns the ground's height above sea level, far from any tile.
    pub(crate) fn fallback_height_m(&self) -> f64 {
        self.fallback_height_m
    }

    pub(crate) fn read_errors(&self) -> Vec<String> {
        lock(&self.read_errors).iter().cloned().collect()
    }

    /// Reads a whole cell, which may take a second. A file that cannot be read counts as missing.
    pub(crate) fn read_cell(&self, cell: Cell) -> Ground {
        match self.read_tile(cell) {
            Some(grid) => Ground::Tile(grid),
            None => Ground::Gap(Gap::new(cell, self.fallback_height_m, |tile| self.rim(tile))),
        }
    }

    /// Reads the grid of a cell, unless it has no tile or its tile cannot be read.
    fn read_tile(&self, cell: Cell) -> Option<Grid> {
        let grid = match self.merge_files(cell, self.placements.get(&cell)?) {
            Ok(grid) => grid,
            Err(why) => {
                self.record_read_error(why);
                return None;
            }
        };
        let mut rims = lock(&self.rims);
        if rims.len() >= MAX_CACHED_RIMS {
            rims.clear();
        }
        rims.insert(cell, Arc::new(Rim::of(&grid)));
        Some(grid)
    }

    /// Makes a cell's grid. The best file gives the lattice, and the others fill its voids.
    fn merge_files(&self, cell: Cell, placements: &[Placement]) -> Result<Grid, String> {
        let mut grid = Grid::of_voids(placements[0].lattice());
        for placement in placements {
            let source = &placement.source;
            // Copernicus leaves a tile's south and east edges to its neighbours, so a file that
            // only meets the cell is read too, where that is cheap.
            if !placement.covers_cell() && !source.has_random_access() {
                continue;
            }
            let Some(mut resampler) = Resampler::new(&mut grid, cell, &placement.layout) else {
                continue;
            };
            if let Err(why) = catch_read_error(&source.path, || source.read(&mut resampler)) {
                if placement.covers_cell() {
                    return Err(why);
                }
                self.record_read_error(why);
            }
        }
        grid.fill_voids();
        sea::flood(cell, &mut grid);
        Ok(grid)
    }

    fn rim(&self, cell: Cell) -> Option<Arc<Rim>> {
        if let Some(cached) = lock(&self.rims).get(&cell) {
            return Some(cached.clone());
        }
        Some(Arc::new(Rim::of(&self.read_tile(cell)?)))
    }

    /// Keeps an error for the run's report, and warns of it the first time.
    fn record_read_error(&self, why: String) {
        let is_new = lock(&self.read_errors).insert(why.clone());
        if is_new {
            warn!("{why}");
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Joins the first few `items`, and says how many more there are.
fn shortened_list(items: &[String], separator: &str) -> String {
    let named = items[..items.len().min(MAX_NAMED_IN_WARNING)].join(separator);
    match items.len().saturating_sub(MAX_NAMED_IN_WARNING) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
