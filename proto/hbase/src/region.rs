//! Regions, their loads and their servers, to and from their messages.

use grampus_model::{
    CompactionState, Error, ErrorKind, Printable, RegionId, RegionInfo, RegionLoad, Result,
    RowRange, ServerName,
};

use crate::pb::region_specifier::RegionSpecifierType;
use crate::pb::{self, get_region_info_response};

/// The two names of the one region of `hbase:meta`, which do not follow the usual rule.
const META_NAMES: [&[u8]; 2] = [b"hbase:meta,,1", b"1588230740"];
const ENCODED_NAME_BYTES: usize = 32;

/// What a request is addressed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The one region of `hbase:meta`.
    Meta,
    /// A region of any other table.
    Region(RegionId),
}

impl pb::RegionSpecifier {
    /// The region that this names. A name that no region can have is not served.
    pub fn target(&self) -> Result<Target> {
        let name = &self.value[..];
        if META_NAMES.contains(&name) {
            return Ok(Target::Meta);
        }
        let encoded = match self.r#type() {
            RegionSpecifierType::EncodedRegionName => Some(name),
            RegionSpecifierType::RegionName => name
                .strip_suffix(b".")
                .and_then(<[u8]>::last_chunk::<ENCODED_NAME_BYTES>)
                .map(|encoded| &encoded[..]),
        };
        let id = encoded.and_then(|encoded| str::from_utf8(encoded).ok()?.parse().ok());
        id.map(Target::Region).ok_or_else(|| {
            let name = Printable::brief(name);
            Error::new(ErrorKind::NotServingRegion, format!("\"{name}\" is not a region's name"))
        })
    }
}

impl From<&RegionInfo> for pb::RegionSpecifier {
    fn from(info: &RegionInfo) -> Self {
        Self { r#type: RegionSpecifierType::RegionName.into(), value: info.name().into() }
    }
}

impl pb::RegionInfo {
    /// The one region of `hbase:meta`.
    pub fn meta() -> Self {
        let table_name = pb::TableName { namespace: "hbase".into(), qualifier: "meta".into() };
        Self { region_id: 1, table_name, ..Self::default() }
    }

    /// The region that this describes.
    pub fn target(self) -> Result<Target> {
        if self.table_name == Self::meta().table_name {
            return Ok(Target::Meta);
        }
        if self.replica_id() != 0 {
            return Err(Error::unsupported("Grampus does not support replicas of regions"));
        }
        let [start, end] = [self.start_key, self.end_key].map(Option::unwrap_or_default);
        let (table, range) = (self.table_name.try_into()?, RowRange { start, end });
        Ok(Target::Region(RegionInfo { table, range, created_ms: self.region_id }.id()))
    }
}

impl From<&RegionInfo> for pb::RegionInfo {
    fn from(info: &RegionInfo) -> Self {
        Self {
            region_id: info.created_ms,
            table_name: (&info.table).into(),
            start_key: Some(info.range.start.clone()),
            end_key: Some(info.range.end.clone()),
            offline: Some(false),
            split: Some(false),
            replica_id: Some(0),
        }
    }
}

impl From<&ServerName> for pb::ServerName {
    fn from(server: &ServerName) -> Self {
        Self {
            host_name: server.host.clone(),
            port: Some(server.port.into()),
            start_code: Some(server.start_code),
        }
    }
}

/// HBase's clients know nothing of a server's gRPC port, which is left zero.
impl TryFrom<pb::ServerName> for ServerName {
    type Error = Error;

    fn try_from(server: pb::ServerName) -> Result<Self> {
        let (number, start_code) = (server.port(), server.start_code());
        let port =
            number.try_into().map_err(|_| Error::invalid(format!("{number} is not a port")))?;
        Ok(Self { host: server.host_name, port, grpc_port: 0, start_code })
    }
}

impl From<CompactionState> for get_region_info_response::CompactionState {
    fn from(state: CompactionState) -> Self {
        match (state.major, state.minor) {
            (false, false) => Self::None,
            (false, true) => Self::Minor,
            (true, false) => Self::Major,
            (true, true) => Self::MajorAndMinor,
        }
    }
}

impl pb::RegionLoad {
    /// The load of `hbase:meta`, which is stored nowhere.
    pub fn meta() -> Self {
        let r#type = RegionSpecifierType::RegionName.into();
        let region_specifier = pb::RegionSpecifier { r#type, value: META_NAMES[0].into() };
        Self { region_specifier, ..Self::default() }
    }
}

impl From<&RegionLoad> for pb::RegionLoad {
    fn from(load: &RegionLoad) -> Self {
        // Never zero for a region that has data: MapReduce skips regions that look empty.
        let mebibytes = |bytes: u64| {
            Some(u32::try_from(bytes >> 20).unwrap_or(u32::MAX).max((bytes > 0).into()))
        };
        // Both of HBase's enumerations of compaction states have the same numbers.
        let compaction = get_region_info_response::CompactionState::from(load.compaction);
        Self {
            region_specifier: (&load.info).into(),
            stores: Some(load.stores),
            storefiles: Some(load.store_files),
            storefile_size_mb: mebibytes(load.store_file_bytes),
            region_size_mb: mebibytes(load.store_file_bytes),
            store_uncompressed_size_mb: mebibytes(load.uncompressed_bytes),
            mem_store_size_mb: mebibytes(load.memstore_bytes),
            read_requests_count: Some(load.read_requests),
            write_requests_count: Some(load.write_requests),
            filtered_read_requests_count: Some(load.filtered_read_requests),
            last_major_compaction_ts: load.major_compaction_ms.map(i64::cast_unsigned),
            compaction_state: Some(compaction.into()),
        }
    }
}
