//! Where a path lies, which decides what it costs to lose it.

use barbless_sdk::path::{self, below, covers, has_glob, names};
use barbless_sdk::shell::{Command, Part, Word};

use crate::Line;
use crate::call::{fits, listed};
use crate::secrets::is_source;

pub const PROJECT: &str = "the whole project";
pub const TEMPORARY: [&str; 5] = ["/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/dev/shm"];
const SYSTEM: &str =
    "bin,boot,dev,etc,lib,lib32,lib64,opt,proc,root,run,sbin,srv,sys,usr,var,system,library,applications,private";
const DISKS: &str = "sd*,hd*,vd*,xvd*,nvme*,mmcblk*,disk*,rdisk*,md*,dm-*,mapper/*,loop*,mem,kmem,*vg*/*,root,*/root,block/*,zvol/*,\
    nbd*,rbd*,mtd*,dasd*,ada*";
const BUILT: &str =
    "node_modules,target,dist,build,out,coverage,.next,.nuxt,.cache,.venv,venv,__pycache__,.*_cache,tmp,*.egg-info,obj";
const AUTHORED: &str = "src,lib,app,apps,test,tests,docs,packages,crates,services,backend,frontend,migrations,data,uploads,backups,\
    .github,cmd,internal,spec,sources,scripts,infra,src/main,src/test";

/// Where a path lies.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// A home, a system folder, the project or its `.git`, or a folder that holds one.
    Vital(&'static str),
    Disk,
    /// A file of the system, of the user's settings, or of the repository.
    Settings,
    Outside,
    /// In the project, and likely not to be made again by a build.
    Valued,
    /// In the project, or temporary.
    Free,
    Unknown,
}

/// Whether a folder of this name is made by a build or an install.
pub fn is_built(name: &str) -> bool {
    fits(BUILT, name)
}

/// Whether a pattern such as `*.rs` stands for files that people write, and that no build does.
pub fn is_authored(pattern: &str) -> bool {
    let written = |extension: &str| !extension.contains('.') && !listed("js,css,html,snap,png,jpg,webp", extension);
    pattern.strip_prefix("*.").is_some_and(written) && is_source(pattern)
}

pub fn matches_all(name: &str) -> bool {
    listed("*,**,*.*,.*,.[!.]*,.[^.]*,.??*,..?*,?*", name)
}

impl Line<'_> {
    pub(super) fn place(&self, command: &Command, word: &Word) -> Place {
        let Some(text) = self.text_of(word) else { return self.unsure_place(command, word) };
        self.place_of(command, &text, has_glob(word))
    }

    /// The place of a word that is only partly known.
    fn unsure_place(&self, command: &Command, word: &Word) -> Place {
        let climbs = word.text.contains("..");
        match &word.parts[..] {
            [Part::Output(span), ..]
                if self.only(*span).is_some_and(|maker| maker.plain.first().is_some_and(|name| name == "mktemp"))
                    && !climbs =>
            {
                Place::Free
            }
            [Part::Variable(name), Part::Text(rest), ..]
                if listed("TMPDIR,RUNNER_TEMP", name) && rest.len() > 1 && !climbs =>
            {
                Place::Free
            }
            [Part::Text(start), ..]
                if TEMPORARY.iter().any(|folder| below(start, folder).is_some_and(|rest| !rest.is_empty())) =>
            {
                Place::Free
            }
            [Part::Text(start), ..] if start.contains('/') && !climbs && !start.starts_with('/') => {
                let folder = start.rsplit_once('/').map_or("", |(folder, _)| folder);
                if self.place_of(command, folder, false) == Place::Free { Place::Free } else { Place::Unknown }
            }
            _ => Place::Unknown,
        }
    }

    pub(super) fn place_of(&self, command: &Command, text: &str, glob: bool) -> Place {
        let folder = if text.starts_with('/') { Some(String::new()) } else { self.folder_of(command) };
        let Some(folder) = folder else {
            return if names(text).any(is_built) && !text.contains("..") { Place::Free } else { Place::Unknown };
        };
        let mut path = path::normal(&path::join(&folder, text));
        // All that a folder holds is as good as the folder.
        while let Some((parent, _)) = path.rsplit_once('/').filter(|(_, name)| glob && matches_all(name)) {
            path.truncate(parent.len());
        }
        let (root, home) = (self.project.root, self.event.user_home.as_str());
        if covers(&path, home) {
            return Place::Vital(if names(&path).next().is_none() { "the whole system" } else { "a home folder" });
        }
        if !command.remote && covers(&path, root) {
            return Place::Vital(PROJECT);
        }
        match below(&path, root).filter(|_| !command.remote && below(home, root).is_none()) {
            Some(inside) => self.place_inside(inside, &path::join(&folder, text), glob),
            None => self.place_outside(&path, command.remote),
        }
    }

    fn place_inside(&self, inside: &str, written: &str, glob: bool) -> Place {
        let (first, rest) = inside.split_once('/').unwrap_or((inside, ""));
        if first == ".git" || glob && path::shell_matches(first, ".git") {
            return match rest {
                "" | "objects" | "refs" | "refs/heads" | "objects/pack" => Place::Vital("the repository's history"),
                _ if rest.ends_with(".lock") || fits("hooks/*,info/*,rebase-*,*_msg,*editmsg", rest) => Place::Free,
                _ => Place::Settings,
            };
        }
        // The last name is not followed if it is a link, unless a slash comes after it.
        let parent = written.rsplit_once('/').map_or("", |(parent, _)| parent);
        if below(parent, self.project.root).is_some()
            && !parent.contains("..")
            && self.project.real(parent).is_err()
            && !is_built(first)
        {
            return Place::Outside;
        }
        let pattern = if listed(AUTHORED, first) { rest } else { inside };
        let is_code = glob && is_authored(pattern.trim_start_matches("**/"));
        let is_data = is_code || fits("*prod*.db,*prod*.sqlite*", inside);
        if listed(AUTHORED, inside) || is_data { Place::Valued } else { Place::Free }
    }

    fn place_outside(&self, path: &str, remote: bool) -> Place {
        if let Some(device) = below(path, "/dev").filter(|device| !device.is_empty() && !device.starts_with("shm/")) {
            return if fits(DISKS, device) { Place::Disk } else { Place::Free };
        }
        let parts: Vec<_> = names(path).collect();
        let in_home = below(path, &self.event.user_home).map(|rest| names(rest).collect::<Vec<_>>());
        let in_home =
            in_home.as_deref().or_else(|| fits("home,users", parts[0]).then(|| parts.get(2..).unwrap_or_default()));
        match in_home {
            Some([]) => return Place::Vital("a home folder"),
            Some([name]) if fits("documents,desktop,pictures,downloads,library,.ssh,.gnupg,.config,.local", name) => {
                return Place::Vital("a main folder of a home");
            }
            Some([name, ..]) if name.starts_with('.') && !listed(".cache,.local", name) => return Place::Settings,
            Some([name, ..]) if fits("documents,desktop,pictures", name) => return Place::Settings,
            Some(_) => return Place::Outside,
            None => {}
        }
        if let Some(rest) = TEMPORARY.iter().find_map(|folder| below(path, folder)) {
            let parent = self.project.root.rsplit_once('/').map_or("", |(parent, _)| parent);
            let is_neighbour =
                !remote && !TEMPORARY.contains(&parent) && below(path, parent).is_some_and(|_| !parent.is_empty());
            return if rest.is_empty() || is_neighbour { Place::Outside } else { Place::Free };
        }
        match parts[..] {
            [_] => Place::Vital("a system folder"),
            [first, _] | [first @ "var", "lib", _] if fits(SYSTEM, first) => Place::Vital("a part of the system"),
            _ if remote && parts.iter().copied().any(is_built) => Place::Free,
            [first, ..] if fits(SYSTEM, first) => Place::Settings,
            _ => Place::Outside,
        }
    }
}
