//! `gateway.endpoint`: where the daemon listens, for as long as it runs.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::{Code, Failure, Home, os, write_private};

pub(crate) const FILE: &str = "gateway.endpoint";

/// A running daemon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// The address and port that it bound.
    pub address: SocketAddr,
    /// Its process.
    pub pid: u32,
}

#[derive(Serialize, Deserialize)]
struct Written {
    address: String,
    port: u16,
    pid: u32,
}

impl Endpoint {
    /// The daemon that the home names. With no file, a damaged one or a dead process, there is none.
    pub fn read(home: &Home) -> Result<Option<Self>, Failure> {
        let written = fs::read(home.join(FILE)).ok().and_then(|bytes| serde_json::from_slice::<Written>(&bytes).ok());
        let Some(Written { address, port, pid }) = written else { return Ok(None) };
        let loopback = |ip: &IpAddr| *ip == Ipv4Addr::LOCALHOST || *ip == Ipv6Addr::LOCALHOST;
        let ip = address.parse().ok().filter(loopback).ok_or_else(|| {
            Code::RemoteNotSupported.because(format_args!("{FILE} names an address other than 127.0.0.1 or ::1"))
        })?;
        Ok(os::is_alive(pid).then_some(Self { address: SocketAddr::new(ip, port), pid }))
    }

    /// Tells clients where to connect.
    pub fn write(&self, home: &Home) -> io::Result<()> {
        let written = Written { address: self.address.ip().to_string(), port: self.address.port(), pid: self.pid };
        write_private(&home.join(FILE), &serde_json::to_vec(&written)?)
    }

    /// Tells clients that no daemon runs.
    pub fn remove(home: &Home) {
        // A file that stays behind names a dead process, which clients read the same way.
        let _ = fs::remove_file(home.join(FILE));
    }
}
