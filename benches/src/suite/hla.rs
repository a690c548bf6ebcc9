//! Measures a federation of 1,000 entities on OpenRTI, beside a bare federate that only counts the same
//! updates. `IRONBIRD_RTI` names OpenRTI's folder, and `IRONBIRD_REFERENCE_DATA` has the FOM.

use std::io::BufRead;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::harness::command::{attach, ironbird, run_to_end};
use crate::harness::process::Process;
use crate::harness::report::ReportingRun;
use crate::harness::statistics::{median_of, sum_of};
use crate::harness::table::{Targets, print_header};

const ROUNDS: usize = 5;
const BARE_FEDERATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/bare_federate.cpp");
const MODULES: [&str; 4] = ["Foundation", "Enumerations", "Base", "Physical"];
const SERVER_START: Duration = Duration::from_millis(300);
/// The last updates have this long to arrive.
const DRAIN_TIME: Duration = Duration::from_millis(300);

struct Setting {
    rti: PathBuf,
    modules: Vec<PathBuf>,
    bare_federate: PathBuf,
}

struct Round {
    lost_count: f64,
    missed_budget: bool,
}

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    let (Some(rti), Some(data)) =
        (std::env::var_os("IRONBIRD_RTI"), std::env::var_os("IRONBIRD_REFERENCE_DATA"))
    else {
        println!(
            "This is not measured, because it needs IRONBIRD_RTI and IRONBIRD_REFERENCE_DATA."
        );
        return Ok(());
    };
    let folder = tempfile::tempdir()?;
    let module_path = |name| Path::new(&data).join(format!("hla/rpr2/RPR-{name}_v2.0.xml"));
    let setting = Setting {
        rti: rti.into(),
        modules: MODULES.map(module_path).into(),
        bare_federate: folder.path().join("bare_federate"),
    };
    setting.compile_bare_federate()?;

    print_header(
        "round | entities | updates | lost | lost by the bare federate | work p50 | p99 | wake p99 | deadlines missed | budget",
    );
    let mut rounds = Vec::new();
    for round in 1..=ROUNDS {
        rounds.push(setting.measure(round)?);
    }
    targets.at_most("updates lost in all rounds", sum_of(&rounds, |round| round.lost_count), 0.0);
    let missed_budget = median_of(&rounds, |round| round.missed_budget.into());
    targets.at_most("whether the median round missed the budget", missed_budget, 0.0);
    Ok(())
}

/// Reads the next line that a bare federate prints.
fn next_line(output: &mut impl BufRead) -> Result<String> {
    Ok(output.lines().next().context("the bare federate has ended")??)
}

impl Setting {
    fn compile_bare_federate(&self) -> Result<()> {
        let mut compiler = Command::new("c++");
        compiler.args(["-std=c++14", "-O2", "-w", BARE_FEDERATE, "-lrti1516e", "-lfedtime1516e"]);
        compiler.arg("-I").arg(self.rti.join("include/rti1516e"));
        compiler.arg("-L").arg(self.rti.join("lib")).arg("-o").arg(&self.bare_federate);
        run_to_end(compiler.env("LD_LIBRARY_PATH", self.rti.join("lib")))?;
        Ok(())
    }

    fn with_libraries(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env("LD_LIBRARY_PATH", self.rti.join("lib"));
        command
    }

    fn start_run(&self, address: &str) -> Result<ReportingRun> {
        let hla = format!(
            "hla={{ rti = {:?}, address = '{address}', federation = 'bench', fom = {:?} }}",
            self.rti, self.modules
        );
        let mut command = ironbird()?;
        command.args(["run", "--headless", "--duration", "60", "--set", &hla]);
        ReportingRun::start(command.args(["--set", "realtime.keep_awake=true"]))
    }

    /// Has a bare federate send to a run and to another bare federate, and prints a row of the table.
    fn measure(&self, round: usize) -> Result<Round> {
        let socket_address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        let mut server = self.with_libraries(&self.rti.join("bin/rtinode"));
        let _server = Process::start(server.args(["-i", &socket_address]))?;
        sleep(SERVER_START);
        let address = format!("rti://{socket_address}");
        let backend = self.start_run(&address)?;
        let mut client = attach()?;
        // The run has created the federation before its first frame.
        client.wait(Duration::from_secs(5));
        let centre_ecef_m = client.frame()?.entities[0].position();
        drop(client);

        let bare_federate = || self.with_libraries(&self.bare_federate);
        let mut counter = Process::start_piped(bare_federate().arg(&address))?;
        let mut counter_output = counter.take_stdout()?;
        next_line(&mut counter_output)?;
        let centre = centre_ecef_m.to_array().map(|coordinate| coordinate.to_string());
        let mut sender = Process::start_piped(bare_federate().arg(&address).args(centre))?;
        let sent_count: f64 = next_line(&mut sender.take_stdout()?)?.parse()?;
        sleep(DRAIN_TIME);
        let remote_count = attach()?.frame()?.entities.len() - 1;
        let report = backend.stop()?;
        let bare_count: f64 = next_line(&mut counter_output)?.parse()?;

        let lost_count = sent_count - report.number_or_zero("/counts/hla.accepted");
        println!(
            "| {round} | {remote_count} | {sent_count} | {lost_count} | {} | {:.0} | {:.0} | {:.1} | {} | {} |",
            sent_count - bare_count,
            report.number("/latency_us/work/p50")?,
            report.number("/latency_us/work/p99")?,
            report.number("/latency_us/wake/p99")?,
            report.number_or_zero("/missed"),
            report.budget_word(),
        );
        Ok(Round { lost_count, missed_budget: !report.held_budget() })
    }
}
