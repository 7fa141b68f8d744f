//! `wasi:filesystem`: wasmtime's own, with this capability's checks in front.

use std::path::Path;

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, Dir, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode,
    HostDescriptor, HostDirectoryEntryStream, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};
use wasmtime_wasi::{FsPerms, OpenMode};

use super::quota::{ENTRY_BYTES, Metered};
use super::{Area, never};
use crate::instance::State;

type Fd = Resource<Descriptor>;

/// The guest's `/`, which holds nothing. Without it, the guest's C library would fail a path outside the granted
/// folders by itself, and the log could not say what would permit it.
const NOWHERE: u32 = u32::MAX;

/// Replaces the `wasi:filesystem` that is in `linker`.
pub(crate) fn add_to_linker(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    types::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    linker.allow_shadowing(false);
    Ok(())
}

impl preopens::Host for State {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let mut folders = Vec::new();
        for (file, spot, name) in self.files.granted(&self.access) {
            let folder = match spot.writable {
                true => Dir::new(file, FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE, true),
                false => Dir::new(file, FsPerms::ReadOnly, OpenMode::READ, true),
            };
            if self.files.hold(&self.access, &folder.dir).is_ok() {
                let fd = self.filesystem().table.push(Descriptor::Dir(folder))?;
                self.files.spots.insert(fd.rep(), spot);
                folders.push((fd, name));
            }
        }
        if folders.iter().all(|(_, name)| name != "/") {
            folders.push((Resource::new_own(NOWHERE), "/".into()));
        }
        Ok(folders)
    }
}

impl State {
    /// Fails for a descriptor that stands for nothing.
    fn somewhere(&self, fd: &Fd) -> FsResult<Area> {
        Ok(self.files.spots.get(&fd.rep()).ok_or(ErrorCode::NoEntry)?.area)
    }

    fn pay(&mut self, area: Area, bytes: u64) -> FsResult<()> {
        Ok(self.files.quota(area).take(bytes, &self.access.transcript).map_err(|_| ErrorCode::Quota)?)
    }

    fn metered(&mut self, fd: &Fd, offset: Option<u64>) -> FsResult<Metered> {
        let (quota, transcript) = (self.files.quota(self.somewhere(fd)?), self.access.transcript.clone());
        match self.filesystem().table.get(fd)? {
            Descriptor::File(file) if file.open_mode.contains(OpenMode::WRITE) => {
                Ok(Metered { file: file.file.clone(), offset, quota, transcript })
            }
            _ => Err(ErrorCode::BadDescriptor.into()),
        }
    }

    fn stream(&mut self, fd: &Fd, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let stream: DynOutputStream = Box::new(self.metered(fd, offset)?);
        Ok(self.filesystem().table.push(stream)?)
    }

    fn grow(&mut self, fd: &Fd, end: u64) -> FsResult<()> {
        let Metered { file, quota, transcript, .. } = self.metered(fd, None)?;
        Ok(quota.grow(&file, end, &transcript).map_err(|_| ErrorCode::Quota)?)
    }

    async fn look(&mut self, fd: &Fd, path: &str) -> Option<DescriptorStat> {
        self.filesystem().stat_at(Resource::new_borrow(fd.rep()), PathFlags::SYMLINK_FOLLOW, path.into()).await.ok()
    }

    fn no_link(&self, path: &str) -> FsResult<()> {
        Err(never(&self.access, Path::new(path), "it would be a link").into())
    }
}

/// Methods that change nothing, and so go straight on.
macro_rules! unchecked {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        async fn $name(&mut self, fd: Fd, $($argument: $type),*) -> FsResult<$result> {
            self.somewhere(&fd)?;
            self.filesystem().$name(fd, $($argument),*).await
        }
    )*};
}

impl HostDescriptor for State {
    unchecked! {
        advise(offset: u64, length: u64, advice: Advice) -> ();
        metadata_hash() -> MetadataHashValue;
        metadata_hash_at(flags: PathFlags, path: String) -> MetadataHashValue;
        read(length: u64, offset: u64) -> (Vec<u8>, bool);
        read_directory() -> Resource<DirectoryEntryStream>;
        readlink_at(path: String) -> String;
        stat() -> DescriptorStat;
    }

    /// Waiting for the disk would hold up the thread that serves other sessions.
    async fn sync(&mut self, fd: Fd) -> FsResult<()> {
        let file = match self.metered(&fd, None) {
            Ok(Metered { file, .. }) => file,
            Err(_) => return Ok(()),
        };
        Ok(tokio::task::spawn_blocking(move || file.sync_all()).await.map_err(|_| ErrorCode::Io)??)
    }

    async fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd).await
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        match fd.rep() {
            NOWHERE => Ok(DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY),
            _ => self.filesystem().get_flags(fd).await,
        }
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        if fd.rep() == NOWHERE { Ok(DescriptorType::Directory) } else { self.filesystem().get_type(fd).await }
    }

    async fn is_same_object(&mut self, one: Fd, other: Fd) -> wasmtime::Result<bool> {
        if one.rep() == NOWHERE || other.rep() == NOWHERE {
            return Ok(one.rep() == other.rep());
        }
        self.filesystem().is_same_object(one, other).await
    }

    async fn stat_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<DescriptorStat> {
        if fd.rep() != NOWHERE {
            return self.filesystem().stat_at(fd, flags, path).await;
        }
        // Runtimes look for files of their own, which is not worth a line in the log.
        let path = Path::new("/").join(path);
        let grantable = path.starts_with(&self.files.root) || path.starts_with(super::DATA_FOLDER);
        Err(if grantable { self.files.deny(&self.access, &path, "read") } else { ErrorCode::NoEntry }.into())
    }

    async fn open_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let writes = how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE) || flags.contains(DescriptorFlags::WRITE);
        let spot = match writes {
            true => self.files.changing(&self.access, fd.rep(), &path)?,
            false => self.files.reading(&self.access, fd.rep(), &path)?,
        };
        match self.look(&fd, &path).await {
            // Opening a pipe or a device could wait for ever, where no time limit reaches.
            Some(stat) if !matches!(stat.type_, DescriptorType::RegularFile | DescriptorType::Directory) => {
                return Err(never(&self.access, &spot.path, "it is neither a file nor a folder").into());
            }
            Some(stat) if writes && stat.type_ == DescriptorType::RegularFile && stat.link_count > 1 => {
                return Err(never(&self.access, &spot.path, "it has another name, by a hard link").into());
            }
            None if writes => self.pay(spot.area, ENTRY_BYTES)?,
            _ => {}
        }
        let opened = self.filesystem().open_at(fd, follow, path, how, flags).await.inspect_err(|error| {
            if error.downcast_ref() == Some(&ErrorCode::NotPermitted) {
                never(&self.access, &spot.path, "it leads out of the granted folder");
            }
        })?;
        let file = match self.filesystem().table.get(&opened)? {
            Descriptor::File(file) => file.file.clone(),
            Descriptor::Dir(folder) => folder.dir.clone(),
        };
        if let Err(code) = self.files.hold(&self.access, &file) {
            self.filesystem().table.delete(opened)?;
            return Err(code.into());
        }
        self.files.spots.insert(opened.rep(), spot);
        Ok(opened)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        self.somewhere(&fd)?;
        self.filesystem().read_via_stream(fd, offset)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.stream(&fd, Some(offset))
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.stream(&fd, None)
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.grow(&fd, offset.saturating_add(bytes.len() as u64))?;
        self.filesystem().write(fd, bytes, offset).await
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.grow(&fd, size)?;
        self.filesystem().set_size(fd, size).await
    }

    async fn set_times(&mut self, fd: Fd, accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        self.files.changing(&self.access, fd.rep(), "")?;
        self.filesystem().set_times(fd, accessed, modified).await
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        self.files.changing(&self.access, fd.rep(), &path)?;
        self.filesystem().set_times_at(fd, flags, path, accessed, modified).await
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let spot = self.files.changing(&self.access, fd.rep(), &path)?;
        self.pay(spot.area, ENTRY_BYTES)?;
        self.filesystem().create_directory_at(fd, path).await
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.files.changing(&self.access, fd.rep(), &path)?;
        self.filesystem().remove_directory_at(fd, path).await
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.files.changing(&self.access, fd.rep(), &path)?;
        self.filesystem().unlink_file_at(fd, path).await
    }

    async fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        let from = self.files.changing(&self.access, fd.rep(), &path)?;
        let to = self.files.changing(&self.access, new_fd.rep(), &new_path)?;
        if from.area != to.area {
            return Err(ErrorCode::CrossDevice.into());
        }
        if self.look(&fd, &path).await.is_some_and(|stat| stat.type_ == DescriptorType::Directory) {
            return Err(never(&self.access, &from.path, "only files can be moved").into());
        }
        self.filesystem().rename_at(fd, path, new_fd, new_path).await
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, _: Fd, path: String) -> FsResult<()> {
        self.no_link(&path)
    }

    async fn symlink_at(&mut self, _: Fd, _: String, path: String) -> FsResult<()> {
        self.no_link(&path)
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.files.spots.remove(&fd.rep()).map_or(Ok(()), |_| HostDescriptor::drop(&mut self.filesystem(), fd))
    }
}

impl HostDirectoryEntryStream for State {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        self.filesystem().read_directory_entry(stream).await
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        HostDirectoryEntryStream::drop(&mut self.filesystem(), stream)
    }
}

impl types::Host for State {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(&mut self, error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        self.filesystem().filesystem_error_code(error)
    }
}
