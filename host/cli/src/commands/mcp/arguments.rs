//! What each tool takes. The doc comments here are what the model reads.

use barbless_pipeline::Sample;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Scope {
    Owner,
    Project,
    Session,
}

impl From<Scope> for barbless_pipeline::Scope {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::Owner => Self::Owner,
            Scope::Project => Self::Project,
            Scope::Session => Self::Session,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Add {
    /// The hook. Give it a short `id`, an `event` and a `do`.
    pub hook: Map<String, Value>,
    /// `session`: until this session ends ("this time", "when you finish"). `project`: in this repository, for
    /// everyone who works on it. `owner`, the default: in all the user's sessions ("always", "from now on").
    pub scope: Option<Scope>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// The hook's id, from hooks_list.
    pub id: String,
    /// Only the keys to change, as in hooks_add's `hook`. Within `when`, `with` and `limit` too, only
    /// the keys given change. A list is replaced whole, and null removes a key.
    /// {"enabled":false} switches the hook off.
    pub fields: Map<String, Value>,
    /// Where the hook is kept. Needed only if two scopes have this id.
    pub scope: Option<Scope>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remove {
    /// The hook's id, from hooks_list.
    pub id: String,
    /// Where the hook is kept. Needed only if two scopes have this id.
    pub scope: Option<Scope>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Test {
    /// Try only the hook in force with this id.
    pub id: Option<String>,
    /// Try only this hook, written as for hooks_add. It is not saved.
    pub hook: Option<Map<String, Value>>,
    /// The event to try it on.
    #[serde(default)]
    pub sample: Sample,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Log {
    /// Only the runs of the hook with this id.
    pub id: Option<String>,
    /// How many of the latest runs. By default 20.
    pub count: Option<usize>,
}
