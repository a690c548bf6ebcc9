//! Which files of a folder cover which cells, and the ground that they give a cell.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironbird_world::elevation::Location;
use ironbird_world::settings::Site;
use tracing::warn;

use crate::cell::{Cell, Offset};
use crate::gap::{Gap, Neighbour, Rim};
use crate::grid::{Grid, Lattice};
use crate::resample::Resampler;
use crate::sea;
use crate::source::{Contents, Layout, ReadError, Source};

/// DTED and Copernicus keep their tiles up to two folders down.
const MAX_DEPTH: usize = 3;
const MAX_ENTRIES: usize = 500_000;
/// One arc-second. Finer files are sampled at this.
const MAX_STEPS: usize = 3600;
/// Nearer to a pole, columns are thinned until they are about as far apart as rows.
const POLAR_DEG: i32 = 85;
/// Tiles overlap their neighbours by up to this much, and do not thereby cover them.
const OVERLAP_DEG: f64 = 0.002;
/// Each takes up to 58 kB.
const MAX_RIMS: usize = 64;
/// How many files or cells a warning names.
const MAX_NAMED: usize = 4;

/// The ground of a cell, or of a block of one.
pub(crate) enum Ground {
    Tile(Grid),
    Gap(Gap),
}

impl Ground {
    pub(crate) fn height_m(&self, offset: Offset) -> f64 {
        match self {
            Self::Tile(grid) => grid.height_m(offset),
            Self::Gap(gap) => gap.height_m(offset),
        }
    }
}

/// A file, as it lies on one cell.
struct Placement {
    source: Arc<Source>,
    /// The file's own, moved by whole turns to the cell's longitude.
    layout: Layout,
    /// The share of the cell that it covers; 0 if it only meets the edge.
    coverage: f64,
}

/// The tiles in a folder.
pub struct Catalogue {
    folder: PathBuf,
    /// The best is first: the finest, and then that which covers most.
    placements: BTreeMap<Cell, Vec<Placement>>,
    /// The files that were left out, each with the reason.
    unusable: Vec<String>,
    /// Above sea level, far from any tile.
    far_m: f64,
    rims: Mutex<BTreeMap<Cell, Arc<Rim>>>,
    errors: Mutex<BTreeSet<String>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn unreadable(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot read {}: {why}", path.display())
}

/// A decoder that panics on a damaged file has only failed to read it.
fn guarded<T>(path: &Path, read: impl FnOnce() -> Result<T, ReadError>) -> Result<T, String> {
    let result = catch_unwind(AssertUnwindSafe(read));
    result.unwrap_or_else(|_| Err("it is damaged".into())).map_err(|why| unreadable(path, why))
}

/// In the order of their paths, and without those that are hidden.
fn list_files(folder: &Path) -> Result<Vec<PathBuf>, String> {
    let mut files = Vec::new();
    let mut folders = vec![(folder.to_owned(), 0)];
    let mut seen = 0;
    while let Some((next, depth)) = folders.pop() {
        let entries = match fs::read_dir(&next) {
            Ok(entries) => entries,
            // Such as a disk's `lost+found`.
            Err(_) if depth > 0 => continue,
            Err(why) => return Err(unreadable(&next, why)),
        };
        for entry in entries.flatten() {
            seen += 1;
            if seen > MAX_ENTRIES {
                return Err(unreadable(folder, format!("it has over {MAX_ENTRIES} files")));
            }
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            let path = entry.path();
            if path.is_file() {
                files.push(path);
            } else if path.is_dir() && depth < MAX_DEPTH {
                folders.push((path, depth + 1));
            }
        }
    }
    files.sort();
    Ok(files)
}

/// The cells that a file's posts meet along one axis, each with the share of it that they cover.
fn spanned([from, to]: [f64; 2], step_deg: f64) -> impl Iterator<Item = (i32, f64)> + Clone {
    let least_deg = OVERLAP_DEG.min((to - from) / 2.0);
    let reach_deg = (step_deg / 2.0).min(1.0);
    ((from - reach_deg).floor() as i32..=(to + reach_deg).floor() as i32).map(move |edge| {
        let overlap_deg = to.min(f64::from(edge + 1)) - from.max(f64::from(edge));
        (edge, if overlap_deg < least_deg { 0.0 } else { overlap_deg })
    })
}

fn steps(step_deg: f64) -> usize {
    ((1.0 / step_deg).round() as usize).clamp(1, MAX_STEPS)
}

fn lattice(cell: Cell, layout: &Layout) -> Lattice {
    let rows = steps(layout.row_step_deg);
    let mut columns = steps(layout.column_step_deg);
    let equatorward_deg = cell.south_deg.abs().min((cell.south_deg + 1).abs());
    if equatorward_deg >= POLAR_DEG {
        let narrowing = libm::cos(f64::from(equatorward_deg).to_radians());
        columns = columns.min((rows as f64 * narrowing).ceil() as usize);
    }
    Lattice { rows, columns }
}

fn some_of(names: &[String], separator: &str) -> String {
    let named = names[..names.len().min(MAX_NAMED)].join(separator);
    match names.len().saturating_sub(MAX_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

impl Catalogue {
    /// Finds the tiles in a folder and in the folders within it. It reads only their headers.
    pub fn open(folder: &Path, site: &Site) -> Result<Self, String> {
        let mut catalogue = Self {
            folder: folder.into(),
            placements: BTreeMap::new(),
            unusable: Vec::new(),
            far_m: 0.0,
            rims: Mutex::default(),
            errors: Mutex::default(),
        };
        for path in list_files(folder)? {
            match guarded(&path, || Source::identify(&path))? {
                Contents::Heights(sources) => {
                    for source in sources {
                        catalogue.place(&Arc::new(source));
                    }
                }
                Contents::Unusable(why) => {
                    catalogue.unusable.push(format!("{} is not read: {why}", path.display()));
                }
                Contents::Other => {}
            }
        }
        catalogue.placements.retain(|_, placements| {
            placements.sort_by_key(|own| {
                let percent = (own.coverage * 100.0).round() as u8;
                std::cmp::Reverse((own.coverage > 0.0, steps(own.layout.row_step_deg), percent))
            });
            placements[0].coverage > 0.0
        });
        // An airfield with no tile near it would otherwise stand on a pillar.
        let origin =
            Location { latitude_deg: site.latitude_deg, longitude_deg: site.longitude_deg };
        if !catalogue.is_near_tile(Cell::locate(origin).0) {
            catalogue.far_m = site.elevation_m;
        }
        Ok(catalogue)
    }

    fn place(&mut self, source: &Arc<Source>) {
        let own = &source.layout;
        let columns = spanned(own.longitudes_deg(), own.column_step_deg);
        for (south_deg, height_deg) in spanned(own.latitudes_deg(), own.row_step_deg) {
            for (west_deg, width_deg) in columns.clone() {
                let cell = Cell::new(south_deg, west_deg);
                let turns_deg = f64::from(cell.west_deg - west_deg);
                self.placements.entry(cell).or_default().push(Placement {
                    source: source.clone(),
                    layout: Layout { west_deg: own.west_deg + turns_deg, ..*own },
                    coverage: height_deg * width_deg,
                });
            }
        }
    }

    fn has_tile(&self, cell: Cell) -> bool {
        self.placements.contains_key(&cell)
    }

    pub(crate) fn is_near_tile(&self, cell: Cell) -> bool {
        cell.neighbourhood().any(|own| self.has_tile(own))
    }

    /// Every cell that is not simply at [`Self::far_m`].
    pub(crate) fn cells(&self) -> BTreeSet<Cell> {
        self.placements.keys().flat_map(|cell| cell.neighbourhood()).collect()
    }

    pub(crate) fn far_m(&self) -> f64 {
        self.far_m
    }

    /// The cell of a place, if the folder has no tile for it.
    pub fn missing_at(&self, location: Location) -> Option<Cell> {
        let (cell, _) = Cell::locate(location);
        (!self.has_tile(cell)).then_some(cell)
    }

    /// Names the files that are left out, and the tiles that are missing near the origin.
    pub fn warn_of_gaps(&self, origin: Location, radius_m: f64) {
        if !self.unusable.is_empty() {
            warn!("{}", some_of(&self.unusable, "; "));
        }
        let near = Cell::within(origin, radius_m).into_iter();
        let missing: Vec<_> =
            near.filter(|&cell| !self.has_tile(cell)).map(|cell| cell.to_string()).collect();
        if !missing.is_empty() {
            warn!(
                "{} lacks {}; the ground there carries on the edges of the tiles beside it, and is otherwise at {:.0} m",
                self.folder.display(),
                some_of(&missing, ", "),
                self.far_m
            );
        }
    }

    pub(crate) fn read_errors(&self) -> Vec<String> {
        lock(&self.errors).iter().cloned().collect()
    }

    /// The best file gives the lattice, and the others fill its voids.
    fn assemble(&self, cell: Cell, placements: &[Placement]) -> Result<Grid, String> {
        let mut grid = Grid::void(lattice(cell, &placements[0].layout));
        for Placement { source, layout, coverage } in placements {
            // Copernicus leaves a tile's south and east edges to its neighbours.
            if (*coverage > 0.0 || source.has_random_access())
                && let Some(mut resampler) = Resampler::new(&mut grid, cell, layout)
                && let Err(why) = guarded(&source.path, || source.read(&mut resampler))
            {
                if *coverage > 0.0 {
                    return Err(why);
                }
                self.note_error(why);
            }
        }
        grid.fill_voids();
        sea::flood(cell, &mut grid);
        Ok(grid)
    }

    fn note_error(&self, why: String) {
        if lock(&self.errors).insert(why.clone()) {
            warn!("{why}");
        }
    }

    fn tile(&self, cell: Cell) -> Option<Grid> {
        let grid = self.assemble(cell, self.placements.get(&cell)?);
        let grid = grid.map_err(|why| self.note_error(why)).ok()?;
        let mut rims = lock(&self.rims);
        if rims.len() >= MAX_RIMS {
            rims.clear();
        }
        rims.insert(cell, Arc::new(Rim::of(&grid)));
        Some(grid)
    }

    fn rim(&self, cell: Cell) -> Option<Arc<Rim>> {
        let known = lock(&self.rims).get(&cell).cloned();
        known.or_else(|| Some(Arc::new(Rim::of(&self.tile(cell)?))))
    }

    fn gap(&self, cell: Cell) -> Gap {
        let neighbour = |[north, east]: [i32; 2]| {
            Some(Neighbour { north, east, rim: self.rim(cell.moved(north, east))? })
        };
        let mut neighbours: Vec<_> =
            [[1, 0], [-1, 0], [0, 1], [0, -1]].into_iter().filter_map(neighbour).collect();
        let corners = [[1, 1], [1, -1], [-1, 1], [-1, -1]].into_iter().filter(|&[north, east]| {
            !neighbours.iter().any(|side| side.north == north || side.east == east)
        });
        let corners: Vec<_> = corners.filter_map(neighbour).collect();
        neighbours.extend(corners);
        Gap { neighbours, far_m: self.far_m }
    }

    /// Reads a whole cell, which may take a second. A file that cannot be read counts as missing.
    pub(crate) fn read(&self, cell: Cell) -> Ground {
        self.tile(cell).map_or_else(|| Ground::Gap(self.gap(cell)), Ground::Tile)
    }
}
