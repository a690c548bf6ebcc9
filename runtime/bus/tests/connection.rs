//! The life of a connection on its thread.

use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use ironbird_bus::{
    Accessory, Backend, BusName, Connection, Factory, Link, Plan, Remote, Worker, monotonic_ns,
};
use ironbird_world::property::Catalogue;

/// Says what happens to it, and hands out its connection's remote when it starts.
#[derive(Clone)]
struct Witness(&'static str, Sender<(String, Remote)>);

impl Witness {
    fn say(&self, what: &str, link: &Link) {
        self.1.send((format!("{} {what}", self.0), link.remote())).unwrap();
    }
}

impl Connection for Witness {
    fn start(&mut self, link: &mut Link) {
        self.say("starts", link);
    }

    fn turn(&mut self, link: &mut Link) {
        link.client.wait(Duration::from_millis(1));
    }

    fn stop(&mut self, link: &mut Link) {
        self.say("stops", link);
    }
}

impl Accessory for Witness {
    fn start(&mut self, link: &mut Link) {
        self.say("starts", link);
    }

    fn stop(&mut self, link: &mut Link) {
        self.say("stops", link);
    }
}

#[test]
fn accessories_and_queued_functions_follow_a_connection_through_a_panic() {
    let bus: BusName = format!("test-connection-{}", std::process::id()).parse().unwrap();
    let catalogue = &Catalogue::default();
    let plan = Plan {
        visuals: "",
        rate_hz: 1000,
        seats: 4,
        entities: 0,
        values: 0,
        catalogue,
        entries: 0,
        types: &[],
        journal_bytes: 0,
        swarms: Default::default(),
    };
    let (mut backend, _steward) = Backend::create(&bus, plan).unwrap();
    backend.publish(monotonic_ns(), 0, |_| 0);
    backend.signal();

    let (sender, said) = mpsc::channel();
    let accessories =
        ["a", "b"].map(|name| Box::new(Witness(name, sender.clone())) as Box<dyn Accessory>);
    let factory: Factory = Box::new(move || Ok(Box::new(Witness("link", sender.clone()))));
    let worker = Worker::spawn("witness", &bus, factory, accessories.into()).unwrap();
    let hear = |count| said.iter().take(count).map(|(what, _)| what).collect::<Vec<_>>().join(", ");
    let (first, remote) = said.recv().unwrap();
    assert_eq!([first, hear(2)], ["link starts", "a starts, b starts"]);

    remote.run(|_, _| panic!("a plug-in's bug")).unwrap();
    let queued = remote.run(|connection, link| {
        let thread = std::thread::current();
        connection.downcast_mut::<Witness>().unwrap().say(thread.name().unwrap(), link);
    });
    queued.unwrap();
    assert_eq!(hear(6), "b stops, a stops, link starts, a starts, b starts, link witness");

    assert_eq!(worker.finish()["failures"], 1);
    assert_eq!(hear(3), "b stops, a stops, link stops");
    assert!(remote.run(|_, _| {}).is_err());
}
