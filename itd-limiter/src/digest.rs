//! A hash that is the same in every process, however its input is cut into pieces.

/// FNV-1a. It tells values apart, and hides no secret.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Digest(u64);

impl Default for Digest {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Digest {
    pub(crate) fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }

    pub(crate) fn value(self) -> u64 {
        self.0
    }
}

/// The digest of a text apart from what it has in double quotes, such as the ids in a GraphQL query.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Outline {
    digest: Digest,
    is_quoted: bool,
    /// The last byte was a backslash in quotes.
    is_escaped: bool,
}

impl Outline {
    pub(crate) fn of(text: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.add(text);
        outline
    }

    pub(crate) fn add(&mut self, text: &[u8]) {
        for &byte in text {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_quoted = !self.is_quoted,
                b'\\' if self.is_quoted => self.is_escaped = true,
                // A stray quote in a comment must not hide the lines after it.
                b'\n' => self.is_quoted = false,
                _ => {}
            }
            if !self.is_quoted {
                self.digest.add(&[byte]);
            }
        }
    }

    pub(crate) fn value(self) -> u64 {
        self.digest.value()
    }
}
