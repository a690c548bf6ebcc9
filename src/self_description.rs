//! What the command says of itself to editors, shells and `man`.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Arguments;
use crate::failure::{Failure, print};
use crate::scenario::schema;

pub(crate) fn schema(types: bool) -> Result<(), Failure> {
    print(format!("{:#}", if types { schema::of_type() } else { schema::of_scenario() }))
}

pub(crate) fn completions(shell: Shell) -> Result<(), Failure> {
    // Into memory, since it panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "ironbird", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}

pub(crate) fn manual_pages(folder: &Path) -> Result<(), Failure> {
    clap_mangen::generate_to(Arguments::command(), folder)
        .map_err(|why| Failure::failed(format!("cannot write in {}: {why}", folder.display())))
}
