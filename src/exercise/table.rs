//! The table of remote entities, and the lines that count what was ignored.

use std::collections::BTreeMap;

use ironbird_io::{EntitySummary, ignore_reasons};

/// The cells of one line of the table of entities.
struct Row<'a> {
    name: &'a str,
    marking: &'a str,
    force: &'a str,
    entity_type: &'a str,
    /// The latitude, the longitude, the altitude, the heading and the speed.
    motion: [String; 5],
    source: &'a str,
}

pub(super) fn entity_table(entities: &[EntitySummary]) -> Vec<String> {
    if entities.is_empty() {
        return Vec::new();
    }
    let header = Row {
        name: "entity",
        marking: "marking",
        force: "force",
        entity_type: "type",
        motion: ["latitude", "longitude", "alt m", "heading", "m/s"].map(String::from),
        source: "",
    };
    let mut lines = vec![header.to_line()];
    lines.extend(entities.iter().map(entity_line));
    lines.push(String::new());
    lines
}

fn entity_line(entity: &EntitySummary) -> String {
    let type_numbers: Vec<_> = entity.dis_type.iter().map(u16::to_string).collect();
    let source = entity.source.as_deref().unwrap_or("").escape_debug().to_string();
    let row = Row {
        name: &entity.name,
        marking: &entity.marking,
        force: force_name(entity.force),
        entity_type: &type_numbers.join(":"),
        motion: [
            format!("{:.5}", entity.latitude_deg),
            format!("{:.5}", entity.longitude_deg),
            format!("{:.0}", entity.altitude_m),
            format!("{:.0}", entity.heading_deg),
            format!("{:.1}", entity.speed_mps),
        ],
        source: &source,
    };
    row.to_line()
}

/// After 0, SISO-REF-010's force ids go round the three sides: 4 is a second friendly force, and so on.
fn force_name(force: u8) -> &'static str {
    match force {
        0 => "other",
        _ => ["friendly", "opposing", "neutral"][usize::from((force - 1) % 3)],
    }
}

impl Row<'_> {
    fn to_line(&self) -> String {
        let Self { name, marking, force, entity_type, motion, source } = self;
        let motion: String = motion.iter().map(|cell| format!("{cell:>11}")).collect();
        let line = format!("{name:<22}{marking:<12}{force:<9}{entity_type:<22}{motion}  {source}");
        line.trim_end().into()
    }
}

/// One line for each reason for which something was ignored. `details` gives what follows it.
pub(super) fn ignored_lines(
    ignored: &BTreeMap<String, u64>,
    details: impl Fn(&str) -> String,
) -> Vec<String> {
    let mut lines = Vec::new();
    for reason in ignore_reasons() {
        let Some(count) = ignored.get(reason.name) else { continue };
        let details = details(reason.name);
        lines.push(format!("{count:>10}  {:<15} {}{details}", reason.name, reason.description));
    }
    lines
}

pub(super) fn clash_lines(clashes: &[String]) -> impl Iterator<Item = String> {
    clashes.iter().map(|clash| format!("clash: {}", clash.escape_debug()))
}
