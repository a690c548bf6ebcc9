//! The operating-system module: what the loop asks of the kernel. Each call acts on the calling
//! thread. `libc` is used only for the calls that rustix lacks or does not make safe.

use std::io;
use std::num::NonZeroU64;
use std::ops::Range;

use rustix::thread::{
    CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity, set_current_timer_slack,
};
use rustix::time::{ClockId, clock_gettime};

/// The highest processor number that an affinity mask can hold.
pub(crate) const MAX_CPU: usize = CpuSet::MAX_CPU - 1;
/// How much of the stack frames are taken to use.
const LOCKED_STACK_BYTES: usize = 64 << 10;

fn check_errno(result: libc::c_int) -> io::Result<()> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn set_scheduler(policy: libc::c_int, priority: libc::c_int) -> io::Result<()> {
    let parameters = libc::sched_param { sched_priority: priority };
    // SAFETY: `parameters` outlives the call, which only reads it.
    check_errno(unsafe { libc::sched_setscheduler(0, policy, &parameters) })
}

/// Gives the thread a real-time priority under `SCHED_FIFO`.
pub(crate) fn set_fifo_priority(priority: u8) -> io::Result<()> {
    set_scheduler(libc::SCHED_FIFO, priority.into())
}

/// Lets the thread run only when nothing else would.
pub(crate) fn set_idle_priority() -> io::Result<()> {
    set_scheduler(libc::SCHED_IDLE, 0)
}

/// Makes the thread an ordinary one, with no real-time priority.
pub(crate) fn drop_realtime_priority() {
    // A thread is always allowed to lower its own priority.
    let _ = set_scheduler(libc::SCHED_OTHER, 0);
}

/// Lowers a real-time thread's priority by one. A thread that has none left becomes ordinary.
pub(crate) fn lower_priority_by_one() {
    let mut parameters = libc::sched_param { sched_priority: 0 };
    // SAFETY: `parameters` is a valid place for the result, and outlives the call.
    unsafe { libc::sched_getparam(0, &mut parameters) };
    if parameters.sched_priority > 1 {
        // A thread is always allowed to lower its own priority.
        let _ = set_scheduler(libc::SCHED_FIFO, parameters.sched_priority - 1);
    } else {
        drop_realtime_priority();
    }
}

/// Asks for punctual timers. An ordinary thread's may be 50 µs late on purpose, to save power.
pub(crate) fn remove_timer_slack() {
    // The kernel accepts any slack, so this cannot fail.
    let _ = set_current_timer_slack(Some(NonZeroU64::MIN));
}

/// The processors in the thread's affinity mask.
pub(crate) fn allowed_cpus() -> io::Result<Vec<usize>> {
    let mask = sched_getaffinity(None)?;
    Ok((0..=MAX_CPU).filter(|&cpu| mask.is_set(cpu)).collect())
}

/// Confines the thread to one processor.
pub(crate) fn pin_to_cpu(cpu: usize) -> io::Result<()> {
    let mut mask = CpuSet::new();
    mask.set(cpu.min(MAX_CPU));
    Ok(sched_setaffinity(None, &mask)?)
}

/// The processor that the thread is on. This makes no system call.
pub(crate) fn current_cpu() -> usize {
    sched_getcpu()
}

/// Whether a control group gives the process less time than its processors have.
pub(crate) fn has_processor_quota() -> bool {
    let usable = std::thread::available_parallelism().map_or(0, usize::from);
    allowed_cpus().is_ok_and(|cpus| usable < cpus.len())
}

/// Locks and faults in the private memory that is mapped now. The bus locks its own.
///
/// `mlockall` would count all of a sparse bus against the limit. With `MCL_FUTURE`, any thread's later
/// allocation could also fail at that limit.
pub(crate) fn lock_private_memory() -> io::Result<()> {
    let read_mappings = || {
        std::fs::read("/proc/self/maps").map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    for line in read_mappings()?.lines() {
        let Some(mapping) = private_mapping(line) else { continue };
        // SAFETY: locking changes no memory's contents, and the kernel checks the range.
        let result =
            unsafe { libc::mlock(std::ptr::without_provenance(mapping.start), mapping.len()) };
        // Another thread may have unmapped it meanwhile.
        if let Err(error) = check_errno(result)
            && read_mappings()?.contains(line)
        {
            return Err(error);
        }
    }
    Ok(())
}

/// The addresses in a line of `/proc/self/maps`, such as `7f00-7f80 rw-p …`, if they are private and
/// can be read.
fn private_mapping(line: &str) -> Option<Range<usize>> {
    let mut fields = line.split(' ');
    let (start, end) = fields.next()?.split_once('-')?;
    let permissions = fields.next()?;
    if !permissions.starts_with('r') || !permissions.ends_with('p') {
        return None;
    }
    Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
}

/// Locks the stack that frames will use. That and a small bus fit the usual limit of 8 MiB.
pub(crate) fn lock_stack() -> io::Result<()> {
    let stack = std::hint::black_box([0_u8; LOCKED_STACK_BYTES]);
    // SAFETY: locking changes no memory's contents, and the range is mapped.
    check_errno(unsafe { libc::mlock(stack.as_ptr().cast(), stack.len()) })
}

/// Locks memory that has been allocated during the run, if the limit allows that.
pub(crate) fn try_to_lock<T>(values: &[T]) {
    // SAFETY: locking changes no memory's contents, and the range is that of a live slice.
    unsafe { libc::mlock(values.as_ptr().cast(), size_of_val(values)) };
}

/// What the kernel has counted for a thread.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ThreadUsage {
    /// The time spent on a processor. A guest kernel that is told how much time its host took
    /// leaves that time out.
    pub(crate) running_ns: u64,
    pub(crate) minor_faults: u32,
    /// The page faults that had to wait for a disk.
    pub(crate) major_faults: u32,
    /// How often the thread gave up its processor.
    pub(crate) waits: u32,
    /// How often the thread's processor was taken from it.
    pub(crate) preemptions: u32,
}

impl ThreadUsage {
    /// The counts since the calling thread started.
    pub(crate) fn so_far() -> Self {
        // SAFETY: `rusage` is plain data, for which all zeros is a value, and it is a valid place
        // for the result.
        let usage = unsafe {
            let mut usage = std::mem::zeroed::<libc::rusage>();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            usage
        };
        // The times in `rusage` are only as of the scheduler's last tick.
        let time = clock_gettime(ClockId::ThreadCPUTime);
        Self {
            running_ns: time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64,
            minor_faults: usage.ru_minflt as u32,
            major_faults: usage.ru_majflt as u32,
            waits: usage.ru_nvcsw as u32,
            preemptions: usage.ru_nivcsw as u32,
        }
    }

    /// What has been counted between `earlier` and this reading.
    pub(crate) fn since(self, earlier: Self) -> Self {
        Self {
            running_ns: self.running_ns.saturating_sub(earlier.running_ns),
            minor_faults: self.minor_faults.wrapping_sub(earlier.minor_faults),
            major_faults: self.major_faults.wrapping_sub(earlier.major_faults),
            waits: self.waits.wrapping_sub(earlier.waits),
            preemptions: self.preemptions.wrapping_sub(earlier.preemptions),
        }
    }
}
