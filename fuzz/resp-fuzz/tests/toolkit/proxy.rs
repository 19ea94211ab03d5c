//! Plants a fault in front of a sound server.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use resp_codec::{Decoder, Encoder, Protocol, RequestDecoder};

pub type Words = Vec<Vec<u8>>;

#[derive(Clone, Copy)]
pub enum Fault {
    /// Changes the requests with this name.
    Request(&'static str, fn(&mut Words)),
    /// Sends the second bytes in place of a reply that is the first.
    Reply(&'static [u8], &'static [u8]),
    /// Holds back each request whose name starts with this, and passes on those before it.
    Slow(&'static str, Duration),
}

/// The proxy's address. It serves until the tests end.
pub fn plant(fault: Fault, server: SocketAddr) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let upstream = TcpStream::connect(server).unwrap();
            let (mut requests, mut replies) = (RequestDecoder::new(), Decoder::new());
            let mut ahead = upstream.try_clone().unwrap();
            pump(&client, &upstream, move |input, output| {
                let Some(request) = requests.decode(input)? else { return Ok(None) };
                let mut words: Words = request.iter().map(<[u8]>::to_vec).collect();
                match fault {
                    Fault::Request(name, change) if is(&words[0], name) => change(&mut words),
                    Fault::Slow(start, delay)
                        if words[0].to_ascii_uppercase().starts_with(start.as_bytes()) =>
                    {
                        ahead.write_all(&std::mem::take(output))?;
                        thread::sleep(delay);
                    }
                    _ => {}
                }
                Encoder::new(output, Protocol::Resp2).request(&words);
                Ok(Some(request.wire_len()))
            });
            pump(&upstream, &client, move |input, output| {
                let Some(reply) = replies.decode(input)? else { return Ok(None) };
                output.extend(match fault {
                    Fault::Reply(right, wrong) if reply.wire_bytes() == right => wrong,
                    _ => reply.wire_bytes(),
                });
                Ok(Some(reply.wire_len()))
            });
        }
    });
    address
}

/// `translate` takes one frame from its input, if one is there, and returns its length.
fn pump(
    from: &TcpStream,
    to: &TcpStream,
    mut translate: impl FnMut(&[u8], &mut Vec<u8>) -> io::Result<Option<usize>> + Send + 'static,
) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    thread::spawn(move || -> io::Result<()> {
        let (mut input, mut chunk) = (Vec::new(), [0; 16 << 10]);
        while let Ok(len @ 1..) = from.read(&mut chunk) {
            input.extend_from_slice(&chunk[..len]);
            let mut output = Vec::new();
            while let Some(used) = translate(&input, &mut output)? {
                input.drain(..used);
            }
            to.write_all(&output)?;
        }
        to.shutdown(Shutdown::Both)
    });
}

pub fn is(word: &[u8], text: &str) -> bool {
    word.eq_ignore_ascii_case(text.as_bytes())
}
