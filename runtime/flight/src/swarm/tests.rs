use glam::DVec3;
use ironbird_world::config::parse_text;
use ironbird_world::entity::EntityKind;
use ironbird_world::message::Lights;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Geodetic;

use super::*;
use crate::formation::{Agility, Change, Local, Pattern, Patterns, assign_many};
use crate::{VehicleType, Weather};

/// Quadcopters that go from a grid to a sphere, 60 m up.
struct Flight {
    swarm: Swarm,
    change: Change,
    weather: Weather,
    step: u64,
    drones: Vec<Drone>,
}

impl Flight {
    fn new(count: usize, wind: &str, battery_wh: f64) -> Self {
        let mut keys: toml::Table =
            include_str!("../../../../configs/types/quadcopter.toml").parse().unwrap();
        keys.retain(|key, _| !["components", "property"].contains(&key));
        keys["resource"]["battery"]["capacity"] = battery_wh.into();
        let airframe = Airframe::new(
            &VehicleType::new(keys, &[], |_| unreachable!()).unwrap(),
            [12.0, 4.0, 35.0],
        )
        .unwrap();
        let patterns = Patterns::new(count, false, &Default::default()).unwrap();
        let [from_m, mut to_m] = [2, 4].map(|number| {
            let mut offsets_m = vec![Vec3::ZERO; count];
            patterns.lay_out(Pattern { number, spacing_m: 3.0 }, &mut offsets_m);
            offsets_m
        });
        assign_many(&from_m, &mut to_m, 3.0);
        let change =
            Change::plan(&from_m, &to_m, None, &Agility::of(EntityKind::Multirotor)).unwrap();
        let weather = Weather::new(&parse_text(wind).unwrap()).unwrap();
        let mut flight = Self {
            swarm: Swarm::new(airframe, count),
            change,
            weather,
            step: 0,
            drones: vec![Drone::default(); count],
        };
        flight.swarm.set_places(&from_m, &to_m);
        flight.swarm.start(&flight.moment());
        flight
    }

    fn moment(&self) -> Moment<'static> {
        let [ground, above] =
            [0.0, 60.0].map(|altitude_m| Geodetic::from_degrees(47.0, 11.0, altitude_m));
        let anchor = Kinematics {
            position_ecef_m: above.to_ecef(),
            ecef_from_body: above.ecef_from_ned(),
            ..Default::default()
        };
        let time_s = self.step as f64 * STEP_S;
        let orders = Orders {
            placing: self.change.placing(time_s, &anchor, &Local::at(ground.to_ecef())),
            share: self.change.progress(time_s)[0],
            palette: Palette::new(Lights::Rainbow, DVec3::ONE, 10.0, time_s),
            leader: Aim::default(),
            steerings: &[],
        };
        Moment {
            time_s,
            breeze: self.swarm.airframe.breeze(&self.weather, [0.0, 80.0], self.step),
            heading_rad: 0.5,
            orders,
        }
    }

    /// With the worst error on the way.
    fn fly(&mut self, steps: u64) -> (f64, Census) {
        (0..steps).fold(Default::default(), |(worst_m, _): (f64, Census), _| {
            let (keeping, census) = self.swarm.step(&self.moment(), Some(&mut self.drones));
            self.step += 1;
            (worst_m.max(keeping.error_m), census)
        })
    }
}

fn assert_same_bits_as_scalar(vector_bits: u16) {
    let [scalar, vector] = [0, vector_bits].map(|bits| {
        let mut flight = Flight::new(77, "speed_mps = 9\nturbulence_mps = 1.5", 0.3);
        flight.swarm.width = Width::up_to(bits);
        assert_eq!(flight.swarm.width.bits(), bits, "this processor lacks that width");
        let (_, before) = flight.fly(400);
        // Until the batteries are empty and all have crashed.
        let (worst_m, after) = flight.fly(900);
        assert_eq!((before.crashed, after.crashed, after.battery), (0, 77, 0.0));
        assert_ne!(before.hash, after.hash);
        (before.hash, after.hash, worst_m, flight.swarm.state().to_vec(), flight.drones)
    });
    assert!(vector == scalar);
}

#[test]
fn narrowest_vectors_give_the_same_bits_as_scalar_code() {
    assert_same_bits_as_scalar(128);
}

#[test]
#[ignore = "needs AVX2"]
fn vectors_give_the_same_bits_as_scalar_code_with_avx2() {
    assert_same_bits_as_scalar(256);
}

#[test]
#[ignore = "needs AVX-512"]
fn vectors_give_the_same_bits_as_scalar_code_with_avx512() {
    assert_same_bits_as_scalar(512);
}

#[test]
fn it_leans_into_the_wind_by_its_drag_and_draws_what_momentum_theory_says() {
    let mut flight = Flight::new(40, "speed_mps = 10\nfrom_deg = 270", 75.0);
    let (worst_m, census) = flight.fly(6000);
    assert!(worst_m < 0.3 && census.strained == 0, "{worst_m} {census:?}");
    let thrust = glam::Quat::from_array(flight.drones[7].ned_from_body) * Vec3::NEG_Z;
    let (density_kgpm3, weight_n) = (1.2203, 1.5 * 9.806_65);
    let drag_n = 0.5 * density_kgpm3 * 100.0 * 0.04;
    assert!(
        (thrust.y / thrust.z - drag_n / weight_n).abs() < 1e-3 && thrust.x.abs() < 1e-3,
        "{thrust}"
    );
    let share = libm::hypotf(drag_n, weight_n) / (36.0 * density_kgpm3 / 1.225);
    let used = (6.0 + 694.0 * share * share.sqrt()) / 60.0 / 75.0;
    assert!((1.0 - flight.drones[7].battery - used).abs() < 0.01 * used, "{:?}", flight.drones[7]);
}

#[test]
fn a_gale_beyond_its_tilt_limit_carries_it_off_and_is_counted() {
    let mut flight = Flight::new(5, "speed_mps = 25\nfrom_deg = 0", 75.0);
    let (worst_m, census) = flight.fly(2000);
    let thrust = glam::Quat::from_array(flight.drones[0].ned_from_body) * Vec3::NEG_Z;
    assert!(
        worst_m > 50.0
            && census.strained == 5
            && (libm::acosf(-thrust.z).to_degrees() - 35.0).abs() < 0.1
    );
}
