//! One drone's file.

use std::io::{self, Write};

use csv::StringRecord;
use ironbird_world::show::Knot;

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

/// The rows so far.
#[derive(Default)]
struct Reading {
    columns: Option<Columns>,
    /// How many cells the header or the first row of numbers has.
    width: usize,
    titles: usize,
    knots: Vec<Knot>,
    has_decimal_comma: bool,
}

impl Reading {
    fn take(&mut self, row: &StringRecord) -> Result<(), String> {
        let Some(width) = row
            .iter()
            .rev()
            .position(|cell| !cell.trim().is_empty())
            .map(|blanks| row.len() - blanks)
        else {
            return Ok(());
        };
        let columns = match self.columns {
            Some(columns) => columns,
            None if row.iter().filter(|cell| number(cell, true).is_some()).count() >= 3 => {
                if ![4, 7, 8].contains(&width) {
                    return Err(format!(
                        "it has {width} cells and no header; the columns are {}",
                        HEADER.join(",")
                    ));
                }
                self.width = width;
                *self
                    .columns
                    .insert(Columns { places: [0, 1, 2, 3, 4, 5, 6], has_colour: width > 4 })
            }
            None => {
                (self.columns, self.width, self.titles) =
                    (header(row).transpose()?, width, self.titles + 1);
                let is_lost = self.columns.is_none() && self.titles > MOST_TITLE_ROWS;
                return if is_lost {
                    Err(format!(
                        "there is still no header, and no row of numbers; the columns are {}",
                        HEADER.join(",")
                    ))
                } else {
                    Ok(())
                };
            }
        };
        if width > self.width {
            return Err(format!(
                "it has {width} cells, and the first row has {}; is a comma used as the decimal point?",
                self.width
            ));
        }
        let knot = knot(row, columns, self.has_decimal_comma)?;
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

/// Rows are counted as a spreadsheet counts them, the blank ones too.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<Knot>, String> {
    let text = str::from_utf8(bytes)
        .map_err(|_| "it is not UTF-8 text; save it as \"CSV UTF-8\"")?
        .trim_start_matches('\u{feff}');
    let (delimiter, mut row) = (delimiter(text), StringRecord::new());
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let mut reading = Reading { has_decimal_comma: delimiter != b',', ..Reading::default() };
    while reader.read_record(&mut row).map_err(|why| why.to_string())? {
        reading.take(&row).map_err(|why| {
            let from_row = text[row.position().map_or(0, |at| at.byte() as usize)..]
                .trim_start_matches(['\r', '\n']);
            let before = &text[..text.len() - from_row.len()];
            format!(
                "row {}: {why}",
                1 + before.matches('\n').count().max(before.matches('\r').count())
            )
        })?;
    }
    reading.knots.shrink_to_fit();
    Some(reading.knots)
        .filter(|knots| !knots.is_empty())
        .ok_or("it is empty: it has no row of numbers".into())
}

pub(super) fn write(knots: &[Knot], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", HEADER.join(","))?;
    knots.iter().try_for_each(
        |&Knot { time_ms, position_m: [x, y, z], light: [red, green, blue] }| {
            writeln!(out, "{time_ms},{x},{y},{z},{red},{green},{blue}")
        },
    )
}
