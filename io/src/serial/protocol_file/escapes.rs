//! The ways in which a protocol file writes characters that cannot be typed.

/// The character that an escape stands for.
struct Escape {
    character: char,
    /// How many bytes the escape takes after its backslash.
    length: usize,
}

/// Parses up to `max_digits` digits that start `offset` bytes into `text`, as the code of a byte.
fn parse_code(text: &str, offset: usize, max_digits: usize, radix: u32) -> Option<Escape> {
    let digits = text[offset..].chars().take(max_digits).take_while(|c| c.is_digit(radix)).count();
    let length = offset + digits;
    let code = u8::from_str_radix(&text[offset..length], radix).ok()?;
    Some(Escape { character: code.into(), length })
}

/// Parses the escape at the start of `text`, which is what follows a backslash.
fn parse_escape(text: &str) -> Escape {
    let Some(first) = text.chars().next() else { return Escape { character: '\\', length: 0 } };
    let coded = if first == 'x' { parse_code(text, 1, 2, 16) } else { parse_code(text, 0, 3, 8) };
    if let Some(escape) = coded {
        return escape;
    }
    let character = match first {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        other => other,
    };
    Escape { character, length: first.len_utf8() }
}

/// Replaces C's backslash escapes with the characters that they stand for.
pub(super) fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let escape = parse_escape(after);
        plain.push_str(before);
        plain.push(escape.character);
        rest = &after[escape.length..];
    }
    plain + rest
}

/// Parses a separator, which is one of FlightGear's words for white space, or text with escapes.
pub(super) fn parse_separator(text: &str) -> String {
    match text.trim() {
        "newline" => "\n".into(),
        "tab" => "\t".into(),
        "space" => " ".into(),
        "formfeed" => "\x0c".into(),
        "carriagereturn" => "\r".into(),
        "verticaltab" => "\x0b".into(),
        _ => unescape(text),
    }
}
