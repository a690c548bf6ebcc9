//! Tests that read whole folders of tiles, as a simulation and a display do.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use ironbird_world::elevation::{Elevation, Location, Urgency};
use ironbird_world::settings::Site;
use tempfile::TempDir;

use super::*;

fn at(latitude_deg: f64, longitude_deg: f64) -> Location {
    Location { latitude_deg, longitude_deg }
}

fn open(folder: &Path) -> Cache {
    Cache::new(TileIndex::open(folder, &Site::default()).unwrap()).unwrap()
}

fn open_error(folder: &Path) -> String {
    TileIndex::open(folder, &Site::default()).err().unwrap()
}

/// Returns the path of a fixture. GDAL wrote the fixtures, and `fixtures/make` says how.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

#[track_caller]
fn assert_height(ground: &dyn Elevation, location: Location, expected_m: f64) {
    let found_m = ground.height_msl_m(location);
    assert!((found_m - expected_m).abs() < 0.01, "{location:?}: {found_m}, and not {expected_m}");
}

/// Checks that the ground is the sloping plane which every fixture samples.
#[track_caller]
fn assert_is_fixtures_plane(ground: &Cache, locations: &[Location]) {
    for &location in locations {
        let plane_m =
            1200.0 * (location.latitude_deg - 55.0) + 600.0 * (location.longitude_deg - 10.0) - 5.0;
        assert_height(ground, location, plane_m);
    }
}

/// Makes a `.hgt` tile. `height_m` is given a post's row from the south, and its column from the
/// west.
fn hgt(posts: usize, height_m: impl Fn(usize, usize) -> i16) -> Vec<u8> {
    let post = |index: usize| height_m(posts - 1 - index / posts, index % posts).to_be_bytes();
    (0..posts * posts).flat_map(post).collect()
}

fn sloping_tile() -> Vec<u8> {
    hgt(1201, |north, east| (north + 2 * east) as i16)
}

fn folder_of(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Makes a folder in which one tile is linked under the name of each of `cells`.
fn folder_of_links(tile: &[u8], cells: impl Iterator<Item = Cell>) -> TempDir {
    let folder = folder_of(&[("tile", tile)]);
    for cell in cells {
        std::os::unix::fs::symlink("tile", folder.path().join(format!("{cell}.hgt"))).unwrap();
    }
    folder
}

#[test]
fn copernicus_tiles_are_read_and_take_their_last_row_and_column_from_their_neighbours() {
    let locations = [
        at(56.5, 10.5),
        at(56.99, 10.01),
        at(56.001, 10.4),
        at(56.3, 10.999),
        at(56.001, 10.999),
        at(55.5, 11.2),
    ];
    assert_is_fixtures_plane(&open(&fixture("copernicus")), &locations);
}

#[test]
fn geotiff_of_any_extent_is_read_with_its_scale_and_its_voids() {
    let ground = open(&fixture("clipped"));
    assert_is_fixtures_plane(
        &ground,
        &[at(55.7, 10.6), at(55.56, 10.68), at(55.3, 11.0), at(55.4, 11.45)],
    );
}

#[test]
fn geotiff_whose_vertical_system_is_in_feet_is_converted() {
    assert_height(&open(&fixture("feet")), at(55.5, 10.5), (600.0 + 300.0 - 5.0) * 0.3048);
}

#[test]
fn dted_is_read_from_its_folders_with_its_signs() {
    assert_is_fixtures_plane(
        &open(&fixture("dted")),
        &[at(55.0, 10.0), at(55.31, 10.77), at(55.999, 10.999)],
    );
}

#[test]
fn packed_hgt_tiles_are_read() {
    let tile = sloping_tile();
    let (head, tail) = tile.split_at(1000);
    let folder = folder_of(&[
        ("s01w071.hgt.gz", &gzip(&tile)),
        ("N10E010.hgt.gz", &[gzip(head), gzip(tail)].concat()),
    ]);
    let mut archive = zip::ZipWriter::new(File::create(folder.path().join("L32.zip")).unwrap());
    for (name, bytes) in [("L32/N44E179.hgt", &tile[..]), ("__MACOSX/L32/._N44E179.hgt", b"x")] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap();
    let ground = open(folder.path());
    for location in [at(-0.75, -70.25), at(10.25, 10.75), at(44.25, 179.75)] {
        assert_height(&ground, location, 300.0 + 1800.0);
    }
}

#[test]
fn bad_file_is_refused_or_reported_by_name_and_cause() {
    assert!(open_error(&fixture("projected")).contains("utm.tif: it is in a map projection"));
    let copernicus = fixture("copernicus/Copernicus_DSM_COG_10_N55_00_E010_00_DEM.tif");
    let mut dted = fs::read(fixture("dted/e010/n55.dt0")).unwrap();
    for (name, whole) in [
        ("a.tif", fs::read(copernicus).unwrap()),
        ("a.dt0", dted.clone()),
        ("N01E001.hgt.gz", gzip(&sloping_tile())),
    ] {
        let folder = folder_of(&[(name, &whole[..whole.len() - 20])]);
        let why = open_error(folder.path());
        assert!(why.contains(&format!("{name}: it is cut short")), "{why}");
    }
    dted[5000] ^= 1;
    let folder = folder_of(&[("a.dt0", &dted)]);
    let ground = open(folder.path());
    assert_height(&ground, at(55.5, 10.5), 0.0);
    assert!(ground.read_errors()[0].contains("a.dt0: it is damaged"));
}

#[test]
fn missing_tile_is_sea_beside_sea_and_carries_on_land_with_no_wall() {
    // The southern half is sea. A second tile meets it at a corner.
    let coast = hgt(1201, |north, _| 3 * north.saturating_sub(600) as i16);
    let folder = folder_of(&[("N43E007.hgt", &coast), ("N44E008.hgt", &hgt(1201, |_, _| 1800))]);
    let site =
        Site { latitude_deg: 43.9, longitude_deg: 7.5, elevation_m: 1440.0, ..Site::default() };
    let ground = Cache::new(TileIndex::open(folder.path(), &site).unwrap()).unwrap();
    for location in [at(42.99, 7.5), at(42.4, 7.9), at(43.2, 6.7), at(30.0, 7.5)] {
        assert_height(&ground, location, 0.0);
    }
    assert_height(&ground, at(43.75, 6.8), 900.0);
    assert_height(&ground, at(44.3, 7.0), 1800.0);
    for line in 0..40 {
        let across_deg = f64::from(line) / 8.0 - 0.03;
        assert_has_no_wall(&ground, |along_deg| at(41.5 + along_deg, 5.5 + across_deg));
        assert_has_no_wall(&ground, |along_deg| at(41.5 + across_deg, 5.5 + along_deg));
    }
}

/// Checks that no step of 110 m rises by more than 15 m, along a line of five degrees.
fn assert_has_no_wall(ground: &Cache, location_at: impl Fn(f64) -> Location) {
    let line: Vec<_> = (0..5000).map(|step| location_at(f64::from(step) / 1000.0)).collect();
    for pair in line.windows(2) {
        let rise_m = ground.height_msl_m(pair[1]) - ground.height_msl_m(pair[0]);
        assert!(rise_m.abs() < 15.0, "{pair:?}: {rise_m}");
    }
}

#[test]
fn sea_floor_is_covered_and_low_land_stays_dry() {
    // Deep water in the west shelves to a coast. Inland there is a pit.
    let shelf = hgt(1201, |north, east| match (north, east) {
        (500..700, 900..1000) => -80,
        _ => (east as i16 - 600) * 3,
    });
    // No dyke parts the North Sea from the polders.
    let holland = hgt(1201, |_, east| if east < 500 { -20 } else { -4 });
    let rift = hgt(1201, |_, east| if (480..720).contains(&east) { -410 } else { 300 });
    let marsh = hgt(1201, |north, _| if north < 100 { -3 } else { 5 });
    let folder = folder_of(&[
        ("N43E007.hgt", &shelf),
        ("N52E004.hgt", &holland),
        ("N31E035.hgt", &rift),
        ("N10E010.hgt", &marsh),
        ("N24W079.hgt", &hgt(1201, |_, _| -6)),
    ]);
    let ground = open(folder.path());
    for (location, expected_m) in [
        (at(43.5, 7.1), 0.0),
        (at(43.5, 7.499), 0.0),
        (at(43.5, 6.8), 0.0),
        (at(43.5, 7.6), 360.0),
        (at(43.5, 7.8), -80.0),
        (at(52.4, 4.2), 0.0),
        (at(52.31, 4.76), -4.0),
        (at(31.5, 35.45), -410.0),
        (at(10.05, 10.5), -3.0),
        (at(24.5, -78.5), 0.0),
    ] {
        assert_height(&ground, location, expected_m);
    }
}

fn await_ground(ground: &Cache, centre: Location, radius_m: f64) {
    while !ground.request(centre, radius_m, Urgency::Ahead) {
        std::thread::yield_now();
    }
}

#[test]
fn long_flight_keeps_little_and_finds_the_same_ground_when_it_comes_back() {
    let folder = folder_of_links(&sloping_tile(), (0..40).map(|west| Cell::new(10, west)));
    let ground = open(folder.path());
    assert!(!ground.request(at(10.5, 0.5), 100.0, Urgency::Now));
    for longitude_deg in (0..40).chain(0..3).map(|west| f64::from(west) + 0.5) {
        await_ground(&ground, at(10.5, longitude_deg), 30e3);
        assert_height(&ground, at(10.5, longitude_deg), 1800.0);
        ground.end_round();
        // All forty would take 230 MB.
        assert!(ground.loaded_bytes() < 40 << 20);
    }
}

#[test]
fn ground_around_a_pole_takes_little_memory() {
    let tile = hgt(1201, |north, _| north as i16);
    let folder = folder_of_links(&tile, (-180..180).map(|west| Cell::new(89, west)));
    let ground = open(folder.path());
    await_ground(&ground, at(89.9, 0.0), 15e3);
    assert_height(&ground, at(89.9, 123.4), 1080.0);
    assert!(ground.loaded_bytes() < 16 << 20, "{}", ground.loaded_bytes());
}

#[test]
fn display_has_the_simulations_ground_near_its_eye_wherever_that_goes() {
    let rough = hgt(3601, |north, east| ((north * 7 + east * 13) % 50) as i16 + 1000);
    let folder = folder_of_links(&rough, [Cell::new(10, 10), Cell::new(10, 20)].into_iter());
    let simulated = open(folder.path());
    let index = TileIndex::open(folder.path(), &Site::default()).unwrap();
    let drawn = Surroundings::new(index, 50e3).unwrap();
    for (eye, left_behind) in [(at(10.5, 10.5), at(10.5, 20.5)), (at(10.5, 20.5), at(10.5, 10.5))] {
        drawn.follow(eye);
        drawn.wait();
        assert!(drawn.take_changed().contains(&Cell::containing(eye)));
        for step in -20..20 {
            let aside_deg = f64::from(step) * 0.00317;
            let near = at(eye.latitude_deg + aside_deg, eye.longitude_deg - aside_deg);
            assert_eq!(drawn.height_msl_m(near), simulated.height_msl_m(near));
        }
        assert!(drawn.height_msl_m(at(10.9, eye.longitude_deg)) >= 1000.0);
        assert_eq!(drawn.height_msl_m(left_behind), 0.0);
    }
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn published_geotiff_and_zip_give_the_heights_that_gdal_reads_with_reference_data() {
    let data = PathBuf::from(std::env::var("IRONBIRD_REFERENCE_DATA").unwrap()).join("elevation");
    let folder_with_copy = |name| folder_of(&[(name, &fs::read(data.join(name)).unwrap())]);
    let hgt_folder = folder_with_copy("N43E006.hgt");
    let tiff_folder = folder_with_copy("N43E006.tiff");
    let hgt = open(hgt_folder.path());
    let tiff = open(tiff_folder.path());
    for step in 0..1000 {
        let location =
            at(43.0 + f64::from(step) / 1000.0, 6.0 + f64::from(step * 37 % 1000) / 1000.0);
        assert_eq!(hgt.height_msl_m(location), tiff.height_msl_m(location));
    }
    assert_height(&tiff, at(43.75, 6.78), 1613.0);
    assert_height(&open(&data), at(0.5, 11.5), 413.0);
}
