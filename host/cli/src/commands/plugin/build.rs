//! `plugin build`: runs the language's own toolchain, and adds the manifest.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;
use std::{env, fs, io};

use anyhow::{Context as _, Error, Result, bail, ensure};
use barbless_sandbox::{Manifest, Plugin, with_manifest};
use serde_json::{Map, Value, json};

use super::kit::{self, KIT, Language};
use crate::context::{Context, folder};
use crate::output;

const MANIFEST: &str = "plugin.json";
const TARGET: &str = "wasm32-wasip2";
/// The version of WASI that `sdk/js` imports. Its WIT comes with jco.
const WASI_VERSION: &str = "0.2.12";

#[derive(clap::Args)]
pub struct Build {
    /// The plugin's folder [default: the working folder]
    dir: Option<PathBuf>,
}

impl Build {
    pub fn run(self, context: &Context) -> Result<()> {
        let source = Source::open(folder(self.dir)?)?;
        let plugin = source.build(context)?;
        let (name, bytes) = (&source.manifest.name, plugin.wasm().len());
        if context.json {
            return output::json(&json!({ "name": name, "file": source.component(), "bytes": bytes }));
        }
        say!("Built {name}.wasm ({} KiB).", bytes >> 10);
        say!("For yourself, copy it into {}.", context.home.join("actions").display());
        say!("For a project, copy it into its .barbless/actions and run `barbless allow` there.");
        Ok(())
    }
}

/// A plugin's folder.
pub struct Source {
    pub folder: PathBuf,
    manifest: Manifest,
    manifest_file: Vec<u8>,
}

impl Source {
    pub fn open(folder: PathBuf) -> Result<Self> {
        let path = folder.join(MANIFEST);
        ensure!(path.exists(), "{} has no {MANIFEST}; `barbless plugin new NAME` starts a plugin", folder.display());
        let manifest_file = super::read(&path)?;
        let manifest = Manifest::parse(&manifest_file).map_err(Error::msg).context(MANIFEST)?;
        Ok(Self { folder, manifest, manifest_file })
    }

    pub fn component(&self) -> PathBuf {
        self.folder.join(format!("{}.wasm", self.manifest.name))
    }

    /// The component, built first if any source, or this program's SDK, is newer.
    pub fn current(&self, context: &Context) -> Result<Plugin> {
        if let Ok((language, _)) = Language::of(&self.folder) {
            language.write_kit(&self.folder)?;
        }
        let kit = self.folder.join(KIT);
        let sources = [self.folder.clone(), kit.join("wit"), kit.join("sdk")];
        match fs::metadata(self.component()).and_then(|built| built.modified()) {
            Ok(built) if !sources.iter().any(|folder| changed_since(folder, built)) => {
                super::read_plugin(&self.component())
            }
            _ => self.build(context),
        }
    }

    fn build(&self, context: &Context) -> Result<Plugin> {
        super::refuse_built_in_name(&self.manifest.name)?;
        let (language, main) = Language::of(&self.folder)?;
        language.write_kit(&self.folder)?;
        let built = match language {
            Language::Rust => self.rust(),
            Language::Js => self.js(main),
            Language::Python => self.python(),
        };
        let plugin = Plugin::read(with_manifest(&super::read(&built?)?, &self.manifest_file));
        let plugin = plugin.map_err(Error::msg).context("what was built cannot be used")?;

        // This leaves its compiled code in the home's cache, so no event waits for it once it is dropped in.
        output::remark("Compiling it for this machine.");
        context.created_home()?;
        context.with_pipeline(async |pipeline| {
            let (sandbox, with) = (pipeline.sandbox(), Value::Object(self.manifest.with_defaults(&Map::new())));
            sandbox.compile(&plugin).await.map_err(Error::msg)?;
            if !self.manifest.events.is_empty()
                && self.manifest.check(&with).is_ok()
                && let Err(cause) = sandbox.check(&plugin, &with.to_string()).await
            {
                output::remark(&format!("Note: it fails unless a hook gives it other settings than {with}: {cause}"));
            }
            Ok(())
        })?;
        let _ = fs::remove_file(self.component());
        kit::write(&self.component(), plugin.wasm())?;
        Ok(plugin)
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).stdin(Stdio::null());
        command
    }

    fn rust(&self) -> Result<PathBuf> {
        let install = Language::Rust.install();
        let missing = format!("Rust is not installed. Get it from https://rustup.rs, then run: {install}");
        let libraries = run(self.command("rustc").args(["--print", "target-libdir", "--target", TARGET]), &missing)?;
        ensure!(Path::new(libraries.trim()).exists(), "Rust's {TARGET} target is missing. Run: {install}");

        let mut cargo = self.command("cargo");
        cargo.args(["build", "--release", "--lib", "--target", TARGET, "--message-format=json-render-diagnostics"]);
        if let Some(home) = env::home_dir() {
            // A component is passed around, and would otherwise name the user's home in its panic messages.
            let flags = json!([format!("--remap-path-prefix={}=~", home.display())]);
            cargo.arg("--config").arg(format!("target.{TARGET}.rustflags={flags}"));
        }
        let messages = run(cargo.stderr(Stdio::inherit()), &missing)?;
        let messages = messages.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let mut files = messages.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
        let component = files.find_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from));
        component.context("cargo built no component; Cargo.toml needs `crate-type = [\"cdylib\"]` under [lib]")
    }

    fn js(&self, main: &str) -> Result<PathBuf> {
        let install = Language::Js.install();
        let no_node = format!("Node.js is not installed. Get it from https://nodejs.org, then run: {install}");
        run(self.command("node").arg("--version"), &no_node)?;
        let mut packages = self.folder.ancestors().map(|above| above.join("node_modules/@bytecodealliance/jco"));
        let package = packages.find(|package| package.is_dir());
        let package =
            package.with_context(|| format!("jco is not installed. In the plugin's folder, run: {install}"))?;

        let (kit, world) = (self.folder.join(KIT), self.folder.join(KIT).join("world"));
        kit::write(&world.join("world.wit"), &fs::read(kit.join("sdk/js/world.wit"))?)?;
        kit::unpack(&kit::WIT, &world.join("deps/barbless"))?;
        for name in ["cli", "clocks", "filesystem", "io", "random", "sockets"] {
            let wit = super::read(&package.join(format!("lib/wit/builtin/{WASI_VERSION}/wasi-{name}/package.wit")));
            let wit =
                wit.context("this version of jco lacks WASI's WIT; use the one that `barbless plugin new` pins")?;
            kit::write(&world.join(format!("deps/{name}.wit")), &wit)?;
        }

        let jco = |arguments: &[&str], wit_flag: &[&str], out: &Path| {
            let mut node = self.command("node");
            node.arg(package.join("dist/jco.js")).args(arguments).args(wit_flag).arg(&world);
            run(node.args(["--world-name", "plugin", "-o"]).arg(out), &no_node)
        };
        output::remark("Building with jco.");
        jco(&["guest-types"], &[], &kit.join("types"))?;
        let built = kit.join("built.wasm");
        jco(&["componentize", main, "--bundle", "--disable", "fetch-event"], &["--wit"], &built)?;
        Ok(built)
    }

    fn python(&self) -> Result<PathBuf> {
        let install = Language::Python.install();
        let missing = format!("componentize-py is not installed. In the plugin's folder, run: {install}");
        let (kit, environment) = (self.folder.join(KIT), self.folder.join(".venv"));
        let own = environment.join(if cfg!(windows) { "Scripts" } else { "bin" }).join("componentize-py");
        let own = own.with_extension(env::consts::EXE_EXTENSION);
        let componentize = || {
            let mut command = self.command(if own.exists() { &own } else { Path::new("componentize-py") });
            if environment.exists() {
                // The packages in it can then be imported.
                command.env("VIRTUAL_ENV", &environment);
            }
            command.arg("--wit-path").arg(kit.join("wit")).args(["--world", "action"]);
            command
        };
        // It overwrites nothing.
        let _ = fs::remove_dir_all(kit.join("types"));
        run(componentize().arg("bindings").arg(kit.join("types")), &missing)?;
        output::remark("Building with componentize-py.");
        let built = kit.join("built.wasm");
        let arguments = ["componentize", "plugin", "-p", ".", "-p"];
        run(componentize().args(arguments).arg(kit.join("sdk/python")).arg("-o").arg(&built), &missing)?;
        Ok(built)
    }
}

/// Runs a tool, and gives its standard output. What it says beside that is shown only if it fails.
fn run(command: &mut Command, missing: &str) -> Result<String> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let done = match command.env("NO_COLOR", "1").output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => bail!("{missing}"),
        done => done.with_context(|| format!("cannot run {program}"))?,
    };
    let said = format!("{program} failed\n{}", String::from_utf8_lossy(&done.stderr));
    ensure!(done.status.success(), "{}", said.trim_end());
    Ok(String::from_utf8_lossy(&done.stdout).into_owned())
}

/// Whether a source in or below `folder` is newer than `time`.
fn changed_since(folder: &Path, time: SystemTime) -> bool {
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let made =
            name.starts_with('.') || ["__pycache__", "node_modules", "target", super::test::CASES].contains(&&*name);
        match entry.file_type() {
            _ if made => false,
            Ok(kind) if kind.is_dir() => changed_since(&entry.path(), time),
            _ => fs::metadata(entry.path()).and_then(|file| file.modified()).is_ok_and(|changed| changed > time),
        }
    })
}
