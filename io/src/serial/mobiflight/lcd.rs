//! A character LCD on I2C, which the firmware can only write whole.

use std::time::Duration;

use super::command::lcd_prefix;
use crate::serial::protocol::BoardMessage;

/// The longest command, without its `;`. The firmware takes 94 bytes, and would run the tail of a
/// longer command as another command.
const MAX_COMMAND_BYTES: usize = 90;
/// How long firmware 2.5.1 and 3.1.1 on a Mega take to write one character.
const CHARACTER_TIME: Duration = Duration::from_micros(160);
/// The length of `25,0,` and `;`.
const FRAMING_BYTES: usize = 6;
/// The firmware takes the byte after this one literally.
const ESCAPE: u8 = b'/';
/// The degree sign in the usual character set of the HD44780.
const DEGREE_SIGN: u8 = 0xdf;

/// The most characters that one command holds for the LCD with `index`.
pub(super) fn max_characters(index: usize) -> usize {
    MAX_COMMAND_BYTES - lcd_prefix(index).len()
}

/// The length of the command for the smallest common LCD that holds so many columns and rows.
pub(super) fn typical_command_bytes(columns: usize, rows: usize) -> usize {
    let characters = match (columns, rows) {
        (..=16, ..=2) => 16 * 2,
        (..=20, ..=2) => 20 * 2,
        _ => 20 * 4,
    };
    characters + FRAMING_BYTES
}

/// Pads or cuts each row of `text` to the display's width, and joins the rows end to end.
fn lay_out(text: &[String], columns: usize, rows: usize) -> Vec<char> {
    let mut characters = Vec::new();
    for row_index in 0..rows.max(1) {
        let row = text.get(row_index).map_or("", String::as_str);
        characters.extend(row.chars().chain(std::iter::repeat(' ')).take(columns.max(1)));
    }
    characters
}

/// The command that writes `text`. Where an escape would make the command too long, a character
/// that looks similar is sent instead.
pub(super) fn encode(index: usize, columns: usize, rows: usize, text: &[String]) -> BoardMessage {
    let mut characters = lay_out(text, columns, rows);
    characters.truncate(max_characters(index));
    let busy_time = CHARACTER_TIME * characters.len() as u32;
    let mut spare_bytes = max_characters(index) - characters.len();
    let mut bytes = lcd_prefix(index).into_bytes();
    for character in characters {
        match character {
            ',' | ';' | '/' if spare_bytes > 0 => {
                spare_bytes -= 1;
                bytes.extend([ESCAPE, character as u8]);
            }
            ',' => bytes.push(b'.'),
            ';' => bytes.push(b':'),
            '/' => bytes.push(b'|'),
            '°' => bytes.push(DEGREE_SIGN),
            ' '..='~' => bytes.push(character as u8),
            _ => bytes.push(b'?'),
        }
    }
    bytes.push(b';');
    BoardMessage { bytes, busy_time }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_escaped_padded_and_never_overflows_the_firmware() {
        let small = encode(0, 5, 2, &["a,;/é and more".into(), "9°".into()]);
        assert_eq!(small.bytes, b"25,0,a/,/;//?9\xdf   ;");
        let full = encode(10, 20, 4, &vec![";".repeat(20); 4]);
        assert_eq!(full.bytes, format!("25,10,{}{};", "/;".repeat(4), ":".repeat(76)).as_bytes());
    }
}
