//! The generated bindings, and the glue between them and [`Action`]. Public only for [`crate::export!`].

use std::marker::PhantomData;

use crate::{Action, Event, Verdict};

wit_bindgen::generate!({
    path: "../../wit",
    world: "action",
    pub_export_macro: true,
    export_macro_name: "export_handler",
    additional_derives: [PartialEq, Eq],
});

pub struct Adapter<A>(PhantomData<A>);

impl<A: Action> exports::barbless::plugin::handler::Guest for Adapter<A> {
    fn check(settings: String) -> Result<(), String> {
        A::check(read_settings::<A>(&settings)?).map_err(|error| error.to_string())
    }

    fn handle(event: Event, settings: String) -> Result<Verdict, String> {
        handle::<A>(&event, &settings)
    }
}

pub fn handle<A: Action>(event: &Event, settings: &str) -> Result<Verdict, String> {
    A::handle(event, read_settings::<A>(settings)?).map_err(|error| error.to_string())
}

fn read_settings<A: Action>(settings: &str) -> Result<A::Settings, String> {
    serde_json::from_str(settings).map_err(|error| {
        // A position in the host's rendering of `with` means nothing to whoever wrote the hook file.
        let position = format!(" at line {} column {}", error.line(), error.column());
        error.to_string().trim_end_matches(&position).to_owned()
    })
}
