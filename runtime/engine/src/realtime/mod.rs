//! Asks the kernel for real-time treatment, and says what was refused.

pub(crate) mod keep_awake;
pub(crate) mod processors;

use std::path::Path;
use std::{io, thread};

use ironbird_bus::Backend;
use ironbird_flight::swarm::VectorWidth;
use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::os;

/// The scenario's `[realtime]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RealtimeConfig {
    /// The loop's `SCHED_FIFO` priority. 0 asks for no real-time priority.
    pub priority: u8,
    /// The `SCHED_FIFO` priority of the threads that read joysticks and serial boards. The default
    /// is half the loop's priority.
    pub device_priority: Option<u8>,
    /// The `SCHED_FIFO` priority of the threads that serve mirrors. 0 asks for no real-time
    /// priority.
    pub cluster_priority: u8,
    /// The processor to which the loop is pinned. By default a loop that has real-time priority
    /// takes the last processor of the fastest kind.
    pub cpu: Option<usize>,
    /// How long before each deadline the loop stops sleeping and starts to spin, up to half a
    /// period. With 0 it only sleeps. By default the time adapts to the host.
    pub spin_us: Option<u32>,
    /// Whether the loop's processor is kept from halting between frames. This costs power, and
    /// helps on virtual machines. By default the loop does so once its wake-ups have been late.
    pub keep_awake: Option<bool>,
    /// The width of the widest vector instructions with which swarms are stepped: 128, 256 or 512.
    /// 0 steps one drone at a time.
    pub vector_bits: u16,
}

impl Default for RealtimeConfig {
    fn default() -> Self {
        Self {
            priority: 80,
            device_priority: None,
            cluster_priority: 0,
            cpu: None,
            spin_us: None,
            keep_awake: None,
            vector_bits: 512,
        }
    }
}

/// What the kernel gave the loop's thread.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Grants {
    /// The loop's `SCHED_FIFO` priority.
    pub fifo_priority: Option<u8>,
    /// The processor that the loop is pinned to.
    pub cpu: Option<usize>,
    /// Whether the whole process is locked in memory.
    pub memory_locked: bool,
    /// One sentence for each thing that was refused, with the way to allow it.
    pub refusals: Vec<String>,
    /// Whether the loop's processor has been kept from halting. That is known only from its frames.
    pub kept_awake: bool,
}

/// Gives the calling thread, and those that it starts, a `SCHED_FIFO` priority, so that displays
/// and other programs cannot delay them. A priority of 0 asks for nothing.
pub fn set_thread_priority(priority: u8) -> io::Result<()> {
    if priority > 0 { os::set_fifo_priority(priority) } else { Ok(()) }
}

fn how_to_allow(limit: &str) -> String {
    format!(
        "To allow it, run `echo \"$USER - {limit}\" | sudo tee -a \
         /etc/security/limits.d/ironbird.conf` and log in again."
    )
}

fn lock_memory(backend: &Backend, grants: &mut Grants) {
    let is_bus_locked = backend.is_memory_locked();
    let result = os::lock_stack().and_then(|()| os::lock_private_memory());
    let error = match result {
        Ok(()) if is_bus_locked => {
            grants.memory_locked = true;
            return;
        }
        Ok(()) => io::ErrorKind::OutOfMemory.into(),
        Err(error) => error,
    };
    let locked = if is_bus_locked { "only the bus is" } else { "not even the bus is" };
    let remedy = how_to_allow("memlock unlimited");
    grants
        .refusals
        .push(format!("locking memory was refused ({error}): {locked} locked. {remedy}"));
}

impl RealtimeConfig {
    /// Refuses values that no kernel takes.
    pub fn check(&self) -> Result<(), KeyError> {
        require("priority", self.priority, 0..=99)?;
        let below_loop = 0..=self.priority.saturating_sub(1);
        require("device_priority", self.device_priority.unwrap_or(0), below_loop.clone())?;
        require("cluster_priority", self.cluster_priority, below_loop)?;
        require("cpu", self.cpu.unwrap_or(0), 0..=os::MAX_CPU)?;
        if !VectorWidth::ALL_BITS.contains(&self.vector_bits) {
            return Err(KeyError::at("vector_bits", "`vector_bits` must be 0, 128, 256 or 512"));
        }
        require("spin_us", self.spin_us.unwrap_or(0), 0..=50_000)
    }

    /// Whether the kernel would give the loop its priority. A short-lived thread tries it.
    pub fn may_have_priority(&self) -> bool {
        let priority = self.priority;
        thread::spawn(move || os::set_fifo_priority(priority).is_ok()).join().unwrap_or(false)
    }

    /// The priority of the threads that read joysticks and serial boards.
    pub fn device_priority(&self) -> u8 {
        self.device_priority.unwrap_or(self.priority / 2)
    }

    /// The priority of the rate groups' threads, which is below the loop's and the devices'.
    pub(crate) fn rate_group_priority(&self) -> u8 {
        self.priority / 4
    }

    /// Pins the calling thread, and returns its processor.
    fn pin_thread(&self) -> io::Result<usize> {
        let cpu = match self.cpu {
            Some(cpu) => cpu,
            None => processors::default_cpu(Path::new("/"), &os::allowed_cpus()?).unwrap_or(0),
        };
        os::pin_to_cpu(cpu)?;
        Ok(cpu)
    }

    /// Asks for all that this section wants, for the calling thread.
    pub(crate) fn request(&self, backend: &Backend) -> Grants {
        let mut grants = Grants::default();
        os::remove_timer_slack();
        // Memory comes first: faulting it all in is slow, and should not be done at real-time priority.
        lock_memory(backend, &mut grants);
        if self.priority > 0 {
            match os::set_fifo_priority(self.priority) {
                Ok(()) => grants.fifo_priority = Some(self.priority),
                Err(error) => grants.refusals.push(format!(
                    "real-time priority was refused ({error}): other programs can delay the loop. {}",
                    how_to_allow(&format!("rtprio {}", self.priority))
                )),
            }
        }
        // Without priority, a pinned loop would queue behind others while another processor idles.
        if grants.fifo_priority.is_some() || self.cpu.is_some() || self.keep_awake == Some(true) {
            match self.pin_thread() {
                Ok(cpu) => grants.cpu = Some(cpu),
                Err(error) => grants.refusals.push(format!(
                    "pinning the loop to a processor was refused ({error}). Set `realtime.cpu` to \
                     one that `taskset -cp $$` lists."
                )),
            }
        }
        grants
    }
}
