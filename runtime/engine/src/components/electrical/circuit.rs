//! One circuit: its breaker, its switch, its load, and the property that says whether it is live.

use ironbird_flight::values::Output;
use ironbird_world::config::{KeyError, require, unknown, within};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::component::{context::Context, setup::Setup};

/// A circuit has the breaker `breakers.NAME`, which `failures.NAME_short` trips.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CircuitKeys {
    /// The circuit's name, of up to 32 bytes.
    name: String,
    /// The current that the circuit takes while it is live.
    #[serde(default)]
    load_a: f64,
    /// Whether the circuit's switch, `switches.NAME`, starts on. By default it has no switch.
    switch: Option<bool>,
    /// The name of an earlier circuit that feeds this one, as an avionics master does. By default the
    /// main bus feeds it.
    bus: Option<String>,
    /// The new property that says whether the circuit is live. The default is `circuits.NAME`.
    to: Option<String>,
}

pub(super) struct Circuit {
    name: String,
    load_a: f64,
    /// The property that says whether the feeding circuit is live.
    bus: Option<Output>,
    switch: Option<Output>,
    breaker: Output,
    short: Output,
    is_live: Output,
    /// If there is such a property, the circuit takes its load only while that is on.
    demand: Option<Output>,
}

impl Circuit {
    pub(super) fn new(
        keys: CircuitKeys,
        earlier: &[Self],
        setup: &mut Setup<'_>,
    ) -> Result<Self, KeyError> {
        let CircuitKeys { name, load_a, switch, bus, to } = keys;
        require("load_a", load_a, 0.0..=1e4)?;
        let mut systems = setup.values.systems();
        let live_name = to.unwrap_or_else(|| format!("circuits.{name}"));
        let is_live = systems.flag(&live_name, "Whether this circuit is live", false)?;
        let mut circuit =
            Self::feeding(is_live, &name, load_a, None, setup).map_err(within(&["name"]))?;
        if let Some(is_on) = switch {
            let mut systems = setup.values.systems();
            let declared = systems.switch(&format!("switches.{name}"), "A circuit's switch", is_on);
            circuit.switch = Some(declared.map_err(within(&["switch"]))?);
        }
        if let Some(bus) = bus {
            let Some(feeder) = earlier.iter().find(|circuit| circuit.name == bus) else {
                let names = earlier.iter().map(|circuit| circuit.name.as_str());
                return Err(KeyError::at("bus", unknown("earlier circuit", &bus, names)));
            };
            circuit.bus = Some(feeder.is_live);
        }
        Ok(circuit)
    }

    /// A circuit on the main bus that writes a property which exists already.
    pub(super) fn feeding(
        is_live: Output,
        name: &str,
        load_a: f64,
        demand: Option<Output>,
        setup: &mut Setup<'_>,
    ) -> Result<Self, KeyError> {
        let mut systems = setup.values.systems();
        Ok(Self {
            name: name.into(),
            load_a,
            bus: None,
            switch: None,
            breaker: systems.switch(
                &format!("breakers.{name}"),
                "Whether this circuit's breaker is in",
                true,
            )?,
            short: systems.failure(
                &format!("{name}_short"),
                "A short circuit, which trips the breaker whenever the circuit is live",
            )?,
            is_live,
            demand,
        })
    }

    /// Works out whether the circuit is live, and returns the current that it takes.
    pub(super) fn update(&self, context: &mut Context<'_>, is_main_bus_live: bool) -> f64 {
        let is_fed = is_main_bus_live
            && self.bus.is_none_or(|bus| context.is_on(bus))
            && self.switch.is_none_or(|switch| context.is_on(switch));
        if is_fed && context.is_on(self.short) {
            context.set(self.breaker, 0.0);
        }
        let is_live = is_fed && context.is_on(self.breaker);
        context.set(self.is_live, is_live.into());
        let takes_load = is_live && self.demand.is_none_or(|demand| context.is_on(demand));
        if takes_load { self.load_a } else { 0.0 }
    }
}
