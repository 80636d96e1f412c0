//! Opens an HFile, wherever it lies and whoever has written it.

use std::fmt::Display;
use std::ops::Range;

use bytes::Bytes;
use grampus_client::{Error, Result};
use grampus_env::{BucketError, ForeignFile, Location};
use grampus_hfile::{Reader, Source};

use super::failure;

pub(crate) struct Foreign(pub ForeignFile);

impl Source for Foreign {
    fn name(&self) -> impl Display {
        &self.0.location
    }

    fn size_bytes(&self) -> u64 {
        self.0.size_bytes
    }

    async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.0.read(range).await.map_err(unreadable)
    }
}

pub(crate) async fn open(location: &Location) -> Result<Reader<Foreign>> {
    Reader::open(Foreign(location.open().await.map_err(unreadable)?)).await
}

fn unreadable(error: BucketError) -> Error {
    let error = failure(error);
    Error::new(error.kind().clone(), format!("cannot read {error}"))
}
