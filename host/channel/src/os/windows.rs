//! Windows. Files under the user's profile are private by inheritance, so no modes are set.

use std::ffi::OsString;
use std::fs::OpenOptions;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::windows::io::{AsRawHandle, AsRawSocket, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{io, ptr, slice};

use windows_sys::Win32::Foundation::{HANDLE, HANDLE_FLAG_INHERIT, STILL_ACTIVE, SetHandleInformation};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP6ROW_OWNER_PID, MIB_TCPROW_OWNER_PID, TCP_TABLE_OWNER_PID_CONNECTIONS,
};
use windows_sys::Win32::Networking::WinSock::{AF_INET, AF_INET6, SO_EXCLUSIVEADDRUSE, SOL_SOCKET, setsockopt};
use windows_sys::Win32::Security::{GetLengthSid, GetTokenInformation, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS, GetExitCodeProcess, OpenProcess, OpenProcessToken,
    PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_TERMINATE, TerminateProcess,
};

use crate::{Code, Endpoint, Failure};

fn succeeded(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn open_process(id: u32, access: u32) -> io::Result<OwnedHandle> {
    // SAFETY: takes no pointers.
    let handle = unsafe { OpenProcess(access, 0, id) };
    succeeded((!handle.is_null()).into())?;
    // SAFETY: the handle is open, and nothing else owns it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// Whether a process with this id exists.
pub fn is_alive(id: u32) -> bool {
    open_process(id, PROCESS_QUERY_LIMITED_INFORMATION).is_ok_and(|process| {
        let mut code = 0;
        // SAFETY: the handle is open, and `code` outlives the call.
        unsafe { GetExitCodeProcess(process.as_raw_handle(), &mut code) != 0 && code == STILL_ACTIVE as u32 }
    })
}

/// Ends a process. A detached one cannot be asked to.
pub fn terminate(id: u32, _force: bool) -> io::Result<()> {
    let process = open_process(id, PROCESS_TERMINATE)?;
    // SAFETY: the handle is open.
    succeeded(unsafe { TerminateProcess(process.as_raw_handle(), 0) })
}

/// Listens on `address`, which no other socket can then bind.
pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = socket2::Socket::new(socket2::Domain::for_address(address), socket2::Type::STREAM, None)?;
    let on = 1i32.to_ne_bytes();
    // SAFETY: the socket is open, and `on` is as long as is said.
    let result = unsafe { setsockopt(socket.as_raw_socket() as _, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, on.as_ptr(), 4) };
    succeeded((result == 0).into())?;
    socket.bind(&address.into())?;
    socket.listen(1024)?;
    Ok(socket.into())
}

/// Options that create a file for its owner alone.
pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub(crate) fn make_atomic_private(_: &mut atomic_write_file::OpenOptions) {}

/// Closes a folder to other users.
pub fn make_folder_private(_: &Path) -> io::Result<()> {
    Ok(())
}

/// The environment of a daemon that its owner never started. Sockets do not work without `SystemRoot`.
pub fn base_environment() -> Vec<(OsString, OsString)> {
    let mut root = [0; 260];
    // SAFETY: the buffer is as long as is said.
    let length = unsafe { windows_sys::Win32::System::SystemInformation::GetWindowsDirectoryW(root.as_mut_ptr(), 260) };
    let root = String::from_utf16_lossy(root.get(..length as usize).unwrap_or_default());
    vec![("PATH".into(), format!(r"{root}\System32").into()), ("SystemRoot".into(), root.into())]
}

/// Cuts a child loose from the caller's console and pipes. An agent waits for its hook's pipes to close.
pub(crate) fn detach(command: &mut Command) {
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: clears a flag on a handle, or fails if there is none.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
}

/// The same for every login: here only the logon task turns barbless on again.
pub(crate) fn login_id() -> Vec<u8> {
    Vec::new()
}

/// Checks that the other end of `stream` is the process that the endpoint names, and that it is this user's.
pub(crate) fn check_peer(stream: &TcpStream, endpoint: &Endpoint) -> Result<(), Failure> {
    let owner = stream.local_addr().and_then(|client| socket_owner(endpoint.address, client));
    if owner.ok() != Some(endpoint.pid) {
        return Err(Code::ListenerMismatch.because("another process listens on the daemon's port"));
    }
    match (user_of(endpoint.pid), user_of(std::process::id())) {
        (Ok(theirs), Ok(ours)) if theirs == ours => Ok(()),
        _ => Err(Code::ListenerNotOwner.because("another user listens on the daemon's port")),
    }
}

fn socket_owner(server: SocketAddr, client: SocketAddr) -> io::Result<u32> {
    let ends = (server.port(), client.port());
    let is_ours = |local: u32, remote: u32| (u16::from_be(local as u16), u16::from_be(remote as u16)) == ends;
    let found = if server.is_ipv4() {
        let loopback = u32::from_ne_bytes([127, 0, 0, 1]);
        let mut rows = connections::<MIB_TCPROW_OWNER_PID>(AF_INET)?.into_iter();
        rows.find(|row| row.dwLocalAddr == loopback && is_ours(row.dwLocalPort, row.dwRemotePort))
            .map(|row| row.dwOwningPid)
    } else {
        let loopback = std::net::Ipv6Addr::LOCALHOST.octets();
        let mut rows = connections::<MIB_TCP6ROW_OWNER_PID>(AF_INET6)?.into_iter();
        rows.find(|row| row.ucLocalAddr == loopback && is_ours(row.dwLocalPort, row.dwRemotePort))
            .map(|row| row.dwOwningPid)
    };
    found.ok_or_else(|| io::ErrorKind::NotFound.into())
}

/// The TCP table of one address family, whose rows are `Row`s.
fn connections<Row: Copy>(family: u16) -> io::Result<Vec<Row>> {
    let mut size = 16 << 10;
    // The table may grow between learning its size and reading it.
    for _ in 0..4 {
        let mut table = vec![0u32; size as usize / 4 + 1];
        let class = TCP_TABLE_OWNER_PID_CONNECTIONS;
        // SAFETY: the buffer holds `size` bytes.
        if unsafe { GetExtendedTcpTable(table.as_mut_ptr().cast(), &mut size, 0, family.into(), class, 0) } == 0 {
            // SAFETY: the table is a count and then that many rows, which are aligned as `u32` is.
            return Ok(unsafe { slice::from_raw_parts(table[1..].as_ptr().cast(), table[0] as usize) }.to_vec());
        }
    }
    Err(io::Error::other("the TCP table cannot be read"))
}

/// The security identifier of a process's user.
fn user_of(id: u32) -> io::Result<Vec<u8>> {
    let process = open_process(id, PROCESS_QUERY_LIMITED_INFORMATION)?;
    let mut token: HANDLE = ptr::null_mut();
    let (mut buffer, mut length) = ([0u64; 32], 0);
    // SAFETY: each handle is open while it is used, and the buffer is aligned and as long as is said. On success it
    // begins with a `TOKEN_USER` that points to a SID within it.
    unsafe {
        succeeded(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        succeeded(GetTokenInformation(token.as_raw_handle(), TokenUser, buffer.as_mut_ptr().cast(), 256, &mut length))?;
        let sid = (*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid;
        Ok(slice::from_raw_parts(sid.cast::<u8>(), GetLengthSid(sid) as usize).to_vec())
    }
}
