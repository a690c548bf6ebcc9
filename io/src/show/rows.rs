//! One drone's file.

use std::io::{self, Write};

use csv::StringRecord;
use ironbird_world::show::Knot;

use crate::text_file::decode_leniently;

const HEADER: [&str; 7] = ["Time [msec]", "x [m]", "y [m]", "z [m]", "Red", "Green", "Blue"];
/// What each column is called, and the units that may follow.
const COLUMNS: [(&[&str], &[&str]); 7] = [
    (&["time", "t"], &["msec", "ms", "milliseconds"]),
    (&["x"], &["m"]),
    (&["y"], &["m"]),
    (&["z"], &["m"]),
    (&["red", "r"], &[]),
    (&["green", "g"], &[]),
    (&["blue", "b"], &[]),
];
const LONGEST_MS: f64 = 7_200_000.0;
const FARTHEST_M: f64 = 10_000.0;
const MOST_TITLE_ROWS: usize = 20;
/// Words that other programs have for the columns of a place.
const DIRECTIONS: [&str; 14] = [
    "x",
    "y",
    "z",
    "north",
    "east",
    "up",
    "down",
    "height",
    "altitude",
    "alt",
    "latitude",
    "lat",
    "longitude",
    "lon",
];

/// Where each column is. The colours may be left out, and the light is then white.
#[derive(Clone, Copy)]
struct Columns {
    places: [usize; 7],
    has_colour: bool,
}

/// A spreadsheet that has the comma for its decimal point saves with semicolons.
fn delimiter(text: &str) -> u8 {
    let count = |wanted| text.bytes().take(1 << 16).filter(|&byte| byte == wanted).count();
    [b';', b'\t'].into_iter().find(|&other| 2 * count(other) > count(b',')).unwrap_or(b',')
}

fn number(cell: &str, has_decimal_comma: bool) -> Option<f64> {
    cell.parse().ok().or_else(|| {
        cell.trim().replacen(',', if has_decimal_comma { "." } else { "," }, 1).parse().ok()
    })
}

/// Whether it has a cell, or a word, for each axis of a place.
fn could_be_a_header(row: &StringRecord) -> bool {
    let cells = row.iter().filter(|cell| !cell.trim().is_empty());
    let words = row.iter().flat_map(|cell| cell.split(|c: char| !c.is_alphabetic()));
    let directions = words.filter(|word| DIRECTIONS.contains(&&*word.to_lowercase()));
    cells.count() >= 3 || directions.count() >= 3
}

/// `None` if it is not the header.
fn header(row: &StringRecord) -> Option<Result<Columns, String>> {
    let words = |cell: &str| {
        cell.to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(String::from)
            .collect()
    };
    let cells: Vec<Vec<_>> = row.iter().map(words).collect();
    let found = COLUMNS.map(|(names, _)| {
        cells.iter().position(|words| words.first().is_some_and(|first| names.contains(&&**first)))
    });
    if found.iter().flatten().count() < 3 {
        return None;
    }
    let has_colour = found[4..].iter().any(Option::is_some);
    let place = |column: usize| match found[column] {
        None if column < 4 || has_colour => {
            Err(format!("the header lacks the column `{}`", HEADER[column]))
        }
        Some(place)
            if column < 4
                && cells[place]
                    .get(1)
                    .is_some_and(|unit| !COLUMNS[column].1.contains(&&**unit)) =>
        {
            Err(format!(
                "the column `{}` is not in the unit of `{}`",
                row[place].escape_debug(),
                HEADER[column]
            ))
        }
        place => Ok(place.unwrap_or(0)),
    };
    let places = (0..7).map(place).collect::<Result<Vec<_>, _>>();
    Some(
        places.map(|places| Columns {
            places: std::array::from_fn(|column| places[column]),
            has_colour,
        }),
    )
}

fn knot(
    row: &StringRecord,
    Columns { places, has_colour }: Columns,
    has_decimal_comma: bool,
) -> Result<Knot, String> {
    let cell = |column: usize, [least, most]: [f64; 2]| {
        let (text, name) = (row.get(places[column]).unwrap_or(""), HEADER[column]);
        let shown = || text[..text.floor_char_boundary(40)].escape_debug();
        match number(text, has_decimal_comma) {
            Some(number) if (least..=most).contains(&number) => Ok(number),
            Some(number) if number.is_finite() => {
                Err(format!("`{name}` is {}, and must be from {least} to {most}", shown()))
            }
            None if text.trim().is_empty() => Err(format!("`{name}` is missing")),
            None if text.contains(',') => Err(format!(
                "`{name}` is `{}`; save it with a decimal point, and no mark between thousands",
                shown()
            )),
            _ => Err(format!("`{name}` is `{}`, which is not a finite number", shown())),
        }
    };
    let along = |column| cell(column, [-FARTHEST_M, FARTHEST_M]).map(|metres| metres as f32);
    let colour = |column| {
        if has_colour {
            cell(column, [0.0, 255.0]).map(|part| (part + 0.5) as u8)
        } else {
            Ok(u8::MAX)
        }
    };
    Ok(Knot {
        time_ms: (cell(0, [0.0, LONGEST_MS])? + 0.5) as u32,
        position_m: [along(1)?, along(2)?, along(3)?],
        light: [colour(4)?, colour(5)?, colour(6)?],
    })
}

/// Without the empty cells at its end.
fn width(row: &StringRecord) -> usize {
    let blanks = row.iter().rev().take_while(|cell| cell.trim().is_empty()).count();
    row.len() - blanks
}

/// Why a row is wrong, and where it starts.
struct Fault {
    byte: usize,
    why: String,
}

impl Fault {
    fn in_row(row: &StringRecord, why: String) -> Self {
        Self { byte: row.position().map_or(0, |at| at.byte() as usize), why }
    }
}

/// What the first rows of a file say of the rest.
struct Layout {
    columns: Columns,
    /// How many cells the header, or else the first row of numbers, has.
    width: usize,
    /// How many rows come before the numbers.
    titles: usize,
}

impl Layout {
    /// `None` if there is neither a header nor a row of numbers. `first` has no blank rows.
    fn of(first: &[StringRecord]) -> Result<Option<Self>, Fault> {
        let is_numbers = |row: &StringRecord| {
            width(row) >= 3 && row.iter().take(width(row)).all(|cell| number(cell, true).is_some())
        };
        let columns_are = || format!("the columns are {}", HEADER.join(","));

        let named =
            first.iter().enumerate().find_map(|(rank, row)| Some((rank, header(row)?.ok()?)));
        if let Some((rank, columns)) = named {
            let width = width(&first[rank]);
            if let Some(early) =
                first[..rank].iter().find(|row| is_numbers(row) && self::width(row) == width)
            {
                return Err(Fault::in_row(early, "it is a row of numbers above the header".into()));
            }
            return Ok(Some(Self { columns, width, titles: rank + 1 }));
        }

        // A row that could be a header is never passed over as a title, or its columns would be guessed.
        let titles = first.iter().position(is_numbers).unwrap_or(first.len());
        for row in &first[..titles] {
            if let Some(Err(why)) = header(row) {
                return Err(Fault::in_row(row, why));
            }
        }
        if let Some(row) = first[..titles].iter().rfind(|row| could_be_a_header(row)) {
            let why = format!(
                "it is neither a header that is understood nor a row of numbers; {}",
                columns_are()
            );
            return Err(Fault::in_row(row, why));
        }

        let Some(row) = first.get(titles) else {
            let lost = first.last().filter(|_| titles > MOST_TITLE_ROWS);
            let why = format!("there is still no header, and no row of numbers; {}", columns_are());
            return lost.map_or(Ok(None), |row| Err(Fault::in_row(row, why)));
        };
        let width = width(row);
        if ![4, 7, 8].contains(&width) {
            return Err(Fault::in_row(
                row,
                format!("it has {width} cells and no header; {}", columns_are()),
            ));
        }
        let columns = Columns { places: [0, 1, 2, 3, 4, 5, 6], has_colour: width > 4 };
        Ok(Some(Self { columns, width, titles }))
    }
}

/// What the numbers so far have shown of their marks. Where a comma may be the decimal mark, a point
/// may stand between thousands.
#[derive(Default)]
struct Marks {
    has_comma: bool,
    has_point: bool,
    has_bare_time: bool,
    /// Such as `12.000`.
    has_grouped_time: bool,
}

impl Marks {
    fn note(&mut self, row: &StringRecord, columns: Columns) -> Result<(), String> {
        let used = &columns.places[..if columns.has_colour { 7 } else { 4 }];
        for cell in used.iter().filter_map(|&place| row.get(place)) {
            self.has_comma |= cell.contains(',');
            self.has_point |= cell.contains('.');
        }
        match row.get(columns.places[0]).unwrap_or("").trim().split_once(['.', ',']) {
            Some((whole, rest)) => {
                self.has_grouped_time |=
                    (1..=3).contains(&whole.len()) && whole != "0" && rest.len() == 3
            }
            None => self.has_bare_time = true,
        }
        if self.has_comma && self.has_point {
            Err("the numbers have both commas and points, so one of those may stand between thousands; save them with no such mark".into())
        } else if self.has_bare_time && self.has_grouped_time {
            Err("a time has a mark before its last three digits, which may stand between thousands; save times as whole milliseconds, with no such mark".into())
        } else {
            Ok(())
        }
    }
}

/// The rows of numbers so far.
struct Reading {
    layout: Layout,
    /// Only where the comma is not the delimiter.
    marks: Option<Marks>,
    knots: Vec<Knot>,
}

impl Reading {
    fn take(&mut self, row: &StringRecord) -> Result<(), String> {
        let width = width(row);
        if width == 0 {
            return Ok(());
        } else if width > self.layout.width {
            return Err(format!(
                "it has {width} cells, and the first row has {}; is a comma used as the decimal point?",
                self.layout.width
            ));
        }
        if let Some(marks) = &mut self.marks {
            marks.note(row, self.layout.columns)?;
        }
        let knot = knot(row, self.layout.columns, self.marks.is_some())?;
        match self.knots.last() {
            Some(last) if *last == knot => {}
            Some(last) if knot.time_ms < last.time_ms => {
                return Err(format!(
                    "time runs backwards, from {} ms to {} ms",
                    last.time_ms, knot.time_ms
                ));
            }
            Some(last) if knot.time_ms == last.time_ms => {
                return Err(format!(
                    "the time {} ms comes twice; times are in milliseconds",
                    knot.time_ms
                ));
            }
            _ => self.knots.push(knot),
        }
        Ok(())
    }
}

fn knots_in(text: &str) -> Result<Vec<Knot>, Fault> {
    let delimiter = delimiter(text);
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let mut read_into = |row: &mut StringRecord| {
        reader.read_record(row).map_err(|why| Fault::in_row(row, why.to_string()))
    };

    let mut row = StringRecord::new();
    let mut first = Vec::new();
    while first.len() <= MOST_TITLE_ROWS && read_into(&mut row)? {
        first.extend((width(&row) > 0).then(|| row.clone()));
    }
    let Some(layout) = Layout::of(&first)? else { return Ok(Vec::new()) };
    let numbers = &first[layout.titles..];
    let mut reading =
        Reading { layout, marks: (delimiter != b',').then(Marks::default), knots: Vec::new() };
    for row in numbers {
        reading.take(row).map_err(|why| Fault::in_row(row, why))?;
    }
    while read_into(&mut row)? {
        reading.take(&row).map_err(|why| Fault::in_row(&row, why))?;
    }
    reading.knots.shrink_to_fit();
    Ok(reading.knots)
}

/// Rows are counted as a spreadsheet counts them, the blank ones too.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<Knot>, String> {
    let text = decode_leniently(bytes);
    if text.contains('\0') {
        return Err("it is not UTF-8 text; save it as \"CSV UTF-8\"".into());
    }
    let knots = knots_in(&text).map_err(|Fault { byte, why }| {
        let from_row = text[byte..].trim_start_matches(['\r', '\n']);
        let before = &text[..text.len() - from_row.len()];
        format!("row {}: {why}", 1 + before.matches('\n').count().max(before.matches('\r').count()))
    })?;
    if knots.is_empty() {
        return Err("it is empty: it has no row of numbers".into());
    }
    Ok(knots)
}

/// Whether the start of a file, which may end within a row, reads as a drone's.
pub(super) fn are_in(start: &[u8]) -> bool {
    let text = decode_leniently(start);
    let whole_rows = text.rfind(['\r', '\n']).map_or(&*text, |end| &text[..end]);
    knots_in(whole_rows).is_ok_and(|knots| !knots.is_empty())
}

pub(super) fn write(knots: &[Knot], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", HEADER.join(","))?;
    knots.iter().try_for_each(
        |&Knot { time_ms, position_m: [x, y, z], light: [red, green, blue] }| {
            writeln!(out, "{time_ms},{x},{y},{z},{red},{green},{blue}")
        },
    )
}
