//! Builds and decodes DIS PDUs without the product's help.

use std::collections::HashMap;

use super::geodesy::{Attitude, BodyAxes, Position};
use super::numbers::assert_near;
use super::rig::Rig;

/// Where the fields of a PDU's header and of an Entity State PDU start, by IEEE 1278.1.
/// Every number is big-endian.
pub(crate) mod offset {
    pub(crate) const EXERCISE: usize = 1;
    pub(crate) const PDU_TYPE: usize = 2;
    pub(crate) const TIMESTAMP: usize = 4;
    pub(crate) const LENGTH: usize = 8;
    pub(crate) const SITE: usize = 12;
    pub(crate) const APPLICATION: usize = 14;
    pub(crate) const ENTITY: usize = 16;
    pub(crate) const FORCE: usize = 18;
    pub(crate) const PART_COUNT: usize = 19;
    pub(crate) const ENTITY_TYPE: usize = 20;
    pub(crate) const VELOCITY: usize = 36;
    pub(crate) const LOCATION: usize = 48;
    pub(crate) const ORIENTATION: usize = 72;
    /// The byte of the appearance that has the flags for frozen and for deactivated.
    pub(crate) const STATE_FLAGS: usize = 85;
    pub(crate) const DEAD_RECKONING: usize = 88;
    pub(crate) const ANGULAR_VELOCITY: usize = 116;
    pub(crate) const MARKING: usize = 128;
}

/// The length of an Entity State PDU that has no articulated parts.
pub(crate) const ENTITY_STATE_BYTES: usize = 144;

/// A flag of the byte at `offset::STATE_FLAGS`.
pub(crate) const DEACTIVATED: u8 = 0x80;

/// Returns the Entity State PDU with which an entity leaves the exercise.
pub(crate) fn departure(entity: u16, timestamp: u32) -> Vec<u8> {
    let mut pdu = entity_state(entity, timestamp, b"x");
    pdu[offset::STATE_FLAGS] = DEACTIVATED;
    pdu
}

/// Overwrites the field that starts at `offset`.
pub(crate) fn set_field(pdu: &mut [u8], offset: usize, bytes: &[u8]) {
    pdu[offset..][..bytes.len()].copy_from_slice(bytes);
}

/// Returns an Entity State PDU from site 5, application 6. Its entity is an opposing jet that flies
/// east at 100 m/s, 1,000 m above latitude 0° and longitude 0°.
pub(crate) fn entity_state(entity: u16, timestamp: u32, marking: &[u8]) -> Vec<u8> {
    const ASCII_CHARACTER_SET: u8 = 1;
    let orientation = [90_f32, 0.0, -90.0].map(|angle_deg| angle_deg.to_radians().to_be_bytes());

    let mut pdu = vec![0; ENTITY_STATE_BYTES];
    // The header starts with the version, the exercise, the PDU's type and its family.
    set_field(&mut pdu, 0, &[7, 1, 1, 1]);
    set_field(&mut pdu, offset::TIMESTAMP, &timestamp.to_be_bytes());
    set_field(&mut pdu, offset::LENGTH, &(ENTITY_STATE_BYTES as u16).to_be_bytes());
    set_field(&mut pdu, offset::SITE, &5_u16.to_be_bytes());
    set_field(&mut pdu, offset::APPLICATION, &6_u16.to_be_bytes());
    set_field(&mut pdu, offset::ENTITY, &entity.to_be_bytes());
    set_field(&mut pdu, offset::FORCE, &[2]);
    set_field(&mut pdu, offset::ENTITY_TYPE, &[1, 2, 0, 225, 1, 3]);
    set_field(&mut pdu, offset::VELOCITY, [0_f32, 100.0, 0.0].map(f32::to_be_bytes).as_flattened());
    set_field(&mut pdu, offset::LOCATION, &6_379_137_f64.to_be_bytes());
    set_field(&mut pdu, offset::ORIENTATION, orientation.as_flattened());
    set_field(&mut pdu, offset::DEAD_RECKONING, &[2]);
    set_field(&mut pdu, offset::MARKING, &[&[ASCII_CHARACTER_SET], marking].concat());
    pdu
}

/// The fields that tshark is asked for, by Wireshark's names.
const TSHARK_FIELDS: [&str; 13] = [
    "dis.proto_ver",
    "dis.exer_id",
    "dis.pdu_type",
    "dis.entity_id_site",
    "dis.entity_id_application",
    "dis.entity_marking",
    "_ws.malformed",
    "dis.entity_location.x",
    "dis.entity_location.y",
    "dis.entity_location.z",
    "dis.entity_orientation.psi",
    "dis.entity_orientation.theta",
    "dis.entity_orientation.phi",
];

/// A datagram as tshark has decoded it.
pub(crate) struct Dissection(HashMap<&'static str, String>);

impl Dissection {
    pub(crate) fn by_tshark(rig: &Rig, datagram: &[u8]) -> Self {
        let hex_dump: String = datagram.iter().map(|byte| format!(" {byte:02x}")).collect();
        rig.write("pdu.txt", format!("000000{hex_dump}\n"));
        rig.output_of("text2pcap", &["-u", "3000,3000", "pdu.txt", "pdu.pcap"]);

        let mut arguments = vec!["-n", "-r", "pdu.pcap", "-T", "fields"];
        for field in TSHARK_FIELDS {
            arguments.extend(["-e", field]);
        }
        let decoded = rig.start_program("tshark", &arguments).end();
        let values: Vec<_> =
            decoded.stdout.trim_end_matches('\n').split('\t').map(String::from).collect();
        assert_eq!(values.len(), TSHARK_FIELDS.len(), "{decoded:?}");
        Self(TSHARK_FIELDS.into_iter().zip(values).collect())
    }

    /// Returns one of [`TSHARK_FIELDS`]. The values of a bundle's PDUs are joined by commas.
    pub(crate) fn text(&self, field: &str) -> &str {
        &self.0[field]
    }

    fn number(&self, field: &str) -> f64 {
        self.text(field).parse().unwrap()
    }

    /// Asserts that an Entity State PDU has this position to a millimetre, and this attitude.
    #[track_caller]
    pub(crate) fn assert_pose(&self, position: Position, attitude: Attitude) {
        let location_m =
            ["x", "y", "z"].map(|axis| self.number(&format!("dis.entity_location.{axis}")));
        assert_near(location_m, position.ecef_m(), 1e-3);

        let found_ecef = BodyAxes::from_euler(
            self.number("dis.entity_orientation.psi"),
            self.number("dis.entity_orientation.theta"),
            self.number("dis.entity_orientation.phi"),
        );
        let expected_ned = attitude.axes_ned();
        assert_near(found_ecef.nose, position.ecef_from_ned(expected_ned.nose), 1e-4);
        assert_near(found_ecef.right_wing, position.ecef_from_ned(expected_ned.right_wing), 1e-4);
    }
}
