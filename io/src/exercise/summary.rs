//! A remote entity as the commands `ironbird dis` and `ironbird hla` list it.

use glam::DVec3;
use ironbird_bus::{Client, FrameError};
use ironbird_world::entity::EntityState;
use ironbird_world::remote::{Protocol, RemoteId};
use serde::Serialize;

use super::remote_table::RemoteTable;

/// One remote entity.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EntitySummary {
    /// The entity's name, which is `dis-SITE-APPLICATION-ENTITY` or `hla-SITE-APPLICATION-ENTITY`.
    pub name: String,
    /// The entity's marking, in printable ASCII.
    pub marking: String,
    /// The kind, domain, country, category, subcategory, specific and extra of the entity's type.
    pub dis_type: Vec<u16>,
    /// The entity's force: 1 is friendly, 2 opposing and 3 neutral.
    pub force: u8,
    /// The geodetic latitude.
    pub latitude_deg: f64,
    /// The longitude, with east positive.
    pub longitude_deg: f64,
    /// The altitude above the ellipsoid.
    pub altitude_m: f64,
    /// The true heading.
    pub heading_deg: f64,
    /// The speed relative to the Earth.
    pub speed_mps: f64,
    /// The socket or the federate that sends the entity. Only a monitor gives it, and a run does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl EntitySummary {
    fn new(entity: &EntityState, force: u8, source: Option<String>) -> Self {
        let (position, attitude) = entity.pose();
        // An entity with no marking is displayed under its name.
        let has_marking = entity.display_name != entity.name;
        Self {
            name: entity.name.to_string(),
            marking: if has_marking { entity.display_name.to_string() } else { String::new() },
            dis_type: entity.dis_type[..7].into(),
            force,
            latitude_deg: position.latitude_rad.to_degrees(),
            longitude_deg: position.longitude_rad.to_degrees(),
            altitude_m: position.altitude_m,
            heading_deg: attitude.heading_deg(),
            speed_mps: DVec3::from(entity.velocity_ecef_mps).length(),
            source,
        }
    }

    /// The entities that a run has received over one protocol, in the order of their ids.
    pub(crate) fn all_of_run(
        client: &mut Client,
        protocol: Protocol,
    ) -> Result<Vec<Self>, FrameError> {
        let directory = client.directory()?;
        let frame = client.frame()?;
        let mut summaries = Vec::new();
        for entity in frame.present_entities() {
            if frame.remote_id(entity).is_some_and(|identity| identity.protocol == protocol) {
                let force =
                    directory.of(entity.id, "dis.force").and_then(|force| frame.value(force));
                summaries.push(Self::new(entity, force.unwrap_or(0.0) as u8, None));
            }
        }
        Ok(summaries)
    }

    /// The entities of a table where dead reckoning has them, in the order of their addresses.
    pub(crate) fn all_of_table<Source: Copy + PartialEq>(
        table: &RemoteTable<Source>,
        protocol: Protocol,
        now_ns: u64,
        name_of: impl Fn(Source) -> Option<String>,
    ) -> Vec<Self> {
        let mut present: Vec<_> = table.present().collect();
        present.sort_by_key(|remote| remote.report.address);
        let mut summaries = Vec::new();
        for remote in present {
            let report = &remote.report;
            let name = RemoteId { protocol, address: report.address }.name();
            let mut entity = EntityState { name, ..EntityState::default() };
            report.describe(&mut entity);
            report.trajectory().at(remote.silence_s(now_ns)).write_to(&mut entity);
            summaries.push(Self::new(&entity, report.force, name_of(remote.source)));
        }
        summaries
    }
}
