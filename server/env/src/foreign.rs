//! Files that are not the cluster's: on this machine or in any bucket.
//!
//! No simulation has any, so this goes straight to the real world.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, fs, io};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::s3::{S3Bucket, open_s3};
use crate::{Bucket, BucketError, Env, local_bucket, s3_bucket};

/// A file or folder: `s3://BUCKET/KEY`, `file:///PATH`, or as Hadoop writes those.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// None on this machine.
    bucket: Option<String>,
    /// No part is empty, `.` or `..`.
    parts: Vec<String>,
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let start = format!("{text:.300}");
        let expected = || format!("{start:?} is neither s3://BUCKET/KEY nor file:///PATH");
        let (bucket, path) = match text.split_once(':') {
            _ if text.starts_with('/') => (None, text),
            Some(("s3" | "s3a" | "s3n", rest)) => {
                let rest = rest.strip_prefix("//").ok_or_else(expected)?;
                let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
                (Some(bucket.to_owned()), key)
            }
            Some(("file", rest)) => {
                let path = rest.strip_prefix("//").unwrap_or(rest);
                (None, path.strip_prefix('/').ok_or_else(expected)?)
            }
            _ => return Err(expected()),
        };
        let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
        let parts: Vec<_> = parts.map(str::to_owned).collect();
        if bucket.as_deref() == Some("") {
            return Err(expected());
        }
        if parts.iter().any(|part| part == "..") {
            return Err(format!("{start:?} has \"..\" in it"));
        }
        Ok(Self { bucket, parts })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.bucket {
            Some(bucket) => write!(formatter, "s3://{bucket}/{}", self.key()),
            None => write!(formatter, "file:///{}", self.key()),
        }
    }
}

impl Location {
    /// All of this machine's files.
    pub const LOCAL_ROOT: Self = Self { bucket: None, parts: Vec::new() };

    /// What a user has typed, which may also be a relative path.
    pub fn from_argument(text: &str) -> Result<Self, String> {
        if text.contains("://") || text.starts_with("file:") {
            return text.parse();
        }
        let path = fs::canonicalize(text).map_err(|error| format!("{text}: {error}"))?;
        path.to_string_lossy().parse()
    }

    /// The same, for a folder that need not exist yet, in one that does.
    pub fn from_new_argument(text: &str) -> Result<Self, String> {
        Self::from_argument(text).or_else(|error| {
            let path = std::path::absolute(text).ok().filter(|_| !text.contains(':'));
            let parts = path.as_deref().and_then(|it| Some((it.parent()?, it.file_name()?)));
            let (parent, name) = parts.ok_or(error)?;
            Self::from_argument(&parent.to_string_lossy())?.join(&name.to_string_lossy())
        })
    }

    /// What lies at a path below this folder.
    pub fn join(&self, path: &str) -> Result<Self, String> {
        format!("{self}/{path}").parse()
    }

    /// This folder, to write to. A local one is created.
    pub async fn as_bucket(&self, env: &Env) -> Result<Arc<dyn Bucket>, BucketError> {
        match self.bucket {
            Some(_) => s3_bucket(&self.to_string()),
            None => local_bucket(env, &self.path()).await,
        }
    }

    /// All of a file.
    pub async fn read(&self) -> Result<Bytes, BucketError> {
        match &self.bucket {
            Some(bucket) => Ok(whole_bucket(bucket)?.get(&self.key()).await?.0),
            None => Ok(self.on_disk(|path| fs::read(path)).await?.into()),
        }
    }

    /// Opens a file, wherever it lies.
    pub async fn open(&self) -> Result<ForeignFile, BucketError> {
        let file = self.open_within(&[Self::LOCAL_ROOT, self.clone()]).await?;
        file.ok_or_else(|| BucketError::Refused(format!("{self} cannot be reached")))
    }

    /// The names that lead from `folder` down to this, if it lies in there.
    pub fn below(&self, folder: &Self) -> Option<&[String]> {
        self.parts.strip_prefix(&folder.parts[..]).filter(|_| self.bucket == folder.bucket)
    }

    /// The files in this folder, down to two levels. Names that start with `.` or `_` are passed
    /// over, as in Hadoop, whose checksums and markers have them.
    pub async fn list_two_levels(&self) -> Result<Vec<Self>, BucketError> {
        let names = match &self.bucket {
            Some(bucket) => {
                let objects = open_s3(&format!("s3://{bucket}/{}", self.key()))?;
                let objects = objects.list("").await?.into_iter();
                objects.filter(|object| object.size_bytes > 0).map(|object| object.name).collect()
            }
            None => self.on_disk(|folder| list_local(folder, 2)).await?,
        };
        let inner = |name: &String| {
            let parts: Vec<_> = name.split('/').map(str::to_owned).collect();
            let is_listed = parts.len() <= 2 && !parts.iter().any(|part| is_hidden(part));
            let parts = [&self.parts[..], &parts].concat();
            is_listed.then(|| Self { bucket: self.bucket.clone(), parts })
        };
        let mut files: Vec<_> = names.iter().filter_map(inner).collect();
        files.sort();
        Ok(files)
    }

    /// Opens a file, if it lies in one of `folders`, also once its links are followed.
    pub async fn open_within(&self, folders: &[Self]) -> Result<Option<ForeignFile>, BucketError> {
        if !folders.iter().any(|folder| self.below(folder).is_some()) {
            return Ok(None);
        }
        let (size_bytes, contents) = if let Some(bucket) = &self.bucket {
            let bucket = whole_bucket(bucket)?;
            (bucket.size(&self.key()).await?, Contents::Object(bucket))
        } else {
            let local = folders.iter().filter(|folder| folder.bucket.is_none());
            let folders: Vec<_> = local.map(Self::path).collect();
            let opened = self.on_disk(move |path| open_local(path, &folders)).await?;
            let Some((size_bytes, file)) = opened else { return Ok(None) };
            (size_bytes, Contents::Local(Arc::new(file)))
        };
        Ok(Some(ForeignFile { location: self.clone(), size_bytes, contents }))
    }

    fn key(&self) -> String {
        self.parts.join("/")
    }

    fn path(&self) -> PathBuf {
        Path::new("/").join(self.key())
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, BucketError> {
        let path = self.path();
        let result = tokio::task::spawn_blocking(move || call(&path)).await;
        let result = result.unwrap_or_else(|error| Err(error.into()));
        result.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => BucketError::NotFound(format!("{self}: {error}")),
            _ => BucketError::Refused(format!("{self}: {error}")),
        })
    }
}

/// One client serves all files of a bucket, and so keeps its connections and credentials.
fn whole_bucket(name: &str) -> Result<Arc<S3Bucket>, BucketError> {
    static OPEN: Mutex<BTreeMap<String, Arc<S3Bucket>>> = Mutex::new(BTreeMap::new());
    let mut open = OPEN.lock();
    if !open.contains_key(name) {
        open.insert(name.to_owned(), Arc::new(open_s3(&format!("s3://{name}"))?));
    }
    Ok(open[name].clone())
}

fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_'])
}

fn list_local(folder: &Path, levels: u32) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !entry.path().is_dir() {
            names.push(name);
        } else if levels > 1 && !is_hidden(&name) {
            let inner = list_local(&entry.path(), levels - 1)?;
            names.extend(inner.iter().map(|inner| format!("{name}/{inner}")));
        }
    }
    Ok(names)
}

fn open_local(path: &Path, folders: &[PathBuf]) -> io::Result<Option<(u64, fs::File)>> {
    let path = fs::canonicalize(path)?;
    if !folders.iter().flat_map(fs::canonicalize).any(|folder| path.starts_with(folder)) {
        return Ok(None);
    }
    // To open a pipe would wait for its writer.
    if !path.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let file = fs::File::open(path)?;
    Ok(Some((file.metadata()?.len(), file)))
}

/// An open file.
pub struct ForeignFile {
    /// Where it is.
    pub location: Location,
    /// Its size.
    pub size_bytes: u64,
    contents: Contents,
}

enum Contents {
    Local(Arc<fs::File>),
    Object(Arc<S3Bucket>),
}

impl ForeignFile {
    /// Exactly this range.
    pub async fn read(&self, range: Range<u64>) -> Result<Bytes, BucketError> {
        let file = match &self.contents {
            Contents::Object(bucket) => return bucket.get_range(&self.location.key(), range).await,
            Contents::Local(file) => file.clone(),
        };
        let read = move |_: &Path| {
            let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
            file.read_exact_at(&mut bytes, range.start)?;
            Ok(bytes.into())
        };
        self.location.on_disk(read).await
    }
}
