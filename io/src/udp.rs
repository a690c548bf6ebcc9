//! UDP by unicast, broadcast or multicast, on a chosen interface.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::time::{Duration, Instant};

use ironbird_bus::Link;
use ironbird_world::config::KeyError;
use rustix::event::{PollFd, PollFlags, poll};
use socket2::{Domain, InterfaceIndexOrAddress, Socket, Type};
use tracing::{info, warn};

use crate::readiness::is_readable;

/// Some 80 ms of the heaviest traffic that is measured, if `net.core.rmem_max` allows it.
const RECEIVE_BYTES: usize = 4 << 20;
const RETRY: Duration = Duration::from_secs(1);

/// The value of the key `key`, as a host and a port.
pub(crate) fn address(key: &str, text: &str) -> Result<SocketAddr, KeyError> {
    // Simulators mostly speak IPv4, so `localhost` should too.
    let found = text.trim().to_socket_addrs().map(|all| all.min_by_key(SocketAddr::is_ipv6));
    let found = found.and_then(|found| {
        found.filter(|found| found.port() != 0).ok_or(io::Error::other("it needs a port above 0"))
    });
    found.map_err(|why| {
        let text = text.escape_debug();
        KeyError::at(key, format!("cannot use `{text}`: {why}; write it as \"127.0.0.1:3000\""))
    })
}

/// The interface with this name or address.
fn interface(wanted: &str) -> io::Result<if_addrs::Interface> {
    let all = if_addrs::get_if_addrs()?;
    let found = all.iter().find(|own| own.name == wanted || own.ip().to_string() == wanted);
    found.cloned().ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|own| format!("{} ({})", own.name, own.ip())).collect();
        let wanted = wanted.escape_debug();
        io::Error::other(format!(
            "no interface `{wanted}` has an address; these do: {}",
            names.join(", ")
        ))
    })
}

/// With the interface's index, or 0.
fn socket(address: SocketAddr, on: Option<&str>) -> io::Result<(Socket, u32)> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    let Some(interface) = on.map(interface).transpose()? else { return Ok((socket, 0)) };
    socket.bind_device(Some(interface.name.as_bytes()))?;
    Ok((socket, interface.index.unwrap_or(0)))
}

/// `hops` is how many routers multicast may pass, plus one.
pub(crate) fn sender(to: SocketAddr, on: Option<&str>, hops: u8) -> io::Result<UdpSocket> {
    let (socket, _) = socket(to, on)?;
    // Sending to loopback must not open a port to the network.
    let local: IpAddr = match to.ip() {
        IpAddr::V4(ip) if ip.is_loopback() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(ip) if ip.is_loopback() => ip.into(),
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    socket.bind(&SocketAddr::new(local, 0).into())?;
    socket.set_broadcast(true)?;
    match to {
        SocketAddr::V4(_) => socket.set_multicast_ttl_v4(hops.into())?,
        SocketAddr::V6(_) => socket.set_multicast_hops_v6(hops.into())?,
    }
    Ok(socket.into())
}

/// A socket that receives at `at`, and joins the group if that is one.
fn bound(at: SocketAddr, on: Option<&str>, is_shared: bool) -> io::Result<Socket> {
    let (socket, index) = socket(at, on)?;
    socket.set_reuse_address(is_shared)?;
    socket.set_recv_buffer_size(RECEIVE_BYTES)?;
    match at {
        SocketAddr::V4(at) if at.ip().is_multicast() => {
            socket.join_multicast_v4_n(at.ip(), &InterfaceIndexOrAddress::Index(index))?;
        }
        SocketAddr::V6(at) if at.ip().is_multicast() => socket.join_multicast_v6(at.ip(), index)?,
        _ => {}
    }
    socket.bind(&at.into())?;
    Ok(socket)
}

/// Every address at which this host takes broadcasts.
fn broadcast_addresses() -> BTreeSet<IpAddr> {
    let mut addresses = BTreeSet::from([Ipv4Addr::BROADCAST.into()]);
    for interface in if_addrs::get_if_addrs().unwrap_or_default() {
        if let if_addrs::IfAddr::V4(own) = interface.addr {
            // Loopback has one too, though it does not say so.
            let of_loopback = own.ip.is_loopback().then(|| own.ip | !own.netmask);
            let broadcast = own.broadcast.or(of_loopback);
            let is_for_many = |address: &Ipv4Addr| *address != own.ip && !address.is_unspecified();
            addresses.extend(broadcast.filter(is_for_many).map(IpAddr::V4));
        }
    }
    addresses
}

/// Programs on one host can share a group or a broadcast address. Any other address is refused if
/// it is in use, since only one of the programs would get its packets.
pub(crate) fn listener(at: SocketAddr, on: Option<&str>) -> io::Result<UdpSocket> {
    let is_shared = at.ip().is_multicast() || broadcast_addresses().contains(&at.ip());
    Ok(bound(at, on, is_shared)?.into())
}

/// The kernel's list of the UDP sockets in this network namespace, of IPv4 and of IPv6.
fn socket_table() -> String {
    let read = |table| std::fs::read_to_string(format!("/proc/thread-self/net/{table}"));
    ["udp", "udp6"].into_iter().flat_map(read).collect()
}

/// Whether some socket listens on `port` at every address.
fn has_wildcard_listener(port: u16) -> bool {
    let ending = format!(":{port:04X}");
    let is_wildcard = |line: &str| {
        let address = line.split_whitespace().nth(1).and_then(|own| own.strip_suffix(&ending));
        address.is_some_and(|digits| digits.bytes().all(|digit| digit == b'0'))
    };
    socket_table().lines().any(is_wildcard)
}

/// Receives at an address, and takes no packet away from a program that was there first.
///
/// Of the sockets that share `0.0.0.0:PORT`, all get the broadcasts, but only the newest gets the
/// unicast packets. So a later listener takes the broadcast addresses alone.
pub(crate) struct Listener {
    sockets: Vec<UdpSocket>,
    /// Those that it listens at, if it has left unicast to another program.
    broadcast_only: Option<BTreeSet<IpAddr>>,
}

impl Listener {
    pub(crate) fn open(at: SocketAddr, on: Option<&str>) -> io::Result<Self> {
        let whole = |socket| Self { sockets: vec![socket], broadcast_only: None };
        if !at.ip().is_unspecified() {
            return listener(at, on).map(whole);
        }
        match bound(at, on, false) {
            Ok(socket) => {
                // Now that it is known to be the first, others may share the port.
                socket.set_reuse_address(true)?;
                Ok(whole(socket.into()))
            }
            Err(error) if error.kind() != io::ErrorKind::AddrInUse => Err(error),
            // The others have addresses of their own, whose packets they keep.
            Err(_) if !has_wildcard_listener(at.port()) => Ok(whole(bound(at, on, true)?.into())),
            Err(error) if at.is_ipv6() => Err(error),
            Err(_) => Self::of_broadcasts(at.port(), on),
        }
    }

    fn of_broadcasts(port: u16, on: Option<&str>) -> io::Result<Self> {
        let addresses = broadcast_addresses();
        let mut sockets = Vec::new();
        for &address in &addresses {
            match bound(SocketAddr::new(address, port), on, true) {
                Ok(socket) => sockets.push(socket.into()),
                // Its interface is down.
                Err(error) if error.kind() == io::ErrorKind::AddrNotAvailable => {}
                Err(error) => return Err(error),
            }
        }
        warn!(
            "another program listens on UDP port {port} and keeps its unicast packets; only broadcasts arrive here"
        );
        Ok(Self { sockets, broadcast_only: Some(addresses) })
    }

    /// Whether it would receive more if it were opened again.
    fn is_outdated(&self, port: u16) -> bool {
        self.broadcast_only.as_ref().is_some_and(|addresses| {
            !has_wildcard_listener(port) || *addresses != broadcast_addresses()
        })
    }

    /// Whether a datagram comes within `timeout`.
    pub(crate) fn wait(&self, timeout: Duration) -> bool {
        if let [only] = &self.sockets[..] {
            return is_readable(only, timeout);
        }
        let mut polled: Vec<_> =
            self.sockets.iter().map(|socket| PollFd::new(socket, PollFlags::IN)).collect();
        poll(&mut polled, Some(&timeout.try_into().unwrap_or_default()))
            .is_ok_and(|ready| ready > 0)
    }

    /// The length and the source of a datagram, if one is waiting.
    pub(crate) fn receive(&self, buffer: &mut [u8]) -> Option<(usize, SocketAddr)> {
        self.sockets.iter().find_map(|socket| socket.recv_from(buffer).ok())
    }

    /// How many datagrams the kernel has dropped because a buffer was full.
    pub(crate) fn overflows(&self) -> u64 {
        let table = socket_table();
        let dropped = |socket: &UdpSocket| {
            let inode = rustix::fs::fstat(socket).ok()?.st_ino.to_string();
            let line = table.lines().find(|line| line.split_whitespace().nth(9) == Some(&inode))?;
            line.split_whitespace().last()?.parse::<u64>().ok()
        };
        self.sockets.iter().filter_map(dropped).sum()
    }
}

/// A socket that is tried again until it opens, as when a cable is plugged in or a port is given up.
pub(crate) struct Port<S = UdpSocket> {
    pub(crate) socket: Option<S>,
    tried: Option<Instant>,
    /// What it is for, and why it is not open.
    failure: Option<(String, String)>,
    /// That, or its end, has yet to be told to the run.
    news: Option<String>,
}

impl<S> Default for Port<S> {
    fn default() -> Self {
        Self { socket: None, tried: None, failure: None, news: None }
    }
}

impl<S> Port<S> {
    fn is_due(&self) -> bool {
        self.tried.is_none_or(|tried| tried.elapsed() >= RETRY)
    }

    /// `purpose` is such as "DIS: listening on 127.0.0.1:3000".
    pub(crate) fn tend(
        &mut self,
        purpose: impl Fn() -> String,
        open: impl FnOnce() -> io::Result<S>,
    ) {
        if self.socket.is_some() || !self.is_due() {
            return;
        }
        self.tried = Some(Instant::now());
        match open() {
            Ok(socket) => {
                if let Some((purpose, _)) = self.failure.take() {
                    info!("{purpose} works now");
                    self.news = Some(purpose);
                }
                self.socket = Some(socket);
            }
            Err(_) if self.failure.is_some() => {}
            Err(why) => {
                warn!("{} fails: {why}; flying on, and trying again each second", purpose());
                self.failure = Some((purpose(), why.to_string()));
                self.news = Some(purpose());
            }
        }
    }

    /// Keeps the run from passing for as long as it cannot be opened.
    pub(crate) fn report_to(&mut self, link: &Link) {
        match (self.news.take(), &self.failure) {
            (Some(purpose), Some((_, why))) => {
                link.fall_short(&purpose, &format!("{purpose} failed: {why}"))
            }
            (Some(purpose), None) => link.make_good(&purpose),
            (None, _) => {}
        }
    }
}

impl Port<Listener> {
    /// As [`Self::tend`]. It also takes the whole port once another program has given that up.
    pub(crate) fn listen(&mut self, title: &str, at: SocketAddr, on: Option<&str>) {
        if self.is_due()
            && let Some(listener) = &self.socket
        {
            if listener.is_outdated(at.port()) {
                self.socket = None;
            } else {
                self.tried = Some(Instant::now());
            }
        }
        self.tend(|| format!("{title}: listening on {at}"), || Listener::open(at, on));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(60);

    fn receives(listener: &Listener) -> bool {
        listener.wait(TIMEOUT) && listener.receive(&mut [0; 8]).is_some()
    }

    /// The sockets are bound to the loopback interface, so nothing else can reach them.
    #[test]
    fn first_listener_keeps_unicast_and_the_second_gets_it_afterwards() {
        let sender = UdpSocket::bind("127.0.0.1:0").unwrap();
        let first = Listener::open((Ipv4Addr::UNSPECIFIED, 0).into(), Some("lo")).unwrap();
        let at = first.sockets[0].local_addr().unwrap();
        let mut second = Port::default();
        second.listen("test", at, Some("lo"));
        sender.send_to(b"1", (Ipv4Addr::LOCALHOST, at.port())).unwrap();
        assert!(receives(&first));
        assert!(second.socket.as_ref().unwrap().receive(&mut [0; 8]).is_none());

        drop(first);
        second.tried = None;
        second.listen("test", at, Some("lo"));
        sender.send_to(b"2", (Ipv4Addr::LOCALHOST, at.port())).unwrap();
        assert!(receives(second.socket.as_ref().unwrap()));
    }
}
