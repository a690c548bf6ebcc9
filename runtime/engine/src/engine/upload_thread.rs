//! The thread that joins and checks the snapshots which clients upload.

use std::io;
use std::sync::mpsc;

use crate::helper_thread::{HelperThread, ThreadSetup};
use crate::simulation::Simulation;
use crate::simulation::snapshot::upload::UploadWorker;

/// Until this has succeeded, the simulation does that work on the spot.
pub(super) fn start(simulation: &mut Simulation) -> io::Result<HelperThread> {
    let (sender, receiver) = mpsc::channel();
    let mut worker: Option<UploadWorker> = None;
    let setup = ThreadSetup { name: "snapshots", priority: 0, stack_kib: 256 };
    let thread = HelperThread::start(setup, move || {
        if worker.is_none() {
            worker = receiver.recv().ok();
        }
        if let Some(worker) = &mut worker {
            worker.serve();
        }
    })?;
    // The worker is handed over only now, so that it is not lost if no thread can be started.
    if let Some(worker) = simulation.move_upload_worker_to(thread.thread().clone()) {
        let _ = sender.send(worker);
    }
    Ok(thread)
}
