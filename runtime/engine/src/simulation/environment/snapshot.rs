//! The environment's share of a snapshot: which world it is of, and the section `weather`.

use ironbird_flight::WindSettings;
use ironbird_flight::atmosphere::Day;
use ironbird_world::Text;
use ironbird_world::message::{Message, Reader, Writer};

use super::Environment;
use crate::simulation::clock::Clock;
use crate::simulation::properties::table::PropertyTable;
use crate::simulation::snapshot::read::{ReadResult, RestoreScope, ensure, section};
use crate::simulation::snapshot::write::{MAX_RECORD_BYTES, WriteResult, write_record};

/// Two origins whose coordinates differ by less than this are the same.
const SAME_ORIGIN_DEG: f64 = 1e-9;
/// No run is as long as this, which is 30,000 years.
const MAX_TIME_S: f64 = 1e12;

/// Which world a snapshot is of. An older snapshot does not say.
pub(crate) struct WorldIdentity {
    /// The Earth's model, as `world.earth` names it.
    pub(crate) earth: Option<Text<16>>,
    pub(crate) origin_latitude_deg: Option<f64>,
    pub(crate) origin_longitude_deg: Option<f64>,
}

ironbird_world::message! {
    /// What the weather was last computed from. This lags behind the weather's properties and
    /// the clock, by a frame or for as long as the run is frozen. A message that trims a vehicle
    /// meets that weather, so a rerun of a recording has to start from it.
    struct WeatherRecord = "" {
        from_deg: f64,
        speed_mps: f64,
        gust_mps: f64,
        turbulence_mps: f64,
        time_s: f64,
        temperature_degc: Option<f64>,
        pressure_pa: Option<f64>,
        humidity: Option<f64>,
    }
}

/// The weather of a snapshot. An older snapshot has none.
pub(crate) struct SavedWeather(Option<WeatherRecord>);

impl SavedWeather {
    /// Refuses impossible weather.
    pub(crate) fn read(snapshot: &Reader<'_>) -> ReadResult<Self> {
        let Ok(mut reader) = section(snapshot, "weather") else { return Ok(Self(None)) };
        let record = WeatherRecord::read_fields(&mut reader)?;
        record.check()?;
        Ok(Self(Some(record)))
    }
}

impl WeatherRecord {
    fn check(&self) -> ReadResult {
        let max = WindSettings::MAX;
        let in_range = |field, value: f64, max: f64| ensure(field, (0.0..=max).contains(&value));
        in_range("weather.from_deg", self.from_deg, max.from_deg)?;
        in_range("weather.speed_mps", self.speed_mps, max.speed_mps)?;
        in_range("weather.gust_mps", self.gust_mps, max.gust_mps)?;
        in_range("weather.turbulence_mps", self.turbulence_mps, max.turbulence_mps)?;
        in_range("weather.time_s", self.time_s, MAX_TIME_S)?;
        let day = self.day();
        ensure("weather.temperature_degc", Day::TEMPERATURES_DEGC.contains(&day.temperature_degc))?;
        ensure("weather.pressure_pa", Day::PRESSURES_PA.contains(&day.pressure_pa))?;
        in_range("weather.humidity", day.humidity, 1.0)
    }

    /// A snapshot that says nothing of the day is of a standard one.
    fn day(&self) -> Day {
        Day {
            temperature_degc: self.temperature_degc.unwrap_or(Day::STANDARD.temperature_degc),
            pressure_pa: self.pressure_pa.unwrap_or(Day::STANDARD.pressure_pa),
            humidity: self.humidity.unwrap_or(Day::STANDARD.humidity),
        }
    }

    fn wind(&self) -> WindSettings {
        let &Self { from_deg, speed_mps, gust_mps, turbulence_mps, .. } = self;
        WindSettings { from_deg, speed_mps, gust_mps, turbulence_mps }
    }
}

impl Environment {
    pub(crate) fn identity(&self) -> WorldIdentity {
        let site = self.world.terrain.site();
        WorldIdentity {
            earth: Some(Text::clipped(self.world.earth.name())),
            origin_latitude_deg: Some(site.latitude_deg),
            origin_longitude_deg: Some(site.longitude_deg),
        }
    }

    pub(crate) fn max_snapshot_bytes(&self) -> usize {
        MAX_RECORD_BYTES
    }

    pub(crate) fn write_snapshot(&self, writer: &mut Writer<'_>) -> WriteResult {
        let WindSettings { from_deg, speed_mps, gust_mps, turbulence_mps } =
            self.world.weather.settings();
        let day = self.world.weather.atmosphere.day();
        let record = WeatherRecord {
            from_deg,
            speed_mps,
            gust_mps,
            turbulence_mps,
            time_s: self.weather_time_s,
            temperature_degc: Some(day.temperature_degc),
            pressure_pa: Some(day.pressure_pa),
            humidity: Some(day.humidity),
        };
        write_record(writer, "weather", &record)
    }

    /// Refuses a snapshot of another world.
    pub(crate) fn check_snapshot(&self, saved: &WorldIdentity) -> ReadResult {
        let site = self.world.terrain.site();
        let agrees = |saved_deg: Option<f64>, present_deg: f64| {
            saved_deg.is_none_or(|saved_deg| (saved_deg - present_deg).abs() < SAME_ORIGIN_DEG)
        };
        ensure("earth", saved.earth.is_none_or(|earth| earth.as_str() == self.world.earth.name()))?;
        ensure("latitude_deg", agrees(saved.origin_latitude_deg, site.latitude_deg))?;
        ensure("longitude_deg", agrees(saved.origin_longitude_deg, site.longitude_deg))
    }

    /// Restores the weather. Call this after `sim` and the clock have been restored.
    pub(crate) fn restore(
        &mut self,
        saved: &SavedWeather,
        scope: RestoreScope,
        sim: &PropertyTable,
        clock: &Clock,
    ) {
        match &saved.0 {
            Some(weather) if scope == RestoreScope::Everything => {
                self.set_weather(weather.wind(), weather.day(), weather.time_s);
            }
            _ => self.update_weather(sim, clock),
        }
    }
}
