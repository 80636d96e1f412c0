//! The names and numbers by which servers know each other and order what they do.

use std::fmt;

macro_rules! random_id {
    ($(#[$documentation:meta])* $name:ident) => {
        $(#[$documentation])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u128);

        /// Displays as a UUID.
        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                let hex = format!("{:032x}", self.0);
                let groups = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]];
                formatter.write_str(&groups.join("-"))
            }
        }
    };
}

random_id! {
    /// Chosen when a catalog is created.
    ClusterId
}
random_id! {
    /// Chosen when a volume is first used, and stored on it.
    VolumeId
}

/// The log of one run of a region server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LogId {
    /// The volume of the server that writes it.
    pub writer: VolumeId,
    /// Counts the starts of a server on that volume, from 1.
    pub run: u64,
}

impl fmt::Display for LogId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "run {} of volume {}", self.run, self.writer)
    }
}

/// A place in a log. It counts bytes, so a difference of two is a size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LogPosition(pub u64);

/// One period of ownership of a region, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Epoch(pub u32);

impl Epoch {
    /// The last epoch that a sequence number can hold.
    pub const MAX: Self = Self((1 << (63 - Sequence::COUNTER_BITS)) - 1);
}

/// Orders the writes of a region: an epoch and a counter, packed so as to be a positive `i64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sequence(pub u64);

impl Sequence {
    const COUNTER_BITS: u32 = 40;
    /// Above every write.
    pub const MAX: Self = Self(i64::MAX as u64);

    /// Below every write of `epoch`, and above those of earlier ones.
    pub fn start_of(epoch: Epoch) -> Self {
        Self(u64::from(epoch.0) << Self::COUNTER_BITS)
    }

    /// The epoch in which it was given out.
    pub fn epoch(self) -> Epoch {
        Epoch((self.0 >> Self::COUNTER_BITS) as u32)
    }

    /// The following number, unless the epoch has no more.
    pub fn next(self) -> Option<Self> {
        Some(Self(self.0 + 1)).filter(|next| next.epoch() == self.epoch())
    }
}

/// Where other servers reach a server. Clients never call this port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// The host name that it advertises.
    pub host: String,
    /// Its peer port.
    pub port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&crate::join_address(&self.host, self.port))
    }
}
