//! Frames on the real bus, with its default number of client slots. The time includes the journal
//! entry and the signal.

use std::time::Duration;

use anyhow::{Result, ensure};
use ironbird_bus::{Backend, Client, Plan};
use ironbird_world::property::Catalogue;

use super::case::{Case, OnPayload, Publish, Transport};
use crate::harness::command::parse_bus_name;

pub(super) const IRONBIRD: Transport = Transport { name: "ironbird", open_writer, read };

const FRAME_TIMEOUT: Duration = Duration::from_secs(10);

fn open_writer(name: &str, case: Case) -> Result<Publish> {
    let catalogue = Catalogue::default();
    let plan = Plan { values: case.words() as u32, ..Plan::empty(1000, 32, &catalogue) };
    let (mut backend, _) = Backend::create(&parse_bus_name(name)?, plan)?;
    let mut publish = move |began_ns| {
        backend.publish(began_ns, 0, |frame| {
            frame.values.fill(f64::from_bits(began_ns));
            0
        });
        backend.signal();
        Ok(())
    };
    // Clients can attach only once there is a frame.
    publish(1)?;
    Ok(Box::new(publish))
}

fn read(name: &str, case: Case, on_payload: OnPayload<'_>) -> Result<()> {
    let mut client = Client::attach(&parse_bus_name(name)?)?;
    // The frame that is already there is not measured.
    client.wait(Duration::ZERO);
    let mut last_sequence = client.frame()?.info.sequence;
    println!("ready");
    loop {
        while !client.poll() {
            if !case.is_polled() {
                ensure!(client.wait(FRAME_TIMEOUT), "the writer has gone");
            }
        }
        let frame = client.frame()?;
        // A reader that was preempted inside the lock leaves the others the frame before.
        if frame.info.sequence == last_sequence {
            std::thread::yield_now();
            continue;
        }
        last_sequence = frame.info.sequence;
        if !on_payload(frame.values) {
            return Ok(());
        }
    }
}
