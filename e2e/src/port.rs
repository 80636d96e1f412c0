//! Loopback ports that stay a test's own, even while its server is down.

use std::fmt;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::Range;

use crate::PATIENCE;

/// Below the range from which Linux picks the ports of outgoing connections.
const PORTS: Range<u16> = 21_000..29_000;

/// A free port. A lock on a file keeps other tests off it, in any process, until it is dropped.
pub struct Port {
    number: u16,
    _lock: File,
}

impl Port {
    /// Reserves a port on which nothing listens.
    pub fn reserve() -> Self {
        let user = rustix::process::getuid().as_raw();
        let locks = std::env::temp_dir().join(format!("grampus-e2e-ports-{user}"));
        fs::create_dir_all(&locks).expect("a folder for locks");
        let reserve = |number: u16| {
            let lock = File::create(locks.join(number.to_string())).expect("a lock file");
            lock.try_lock().ok()?;
            TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            Some(Self { number, _lock: lock })
        };
        PORTS.into_iter().find_map(reserve).expect("a free port")
    }

    /// Its number.
    pub fn number(&self) -> u16 {
        self.number
    }

    /// Listens on it, as another program might.
    pub fn occupy(&self) -> TcpListener {
        TcpListener::bind((Ipv4Addr::LOCALHOST, self.number)).expect("a reserved port is free")
    }

    /// The status with which an HTTP server on it answers a GET, if one does.
    pub fn http_status(&self, path: &str) -> Option<u16> {
        self.http_get(path)?.split(' ').nth(1)?.parse().ok()
    }

    /// The sum of the series of a metric that an HTTP server on it has at `/metrics`.
    pub fn metric(&self, name: &str) -> f64 {
        let metrics = self.http_get("/metrics").expect("metrics");
        let series = metrics.lines().filter(|line| line.split([' ', '{']).next() == Some(name));
        let values = series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok());
        values.reduce(|sum, value| sum + value).unwrap_or_else(|| panic!("no metric {name}"))
    }

    /// The whole answer of an HTTP server on it to a GET.
    pub fn http_get(&self, path: &str) -> Option<String> {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.number)).ok()?;
        stream.set_read_timeout(Some(PATIENCE)).ok()?;
        // In this version, an answer is not cut into chunks, and the server then hangs up.
        let request = format!("GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n");
        stream.write_all(request.as_bytes()).ok()?;
        let mut response = String::new();
        stream.read_to_string(&mut response).ok()?;
        Some(response)
    }
}

impl fmt::Display for Port {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.fmt(formatter)
    }
}
