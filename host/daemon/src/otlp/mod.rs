//! Sends the timeline to an OpenTelemetry collector. The timeline itself is the queue, so no hook has a part in this.

mod logs;
mod target;

use std::sync::Arc;
use std::time::Duration;

use axum::http::{Request, StatusCode};
use barbless_store::{Entry, Exported};
pub use target::Target;

use crate::Gateway;

const EVENTS_AT_ONCE: u32 = 512;
/// Of the events that wait, only this many of the newest are sent.
pub const MAX_WAITING: i64 = 10_000;
/// How long events gather before a request, and the first wait after a failure.
const PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);

/// Why a collector did not take a batch.
enum Failure {
    /// It may later, and not before this long.
    Passing(String, Duration),
    /// It never will.
    Lasting(String),
}

/// Exports for as long as the daemon runs, while the owner has named a collector.
pub(crate) async fn serve(gateway: Arc<Gateway>) {
    loop {
        let target = tokio::task::block_in_place(|| Target::read(&gateway.sessions.home));
        tokio::select! {
            () = gateway.otlp_changed.notified() => {}
            () = async {
                match target {
                    Ok(Some(target)) => export(&gateway, &target).await,
                    Ok(None) => std::future::pending().await,
                    // The key store may be locked for now.
                    Err(_) => tokio::time::sleep(LONGEST_PAUSE).await,
                }
            } => {}
        }
    }
}

async fn export(gateway: &Gateway, target: &Target) {
    let (mut written, mut pause) = (gateway.recorder.written.subscribe(), PAUSE);
    loop {
        written.mark_unchanged();
        match advance(gateway, target).await {
            Ok(caught_up) => {
                pause = PAUSE;
                if caught_up {
                    let _ = written.changed().await;
                    tokio::time::sleep(PAUSE).await;
                }
            }
            Err(asked) => {
                // Many hosts lose one collector at the same moment, and should not all come back at the same moment.
                let jitter = 1.0 + f64::from(barbless_channel::random()[0]) / 1024.0;
                tokio::time::sleep(pause.mul_f64(jitter).max(asked.min(LONGEST_RETRY_AFTER))).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        }
    }
}

/// Deals with the next batch, and says whether that was the last. The error is how long to wait at least.
async fn advance(gateway: &Gateway, target: &Target) -> Result<bool, Duration> {
    let since = target.since;
    let next = gateway.read(move |sessions| {
        sessions.stored(|store| {
            let (mut exported, last) = (store.exported()?, store.last_event()?);
            let after = exported.after.max(since).min(last);
            exported.after = after.max(last - MAX_WAITING);
            exported.dropped += (exported.after - after) as u64;
            Ok((store.events_after(exported.after, EVENTS_AT_ONCE)?, exported))
        })
    });
    let (entries, mut exported): (_, Exported) = next.await.map_err(|_| Duration::ZERO)?;
    let (Some(last), count) = (entries.last(), entries.len() as u64) else { return Ok(true) };

    let sent = send(gateway, target, &entries).await;
    let (rejected, problem) = match sent {
        Ok(0) => (0, None),
        Ok(rejected) => (rejected.min(count), Some(format!("the collector rejected {rejected} of {count} events"))),
        Err(Failure::Lasting(problem)) => (count, Some(problem)),
        Err(Failure::Passing(problem, wait)) => {
            exported.problem = Some(problem);
            let _ = gateway.write(move |writing| writing.store.set_exported(&exported)).await;
            return Err(wait);
        }
    };
    let (sent, dropped) = (exported.sent + count - rejected, exported.dropped + rejected);
    let exported = Exported { after: last.id, sent, dropped, problem };
    gateway.write(move |writing| writing.store.set_exported(&exported)).await.map_err(|_| Duration::ZERO)?;
    Ok(count < u64::from(EVENTS_AT_ONCE))
}

/// Sends one batch, and gives how many of it the collector rejected.
async fn send(gateway: &Gateway, target: &Target, entries: &[Entry]) -> Result<u64, Failure> {
    let passing = |problem| Failure::Passing(problem, Duration::ZERO);
    let secrets = barbless_sandbox::Services::secrets(&*gateway.pipeline);
    let mut request = Request::post(&target.url).header("content-type", "application/json");
    for (header, secret) in &target.headers {
        request =
            request.header(header, secrets.get(secret).ok_or_else(|| passing(format!("no secret is named {secret}")))?);
    }
    let request = request.body(logs::request(gateway.pipeline.host(), entries).to_string().into());
    let request = request.map_err(|_| passing("a secret is not fit for a header".into()))?;
    // The owner named this address, so it may be a private one.
    let response = barbless_sandbox::fetch(request, |_| true).await.map_err(passing)?;

    let problem = format!("the collector answered {}", response.status());
    match response.status() {
        status if status.is_success() => Ok(logs::rejected(response.body())),
        StatusCode::TOO_MANY_REQUESTS
        | StatusCode::BAD_GATEWAY
        | StatusCode::SERVICE_UNAVAILABLE
        | StatusCode::GATEWAY_TIMEOUT => {
            let seconds = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
            Err(Failure::Passing(problem, Duration::from_secs(seconds.unwrap_or(0))))
        }
        _ => Err(Failure::Lasting(problem)),
    }
}
