//! Reads from each frame what there is to hear.

use ironbird_world::entity::EntityId;
use ironbird_world::property::{Directory, Property};

pub(super) const MAX_ENGINES: usize = 4;
const SEA_LEVEL_PRESSURE_PA: f64 = 101_325.0;
/// A touchdown at this rate of descent is as loud as any.
const HARD_TOUCHDOWN_MPS: f64 = 3.0;
/// An engine with no speed of its own is heard as if it went from the first of these to the second.
const SIMPLE_RPMS: [f32; 2] = [700.0, 2400.0];
const SIMPLE_CYLINDERS: f32 = 4.0;

/// What is heard of one engine.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct EngineSound {
    pub(super) rpm: f32,
    pub(super) cylinders: f32,
    pub(super) blades: f32,
    /// How hard the cylinders fire, from 0 when they do not to 1 at full throttle.
    pub(super) firing: f32,
    pub(super) is_cranking: bool,
}

/// All that is heard at one moment. The default is silence.
#[derive(Clone, Copy, Debug, Default)]
pub struct Soundscape {
    pub(super) engines: [EngineSound; MAX_ENGINES],
    pub(super) airspeed_mps: f32,
    pub(super) buffet: f32,
    /// The speed over the ground while the wheels are on it.
    pub(super) rolling_mps: f32,
    pub(super) has_stall_horn: bool,
    pub(super) has_gear_horn: bool,
    pub(super) are_flaps_moving: bool,
    pub(super) is_gear_moving: bool,
    /// This grows by one with each touchdown or crash.
    pub(super) impact_count: u32,
    /// How hard the last of those was, from 0 to 1.
    pub(super) impact: f32,
}

/// What is known only by comparing one frame with the next.
#[derive(Clone, Copy)]
struct Motion {
    entity: EntityId,
    flaps_deg: f64,
    gear_extension: f64,
    sink_mps: f64,
    is_on_ground: bool,
    is_wreck: bool,
}

/// Follows an entity from frame to frame.
#[derive(Default)]
pub struct Listener {
    last: Option<Motion>,
    impact_count: u32,
    impact: f32,
}

/// One entity's properties in one frame. A property that it lacks reads as 0.
struct Properties<'a> {
    directory: &'a Directory,
    entity: EntityId,
    read: &'a dyn Fn(&Property) -> Option<f64>,
}

impl Properties<'_> {
    fn find(&self, name: &str) -> Option<f64> {
        (self.read)(self.directory.of(self.entity, name)?).filter(|value| value.is_finite())
    }

    fn number(&self, name: &str) -> f64 {
        self.find(name).unwrap_or(0.0)
    }

    /// A recording may hold any number, and the synthesiser must stay bounded.
    fn within(&self, name: &str, max: f64) -> f32 {
        self.number(name).clamp(0.0, max) as f32
    }

    fn is_on(&self, name: &str) -> bool {
        self.number(name) != 0.0
    }

    /// `prefix` is `engine.`, or for example `engine.left.`.
    fn piston_engine(&self, prefix: &str) -> EngineSound {
        let path = |name| format!("{prefix}{name}");
        let charge = self.number(&path("manifold_pressure_pa")) / SEA_LEVEL_PRESSURE_PA;
        EngineSound {
            rpm: self.within(&path("rpm"), 20_000.0),
            cylinders: self.within(&path("cylinders"), 28.0),
            blades: self.within(&path("propeller_blades"), 12.0),
            firing: if self.is_on(&path("running")) { charge.clamp(0.2, 1.0) as f32 } else { 0.0 },
            is_cranking: self.is_on(&path("starter_engaged"))
                && self.is_on(&path("starter_powered")),
        }
    }

    fn simple_engine(&self) -> EngineSound {
        if !self.is_on("engine.running") {
            return EngineSound::default();
        }
        let throttle = self.within("controls.throttle", 1.0);
        let [idle_rpm, full_rpm] = SIMPLE_RPMS;
        EngineSound {
            rpm: idle_rpm + (full_rpm - idle_rpm) * throttle,
            cylinders: SIMPLE_CYLINDERS,
            firing: 0.3 + 0.7 * throttle,
            ..EngineSound::default()
        }
    }

    fn engines(&self) -> [EngineSound; MAX_ENGINES] {
        let names = self.directory.all_of(self.entity).iter().map(|known| known.info.name.as_str());
        let of_engines = names.filter(|name| name.starts_with("engine."));
        let mut prefixes = of_engines.filter_map(|name| name.strip_suffix("cylinders")).peekable();
        let mut engines = [EngineSound::default(); MAX_ENGINES];
        if prefixes.peek().is_none() {
            engines[0] = self.simple_engine();
        }
        for (engine, prefix) in engines.iter_mut().zip(prefixes) {
            *engine = self.piston_engine(prefix);
        }
        engines
    }
}

impl Listener {
    /// What `entity` sounds like in the frame whose values `read` gives. Its time must be later than the last.
    pub fn listen(
        &mut self,
        directory: &Directory,
        entity: EntityId,
        read: &dyn Fn(&Property) -> Option<f64>,
    ) -> Soundscape {
        let properties = Properties { directory, entity, read };
        let now = Motion {
            entity,
            flaps_deg: properties.number("surfaces.flaps_deg"),
            gear_extension: properties.number("gear.extension"),
            sink_mps: -properties.number("vertical_speed_mps"),
            is_on_ground: properties.is_on("on_ground"),
            is_wreck: properties.is_on("crashed"),
        };
        let before = self.last.replace(now).filter(|last| last.entity == entity).unwrap_or(now);
        if now.is_wreck && !before.is_wreck {
            self.add_impact(1.0);
        } else if now.is_on_ground && !before.is_on_ground {
            self.add_impact((before.sink_mps / HARD_TOUCHDOWN_MPS).clamp(0.15, 1.0) as f32);
        }
        let airspeed_mps =
            properties.find("equivalent_airspeed_mps").or_else(|| properties.find("airspeed_mps"));
        Soundscape {
            engines: properties.engines(),
            airspeed_mps: airspeed_mps.unwrap_or(0.0).clamp(0.0, 400.0) as f32,
            buffet: properties.within("buffet", 1.0),
            rolling_mps: properties.within("ground_speed_mps", 100.0) * f32::from(now.is_on_ground),
            has_stall_horn: properties.is_on("stall_warning"),
            has_gear_horn: properties.is_on("gear_warning"),
            are_flaps_moving: now.flaps_deg != before.flaps_deg,
            is_gear_moving: now.gear_extension != before.gear_extension,
            ..self.silence()
        }
    }

    /// No sound, and no new impact.
    pub fn silence(&self) -> Soundscape {
        Soundscape { impact_count: self.impact_count, impact: self.impact, ..Soundscape::default() }
    }

    fn add_impact(&mut self, strength: f32) {
        self.impact_count = self.impact_count.wrapping_add(1);
        self.impact = strength;
    }
}
