//! Tests of the ground's height and surface.

use glam::{DVec3, dvec2};

use super::{RELIEF_M, Surface, Terrain};
use crate::elevation::HeightRange;
use crate::settings::{Runway, Site};
use crate::wgs84::Geodetic;

fn terrain_at_500_m(kind: u64) -> Terrain {
    Terrain::new(&Site { elevation_m: 500.0, terrain: kind, ..Site::default() })
}

fn up(latitude_deg: f64, longitude_deg: f64) -> DVec3 {
    Geodetic::from_degrees(latitude_deg, longitude_deg, 0.0).vertical().up_ecef
}

fn runway(heading_deg: f64, surface: Surface) -> Runway {
    Runway { heading_deg, length_m: 2000.0, width_m: 45.0, surface: surface as u64 }
}

#[test]
fn ground_is_level_at_the_origin_and_mountainous_within_its_stated_relief() {
    let terrain = terrain_at_500_m(Site::GENERATED);
    assert_eq!(terrain.height_m(up(0.01, -0.01)), 500.0);
    let mut highest_m: f64 = 0.0;
    for step in 0..20_000 {
        let height_m = terrain.height_m(up(0.1, f64::from(step) * 1e-3));
        assert!(height_m >= 500.0);
        highest_m = highest_m.max(height_m);
    }
    assert!((500.0 + RELIEF_M * 0.8..=500.0 + RELIEF_M).contains(&highest_m), "{highest_m}");
}

/// Checks the ground out to 15 NM from either threshold, and 2.5° to either side of the centreline.
fn assert_approaches_are_clear(site: &Site) {
    const TAN_3_DEG: f64 = 0.0524;
    const TAN_2_5_DEG: f64 = 0.044;
    let terrain = Terrain::new(site);
    for step in 1..=278 {
        let from_threshold_m = f64::from(step) * 100.0;
        let along_m = site.runway.length_m / 2.0 + from_threshold_m;
        let aside_m = TAN_2_5_DEG * from_threshold_m;
        for point_m in [
            dvec2(-along_m, -aside_m),
            dvec2(-along_m, 0.0),
            dvec2(along_m, 0.0),
            dvec2(along_m, aside_m),
        ] {
            let ground_m = terrain.height_m(terrain.up_at_runway_offset(point_m));
            assert!(
                ground_m < TAN_3_DEG * from_threshold_m / 2.0,
                "{site:?} {point_m}: {ground_m}"
            );
        }
    }
}

#[test]
fn approach_at_three_degrees_is_clear_at_every_heading() {
    for (latitude_deg, longitude_deg) in [(47.26, 11.34), (51.9569, 4.4372), (-33.9, 151.2)] {
        for heading_deg in (0..360).step_by(10) {
            assert_approaches_are_clear(&Site {
                latitude_deg,
                longitude_deg,
                terrain: Site::GENERATED,
                runway: runway(heading_deg.into(), Surface::Paved),
                ..Site::default()
            });
        }
    }
}

fn surface_at(runway_surface: Surface, along_m: f64, right_m: f64) -> Surface {
    let site = Site { latitude_deg: 47.0, runway: runway(80.0, runway_surface), ..Site::default() };
    let terrain = Terrain::new(&site);
    terrain.surface(terrain.up_at_runway_offset(dvec2(along_m, right_m)))
}

#[test]
fn taxiways_and_the_apron_are_paved_as_the_runway_is() {
    // The points are on the parallel taxiway at its middle and its edge, two links, and the apron.
    for (along_m, right_m) in
        [(500.0, -92.5), (-985.0, -101.0), (980.0, -50.0), (-294.0, -30.0), (120.0, -180.0)]
    {
        for surface in [Surface::Paved, Surface::Ice, Surface::Grass] {
            assert_eq!(surface_at(surface, along_m, right_m), surface);
        }
    }
    for (along_m, right_m) in [(500.0, -50.0), (500.0, -103.0), (500.0, 92.5), (140.0, -180.0)] {
        assert_eq!(surface_at(Surface::Paved, along_m, right_m), Surface::Grass);
    }
}

#[test]
fn flat_ground_is_solid_and_level_everywhere() {
    let terrain = terrain_at_500_m(Site::FLAT);
    assert_eq!(terrain.range_m(), HeightRange { min_m: 500.0, max_m: 500.0 });
    assert_eq!(terrain.impact_height_m(up(0.3, 0.2), 499.0), Some(500.0));
}

#[test]
fn only_solid_ground_can_be_struck() {
    let origin = up(0.0, 0.0);
    assert_eq!(terrain_at_500_m(Site::GENERATED).impact_height_m(origin, 499.0), Some(500.0));
    assert_eq!(terrain_at_500_m(Site::GENERATED).impact_height_m(origin, 501.0), None);
    assert_eq!(terrain_at_500_m(Site::NO_TERRAIN).impact_height_m(origin, 499.0), None);
}
