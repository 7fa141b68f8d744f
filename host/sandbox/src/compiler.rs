//! Compiling a component in a process of its own. Nothing else can stop a compilation, or give all its memory back.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, thread};

use parking_lot::Mutex;
use wasmtime::{bail, format_err};

use crate::engine::Runtime;

/// The first argument of such a process, and the second for a component that needs no limits.
const ARGUMENT: &str = "--compile-component";
const BUILT_IN: &str = "--built-in";
const SECONDS_VARIABLE: &str = "BARBLESS_COMPILE_SECONDS";
const DEFAULT_TIME: Duration = Duration::from_secs(120);

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Lets this program compile components in processes of their own. Call it first in `main`: in such a process, it does
/// the compiling and never returns.
pub fn compile_apart() {
    if env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT) {
        serve().unwrap_or_else(|error| fail(&format!("{error:#}")));
        process::exit(0);
    }
    // This name holds even after an upgrade has replaced the program's file.
    let running = PathBuf::from("/proc/self/exe");
    if let Ok(program) = if running.exists() { Ok(running) } else { env::current_exe() } {
        PROGRAM.get_or_init(|| program);
    }
}

fn fail(cause: &str) -> ! {
    eprint!("{cause}");
    process::exit(1)
}

fn set_limits() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, nice, setrlimit};
        // Either fails only where the limit is lower already.
        let _ = setrlimit(Resource::Data, Rlimit { current: Some(4 << 30), maximum: Some(4 << 30) });
        let _ = nice(5);
    }
    let given = env::var(SECONDS_VARIABLE).ok().and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
    let time = given.unwrap_or(DEFAULT_TIME);
    thread::spawn(move || {
        thread::sleep(time);
        fail(&format!("compiling it took longer than {} s ({SECONDS_VARIABLE} sets that)", time.as_secs_f64()));
    });
}

fn serve() -> wasmtime::Result<()> {
    if env::args_os().nth(2).is_none_or(|argument| argument != BUILT_IN) {
        set_limits();
    }
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let code = Runtime::new(PathBuf::new())?.engine.precompile_component(&wasm)?;
    io::stdout().write_all(&code)?;
    Ok(io::stdout().flush()?)
}

/// The compiled code of a component; none if this program has not called [`compile_apart`]. Blocks.
pub(crate) fn compile(wasm: &[u8], built_in: bool) -> Option<wasmtime::Result<Vec<u8>>> {
    let run = |program| {
        // One compilation uses every core already, but no guard waits for a stranger's.
        static ALONE: Mutex<()> = Mutex::new(());
        let _alone = (!built_in).then(|| ALONE.lock());
        let mut command = Command::new(program);
        command
            .arg(ARGUMENT)
            .args(built_in.then_some(BUILT_IN))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| format_err!("the compiler did not start: {error}"))?;
        // If it stopped reading, its status says why.
        let _ = child.stdin.take().map(|mut input| input.write_all(wasm));
        let output = child.wait_with_output()?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            bail!("{}", said.lines().next().unwrap_or("the compiler was killed"));
        }
        Ok(output.stdout)
    };
    PROGRAM.get().map(run)
}
