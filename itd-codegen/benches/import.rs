//! The time to import documents of awkward shapes, and the same at ten times the size.
//!
//! With the paths of documents as arguments, it times those instead.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use itd_codegen::Import;
use serde_json::{Map, Value, json};

const RUNS: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let documents: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with("--")).collect();
    for document in &documents {
        println!("{document:<50}{:>10.1?}", best_time(Path::new(document))?);
    }
    if !documents.is_empty() {
        return Ok(());
    }

    let folder = tempfile::tempdir()?;
    let time = |document: Value| {
        let path = folder.path().join("document.json");
        fs::write(&path, document.to_string())?;
        best_time(&path)
    };
    println!("{:<44}{:>10}{:>12}{:>8}", "", "n = 100", "n = 1,000", "ratio");
    for (name, shape) in [
        ("a union whose n variants hold it", recursive_union as fn(usize) -> Value),
        ("that union in n operations", union_in_operations),
        ("an enum of n values in n fields", shared_enum),
    ] {
        let small = time(shape(100))?;
        let large = time(shape(1000))?;
        println!("{name:<44}{small:>10.1?}{large:>12.1?}{:>8.1}", large.div_duration_f64(small));
    }
    Ok(())
}

fn best_time(document: &Path) -> Result<Duration, Box<dyn Error>> {
    let mut best = Duration::MAX;
    for _ in 0..RUNS {
        let out = tempfile::tempdir()?;
        let start = Instant::now();
        Import::run(document, out.path(), &[])?;
        best = best.min(start.elapsed());
    }
    Ok(best)
}

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

/// `count` entries, each made from its number.
fn numbered(prefix: &str, count: usize, value: impl Fn(usize) -> Value) -> Value {
    (0..count).map(|n| (format!("{prefix}{n}"), value(n))).collect::<Map<_, _>>().into()
}

/// A document whose operations send and receive the schema `Root`.
fn document(operations: usize, schemas: Value) -> Value {
    let body = json!({ "content": { "application/json": { "schema": reference("Root") } } });
    let item = json!({ "post": { "requestBody": body, "responses": { "200": body } } });
    let paths = numbered("/p", operations, |_| item.clone());
    json!({ "openapi": "3.1.0", "paths": paths, "components": { "schemas": schemas } })
}

fn union_schemas(size: usize) -> Value {
    let children = json!({ "type": "array", "items": reference("Root") });
    let variant = json!({ "properties": { "kind": { "type": "string" }, "children": children } });
    let variants: Vec<_> = (0..size).map(|n| reference(&format!("M{n}"))).collect();
    let mapping = numbered("k", size, |n| variants[n]["$ref"].clone());
    let mut schemas = numbered("M", size, |_| variant.clone());
    schemas["Root"] = json!({ "oneOf": variants, "discriminator": { "propertyName": "kind", "mapping": mapping } });
    schemas
}

fn recursive_union(size: usize) -> Value {
    document(1, union_schemas(size))
}

fn union_in_operations(size: usize) -> Value {
    document(size, union_schemas(size))
}

fn shared_enum(size: usize) -> Value {
    let values: Vec<_> = (0..size).map(|n| format!("v{n}")).collect();
    let fields = numbered("f", size, |_| reference("Code"));
    document(1, json!({ "Code": { "enum": values }, "Root": { "properties": fields } }))
}
