//! The page of commands, which holds what each one's `--help` prints.

use super::page::{Page, link};
use crate::support::Rig;

const INTRODUCTION: &str = "
This page holds what `ironbird --help` prints, and what each command prints for `--help`.
[Conventions](../reference.md#commands) has the rules that all commands share.";

pub(super) fn generate() -> Page {
    let rig = Rig::new();
    let mut page = Page::new("Commands", INTRODUCTION);
    let help = help_of(&rig, "ironbird");
    let links: Vec<_> = subcommands(&help)
        .map(|name| link(&format!("`{name}`"), &format!("ironbird {name}")))
        .collect();
    page.paragraph(&links.join(", "));
    add_command(&mut page, &rig, "ironbird");
    page
}

fn add_command(page: &mut Page, rig: &Rig, command: &str) {
    let help = help_of(rig, command);
    page.heading(2, &format!("`{command}`"));
    page.paragraph(&format!("```text\n{help}\n```"));
    for name in subcommands(&help) {
        add_command(page, rig, &format!("{command} {name}"));
    }
}

/// The help is wrapped to the terminal, so the command is given none.
fn help_of(rig: &Rig, command: &str) -> String {
    let arguments = command.trim_start_matches("ironbird");
    let ended = rig.shell(&format!("COLUMNS=100 \"$0\" {arguments} --help </dev/null"));
    ended.assert_status(0);
    let lines: Vec<_> = ended.stdout.trim_end().lines().map(str::trim_end).collect();
    lines.join("\n")
}

/// Returns the names that a help lists under `Commands:`. A wrapped line is indented further.
fn subcommands(help: &str) -> impl Iterator<Item = &str> {
    let list = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    list.take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !name.is_empty() && *name != "help")
}
