//! Tells from a shell line whether its output is a log, or something that must reach the agent as it is.

use barbless_sdk::shell::{Command, Input, Part, RedirectKind, Script};

/// What a line prints. Of two commands' natures, the greater is the line's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    /// Next to nothing.
    Quiet,
    /// What the line spells out: a log only if the line then fails.
    Echoed,
    /// What the line's own code prints: asked for if it succeeds, a log if it fails.
    Scripted,
    Log,
    /// Data that was asked for, or the output of something that goes on running.
    Untouched,
}

const QUIET: &str = "cd pushd popd export set unset shopt source . true false : exit return break continue test [ [[ read \
    local declare trap wait sleep kill mkdir rmdir rm mv cp ln touch chmod chown pwd date which type whoami uname wc \
    mktemp umask ulimit yes clear nvm pyenv";
const DATA: &str = "cat tac bat batcat nl head tail less more sed awk gawk cut sort uniq tr paste join column fold fmt rev \
    tee grep egrep fgrep zgrep rg ag ack ast-grep ls ll dir exa eza tree find fd fdfind locate du df stat file diff \
    diff3 sdiff colordiff delta difft cmp comm jq yq xq xmllint xxd od hexdump strings base64 zcat bzcat xzcat zstdcat \
    gzip gunzip tar unzip zipinfo iconv pdftotext pandoc nm objdump readelf otool ldd javap man info tldr pydoc help \
    env printenv history alias ps top pgrep pstree lsof ss netstat ip ifconfig lsblk lscpu mount dmesg journalctl \
    systemctl curl wget http xh dig openssl sqlite3 duckdb psql mysql mariadb mongosh redis-cli sha256sum sha1sum \
    md5sum shasum cloc tokei dpkg-query apt-cache svn hg jj gh glab aws gcloud az kubectl oc apply_patch barbless";
const SERVERS: &str = "watch watchexec entr nodemon nohup setsid disown tmux screen uvicorn gunicorn hypercorn daphne flask \
    streamlit jupyter http-server live-server serve webpack-dev-server nginx caddy redis-server postgres mongod ngrok \
    bacon air ptw vi vim nano";
const READING: &str = "list ls ps images show view describe inspect cat diff log logs search find query tree graph dump print \
    export status info config history freeze outdated why explain metadata doc env help version blame plan output \
    template expand pydoc";
const SERVING: &str = "serve server runserver dev start watch preview up http.server storybook bootRun spring-boot:run";
const READING_FLAGS: &str = "--help --list --list-tests --listTests --collect-only --co --json --diff --dry-run --showConfig \
    --listFiles --listFilesOnly --print-config --format=json --output=json --message-format=json -json -list";
const SERVING_FLAGS: &str = "--watch --watchAll --watch=true --follow --reload --continuous --looponfail --pdb --ui";
const GRADLE_REPORTS: &str = "dependencies dependencyInsight tasks projects properties";
const INTERPRETERS: &str = "python node ruby perl php deno bun lua Rscript";

fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|item| item == word)
}

pub fn nature(script: &Script) -> Nature {
    if script.problem.is_some() {
        return Nature::Untouched;
    }
    let commands = &script.commands;
    let (mut piped, mut hidden, mut wraps) =
        (vec![false; commands.len()], vec![false; commands.len()], vec![false; commands.len()]);
    for (index, command) in commands.iter().enumerate() {
        let words = command.words.iter().chain(command.assignments.iter().map(|(_, value)| value));
        for part in words.flat_map(|word| &word.parts) {
            if let Part::Output(span) | Part::Pipe(span) = part {
                // `find -exec` hands names to its command, and may print as well.
                let others = (span.start..span.end).filter(|other| command.wrapper != Some(*other));
                others.for_each(|other| hidden[other as usize] = true);
            }
        }
        if let Some(Input::Pipe(span)) = &command.input {
            piped[span.start as usize..span.end as usize].fill(true);
        }
        let wrapper = command.wrapper.map(|wrapper| wrapper as usize);
        hidden[index] |= writes_file(command) || wrapper.is_some_and(|wrapper| hidden[wrapper]);
        wrapper.into_iter().for_each(|wrapper| wraps[wrapper] = true);
    }
    let natures = commands.iter().enumerate().map(|(index, command)| match of_command(command, wraps[index]) {
        _ if command.background || command.words.is_empty() && writes_file(command) => Nature::Untouched,
        // Whatever comes out at the pipe's far end is what was asked for.
        Nature::Log if piped[index] && !hidden[index] => Nature::Untouched,
        _ if piped[index] || hidden[index] => Nature::Quiet,
        nature => nature,
    });
    natures.max().unwrap_or(Nature::Quiet)
}

/// Whether a command is there to make its line fail.
pub fn fails(command: &Command) -> bool {
    match &command.plain[..] {
        [exit, status] => exit == "exit" && status != "0",
        words => words == ["false"],
    }
}

fn writes_file(command: &Command) -> bool {
    command.redirects.iter().any(|file| file.kind != RedirectKind::Read && !file.target.text.starts_with("/dev/"))
}

fn of_command(command: &Command, wraps: bool) -> Nature {
    let Some((program, arguments)) = command.plain.split_first() else { return Nature::Quiet };
    let has = |flags: &str| arguments.iter().any(|argument| listed(flags, argument));
    let mut operands = arguments.iter().map(String::as_str).filter(|argument| !argument.starts_with('-'));
    let interpreter =
        listed(INTERPRETERS, program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.'));
    let first = operands.next().unwrap_or_default();
    let passes_on = listed("run run-script compose manage.py artisan pip mod image container", first);
    let action = if passes_on { operands.next().unwrap_or_default() } else { first };
    // A script's name counts as an action: `dev:api`, `bin/server.js`.
    let stem = action.rsplit('/').next().unwrap_or_default().split([':', '.']).next().unwrap_or_default();
    match program.as_str() {
        "find" | "fd" => Nature::Untouched,
        name if listed(SERVERS, name) => Nature::Untouched,
        _ if wraps => Nature::Quiet,
        "git" if listed("add checkout switch restore config rev-parse init", first) && !has("--list -l") => {
            Nature::Quiet
        }
        "git" if listed("clone fetch pull push commit merge rebase submodule gc bisect", first) => Nature::Log,
        "git" => Nature::Untouched,
        "sed" if arguments.iter().any(|argument| argument.starts_with("-i")) => Nature::Quiet,
        "tar" | "unzip"
            if first.starts_with('x') || arguments.iter().any(|flag| flag.starts_with("-x") || flag == "-q") =>
        {
            Nature::Quiet
        }
        "echo" | "printf" | "seq" => Nature::Echoed,
        name if listed(QUIET, name) => Nature::Quiet,
        name if listed(DATA, name) => Nature::Untouched,
        _ if has(READING_FLAGS) || has(SERVING_FLAGS) || has("--format --output -o -f") && has("json yaml") => {
            Nature::Untouched
        }
        "make" if has("-n -p") => Nature::Untouched,
        "gcc" | "g++" | "cc" | "clang" | "clang++" if has("-E -M -MM") => Nature::Untouched,
        "gradle" | "gradlew" if listed(GRADLE_REPORTS, first.rsplit(':').next().unwrap_or_default()) => {
            Nature::Untouched
        }
        "npm" | "pnpm" | "yarn" if first == "run" && action.is_empty() => Nature::Untouched,
        "cargo" if first == "fmt" && has("--check") => Nature::Untouched,
        "dpkg" if has("-l -L -s") => Nature::Untouched,
        "tsc" | "webpack" | "rollup" | "sass" | "mocha" if has("-w") => Nature::Untouched,
        "vite" if first != "build" => Nature::Untouched,
        "prettier" | "gofmt" if !has("--write -w --check -c") => Nature::Untouched,
        "pytest" | "jest" | "mocha" | "eslint" | "tsc" | "mypy" | "rspec" => Nature::Log,
        "cargo" if first == "doc" => Nature::Log,
        _ if action == "up" && has("-d --detach --abort-on-container-exit --exit-code-from") => Nature::Log,
        _ if listed(READING, action) || listed(SERVING, action) || listed(SERVING, stem) => Nature::Untouched,
        _ if action.ends_with(":watch") || action.ends_with(":tree") || action == "json.tool" => Nature::Untouched,
        _ if interpreter
            && (first.is_empty()
                || arguments.first().is_some_and(|flag| listed("-c -e -p -r - -ne -pe --eval", flag)))
            && !has("--test") =>
        {
            Nature::Scripted
        }
        _ => Nature::Log,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_have_their_natures() {
        let cases: &[(Nature, &[&str])] = &[
            (
                Nature::Log,
                &[
                    "cargo test server",
                    "cd web && npm run build 2>&1",
                    ". venv/bin/activate && FOO=1 timeout 60 python3 -m pytest -x tests/server",
                    "make -j$(nproc) 2>/dev/null; echo done",
                    "yes | sudo apt-get install jq",
                    "cat > a.py <<E\nprint(1)\nE\npython a.py",
                    "sed -i s/a/b/ a.c && make",
                    "bash -c './run-tests.sh'",
                    "sh run.sh",
                    "docker compose up -d",
                    "docker build -t shop .",
                    "git commit -m 'list things'",
                    "go test $(go list ./...)",
                    "node --test",
                ],
            ),
            (Nature::Scripted, &["python3 -c 'print(1)'", "python3 - <<E\nprint(1)\nE"]),
            (Nature::Echoed, &["for i in 1 2; do echo $i; done", "seq 9"]),
            (Nature::Quiet, &["make test > run.log", "sudo make install >> run.log 2>&1", "cd src", ""]),
            (
                Nature::Untouched,
                &[
                    "cat build.log",
                    "make test; cat a 2>/dev/null",
                    "git -C x diff",
                    "sudo grep -r error .",
                    "find . -name '*.rs' -exec wc {} +",
                    "ssh box ls -R",
                    "pip list",
                    "python -m pip freeze",
                    "docker compose logs",
                    "cargo tree",
                    "pytest --collect-only",
                    "eslint -f json .",
                    "make test | wc -l",
                    "make test 2>&1 | ./digest.py",
                    "{ make; make test; } > run.log",
                    "npm run dev",
                    "npx tsc -w",
                    "python manage.py runserver",
                    "node src/server.js",
                    "make test &",
                    "./shop & sleep 1; ./check.sh",
                    "make 'test",
                ],
            ),
        ];
        let all = cases.iter().flat_map(|(nature, lines)| lines.iter().map(move |line| (nature, line)));
        let found = all.map(|(expected, line)| (*expected, nature(&barbless_plugin_shell::parse(line)), line));
        assert_eq!(found.filter(|(expected, found, _)| expected != found).collect::<Vec<_>>(), []);
    }
}
