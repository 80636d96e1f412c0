//! Decides which part of which file each slot of the disk cache holds.
//!
//! A new part is on trial, and such parts are evicted in turn. One that is used becomes *hot*, and
//! can be displaced only by others that become hot, by the clock rule. Scans, flushes and
//! compactions use nothing in this sense, so they pass through without harm to the hot parts.

use grampus_env::HashMap;

use super::FileId;

/// This share of the slots, in percent, may be hot.
const HOT_PERCENT: usize = 80;

/// One of the stretches of equal size into which the disk cache cuts a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Part {
    pub file: FileId,
    pub number: u64,
}

#[derive(Default)]
struct Slot {
    part: Option<Part>,
    is_hot: bool,
    /// Whether it was used since `cooling_hand` last passed.
    was_used: bool,
}

/// The slots that exist so far. The table grows with the cache's file.
#[derive(Default)]
pub struct Slots {
    slots: Vec<Slot>,
    places: HashMap<Part, usize>,
    free: Vec<usize>,
    hot: usize,
    evicting_hand: usize,
    cooling_hand: usize,
}

impl Slots {
    /// Adds the next slot as an earlier run left it.
    pub fn restore(&mut self, part: Option<Part>) {
        let place = self.slots.len();
        self.slots.push(Slot::default());
        match part.filter(|part| !self.places.contains_key(part)) {
            Some(part) => self.fill(place, part),
            None => self.free.push(place),
        }
    }

    pub fn used(&self) -> usize {
        self.places.len()
    }

    /// Where a part is.
    pub fn find(&self, part: Part) -> Option<usize> {
        self.places.get(&part).copied()
    }

    /// Notes a use of a slot, in a cache that may grow to `max_slots`.
    pub fn note_use(&mut self, place: usize, max_slots: usize) {
        let slot = &mut self.slots[place];
        slot.was_used = true;
        self.hot += usize::from(!std::mem::replace(&mut slot.is_hot, true));
        self.cool_to(max_slots * HOT_PERCENT / 100);
    }

    fn cool_to(&mut self, max_hot: usize) {
        while self.hot > max_hot {
            self.cooling_hand = (self.cooling_hand + 1) % self.slots.len();
            let slot = &mut self.slots[self.cooling_hand];
            if !std::mem::take(&mut slot.was_used) {
                self.hot -= usize::from(std::mem::take(&mut slot.is_hot));
            }
        }
    }

    /// Gives a slot to a part that has none. It adds no slot beyond `limit`.
    pub fn assign(&mut self, part: Part, limit: usize) -> Option<usize> {
        if self.places.contains_key(&part) {
            return None;
        }
        let place = match self.free.pop() {
            Some(place) => place,
            None if self.slots.len() < limit => {
                self.slots.push(Slot::default());
                self.slots.len() - 1
            }
            None => self.evict()?,
        };
        self.fill(place, part);
        Some(place)
    }

    /// Drops a part, and gives its slot to the next that comes.
    pub fn release(&mut self, part: Part) {
        let place = self.abandon(part);
        self.free.extend(place);
    }

    /// Drops a part, and leaves its slot alone until the hand comes round.
    pub fn abandon(&mut self, part: Part) -> Option<usize> {
        let place = self.places.remove(&part)?;
        self.hot -= usize::from(std::mem::take(&mut self.slots[place]).is_hot);
        Some(place)
    }

    fn fill(&mut self, place: usize, part: Part) {
        self.slots[place] = Slot { part: Some(part), ..Slot::default() };
        self.places.insert(part, place);
    }

    fn evict(&mut self) -> Option<usize> {
        // A full disk can keep the cache from growing to its cap.
        self.cool_to(self.slots.len() * HOT_PERCENT / 100);
        loop {
            let place = self.evicting_hand.checked_rem(self.slots.len())?;
            self.evicting_hand = place + 1;
            let slot = &mut self.slots[place];
            if !slot.is_hot {
                if let Some(part) = slot.part.take() {
                    self.places.remove(&part);
                }
                return Some(place);
            }
        }
    }
}
