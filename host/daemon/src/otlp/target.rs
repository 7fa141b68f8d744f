//! The collector that the owner named. The file is sealed, so that editing it cannot send events anywhere.

use std::{fs, io};

use anyhow::{Context, Result, anyhow, ensure};
use axum::http::HeaderName;
use barbless_channel::{Home, write_private};
use barbless_sandbox::Destination;
use serde::{Deserialize, Serialize};
use url::Url;

const FILE: &str = "otlp.sealed";
const PATH: &str = "/v1/logs";

/// Where events are sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    /// The collector's address for logs.
    pub url: String,
    /// Each header's name, and the name of the secret that holds its value.
    pub headers: Vec<(String, String)>,
    /// The id of the last event from before the export was turned on.
    pub since: i64,
}

impl Target {
    /// Checks a collector's base address, or its address for logs, and the names of the headers.
    pub fn new(address: &str, headers: Vec<(String, String)>) -> Result<Self> {
        let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.context("a collector's address is a URL such as http://localhost:4318")?;
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the address holds a credential; keep that with `barbless secrets set`, and name it in --header"
        );
        let is_local = Destination::parse(url.as_str()).is_ok_and(|destination| destination.is_local());
        ensure!(
            headers.is_empty() || url.scheme() == "https" || is_local,
            "a header's secret would cross the network in the clear; use https"
        );
        for (name, _) in &headers {
            HeaderName::try_from(name).ok().with_context(|| format!("{name:?} is not a header's name"))?;
        }
        let base = url.path().trim_end_matches('/');
        url.set_path(&format!("{}{PATH}", base.strip_suffix(PATH).unwrap_or(base)));
        Ok(Self { url: url.into(), headers, since: 0 })
    }

    /// The home's collector, if the export is on.
    pub fn read(home: &Home) -> Result<Option<Self>> {
        let sealed = match fs::read(home.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("cannot read {FILE}"))?,
        };
        let plain = crate::keeper(home).unseal(FILE, &sealed).map_err(|cause| anyhow!("{FILE}: {cause}"))?;
        Ok(serde_json::from_slice(&plain)?)
    }

    /// Turns the export on.
    pub fn write(&self, home: &Home) -> Result<()> {
        let sealed = crate::keeper(home).seal(FILE, &serde_json::to_vec(self)?).map_err(anyhow::Error::msg)?;
        write_private(&home.join(FILE), &sealed).with_context(|| format!("cannot write {FILE}"))
    }

    /// Turns the export off.
    pub fn remove(home: &Home) -> Result<()> {
        match fs::remove_file(home.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {FILE}")),
        }
    }
}
