//! `barbless capture`.

use std::io::IsTerminal;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use barbless_channel::os;
use barbless_store::{Capture, Kept, Kind, Store, Switch};

use crate::context::Context;
use crate::output::{self, counted};
use crate::owner;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Args)]
struct Turn {
    #[arg(value_parser = ["on", "off"], ignore_case = true)]
    state: String,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Keep each prompt and answer
    Content(Turn),
    /// Keep each event's payload
    Events(Turn),
    /// Keep Claude Code's transcript when a session ends
    Archive(Turn),
    /// Fetch and keep the pages that a prompt links to
    Freeze(Turn),
    /// Put an edit of capture.json in force
    Confirm,
    /// Undo an edit of capture.json
    Discard,
    /// List what is kept
    List,
    /// Print one thing that is kept
    Show {
        /// Its id in the list
        id: String,
    },
    /// Write all that is kept into a new folder, decrypted
    Export {
        /// The folder
        folder: PathBuf,
    },
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<()> {
        let Some(command) = self.command else { return state(context) };
        owner::require("capture")?;
        match command {
            Command::Content(turn) => turn.run(context, Switch::Content),
            Command::Events(turn) => turn.run(context, Switch::Events),
            Command::Archive(turn) => turn.run(context, Switch::Archive),
            Command::Freeze(turn) => turn.run(context, Switch::Freeze),
            Command::Confirm => confirm(context),
            Command::Discard => {
                context.store()?.discard_capture_edits()?;
                Ok(output::line("capture.json says what is in force.")?)
            }
            Command::List => list(context),
            Command::Show { id } => show(&context.settled_store()?.context("nothing is kept")?, &id),
            Command::Export { folder } => export(context, &folder),
        }
    }
}

fn state(context: &Context) -> Result<()> {
    let capture = Capture::read(context.home.path());
    if context.json {
        return output::json(&capture);
    }
    let row = |switch: Switch| {
        let state = if capture.settings.is_on(switch) { "on" } else { "off" };
        vec![switch.name().to_owned(), state.to_owned(), switch.about().to_owned()]
    };
    output::table(&["SETTING", "STATE", "WHEN ON, BARBLESS"], Switch::ALL.map(row))?;
    capture.notice().inspect(|notice| output::remark(notice));
    Ok(())
}

fn ask(context: &Context, store: &Store, question: &str) -> Result<()> {
    say!("What is kept is encrypted under the custody key, which is in {}.", store.key_place()?);
    owner::confirm(context, question)
}

impl Turn {
    fn run(self, context: &Context, switch: Switch) -> Result<()> {
        let (store, name, on) = (context.store()?, switch.name(), self.state.eq_ignore_ascii_case("on"));
        if on {
            say!("With `{name}` on, barbless {}.", switch.about());
            ask(context, &store, "Turn it on?")?;
        }
        store.set_capture(switch, on)?;
        say!("`{name}` is {}.", if on { "on" } else { "off. What it kept stays until `barbless forget`" });
        Capture::read(context.home.path()).notice().inspect(|notice| output::remark(notice));
        Ok(())
    }
}

fn confirm(context: &Context) -> Result<()> {
    let capture = Capture::read(context.home.path());
    if let Some(problem) = capture.problem {
        bail!("{problem}. Correct it, or run `barbless capture discard`");
    }
    if capture.pending.is_empty() {
        return Ok(output::line("No edit is pending.")?);
    }
    for edit in &capture.pending {
        let switch = Switch::ALL.into_iter().find(|switch| switch.name() == edit.name && edit.to == true);
        let effect = switch.map(|switch| format!(" (barbless {})", switch.about())).unwrap_or_default();
        say!("  {}: {} -> {}{effect}", edit.name, edit.from, edit.to);
    }
    let store = context.store()?;
    ask(context, &store, "Put this in force?")?;
    store.confirm_capture(&capture.pending)?;
    Ok(output::line("It is in force.")?)
}

fn list(context: &Context) -> Result<()> {
    let kept = context.settled_store()?.map_or(Ok(Vec::new()), |store| store.kept())?;
    let row =
        |kept: Kept| vec![kept.id, output::local_time(kept.time), kept.about.bytes.to_string(), kept.about.source];
    match context.json {
        true => output::json(&kept),
        false if kept.is_empty() => Ok(output::line("Nothing is kept.")?),
        false => output::table(&["ID", "TIME", "BYTES", "FROM"], kept.into_iter().map(row)),
    }
}

/// Byte for byte, but for a terminal, which a page must not steer.
fn show(store: &Store, id: &str) -> Result<()> {
    if !io::stdout().is_terminal() {
        store.read_kept(&store.custody()?, id, &mut io::stdout())?;
        return Ok(io::stdout().flush()?);
    }
    let mut bytes = Vec::new();
    store.read_kept(&store.custody()?, id, &mut bytes)?;
    Ok(output::line(&String::from_utf8_lossy(&bytes))?)
}

fn export(context: &Context, folder: &Path) -> Result<()> {
    let store = context.settled_store()?.context("nothing is kept")?;
    let (kept, custody) = (store.kept()?, store.custody()?);
    let created = std::fs::create_dir(folder).and_then(|()| os::make_folder_private(folder));
    created.with_context(|| format!("cannot create the folder {}", folder.display()))?;
    let create =
        |name: &str| os::private_file().write(true).create_new(true).open(folder.join(name)).map(BufWriter::new);
    for kept in &kept {
        let extension = match kept.about.kind {
            Kind::Prompt | Kind::Answer => "txt",
            Kind::Page => "body",
            Kind::Transcript => "jsonl",
            Kind::Event => "json",
        };
        let mut file = create(&format!("{}.{extension}", kept.id))?;
        store.read_kept(&custody, &kept.id, &mut file)?;
        file.flush()?;
    }
    let mut index = create("index.json")?;
    serde_json::to_writer_pretty(&mut index, &kept)?;
    index.flush()?;
    say!("Wrote {} and index.json to {}, not encrypted.", counted(kept.len() as u64, "file"), folder.display());
    Ok(())
}
