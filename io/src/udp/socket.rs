//! Resolves addresses, and opens single sockets for sending or for receiving.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

use if_addrs::{IfAddr, Interface};
use ironbird_world::config::KeyError;
use socket2::{Domain, InterfaceIndexOrAddress, Socket, Type};

/// This holds some 80 ms of the heaviest traffic that is measured, if `net.core.rmem_max` allows
/// it.
const RECEIVE_BUFFER_BYTES: usize = 4 << 20;
/// The interface index with which the kernel chooses an interface by its routes.
const ANY_INTERFACE: u32 = 0;

/// Whether other sockets may be bound to the same address.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharing {
    Exclusive,
    Shared,
}

/// Resolves `text`, which is the value of the scenario's key `key`, as a host and a port.
pub(crate) fn resolve_address(key: &str, text: &str) -> Result<SocketAddr, KeyError> {
    look_up(text.trim()).map_err(|why| {
        let text = text.escape_debug();
        KeyError::at(key, format!("cannot use `{text}`: {why}; write it as \"127.0.0.1:3000\""))
    })
}

fn look_up(host_and_port: &str) -> io::Result<SocketAddr> {
    // Simulators mostly speak IPv4, so `localhost` should too.
    match host_and_port.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6) {
        Some(address) if address.port() != 0 => Ok(address),
        _ => Err(io::Error::other("it needs a port above 0")),
    }
}

fn find_interface(name_or_address: &str) -> io::Result<Interface> {
    let interfaces = if_addrs::get_if_addrs()?;
    for interface in &interfaces {
        if interface.name == name_or_address || interface.ip().to_string() == name_or_address {
            return Ok(interface.clone());
        }
    }
    let available: Vec<_> = interfaces
        .iter()
        .map(|interface| format!("{} ({})", interface.name, interface.ip()))
        .collect();
    Err(io::Error::other(format!(
        "no interface `{}` has an address; these do: {}",
        name_or_address.escape_debug(),
        available.join(", ")
    )))
}

/// A non-blocking socket that has no address yet.
struct UnboundSocket {
    socket: Socket,
    interface_index: u32,
}

impl UnboundSocket {
    /// Makes a socket of the family of `address`, and ties it to `interface` if one is named.
    fn new(address: SocketAddr, interface: Option<&str>) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        socket.set_nonblocking(true)?;
        let Some(name_or_address) = interface else {
            return Ok(Self { socket, interface_index: ANY_INTERFACE });
        };
        let interface = find_interface(name_or_address)?;
        socket.bind_device(Some(interface.name.as_bytes()))?;
        Ok(Self { socket, interface_index: interface.index.unwrap_or(ANY_INTERFACE) })
    }
}

/// Opens a socket that sends to `destination`. With a `multicast_ttl` of 1, multicast passes no
/// router.
pub(crate) fn open_sender(
    destination: SocketAddr,
    interface: Option<&str>,
    multicast_ttl: u8,
) -> io::Result<UdpSocket> {
    let socket = UnboundSocket::new(destination, interface)?.socket;
    // Sending to loopback must not open a port to the network.
    let local_ip: IpAddr = match destination.ip() {
        IpAddr::V4(ip) if ip.is_loopback() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(ip) if ip.is_loopback() => ip.into(),
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    socket.bind(&SocketAddr::new(local_ip, 0).into())?;
    socket.set_broadcast(true)?;
    match destination {
        SocketAddr::V4(_) => socket.set_multicast_ttl_v4(multicast_ttl.into())?,
        SocketAddr::V6(_) => socket.set_multicast_hops_v6(multicast_ttl.into())?,
    }
    Ok(socket.into())
}

/// Opens a socket that receives at `address`.
///
/// Programs on one host can share a multicast group or a broadcast address. Any other address is
/// refused if it is in use, since only one of the programs would get its packets.
pub(crate) fn open_receiver(address: SocketAddr, interface: Option<&str>) -> io::Result<UdpSocket> {
    let is_for_many = address.ip().is_multicast() || broadcast_addresses().contains(&address.ip());
    let sharing = if is_for_many { Sharing::Shared } else { Sharing::Exclusive };
    Ok(bind_receiver(address, interface, sharing)?.into())
}

/// Binds a socket to `address`, and joins the multicast group if the address is one.
pub(super) fn bind_receiver(
    address: SocketAddr,
    interface: Option<&str>,
    sharing: Sharing,
) -> io::Result<Socket> {
    let UnboundSocket { socket, interface_index } = UnboundSocket::new(address, interface)?;
    socket.set_reuse_address(sharing == Sharing::Shared)?;
    socket.set_recv_buffer_size(RECEIVE_BUFFER_BYTES)?;
    match address.ip() {
        IpAddr::V4(group) if group.is_multicast() => {
            socket.join_multicast_v4_n(&group, &InterfaceIndexOrAddress::Index(interface_index))?;
        }
        IpAddr::V6(group) if group.is_multicast() => {
            socket.join_multicast_v6(&group, interface_index)?;
        }
        _ => {}
    }
    socket.bind(&address.into())?;
    Ok(socket)
}

/// Lists every address at which this host receives broadcasts.
pub(super) fn broadcast_addresses() -> BTreeSet<IpAddr> {
    let mut addresses = BTreeSet::from([Ipv4Addr::BROADCAST.into()]);
    for interface in if_addrs::get_if_addrs().unwrap_or_default() {
        let IfAddr::V4(subnet) = interface.addr else { continue };
        let broadcast = match subnet.broadcast {
            Some(broadcast) => broadcast,
            // Loopback has a broadcast address too, though it does not report one.
            None if subnet.ip.is_loopback() => subnet.ip | !subnet.netmask,
            None => continue,
        };
        if broadcast != subnet.ip && !broadcast.is_unspecified() {
            addresses.insert(broadcast.into());
        }
    }
    addresses
}
