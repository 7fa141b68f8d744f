//! What the doctor reports.

use serde::Serialize;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// It was checked, and is right.
    Ok,
    /// Nothing is wrong, but the owner may want to know.
    Note,
    /// It works, though maybe not as the owner expects.
    Warning,
    /// It does not work.
    Problem,
}

/// The result of one check. All but a good one have their remedy.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// How much it matters.
    pub level: Level,
    /// What was checked, such as `claude` or `channel`.
    pub area: &'static str,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub remedy: Option<String>,
}

impl Finding {
    /// Something that is right.
    pub fn ok(area: &'static str, message: impl Into<String>) -> Self {
        Self { level: Level::Ok, area, message: message.into(), remedy: None }
    }

    /// Something to know.
    pub fn note(area: &'static str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { level: Level::Note, area, message: message.into(), remedy: Some(remedy.into()) }
    }

    /// Something that may surprise.
    pub fn warning(area: &'static str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { level: Level::Warning, ..Self::note(area, message, remedy) }
    }

    /// Something that is broken.
    pub fn problem(area: &'static str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { level: Level::Problem, ..Self::note(area, message, remedy) }
    }
}
