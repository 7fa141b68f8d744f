//! `barbless-hook`, the program that agents run.
// Rust's own start-up reads /proc/self/maps to set up its stack guard, which costs as much as a round trip.
#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    // SAFETY: takes no pointers. A closed pipe must be an error to handle, as Rust's start-up would have made it.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    barbless_client::run().into()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn main() -> std::process::ExitCode {
    barbless_client::run().into()
}
