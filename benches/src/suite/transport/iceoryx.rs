//! The peer: iceoryx2's publish-subscribe with a loaned slice, and its events. Like the bus, it
//! keeps only the newest sample. It sends no event to a reader that polls.

use anyhow::Result;
use iceoryx2::prelude::*;
use iceoryx2::service::port_factory::{event, publish_subscribe};

use super::case::{Case, OnPayload, Publish, Transport};

pub(super) const ICEORYX: Transport = Transport { name: "iceoryx2", open_writer, read };

struct Services {
    data: publish_subscribe::PortFactory<ipc::Service, [f64], ()>,
    events: event::PortFactory<ipc::Service>,
}

fn open_services(name: &str) -> Result<Services> {
    set_log_level(LogLevel::Error);
    let node = NodeBuilder::new().create::<ipc::Service>()?;
    let service_name = name.try_into()?;
    let data = node
        .service_builder(&service_name)
        .publish_subscribe::<[f64]>()
        .max_publishers(1)
        .max_subscribers(8)
        .history_size(0)
        .subscriber_max_buffer_size(1)
        .enable_safe_overflow(true)
        .open_or_create()?;
    let events = node.service_builder(&service_name).event().open_or_create()?;
    Ok(Services { data, events })
}

fn open_writer(name: &str, case: Case) -> Result<Publish> {
    let Services { data, events } = open_services(name)?;
    let publisher = data.publisher_builder().initial_max_slice_len(case.words()).create()?;
    let notifier = events.notifier_builder().create()?;
    Ok(Box::new(move |began_ns| {
        let loan = publisher.loan_slice_uninit(case.words())?;
        loan.write_from_fn(|_| f64::from_bits(began_ns)).send()?;
        if !case.is_polled() {
            notifier.notify()?;
        }
        Ok(())
    }))
}

fn read(name: &str, case: Case, on_payload: OnPayload<'_>) -> Result<()> {
    let Services { data, events } = open_services(name)?;
    let subscriber = data.subscriber_builder().create()?;
    let listener = events.listener_builder().create()?;
    println!("ready");
    loop {
        if !case.is_polled() {
            listener.blocking_wait(|_| {})?;
        }
        if let Some(sample) = subscriber.receive()?
            && !on_payload(sample.payload())
        {
            return Ok(());
        }
    }
}
