//! Shows arbitrary bytes in messages.

use std::fmt;

/// How much a message should quote of a key or a name that a client has sent.
const BRIEF_BYTES: usize = 200;

/// Displays the start of a text in quotes, with its control characters escaped.
#[derive(Clone, Copy)]
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", &self.0[..self.0.floor_char_boundary(BRIEF_BYTES)])
    }
}

/// Displays bytes as HBase does: printable ASCII as it is, and anything else as `\xNN`.
#[derive(Clone, Copy)]
pub struct Printable<'a>(pub &'a [u8]);

impl<'a> Printable<'a> {
    /// Only as much as a message should quote.
    pub fn brief(bytes: &'a [u8]) -> Self {
        Self(&bytes[..bytes.len().min(BRIEF_BYTES)])
    }
}

impl fmt::Display for Printable<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if byte != b'\\' => write!(formatter, "{}", char::from(byte)),
            _ => write!(formatter, "\\x{byte:02X}"),
        })
    }
}

/// Displays bytes for people: UTF-8 as it is, and as `\xNN` a backslash, what is not UTF-8, and
/// what a terminal or a browser would act on or would not show.
#[derive(Clone, Copy)]
pub struct Readable<'a>(pub &'a [u8]);

impl fmt::Display for Readable<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                match is_shown(character) {
                    true => write!(formatter, "{character}")?,
                    false => {
                        Printable(character.encode_utf8(&mut [0; 4]).as_bytes()).fmt(formatter)?
                    }
                }
            }
            Printable(chunk.invalid()).fmt(formatter)?;
        }
        Ok(())
    }
}

/// Accents and joiners are parts of letters, while these are invisible or turn the text around.
fn is_shown(character: char) -> bool {
    let is_hidden = matches!(
        character,
        '\u{AD}' | '\u{61C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{FEFF}'
    );
    !is_hidden && !character.is_control() && character != '\\'
}
