//! The commands by which Ironbird describes itself to editors, shells and `man`.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Arguments;
use crate::failure::Failure;
use crate::scenario::schema;
use crate::terminal::print;

pub(crate) fn scenario_schema() -> Result<(), Failure> {
    print(format!("{:#}", schema::of_scenario()))
}

pub(crate) fn type_schema() -> Result<(), Failure> {
    print(format!("{:#}", schema::of_type()))
}

pub(crate) fn completions(shell: Shell) -> Result<(), Failure> {
    // The script goes to memory first, because `generate` panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "ironbird", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}

pub(crate) fn manual_pages(folder: &Path) -> Result<(), Failure> {
    clap_mangen::generate_to(Arguments::command(), folder)
        .map_err(|error| Failure::failed(format!("cannot write in {}: {error}", folder.display())))
}
