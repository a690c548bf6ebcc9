//! Takes the place of the package `webpki-roots`, through the workspace's `[patch]`.
//!
//! Zenoh adds that package's authorities to the one that it is given, and has no setting against
//! it. Whoever held a public certificate for the backend's name could then pass for the backend.

#![no_std]

/// The list is empty, so that a cluster trusts only the authority that it is given.
pub const TLS_SERVER_ROOTS: &[rustls_pki_types::TrustAnchor<'static>] = &[];
