//! The WIT, the SDKs and the templates. They ship in this program, so a plugin needs nothing published.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result, bail};
use include_dir::{Dir, DirEntry, include_dir};

/// The folder in a plugin that holds the SDK and all that is generated from it.
pub const KIT: &str = ".kit";

pub static WIT: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../wit");
pub static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../sdk/templates");
static RUST: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../sdk/rust");
static JS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../sdk/js");
static PYTHON: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../sdk/python");

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "py")]
    Python,
}

impl Language {
    /// The language of the plugin in `folder`, and the file that shows it.
    pub fn of(folder: &Path) -> Result<(Self, &'static str)> {
        let marks =
            [(Self::Rust, "Cargo.toml"), (Self::Js, "plugin.ts"), (Self::Js, "plugin.js"), (Self::Python, "plugin.py")];
        match marks.into_iter().find(|(_, file)| folder.join(file).is_file()) {
            Some(found) => Ok(found),
            None => bail!("{} has no Cargo.toml, plugin.js, plugin.ts or plugin.py", folder.display()),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Js => "js",
            Self::Python => "python",
        }
    }

    /// What to run in a plugin's folder to get its toolchain.
    pub fn install(self) -> &'static str {
        match self {
            Self::Rust => "rustup target add wasm32-wasip2",
            Self::Js => "npm install",
            Self::Python if cfg!(windows) => r"py -m venv .venv && .venv\Scripts\pip install -r requirements.txt",
            Self::Python => "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
        }
    }

    /// Writes the WIT and this language's SDK into a plugin's folder.
    pub fn write_kit(self, folder: &Path) -> Result<()> {
        let sdk = match self {
            Self::Rust => &RUST,
            Self::Js => &JS,
            Self::Python => &PYTHON,
        };
        unpack(&WIT, &folder.join(KIT).join("wit"))?;
        unpack(sdk, &folder.join(KIT).join("sdk").join(self.name()))
    }
}

/// Every file in and below `folder`, by its path from the top of what was embedded.
pub fn files(folder: &'static Dir) -> Vec<(&'static Path, &'static [u8])> {
    let within = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(folder) => files(folder),
        DirEntry::File(file) => vec![(file.path(), file.contents())],
    };
    folder.entries().iter().flat_map(within).collect()
}

pub fn unpack(folder: &'static Dir, to: &Path) -> Result<()> {
    files(folder).into_iter().try_for_each(|(path, contents)| write(&to.join(path), contents))
}

/// Writes a file all at once. One that is right already is left alone, so that nothing is rebuilt for it.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let partial = path.with_added_extension("partial");
        fs::write(&partial, contents)?;
        fs::rename(partial, path)
    };
    match fs::read(path) {
        Ok(old) if old == contents => Ok(()),
        _ => write().with_context(|| format!("cannot write {}", path.display())),
    }
}
