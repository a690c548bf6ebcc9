//! The page of messages, which is made from their declarations.

use ironbird::world::message::{MessageType, Outcome, builtin_types, is_announcement};

use super::page::{Page, link, sentence};

const INTRODUCTION: &str = "
This page lists every built-in message with its fields, and every [refusal](#refusals).
[Messages](../messages.md) shows how to send and receive them.
`ironbird send` prints the same list for a running simulation, with the messages of its plug-ins.

- A field that is marked as optional may be left out.
- A field of the type `entity` takes an entity's name on the command line, in C and in Python. On the wire it is the entity's id.
- The end of a field's name is its [unit](../reference.md#units).";

pub(super) fn generate() -> Page {
    let mut types = builtin_types();
    types.sort_by(|one, other| one.name.cmp(&other.name));
    let mut page = Page::new("Built-in messages", INTRODUCTION);
    let links: Vec<_> =
        types.iter().map(|message| link(&format!("`{}`", message.name), &message.name)).collect();
    page.paragraph(&links.join(", "));
    for message in &types {
        add_message(&mut page, message);
    }
    add_refusals(&mut page);
    page
}

fn add_message(page: &mut Page, message: &MessageType) {
    page.heading(2, &format!("`{}`", message.name));
    let mut meaning = sentence(&message.name, &message.doc);
    if is_announcement(&message.name) {
        meaning += " Only the loop may send this message.";
    }
    page.paragraph(&meaning);

    let mut rows = Vec::new();
    for field in &message.fields {
        let meaning = sentence(&format!("{} of {}", field.name, message.name), &field.doc);
        rows.push([format!("`{}`", field.name), field.kind.to_string(), meaning]);
    }
    page.table(["field", "type", "meaning"], &rows);
}

fn add_refusals(page: &mut Page) {
    page.heading(2, "Refusals");
    page.paragraph(
        "A message that is not carried out has one of these [outcomes](../messages.md#outcomes).",
    );
    let mut rows = Vec::new();
    for outcome in Outcome::ALL {
        if let Some(reason) = outcome.refusal() {
            rows.push([format!("`{}`", outcome.name()), reason.into()]);
        }
    }
    rows.sort();
    page.table(["outcome", "what the sender is told"], &rows);
}
