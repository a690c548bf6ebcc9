//! Dials and listens, and hands Zenoh each connection whose handshake has succeeded.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tls_listener::TlsListener;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use zenoh_link_commons::{
    LinkManagerUnicastTrait, LinkUnicast, ListenersUnicastIP, NewLinkChannelSender, get_ip_addrs,
};
use zenoh_protocol::core::{EndPoint, Locator};
use zenoh_result::ZResult;

use crate::link::link_over;
use crate::locator::server_name;
use crate::settings::credentials_of;

/// The pause after a connection could not be accepted, as when the process has too many open files.
const ACCEPT_RETRY_PAUSE: Duration = Duration::from_millis(100);

/// Makes the `tls/` links of one Zenoh session.
pub struct LinkManager {
    accepted_links: NewLinkChannelSender,
    listeners: ListenersUnicastIP,
}

impl LinkManager {
    /// Makes a manager that sends the links that its listeners accept to `accepted_links`.
    pub fn new(accepted_links: NewLinkChannelSender) -> Self {
        Self { accepted_links, listeners: ListenersUnicastIP::new() }
    }
}

/// The address that a listener on `endpoint` is bound to, and is known by.
async fn listening_address(endpoint: &EndPoint) -> ZResult<SocketAddr> {
    let first = get_ip_addrs(endpoint.address()).await?.next();
    Ok(first.ok_or("its host has no address")?)
}

/// Accepts links for as long as it is polled. Handshakes run side by side, and each has a time-out,
/// so a peer that stalls holds up no other.
async fn accept_links(
    mut listener: TlsListener<TcpListener, TlsAcceptor>,
    accepted_links: NewLinkChannelSender,
) {
    loop {
        match listener.accept().await {
            Ok((stream, _peer_address)) => {
                // This fails only if the peer has hung up already.
                let Ok(link) = link_over(stream.into()) else { continue };
                if accepted_links.send_async(link).await.is_err() {
                    return;
                }
            }
            Err(tls_listener::Error::ListenerError(_)) => {
                tokio::time::sleep(ACCEPT_RETRY_PAUSE).await;
            }
            // A handshake has failed. TLS has told the peer why, and a mirror tells its user.
            Err(_) => {}
        }
    }
}

#[async_trait]
impl LinkManagerUnicastTrait for LinkManager {
    async fn new_link(&self, endpoint: EndPoint) -> ZResult<LinkUnicast> {
        let config = credentials_of(&endpoint)?.client_config()?;
        let address = endpoint.address();
        let name = server_name(address.as_str())?;
        let socket = TcpStream::connect(address.as_str()).await?;
        let stream = TlsConnector::from(Arc::new(config)).connect(name, socket).await?;
        link_over(stream.into())
    }

    async fn new_listener(&self, endpoint: EndPoint) -> ZResult<Locator> {
        let config = credentials_of(&endpoint)?.server_config()?;
        let address = listening_address(&endpoint).await?;
        let socket = TcpListener::bind(address)
            .await
            .map_err(|error| format!("cannot listen on {address}: {error}"))?;
        let listener = TlsListener::new(TlsAcceptor::from(Arc::new(config)), socket);

        let accepting = accept_links(listener, self.accepted_links.clone());
        let stop = self.listeners.token.child_token();
        let accepting_until_stopped = stop.clone().run_until_cancelled_owned(accepting);
        let task = async {
            accepting_until_stopped.await;
            Ok(())
        };
        let locator = endpoint.to_locator();
        self.listeners.add_listener(endpoint, address, task, stop).await?;
        Ok(locator)
    }

    async fn del_listener(&self, endpoint: &EndPoint) -> ZResult<()> {
        self.listeners.del_listener(listening_address(endpoint).await?).await
    }

    async fn get_listeners(&self) -> Vec<EndPoint> {
        self.listeners.get_endpoints()
    }

    async fn get_locators(&self) -> Vec<Locator> {
        self.listeners.get_locators()
    }

    async fn get_locators_noloopback(&self) -> Vec<Locator> {
        self.listeners.get_locators_noloopback()
    }
}
