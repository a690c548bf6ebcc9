//! Banks the aircraft to 15 degrees and says so. Start `ironbird run` first.

use std::time::Duration;

use ironbird::bus::Client;
use ironbird::world::message::{EntityDiscovered, Handling};

ironbird::message! {
    /// A message of this program's own. Nothing else has to know it.
    struct Banked = "example.banked" { language: String, roll_deg: f64 }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let timeout = Duration::from_secs(10);
    let name = std::env::var("IRONBIRD_BUS").unwrap_or("default".into());
    let mut bus = Client::attach_within(&name.parse()?, timeout)?;
    bus.set_rate(50.0);
    bus.on(|_, entity: EntityDiscovered| {
        println!("found {}", entity.name);
        Handling::Handled
    })?;
    bus.set("ownship.controls.roll", 0.3, timeout)?;
    while bus.wait(timeout) && bus.number("ownship.roll_deg")? < 15.0 {
        bus.dispatch()?;
    }
    bus.set("ownship.controls.roll", 0.0, timeout)?;

    let [x, y, z] = bus.frame()?.entities[0].velocity_ecef_mps;
    println!("banked at {:.0} m/s", x.hypot(y).hypot(z));
    bus.send(&Banked { language: "Rust".into(), roll_deg: bus.number("ownship.roll_deg")? })?;
    Ok(())
}
