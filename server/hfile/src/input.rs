//! Reads integers and slices from untrusted bytes, and writes Hadoop's variable-length integers.

/// The bytes that are still to be read. Each read gives `None` if they are too few.
pub(crate) struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*array)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub fn length(&mut self) -> Option<usize> {
        self.u32().map(|length| length as usize)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_be_bytes)
    }

    /// What [`put_varint`] wrote. No field of an HFile is negative, so those are refused.
    #[inline]
    pub fn varint(&mut self) -> Option<u64> {
        match self.array()? {
            [small @ 0..=0x7f] => Some(small.into()),
            [mark @ 0x88..=0x8f] => {
                let length = usize::from(0x90 - mark);
                // Each cell ends in one of these, and a loop over its bytes would be slow.
                if let Some(word) = self.0.first_chunk() {
                    self.0 = &self.0[length..];
                    return Some(u64::from_be_bytes(*word) >> (64 - 8 * length));
                }
                let bytes = self.take(length)?;
                Some(bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
            }
            _ => None,
        }
    }

    /// A slice that follows its length as a varint.
    pub fn counted(&mut self) -> Option<&'a [u8]> {
        let length = self.varint()?.try_into().ok()?;
        self.take(length)
    }
}

/// Appends a number below 128 as one byte, and any other as `0x90 - n` and then `n` bytes.
#[inline]
pub(crate) fn put_varint(output: &mut Vec<u8>, value: u64) {
    if value < 0x80 {
        output.push(value as u8);
    } else {
        let zeros = value.leading_zeros() as usize / 8;
        output.push(0x88 + zeros as u8);
        output.extend_from_slice(&value.to_be_bytes()[zeros..]);
    }
}

/// Appends a slice after its length.
pub(crate) fn put_counted(output: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(output, bytes.len() as u64);
    output.extend_from_slice(bytes);
}
