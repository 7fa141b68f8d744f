//! The reason codes with which a hook process fails.

use std::fmt;

use serde::{Deserialize, Serialize};

const RESTART: &str = "Run `barbless daemon stop` and `barbless daemon start`, which writes a new token.";
const NEW_PORT: &str =
    "Another program may hold the port. Run `barbless daemon stop` and `barbless daemon start` for a new one.";

macro_rules! codes {
    ($($variant:ident $(($status:ident))? $name:literal $about:literal $remedy:expr,)*) => {
        /// Why an event was not served. Users search for these names, so they never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Code {
            $(#[doc = $about] $variant $(($status))?,)*
        }

        impl Code {
            /// Each code's name, less any status, with what to do about it.
            pub const REMEDIES: &[(&str, &str)] = &[$(($name, $remedy)),*];

            fn name(self) -> &'static str {
                match self { $(Self::$variant { .. } => $name,)* }
            }
        }
    };
}

codes! {
    HomeMismatch "HOME_MISMATCH" "`BARBLESS_HOME` names another home than the mount does."
        "Unset BARBLESS_HOME, in your shell and in the `env` of the project's agent settings; or run `barbless \
         setup` for that home.",
    HomeInWorktree "HOME_IN_WORKTREE" "The home lies where a project could write to it."
        "Move the home out of every repository and working folder, then run `barbless setup --home DIR`.",
    HomeNotLocal "HOME_NOT_LOCAL" "The home is on a network or device path."
        "Choose a folder on a local disk, and run `barbless setup --home DIR`.",
    HomeUnresolved "HOME_UNRESOLVED" "There is no telling where the home is."
        "Run `barbless setup --home DIR`, which writes the pointer file and the mounts anew.",
    Usage "USAGE" "The client's flags are wrong."
        "Run `barbless mount AGENT`, which writes the hook's command anew.",
    EventUnreadable "EVENT_UNREADABLE" "The event is too large, or not a JSON object."
        "An event must be one JSON object of at most 16 MiB. If the agent sent this one, update barbless.",
    PromptMissing "PROMPT_MISSING" "A prompt event has no prompt."
        "Run `barbless mount AGENT`, in case the entry names the wrong event. If it goes on, update barbless.",
    TokenMissing "TOKEN_MISSING" "The token file is gone."
        RESTART,
    TokenUnreadable "TOKEN_UNREADABLE" "The token file cannot be read, or holds no token."
        "Delete gateway.token in the home, then run `barbless daemon stop` and `barbless daemon start`.",
    GatewayNotRunning "GATEWAY_NOT_RUNNING" "No daemon runs, and none could be started."
        "Run `barbless daemon start`, which says what keeps it from starting.",
    ListenerMismatch "LISTENER_MISMATCH" "Who listens on the port cannot be established."
        NEW_PORT,
    ListenerNotOwner "LISTENER_NOT_OWNER" "Another user listens on the port."
        "Run the agent as the user who owns the home. If you did, run `barbless daemon stop` and `barbless daemon \
         start`.",
    ServerProofFailed "SERVER_PROOF_FAILED" "The listener did not prove that it holds the token, or did not sign its reply."
        NEW_PORT,
    HelloRateLimited "HELLO_RATE_LIMITED" "The daemon sheds hellos."
        "End the program that floods the daemon's port; or run `barbless daemon stop` and `barbless daemon start` \
         for a new port.",
    GatewayUnreachable "GATEWAY_UNREACHABLE" "The connection failed or broke."
        "See daemon.log in the home for a crash, and allow loopback connections in any firewall. Then run \
         `barbless daemon start`.",
    Timeout "TIMEOUT" "Something did not answer in time."
        "Look for a slow hook in `barbless hooks log`. If the daemon hangs, run `barbless daemon stop` and \
         `barbless daemon start`.",
    AuthRefused "AUTH_REFUSED" "The daemon did not accept the request's signature."
        "Check that the clock did not jump, then run `barbless daemon stop` and `barbless daemon start`.",
    RequestRejected(u16) "REQUEST_REJECTED" "The daemon turned the request down, with this HTTP status."
        "Install barbless and barbless-hook of one version side by side, then run `barbless setup`.",
    GatewayError(u16) "GATEWAY_ERROR" "The daemon failed, with this HTTP status."
        "See daemon.log in the home, and check that the disk has room. Then run `barbless daemon stop` and \
         `barbless daemon start`.",
    RemoteNotSupported "REMOTE_NOT_SUPPORTED" "The endpoint file names an address other than loopback."
        "The daemon has to run on this machine. Run `barbless daemon stop` and `barbless daemon start`, which \
         write gateway.endpoint anew.",
    InternalError "INTERNAL_ERROR" "The client has a bug."
        "Update barbless. If it goes on, report it with the agent's name and version.",
}

impl Code {
    /// A failure with this code and cause.
    pub fn because(self, cause: impl fmt::Display) -> Failure {
        Failure { code: self, cause: cause.to_string() }
    }

    /// What to do about the code that is shown as `code`.
    pub fn remedy_for(code: &str) -> Option<&'static str> {
        Self::REMEDIES.iter().find(|(name, _)| code.split(':').next() == Some(name)).map(|(_, remedy)| *remedy)
    }

    /// What to do about it.
    pub fn remedy(self) -> &'static str {
        Self::remedy_for(self.name()).unwrap_or_default()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RequestRejected(status) | Self::GatewayError(status) => write!(formatter, "{}:{status}", self.name()),
            _ => formatter.write_str(self.name()),
        }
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
        format!("barbless: {self}. Run `barbless doctor` in a terminal for the remedy.")
    }
}
