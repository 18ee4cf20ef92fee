//! Whether files may go where they are attached, judged before any of them is sent.

use std::io;
use std::path::Path;

use tokio::io::AsyncReadExt;

use crate::{Error, ErrorKind, Upload, files, posts};

/// Enough of a file's start to hold any signature.
const HEAD: u64 = 8 * 1024;

/// Where files are attached, with what is there already.
#[derive(Clone, Copy, Debug)]
pub(super) enum AttachTo {
    Post { attached: usize },
    Comment { attached: usize, most: usize },
    Voice { alone: bool },
    Banner,
}

impl AttachTo {
    /// Checks how many files there are.
    pub(super) fn check_count(self, files: usize) -> Result<(), Error> {
        let (total, most) = match self {
            Self::Post { attached } => (attached + files, posts::Create::ATTACHMENT_IDS_MAX_ITEMS),
            Self::Comment { attached, most } => (attached + files, most),
            Self::Voice { alone: false } => {
                return Err(invalid("a voice message can have no text and no other file".into()));
            }
            Self::Voice { alone: true } | Self::Banner => return Ok(()),
        };
        if total > most {
            return Err(invalid(format!("{total} files are attached, but the most is {most}")));
        }
        Ok(())
    }

    /// Checks `file`, one of `files`, and gives it the type that its content has.
    pub(super) async fn admit(self, file: Upload, files: usize) -> Result<Upload, Error> {
        let media_type = media_type(&file).await?;
        let class = media_type.split_once('/').map_or(media_type, |(class, _)| class);
        let rule = match (self, class) {
            (Self::Post { attached }, "video") if attached + files > 1 => {
                "a video must be the only file of its post"
            }
            (Self::Post { .. } | Self::Comment { .. }, "image" | "video")
            | (Self::Voice { .. }, "audio")
            | (Self::Banner, "image") => return Ok(file.content_type(media_type)),
            (Self::Post { .. }, _) => "a post takes images or one video",
            (Self::Comment { .. }, _) => "a recording can only be sent as a voice message",
            (Self::Voice { .. }, _) => "a voice message must be a recording",
            (Self::Banner, _) => "a banner must be an image",
        };
        Err(invalid(format!("{:?} is {media_type}; {rule}", file.name())))
    }
}

/// The server's name for what `file` holds. Its extension may be missing or wrong.
async fn media_type(file: &Upload) -> Result<&'static str, Error> {
    let found = match file.as_path() {
        Some(path) => sniff(&head(path).await.map_err(|error| {
            Error::new(ErrorKind::Storage, format!("cannot read {path:?}: {error}"))
        })?),
        None => file.as_bytes().and_then(sniff),
    };
    let found = found.map_or("of no known type", |found| match found {
        "audio/opus" => "audio/ogg",
        "video/x-m4v" => "video/mp4",
        "image/heif" if file.media_type() == "image/heic" => "image/heic",
        other => other,
    });
    let allowed = files::Upload::FILE_MIME;
    if !allowed.contains(&found) {
        let name = file.name();
        let allowed = allowed.join(", ");
        return Err(invalid(format!("{name:?} is {found}; the server takes {allowed}")));
    }
    Ok(found)
}

fn sniff(start: &[u8]) -> Option<&'static str> {
    infer::get(start).map(|found| found.mime_type()).or_else(|| by_brands(start))
}

/// MP4 and HEIF files open with brands: the maker's choice, and then the formats that they also
/// conform to. `infer` knows only the common first ones.
fn by_brands(start: &[u8]) -> Option<&'static str> {
    let (&[size, name, first, _version], others) = start.as_chunks().0.split_first_chunk()?;
    if name != *b"ftyp" {
        return None;
    }
    let others = others.iter().take((u32::from_be_bytes(size) as usize / 4).saturating_sub(4));
    [first].iter().chain(others).find_map(|brand| match brand {
        // These conform to MP4 too, but are no video.
        b"M4B " | b"M4P " | b"aax " => Some("audio/mp4"),
        b"crx " => Some("image/x-canon-cr3"),
        [b'h', b'e', b'i' | b'v', _] | [b'm', b'i' | b's', b'f', _] => Some("image/heif"),
        [b'i', b's', b'o', _] | [b'm', b'p', b'4', _] | b"avc1" | b"XAVC" => Some("video/mp4"),
        b"qt  " => Some("video/quicktime"),
        _ => None,
    })
}

async fn head(path: &Path) -> io::Result<Vec<u8>> {
    // A pipe would block here, and could not be read a second time.
    if !tokio::fs::metadata(path).await?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut head = Vec::new();
    tokio::fs::File::open(path).await?.take(HEAD).read_to_end(&mut head).await?;
    Ok(head)
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
