//! Tests the life of a connection on its thread.

use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use ironbird_bus::{
    Accessory, Backend, BusName, Connection, Factory, Link, Plan, Remote, Worker, monotonic_ns,
};
use ironbird_world::property::Catalogue;

/// Something that has happened to a [`Probe`].
struct Report {
    text: String,
    /// The remote of the probe's connection.
    remote: Remote,
}

/// A connection or an accessory that reports what happens to it.
struct Probe {
    name: &'static str,
    reports: Sender<Report>,
}

impl Probe {
    fn report(&self, event: &str, link: &Link) {
        let text = format!("{} {event}", self.name);
        self.reports.send(Report { text, remote: link.remote() }).unwrap();
    }
}

impl Connection for Probe {
    fn start(&mut self, link: &mut Link) {
        self.report("starts", link);
    }

    fn turn(&mut self, link: &mut Link) {
        link.client.wait(Duration::from_millis(1));
    }

    fn stop(&mut self, link: &mut Link) {
        self.report("stops", link);
    }
}

impl Accessory for Probe {
    fn start(&mut self, link: &mut Link) {
        self.report("starts", link);
    }

    fn stop(&mut self, link: &mut Link) {
        self.report("stops", link);
    }
}

#[test]
fn accessories_and_queued_functions_follow_a_connection_through_a_panic() {
    let bus: BusName = format!("test-connection-{}", std::process::id()).parse().unwrap();
    let catalogue = Catalogue::default();
    let plan = Plan::empty(1000, 4, &catalogue);
    let (mut backend, _housekeeper) = Backend::create(&bus, plan).unwrap();
    backend.publish(monotonic_ns(), 0, |_| 0);
    backend.signal();

    let (sender, reports) = mpsc::channel();
    let accessories: Vec<Box<dyn Accessory>> = vec![
        Box::new(Probe { name: "a", reports: sender.clone() }),
        Box::new(Probe { name: "b", reports: sender.clone() }),
    ];
    let factory: Factory =
        Box::new(move || Ok(Box::new(Probe { name: "link", reports: sender.clone() })));
    let worker = Worker::spawn("probe", &bus, factory, accessories).unwrap();
    let next_reports = |count| {
        let texts: Vec<_> = reports.iter().take(count).map(|report| report.text).collect();
        texts.join(", ")
    };

    let Report { text, remote } = reports.recv().unwrap();
    assert_eq!(text, "link starts");
    assert_eq!(next_reports(2), "a starts, b starts");

    remote.run(|_, _| panic!("a plug-in's bug")).unwrap();
    let queued = remote.run(|connection, link| {
        let probe = connection.downcast_mut::<Probe>().unwrap();
        probe.report(std::thread::current().name().unwrap(), link);
    });
    queued.unwrap();
    assert_eq!(next_reports(6), "b stops, a stops, link starts, a starts, b starts, link probe");

    assert_eq!(worker.finish()["failures"], 1);
    assert_eq!(next_reports(3), "b stops, a stops, link stops");
    assert!(remote.run(|_, _| {}).is_err());
}
