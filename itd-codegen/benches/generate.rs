//! The time to check and generate the итд.com spec, and one ten times its size.

use std::error::Error;
use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use itd_codegen::Spec;
use serde_yaml::{Mapping, Value};

const RUNS: usize = 9;

fn main() -> Result<(), Box<dyn Error>> {
    let spec = read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../spec/itd.yaml"))?;
    let folder = tempfile::tempdir()?;
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        fs::write(&path, text).map(|()| path)
    };

    let mut rows = Vec::new();
    for copies in [1, 10] {
        let text = serde_yaml::to_string(&enlarge(&spec, copies))?;
        let good = write("good.yaml", &text)?;
        let bad = write("bad.yaml", &text.replace("doc:", "dok:"))?;
        let chained = write("chained.yaml", &chain(400 * copies))?;
        Spec::load(&good)?;
        Spec::load(&chained)?;
        rows.push([
            best(|| Spec::load(&good)),
            best(|| Spec::load(&good).map(|spec| everything(&spec))),
            best(|| Spec::load(&bad).map_err(|errors| errors.to_string())),
            best(|| Spec::load(&chained).map(|spec| (everything(&spec), spec.diff(&spec)))),
        ]);
    }

    println!("{:<34}{:>10}{:>12}{:>8}", "", "the spec", "ten times", "ratio");
    let tasks = [
        "check",
        "check and generate",
        "report an error in each doc line",
        "a chain of 400 models",
    ];
    for (task, (small, large)) in tasks.iter().zip(rows[0].iter().zip(&rows[1])) {
        println!("{task:<34}{small:>10.1?}{large:>12.1?}{:>8.1}", large.div_duration_f64(*small));
    }
    Ok(())
}

/// All that `cargo xtask codegen` makes from a spec.
fn everything(spec: &Spec) -> impl Sized + use<> {
    let pages = (spec.operations_page(), spec.buckets_page());
    (spec.client(), spec.dispatch(), spec.blueprint_json(), spec.openapi(), pages)
}

/// A spec in which each model may hold the next.
fn chain(models: usize) -> String {
    let head = "name: a\nhosts: { a: https://a.example }\nbuckets: { default: { limit: 1 } }\n\
                operations: { get: { method: GET, path: /, response: M0 } }\nmodels:\n";
    let model = |n| format!("  M{n}: {{ fields: {{ next: M{}? }} }}\n", (n + 1) % models);
    head.to_owned() + &(0..models).map(model).collect::<String>()
}

fn best<T>(task: impl Fn() -> T) -> Duration {
    let time = |_| {
        let start = Instant::now();
        black_box(task());
        start.elapsed()
    };
    (0..RUNS).map(time).min().unwrap_or_default()
}

/// The spec and the files that it includes, as one.
fn read(path: &Path) -> Result<Value, Box<dyn Error>> {
    let mut spec: Mapping = serde_yaml::from_str(&fs::read_to_string(path)?)?;
    let names = serde_yaml::from_value::<Vec<String>>(spec.remove("include").unwrap_or_default())?;
    let mut spec = Value::from(spec);
    for name in names {
        let part = read(&path.with_file_name(name))?;
        for (section, entries) in part.as_mapping().into_iter().flatten() {
            for (name, value) in entries.as_mapping().into_iter().flatten() {
                spec[section][name] = value.clone();
            }
        }
    }
    Ok(spec)
}

/// Adds renamed copies of every bucket, operation and model.
fn enlarge(spec: &Value, copies: usize) -> Value {
    let mut large = spec.clone();
    // All copies share `defaults`, and so the types that it gives to path parameters.
    let mut models = spec["models"].as_mapping().cloned().unwrap_or_default();
    for (_, shared) in spec["defaults"]["params"].as_mapping().into_iter().flatten() {
        models.remove(shared);
    }
    for copy in 1..copies {
        for section in ["buckets", "operations", "models"] {
            for (name, value) in spec[section].as_mapping().into_iter().flatten() {
                let mut value = value.clone();
                rename(&mut value, "", copy, &models);
                large[section][format!("V{copy}{}", name.as_str().unwrap_or_default())] = value;
            }
        }
    }
    large
}

/// Points the paths and references in `value`, which is under `key`, at one copy.
fn rename(value: &mut Value, key: &str, copy: usize, models: &Mapping) {
    match value {
        Value::String(text) if key == "path" => *text = format!("/v{copy}{text}"),
        Value::String(text) if matches!(key, "bucket" | "alias_of" | "shares_route_with") => {
            *text = format!("V{copy}{text}")
        }
        Value::String(text) => {
            let is_gap = |c: char| !c.is_alphanumeric();
            let word = |word: &str| match models.get(word.trim_end_matches(is_gap)) {
                Some(_) => format!("V{copy}{word}"),
                None => word.to_owned(),
            };
            *text = text.split_inclusive(is_gap).map(word).collect();
        }
        Value::Sequence(items) => items.iter_mut().for_each(|item| rename(item, key, copy, models)),
        Value::Mapping(entries) => {
            for (key, value) in entries {
                rename(value, key.as_str().unwrap_or_default(), copy, models);
            }
        }
        _ => {}
    }
}
