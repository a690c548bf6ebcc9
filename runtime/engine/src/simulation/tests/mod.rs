//! Tests of the whole simulation, which a [`harness::Harness`] drives with no bus.

mod agreement;
mod autopilot;
mod circuit;
mod components;
mod controls;
mod damage;
mod entities;
mod environment;
mod external_models;
mod flight;
mod ground;
mod harness;
mod late_terrain;
mod offline;
mod performance;
mod recorded_properties;
mod remote_entities;
mod sensors;
mod snapshots;
mod systems;
