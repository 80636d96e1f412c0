//! Carries out the orders of [a long run](super::read_ahead), on threads that serve no client.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::{OptionFuture, join};
use grampus_hfile::BlockKind;
use grampus_model::Result;

use super::read_ahead::ReadAhead;
use super::storage::Interest;
use super::survey::CACHED;
use super::{ReadOptions, StoreFile};

/// How long windows are kept for a run that has not begun.
const ANTICIPATION: Duration = Duration::from_secs(2);

impl StoreFile {
    /// Orders the first windows of a long run that is likely to begin soon.
    pub(crate) fn anticipate_long_run(self: Arc<Self>, options: ReadOptions) {
        // Where such an entry begins is not known yet.
        if self.is_cut() {
            return;
        }
        let mut ahead = Box::<ReadAhead>::default();
        ahead.start_long_run(0);
        self.order_windows(options, &mut ahead);
        *self.anticipated.lock() = Some(ahead);
        self.storage.env.background().spawn(async move {
            self.storage.env.sleep(ANTICIPATION).await;
            self.anticipated.lock().take();
        });
    }

    /// Has the windows read that a run has earned, as far as they are in a distant bucket.
    pub(super) fn order_windows(self: &Arc<Self>, options: ReadOptions, ahead: &mut ReadAhead) {
        let (storage, limit) = (&self.storage, self.entry.file.load_on_open_offset);
        ahead.order_more(limit, &storage.read_ahead, |range| {
            let is_far = storage.is_far(self.id, range.start);
            is_far.then(|| storage.env.background().task(self.clone().deliver(range, options)))
        });
    }

    /// Reads a window. If anything fails, the cursor reads it again and so learns why.
    async fn deliver(self: Arc<Self>, range: Range<u64>, options: ReadOptions) -> Option<Bytes> {
        let is_kept = options.cache_blocks && !options.sequential;
        let interest = if is_kept { Interest::Passing } else { Interest::None };
        let leaf = (!options.sequential).then(|| self.load_leaf_after(range.start));
        let window =
            self.storage.read(self.id, &self.entry.file, range.clone(), range.end, interest);
        join(window, OptionFuture::from(leaf)).await.0.ok()
    }

    /// A leaf of the index lies after its blocks, so the cursor needs it before a window has it.
    async fn load_leaf_after(&self, offset: u64) -> Result<()> {
        let metadata = self.open().await?;
        let below_root = metadata.blocks_below(metadata.root(), 0, &self.entry.range);
        let mut leaves =
            below_root.map(|(_, it)| it).take_while(|it| it.kind == BlockKind::LeafIndex);
        if let Some(leaf) = leaves.find(|leaf| leaf.offset >= offset) {
            self.load_block(&metadata, leaf, CACHED, None).await?;
        }
        Ok(())
    }
}
