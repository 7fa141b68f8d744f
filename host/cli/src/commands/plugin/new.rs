//! `plugin new`.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use barbless_sandbox::Manifest;

use super::kit::{self, KIT, Language, TEMPLATES};
use crate::context::Usage;

#[derive(clap::Args)]
pub struct New {
    /// Its name, and its folder's
    name: String,
    /// Its language
    #[arg(long, value_enum, ignore_case = true, default_value = "rust")]
    lang: Language,
}

impl New {
    pub fn run(self) -> Result<()> {
        let Self { name, lang } = self;
        if !Manifest::is_name(&name) {
            bail!(Usage(format!("a plugin's name is {}", Manifest::NAME_RULE)));
        }
        super::refuse_built_in_name(&name)?;
        let folder = Path::new(&name);
        let free = folder.symlink_metadata().is_err() || folder.read_dir().is_ok_and(|mut held| held.next().is_none());
        ensure!(free, "{name} exists already, and was left as it is");

        for (path, contents) in kit::files(&TEMPLATES) {
            let common = path.components().count() == 1;
            let Some(path) = path.strip_prefix(lang.name()).ok().or(common.then_some(path)) else { continue };
            // Under its real name, cargo would take the template for a package.
            let path = folder.join(path.to_string_lossy().trim_end_matches(".in"));
            kit::write(&path, String::from_utf8_lossy(contents).replace("plugin-name", &name).as_bytes())?;
        }
        let (source, made) = match lang {
            Language::Rust => ("src/lib.rs", "/target"),
            Language::Js => ("plugin.js", "/node_modules"),
            Language::Python => ("plugin.py", "/.venv\n__pycache__"),
        };
        kit::write(&folder.join(".gitignore"), format!("/{KIT}\n/{name}.wasm\n{made}\n").as_bytes())?;
        lang.write_kit(folder)?;
        say!("Created {name}. Its code is {source}, its manifest plugin.json, and its cases tests.json. Next:\n");
        say!("  cd {name}\n  {}\n  barbless plugin build\n  barbless plugin test", lang.install());
        Ok(())
    }
}
