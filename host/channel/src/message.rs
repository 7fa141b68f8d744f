//! What travels in the bodies of the channel's requests and replies.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Failure, Links, random};

/// The channel's routes. All take `POST`, and all but the hello are signed.
pub mod route {
    /// A nonce in, the daemon's proof out.
    pub const HELLO: &str = "/channel/hello";
    /// An [`Envelope`](super::Envelope) and its payload in, an [`Answer`](super::Answer) out.
    pub const EVENT: &str = "/channel/event";
    /// Keeps waiting for the answer to this connection's event.
    pub const WAIT: &str = "/channel/wait";
    /// A request from the command line for what only the running daemon holds.
    pub const CONTROL: &str = "/channel/control";
}

/// Which half of a turn a text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What the user wrote.
    Prompt,
    /// What the agent answered.
    Answer,
}

impl Side {
    /// Both, in a turn's order.
    pub const BOTH: [Self; 2] = [Self::Prompt, Self::Answer];
}

impl std::fmt::Display for Side {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(if *self == Self::Prompt { "prompt" } else { "answer" })
    }
}

/// Stands for a text without telling it: whoever has the text and the salt can show that it is this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commitment {
    /// `sha256(tag, 0x00, salt, text)`.
    #[serde(with = "hex")]
    pub digest: [u8; 32],
    /// Fresh for each text, so that a short text cannot be guessed from its digest.
    #[serde(with = "hex")]
    pub salt: [u8; 32],
}

impl Commitment {
    /// Commits to `text` under a fresh salt.
    pub fn new(side: Side, text: &str) -> Self {
        Self::with_salt(side, random(), text)
    }

    /// The same each time that `text` is delivered in a session, by which the daemon knows a second delivery. It tells
    /// no more than a commitment with its salt does, and is stored only keyed.
    pub fn echo(side: Side, session: &str, text: &str) -> String {
        hex::encode(Self::with_salt(side, Sha256::digest(session).into(), text).digest)
    }

    /// Commits to `text` under a known salt.
    pub fn with_salt(side: Side, salt: [u8; 32], text: &str) -> Self {
        let tag = match side {
            Side::Prompt => "barbless.prompt.v1",
            Side::Answer => "barbless.answer.v1",
        };
        let digest = Sha256::new().chain_update(tag).chain_update([0]).chain_update(salt).chain_update(text);
        Self { digest: digest.finalize().into(), salt }
    }
}

/// What the client says about the payload that follows it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Envelope {
    /// Whose dialect the payload is in.
    pub agent: String,
    /// The agent's name for the event.
    pub event: String,
    /// The commitment to the event's prompt or answer.
    pub commitment: Option<Commitment>,
    /// Whether a prompt or an answer was taken out of the payload.
    pub withheld: bool,
    /// Whether the agent has nobody to ask, and would wait for ever.
    #[serde(default)]
    pub headless: bool,
    /// Tells the mount that it came through from another of the same agent.
    #[serde(default)]
    pub mount: u64,
    /// The [`Commitment::echo`] of the prompt or answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub echo: Option<String>,
    /// The prompt's URLs, once the daemon has asked for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub links: Option<Links>,
    /// Set if `BARBLESS_CAPTURE` is `off`, to the value of `BARBLESS_LANE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture_off: Option<String>,
}

impl Envelope {
    /// A request's body: the envelope on one line, then the payload.
    pub fn pack(&self, payload: &str) -> Vec<u8> {
        [&serde_json::to_vec(self).expect("an envelope is JSON"), &b"\n"[..], payload.as_bytes()].concat()
    }

    /// The envelope and the payload of a request's body.
    pub fn unpack(body: &[u8]) -> Option<(Self, &str)> {
        let (envelope, payload) = str::from_utf8(body).ok()?.split_once('\n')?;
        Some((serde_json::from_str(envelope).ok()?, payload))
    }
}

/// The daemon's answer to an event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer<Reply> {
    /// What to tell the agent.
    Done(Reply),
    /// Something reads the text that was withheld: send the event again, whole.
    NeedText,
    /// The pages that the prompt links to are frozen: send the event again, with its URLs.
    NeedLinks,
    /// Hooks are still running: ask [`route::WAIT`].
    Pending,
    /// The event could not be served.
    Failed(Failure),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commitment_is_the_documented_digest() {
        let commitment = Commitment::with_salt(Side::Prompt, [b'a'; 32], "hello");
        assert_eq!(hex::encode(commitment.digest), "0fe6e978cf3365bc82311637cdef2ce9b499521e1c5e5127785764e360082ff3");
    }
}
