//! The real world.

use futures::FutureExt;
use grampus_env::{BucketError, Env, local_bucket, process, s3_bucket};

use crate::contract;

#[tokio::test]
async fn the_disk_and_the_network_keep_the_contract() {
    contract::disk(&Env::real(), tempfile::tempdir().unwrap().path()).await;
    contract::network(&Env::real()).await;
}

#[tokio::test]
async fn a_directory_keeps_the_contract() {
    let (env, directory) = (Env::real(), tempfile::tempdir().unwrap());
    let bucket = local_bucket(&env, directory.path()).await.unwrap();
    contract::bucket(&*bucket).await;
    assert_eq!(env.disk().list(directory.path()).await.unwrap(), [".grampus"]);
    contract::swaps(&*bucket, &*local_bucket(&env, directory.path()).await.unwrap()).await;
}

#[test]
#[allow(clippy::disallowed_methods, reason = "it looks at the process from outside the world")]
fn an_object_is_closed_before_it_is_removed() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().canonicalize().unwrap().join("object");
    let is_open = || {
        let descriptors = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
        descriptors.filter_map(|it| it.path().read_link().ok()).any(|target| target == path)
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.max_blocking_threads(1).enable_all().build().unwrap().block_on(async {
        let bucket = local_bucket(&Env::real(), directory.path()).await.unwrap();
        bucket.put("object", "bytes".into()).await.unwrap();
        bucket.get_range("object", 0..5).await.unwrap();
        // This keeps the disk's only thread busy.
        let (release, held) = std::sync::mpsc::channel::<()>();
        tokio::task::spawn_blocking(move || held.recv());
        let mut deletion = bucket.delete("object");
        assert!(is_open() && (&mut deletion).now_or_never().is_none());
        assert!(!is_open() && path.exists());
        drop(release);
        deletion.await.unwrap();
        assert!(!path.exists());
    });
}

#[test]
fn a_malformed_s3_url_is_refused() {
    for url in ["", "s3://", "s3:///prefix", "gs://bucket", "s3://a b", "s3://bucket/a/../b"] {
        assert!(matches!(s3_bucket(url), Err(BucketError::Refused(_))), "{url}");
    }
}

#[tokio::test]
async fn the_process_sees_its_memory_and_a_signal() {
    assert!((16 << 20..1 << 50).contains(&process::memory_bytes()));
    let terminated = process::terminated();
    let (myself, signal) = (rustix::process::getpid(), rustix::process::Signal::TERM);
    rustix::process::kill_process(myself, signal).unwrap();
    terminated.await;
}
