//! The example sketch, built with Debian's AVR tools and run in simavr against the real backend.

use std::fs::{self, File};
use std::io::Write;

use crate::support::{REPOSITORY, Rig, Signal, assert_within, number_at, wait_until};

/// A script that compiles the sketches and the simulated Uno, given the repository's folder as
/// `$0`.
const BUILD: &str = r#"
    set -e
    avr=/usr/share/arduino/hardware/arduino/avr core=/usr/share/arduino/hardware/arduino/avr/cores/arduino
    # Debian's core uses DECIMAL_DIG, which its compiler gives only to C.
    flags="-mmcu=atmega328p -DF_CPU=16000000L -DDECIMAL_DIG=__DECIMAL_DIG__ -Os -ffunction-sections -fdata-sections -I$core -I$avr/variants/standard"
    avr-g++ $flags -std=gnu++11 -Wall -Wextra -Werror -include Arduino.h -x c++ -c "$0/examples/panel/panel.ino" -o sketch.o
    avr-g++ $flags -std=gnu++11 -Wall -Wextra -Werror -include Arduino.h -x c++ -fsyntax-only "$0/examples/photodiode/photodiode.ino"
    avr-gcc $flags -c $core/{hooks,wiring,wiring_analog,wiring_digital,WInterrupts}.c
    avr-g++ $flags -std=gnu++11 -fno-exceptions -c $core/{abi,main,Print,HardwareSerial,HardwareSerial0}.cpp
    avr-gcc $flags -Wl,--gc-sections ./*.o -o panel.elf
    cc -O2 "$0/tests/product/support/uno.c" -o uno -I/usr/include/simavr -lsimavr -lelf
"#;

#[test]
fn example_sketch_flies_counts_every_click_and_lights_its_lamps() {
    let rig = Rig::new();
    rig.output_of("bash", &["-c", BUILD, REPOSITORY]);
    rig.make_named_pipe("commands");
    let uno = rig.start_program("bash", &["-c", "exec ./uno panel.elf board <commands"]);
    let mut commands = File::options().write(true).open(rig.path("commands")).unwrap();
    commands.write_all(b"adc 5000\npin 4 1\n").unwrap();
    wait_until("the port", || rig.path("board").exists());
    fs::copy(format!("{REPOSITORY}/examples/panel/panel.toml"), rig.path("panel.toml")).unwrap();
    let backend = rig.fly("run panel.toml --set serial.panel.port=board --report r.json");
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 1.0);
    rig.becomes("ownship.controls.gear_down", |down| down == 0.0);
    uno.wait_for_stdout("pin 13 1");

    rig.succeed("set ownship.autopilot.heading_deg 350");
    let click = "pin 2 0\npin 3 0\npin 2 1\npin 3 1\n";
    commands.write_all(format!("{}adc 2500\npin 4 0\n", click.repeat(100)).as_bytes()).unwrap();
    rig.becomes("ownship.controls.gear_down", |down| down == 1.0);
    assert_eq!(rig.get("ownship.autopilot.heading_deg"), 90.0);
    assert_within(rig.get("ownship.controls.throttle"), 0.5, 0.005);

    backend.end_by(Signal::INT);
    wait_until("the lamp to go out", || uno.stdout().ends_with("pin 13 0\n"));
    assert!(
        number_at(&rig.json("r.json"), "/outputs/serial.panel/round_trip/p50") < 1e6,
        "it does not echo"
    );
    let counts = rig.json("r.json")["counts"].to_string();
    assert!(!counts.contains("serial.panel"), "{counts}");
}
