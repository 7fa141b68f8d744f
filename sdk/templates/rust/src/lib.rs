//! A barbless action. `plugin.json` says when it runs and what it may do.

use barbless_sdk::{Action, Event, Result, Verdict};

struct Plugin;

/// The hook's `with`, as `plugin.json` describes it.
#[derive(serde::Deserialize)]
struct Settings {
    programs: Vec<String>,
}

impl Action for Plugin {
    type Settings = Settings;

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        let mut programs = event.commands().iter().filter_map(|command| command.plain.first());
        Ok(match programs.find(|program| settings.programs.contains(program)) {
            Some(program) => Verdict::refuse(format!("Do not use {program} here.")),
            None => Verdict::pass(),
        })
    }
}

barbless_sdk::export!(Plugin);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_listed_program_is_refused() {
        let answer = |words| Plugin::handle(&Event::sample_command(words), Settings { programs: vec!["ftp".into()] });
        assert_eq!(answer(&["ftp", "example.com"]).unwrap(), Verdict::refuse("Do not use ftp here."));
        assert_eq!(answer(&["echo", "ftp"]).unwrap(), Verdict::pass());
    }
}
