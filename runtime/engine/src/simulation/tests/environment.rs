//! What a component can ask of the terrain and the weather.

use ironbird_flight::values::Output;
use ironbird_world::wgs84::Geodetic;

use super::harness::*;
use crate::simulation::component::{Component, context::Context};

/// This is written in place of the height of ground that is out of reach.
const OUT_OF_REACH_M: f64 = -1e6;
const METRES_PER_DEGREE: f64 = 111_200.0;

/// Looks at the point that is `probe.north_m` from its entity, at the same altitude.
struct Probe {
    north_m: Output,
    ground_m: Output,
    wind_east_mps: Output,
    pressure_pa: Output,
}

fn probed_position(entity: &EntityState, north_m: f64) -> Geodetic {
    let (position, _) = entity.pose();
    Geodetic {
        latitude_rad: position.latitude_rad + (north_m / METRES_PER_DEGREE).to_radians(),
        ..position
    }
}

impl Component for Probe {
    fn step(&mut self, context: &mut Context<'_>) {
        let position = probed_position(context.entity, context.get(self.north_m));
        context.set(self.ground_m, context.ground_height_m(position).unwrap_or(OUT_OF_REACH_M));
        context.set(self.wind_east_mps, context.wind_ned_mps(position).y);
        context.set(self.pressure_pa, context.air(position).pressure_pa);
    }
}

fn registry_with_probe(reach_m: f64) -> Registry {
    let mut registry = Registry::default();
    registry.add_component("probe", move |_: toml::Table, setup| {
        setup.request_terrain(reach_m)?;
        let number = |name| PropertyInfo::new(name, Kind::Float, "", "");
        Ok(Probe {
            north_m: setup.declare(number("probe.north_m").writable(0.0, 1e5), 0.0)?,
            ground_m: setup.declare(number("probe.ground_m"), 0.0)?,
            wind_east_mps: setup.declare(number("probe.wind_east_mps"), 0.0)?,
            pressure_pa: setup.declare(number("probe.pressure_pa"), 0.0)?,
        })
    });
    registry
}

const OVER_MOUNTAINS: &str = "trim = true\nlatitude_deg = 47.36\nlongitude_deg = 11.43\naltitude_m = 3048\ncomponents = [{ type = 'probe' }]";

fn harness_with_probe(reach_m: f64, wind: &str) -> Harness {
    let world = "latitude_deg = 47.26\nlongitude_deg = 11.34\ngeoid_height_m = 48";
    Harness::try_new(100, world, wind, &[OVER_MOUNTAINS], &registry_with_probe(reach_m)).unwrap()
}

#[test]
fn component_gets_the_ground_as_far_as_it_has_asked_for_and_no_further() {
    for (reach_m, last_north_m) in [(0.0, 190.0), (5000.0, 4950.0)] {
        let mut harness = harness_with_probe(reach_m, "");
        harness.set_ownship("probe.north_m", last_north_m);
        let up_ecef = probed_position(harness.ownship_state(), last_north_m).vertical().up_ecef;
        harness.fly(1);
        assert_eq!(
            harness.ownship("probe.ground_m"),
            harness.simulation.terrain().height_m(up_ecef)
        );
        assert!(harness.ownship("probe.ground_m") > 50.0);

        harness.set_ownship("probe.north_m", last_north_m + 100.0);
        harness.fly(1);
        assert_eq!(harness.ownship("probe.ground_m"), OUT_OF_REACH_M);
    }
    assert!(Harness::try_new(100, "", "", &[OVER_MOUNTAINS], &registry_with_probe(2e5)).is_err());
}

/// The standard atmosphere has 70,121 Pa at 3,000 m above sea level.
#[test]
fn component_gets_the_air_and_the_present_wind_at_its_height_above_sea_level() {
    let layers = "layers = [{ altitude_msl_m = 0, from_deg = 270, speed_mps = 0 }, { altitude_msl_m = 6000, from_deg = 270, speed_mps = 20 }]";
    let mut harness = harness_with_probe(0.0, layers);
    harness.fly(1);
    harness.assert_near("probe.pressure_pa", 70_121.0, 1.0);
    harness.assert_near("probe.wind_east_mps", 10.0, 1e-6);

    harness.set(EntityId::SIM, "wind.from_deg", 90.0);
    harness.set(EntityId::SIM, "wind.speed_mps", 4.0);
    harness.fly(1);
    harness.assert_near("probe.wind_east_mps", 6.0, 1e-3);
}
