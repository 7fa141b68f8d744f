//! The registry of native commands that a project's hooks may name.

use std::path::Path;

use rusqlite::{OptionalExtension, params};

use crate::{Error, Result, Store};

/// Programs that would turn their arguments or their input, which is the event, into any command at all.
const SHELLS: &[&str] = &[
    "sh",
    "ash",
    "bash",
    "dash",
    "zsh",
    "ksh",
    "mksh",
    "csh",
    "tcsh",
    "fish",
    "cmd",
    "powershell",
    "pwsh",
    "env",
    "xargs",
];
/// Programs that run another, which their arguments name.
const WRAPPERS: &[&str] =
    &["busybox", "doas", "flock", "ionice", "nice", "nohup", "setsid", "stdbuf", "sudo", "time", "timeout"];

fn purpose(name: &str) -> Vec<u8> {
    format!("command {name}").into_bytes()
}

/// Whether a program is one of `names`, by its own name or by that of the file that it links to.
fn is_one_of(program: &Path, names: &[&str]) -> bool {
    let is_named =
        |path: &Path| path.file_stem().is_some_and(|stem| names.iter().any(|name| stem.eq_ignore_ascii_case(name)));
    is_named(program) || program.is_absolute() && program.canonicalize().is_ok_and(|real| is_named(&real))
}

/// Checks that `argv` is a program by its absolute path and plain arguments.
fn check_policy(argv: &[String]) -> Result<()> {
    let program = Path::new(argv.first().map_or("", String::as_str));
    let is_shell = is_one_of(program, SHELLS)
        || is_one_of(program, WRAPPERS) && argv[1..].iter().any(|word| is_one_of(Path::new(word), SHELLS));
    let shell_shaped = argv.iter().position(|word| word.contains([';', '|', '&', '<', '>', '`', '$', '\n', '\0']));
    Err(Error::Invalid(match shell_shaped {
        _ if !program.is_absolute() => "a registered command names its program by an absolute path".into(),
        _ if is_shell => "a registered command cannot be a shell; register the script itself".into(),
        Some(at) => format!("word {} looks like shell syntax, but a registered command runs without a shell", at + 1),
        None => return Ok(()),
    }))
}

impl Store {
    /// Checks that `argv` could be registered.
    pub fn check_command(argv: &[String]) -> Result<()> {
        check_policy(argv)
    }

    /// Seals `argv` under `name`, in place of any command of that name.
    pub fn register_command(&self, name: &str, argv: &[String]) -> Result<()> {
        check_policy(argv)?;
        let sealed = self.custody()?.seal(&purpose(name), argv.join("\0").as_bytes());
        self.connection.execute("INSERT OR REPLACE INTO commands VALUES (?, ?)", params![name, sealed])?;
        Ok(())
    }

    /// The argv of a registered command, once its seal and the policy are checked.
    pub fn command(&self, name: &str) -> Result<Vec<String>> {
        let sealed = self.connection.query_row("SELECT sealed FROM commands WHERE name = ?", [name], |row| row.get(0));
        let sealed: Vec<u8> = sealed.optional()?.ok_or_else(|| {
            Error::Invalid(format!("no command is registered as {name:?}; see `barbless commands register --help`"))
        })?;
        let plain = self.custody()?.unseal(&purpose(name), &sealed)?;
        let plain = str::from_utf8(&plain).map_err(|_| Error::Invalid(format!("the command {name:?} is damaged")))?;
        let argv: Vec<_> = plain.split('\0').map(str::to_owned).collect();
        check_policy(&argv).map(|()| argv)
    }

    /// The names of the registered commands, in order.
    pub fn command_names(&self) -> Result<Vec<String>> {
        let mut select = self.connection.prepare("SELECT name FROM commands ORDER BY name")?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    /// Removes a registered command, and says whether there was one.
    pub fn remove_command(&self, name: &str) -> Result<bool> {
        Ok(self.connection.execute("DELETE FROM commands WHERE name = ?", [name])? > 0)
    }
}
