//! The built-in instruments. This is the only file that knows any instrument by its name.

mod airspeed;
mod altimeter;
mod attitude;
mod contacts;
mod gauge;
mod heading;
mod hud;
mod text;
mod turn_and_slip;
mod vertical_speed;

use ironbird_world::config::AnyTable;
use serde::Deserialize;
use serde_json::json;

use super::registry::Instruments;
use crate::config::{ChannelConfig, ChannelKind, GaugeConfig, InstrumentConfig, TextConfig};

/// The keys of an instrument that has none of its own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoKeys {}

/// Gives a registry with every built-in instrument.
pub(crate) fn registry() -> Instruments {
    let mut registry = Instruments::empty();
    registry.add("airspeed", |NoKeys {}, _| Ok(airspeed::Airspeed));
    registry.add("altimeter", |NoKeys {}, _| Ok(altimeter::Altimeter));
    registry.add("attitude", |NoKeys {}, _| Ok(attitude::Attitude));
    registry.add("contact_marks", contacts::ContactMarks::new);
    registry.add("gauge", gauge::Gauge::new);
    registry.add("heading", |NoKeys {}, _| Ok(heading::Heading));
    registry.add("hud", |NoKeys {}, _| Ok(hud::Hud));
    registry.add("hud_line", hud::line::HudLine::new);
    registry.add("plan_view", contacts::PlanView::new);
    registry.add("text", text::Text::new);
    registry.add("turn_and_slip", |NoKeys {}, _| Ok(turn_and_slip::TurnAndSlip));
    registry.add("vertical_speed", |NoKeys {}, _| Ok(vertical_speed::VerticalSpeed));
    registry
}

/// The types of the instruments that a channel has without asking for them, in the order of their
/// places.
fn standard_types(kind: ChannelKind) -> &'static [&'static str] {
    match kind {
        ChannelKind::Scene => &["hud"],
        ChannelKind::Instruments => {
            &["airspeed", "attitude", "altimeter", "turn_and_slip", "heading", "vertical_speed"]
        }
    }
}

/// One instrument of a channel, in the form of an `instrument.LABEL` table.
pub(super) struct DeclaredInstrument<'a> {
    /// The key of the channel's section under which it stands, for errors to point at.
    pub(super) table: &'static str,
    pub(super) label: &'a str,
    pub(super) config: InstrumentConfig,
}

/// Lists all of a channel's instruments: those of its kind, its HUD's lines, its gauges and texts, and then its
/// `instrument` tables.
pub(super) fn declared_instruments(channel: &ChannelConfig) -> Vec<DeclaredInstrument<'_>> {
    let mut declared = Vec::new();
    for &type_name in standard_types(channel.kind) {
        let config =
            InstrumentConfig { type_name: type_name.into(), ..InstrumentConfig::default() };
        declared.push(DeclaredInstrument { table: "kind", label: type_name, config });
    }
    for (row, text) in channel.hud_lines.iter().enumerate() {
        let keys = AnyTable::from_iter([("text".into(), json!(text)), ("row".into(), json!(row))]);
        let config =
            InstrumentConfig { type_name: "hud_line".into(), keys, ..InstrumentConfig::default() };
        declared.push(DeclaredInstrument { table: "hud_lines", label: "", config });
    }
    for (label, gauge) in &channel.gauge {
        declared.push(DeclaredInstrument { table: "gauge", label, config: expand_gauge(gauge) });
    }
    for (label, text) in &channel.text {
        declared.push(DeclaredInstrument { table: "text", label, config: expand_text(text) });
    }
    for (label, config) in &channel.instrument {
        declared.push(DeclaredInstrument { table: "instrument", label, config: config.clone() });
    }
    declared
}

fn expand_gauge(gauge: &GaugeConfig) -> InstrumentConfig {
    let mut keys = AnyTable::new();
    keys.insert("from".into(), json!(gauge.from));
    if let Some(unit) = &gauge.unit {
        keys.insert("unit".into(), json!(unit));
    }
    if let Some(range) = gauge.range {
        // JSON has no NaN and no infinity. The gauge refuses an empty range in the same words.
        let is_finite = range.iter().all(|end| end.is_finite());
        keys.insert("range".into(), json!(if is_finite { range } else { [0.0; 2] }));
    }
    InstrumentConfig { type_name: "gauge".into(), at: gauge.at, size: gauge.size, keys }
}

fn expand_text(text: &TextConfig) -> InstrumentConfig {
    let mut keys = AnyTable::new();
    keys.insert("text".into(), json!(text.text));
    InstrumentConfig { type_name: "text".into(), at: text.at, size: text.size, keys }
}
