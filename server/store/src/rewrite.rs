//! Streams MemStores or files into one new file: the common part of flushes and compactions.

use grampus_filter::Skip;
use grampus_model::cluster::{FileInfo, Sequence, StoreEntry};
use grampus_model::{Key, Result};

use crate::Region;
use crate::merge::{Merge, Source};
use crate::retention::{Retention, Scope};
use crate::storefile::WriteOptions;

/// How many cells may be passed over before other tasks get a turn.
const CELLS_PER_TURN: u32 = 4096;

pub(crate) struct Rewrite {
    pub family: usize,
    pub sources: Vec<Source>,
    pub scope: Scope,
    pub oldest_read_point: Sequence,
    pub warm_memory: bool,
}

impl Region {
    /// Writes the file, unless no cell is kept. Every so often it awaits `pace` with the bytes
    /// read since the last time; an error from that ends the work.
    pub(crate) async fn rewrite<Pause: Future<Output = Result<()>>>(
        &self,
        rewrite: Rewrite,
        mut pace: impl FnMut(u64) -> Pause,
    ) -> Result<Option<StoreEntry>> {
        let Rewrite { family, sources, scope, oldest_read_point, warm_memory } = rewrite;
        let (family, env) = (&self.families()[family], self.env());
        let name = FileInfo::name(self.info(), &family.name, self.epoch(), env.random());
        let options = WriteOptions { is_major: matches!(scope, Scope::Whole { .. }), warm_memory };
        let mut writer = self.engine().storage.writer(name, &family.settings, options).await?;
        let mut retention = Retention::new(family.settings, env.now_ms(), scope, oldest_read_point);
        let mut merge = Merge::new(sources);
        merge.start(&Key::first_on_row(&[]));
        let (mut cells, mut bytes) = (0, 0);
        loop {
            if merge.is_blocked() {
                merge.resume().await?;
            }
            let Some((cell, sequence)) = merge.current() else { break };
            cells += 1;
            bytes += cell.bytes().len() as u64;
            let skip = retention.judge(cell, sequence);
            let has_block = skip.is_none() && writer.append(cell, sequence);
            match skip
                .filter(|skip| *skip > Skip::Cell)
                .and(retention.key_past_column(&family.name))
            {
                Some(key) => merge.skip_to(&key),
                None => _ = merge.advance(),
            }
            if has_block {
                writer.drain().await?;
            } else if cells == CELLS_PER_TURN {
                env.yield_now().await;
            } else {
                continue;
            }
            pace(bytes).await?;
            (cells, bytes) = (0, 0);
        }
        let (family, range) = (family.name.clone(), self.info().range.clone());
        Ok(writer.finish().await?.map(|file| StoreEntry { family, file, range, sequence: None }))
    }
}
