//! One streaming gRPC call, in plaintext and with no credentials. A real client would use tonic.

use ackline::{Code, Error, Result};
use bytes::{Buf, BufMut, BytesMut};
use prost::Message;

/// A flag for compression, and the message's size.
const PREFIX_BYTES: usize = 5;
const MAX_MESSAGE_BYTES: usize = 64 << 20;
const WINDOW_BYTES: u32 = 4 << 20;

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Unavailable, format!("the drop copy: {cause}"))
}

pub fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::DataLoss, format!("cannot read the drop copy: {cause}"))
}

/// The call's status, if these headers have one.
fn check_status(headers: &http::HeaderMap) -> Result<()> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let code = match text("grpc-status").and_then(|status| status.parse::<i32>().ok()) {
        None | Some(0) => return Ok(()),
        Some(status) => Code::from(status),
    };
    // The same request would only be refused again.
    let code = if code == Code::InvalidArgument { Code::FailedPrecondition } else { code };
    Err(Error::new(code, format!("the drop copy: {}", text("grpc-message").unwrap_or_default())))
}

pub struct Stream {
    body: h2::RecvStream,
    unread: BytesMut,
}

impl Stream {
    pub async fn open(target: &str, method: &str, request: &impl Message) -> Result<Self> {
        let socket = tokio::net::TcpStream::connect(target).await.map_err(broken)?;
        socket.set_nodelay(true).map_err(broken)?;
        let mut builder = h2::client::Builder::new();
        builder.initial_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES);
        let (client, connection) = builder.handshake(socket).await.map_err(broken)?;
        tokio::spawn(connection); // Its failure is the stream's too.

        let head = http::Request::post(format!("http://{target}{method}"))
            .header("content-type", "application/grpc")
            .header("te", "trailers");
        let head = head.body(()).map_err(broken)?;
        let mut client = client.ready().await.map_err(broken)?;
        let (response, mut sender) = client.send_request(head, false).map_err(broken)?;
        let mut frame = BytesMut::new();
        frame.put_u8(0);
        frame.put_u32(request.encoded_len() as u32);
        frame.extend(request.encode_to_vec());
        sender.send_data(frame.freeze(), true).map_err(broken)?;

        let response = response.await.map_err(broken)?;
        check_status(response.headers())?;
        Ok(Self { body: response.into_body(), unread: BytesMut::new() })
    }

    pub async fn next<M: Message + Default>(&mut self) -> Result<Option<M>> {
        if !self.fill(PREFIX_BYTES).await? {
            return Ok(None);
        }
        let (is_compressed, size) = (self.unread.get_u8() != 0, self.unread.get_u32() as usize);
        if is_compressed || size > MAX_MESSAGE_BYTES {
            return Err(unreadable("a message is compressed, or too large"));
        }
        if !self.fill(size).await? {
            return Err(broken("it ended inside a message"));
        }
        M::decode(self.unread.split_to(size)).map(Some).map_err(unreadable)
    }

    /// False if the call ends first.
    async fn fill(&mut self, size: usize) -> Result<bool> {
        while self.unread.len() < size {
            let Some(data) = self.body.data().await.transpose().map_err(broken)? else {
                let trailers = self.body.trailers().await.map_err(broken)?;
                return check_status(&trailers.unwrap_or_default()).map(|()| false);
            };
            self.body.flow_control().release_capacity(data.len()).map_err(broken)?;
            self.unread.extend_from_slice(&data);
        }
        Ok(true)
    }
}
