//! Takes the place of Zenoh's package of this name, through `[patch.crates-io]`. The crate
//! `ironbird-tls` says why.

pub use ironbird_tls::{
    LinkManager as LinkManagerUnicastTls, LocatorProperties as TlsLocatorInspector,
    PROTOCOL as TLS_LOCATOR_PREFIX, SettingsReader as TlsConfigurator,
};
