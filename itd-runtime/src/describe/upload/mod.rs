//! A file to send.

mod content;

use std::cell::Cell;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::{Deserialize, Deserializer, de};

use self::content::{Content, Extent};
use crate::Error;

thread_local! {
    /// Derived `Deserialize` code cannot pass an option down to a field, so it goes this way.
    static PATHS_ALLOWED: Cell<bool> = const { Cell::new(false) };
}

/// A file to send, as a whole body or as a part of one. It is streamed, and read again for each attempt.
///
/// # Reading one from JSON
///
/// It deserialises from its content, in the form `"data:image/png;name=cat.png;base64,iVBORw0…"`.
/// The name is optional. Inside [`Upload::with_paths`], `"@path"` names a local file too.
#[derive(Clone)]
#[must_use]
pub struct Upload {
    content: Content,
    extent: Option<Extent>,
    /// Removes a temporary file with the last clone.
    _temporary: Option<Arc<tempfile::TempPath>>,
    pub(super) file_name: String,
    pub(super) content_type: String,
    on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// How much of an [`Upload`] has been handed to the connection. A new attempt starts over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Bytes so far.
    pub sent: u64,
    /// Bytes in all.
    pub total: u64,
}

impl Upload {
    /// A file on disk, with the type that its extension suggests.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self::new(name, Content::Path(path))
    }

    /// A file in memory, with the type that the extension of its name suggests.
    pub fn bytes(file_name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self::new(file_name.into(), Content::Bytes(bytes.into()))
    }

    /// Runs `read`, in which `"@path"` deserialises as that file, however deep in a request it is.
    /// Use it only for JSON whose writer may read every file that the program can.
    ///
    /// ```
    /// use itd_runtime::Upload;
    ///
    /// let read = || serde_json::from_str::<Upload>(r#""@cat.png""#);
    /// assert!(read().is_err());
    /// assert!(Upload::with_paths(read).is_ok());
    /// ```
    ///
    /// It holds on this thread until `read` returns, so not in a future that `read` makes.
    pub fn with_paths<T>(read: impl FnOnce() -> T) -> T {
        struct Restore(bool);

        impl Drop for Restore {
            fn drop(&mut self) {
                PATHS_ALLOWED.set(self.0);
            }
        }

        let _restore = Restore(PATHS_ALLOWED.replace(true));
        read()
    }

    pub(crate) fn temporary(file_name: String, path: tempfile::TempPath) -> Self {
        let content = Content::Path(path.to_path_buf());
        Self { _temporary: Some(Arc::new(path)), ..Self::new(file_name, content) }
    }

    fn from_data_url(url: &str) -> Option<Self> {
        let (head, content) = url.strip_prefix("data:")?.split_once(";base64,")?;
        let (media_type, name) = head.split_once(";name=").unwrap_or((head, ""));
        let name = percent_encoding::percent_decode_str(name).decode_utf8().ok()?;
        let upload = Self::bytes(name, BASE64_STANDARD.decode(content).ok()?);
        Some(if media_type.is_empty() { upload } else { upload.content_type(media_type) })
    }

    fn new(file_name: String, content: Content) -> Self {
        let content_type = mime_guess::from_path(&file_name).first_or_octet_stream().to_string();
        Self { content, extent: None, _temporary: None, file_name, content_type, on_progress: None }
    }

    /// Sets the name that the server is told.
    pub fn file_name(mut self, file_name: impl Into<String>) -> Self {
        self.file_name = file_name.into();
        self
    }

    /// Sets the media type that the server is told.
    pub fn content_type(mut self, content_type: impl Into<String>) -> Self {
        self.content_type = content_type.into();
        self
    }

    /// Calls `report` after each piece that is sent.
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.on_progress = Some(Arc::new(report));
        self
    }

    /// Its length in bytes.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`](crate::ErrorKind::Storage), if it is on disk and cannot be read.
    pub fn size(&self) -> Result<u64, Error> {
        let Extent { range, .. } = self.content.look(self.extent.as_ref())?;
        Ok(range.end - range.start)
    }

    /// Some of its bytes, for sending a large file in parts. Nothing is read or copied.
    ///
    /// The part reports its [`Progress`] as that of the whole file, and cannot be sent once the
    /// file has changed. So take all the parts before you send the first.
    ///
    /// ```
    /// # use itd_runtime::Upload;
    /// let part = Upload::bytes("a.txt", "hello").range(1..3)?;
    /// assert_eq!(part.as_bytes(), Some(&b"el"[..]));
    /// # Ok::<(), itd_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`size`](Self::size), and [`ErrorKind::InvalidInput`](crate::ErrorKind::InvalidInput) if
    /// it has no such bytes.
    pub fn range(&self, range: Range<u64>) -> Result<Self, Error> {
        let mut extent = self.content.look(self.extent.as_ref())?;
        let Range { start, end } = extent.range;
        if range.start > range.end || range.end > end - start {
            let name = &self.file_name;
            let size = end - start;
            return Err(Error::invalid(format!("{name:?} has {size} bytes, so not {range:?}")));
        }
        extent.range = start + range.start..start + range.end;
        Ok(Self { extent: Some(extent), ..self.clone() })
    }

    /// The name that the server is told.
    pub fn name(&self) -> &str {
        &self.file_name
    }

    /// The media type that the server is told.
    pub fn media_type(&self) -> &str {
        &self.content_type
    }

    /// Where it is, if on disk. For a [`range`](Self::range), that is the whole file.
    pub fn as_path(&self) -> Option<&Path> {
        match &self.content {
            Content::Path(path) => Some(path),
            Content::Bytes(_) => None,
        }
    }

    /// Its content, if in memory.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match (&self.content, &self.extent) {
            (Content::Path(_), _) => None,
            (Content::Bytes(bytes), None) => Some(bytes),
            (Content::Bytes(bytes), Some(Extent { range, .. })) => {
                bytes.get(range.start as usize..range.end as usize)
            }
        }
    }
}

/// One file may stand wherever several are taken.
impl IntoIterator for Upload {
    type Item = Self;
    type IntoIter = std::iter::Once<Self>;

    fn into_iter(self) -> Self::IntoIter {
        std::iter::once(self)
    }
}

impl From<PathBuf> for Upload {
    fn from(path: PathBuf) -> Self {
        Self::path(path)
    }
}

impl From<&Path> for Upload {
    fn from(path: &Path) -> Self {
        Self::path(path)
    }
}

impl<'de> Deserialize<'de> for Upload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let upload = match (text.strip_prefix('@'), PATHS_ALLOWED.get()) {
            (Some(path), true) => Ok(Self::path(path)),
            (_, true) => Self::from_data_url(&text)
                .ok_or("a file is written as \"@path\" or \"data:TYPE;base64,CONTENT\""),
            (_, false) => Self::from_data_url(&text)
                .ok_or("a file is written as \"data:TYPE;base64,CONTENT\"; a path needs `Upload::with_paths`"),
        };
        upload.map_err(de::Error::custom)
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upload")
            .field("file_name", &self.file_name)
            .field("content_type", &self.content_type)
            .finish_non_exhaustive()
    }
}
