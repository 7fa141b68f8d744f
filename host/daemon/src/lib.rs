//! The gateway: serves the channel, and wires the pipeline and the store together.

mod api;
pub mod capture;
mod channel;
pub mod control;
mod descriptors;
pub mod desk;
pub mod doctor;
pub mod environment;
mod events;
mod handover;
mod keeper;
pub mod otlp;
mod outside;
mod page;
mod recorder;
mod server;
pub mod sessions;
mod twins;
mod upkeep;

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use barbless_channel::{Endpoint, Gate, Home, READY, Token, os};
use barbless_pipeline::Pipeline;
use barbless_store::Writer;
pub use handover::{Saved, background_mark};
pub use keeper::keeper;
pub use outside::Outside;

/// How long a daemon that is stopping waits for requests, and then for hooks in the background.
const GRACE: Duration = Duration::from_secs(2);
/// How long hooks wait for the key store, once. After that, turns go to the inbox until it answers.
const KEY_PATIENCE: Duration = Duration::from_millis(300);

/// Each worker's stack. Unoptimised, reading JSON to its nesting limit alone takes most of the usual 2 MiB.
const STACK_BYTES: usize = 8 << 20;

/// What every request works with.
struct Gateway {
    gate: Gate,
    handover: handover::Handover,
    page: page::Access,
    pipeline: Arc<Pipeline>,
    writer: Writer,
    capture: capture::Capturer,
    recorder: recorder::Recorder,
    sessions: Arc<sessions::Sessions>,
    access: api::Access,
    otlp_changed: tokio::sync::Notify,
    /// Turns true when the daemon stops, which ends its streams.
    stopping: tokio::sync::watch::Sender<bool>,
    home: Home,
    twins: twins::Twins,
}

/// Who started the daemon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Starter {
    /// The owner. That turns barbless on, and is how it is started from then on.
    Owner,
    /// A client, which the owner's `daemon stop` overrules.
    Client,
}

/// The pipeline of a home, as the daemon and the commands use it.
pub fn pipeline(home: &Home) -> Result<Arc<Pipeline>> {
    Pipeline::new(home.path().to_owned(), keeper(home)).map_err(|cause| anyhow!(cause))
}

/// Serves the home until a signal ends it or the home is deleted.
pub fn run(home: &Home, port: Option<u16>, starter: Starter) -> Result<()> {
    // A panic's own message could quote an event, and standard error may be a file in the home.
    std::panic::set_hook(Box::new(|panic| {
        let _ = writeln!(
            std::io::stderr(),
            "barbless: panic at {}",
            panic.location().map(ToString::to_string).unwrap_or_default()
        );
    }));
    home.create().with_context(|| format!("cannot create the home {}", home.path().display()))?;
    let Some(_claim) = home.claim().context("cannot lock the home")? else {
        bail!("a daemon already runs for {}", home.path().display());
    };
    Endpoint::remove(home);
    if starter == Starter::Client && home.is_off() {
        bail!("the owner stopped the daemon");
    }
    let token = Token::read_or_create(home).context("cannot write the token")?;
    let listener = bind(port.unwrap_or(0))?;
    let endpoint = Endpoint { address: listener.local_addr()?, pid: std::process::id() };
    if starter == Starter::Owner {
        environment::save(home, &token, port).context("cannot save the environment")?;
        home.turn_on()?;
    }
    // Keep no project's folder busy.
    std::env::set_current_dir(home.path())?;

    barbless_store::set_key_patience(KEY_PATIENCE);
    let (wake_upkeep, written) = mpsc::sync_channel(1);
    let gateway = Arc::new(Gateway {
        gate: Gate::new(&token, endpoint.address),
        handover: handover::Handover::new(home),
        page: page::Access::new(endpoint.address),
        pipeline: pipeline(home)?,
        writer: Writer::start(home.path().to_owned())?,
        capture: capture::Capturer::new(home, wake_upkeep),
        recorder: recorder::Recorder::new(&token),
        sessions: Arc::new(sessions::Sessions::new(home)),
        access: api::Access::new(token, endpoint.address),
        otlp_changed: Default::default(),
        stopping: Default::default(),
        home: home.clone(),
        twins: twins::Twins::default(),
    });
    let workers = std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 4));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()?;
    let served = runtime.block_on(serve(endpoint, listener, gateway, written));
    runtime.shutdown_timeout(Duration::from_millis(500));
    served
}

/// Writes a line of the daemon's log, or nothing if the disk is full.
fn log(line: std::fmt::Arguments) {
    let _ = writeln!(std::io::stderr(), "barbless: {line}");
}

fn bind(port: u16) -> Result<TcpListener> {
    let bound = match os::bind((Ipv4Addr::LOCALHOST, port).into()) {
        Err(error) if error.kind() == std::io::ErrorKind::AddrNotAvailable => {
            os::bind((Ipv6Addr::LOCALHOST, port).into())
        }
        bound => bound,
    };
    bound.with_context(|| format!("cannot listen on loopback port {port}"))
}

async fn serve(
    endpoint: Endpoint,
    listener: TcpListener,
    gateway: Arc<Gateway>,
    written: mpsc::Receiver<()>,
) -> Result<()> {
    let home = &gateway.home.clone();
    let (stop, pipeline) = (server::stop_signal()?, gateway.pipeline.clone());
    let router =
        channel::router(gateway.clone()).merge(api::router(gateway.clone())).merge(page::router(gateway.clone()));
    let server = server::Server::start(listener, router, gateway.clone())?;
    endpoint.write(home).context("cannot write the endpoint")?;
    // Whoever waited for this line may be gone.
    let _ = writeln!(std::io::stdout(), "{READY} {}", endpoint.address);
    tokio::spawn({
        let pipeline = pipeline.clone();
        async move { pipeline.warm_up().await }
    });
    tokio::spawn(otlp::serve(gateway.clone()));
    let orphaned = upkeep::start(&gateway, written)?;
    tokio::select! {
        // In a home that was deleted and made anew, the file is another daemon's.
        () = stop => if Endpoint::read(home).is_ok_and(|written| written == Some(endpoint)) { Endpoint::remove(home) },
        _ = orphaned => log(format_args!("the home was deleted or replaced, so this daemon ends")),
    }
    gateway.stopping.send_replace(true);
    server.stop(GRACE).await;
    gateway.flush().await;
    let runtime = tokio::runtime::Handle::current();
    let _ = tokio::time::timeout(GRACE, tokio::task::spawn_blocking(move || gateway.tend(&runtime, true))).await;
    pipeline.finish_background(GRACE).await;
    Ok(())
}
