//! A table of text whose columns are as wide as their widest cells.

use std::ops::Range;

use ratatui::layout::Constraint;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Row, Table};

use crate::terminal::mask_controls;

pub(super) struct TextTable {
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<TextRow>,
    /// These columns hold numbers, and are aligned to the right.
    pub(super) number_columns: Range<usize>,
}

pub(super) struct TextRow {
    pub(super) cells: Vec<String>,
    pub(super) has_missed_budget: bool,
}

/// Returns the style that draws the eye to a problem.
pub(super) fn alert_style(is_alert: bool) -> Style {
    if is_alert { Style::new().red().bold() } else { Style::new() }
}

impl TextTable {
    /// Returns the number of lines, with the header.
    pub(super) fn height(&self) -> u16 {
        self.rows.len() as u16 + 1
    }

    pub(super) fn to_widget(&self) -> Table<'static> {
        let last_column = self.header.len() - 1;
        let mut widths: Vec<_> =
            (0..last_column).map(|column| Constraint::Length(self.width_of(column))).collect();
        widths.push(Constraint::Fill(1));
        let rows = self
            .rows
            .iter()
            .map(|row| self.to_widget_row(&row.cells).style(alert_style(row.has_missed_budget)));
        Table::new(rows, widths).header(self.to_widget_row(&self.header).reversed())
    }

    fn width_of(&self, column: usize) -> u16 {
        let cells = self.rows.iter().map(|row| &row.cells[column]).chain([&self.header[column]]);
        cells.map(|cell| Line::from(cell.as_str()).width()).max().unwrap_or(0) as u16
    }

    fn to_widget_row(&self, cells: &[String]) -> Row<'static> {
        Row::new(cells.iter().enumerate().map(|(column, cell)| {
            let text = Text::from(mask_controls(cell));
            if self.number_columns.contains(&column) { text.right_aligned() } else { text }
        }))
    }
}
