//! Stands in for the HLA bridge, so that a test can play the RTI's part without an RTI.
//!
//! The rig gets the folder of an RTI with nothing in its files, and a "compiler" whose output relays
//! the run's packets to the test. `io/src/hla/bridge/wire.rs` describes the packets.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};

use super::rig::Rig;
use super::wait::{TIMEOUT, wait_for};

const SOCKET: &str = "bridge.socket";
/// The compiler adds a line to this file each time that it is run.
pub(crate) const COMPILER_LOG: &str = "compiled.log";
const COMPILER: &str = "#!/bin/bash\necho >> compiled.log\ncp relay \"${@: -1}\"\n";
const RELAY: &str = "#!/bin/sh\nexec socat FD:0 UNIX-CONNECT:bridge.socket\n";
const MODULE: &str = "<objectModel xmlns='http://standards.ieee.org/IEEE1516-2010'/>";

/// The keys with which a scenario in the rig's folder uses the stand-in.
pub(crate) const HLA_KEYS: &str = "hla.rti = 'rti'\nhla.address = 'rti://127.0.0.1:9'\n\
    hla.federation = 'drill'\nhla.fom = ['module.xml']\n";
pub(crate) const ENTITY_CLASS: &str = "HLAobjectRoot.BaseEntity.PhysicalEntity";

/// Where the bridges of a rig's runs arrive.
pub(crate) struct BridgeListener(UnixListener);

impl BridgeListener {
    pub(crate) fn install(rig: &mut Rig) -> Self {
        rig.write("rti/include/RTI/RTIambassadorFactory.h", "rti1516e");
        rig.write("rti/lib/librti1516e.so", "");
        rig.write("module.xml", MODULE);
        for (name, script) in [("compiler", COMPILER), ("relay", RELAY)] {
            // A file that this process has open for writing cannot be run by another test's child.
            rig.write("script", script);
            rig.output_of("cp", &["script", name]);
            fs::set_permissions(rig.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        rig.environment.push(("CXX", rig.path("compiler").display().to_string()));
        rig.environment.push(("XDG_CACHE_HOME", rig.path("cache").display().to_string()));
        let listener = UnixListener::bind(rig.path(SOCKET)).unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    /// Waits for the next bridge to be started.
    pub(crate) fn accept(&self) -> Bridge {
        let (socket, _) = wait_for("a bridge", || self.0.accept().ok());
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        Bridge(socket)
    }

    /// Waits for the next bridge, and lets it join.
    pub(crate) fn admit(&self) -> Bridge {
        let mut bridge = self.accept();
        bridge.expect("end_declarations");
        bridge.tell(&["joined", "0"]);
        bridge.tell(&["declared"]);
        bridge
    }
}

/// One of the run's commands. Its first field is its verb.
#[derive(Debug)]
pub(crate) struct Command(Vec<Vec<u8>>);

impl Command {
    pub(crate) fn text(&self, index: usize) -> &str {
        str::from_utf8(&self.0[index]).unwrap()
    }

    /// The value of an attribute or a parameter, which is the field after its name.
    pub(crate) fn value(&self, name: &str) -> Option<&[u8]> {
        let index = self.0.iter().position(|field| field == name.as_bytes())?;
        Some(&self.0[index + 1])
    }
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

fn read_field(stream: &mut impl Read) -> Option<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length).ok()?;
    let mut field = vec![0; u32::from_le_bytes(length) as usize];
    stream.read_exact(&mut field).ok()?;
    Some(field)
}

/// The bridge's end of its socket. Dropping it is what a crash of the bridge does.
pub(crate) struct Bridge(UnixStream);

impl Bridge {
    /// Gives the next command, or `None` once the run has closed the socket.
    pub(crate) fn next_command(&mut self) -> Option<Command> {
        let packet = read_field(&mut self.0)?;
        let mut rest = &packet[..];
        self.tell(&["alive"]);
        Some(Command(std::iter::from_fn(|| read_field(&mut rest)).collect()))
    }

    /// Waits for the next command that is wanted, and discards those that come before it.
    #[track_caller]
    pub(crate) fn expect_where(&mut self, is_wanted: impl Fn(&Command) -> bool) -> Command {
        let began = std::time::Instant::now();
        loop {
            let command = self.next_command().expect("the command never came");
            if is_wanted(&command) {
                return command;
            }
            assert!(began.elapsed() < TIMEOUT, "the command never came");
        }
    }

    #[track_caller]
    pub(crate) fn expect(&mut self, verb: &str) -> Command {
        self.expect_where(|command| command.text(0) == verb)
    }

    /// Throws away the commands that have come, and does not wait for more.
    pub(crate) fn discard_commands(&mut self) {
        self.0.set_nonblocking(true).unwrap();
        // This ends with an error as soon as there is nothing to read.
        let _ = std::io::copy(&mut self.0, &mut std::io::sink());
        self.0.set_nonblocking(false).unwrap();
        self.tell(&["alive"]);
    }

    pub(crate) fn tell(&mut self, fields: &[&str]) {
        self.tell_with_values(fields, &[]);
    }

    /// A run that has closed its socket is not told.
    pub(crate) fn tell_with_values(&mut self, fields: &[&str], values: &[(&str, &[u8])]) {
        let mut packet: Vec<_> =
            fields.iter().flat_map(|text| with_length(text.as_bytes())).collect();
        for (name, value) in values {
            packet.extend(with_length(name.as_bytes()));
            packet.extend(with_length(value));
        }
        let _ = self.0.write_all(&with_length(&packet));
    }

    /// Tells of the object `bandit`, which is the entity 5:6:7. It is an opposing jet that flies east
    /// at 100 m/s, 1,000 m above latitude 0° and longitude 0°.
    pub(crate) fn add_bandit(&mut self) {
        let angles_rad = [90_f32, 0.0, -90.0].map(|angle_deg| angle_deg.to_radians().to_be_bytes());
        let spatial = [
            &[2, 0, 0, 0, 0, 0, 0, 0],
            [6_379_137.0, 0.0, 0.0].map(f64::to_be_bytes).as_flattened(),
            &[0; 4],
            angles_rad.as_flattened(),
            [0.0, 100.0, 0.0].map(f32::to_be_bytes).as_flattened(),
        ]
        .concat();
        self.tell(&["discovered", "bandit", ENTITY_CLASS]);
        self.tell_with_values(
            &["reflected", "bandit", ""],
            &[
                ("EntityIdentifier", &[0, 5, 0, 6, 0, 7]),
                ("EntityType", &[1, 2, 0, 225, 1, 3, 0, 0]),
                ("ForceIdentifier", &[2]),
                ("Marking", b"\x01BANDIT\0\0\0\0\0"),
                ("Spatial", &spatial),
            ],
        );
    }
}
