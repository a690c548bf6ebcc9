//! Frames on the real bus, with its default seats. The journal entry and the signal are included.

use std::time::Duration;

use anyhow::{Error, Result, ensure};
use ironbird_bus::{Backend, Client, Plan};
use ironbird_world::property::Catalogue;

use super::{Case, Publish, Take, fill};

pub(super) fn writer(name: &str, case: Case) -> Result<Publish> {
    let (catalogue, values) = (&Catalogue::default(), case.words() as u32);
    let plan = Plan {
        visuals: "",
        rate_hz: 1000,
        seats: 32,
        entities: 0,
        values,
        catalogue,
        entries: 0,
        types: &[],
        journal_bytes: 0,
        swarms: Default::default(),
    };
    let (mut backend, _) = Backend::create(&name.parse().map_err(Error::msg)?, plan)?;
    let mut publish = move |began_ns| {
        backend.publish(began_ns, 0, |frame| {
            fill(frame.values, began_ns);
            0
        });
        backend.signal();
        Ok(())
    };
    // Clients can attach only once there is a frame.
    publish(1)?;
    Ok(Box::new(publish))
}

pub(super) fn read(name: &str, case: Case, take: Take<'_>) -> Result<()> {
    let mut client = Client::attach(&name.parse().map_err(Error::msg)?)?;
    client.wait(Duration::ZERO);
    let mut last = client.frame()?.info.sequence;
    println!("ready");
    loop {
        while !client.poll() {
            ensure!(
                case.waiting == 0 || client.wait(Duration::from_secs(10)),
                "the writer has gone"
            );
        }
        let frame = client.frame()?;
        // A reader that was preempted inside the lock leaves the others the frame before.
        if std::mem::replace(&mut last, frame.info.sequence) == last {
            std::thread::yield_now();
        } else if !take(frame.values) {
            return Ok(());
        }
    }
}
