//! A bucket in a directory: each object is a plain file of the same name.
//!
//! An object is written elsewhere, synced, and renamed into place. A conditional write does that
//! under a lock file, so it holds between processes. The bucket's own files are in `.grampus`.

mod open_files;
mod staging;

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::bucket::folder_prefix;
use crate::{Bucket, BucketError, Env, File, Lock, ObjectInfo, ObjectVersion, Swap, Upload};
use open_files::OpenFiles;
use staging::{StagedFile, Staging};

const PRIVATE_FOLDER: &str = ".grampus";
const LOCK_PAUSE: Duration = Duration::from_millis(2);
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

/// The bucket in a directory, which is created if need be. Several processes may share it.
pub async fn local_bucket(env: &Env, directory: &Path) -> Result<Arc<dyn Bucket>, BucketError> {
    let staging =
        Staging::open(env, directory.join(PRIVATE_FOLDER)).await.map_err(
            |error| match write_error(error) {
                BucketError::Unavailable(message) => BucketError::Unavailable(message),
                error => {
                    BucketError::Refused(format!("cannot keep objects in {directory:?}: {error}"))
                }
            },
        )?;
    Ok(Arc::new(LocalBucket(Arc::new(Directory {
        env: env.clone(),
        root: directory.to_owned(),
        url: directory.display().to_string(),
        staging,
        open_files: Mutex::default(),
    }))))
}

fn is_absent(error: &io::Error) -> bool {
    use ErrorKind::{IsADirectory, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory | IsADirectory)
}

fn write_error(error: io::Error) -> BucketError {
    use ErrorKind::*;
    match error.kind() {
        StorageFull | QuotaExceeded => {
            BucketError::Unavailable(format!("the disk is full: {error}"))
        }
        PermissionDenied | ReadOnlyFilesystem | NotADirectory | IsADirectory | InvalidFilename => {
            BucketError::Refused(error.to_string())
        }
        _ => BucketError::Unavailable(error.to_string()),
    }
}

fn read_error(error: io::Error) -> BucketError {
    match is_absent(&error) || error.kind() == ErrorKind::UnexpectedEof {
        true => BucketError::NotFound(error.to_string()),
        false => write_error(error),
    }
}

fn version(bytes: &[u8]) -> ObjectVersion {
    ObjectVersion(format!("{:x}", md5::compute(bytes)))
}

struct Directory {
    env: Env,
    root: PathBuf,
    url: String,
    staging: Staging,
    open_files: Mutex<OpenFiles>,
}

impl Directory {
    fn path(&self, name: &str) -> Result<PathBuf, BucketError> {
        if name.starts_with(PRIVATE_FOLDER)
            || name.split('/').any(|part| matches!(part, "" | "." | ".."))
        {
            return Err(BucketError::Refused(format!("{name:?} cannot name an object")));
        }
        Ok(self.root.join(name))
    }

    async fn read(&self, path: &Path) -> io::Result<Bytes> {
        let file = self.env.disk().open(path).await?;
        file.read_at(0, file.size().await? as usize).await
    }

    async fn open_file(&self, name: &str) -> Result<Arc<dyn File>, BucketError> {
        let generation = match self.open_files.lock().get(name) {
            Ok(file) => return Ok(file),
            Err(generation) => generation,
        };
        let file = self.env.disk().open(&self.path(name)?).await.map_err(read_error)?;
        self.open_files.lock().insert(name, file.clone(), generation);
        Ok(file)
    }

    async fn lock_for_swap(&self) -> io::Result<Lock> {
        let path = self.root.join(PRIVATE_FOLDER).join("swap.lock");
        let deadline = self.env.monotonic() + LOCK_PATIENCE;
        loop {
            match self.env.disk().lock(&path).await {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
            if self.env.monotonic() > deadline {
                return Err(io::Error::other(format!("another process keeps {path:?} locked")));
            }
            self.env.sleep(LOCK_PAUSE).await;
        }
    }

    async fn swap(
        &self,
        path: &Path,
        expected: Option<ObjectVersion>,
        bytes: &[u8],
    ) -> io::Result<Swap> {
        let _lock = self.lock_for_swap().await?;
        let current = match self.read(path).await {
            Err(error) if is_absent(&error) => None,
            result => Some(version(&result?)),
        };
        if current != expected {
            return Ok(Swap::Conflict);
        }
        let mut file = self.staging.create().await?;
        file.append(bytes)?;
        file.publish(path).await?;
        Ok(Swap::Done(version(bytes)))
    }

    async fn delete(&self, path: &Path) -> io::Result<()> {
        let disk = self.env.disk();
        // A folder is no object, and `remove` would take all that it holds.
        drop(disk.open(path).await?);
        disk.remove(path).await?;
        for directory in path.ancestors().skip(1) {
            if directory == self.root || disk.remove_empty_directory(directory).await.is_err() {
                return disk.sync_directory(directory).await;
            }
        }
        Ok(())
    }

    async fn list(&self, prefix: String) -> io::Result<Vec<ObjectInfo>> {
        let disk = self.env.disk();
        let (mut objects, mut prefixes) = (Vec::new(), vec![prefix]);
        while let Some(prefix) = prefixes.pop() {
            let names = match disk.list(&self.root.join(&prefix)).await {
                Err(error) if is_absent(&error) => continue,
                result => result?,
            };
            let names = names.iter().map(|name| format!("{prefix}{name}"));
            for name in names.filter(|name| name != PRIVATE_FOLDER) {
                match disk.open(&self.root.join(&name)).await {
                    Ok(file) => objects.push(ObjectInfo { size_bytes: file.size().await?, name }),
                    Err(error) if error.kind() == ErrorKind::IsADirectory => {
                        prefixes.push(name + "/");
                    }
                    Err(error) if is_absent(&error) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        objects.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(objects)
    }
}

struct LocalBucket(Arc<Directory>);

#[async_trait]
impl Bucket for LocalBucket {
    fn url(&self) -> &str {
        &self.0.url
    }

    fn is_local(&self) -> bool {
        true
    }

    async fn get(&self, name: &str) -> Result<(Bytes, ObjectVersion), BucketError> {
        let path = self.0.path(name)?;
        let bytes = self.0.read(&path).await.map_err(read_error)?;
        // Its writer may not have synced the name yet, and what was seen must never be lost.
        let directory = path.parent().unwrap_or(&self.0.root);
        self.0.env.disk().sync_directory(directory).await.map_err(read_error)?;
        let version = version(&bytes);
        Ok((bytes, version))
    }

    async fn get_range(&self, name: &str, range: Range<u64>) -> Result<Bytes, BucketError> {
        let length = range.end.saturating_sub(range.start) as usize;
        self.0.open_file(name).await?.read_at(range.start, length).await.map_err(read_error)
    }

    async fn put(&self, name: &str, bytes: Bytes) -> Result<(), BucketError> {
        let mut upload = self.upload(name).await?;
        upload.write(bytes).await?;
        upload.finish().await
    }

    async fn upload(&self, name: &str) -> Result<Box<dyn Upload>, BucketError> {
        let path = self.0.path(name)?;
        let file = self.0.staging.create().await.map_err(write_error)?;
        Ok(Box::new(LocalUpload { directory: self.0.clone(), name: name.to_owned(), path, file }))
    }

    async fn swap(
        &self,
        name: &str,
        expected: Option<&ObjectVersion>,
        bytes: Bytes,
    ) -> Result<Swap, BucketError> {
        let (directory, path, expected) = (self.0.clone(), self.0.path(name)?, expected.cloned());
        // In a task of its own, or a caller who gives up would free the lock during the rename.
        let (answer, answered) = oneshot::channel();
        self.0.env.spawn(async move {
            drop(answer.send(directory.swap(&path, expected, &bytes).await));
        });
        let result = answered.await.unwrap_or_else(|_| Err(io::Error::other("the process ends")));
        result.map_err(write_error)
    }

    async fn delete(&self, name: &str) -> Result<(), BucketError> {
        // Whoever lets go of a deleted file last waits while it is freed. That must be the removal,
        // which has a thread of its own.
        self.0.open_files.lock().forget(name);
        let result = self.0.delete(&self.0.path(name)?).await;
        self.0.open_files.lock().forget(name);
        result.or_else(|error| if is_absent(&error) { Ok(()) } else { Err(write_error(error)) })
    }

    async fn list(&self, folder: &str) -> Result<Vec<ObjectInfo>, BucketError> {
        let prefix = folder_prefix(folder);
        if let Some(folder) = prefix.strip_suffix('/') {
            self.0.path(folder)?;
        }
        self.0.list(prefix).await.map_err(write_error)
    }
}

struct LocalUpload {
    directory: Arc<Directory>,
    name: String,
    path: PathBuf,
    file: StagedFile,
}

#[async_trait]
impl Upload for LocalUpload {
    async fn write(&mut self, bytes: Bytes) -> Result<(), BucketError> {
        self.file.append(&bytes).map_err(write_error)
    }

    async fn finish(self: Box<Self>) -> Result<(), BucketError> {
        let result = self.file.publish(&self.path).await;
        self.directory.open_files.lock().forget(&self.name);
        result.map_err(write_error)
    }
}
