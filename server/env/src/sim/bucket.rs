//! The simulated object store.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;

use super::route::{Fault, Request, Route, land_after, route_controls};
use super::universe::{Universe, digest};
use crate::{Bucket, BucketError, ObjectInfo, ObjectVersion, Swap, Upload};

const URL: &str = "sim://bucket";

type Objects = BTreeMap<String, Bytes>;

/// A bucket in memory, as the world or one machine sees it. As on S3, the same bytes have the same
/// version.
#[derive(Clone)]
pub struct SimBucket {
    route: Route,
    objects: Arc<Mutex<Objects>>,
    upload_ms: Arc<Mutex<RangeInclusive<u64>>>,
}

fn version(bytes: &[u8]) -> ObjectVersion {
    ObjectVersion(format!("{:016x}", digest(bytes)))
}

fn not_found(name: &str) -> BucketError {
    BucketError::NotFound(format!("{URL}/{name} does not exist"))
}

impl SimBucket {
    pub(super) fn new(universe: Arc<Universe>) -> Self {
        let upload_ms = Arc::new(Mutex::new(0..=1));
        Self { route: Route::new(universe, 1..=8), objects: Arc::default(), upload_ms }
    }

    pub(super) fn for_one_machine(&self) -> Self {
        Self { route: self.route.for_one_machine(), ..self.clone() }
    }

    route_controls!();

    /// Sets how long each write to an upload takes, from any machine.
    pub fn set_upload_ms(&self, range: RangeInclusive<u64>) {
        *self.upload_ms.lock() = range;
    }

    /// The names of all objects, sorted. Like the methods below, this is no request.
    pub fn names(&self) -> Vec<String> {
        self.objects.lock().keys().cloned().collect()
    }

    /// What an object holds, if it exists.
    pub fn object(&self, name: &str) -> Option<Bytes> {
        self.objects.lock().get(name).cloned()
    }

    /// Makes an object hold these bytes.
    pub fn set_object(&self, name: &str, bytes: impl Into<Bytes>) {
        self.objects.lock().insert(name.to_owned(), bytes.into());
    }

    /// Inverts one byte of an object.
    pub fn damage_object(&self, name: &str, offset: usize) {
        let mut bytes = self.object(name).expect("the object exists").to_vec();
        bytes[offset] ^= 0xff;
        self.set_object(name, bytes);
    }

    /// Removes an object.
    pub fn remove_object(&self, name: &str) {
        self.objects.lock().remove(name);
    }

    async fn request<T: Send>(
        &self,
        request: Request,
        name: &str,
        detail: impl std::fmt::Debug,
        serve: impl FnOnce(&mut Objects, &str) -> Result<T, BucketError> + Send + 'static,
    ) -> Result<T, BucketError> {
        let (fault, universe) = (self.route.admit(request), &self.route.universe);
        universe.event(format_args!("bucket: {request:?} {name} {detail:?} {fault:?}"));
        let (bucket, owned_name) = (self.clone(), name.to_owned());
        let land = move || {
            bucket.route.universe.event(format_args!("bucket: {request:?} {owned_name} lands"));
            serve(&mut bucket.objects.lock(), &owned_name)
        };
        let one_way_ms = self.route.one_way_ms();
        let mut answer = None;
        if let Some(Fault::LandsAfter(delay)) = fault {
            land_after(delay, land);
        } else if fault != Some(Fault::Lost) {
            universe.delay(one_way_ms.clone()).await;
            answer = Some(land()).filter(|_| fault.is_none());
        }
        universe.delay(one_way_ms).await;
        answer.unwrap_or_else(|| Err(BucketError::Unavailable(format!("{URL}/{name}: no answer"))))
    }
}

#[async_trait]
impl Bucket for SimBucket {
    fn url(&self) -> &str {
        URL
    }

    fn is_local(&self) -> bool {
        false
    }

    async fn get(&self, name: &str) -> Result<(Bytes, ObjectVersion), BucketError> {
        let route = self.route.clone();
        self.request(Request::Get, name, .., move |objects, name| {
            let bytes = objects.get(name).ok_or_else(|| not_found(name))?;
            route.count(|counts| counts.read_bytes += bytes.len() as u64);
            Ok((bytes.clone(), version(bytes)))
        })
        .await
    }

    async fn get_range(&self, name: &str, range: Range<u64>) -> Result<Bytes, BucketError> {
        let route = self.route.clone();
        self.request(Request::Get, name, range.clone(), move |objects, name| {
            let object = objects.get(name).ok_or_else(|| not_found(name))?;
            let bytes = object.get(range.start as usize..range.end as usize).ok_or_else(|| {
                BucketError::NotFound(format!("{URL}/{name} has no bytes {range:?}"))
            })?;
            route.count(|counts| counts.read_bytes += bytes.len() as u64);
            Ok(Bytes::copy_from_slice(bytes))
        })
        .await
    }

    async fn put(&self, name: &str, bytes: Bytes) -> Result<(), BucketError> {
        self.request(Request::Put, name, digest(&bytes), |objects, name| {
            objects.insert(name.to_owned(), bytes);
            Ok(())
        })
        .await
    }

    async fn upload(&self, name: &str) -> Result<Box<dyn Upload>, BucketError> {
        Ok(Box::new(SimUpload { bucket: self.clone(), name: name.to_owned(), bytes: Vec::new() }))
    }

    async fn swap(
        &self,
        name: &str,
        expected: Option<&ObjectVersion>,
        bytes: Bytes,
    ) -> Result<Swap, BucketError> {
        let (expected, new) = (expected.cloned(), version(&bytes));
        self.request(Request::Swap, name, new.clone(), move |objects, name| {
            if objects.get(name).map(|bytes| version(bytes)) != expected {
                return Ok(Swap::Conflict);
            }
            objects.insert(name.to_owned(), bytes);
            Ok(Swap::Done(new))
        })
        .await
    }

    async fn delete(&self, name: &str) -> Result<(), BucketError> {
        self.request(Request::Delete, name, (), |objects, name| {
            objects.remove(name);
            Ok(())
        })
        .await
    }

    async fn list(&self, folder: &str) -> Result<Vec<ObjectInfo>, BucketError> {
        self.request(Request::List, folder, (), |objects, folder| {
            let prefix = crate::bucket::folder_prefix(folder);
            let inside = objects.iter().filter(|(name, _)| name.starts_with(&prefix));
            let describe = |(name, bytes): (&String, &Bytes)| ObjectInfo {
                name: name.clone(),
                size_bytes: bytes.len() as u64,
            };
            Ok(inside.map(describe).collect())
        })
        .await
    }
}

struct SimUpload {
    bucket: SimBucket,
    name: String,
    bytes: Vec<u8>,
}

#[async_trait]
impl Upload for SimUpload {
    async fn write(&mut self, bytes: Bytes) -> Result<(), BucketError> {
        self.bytes.extend_from_slice(&bytes);
        let time_ms = self.bucket.upload_ms.lock().clone();
        self.bucket.route.universe.delay(time_ms).await;
        Ok(())
    }

    async fn finish(self: Box<Self>) -> Result<(), BucketError> {
        self.bucket.put(&self.name, self.bytes.into()).await
    }
}
