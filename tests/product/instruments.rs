//! The instrument channel, gauges, and what is shown when frames stop.

use crate::support::screenshot::{Point, Rgb, Screenshot, is_hud_green, is_red};
use crate::support::{Rig, Signal};

const PANEL: &str = "include = ['circuit']\n\
    camera.hud = true\n\
    channel = { front = {}, panel.kind = 'instruments' }\n";

/// The six instruments of the panel, which are in two rows of three.
#[derive(Clone, Copy, PartialEq)]
enum Instrument {
    Airspeed,
    Attitude,
    Altitude,
    Slip,
    Heading,
    VerticalSpeed,
}

impl Instrument {
    /// Returns the instrument that is at a point of a screenshot of the default size.
    fn at(point: Point) -> Self {
        let row = if point.y <= 370 {
            [Self::Airspeed, Self::Attitude, Self::Altitude]
        } else {
            [Self::Slip, Self::Heading, Self::VerticalSpeed]
        };
        match point.x {
            ..=470 => row[0],
            471..=810 => row[1],
            _ => row[2],
        }
    }
}

#[test]
fn each_instrument_follows_its_own_reading() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen(PANEL);
    let mut before = Screenshot::take(&rig, "--channel panel");
    for (change, instrument) in [
        ("altitude_m=1700", Instrument::Altitude),
        ("heading_deg=200", Instrument::Heading),
        ("airspeed_mps=40", Instrument::Airspeed),
        ("roll_deg=30", Instrument::Attitude),
    ] {
        rig.succeed(&format!("send entity.set.location entity=ownship {change}"));
        let after = Screenshot::take(&rig, "--channel panel");
        let changes = before.changes(&after);
        let changed_in =
            |wanted| changes.iter().filter(|&&point| Instrument::at(point) == wanted).count();

        assert!(changed_in(instrument) > 300, "{change}: {}", changed_in(instrument));
        // Another airspeed or bank rightly moves other instruments too.
        if matches!(instrument, Instrument::Altitude | Instrument::Heading) {
            let others =
                [Instrument::Attitude, Instrument::Slip, Instrument::VerticalSpeed].map(changed_in);
            assert!(others.iter().sum::<usize>() < 100, "{change}: {others:?}");
        }
        before = after;
    }
}

#[test]
fn gauge_and_text_show_any_property() {
    let rig = Rig::new();
    let scenario = "include = ['circuit']\n\
        [channel.front]\n\
        gauge.WIND = { from = 'sim.wind.speed_mps', unit = 'kt', range = [0, 40], at = [0.25, \
        0.5], size = 0.5 }\n\
        text.lever = { text = 'FLAPS {ownship.controls.flaps}', at = [0.6, 0.5], size = 0.05 }";
    let _backend = rig.fly_frozen(scenario);
    let before = Screenshot::take(&rig, "");
    rig.succeed("set ownship.controls.flaps 0.75");
    let changes = before.changes(&Screenshot::take(&rig, ""));
    assert!(changes.len() > 100);
    assert!(changes.iter().all(|point| point.x > 768 && point.y.abs_diff(360) < 40));
    // Half way round, the needle points straight up.
    let is_up = |screenshot: &Screenshot| (280..340).all(|y| screenshot.pixel(320, y).red > 200);
    rig.succeed("set sim.wind.speed_mps 10.289");
    assert!(is_up(&Screenshot::take(&rig, "")));
    assert!(!is_up(&before));

    rig.write("s.toml", scenario.replace("wind.speed", "wind.sped"));
    let refused = rig.run("check s.toml");
    refused.assert_status(2);
    refused.assert_stderr_contains("s.toml:3: unknown property");
}

#[test]
fn gauge_text_and_hud_show_attributes_and_extended_data_that_come_later() {
    let rig = Rig::new();
    let scenario = "include = ['circuit']\n\
        camera.hud = true\n\
        [channel.front]\n\
        hud_lines = ['FLARES {ownship.data.flares}']\n\
        gauge.LOAD = { from = 'ownship.data.load_kg', range = [0, 40], at = [0.25, 0.5], size = 0.5 }\n\
        text.page = { text = 'PAGE {attribute.page}', at = [0.7, 0.9], size = 0.05 }";
    let _backend = rig.fly_frozen(scenario);
    let mut before = Screenshot::take(&rig, "");
    let top_left: fn(&Point) -> bool = |point| point.x < 300 && point.y < 100;
    let bottom_right: fn(&Point) -> bool = |point| point.x > 890 && point.y > 600;
    for (change, is_in_place) in
        [("ownship.data.flares 30", top_left), ("attribute.page MAP", bottom_right)]
    {
        rig.succeed(&format!("set {change}"));
        let after = Screenshot::take(&rig, "");
        let changes = before.changes(&after);
        assert!(changes.len() > 30 && changes.iter().all(is_in_place), "{change}: {changes:?}");
        before = after;
    }
    // Half way round, the needle points straight up.
    rig.succeed("set ownship.data.load_kg 20");
    let after = Screenshot::take(&rig, "");
    assert!((280..340).all(|y| after.pixel(320, y).red > 200 && after.pixel(320, y).blue > 200));
    assert!(before.changes(&after).len() > 300);

    rig.write("s.toml", scenario.replace("ownship.data.load", "ownshp.data.load"));
    rig.refuse("check s.toml", "unknown entity `ownshp`");
}

#[test]
fn stale_data_is_flagged_and_never_shown_as_live() {
    let rig = Rig::new();
    let backend = rig.fly_frozen(PANEL);
    let is_attitude_sky = |Rgb { red, blue, .. }| blue > 150 && blue > red + 70;
    let live_front = Screenshot::take(&rig, "--channel front");
    let live_panel = Screenshot::take(&rig, "--channel panel");
    assert!(live_front.count(is_hud_green) > 1000);
    assert!(live_panel.count(is_attitude_sky) > 1000);

    backend.signal(Signal::STOP);
    let stale_front = Screenshot::take_stale(&rig, "--channel front");
    let stale_panel = Screenshot::take_stale(&rig, "--channel panel");
    assert_eq!(stale_front.count(is_hud_green), 0);
    assert_eq!(stale_panel.count(is_attitude_sky), 0);
    assert!(stale_front.count(is_red) > live_front.count(is_red) + 500);
    assert!(stale_panel.count(is_red) > live_panel.count(is_red) + 500);
}
