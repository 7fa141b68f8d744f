//! What the parser knows of programs: which run other programs, and which take options before a subcommand.
//!
//! Lists of flags are separated by spaces. To add a program, add a line here and an example to `tests/parse.rs`.

use barbless_sdk::shell::{Command, Word};

use crate::inline;

/// A program that runs another.
pub struct Wrapper {
    /// The program, and its subcommand if it has one.
    pub name: &'static str,
    /// Its flags that take a value.
    pub valued: &'static str,
    /// How many operands stand before the command.
    pub operands: usize,
    /// Flags whose value is a script.
    pub scripts: &'static str,
    /// Flags whose value is the command's folder.
    pub folders: &'static str,
    pub rest: Rest,
    pub remote: bool,
}

/// What a wrapper does with the words after its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Rest {
    /// Runs them as a command.
    Command,
    /// Runs those after `--`.
    AfterDashes,
    /// Joins them into a script.
    Script,
    /// Runs nothing of them.
    Nothing,
}

const fn runs(name: &'static str, valued: &'static str) -> Wrapper {
    Wrapper { name, valued, operands: 0, scripts: "", folders: "", rest: Rest::Command, remote: false }
}

impl Wrapper {
    const fn after(self, operands: usize) -> Self {
        Self { operands, ..self }
    }
    const fn script(self, scripts: &'static str) -> Self {
        Self { scripts, ..self }
    }
    const fn folder(self, folders: &'static str) -> Self {
        Self { folders, ..self }
    }
    const fn rest(self, rest: Rest) -> Self {
        Self { rest, ..self }
    }
    const fn remote(self) -> Self {
        Self { remote: true, ..self }
    }
}

const CONTAINER: &str = "-e -u -w -v -p -h -l -m --env --env-file --user --workdir --volume --publish --name --network --net \
    --entrypoint --mount --platform --label --hostname --memory --cpus --add-host --gpus --device --cap-add --pull --index";
const SSH: &str = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w";
const UV: &str = "-p -w --with --python --project --package --extra --group --env-file --from --index";

#[rustfmt::skip]
static WRAPPERS: &[Wrapper] = &[
    runs("sudo", "-u -g -h -p -C -R -T -U -r -t --user --group --host --prompt").folder("-D --chdir"),
    runs("doas", "-u -C"), runs("pkexec", "--user"), runs("gosu", "").after(1), runs("chroot", "").after(1).remote(),
    runs("su", "-s -g").script("-c --command").rest(Rest::Nothing),
    runs("runuser", "-u -s -g").script("-c --command").rest(Rest::AfterDashes),
    runs("env", "-u -a --unset --argv0").script("-S --split-string").folder("-C --chdir"),
    runs("command", ""), runs("builtin", ""), runs("exec", "-a"), runs("noglob", ""), runs("busybox", ""),
    runs("time", "-f -o --format --output"), runs("nohup", ""), runs("setsid", ""), runs("unbuffer", ""), runs("chronic", ""),
    runs("timeout", "-k -s --kill-after --signal").after(1), runs("gtimeout", "-k -s --kill-after --signal").after(1),
    runs("nice", "-n --adjustment"), runs("ionice", "-c -n --class --classdata"), runs("stdbuf", "-i -o -e"),
    runs("taskset", "").after(1), runs("chrt", "").after(1), runs("caffeinate", "-t -w"), runs("fakeroot", ""), runs("arch", ""),
    runs("flock", "-w -E --timeout").after(1).script("-c --command"),
    runs("strace", "-e -o -p -s -u"), runs("ltrace", "-e -o -p -s -u"), runs("valgrind", ""), runs("xvfb-run", "-n -s"),
    runs("systemd-run", "-p -u --unit --property"), runs("nsenter", "-t --target"), runs("unshare", ""),
    runs("watch", "-n --interval").rest(Rest::Script), runs("eval", "").rest(Rest::Script),
    runs("script", "").script("-c --command").rest(Rest::Nothing),
    runs("nix-shell", "").script("--run --command").rest(Rest::Nothing),
    runs("hyperfine", "-w -r -m -M --warmup --runs").script("-p -s -c --prepare --setup --cleanup").rest(Rest::Script),
    runs("tmux new-session", "-s -n -c -x -y").rest(Rest::Script), runs("tmux new", "-s -n -c -x -y").rest(Rest::Script),
    runs("tmux new-window", "-t -n -c").rest(Rest::Script), runs("tmux send-keys", "-t").rest(Rest::Script),
    runs("ssh", SSH).after(1).rest(Rest::Script).remote(), runs("sshpass", "-p -f -d"),
    runs("vagrant ssh", "").script("-c --command").rest(Rest::Nothing).remote(),
    runs("gcloud compute ssh", "").script("--command").rest(Rest::Nothing).remote(),
    runs("fly ssh console", "").script("-C --command").rest(Rest::Nothing).remote(),
    runs("ansible", "").script("-a --args").rest(Rest::Nothing).remote(),
    runs("pdsh", "-w -x -l -f -R").rest(Rest::Script).remote(), runs("clush", "-w -x -g -l").rest(Rest::Script).remote(),
    runs("pssh", "-h -H -l -p -t -o").rest(Rest::Script).remote(), runs("adb shell", "").rest(Rest::Script).remote(),
    runs("parallel-ssh", "-h -H -l -p -t -o").rest(Rest::Script).remote(),
    runs("nodemon", "").script("-x --exec").rest(Rest::Nothing),
    runs("concurrently", "-n -c --names").rest(Rest::Script),
    runs("heroku run", "-a -r --app --remote").rest(Rest::Script).remote(),
    runs("docker exec", CONTAINER).after(1).remote(), runs("docker run", CONTAINER).after(1).remote(),
    runs("docker container exec", CONTAINER).after(1).remote(), runs("docker container run", CONTAINER).after(1).remote(),
    runs("docker compose exec", CONTAINER).after(1).remote(), runs("docker compose run", CONTAINER).after(1).remote(),
    runs("docker-compose exec", CONTAINER).after(1).remote(), runs("docker-compose run", CONTAINER).after(1).remote(),
    runs("podman exec", CONTAINER).after(1).remote(), runs("podman run", CONTAINER).after(1).remote(),
    runs("kubectl exec", "-n -c --namespace --container --context").after(1).remote(),
    runs("oc exec", "-n -c --namespace --container --context").after(1).remote(),
    runs("kubectl run", "").rest(Rest::AfterDashes).remote(),
    runs("uv run", UV).folder("--directory"), runs("uvx", UV), runs("pipx run", "--spec"), runs("poetry run", ""),
    runs("pipenv run", ""), runs("pdm run", ""), runs("hatch run", ""), runs("conda run", "-n -p --name --prefix"),
    runs("npx", "-p --package").script("-c --call"), runs("npm exec", "-p -w --package --workspace").script("-c --call"),
    runs("pnpm exec", ""), runs("pnpm dlx", "--package"), runs("pnpx", ""), runs("yarn exec", ""), runs("yarn dlx", "-p"),
    runs("bunx", "-p"), runs("bundle exec", ""), runs("cross-env", ""), runs("direnv exec", "").after(1),
    runs("dotenv", "").rest(Rest::AfterDashes), runs("mise exec", "").rest(Rest::AfterDashes),
    runs("aws-vault exec", "").rest(Rest::AfterDashes), runs("op run", "").rest(Rest::AfterDashes),
    runs("doppler run", "").script("--command").rest(Rest::AfterDashes),
    runs("git submodule foreach", "").rest(Rest::Script), runs("git bisect run", ""),
    runs("git rebase", "").script("-x --exec").rest(Rest::Nothing),
];

/// Programs with subcommands, and the options before a subcommand that take a value.
static GLOBAL_OPTIONS: &[(&str, &str)] = &[
    ("git", "-C -c --git-dir --work-tree --namespace --config-env --attr-source"),
    ("docker podman nerdctl", "-H -c -l --host --context --config --log-level --connection --url"),
    ("docker-compose podman-compose", COMPOSE),
    (
        "kubectl oc",
        "-n -s -v --namespace --context --kubeconfig --cluster --user --server --token --as --request-timeout",
    ),
    ("helm", "-n --namespace --kube-context --kubeconfig"),
    ("npm", "-w -C --workspace --prefix --registry --loglevel --userconfig --cache"),
    ("pnpm", "-F -C --filter --dir --reporter --loglevel"),
    ("yarn bun", "--cwd --filter"),
    ("cargo", "-C -Z --config --color"),
    ("go", "-C"),
    ("uv poetry pip pip3", "-C --directory --project --python --cache-dir --proxy"),
    ("gh glab", "-R --repo"),
    ("terraform tofu terragrunt", ""),
    ("pulumi", "-C -s --cwd --stack"),
    ("aws", "--profile --region --output --endpoint-url --query --color --ca-bundle"),
    ("gcloud", "--project --account --configuration --format --verbosity"),
    ("gsutil", "-o -h -u -i"),
    ("systemctl", "-H -M -t -p --host --machine --type --state --property"),
    ("apt apt-get dnf yum brew", "-o -c -t"),
    ("tmux", "-L -S -f"),
    ("barbless", "--home"),
];

const COMPOSE: &str = "-f -p --file --project-name --profile --env-file --project-directory --progress --ansi";

/// Programs whose arguments are text, whatever they look like.
const NEVER_WRAP: &str =
    "echo printf grep egrep fgrep rg ag git man which type whereis pgrep ls cat wc head tail systemctl yq apt apt-get";

pub fn listed(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|item| item == word.as_bytes()) && !word.is_empty()
}

pub fn is_shell(name: &str) -> bool {
    matches!(name, "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "fish" | "csh" | "tcsh" | "$SHELL" | "$BASH" | "$0")
}

pub fn declares(name: &str) -> bool {
    matches!(name, "export" | "declare" | "local" | "readonly" | "typeset")
}

pub fn base_name(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.strip_suffix(".exe").unwrap_or(name)
}

pub fn wrapper(plain: &[String]) -> Option<&'static Wrapper> {
    let program = plain.first()?;
    WRAPPERS.iter().filter(|wrapper| wrapper.name.starts_with(program.as_str())).find(|wrapper| {
        let mut words = plain.iter();
        wrapper.name.split(' ').all(|name| words.next().is_some_and(|word| word == name))
    })
}

/// Where a shell or the like starts among the arguments of a program that is not known to be a wrapper.
pub fn guessed_start<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<usize> {
    let program = base_name(words.next()?);
    let mut previous = "";
    let found = words.position(|word| {
        let starts = match previous {
            "ssh" | "pdsh" | "pssh" | "clush" | "sudo" | "su" | "xargs" | "parallel" => true,
            "watch" | "eval" => word.contains(' '),
            _ if is_shell(previous) => word.starts_with('-'),
            _ => inline::is_interpreter(previous) && inline::takes_code(word),
        };
        previous = base_name(word);
        starts
    });
    found.filter(|_| !listed(NEVER_WRAP, program))
}

/// The command behind an alias that a call of git defines for itself.
pub fn git_alias(words: &[Word]) -> Option<(&Word, usize)> {
    let setting = &words.windows(2).find(|pair| pair[0].text == "-c" && pair[1].text.starts_with("alias."))?[1];
    Some((setting, setting.text.find('=')? + 1))
}

/// Where the script starts in an argument that leaves a database shell or an editor for the system's shell.
pub fn shell_escape(program: &str, word: &Word) -> Option<usize> {
    let escapes: &[&str] = match program {
        "sqlite3" | "duckdb" => &[".shell ", ".system "],
        "psql" | "mysql" | "mariadb" => &["\\!", "system "],
        "vi" | "vim" | "nvim" | "ex" => &["!", ":!", "+!"],
        _ => &[],
    };
    escapes.iter().find(|escape| word.text.starts_with(**escape)).map(|escape| escape.len())
}

pub fn may_wrap(command: &Command) -> bool {
    let plain = &command.plain;
    let name = plain[0].as_str();
    is_shell(name)
        || inline::is_interpreter(name)
        || matches!(
            name,
            "xargs" | "parallel" | "find" | "fd" | "fdfind" | "trap" | "at" | "batch" | "alias" | "source" | "."
        )
        || name == "git" && git_alias(&command.words).is_some()
        || command.words.iter().any(|word| shell_escape(name, word).is_some())
        || wrapper(plain).is_some()
        || guessed_start(plain.iter().map(String::as_str)).is_some()
}

/// The program's base name and its arguments, less the options before a subcommand.
pub fn plain(words: &[Word]) -> Vec<String> {
    let Some((program, mut rest)) = words.split_first() else { return Vec::new() };
    let name = base_name(&program.text);
    let mut plain = Vec::with_capacity(words.len());
    plain.push(name.to_owned());
    if rest.first().is_some_and(|word| word.text.starts_with(['-', '+']))
        && let Some((_, valued)) = GLOBAL_OPTIONS.iter().find(|(names, _)| listed(names, name))
    {
        rest = skip_options(rest, valued);
    }
    if let ("docker" | "podman", [compose, after @ ..]) = (name, rest)
        && compose.text == "compose"
    {
        plain.push(compose.text.clone());
        rest = skip_options(after, COMPOSE);
    }
    plain.extend(rest.iter().map(|word| word.text.clone()));
    plain
}

/// The words from the subcommand on, or all of them if there is none, as in `git --version`.
fn skip_options<'a>(words: &'a [Word], valued: &str) -> &'a [Word] {
    let mut at = 0;
    while let Some(word) = words.get(at) {
        if !word.text.starts_with(['-', '+']) {
            return &words[at..];
        }
        at += 1 + usize::from(listed(valued, &word.text));
    }
    words
}
