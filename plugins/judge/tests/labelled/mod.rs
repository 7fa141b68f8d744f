//! Labelled commands, for the tests and the benchmark. They are text to judge, never to run.

/// The lines of a file, each with the `[heading]` that it stands under.
pub fn sections(text: &str) -> Vec<(&str, &str)> {
    let mut heading = "";
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines
        .filter_map(|line| match line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((name, _)) if name.starts_with(char::is_alphabetic) => {
                heading = name;
                None
            }
            _ => Some((heading, line)),
        })
        .collect()
}

/// The labels and commands of the file that `BARBLESS_COMMANDS` names: JSON lines with a `label` and a `command`.
pub fn outside_set() -> Option<Vec<(String, String)>> {
    let text = std::fs::read_to_string(std::env::var_os("BARBLESS_COMMANDS")?).unwrap();
    let rows = text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    Some(rows.map(|row| (row["label"].as_str().unwrap().into(), row["command"].as_str().unwrap().into())).collect())
}
