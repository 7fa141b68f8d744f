//! The environment and port with which the owner last started the daemon. A client starts it the same way, since its
//! own environment is the agent's, which a repository can set.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use barbless_channel::{Home, Token, os, write_private};
use barbless_store::Custody;
use serde::{Deserialize, Serialize};

/// Encrypted, as an environment holds keys and paths; under the token, as a key store may need that environment.
const FILE: &str = "environment.sealed";

#[derive(Serialize, Deserialize)]
struct Saved {
    port: Option<u16>,
    variables: Vec<(OsString, OsString)>,
}

fn key(token: &Token) -> Custody {
    Custody::from_key(&token.derive("barbless environment v1"))
}

pub(crate) fn save(home: &Home, token: &Token, port: Option<u16>) -> io::Result<()> {
    let saved = serde_json::to_vec(&Saved { port, variables: std::env::vars_os().collect() })?;
    write_private(&home.join(FILE), &key(token).seal(FILE.as_bytes(), &saved))
}

/// Gives `command` the owner's environment in place of this process's, and gives the owner's port.
pub fn restore(home: &Home, command: &mut Command) -> Option<u16> {
    let read = || {
        let opened = key(&Token::read(home).ok()?).unseal(FILE.as_bytes(), &std::fs::read(home.join(FILE)).ok()?);
        serde_json::from_slice(&opened.ok()?).ok()
    };
    let Saved { port, variables } = read().unwrap_or_else(|| plain(home));
    command.env_clear().envs(variables);
    port
}

/// For a daemon that its owner never started. A home of the default name tells where the user's own home is.
fn plain(home: &Home) -> Saved {
    let user_home = home.path().parent().filter(|_| home.path().ends_with(".barbless")).map(Path::to_owned);
    let mut variables = os::base_environment();
    variables
        .extend(user_home.map(|folder| (if cfg!(windows) { "USERPROFILE" } else { "HOME" }.into(), folder.into())));
    Saved { port: None, variables }
}
