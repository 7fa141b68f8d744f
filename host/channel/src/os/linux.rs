//! Who owns the other end of a loopback connection on Linux.

use std::net::{IpAddr, SocketAddr, TcpStream};
use std::{fs, io};

use netlink_packet_core::{NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, SocketId, StateFlags};
use netlink_packet_sock_diag::{AF_INET, AF_INET6, IPPROTO_TCP, SockDiagMessage};
use netlink_sys::protocols::NETLINK_SOCK_DIAG;

use crate::{Code, Endpoint, Failure};

/// Differs after each boot.
pub(crate) fn login_id() -> Vec<u8> {
    fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

/// In a static program the `getrandom` crate does not find the system call, and opens two devices instead.
pub(crate) fn fill_random(bytes: &mut [u8; 32]) -> io::Result<()> {
    // SAFETY: the buffer is as long as is said.
    match unsafe { libc::syscall(libc::SYS_getrandom, bytes.as_mut_ptr(), bytes.len(), 0) } {
        32 => Ok(()),
        _ => getrandom::fill(bytes).map_err(|error| io::Error::other(error.to_string())),
    }
}

/// Checks that the other end of `stream` belongs to this user.
pub(crate) fn check_peer(stream: &TcpStream, endpoint: &Endpoint) -> Result<(), Failure> {
    let server = endpoint.address;
    // Some containers block netlink. The table in procfs says the same, ten times slower.
    let owner = stream.local_addr().and_then(|client| {
        netlink_sys::Socket::new(NETLINK_SOCK_DIAG)
            .and_then(|netlink| owner_by(|local, remote| ask_netlink(&netlink, local, remote), server, client))
            .or_else(|_| owner_by(read_procfs, server, client))
    });
    match owner {
        Ok(uid) if uid == rustix::process::geteuid().as_raw() => Ok(()),
        Ok(uid) => Err(Code::ListenerNotOwner.because(format_args!("user {uid} listens on the daemon's port"))),
        Err(error) => {
            Err(Code::ListenerMismatch.because(format_args!("cannot tell who listens on the daemon's port ({error})")))
        }
    }
}

/// `lookup` finds the socket with a local and a remote address, and gives its owner and inode.
fn owner_by(
    lookup: impl Fn(SocketAddr, SocketAddr) -> io::Result<(u32, u64)>,
    server: SocketAddr,
    client: SocketAddr,
) -> io::Result<u32> {
    match lookup(server, client)? {
        // Until it is accepted a socket has no inode, and older kernels then give root as its owner.
        (0, 0) => {
            let nobody: IpAddr = if server.is_ipv4() { [0u8; 4].into() } else { [0u8; 16].into() };
            lookup(server, SocketAddr::new(nobody, 0)).map(|(uid, _)| uid)
        }
        (uid, _) => Ok(uid),
    }
}

fn ask_netlink(socket: &netlink_sys::Socket, local: SocketAddr, remote: SocketAddr) -> io::Result<(u32, u64)> {
    const ANY_COOKIE: [u8; 8] = [0xff; 8];
    let mut request = NetlinkMessage::from(SockDiagMessage::InetRequest(InetRequest {
        family: if local.is_ipv4() { AF_INET } else { AF_INET6 },
        protocol: IPPROTO_TCP,
        extensions: ExtensionFlags::empty(),
        states: StateFlags::all(),
        socket_id: SocketId {
            source_port: local.port(),
            destination_port: remote.port(),
            source_address: local.ip(),
            destination_address: remote.ip(),
            interface_id: 0,
            cookie: ANY_COOKIE,
        },
    }));
    request.header.flags = NLM_F_REQUEST;
    request.finalize();
    let mut buffer = [0; 1024];
    request.serialize(&mut buffer[..request.buffer_len()]);

    socket.send(&buffer[..request.buffer_len()], 0)?;
    let length = socket.recv(&mut &mut buffer[..], 0)?.min(buffer.len());
    match NetlinkMessage::deserialize(&buffer[..length]).map_err(io::Error::other)?.payload {
        NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(found)) => {
            Ok((found.header.uid, found.header.inode.into()))
        }
        _ => Err(io::ErrorKind::NotFound.into()),
    }
}

fn read_procfs(local: SocketAddr, remote: SocketAddr) -> io::Result<(u32, u64)> {
    let spell = |address: SocketAddr| {
        let octets = match address.ip() {
            IpAddr::V4(ip) => ip.octets().to_vec(),
            IpAddr::V6(ip) => ip.octets().to_vec(),
        };
        let words = octets.as_chunks().0.iter().map(|word| format!("{:08X}", u32::from_ne_bytes(*word)));
        format!("{}:{:04X}", words.collect::<String>(), address.port())
    };
    let table = fs::read_to_string(if local.is_ipv4() { "/proc/net/tcp" } else { "/proc/net/tcp6" })?;
    let ends = format!(": {} {} ", spell(local), spell(remote));
    let found = table.lines().find(|row| row.contains(&ends)).and_then(|row| {
        let mut columns = row.split_whitespace();
        Some((columns.nth(7)?.parse().ok()?, columns.nth(1)?.parse().ok()?))
    });
    found.ok_or_else(|| io::ErrorKind::NotFound.into())
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn procfs_gives_the_owner_before_and_after_the_accept() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let client = TcpStream::connect(server).unwrap();
        let owner = || owner_by(read_procfs, server, client.local_addr().unwrap()).unwrap();
        assert_eq!(owner(), rustix::process::geteuid().as_raw());
        let _accepted = listener.accept().unwrap();
        assert_eq!(owner(), rustix::process::geteuid().as_raw());
    }
}
