//! Claude Code gives a command a file for its output, and reads that once the shell has exited. Just before then, the
//! file can be rewritten.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use crate::{Filter, Kept, Output};

/// Replaces what is in the file on standard output by what `filter` makes of it. Any file but a task's is left alone:
/// the command may have pointed the shell's output at one of the user's.
pub fn rewrite(session: &str, status: Option<i32>, filter: Filter) -> io::Result<()> {
    let mut file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let path = path_of(&file)?;
    let Some(project) = project_of_task(&path) else { return Ok(()) };
    let length = file.metadata()?.len();

    let mut replacement = None;
    let mut note = |output, status| {
        replacement = filter(output, status);
        Some(String::new())
    };
    Output::filter(File::open(&path)?, &mut io::sink(), Kept::within(project, session), status, &mut note)?;
    // If it grew, something that the command started is still writing.
    if let Some(text) = replacement
        && file.metadata()?.len() == length
    {
        file.set_len(0)?;
        io::Seek::rewind(&mut file)?;
        file.write_all(text.as_bytes())?;
    }
    Ok(())
}

/// The `PROJECT` of `…/claude-UID/PROJECT/SESSION/tasks/ID.output`.
fn project_of_task(path: &Path) -> Option<&Path> {
    let is_task = path.extension()? == "output" && path.parent()?.ends_with("tasks");
    let is_claudes = path.ancestors().nth(4)?.file_name()?.to_str()?.starts_with("claude");
    path.ancestors().nth(3).filter(|_| is_task && is_claudes)
}

#[cfg(target_vendor = "apple")]
fn path_of(file: &File) -> io::Result<PathBuf> {
    use std::os::unix::ffi::OsStringExt;
    Ok(std::ffi::OsString::from_vec(rustix::fs::getpath(file)?.into_bytes()).into())
}

#[cfg(not(target_vendor = "apple"))]
fn path_of(file: &File) -> io::Result<PathBuf> {
    std::fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)))
}
