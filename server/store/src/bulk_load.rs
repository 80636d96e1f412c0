//! Bulk loads: the region's rows of other programs' HFiles become files of its own.
//!
//! They are rewritten and not referred to, so every cell has been checked, and the cluster never
//! depends on a file outside its bucket. The caller then numbers the copies, and commits them with
//! the flush that reaches those numbers. So they follow every earlier write.

use std::fmt::Display;
use std::ops::Range;

use bytes::Bytes;
use grampus_env::{BucketError, ForeignFile, Location};
use grampus_hfile::{Reader, Source};
use grampus_model::cluster::{FileInfo, Sequence, StoreEntry};
use grampus_model::{BulkFile, Cell, Error, Key, Printable, Result, RowRange, Straddling};

use crate::Region;
use crate::storefile::WriteOptions;
use crate::write::problem_with_cell;

/// The tag of a cell whose value is only the name of one of HBase's MOB files.
const MOB_REFERENCE_TAG: u8 = 5;

impl Region {
    /// Copies files that lie in `folders`, in their order. `None`, and no copy, if one has rows of
    /// other regions and that is refused.
    pub async fn copy_files(
        &self,
        files: &[BulkFile],
        folders: &[Location],
        straddling: Straddling,
    ) -> Result<Option<Vec<StoreEntry>>> {
        self.check_writable()?;
        let mut wanted = Vec::new();
        for BulkFile { family, location, rows: asked } in files {
            let (family, location) = (self.user_family(family)?, location.parse::<Location>());
            let location = location.map_err(Error::invalid)?;
            let Some(rows) = open_within(&location, folders).await?.rows() else {
                continue;
            };
            if straddling == Straddling::Refuse && rows.intersect(&self.info().range) != rows {
                return Ok(None);
            }
            wanted.push((family, location, asked.intersect(&self.info().range)));
        }
        let mut entries = Vec::new();
        // Opened again, so that only one is open at a time.
        for (family, location, rows) in wanted {
            let source = open_within(&location, folders).await?;
            entries.extend(self.copy_file(family, &rows, source).await?);
        }
        Ok(Some(entries))
    }

    /// Gives each copy the next sequence number, and returns the last. No flush may be under way
    /// from now until the one that commits them.
    pub fn number_copies(&self, entries: &mut [StoreEntry]) -> Result<Sequence> {
        let mut writers = self.writers.lock();
        self.check_open()?;
        for entry in entries {
            let sequence = writers.next_sequence()?;
            (entry.sequence, entry.file.max_sequence) = (Some(sequence), sequence);
        }
        Ok(writers.last_sequence)
    }

    /// Shows committed copies to new readers, in all families at once.
    pub fn add_copies(&self, entries: &[StoreEntry]) {
        self.readers.lock().change_stores(|stores| {
            for (store, family) in stores.iter_mut().zip(self.families()) {
                let own = entries.iter().filter(|entry| entry.family == family.name);
                store.files.extend(own.map(|entry| self.engine().storage.file(entry.clone())));
            }
        });
    }

    async fn copy_file(
        &self,
        family: usize,
        rows: &RowRange,
        mut source: Reader<Input>,
    ) -> Result<Option<StoreEntry>> {
        let (family, range) = (&self.families()[family], &self.info().range);
        let name = FileInfo::name(self.info(), &family.name, self.epoch(), self.env().random());
        let options = WriteOptions { is_major: false, warm_memory: false };
        let mut writer = self.engine().storage.writer(name, &family.settings, options).await?;
        let mut last_key = Vec::new();
        source.seek(&rows.start);
        while let Some((cell, _)) = source.current().await?
            && rows.ends_after(cell.row())
        {
            let follows = Key::decode(&last_key).unwrap_or_else(|| Key::first_on_row(&rows.start));
            if let Some(problem) = problem_with(cell, &family.name, &follows) {
                let cause = format!("the cell {:?}: {problem}", cell.key());
                return Err(source.file().refusal(cause));
            }
            // All get one sequence number, so of equal keys only the first could ever be read.
            if last_key != cell.key_bytes() {
                cell.key_bytes().clone_into(&mut last_key);
                if writer.append(cell, Sequence::default()) {
                    writer.drain().await?;
                    self.check_open()?;
                }
            }
            source.advance();
        }
        let (family, range) = (family.name.clone(), range.clone());
        Ok(writer.finish().await?.map(|file| StoreEntry { family, file, range, sequence: None }))
    }
}

/// A file that is to be loaded.
struct Input(ForeignFile);

impl Source for Input {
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

/// Opens a file that must lie in one of `folders`.
async fn open_within(location: &Location, folders: &[Location]) -> Result<Reader<Input>> {
    let file = location.open_within(folders).await.map_err(unreadable)?;
    let file = file.ok_or_else(|| {
        Error::invalid(format!(
            "{location} is not in a place that this server's --bulk-load-from allows"
        ))
    })?;
    Reader::open(Input(file)).await
}

fn unreadable(error: BucketError) -> Error {
    match error {
        BucketError::Unavailable(cause) => Error::unavailable(format!("cannot read {cause}")),
        other => Error::invalid(format!("cannot read {other}")),
    }
}

fn problem_with(cell: Cell<'_>, family: &[u8], follows: &Key<'_>) -> Option<String> {
    let key = cell.key();
    let problem = if key.family != family {
        return Some(format!("it is not of the family {}", Printable(family)));
    } else if let Err(error) = key.check_lengths() {
        return Some(error.to_string());
    } else if key.row.is_empty() {
        "a row key cannot be empty"
    } else if key < *follows {
        "it is out of order"
    } else if cell.split_tags().any(|tag| tag.kind == MOB_REFERENCE_TAG) {
        "its value is in one of HBase's MOB files"
    } else {
        problem_with_cell(cell)?
    };
    Some(problem.to_owned())
}
