//! Carries Zenoh's `tls/` endpoints, in place of Zenoh's own link. On the wire the two are the same.
//!
//! Zenoh 1.10's link has two faults, and no setting against either:
//! - It reads one TLS connection on one thread while it writes it on another, with no lock. That is
//!   undefined behaviour. A cluster sends in both directions at once, so its connections break every
//!   few seconds. See <https://github.com/eclipse-zenoh/zenoh/issues/2557>.
//! - It trusts the web's authorities besides the one that it is given. Whoever held a public
//!   certificate for the backend's name could then pass for the backend.
//!
//! The package in `patch/` hands this crate to Zenoh. Both can go once Zenoh has mended those faults.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

mod credentials;
mod link;
mod locator;
mod manager;
mod settings;

pub use credentials::Credentials;
pub use locator::{LocatorProperties, PROTOCOL, server_name};
pub use manager::LinkManager;
pub use settings::SettingsReader;
