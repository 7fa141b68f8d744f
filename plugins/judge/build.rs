//! Turns the text tables into `match`es on the program's name, so that a fresh instance has nothing to load.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::{env, fs, path::Path};

type Rows = BTreeMap<String, Vec<String>>;

/// A table's lines, with their continuations joined and their examples cut off.
fn lines(name: &str) -> Vec<String> {
    println!("cargo::rerun-if-changed=tables/{name}");
    let text = fs::read_to_string(format!("tables/{name}")).unwrap().replace("\r\n", "\n").replace("\\\n", "");
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines
        .map(|line| match line.split_once(" => ") {
            Some((rule, _)) => rule.split_whitespace().collect::<Vec<_>>().join(" "),
            None if line.starts_with('[') => line.into(),
            None => panic!("tables/{name}: this line needs ` => ` and an example: {line}"),
        })
        .collect()
}

fn add(rows: &mut Rows, rule: &str, row: impl Fn(&str) -> String) {
    let (programs, rest) = rule.split_once(' ').unwrap_or((rule, ""));
    for program in programs.split(',') {
        rows.entry(program.into()).or_default().push(row(rest));
    }
}

fn function(code: &mut String, name: &str, kind: &str, rows: &Rows) {
    writeln!(code, "pub fn {name}(program: &str) -> &'static [{kind}] {{ match program {{").unwrap();
    for (program, rows) in rows {
        writeln!(code, "{program:?} => &[{}],", rows.join(",")).unwrap();
    }
    code.push_str("_ => &[] } }\n");
}

fn camel(name: &str) -> String {
    name.split('-').flat_map(|word| [word[..1].to_uppercase(), word[1..].into()]).collect()
}

fn main() {
    let (mut reads, mut effects, mut code) = (Rows::new(), Rows::new(), String::new());
    for line in lines("reads.txt") {
        let (head, rest) = line.split_once(" : ").unwrap_or_else(|| panic!("tables/reads.txt: no ` : ` in {line}"));
        let mut items = rest.split(' ');
        let mut fields = format!("operands: Operands::{}", camel(items.next().unwrap()));
        for item in items {
            let (key, value) = item.split_once('=').unwrap_or_else(|| panic!("tables/reads.txt: no `=` in {item}"));
            write!(fields, ", {key}: {value:?}").unwrap();
        }
        add(&mut reads, head, |pattern| format!("Read {{ pattern: {pattern:?}, {fields}, ..Read::ANY }}"));
    }
    let mut heading = String::new();
    for line in lines("effects.txt") {
        match line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            Some((effect, note)) => heading = format!("effect: Effect::{}, note: {:?}", camel(effect), note.trim()),
            None => add(&mut effects, &line, |pattern| format!("Rule {{ pattern: {pattern:?}, {heading} }}")),
        }
    }
    function(&mut code, "reads", "Read", &reads);
    function(&mut code, "effects", "Rule", &effects);
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("tables.rs"), code).unwrap();
}
