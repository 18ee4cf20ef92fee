//! From the vendor's files, and the user's corrections, to one tree in the terms of OpenAPI 3.

mod bundle;
mod overlay;
mod read;
mod swagger;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};

use self::read::Reader;
use super::document::Node;

/// The names that the user's overlay may have, beside `api.yaml`.
const OVERLAYS: [&str; 3] = ["overlay.yaml", "overlay.yml", "overlay.json"];

pub(super) struct Input {
    pub root: Node,
    /// Why each reference to another file was not followed, by its text.
    pub unfollowed: HashMap<String, String>,
    pub remarks: Vec<Remark>,
    /// A line for each action of the overlay that found nothing to correct.
    pub idle_actions: Vec<String>,
}

/// Something that was read otherwise than it was written.
pub(super) struct Remark {
    /// A JSON Pointer after a `#`, and before that the file, if it is not the main one.
    pub place: String,
    pub reason: &'static str,
}

impl Input {
    /// Reads `document`, and applies the overlay in the folder `out`, if there is one.
    pub(super) fn load(document: &Path, out: &Path) -> Result<Self> {
        let mut reader = Reader::default();
        let mut root = reader.read(document, "")?;
        let unfollowed = bundle::bundle(&mut root, document, &mut reader)?;

        let mut idle_actions = Vec::new();
        for name in OVERLAYS {
            let path = out.join(name);
            if path.symlink_metadata().is_err() {
                continue;
            }
            let context = || format!("cannot apply {}", path.display());
            let overlay = reader.read(&path, name).with_context(context)?;
            for target in overlay::apply(&overlay, &mut root, &mut reader).with_context(context)? {
                idle_actions.push(format!("{name}: the document has nothing at `{target}`"));
            }
        }

        check_version(&root)?;
        let mut remarks = reader.into_remarks();
        if root.is_swagger() {
            swagger::upgrade(&mut root, &mut remarks);
        }
        Ok(Self { root, unfollowed, remarks, idle_actions })
    }
}

fn check_version(root: &Node) -> Result<()> {
    let (key, major) = if root.is_swagger() { ("swagger", "2") } else { ("openapi", "3") };
    match root.get(key).and_then(Node::spelled) {
        Some(version) if version.split('.').next() == Some(major) => Ok(()),
        Some(version) => {
            bail!("it is version {version:?}, and only Swagger 2.0 and OpenAPI 3 are read")
        }
        None => bail!("it is not an OpenAPI document: it has no `openapi` or `swagger` key"),
    }
}
