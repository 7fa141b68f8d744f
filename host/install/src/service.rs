//! Starting the daemon at login: a systemd user unit, a launchd agent, or a Windows logon task.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use barbless_agents::AGENTS;

use crate::places::{user_home, variable};
use crate::{Installation, text_of};

const UNIT: &str = "barbless.service";
const LABEL: &str = "barbless";

/// What starts programs at login.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    /// A systemd user instance.
    Systemd,
    /// launchd, on macOS.
    Launchd,
    /// The Task Scheduler, on Windows.
    TaskScheduler,
}

impl Manager {
    /// The one that this system has, if it has any.
    pub const NATIVE: Self = match () {
        () if cfg!(windows) => Self::TaskScheduler,
        () if cfg!(target_os = "macos") => Self::Launchd,
        () => Self::Systemd,
    };

    /// What it calls a service.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Systemd => "systemd user unit",
            Self::Launchd => "launchd agent",
            Self::TaskScheduler => "logon task",
        }
    }

    /// Whether it answers. In most containers, and over some remote logins, it does not.
    pub fn is_running(self) -> bool {
        match self {
            Self::Systemd => self.tell(&["show-environment"]),
            Self::Launchd => self.tell(&["print", &domain()]),
            Self::TaskScheduler => self.tell(&["/Query"]),
        }
        .is_ok()
    }

    /// Whether it will start the service at the next login.
    pub fn is_enabled(self) -> bool {
        match self {
            Self::Systemd => self.tell(&["is-enabled", UNIT]),
            Self::Launchd => self.tell(&["print", &format!("{}/{LABEL}", domain())]),
            Self::TaskScheduler => self.tell(&["/Query", "/TN", LABEL]),
        }
        .is_ok()
    }

    /// Where the definition lies.
    pub fn file(self, installation: &Installation) -> Result<PathBuf> {
        Ok(match self {
            Self::Systemd => {
                variable("XDG_CONFIG_HOME").unwrap_or(user_home()?.join(".config")).join("systemd/user").join(UNIT)
            }
            Self::Launchd => user_home()?.join(format!("Library/LaunchAgents/{LABEL}.plist")),
            Self::TaskScheduler => installation.home.join("logon-task.xml"),
        })
    }

    /// The service's definition.
    pub fn definition(self, installation: &Installation) -> Result<String> {
        let (program, home) = (text_of(&installation.program)?, text_of(installation.home.path())?);
        Ok(match self {
            Self::Systemd => unit(program, home),
            Self::Launchd => plist(program, home),
            Self::TaskScheduler => task(program, home),
        })
    }

    /// Whether the installed definition starts this installation. None if there is none.
    pub fn is_current(self, installation: &Installation) -> Result<Option<bool>> {
        let Ok(installed) = fs::read(self.file(installation)?) else { return Ok(None) };
        let definition = self.definition(installation)?;
        let starts = definition.lines().filter(|line| line.contains("daemon") && line.contains("--home"));
        let holds = |line: Vec<u8>| installed.windows(line.len()).any(|window| window == line);
        Ok(Some(starts.map(|line| self.encode(line)).all(holds)))
    }

    fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::TaskScheduler => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => text.into(),
        }
    }

    /// Installs the service and starts it. It takes over from a daemon that already runs.
    pub fn install(self, installation: &Installation) -> Result<()> {
        let (file, definition) = (self.file(installation)?, self.definition(installation)?);
        let mark = if self == Self::TaskScheduler { "\u{feff}" } else { "" };
        let written = file.parent().map(fs::create_dir_all).transpose();
        written
            .and_then(|_| fs::write(&file, self.encode(&format!("{mark}{definition}"))))
            .with_context(|| format!("cannot write {}", file.display()))?;
        match self {
            Self::Systemd => [&["daemon-reload"][..], &["enable", UNIT], &["restart", UNIT]]
                .iter()
                .try_for_each(|order| self.tell(order)),
            Self::Launchd => {
                // It is not loaded the first time.
                let _ = self.tell(&["bootout", &format!("{}/{LABEL}", domain())]);
                self.tell(&["bootstrap", &domain(), text_of(&file)?])
            }
            Self::TaskScheduler => self.tell(&["/Create", "/F", "/TN", LABEL, "/XML", text_of(&file)?]),
        }
    }

    /// Stops and removes the service, and says whether there was one.
    pub fn remove(self, installation: &Installation) -> Result<bool> {
        let file = self.file(installation)?;
        if !file.exists() {
            return Ok(false);
        }
        let running = self.is_running();
        match self {
            Self::Systemd if running => self.tell(&["disable", "--now", UNIT])?,
            Self::Launchd if self.is_enabled() => self.tell(&["bootout", &format!("{}/{LABEL}", domain())])?,
            Self::TaskScheduler if self.is_enabled() => self.tell(&["/Delete", "/F", "/TN", LABEL])?,
            _ => {}
        }
        fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
        if self == Self::Systemd {
            // Still there only if systemd could not be told.
            let _ = fs::remove_file(file.with_file_name("default.target.wants").join(UNIT));
            running.then(|| self.tell(&["daemon-reload"])).transpose()?;
        }
        Ok(true)
    }

    fn tell(self, arguments: &[&str]) -> Result<()> {
        let (program, first) = match self {
            Self::Systemd => ("systemctl", Some("--user")),
            Self::Launchd => ("launchctl", None),
            Self::TaskScheduler => ("schtasks", None),
        };
        let output = Command::new(program).args(first).args(arguments).stdin(Stdio::null()).output();
        let output = output.with_context(|| format!("cannot run {program}"))?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{program} {}` failed: {}", arguments.join(" "), said.trim());
        Ok(())
    }
}

/// launchd's name for this user's login.
fn domain() -> String {
    #[cfg(unix)]
    return format!("gui/{}", rustix::process::getuid().as_raw());
    #[cfg(not(unix))]
    String::new()
}

/// What a login does not give a service: where the owner's programs and the agents' folders are.
fn environment() -> impl Iterator<Item = (&'static str, String)> {
    let names = AGENTS.iter().map(|agent| agent.settings().variable).chain(["PATH"]);
    names.filter_map(|name| Some((name, env::var(name).ok().filter(|value| !value.contains(char::is_control))?)))
}

fn unit(program: &str, home: &str) -> String {
    let quote = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"));
    let argument = |text: &str| quote(text).replace('$', "$$");
    // systemd refuses these in a program's own path, but not in an argument.
    let through = if program.contains(['"', '\'', '\\', '$']) { "/usr/bin/env " } else { "" };
    let variables: String =
        environment().map(|(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}")))).collect();
    format!(
        "[Unit]\nDescription=barbless, the host for the hooks of coding agents\n\n\
         [Service]\nType=exec\nExecStart={through}{} daemon run --take-over --home {}\n{variables}\
         Restart=on-failure\nRestartSec=2\n\n[Install]\nWantedBy=default.target\n",
        argument(program),
        argument(home)
    )
}

fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn plist(program: &str, home: &str) -> String {
    let string = |text: &str| format!("<string>{}</string>", xml(text));
    let arguments = [program, "daemon", "run", "--take-over", "--home", home].map(string).concat();
    let variables: String = environment().map(|(name, value)| format!("<key>{name}</key>{}", string(&value))).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key>
  <array>{arguments}</array>
  <key>EnvironmentVariables</key>
  <dict>{variables}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
"#
    )
}

/// It runs `daemon start`, since a task that stayed would keep a console window open.
fn task(program: &str, home: &str) -> String {
    let [domain, name] = ["USERDOMAIN", "USERNAME"].map(|name| env::var(name).unwrap_or_default());
    let (user, program, home) = (xml(&format!("{domain}\\{name}")), xml(program), xml(home.trim_end_matches('\\')));
    format!(
        r#"<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="Owner"><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>4</Priority>
  </Settings>
  <Actions Context="Owner">
    <Exec><Command>"{program}"</Command><Arguments>daemon start --home "{home}"</Arguments></Exec>
  </Actions>
</Task>
"#
    )
}
