//! The small records that attributes and parameters are made of.

use ironbird_world::remote::Address;
use zerocopy::byteorder::big_endian::{F32, F64, U16};
use zerocopy::{FromBytes, IntoBytes};

use crate::exercise::{IgnoreReason, MunitionType};

/// Reads a record from the start of a value. Whatever follows it is padding.
pub(super) fn read<T: FromBytes>(bytes: &[u8]) -> Result<T, IgnoreReason> {
    let (record, _padding) = T::read_from_prefix(bytes).map_err(|_| IgnoreReason::Truncated)?;
    Ok(record)
}

pub(super) fn decode_address(bytes: &[u8]) -> Result<Address, IgnoreReason> {
    let [site, application, entity] = read::<[U16; 3]>(bytes)?.map(U16::get);
    Ok(Address { site, application, entity })
}

pub(super) fn encode_address(address: Address) -> Vec<u8> {
    [address.site, address.application, address.entity].map(U16::new).as_bytes().into()
}

pub(super) fn decode_location(bytes: &[u8]) -> Result<[f64; 3], IgnoreReason> {
    Ok(read::<[F64; 3]>(bytes)?.map(F64::get))
}

pub(super) fn encode_location(position_ecef_m: [f64; 3]) -> Vec<u8> {
    position_ecef_m.map(F64::new).as_bytes().into()
}

pub(super) fn decode_vector(bytes: &[u8]) -> Result<[f32; 3], IgnoreReason> {
    Ok(read::<[F32; 3]>(bytes)?.map(F32::get))
}

pub(super) fn encode_vector(vector: [f32; 3]) -> Vec<u8> {
    vector.map(F32::new).as_bytes().into()
}

pub(super) fn decode_munition(bytes: &[u8]) -> Result<MunitionType, IgnoreReason> {
    let [kind, domain, country_high, country_low, category, subcategory, specific, extra] =
        read::<[u8; 8]>(bytes)?.map(u16::from);
    Ok([kind, domain, country_high << 8 | country_low, category, subcategory, specific, extra])
}

pub(super) fn encode_munition(munition: MunitionType) -> Vec<u8> {
    let [kind, domain, country, category, subcategory, specific, extra] = munition;
    let numbers = [kind, domain, country >> 8, country, category, subcategory, specific, extra];
    numbers.map(|number| number as u8).into()
}

/// Reads an `RTIobjectId`, which is an object's name with a zero after it.
pub(super) fn decode_object_name(bytes: &[u8]) -> String {
    let name = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(name).into()
}

pub(super) fn encode_object_name(name: &str) -> Vec<u8> {
    [name.as_bytes(), &[0]].concat()
}
