//! What a spec's folder holds before an import.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

use super::operations::OldOperation;
use super::output::{Declared, FOLDER, INDEX, MAIN, NOTES, RECORD};
use super::record::{Record, Stated};
use crate::diagnostics::Report;
use crate::{Spec, parse};

pub(super) struct Previous {
    /// The names in the user's own files, if they have an `api.yaml`.
    pub declared: Option<Declared>,
    /// The imported operations.
    pub operations: Vec<OldOperation>,
    /// The whole spec, unless it has errors.
    pub spec: Option<Spec>,
    pub record: Record,
    pub notes: HashSet<String>,
}

impl Previous {
    pub(super) fn read(out: &Path) -> Result<Self> {
        let main = out.join(MAIN);
        let folder = out.join(FOLDER);
        let declared = exists(&main)?.then(|| Declared::read(&main)).transpose()?;
        let notes = fs::read_to_string(folder.join(NOTES)).unwrap_or_default();
        Ok(Self {
            declared,
            operations: operations(&folder)?,
            spec: Spec::load_from(&main, &parse::read_text).ok().map(|loaded| loaded.spec),
            record: record(&folder.join(RECORD))?,
            notes: notes.lines().map(str::to_owned).collect(),
        })
    }
}

fn exists(path: &Path) -> Result<bool> {
    path.try_exists().with_context(|| format!("cannot use {}", path.display()))
}

fn record(path: &Path) -> Result<Record> {
    if !exists(path)? {
        return Ok(Record::new(&[], Stated::new()));
    }
    let read = || Record::parse(&parse::read_text(path)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Without them every operation would be named afresh, so files that cannot be read are an error.
fn operations(folder: &Path) -> Result<Vec<OldOperation>> {
    let index = folder.join(INDEX);
    if !exists(&index)? && !exists(&folder.join("operations.yaml"))? {
        return Ok(Vec::new());
    }
    let without_models = |path: &Path| match path.file_name().and_then(|name| name.to_str()) {
        Some(name) if name.starts_with("models") => Ok("{}".to_owned()),
        _ => parse::read_text(path),
    };
    let mut report = Report::default();
    let spec = parse::load(&index, &without_models, &mut report).ok_or_else(|| {
        anyhow!(
            "the names of the last import cannot be read; restore the folder {}, or delete it to \
             name every operation afresh\n\n{}",
            folder.display(),
            report.finish()
        )
    })?;
    let operations = spec.operations.iter().filter_map(|(id, operation)| {
        let method = operation.method.as_ref()?.as_str().to_ascii_lowercase();
        let path = operation.path.as_ref()?.value.clone();
        Some(OldOperation { id: id.value, method, path })
    });
    Ok(operations.collect())
}
