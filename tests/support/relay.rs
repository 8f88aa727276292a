//! Stands between the binary and a real server on this machine, and can slow down or cut the line.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Default)]
pub struct Relay {
    pub address: String,
    /// While this is set, every connection is closed at its next byte.
    pub is_cut: AtomicBool,
    /// The next answer that passes 100 kB stalls for this long.
    pub stall: Mutex<Option<Duration>>,
    pub requests: Mutex<Vec<u8>>,
}

impl Relay {
    pub fn to(upstream: &str) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Arc::new(Self {
            address: listener.local_addr().unwrap().to_string(),
            ..Self::default()
        });
        let (shared, upstream) = (Arc::clone(&relay), upstream.to_owned());
        std::thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let server = TcpStream::connect(&upstream).unwrap();
                let directions = [
                    (client.try_clone().unwrap(), server.try_clone().unwrap(), false),
                    (server, client, true),
                ];
                for (from, to, is_answer) in directions {
                    let relay = Arc::clone(&shared);
                    std::thread::spawn(move || relay.pass(from, to, is_answer));
                }
            }
        });
        relay
    }

    fn pass(&self, mut from: TcpStream, mut to: TcpStream, is_answer: bool) {
        let mut buffer = vec![0; 16 << 10];
        let mut passed = 0;
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            passed += count;
            if !is_answer {
                self.requests.lock().unwrap().extend(&buffer[..count]);
            } else if passed > 100_000 {
                let stall = self.stall.lock().unwrap().take();
                std::thread::sleep(stall.unwrap_or_default());
            }
            if self.is_cut.load(Ordering::Relaxed) || to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    }
}
