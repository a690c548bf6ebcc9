//! What the commands need of their own process: signals, threads, and the identity of the build.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use crate::failure::Failure;

static WAS_SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Returns a flag that is set when the user ends the command, as with Ctrl-C.
pub(crate) fn stop_on_signals() -> Result<Arc<AtomicBool>, Failure> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        for flag in [&stop, &WAS_SIGNALLED] {
            signal_hook::flag::register(signal, Arc::clone(flag)).map_err(Failure::failed)?;
        }
    }
    Ok(stop)
}

/// Returns whether a signal has come since [`stop_on_signals`]. A run also sets that function's flag
/// itself, so the flag cannot tell.
pub(crate) fn was_signalled() -> bool {
    WAS_SIGNALLED.load(Relaxed)
}

/// Makes a write past the limit on the size of files fail as on a full disk. By default the kernel
/// would end the process.
pub(crate) fn survive_file_size_limit() -> Result<(), Failure> {
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map_err(Failure::failed)?;
    Ok(())
}

/// Explains why a thread could not be started.
pub(crate) fn spawn_failure(error: io::Error) -> Failure {
    Failure::failed(format!(
        "cannot start a thread: {error}; raise the limit on tasks (ulimit -u, TasksMax) or on memory"
    ))
}

/// Returns whether there is an X display on which a window could open.
pub(crate) fn has_screen() -> bool {
    std::env::var_os("DISPLAY").is_some_and(|name| !name.is_empty())
}

/// Returns this process's proportional set size, to a tenth of a mebibyte.
pub(crate) fn memory_mib() -> Option<f64> {
    let rollup = fs::read_to_string("/proc/self/smaps_rollup").ok()?;
    let field = rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.strip_suffix("kB"))?;
    let kib: f64 = field.trim().parse().ok()?;
    Some((kib / 1024.0 * 10.0).round() / 10.0)
}

/// Returns the version, and a checksum of the running program. Recordings name their build by this.
pub(crate) fn build_id() -> String {
    static CHECKSUM: LazyLock<u32> = LazyLock::new(|| program_checksum().unwrap_or(0));
    format!("{}+{:08x}", env!("CARGO_PKG_VERSION"), *CHECKSUM)
}

fn program_checksum() -> io::Result<u32> {
    let mut program = BufReader::new(File::open("/proc/self/exe")?);
    let mut hasher = crc32fast::Hasher::new();
    loop {
        let bytes = program.fill_buf()?;
        if bytes.is_empty() {
            return Ok(hasher.finalize());
        }
        hasher.update(bytes);
        let length = bytes.len();
        program.consume(length);
    }
}
