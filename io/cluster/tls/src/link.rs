//! One TLS connection, which Zenoh reads on one thread and writes on another.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_rustls::TlsStream;
use zenoh_link_commons::{LinkAuthId, LinkUnicast, LinkUnicastTrait};
use zenoh_protocol::core::{Locator, Priority};
use zenoh_protocol::transport::BatchSize;
use zenoh_result::ZResult;

use crate::locator::PROTOCOL;

/// How long closing waits for room to send the last bytes. A peer that is cut off never makes room.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

type Stream = TlsStream<TcpStream>;

/// The two halves share a lock on the connection's state. Each holds that lock while it decrypts or
/// encrypts, and never while it waits for the network.
struct Link {
    reader: Mutex<ReadHalf<Stream>>,
    writer: Mutex<WriteHalf<Stream>>,
    local: Locator,
    peer: Locator,
}

/// Makes a link of a connection whose handshake is done.
pub(crate) fn link_over(stream: Stream) -> ZResult<LinkUnicast> {
    let (socket, _tls_state) = stream.get_ref();
    socket.set_nodelay(true)?;
    let local = Locator::new(PROTOCOL, socket.local_addr()?.to_string(), "")?;
    let peer = Locator::new(PROTOCOL, socket.peer_addr()?.to_string(), "")?;
    let (reader, writer) = tokio::io::split(stream);
    let link: Arc<dyn LinkUnicastTrait> =
        Arc::new(Link { reader: Mutex::new(reader), writer: Mutex::new(writer), local, peer });
    Ok(link.into())
}

#[async_trait]
impl LinkUnicastTrait for Link {
    async fn read(&self, buffer: &mut [u8], _: Option<Priority>) -> ZResult<usize> {
        Ok(self.reader.lock().await.read(buffer).await?)
    }

    async fn read_exact(&self, buffer: &mut [u8], _: Option<Priority>) -> ZResult<()> {
        self.reader.lock().await.read_exact(buffer).await?;
        Ok(())
    }

    async fn write(&self, buffer: &[u8], priority: Option<Priority>) -> ZResult<usize> {
        self.write_all(buffer, priority).await?;
        Ok(buffer.len())
    }

    async fn write_all(&self, buffer: &[u8], _: Option<Priority>) -> ZResult<()> {
        let mut writer = self.writer.lock().await;
        writer.write_all(buffer).await?;
        // If the socket was full, the last bytes would otherwise wait for the next write.
        writer.flush().await?;
        Ok(())
    }

    async fn close(&self) -> ZResult<()> {
        let shutdown = async { self.writer.lock().await.shutdown().await };
        Ok(timeout(CLOSE_TIMEOUT, shutdown).await??)
    }

    fn get_src(&self) -> &Locator {
        &self.local
    }

    fn get_dst(&self) -> &Locator {
        &self.peer
    }

    fn get_mtu(&self) -> BatchSize {
        BatchSize::MAX
    }

    fn is_reliable(&self) -> bool {
        true
    }

    fn is_streamed(&self) -> bool {
        true
    }

    // Zenoh's access rules could tell peers apart by these last two. A cluster's rules are the same
    // for every peer.

    fn get_interface_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn get_auth_id(&self) -> &LinkAuthId {
        &LinkAuthId::Tls(None)
    }
}
