//! Both ends of the proved loopback channel between a client and the daemon, and the home in which they meet.
//!
//! The client ([`Connection`]) checks who listens, then has the daemon ([`Gate`]) prove that it holds the token.
//! Only then does it send a request. Requests and replies are signed, and the token never crosses the socket.

mod connection;
mod endpoint;
mod failure;
mod gate;
mod home;
mod imports;
mod launch;
mod links;
mod message;
pub mod os;
mod record;
mod signing;
mod upgrade;

pub use connection::{Connection, ROUND_TRIP_LIMIT};
pub use endpoint::Endpoint;
pub use failure::{Code, Failure};
pub use gate::{Admitted, Gate, Handshake, Rejection};
pub use home::{Home, resolved, write_private};
pub use imports::{ARCHIVED_AGENT, is_plain_id};
pub use launch::{Launch, READY};
pub use links::{Links, MAX_LINKS};
pub use message::{Answer, Commitment, Envelope, Side, route};
pub use record::{Record, Recorder};
pub use signing::{Token, header, random};
pub use upgrade::wait_until;

/// The version of this end.
const VERSION: &str = env!("CARGO_PKG_VERSION");
