//! `AdminService`: holding back this server's compactions, and emptying its cache.

use grampus_hbase_proto::{Exception, Target, pb};
use grampus_model::{CompactionLength, Error, Eviction, Quoted, Result};

use super::Call;
use crate::rpc::{Request, Response};

/// Answers the call, if its method is one of this module's.
pub(super) async fn call(call: &Call<'_>, request: &Request) -> Result<Option<Response>> {
    let (data, context) = (&call.session.server.data, &call.context);
    Ok(Some(match request.method() {
        "CompactionSwitch" => {
            let message: pb::CompactionSwitchRequest = request.message()?;
            let prev_state = data.switch_compactions(context, message.enabled).await?;
            Response::of(&pb::CompactionSwitchResponse { prev_state })
        }
        "ClearCompactionQueues" => {
            let message: pb::ClearCompactionQueuesRequest = request.message()?;
            let lengths: Result<Vec<_>> =
                message.queue_name.iter().map(|name| length(name)).collect();
            for length in lengths? {
                data.clear_compactions(context, length).await?;
            }
            Response::default()
        }
        "ClearRegionBlockCache" => {
            let message: pb::ClearRegionBlockCacheRequest = request.message()?;
            let stats = evict_all(call, message.region).await;
            Response::of(&pb::ClearRegionBlockCacheResponse { stats })
        }
        _ => return Ok(None),
    }))
}

fn length(queue: &str) -> Result<CompactionLength> {
    match queue {
        "short" => Ok(CompactionLength::Short),
        "long" => Ok(CompactionLength::Long),
        _ => {
            Err(Error::invalid(format!("a queue is `long` or `short`, and not {}", Quoted(queue))))
        }
    }
}

/// A region that fails is reported with the others' figures.
async fn evict_all(call: &Call<'_>, regions: Vec<pb::RegionSpecifier>) -> pb::CacheEvictionStats {
    let (mut total, mut exception) = (Eviction::default(), Vec::new());
    for region in regions {
        match evict(call, &region).await {
            Ok(eviction) => {
                total.blocks += eviction.blocks;
                total.bytes += eviction.bytes;
                total.capacity_bytes = total.capacity_bytes.max(eviction.capacity_bytes);
            }
            Err(error) => exception.push(pb::RegionExceptionMessage {
                region,
                exception: (&Exception::from(error)).into(),
            }),
        }
        // Each eviction walks over the whole cache.
        call.session.server.env.yield_now().await;
    }
    pb::CacheEvictionStats {
        evicted_blocks: Some(total.blocks.cast_signed()),
        bytes_evicted: Some(total.bytes.cast_signed()),
        max_cache_size: Some(total.capacity_bytes.cast_signed()),
        exception,
    }
}

async fn evict(call: &Call<'_>, region: &pb::RegionSpecifier) -> Result<Eviction> {
    match call.target(region)? {
        Target::Meta => Ok(Eviction::default()),
        Target::Region(region) => {
            call.session.server.data.evict_blocks(&call.context, region).await
        }
    }
}
