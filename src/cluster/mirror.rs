//! `ironbird mirror`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, CreateError, Worker};
use ironbird_cluster::{Ending, JoinError, Line, Mirror};
use ironbird_display::{Channels, Inhibitor};
use ironbird_engine::hurry;
use ironbird_io::cluster::{Destination, Tls, check_name};
use tracing::{info, warn};

use crate::Plugins;
use crate::arguments::MirrorArguments;
use crate::failure::{Failure, print};
use crate::run::{self, Displays, MONITOR_PERIOD};
use crate::scenario::Plot;

/// Between attempts to join.
const PAUSE: Duration = Duration::from_millis(250);

/// All that this host runs.
struct Outpost<'a> {
    bus: &'a BusName,
    stop: &'a AtomicBool,
    /// Of Zenoh's threads and the mirror's. Displays must not inherit it, so the main one has none.
    priority: u8,
    displays: Displays,
    /// The names of those, once a backend has said.
    channels: Option<Vec<String>>,
    workers: Vec<(String, Worker)>,
    mirror: Option<Mirror>,
    counts: BTreeMap<String, u64>,
}

fn destination(arguments: &MirrorArguments) -> Result<Destination, Failure> {
    let MirrorArguments { endpoint, host, name, authority, certificate, key, .. } = arguments;
    let own = || {
        rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .split('.')
            .next()
            .unwrap_or_default()
            .into()
    };
    let host = host.clone().unwrap_or_else(own);
    check_name(&host).map_err(|why| {
        Failure::BadInput(format!("this host's name {why}; give another with --host"))
    })?;
    let tls = authority.clone().map(|authority| Tls {
        authority,
        certificate: certificate.clone(),
        key: key.clone(),
    });
    tls.iter()
        .try_for_each(Tls::check)
        .map_err(|why| Failure::BadInput(format!("--{}: {why}", why.key.concat())))?;
    if endpoint != "scout" && endpoint.starts_with("tls/") != tls.is_some() {
        return Err(Failure::BadInput("a tls/ endpoint needs --authority, --certificate and --key, and a tcp/ one has no use for them".into()));
    }
    Ok(Destination {
        endpoint: Some(endpoint.clone()).filter(|own| own != "scout"),
        name: name.clone(),
        host,
        tls,
    })
}

pub(crate) fn mirror(
    bus: &BusName,
    arguments: MirrorArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let (to, stop) = (destination(&arguments)?, run::stop_on_signals()?);
    // Before a backend is asked for a name that could not be used.
    if Client::attach(bus).is_ok() {
        return Err(Failure::failed(CreateError::Taken(bus.clone())));
    }
    let rig = arguments.rig.as_deref().map(Plot::of_devices).transpose()?;
    let priority = arguments.priority;
    if let Ok(Err(why)) = thread::spawn(move || hurry(priority)).join() {
        warn!("--priority was refused ({why}); `ironbird doctor` says how to allow it");
    }
    let (displays, channels, workers, mirror, counts) = Default::default();
    let mut outpost =
        Outpost { bus, stop: &stop, priority, displays, channels, workers, mirror, counts };
    let mut inhibitor = Inhibitor::of_sleep();
    while let Some(line) = outpost.dial(&to)? {
        outpost.join(line, &to, (rig.as_ref(), plugins), arguments.headless)?;
        inhibitor.set_live(true);
        let ending = outpost.until(|own| own.mirror.as_ref()?.ending());
        inhibitor.set_live(false);
        match ending {
            Some(Ending::Over) => {
                info!("the run has ended; waiting for another");
                outpost.leave();
            }
            Some(Ending::Lost(why)) => warn!("the backend is lost: {why}"),
            None => {}
        }
    }
    outpost.leave();
    outpost
        .counts
        .iter()
        .filter(|own| *own.1 > 0)
        .try_for_each(|(what, count)| print(format!("{}: {count}", what.escape_debug())))
}

impl Outpost<'_> {
    /// Keeps the displays going until `look` finds something, or the user ends the mirror.
    fn until<T>(&mut self, mut look: impl FnMut(&Self) -> Option<T>) -> Option<T> {
        while !self.stop.load(Relaxed) {
            if let found @ Some(_) = look(self) {
                return found;
            }
            thread::sleep(MONITOR_PERIOD);
            self.displays.tend();
        }
        None
    }

    /// Tries until a backend answers.
    fn dial(&mut self, to: &Destination) -> Result<Option<Line>, Failure> {
        let mut said = None;
        while !self.stop.load(Relaxed) {
            let (to, priority) = (to.clone(), self.priority);
            let dialling = thread::spawn(move || {
                let _ = hurry(priority);
                Line::dial(&to)
            });
            if self.until(|_| dialling.is_finished().then_some(())).is_none() {
                break;
            }
            match dialling.join().map_err(|_| Failure::failed("joining the cluster panicked"))? {
                Ok(line) => return Ok(Some(line)),
                Err(JoinError::Refused(why)) => return Err(Failure::Failed(why)),
                Err(why) if said.as_ref() != Some(&why) => {
                    info!("{}; trying again until Ctrl-C", said.insert(why))
                }
                Err(_) => {}
            }
            let began = Instant::now();
            self.until(|_| (began.elapsed() > PAUSE).then_some(()));
        }
        Ok(None)
    }

    /// Each time with a new bus, so that its clients start afresh as after a restart.
    fn join(
        &mut self,
        line: Line,
        to: &Destination,
        (rig, plugins): (Option<&Plot>, &Plugins),
        headless: bool,
    ) -> Result<(), Failure> {
        self.leave();
        let priority = self.priority;
        let mirror = Mirror::new(self.bus, line, move || _ = hurry(priority));
        let mirror = self.mirror.insert(mirror.map_err(Failure::failed)?);
        let client = Client::attach(self.bus)?;
        let connections =
            rig.map(|rig| rig.devices(mirror.wiring(&client)?, plugins)).transpose()?;
        if rig.is_some() && !mirror.has_control() {
            warn!(
                "the scenario's `cluster.control` does not name `{}`, so its devices show but move nothing",
                to.host
            );
        }
        self.workers = run::start_workers(self.bus, connections.unwrap_or_default(), plugins)?;
        let mut hosts = Channels::by_host(&client);
        let channels = hosts.remove(&to.host).unwrap_or_default();
        let (part, drawn) =
            (if mirror.has_control() { "with control" } else { "to watch" }, channels.join(", "));
        if self.channels.as_ref() != Some(&channels) {
            self.displays = Displays::start(self.bus, self.channels.insert(channels), headless);
        }
        *self.counts.entry("joins".into()).or_default() += 1;
        let drawn = match Vec::from_iter(hosts.into_keys()).join(", ") {
            _ if !drawn.is_empty() => drawn,
            others if others.is_empty() => "no channel".into(),
            others => format!("no channel, since they are for --host {others}"),
        };
        info!(
            "mirroring on bus `{}` as `{}`, {part}; it is to draw {}; Ctrl-C ends the mirror",
            self.bus,
            to.host,
            drawn.escape_debug()
        );
        Ok(())
    }

    fn leave(&mut self) {
        let own = run::finish_workers(std::mem::take(&mut self.workers)).into_iter();
        let taken = self.mirror.take().into_iter().flat_map(|mirror| mirror.take_counts());
        own.chain(taken.map(|(what, count)| (what.into(), count)))
            .for_each(|(what, more)| *self.counts.entry(what).or_default() += more);
    }
}
