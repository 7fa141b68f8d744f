//! The reason codes with which a hook process fails.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why an event was not served. Users search for these names, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    /// There is no telling where the home is.
    HomeUnresolved,
    /// The client's flags are wrong.
    Usage,
    /// The event is too large, or not a JSON object.
    EventUnreadable,
    /// A prompt event has no prompt.
    PromptMissing,
    /// The token file is gone.
    TokenMissing,
    /// The token file cannot be read, or holds no token.
    TokenUnreadable,
    /// No daemon runs, and none could be started.
    GatewayNotRunning,
    /// Who listens on the port cannot be established.
    ListenerMismatch,
    /// Another user listens on the port.
    ListenerNotOwner,
    /// The listener did not prove that it holds the token, or did not sign its reply.
    ServerProofFailed,
    /// The daemon sheds hellos.
    HelloRateLimited,
    /// The connection failed or broke.
    GatewayUnreachable,
    /// Something did not answer in time.
    Timeout,
    /// The daemon did not accept the request's signature.
    AuthRefused,
    /// The daemon turned the request down, with this HTTP status.
    RequestRejected(u16),
    /// The daemon failed, with this HTTP status.
    GatewayError(u16),
    /// The endpoint file names an address other than loopback.
    RemoteNotSupported,
    /// The client has a bug.
    InternalError,
}

impl Code {
    /// A failure with this code and cause.
    pub fn because(self, cause: impl fmt::Display) -> Failure {
        Failure { code: self, cause: cause.to_string() }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::HomeUnresolved => "HOME_UNRESOLVED",
            Self::Usage => "USAGE",
            Self::EventUnreadable => "EVENT_UNREADABLE",
            Self::PromptMissing => "PROMPT_MISSING",
            Self::TokenMissing => "TOKEN_MISSING",
            Self::TokenUnreadable => "TOKEN_UNREADABLE",
            Self::GatewayNotRunning => "GATEWAY_NOT_RUNNING",
            Self::ListenerMismatch => "LISTENER_MISMATCH",
            Self::ListenerNotOwner => "LISTENER_NOT_OWNER",
            Self::ServerProofFailed => "SERVER_PROOF_FAILED",
            Self::HelloRateLimited => "HELLO_RATE_LIMITED",
            Self::GatewayUnreachable => "GATEWAY_UNREACHABLE",
            Self::Timeout => "TIMEOUT",
            Self::AuthRefused => "AUTH_REFUSED",
            Self::RequestRejected(status) => return write!(formatter, "REQUEST_REJECTED:{status}"),
            Self::GatewayError(status) => return write!(formatter, "GATEWAY_ERROR:{status}"),
            Self::RemoteNotSupported => "REMOTE_NOT_SUPPORTED",
            Self::InternalError => "INTERNAL_ERROR",
        })
    }
}

/// A reason code and its cause in words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {cause}")]
pub struct Failure {
    /// What kind of failure it is.
    pub code: Code,
    /// What happened. It holds no text from the event.
    pub cause: String,
}

impl Failure {
    /// What the user is told: the code, the cause and the way out.
    pub fn message(&self) -> String {
        let way_out = match self.code {
            Code::Usage | Code::HomeUnresolved => "Correct the hook's command in the agent's settings.",
            Code::EventUnreadable | Code::PromptMissing => "No hook ran for this event.",
            _ => "To restart the daemon, run `barbless daemon stop` and `barbless daemon start` in a terminal.",
        };
        format!("barbless: {self}. {way_out}")
    }
}
