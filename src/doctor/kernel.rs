//! Reads the kernel's settings from `/proc` and `/sys`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ironbird_engine::parse_cpu_list;

/// A Raspberry Pi has no GRUB, and keeps its kernel's options in one of these files.
const PI_COMMAND_LINES: [&str; 2] = ["boot/firmware/cmdline.txt", "boot/cmdline.txt"];

pub(super) struct Kernel<'a> {
    /// The root of the file system. Tests give a folder that imitates another host.
    pub(super) root: &'a Path,
}

impl Kernel<'_> {
    /// Returns the trimmed text of a file, which is empty if the file cannot be read.
    pub(super) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_default().trim().into()
    }

    /// Returns what follows `name` on the first line of a file that starts with that name.
    pub(super) fn field(&self, path: &str, name: &str) -> String {
        let text = self.read(path);
        let rest = text.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        rest.trim_start_matches([' ', '\t', ':']).into()
    }

    /// Returns the names of the entries in a folder.
    pub(super) fn list(&self, folder: &str) -> BTreeSet<String> {
        let Ok(entries) = fs::read_dir(self.root.join(folder)) else { return BTreeSet::new() };
        entries.flatten().map(|entry| entry.file_name().to_string_lossy().into()).collect()
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub(super) fn release(&self) -> String {
        self.read("proc/sys/kernel/osrelease")
    }

    pub(super) fn online_cpus(&self) -> Vec<usize> {
        let listed = parse_cpu_list(&self.read("sys/devices/system/cpu/online"));
        if !listed.is_empty() {
            return listed;
        }
        let cpu_info = self.read("proc/cpuinfo");
        let count = cpu_info.lines().filter(|line| line.starts_with("processor")).count();
        (0..count).collect()
    }

    /// Returns the command that adds `options` to the kernel's command line. GRUB's file for them is
    /// named after `topic`.
    pub(super) fn boot_option_command(&self, topic: &str, options: &str) -> String {
        match PI_COMMAND_LINES.into_iter().find(|file| self.has(file)) {
            Some(file) => format!("sudo sed -i '1 s/$/ {options}/' /{file}"),
            None => format!(
                "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {options}\"' | sudo tee /etc/default/grub.d/ironbird-{topic}.cfg && sudo update-grub"
            ),
        }
    }
}

/// Makes the root folder of a host with eight processors. Each of `files` is a path and its text.
#[cfg(test)]
pub(super) fn host_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    let usual_files = [
        ("sys/devices/system/cpu/online", "0-7\n"),
        ("proc/sys/kernel/sched_rt_period_us", "1000000"),
    ];
    for (path, text) in files.iter().chain(&usual_files) {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}
