//! How a rig file names a USB device and its port.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

/// A vendor and a product.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct UsbId(pub(crate) [u16; 2]);

impl TryFrom<String> for UsbId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let hex = |part: &str| u16::from_str_radix(part.trim(), 16).ok();
        let parts =
            text.split_once(':').and_then(|(vendor, product)| Some([hex(vendor)?, hex(product)?]));
        parts.map(Self).ok_or("write it as `lsusb` does, such as \"044f:b10a\"")
    }
}

impl fmt::Display for UsbId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:04x}", self.0[0], self.0[1])
    }
}

/// Whether `part` is the end of a port's `whole` name, with or without its interface. Port 1 is
/// neither port 11 nor 1.2, which is on a hub.
pub(crate) fn is_at_port(whole: &str, part: &str) -> bool {
    let continues = |c: char| c.is_ascii_digit() || c == '.';
    whole.match_indices(part).any(|(at, _)| {
        let (before, after) = (&whole[..at], &whole[at + part.len()..]);
        (after.is_empty() || after.starts_with('/'))
            && !(before.ends_with(continues) && part.starts_with(continues))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn port_is_not_taken_for_one_whose_number_holds_its_own() {
        let at = |whole, part| super::is_at_port(&format!("usb-0000:00:14.0-{whole}/input0"), part);
        assert!(at("1", "usb-0000:00:14.0-1") && at("1.2", "1.2") && at("3", "-3/input0"));
        assert!(!at("1.2", "14.0-1") && !at("11", "14.0-1") && !at("1.2", "2") && !at("12", "2"));
    }
}
