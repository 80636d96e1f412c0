//! Turns a cursor's run of misses into a few large reads, under a budget that all cursors share.
//!
//! Each read of a run is twice as large as the last. Once a forward run is long, and the bytes are
//! in a distant bucket, further windows are *ordered* side by side, before the cursor needs them.
//! A run that is known to be long starts with that.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use grampus_env::Task;

use super::disk_cache::PART_BYTES;

const MAX_WINDOW_BYTES: u64 = 4 << 20;
/// A miss this near to the last read goes on with the run. Index blocks, Bloom chunks and cached
/// or skipped blocks lie in between.
const MAX_GAP_BYTES: u64 = 256 << 10;
/// A get may well cross one border between blocks, so the third read is the first of a run.
const RUN_STREAK: u32 = 2;
/// Ordered windows end at multiples of this, so that no part of the disk cache is fetched twice.
const ORDER_BYTES: u64 = 8 * PART_BYTES as u64;
/// A run has on order up to this many times what it has read, which bounds what a scan that stops
/// wastes. So orders begin just beyond the length of a short scan.
const ORDER_FACTOR: u64 = 8;
const MAX_ORDERS: u64 = 16;
/// What a run that is known to be long counts as having read when it starts.
const HEAD_START_BYTES: u64 = ORDER_BYTES;

/// The memory for reading ahead.
pub struct Budget {
    total_bytes: u64,
    left_bytes: AtomicU64,
}

impl Budget {
    /// The budget that goes with a memory cache of this size.
    pub fn for_cache(memory_bytes: u64) -> Arc<Self> {
        let total_bytes = (memory_bytes / 8).clamp(2 << 20, 128 << 20);
        Arc::new(Self { total_bytes, left_bytes: total_bytes.into() })
    }

    /// Takes at most a quarter of what is left, so that there is some for whoever comes next.
    fn take(self: &Arc<Self>, wanted_bytes: u64) -> Share {
        let share = |left: u64| wanted_bytes.min(left / 4);
        let left = self.left_bytes.fetch_update(Relaxed, Relaxed, |left| Some(left - share(left)));
        Share { budget: self.clone(), bytes: left.map_or(0, share) }
    }

    /// Takes this much if that leaves a third of the budget, which is for first windows.
    fn take_spare(self: &Arc<Self>, bytes: u64) -> Option<Share> {
        let rest = |left: u64| left.checked_sub(bytes).filter(|rest| *rest >= self.total_bytes / 3);
        self.left_bytes.fetch_update(Relaxed, Relaxed, rest).ok()?;
        Some(Share { budget: self.clone(), bytes })
    }
}

struct Share {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.left_bytes.fetch_add(self.bytes, Relaxed);
    }
}

/// A read that is about to be made. If it fails, it is no part of the run.
pub struct Plan {
    pub range: Range<u64>,
    streak: u32,
    is_backward: bool,
    share: Option<Share>,
}

impl Plan {
    /// Whether the cursor is passing over the file, and has not come for this block alone.
    pub fn is_in_run(&self) -> bool {
        self.streak >= RUN_STREAK
    }
}

/// A window that is on its way.
struct Order {
    range: Range<u64>,
    /// `None` if the read has failed. The cursor then makes it again, and so learns why.
    bytes: Task<Option<Bytes>>,
    share: Share,
}

/// One cursor's run of reads, forward or backward, and the bytes of the last one.
#[derive(Default)]
pub struct ReadAhead {
    is_sequential: bool,
    last_read: Range<u64>,
    /// How many reads before the last belong to its run.
    streak: u32,
    /// The bytes of `last_read`, if that was more than a block.
    window: Option<(Bytes, Share)>,
    /// How much the run has read since it last went backward.
    forward_bytes: u64,
    /// These follow `last_read` without a gap.
    orders: VecDeque<Order>,
    has_ordered_end: bool,
}

impl ReadAhead {
    /// A cursor that is known to be sequential does not have to show it first.
    pub fn new(is_sequential: bool) -> Self {
        Self { is_sequential, ..Self::default() }
    }

    /// Starts a run that is known to be long, so that it earns orders before it has read anything.
    pub fn start_long_run(&mut self, offset: u64) {
        self.discard();
        (self.last_read, self.forward_bytes) = (offset..offset, HEAD_START_BYTES);
        self.streak = RUN_STREAK;
    }

    /// These bytes of the file, if they were read already.
    pub fn get(&self, range: &Range<u64>) -> Option<&[u8]> {
        let (bytes, _) = self.window.as_ref()?;
        let start = range.start.checked_sub(self.last_read.start)?;
        bytes.get(start as usize..(range.end - self.last_read.start) as usize)
    }

    /// Whether windows are on their way.
    pub fn has_orders(&self) -> bool {
        !self.orders.is_empty()
    }

    /// Whether the last window of the file has been ordered.
    pub fn has_ordered_end(&self) -> bool {
        self.has_ordered_end
    }

    /// A block that ends in an ordered window, which then takes the place of the last read.
    pub async fn await_ordered(&mut self, block: &Range<u64>) -> Option<Bytes> {
        let ordered = self.orders.front()?.range.start..self.orders.back()?.range.end;
        if block.end <= ordered.start || block.end > ordered.end {
            return None;
        }
        let mut bytes = Vec::with_capacity((block.end - block.start) as usize);
        if block.start < ordered.start {
            bytes.extend_from_slice(self.get(&(block.start..ordered.start))?);
        }
        self.orders.retain(|order| order.range.end > block.start);
        while self.last_read.end < block.end {
            let window = (&mut self.orders.front_mut()?.bytes).await;
            let Order { range, share, .. } = self.orders.pop_front()?;
            self.window = Some((window?, share));
            self.forward_bytes += range.end - range.start;
            self.last_read = range.clone();
            bytes.extend_from_slice(
                self.get(&(block.start.max(range.start)..block.end.min(range.end)))?,
            );
        }
        Some(bytes.into())
    }

    /// Orders the windows that the run has earned, up to `limit` and until `start` declines one.
    pub fn order_more(
        &mut self,
        limit: u64,
        budget: &Arc<Budget>,
        start: impl Fn(Range<u64>) -> Option<Task<Option<Bytes>>>,
    ) {
        let earned = MAX_ORDERS.min(ORDER_FACTOR * self.forward_bytes / ORDER_BYTES);
        let is_unbroken = self.window.is_some() || self.last_read.is_empty();
        while is_unbroken && (self.orders.len() as u64) < earned {
            let from = self.orders.back().map_or(self.last_read.end, |last| last.range.end);
            let range = from..limit.min((from + 1).next_multiple_of(ORDER_BYTES));
            let order = (!range.is_empty()).then_some(range).and_then(|range| {
                let share = budget.take_spare(range.end - range.start)?;
                Some(Order { bytes: start(range.clone())?, range, share })
            });
            let Some(order) = order else { return };
            self.has_ordered_end = order.range.end == limit;
            self.orders.push_back(order);
        }
    }

    /// What to read for a block that is not in the window. Blocks end by `limit`.
    pub fn plan(&mut self, block: Range<u64>, limit: u64, budget: &Arc<Budget>) -> Plan {
        self.discard();
        let last = &self.last_read;
        let is_near = !last.is_empty()
            && block.start <= last.end.saturating_add(MAX_GAP_BYTES)
            && last.start <= block.end.saturating_add(MAX_GAP_BYTES);
        let is_backward = is_near && block.start < last.start;
        let streak = if is_near { self.streak.saturating_add(1) } else { 0 };

        let block_bytes = block.end - block.start;
        let wanted_bytes = match streak {
            _ if self.is_sequential => MAX_WINDOW_BYTES,
            ..RUN_STREAK => 0,
            _ => MAX_WINDOW_BYTES.min(2 * (last.end - last.start) + block_bytes),
        };
        let room_bytes = if is_backward { block.end } else { limit.saturating_sub(block.start) };
        let share = Some(budget.take(wanted_bytes.min(room_bytes)))
            .filter(|share| share.bytes > block_bytes);
        let range = match &share {
            Some(share) if is_backward => block.end - share.bytes..block.end,
            Some(share) => block.start..block.start + share.bytes,
            None => block,
        };
        Plan { range, streak, is_backward, share }
    }

    /// Takes what a plan has read, which may end early.
    pub fn keep(&mut self, plan: Plan, bytes: Bytes) {
        self.last_read = plan.range.start..plan.range.start + bytes.len() as u64;
        self.streak = plan.streak;
        let earlier_bytes = if plan.streak == 0 { 0 } else { self.forward_bytes };
        self.forward_bytes = if plan.is_backward { 0 } else { earlier_bytes + bytes.len() as u64 };
        self.window = plan.share.map(|share| (bytes, share));
    }

    /// Frees the windows.
    pub fn discard(&mut self) {
        self.orders.clear();
        self.window = None;
    }
}
