//! Generates the pages of `docs/reference` from the command itself, and checks that the committed
//! pages are up to date.
//!
//! With `IRONBIRD_REGENERATE=1`, the tests write the pages instead.

mod commands;
mod keys;
mod messages;
mod page;
mod properties;

#[test]
fn page_of_commands_is_up_to_date() {
    commands::generate().check_or_regenerate("commands.md");
}

#[test]
fn page_of_keys_is_up_to_date() {
    keys::generate().check_or_regenerate("keys.md");
}

#[test]
fn page_of_properties_is_up_to_date() {
    properties::generate().check_or_regenerate("properties.md");
}

#[test]
fn page_of_messages_is_up_to_date() {
    messages::generate().check_or_regenerate("messages.md");
}
