//! How a rig file identifies a USB device and the port that it is plugged into.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

/// A vendor and a product.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct UsbId {
    pub(crate) vendor: u16,
    pub(crate) product: u16,
}

impl UsbId {
    fn parse(text: &str) -> Option<Self> {
        let parse_hex = |digits: &str| u16::from_str_radix(digits.trim(), 16).ok();
        let (vendor, product) = text.split_once(':')?;
        Some(Self { vendor: parse_hex(vendor)?, product: parse_hex(product)? })
    }
}

impl TryFrom<String> for UsbId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("write it as `lsusb` does, such as \"044f:b10a\"")
    }
}

impl fmt::Display for UsbId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:04x}", self.vendor, self.product)
    }
}

/// Whether a USB port's `full_name` ends with `suffix`, with or without the interface that follows
/// its `/`. A port number must match whole: port 1 is neither port 11 nor port 1.2, which is on a
/// hub.
pub(crate) fn port_name_matches(full_name: &str, suffix: &str) -> bool {
    let is_in_number = |c: char| c.is_ascii_digit() || c == '.';
    full_name.match_indices(suffix).any(|(start, _)| {
        let before = &full_name[..start];
        let after = &full_name[start + suffix.len()..];
        let reaches_end = after.is_empty() || after.starts_with('/');
        let splits_number = before.ends_with(is_in_number) && suffix.starts_with(is_in_number);
        reaches_end && !splits_number
    })
}

#[cfg(test)]
mod tests {
    use super::port_name_matches;

    fn matches(port: &str, suffix: &str) -> bool {
        port_name_matches(&format!("usb-0000:00:14.0-{port}/input0"), suffix)
    }

    #[test]
    fn port_number_must_match_whole() {
        assert!(matches("1", "usb-0000:00:14.0-1"));
        assert!(matches("1.2", "1.2"));
        assert!(matches("3", "-3/input0"));
        assert!(!matches("1.2", "14.0-1"));
        assert!(!matches("11", "14.0-1"));
        assert!(!matches("1.2", "2"));
        assert!(!matches("12", "2"));
    }
}
