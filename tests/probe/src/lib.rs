//! A guest for tests. Its settings list steps, each a verb and its arguments. It prints how each step went.

mod net;

use std::hint::black_box;
use std::io::Write;
use std::{fs, thread, time};

use barbless_sdk::process::{self, Program};
use barbless_sdk::{Action, Decision, Event, Result, Verdict, desktop, secrets, state, web};
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{DescriptorFlags, OpenFlags, PathFlags};

struct Probe;

#[derive(serde::Deserialize)]
struct Settings {
    #[serde(default)]
    steps: Vec<Vec<String>>,
}

impl Action for Probe {
    type Settings = Settings;

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        let (mut verdict, mut report) = (Verdict::pass(), String::new());
        for step in settings.steps {
            let words: Vec<_> =
                step.iter().map(|word| event.fill(&word.replace("{root}", &event.project.root))).collect();
            match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["approve"] => verdict.decision = Decision::Approve("the probe approves".into()),
                ["ask", reason] => verdict.decision = Decision::Ask(reason.into()),
                ["refuse", reason] => verdict.decision = Decision::Refuse(reason.into()),
                ["report"] => verdict.decision = Decision::Refuse(report.clone()),
                ["rewrite", command] => verdict.command = Some(command.into()),
                ["context", text] => verdict.context = Some(text.into()),
                ["output", text] => verdict.output = Some(text.into()),
                ["fail", cause] => return Err(cause.into()),
                ref words => {
                    let line = match attempt(event, words) {
                        Ok(result) => format!("ok {}: {result}\n", words[0]),
                        Err(error) => format!("failed {}: {error}\n", words[0]),
                    };
                    print!("{line}");
                    report += &line;
                }
            }
        }
        Ok(verdict)
    }
}

fn attempt(event: &Event, words: &[&str]) -> Result<String> {
    match *words {
        ["event"] => return Ok(event.to_json().to_string()),
        ["print", text] => return Ok(text.into()),
        ["read", path] => return Ok(fs::read_to_string(path)?),
        ["list", path] => return Ok(fs::read_dir(path)?.count().to_string()),
        ["environment"] => return Ok(format!("{:?}", std::env::vars().collect::<Vec<_>>())),
        ["secret", name] => return Ok(secrets::get(name)?.len().to_string()),
        ["shell", line] => return Ok(process::run(&Program::Shell(line.into()), "", &[])?.stdout),
        ["registered", name] => return Ok(process::run(&Program::Registered(name.into()), "", &[])?.stdout),
        ["recall", key] => return Ok(format!("{:?}", state::get(key)?)),
        ["remember", key, value, times] => state::set(key, &value.repeat(times.parse()?))?,
        ["post", url, body] => return Ok(web::send("POST", url, &[], body.as_bytes())?.status.to_string()),
        ["get", url] => return net::get(url),
        ["connect", address] => drop(std::net::TcpStream::connect(address)?),
        ["notify", message] => desktop::notify("probe", message, None)?,
        ["write", path, text] => fs::write(path, text)?,
        ["append", path, bytes] => {
            fs::File::options().create(true).append(true).open(path)?.write_all(&vec![b'x'; bytes.parse()?])?;
        }
        ["resize", path, bytes] => fs::File::create(path)?.set_len(bytes.parse()?)?,
        ["mkdir", path] => fs::create_dir(path)?,
        ["remove", path] => fs::remove_file(path)?,
        ["rename", from, to] => fs::rename(from, to)?,
        ["link", from, to] => fs::hard_link(from, to)?,
        // These two go to the first open folder directly, past the C library's own handling of paths.
        ["symlink", target, path] => first_folder()?.symlink_at(target, path)?,
        ["open", path] => {
            first_folder()?.open_at(PathFlags::SYMLINK_FOLLOW, path, OpenFlags::empty(), DescriptorFlags::READ)?;
        }
        ["hoard", path] => {
            let held: Vec<_> = std::iter::from_fn(|| fs::File::open(path).ok()).collect();
            return Ok(held.len().to_string());
        }
        ["sleep", seconds] => thread::sleep(time::Duration::from_secs_f64(seconds.parse()?)),
        ["flood"] => (0..20_000).for_each(|_| println!("{}", "flood ".repeat(100))),
        ["spin"] => while black_box(true) {},
        ["allocate"] => loop {
            black_box(vec![1u8; 8 << 20].leak());
        },
        ["recurse"] => _ = recurse(0),
        ["trap"] => std::process::abort(),
        _ => panic!("there is no step {words:?}"),
    }
    Ok(String::new())
}

fn first_folder() -> Result<wasip2::filesystem::types::Descriptor> {
    Ok(preopens::get_directories().into_iter().next().ok_or("no folder is open")?.0)
}

fn recurse(depth: u64) -> u64 {
    if black_box(true) { black_box(recurse(depth + 1)) } else { depth }
}

barbless_sdk::export!(Probe);
