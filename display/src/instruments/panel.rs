//! Makes the instruments of one channel, and gives each its room. It knows no type of instrument
//! by name.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{DVec2, dvec2};
use ironbird_world::config::{KeyError, require, within};
use ironbird_world::property::Directory;
use tracing::warn;

use super::built_in::{DeclaredInstrument, declared_instruments};
use super::canvas::{Align, Canvas};
use super::colour::Colour;
use super::dial::Dial;
use super::grid::Grid;
use super::instrument::{Instrument, Layout};
use super::readings::Readings;
use super::registry::{InstrumentType, Instruments};
use super::setup::InstrumentSetup;
use crate::config::{ChannelConfig, ChannelKind, InstrumentConfig};
use crate::scene::Scene;

/// A size is a share of the rendered frame's height.
const DEFAULT_SQUARE_SIZE: f64 = 0.2;
const DEFAULT_LINE_SIZE: f64 = 0.022;
const MIN_SIZE: f64 = 0.01;
const MAX_SQUARE_SIZE: f64 = 1.0;
const MAX_LINE_SIZE: f64 = 0.25;

/// The margins of instruments that are given no position, in frame units.
const LEFT_MARGIN: f64 = 0.05;
const BOTTOM_MARGIN: f64 = 0.03;
/// This leaves room for the banner above the dials.
const TOP_MARGIN: f64 = 0.1;
/// The distance from one line to the next, in heights of a capital.
const LINE_SPACING: f64 = 1.8;

/// Makes each instrument of a channel and drops it, so that a wrong type, key or property is
/// refused when the scenario is loaded.
pub(crate) fn check(
    config: &ChannelConfig,
    directory: &Directory,
    registry: &Instruments,
) -> Result<(), KeyError> {
    for declared in declared_instruments(config) {
        let type_name = &declared.config.type_name;
        let made = match registry.get(type_name) {
            Some(instrument_type) => make(instrument_type, &declared, directory),
            None => Err(registry.unknown_type(type_name)),
        };
        made.map_err(within(&[declared.table, declared.label]))?;
    }
    Ok(())
}

fn make(
    instrument_type: &InstrumentType,
    declared: &DeclaredInstrument<'_>,
    directory: &Directory,
) -> Result<Box<dyn Instrument>, KeyError> {
    check_room(&declared.config, instrument_type.layout)?;
    (instrument_type.make)(
        &declared.config.keys,
        &InstrumentSetup { label: declared.label, directory },
    )
}

fn check_room(config: &InstrumentConfig, layout: Layout) -> Result<(), KeyError> {
    let max_size = match layout {
        Layout::Square => MAX_SQUARE_SIZE,
        Layout::Line => MAX_LINE_SIZE,
        Layout::FullFrame => {
            let Some(key) = config.at.and(Some("at")).or(config.size.and(Some("size"))) else {
                return Ok(());
            };
            return Err(KeyError::at(
                key,
                format!("this instrument fills the whole channel, so it has no `{key}`"),
            ));
        }
    };
    for share in config.at.unwrap_or_default() {
        require("at", share, 0.0..=1.0)?;
    }
    match config.size {
        Some(size) => require("size", size, MIN_SIZE..=max_size),
        None => Ok(()),
    }
}

/// What is drawn in an instrument's room.
enum Content {
    Instrument(Box<dyn Instrument>),
    /// The instrument cannot be made now, as when the entity of its property has gone.
    Unavailable,
    /// This build lacks the plug-in that has the instrument's type.
    MissingPlugin {
        type_name: String,
    },
}

/// One instrument of the channel, with the room that it asks for.
struct Mounted {
    layout: Layout,
    /// The position, in shares of the rendered frame from its top left.
    at: Option<[f64; 2]>,
    size: Option<f64>,
    content: Content,
}

impl Mounted {
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        match &self.content {
            Content::Instrument(instrument) => instrument.draw(canvas, readings),
            Content::Unavailable => match self.layout {
                Layout::Square => Dial::new(canvas).cross_out(),
                Layout::Line => canvas.text("---", DVec2::ZERO, 1.0, Align::Left, Colour::WHITE),
                Layout::FullFrame => {}
            },
            Content::MissingPlugin { type_name } => {
                let mut dial = Dial::new(canvas);
                dial.cross_out();
                dial.text("NO PLUG-IN", [0.0, 0.72], 0.13, Align::Centre, Colour::AMBER);
                dial.text(type_name, [0.0, -0.72], 0.1, Align::Centre, Colour::AMBER);
            }
        }
    }

    /// The position that the scenario gives, on a full-frame canvas whose top right is `corner`.
    fn position(&self, corner: DVec2) -> Option<DVec2> {
        let [right, down] = self.at?;
        Some(dvec2(2.0 * right - 1.0, 1.0 - 2.0 * down) * corner)
    }
}

/// The instruments of one channel.
pub(super) struct Panel {
    registry: Instruments,
    /// The directory in which the instruments have found their properties.
    directory: Arc<Directory>,
    instruments: Vec<Mounted>,
    /// The types that this build lacks and has warned of, so that it warns of each only once.
    missing_types: BTreeSet<String>,
}

impl Panel {
    pub(super) fn new(registry: &Instruments) -> Self {
        Self {
            registry: registry.clone(),
            directory: Arc::default(),
            instruments: Vec::new(),
            missing_types: BTreeSet::new(),
        }
    }

    /// Draws the instruments of the full frame first, then the lines, and then the squares.
    pub(super) fn draw(
        &mut self,
        canvas: &mut Canvas<'_>,
        scene: &Scene<'_>,
        readings: &Readings<'_>,
    ) {
        // A new run has a new directory too, so this also picks up a new scenario.
        if !Arc::ptr_eq(&self.directory, &scene.directory) {
            self.directory = scene.directory.clone();
            self.instruments = declared_instruments(scene.config)
                .iter()
                .map(|declared| self.mount(declared))
                .collect();
        }
        for mounted in self.with_layout(Layout::FullFrame) {
            mounted.draw(&mut canvas.within(DVec2::ZERO, 1.0), readings);
        }
        let lines_top = self.draw_lines(canvas, readings);
        self.draw_squares(canvas, readings, scene.config.kind, lines_top);
    }

    fn mount(&mut self, declared: &DeclaredInstrument<'_>) -> Mounted {
        let InstrumentConfig { ref type_name, at, size, .. } = declared.config;
        let Some(instrument_type) = self.registry.get(type_name) else {
            if self.missing_types.insert(type_name.clone()) {
                warn!(
                    "this build has no instrument of the type `{}`, so `{}` is not drawn; \
                     start this display with the command that has the plug-in",
                    type_name.escape_debug(),
                    declared.label.escape_debug()
                );
            }
            // Its layout is not known, so the size is taken only if it would suit a dial.
            let size = size.filter(|&size| size >= DEFAULT_SQUARE_SIZE);
            return Mounted {
                layout: Layout::Square,
                at,
                size,
                content: Content::MissingPlugin { type_name: type_name.clone() },
            };
        };
        let content = match make(instrument_type, declared, &self.directory) {
            Ok(instrument) => Content::Instrument(instrument),
            Err(_) => Content::Unavailable,
        };
        Mounted { layout: instrument_type.layout, at, size, content }
    }

    fn with_layout(&self, layout: Layout) -> impl DoubleEndedIterator<Item = &Mounted> {
        self.instruments.iter().filter(move |mounted| mounted.layout == layout)
    }

    /// Stacks the lines that have no position in the bottom left corner, with the last at the
    /// bottom. Gives the y of the top of that stack.
    fn draw_lines(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) -> f64 {
        let corner = canvas.frame_corner();
        let mut stack_top = BOTTOM_MARGIN - corner.y;
        for mounted in self.with_layout(Layout::Line).rev() {
            let height = mounted.size.unwrap_or(DEFAULT_LINE_SIZE) * (2.0 * corner.y);
            let left_end = match mounted.position(corner) {
                Some(position) => position,
                None => {
                    stack_top += LINE_SPACING * height;
                    dvec2(LEFT_MARGIN - corner.x, stack_top - LINE_SPACING / 2.0 * height)
                }
            };
            mounted.draw(&mut canvas.within(left_end, height), readings);
        }
        stack_top
    }

    /// Squares that have no position fill an instrument channel down to `lines_top`. Over a view
    /// they go along the bottom.
    fn draw_squares(
        &self,
        canvas: &mut Canvas<'_>,
        readings: &Readings<'_>,
        kind: ChannelKind,
        lines_top: f64,
    ) {
        let corner = canvas.frame_corner();
        let default_radius = DEFAULT_SQUARE_SIZE * corner.y;
        let unpositioned =
            self.with_layout(Layout::Square).filter(|mounted| mounted.at.is_none()).count();
        let grid = match kind {
            ChannelKind::Instruments => Grid::fill(
                unpositioned,
                dvec2(-corner.x, corner.y - TOP_MARGIN),
                dvec2(corner.x, lines_top),
            ),
            ChannelKind::Scene => Grid::bottom_row(unpositioned, default_radius, corner),
        };

        let mut free_centres = grid.centres.into_iter();
        for mounted in self.with_layout(Layout::Square) {
            let centre = match mounted.position(corner) {
                Some(position) => position,
                None => free_centres.next().unwrap_or_default(),
            };
            let radius = match mounted.size {
                Some(size) => size * corner.y,
                None if mounted.at.is_some() => default_radius,
                None => grid.radius,
            };
            mounted.draw(&mut canvas.within(centre, radius), readings);
        }
    }
}
