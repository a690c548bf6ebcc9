//! Whole-product tests: each drives the real `ironbird` command, on a bus of its own.
//!
//! A test that needs something of its host is `#[ignore]`d, and its name ends with that need.
//! `scripts/test` lists those endings, and runs the tests whose needs the host meets.

mod bind;
mod channels;
mod check;
mod cluster;
mod cluster_on_demand;
mod cockpit;
mod covered_windows;
mod dis;
mod display;
mod display_commands;
mod elevation;
mod examples;
mod firmware;
mod flightgear;
mod formations;
mod geometry;
mod host;
mod instruments;
mod joystick;
mod lifecycle;
mod messages;
mod mirrors;
mod misses;
mod mobiflight;
mod models;
mod namespaces;
mod nasa;
mod nodes;
mod packaging;
mod properties;
mod qualify;
mod recognition;
mod recording;
mod replay;
mod report;
mod saved_files;
mod scenario;
mod scenery;
mod screen_saver;
mod serial;
mod shows;
mod sketch;
mod station;
mod support;
mod swarms;
mod top;
mod types;
