//! A plugin's folder outside the checkout, with this machine's own toolchains.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use super::{Done, World, run};

pub struct Workshop {
    pub world: World,
    pub folder: PathBuf,
}

impl Workshop {
    /// Starts the plugin `mine`, and installs its toolchain with the command that `plugin new` names.
    pub fn new(language: &str) -> Self {
        let world = World::new();
        let mut new = world.barbless_command(&["plugin", "new", "mine", "--lang", language]);
        let said = run(new.current_dir(&world.user_home), "").ok().stdout;
        let shop = Self { folder: world.user_home.join("mine"), world };
        let install = said.lines().skip_while(|line| line.trim() != "cd mine").nth(1).unwrap();
        // The host's own build has added Rust's target already.
        if language != "rust" {
            shop.shell(install).ok();
        }
        shop
    }

    /// Runs a line in the plugin's folder. Package managers need the real environment for their caches and mirrors.
    pub fn shell(&self, line: &str) -> Done {
        run(Command::new("sh").args(["-c", line]).current_dir(&self.folder).env_remove("CARGO_TARGET_DIR"), "")
    }

    /// Runs `barbless plugin` there.
    pub fn plugin(&self, arguments: &[&str]) -> Done {
        let mut command = self.world.barbless_command(&[&["plugin"], arguments].concat());
        let real_home = env::home_dir().unwrap();
        command.env("CARGO_HOME", real_home.join(".cargo")).env("RUSTUP_HOME", real_home.join(".rustup"));
        let finds_tools = |name: &str| {
            ["PATH", "CARGO_HOME", "CARGO_HTTP", "CARGO_REGISTRIES", "RUSTUP_", "SSL_CERT"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        // An unoptimised host on a busy machine compiles slowly.
        command.envs(env::vars().filter(|(name, _)| finds_tools(name))).env("BARBLESS_COMPILE_SECONDS", "1800");
        run(command.current_dir(&self.folder), "")
    }

    pub fn component(&self) -> Vec<u8> {
        fs::read(self.folder.join("mine.wasm")).unwrap()
    }
}
