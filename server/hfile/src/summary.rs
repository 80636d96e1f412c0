//! What a writer counts about its cells, and the properties that HBase expects from that.

use grampus_model::cluster::Sequence;
use grampus_model::{Cell, CellKind};

use crate::properties::{self, Properties};

/// Facts about all the cells of a file.
#[derive(Clone, Debug)]
pub struct Summary {
    /// How many there are.
    pub cells: u64,
    /// The highest sequence number.
    pub max_sequence: Sequence,
    /// The lowest timestamp that a cell bears on. That is 0 for a marker that deletes all older
    /// versions, or a read of an old time range would pass over the file and miss the marker.
    pub min_timestamp: i64,
    /// The highest timestamp.
    pub max_timestamp: i64,
    min_put_timestamp: i64,
    family_markers: u64,
    key_bytes: u64,
    value_bytes: u64,
    max_tags_bytes: u32,
}

impl Summary {
    pub(crate) const EMPTY: Self = Self {
        cells: 0,
        max_sequence: Sequence(0),
        min_timestamp: i64::MAX,
        max_timestamp: i64::MIN,
        min_put_timestamp: i64::MAX,
        family_markers: 0,
        key_bytes: 0,
        value_bytes: 0,
        max_tags_bytes: 0,
    };

    #[inline]
    pub(crate) fn add(&mut self, cell: Cell<'_>, sequence: Sequence) {
        let timestamp = cell.timestamp();
        self.cells += 1;
        self.max_sequence = self.max_sequence.max(sequence);
        let reaches_back = matches!(cell.kind(), CellKind::DeleteColumn | CellKind::DeleteFamily);
        self.min_timestamp = self.min_timestamp.min(if reaches_back { 0 } else { timestamp });
        self.max_timestamp = self.max_timestamp.max(timestamp);
        self.key_bytes += cell.key_bytes().len() as u64;
        self.value_bytes += cell.value().len() as u64;
        self.max_tags_bytes = self.max_tags_bytes.max(cell.tags().len() as u32);
        match cell.kind() {
            CellKind::Put => self.min_put_timestamp = self.min_put_timestamp.min(timestamp),
            CellKind::DeleteFamily | CellKind::DeleteFamilyVersion => self.family_markers += 1,
            _ => {}
        }
    }

    pub(crate) fn describe(&self, properties: &mut Properties) {
        let average = |bytes: u64| ((bytes / self.cells.max(1)) as u32).to_be_bytes();
        let time_range = [self.min_timestamp, self.max_timestamp].map(i64::to_be_bytes);
        properties.add("hfile.AVG_KEY_LEN", average(self.key_bytes));
        properties.add("hfile.AVG_VALUE_LEN", average(self.value_bytes));
        properties.add(properties::MAX_TAGS_BYTES, self.max_tags_bytes.to_be_bytes());
        properties.add(properties::TAGS_COMPRESSED, [0]);
        properties.add(properties::CELL_VERSION, 1u32.to_be_bytes());
        properties.add("MAX_MEMSTORE_TS_KEY", self.max_sequence.0.to_be_bytes());
        properties.add(properties::MAX_SEQUENCE, self.max_sequence.0.to_be_bytes());
        properties.add("TIMERANGE", time_range.as_flattened());
        properties.add(properties::EARLIEST_PUT, self.min_put_timestamp.to_be_bytes());
        // With this count above zero and no filter of such markers, HBase looks for them in
        // every row.
        properties.add(properties::FAMILY_MARKERS, self.family_markers.to_be_bytes());
    }
}
