//! `wasi:filesystem`. WASI confines paths and enforces each directory's rights; this layer lets the
//! call's supervisor hear of every write and every refusal.

use wasmtime::component::{HasData, Linker, Resource};
use wasmtime_wasi::filesystem::WasiFilesystemCtxView;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
    DirectoryEntryStream, ErrorCode, HostDescriptor, HostDirectoryEntryStream, MetadataHashValue,
    NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use crate::capabilities::Sandbox;
use crate::contract::Effect;

/// Takes the place of the interface as WASI linked it.
pub fn link<T: AsMut<Sandbox> + Send>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    types::add_to_linker::<T, Files<'static>>(linker, |guest| Files(guest.as_mut()))?;
    linker.allow_shadowing(false);
    Ok(())
}

struct Files<'a>(&'a mut Sandbox);

impl HasData for Files<'static> {
    type Data<'a> = Files<'a>;
}

impl Files<'_> {
    fn wasi(&mut self) -> WasiFilesystemCtxView<'_> {
        let view = self.0.wasi();
        WasiFilesystemCtxView { ctx: view.ctx.filesystem(), table: view.table }
    }

    fn require_write(&self) -> FsResult<()> {
        let Sandbox { permissions, grant, .. } = &*self.0;
        let wanted = grant.dirs.dir(None, true);
        let checked = permissions.check_and_note(grant, wanted, "writing a file", Effect::Write);
        checked.map_err(|_| ErrorCode::NotPermitted.into())
    }
}

type Fd = Resource<Descriptor>;

/// Passes methods on to WASI, each after its check if it has one.
macro_rules! pass_on {
    ($($([$check:ident])? $name:ident($($argument:ident: $kind:ty),*) -> $answer:ty;)*) => {$(
        async fn $name(&mut self, fd: Fd, $($argument: $kind),*) -> FsResult<$answer> {
            $(self.$check()?;)?
            HostDescriptor::$name(&mut self.wasi(), fd, $($argument),*).await
        }
    )*};
}

impl HostDescriptor for Files<'_> {
    pass_on! {
        advise(offset: u64, length: u64, advice: Advice) -> ();
        get_flags() -> DescriptorFlags;
        get_type() -> DescriptorType;
        metadata_hash() -> MetadataHashValue;
        metadata_hash_at(flags: PathFlags, path: String) -> MetadataHashValue;
        read(length: u64, offset: u64) -> (Vec<u8>, bool);
        read_directory() -> Resource<DirectoryEntryStream>;
        readlink_at(path: String) -> String;
        stat() -> DescriptorStat;
        stat_at(flags: PathFlags, path: String) -> DescriptorStat;
        sync() -> ();
        sync_data() -> ();
        [require_write] create_directory_at(path: String) -> ();
        [require_write] link_at(flags: PathFlags, path: String, new_fd: Fd, new_path: String) -> ();
        [require_write] remove_directory_at(path: String) -> ();
        [require_write] rename_at(path: String, new_fd: Fd, new_path: String) -> ();
        [require_write] set_size(size: u64) -> ();
        [require_write] set_times(accessed: NewTimestamp, modified: NewTimestamp) -> ();
        [require_write] set_times_at(flags: PathFlags, path: String, accessed: NewTimestamp, modified: NewTimestamp) -> ();
        [require_write] unlink_file_at(path: String) -> ();
        [require_write] write(bytes: Vec<u8>, offset: u64) -> u64;
    }

    async fn open_at(
        &mut self,
        fd: Fd,
        path_flags: PathFlags,
        path: String,
        open_flags: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        if open_flags.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE) {
            self.require_write()?;
        }
        HostDescriptor::open_at(&mut self.wasi(), fd, path_flags, path, open_flags, flags).await
    }

    /// WASI follows no link out of a directory, but the operator's other programs would.
    async fn symlink_at(&mut self, _: Fd, _: String, _: String) -> FsResult<()> {
        Err(ErrorCode::NotPermitted.into())
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        self.wasi().read_via_stream(fd, offset)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.require_write()?;
        self.wasi().write_via_stream(fd, offset)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.require_write()?;
        self.wasi().append_via_stream(fd)
    }

    async fn is_same_object(&mut self, fd: Fd, other: Fd) -> wasmtime::Result<bool> {
        HostDescriptor::is_same_object(&mut self.wasi(), fd, other).await
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        HostDescriptor::drop(&mut self.wasi(), fd)
    }
}

impl HostDirectoryEntryStream for Files<'_> {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        self.wasi().read_directory_entry(stream).await
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        HostDirectoryEntryStream::drop(&mut self.wasi(), stream)
    }
}

impl types::Host for Files<'_> {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        let code = error.downcast()?;
        if code == ErrorCode::NotPermitted {
            self.0.permissions.refused(self.0.grant.dirs.dir(None, false));
        }
        Ok(code)
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        self.wasi().filesystem_error_code(error)
    }
}
