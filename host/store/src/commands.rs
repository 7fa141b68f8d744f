//! The registry of native commands that a project's hooks may name.

use std::path::Path;

use rusqlite::{OptionalExtension, params};

use crate::{Error, Result, Store};

/// Programs that would turn their arguments or their input, which is the event, into any command at all.
const SHELLS: &[&str] =
    &["sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", "cmd", "powershell", "pwsh", "env"];

fn purpose(name: &str) -> Vec<u8> {
    format!("command {name}").into_bytes()
}

/// Checks that `argv` is a program by its absolute path and plain arguments.
fn check_policy(argv: &[String]) -> Result<()> {
    let program = Path::new(argv.first().map_or("", String::as_str));
    let is_shell = program.file_stem().is_some_and(|stem| SHELLS.iter().any(|shell| stem.eq_ignore_ascii_case(shell)));
    let shell_shaped = argv.iter().find(|word| word.contains([';', '|', '&', '<', '>', '`', '$', '\n', '\0']));
    Err(Error::Invalid(match shell_shaped {
        _ if !program.is_absolute() => "a registered command names its program by an absolute path".into(),
        _ if is_shell => "a registered command cannot be a shell; register the script itself".into(),
        Some(word) => format!("{word:?} looks like shell syntax, but a registered command runs without a shell"),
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
        let argv: Vec<_> = String::from_utf8_lossy(&plain).split('\0').map(str::to_owned).collect();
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
