//! `itd-codegen import`. `cargo xtask samples` compiles and calls what it makes of zoo.yaml.

mod growth;
mod newer;
mod overlay;
mod shapes;
mod split;
mod swagger;

use std::fs;
use std::path::{Path, PathBuf};

use itd_codegen::{Import, Spec};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{folder, read, repository};

fn zoo() -> String {
    read("itd-codegen/tests/documents/zoo.yaml")
}

/// The folder of an imported spec.
struct Out(TempDir);

impl Out {
    fn new() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }

    fn of(document: impl AsRef<[u8]>) -> Self {
        let out = Self::new();
        out.import(document, &[]).expect("an import");
        out
    }

    /// What the program would print.
    fn import(&self, document: impl AsRef<[u8]>, only: &[&str]) -> Result<String, String> {
        let source = folder(&[("document", document)]);
        self.import_file(&source.path().join("document"), only)
    }

    fn import_file(&self, document: &Path, only: &[&str]) -> Result<String, String> {
        let only: Vec<_> = only.iter().map(|&it| it.to_owned()).collect();
        let import = Import::run(document, self.0.path(), &only).map_err(|it| format!("{it:#}"))?;
        let printed = import.to_string();
        assert_eq!(import.needs_attention(), printed.contains("\nattention "), "{printed}");
        Ok(printed)
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    /// The imported operations or models, by name.
    fn section(&self, name: &str) -> Value {
        tree(&self.text(&format!("imported/{name}.yaml")))[name].take()
    }

    fn spec(&self) -> Spec {
        Spec::load(Import::spec(self.0.path())).expect("a good spec")
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).expect(file)
    }

    fn ids(&self) -> Vec<String> {
        self.spec().blueprint().routes.into_iter().map(|route| route.id).collect()
    }

    fn imported(&self) -> [String; 2] {
        ["imported/operations.yaml", "imported/models.yaml"].map(|file| self.text(file))
    }
}

fn tree(document: &str) -> Value {
    serde_yaml::from_str(document).expect("YAML")
}

#[test]
fn operations_with_no_id_or_the_same_one_are_named_after_their_paths() {
    let expected = [
        "animals.list_animals",
        "animals.add_animal",
        "keepers.get_by_id",
        "keepers.post_by_id",
        "tickets.get_day",
        "tickets.get_year",
        "guide.ask",
        "guide.ask_stream",
    ];
    assert_eq!(Out::of(zoo()).ids(), expected);
}

#[test]
fn all_that_is_lost_is_listed_with_its_place_and_reason() {
    let out = Out::new();
    let printed = out.import(zoo(), &[]).unwrap();
    let notes = "\
left out #/paths/~1keepers~1{id}/trace: a spec has no such method (TRACE /keepers/{id})
json     #/components/schemas/Keeper/properties/badge: \
the reference `https://example.com/badge.yaml` is a URL, and none is followed
";
    assert!(printed.starts_with(notes), "{printed}");
    assert!(printed.contains("imported 7 of 8 operations"), "{printed}");
    assert!(printed.ends_with("1 left out, 1 fell back to json"), "{printed}");
    assert!(out.text("imported/notes.txt").ends_with(notes));
    assert!(out.spec().warnings().is_empty());
}

#[test]
fn a_body_that_names_no_fields_keeps_its_operation_and_gets_a_note() {
    let (form, multipart) = ("application/x-www-form-urlencoded", "multipart/form-data");
    let as_text = json!({ "body": "text", "content_type": form });
    let as_file = json!({ "multipart": { "file": "file" } });
    for (format, schema, expected) in [
        (form, json!({ "type": "string" }), &as_text),
        (form, json!({ "type": "array", "items": { "type": "integer" } }), &as_text),
        (multipart, json!({ "type": "string", "format": "binary" }), &as_file),
        (multipart, json!({}), &as_file),
    ] {
        let post = json!({ "requestBody": { "content": { format: { "schema": schema } } } });
        let document = json!({ "openapi": "3.0.3", "paths": { "/scans": { "post": post } } });
        let out = Out::of(document.to_string());
        let imported = tree(&out.text("imported/operations.yaml"));
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&imported["operations"]["scans.post"][key], value, "{schema}");
        }
        let notes = out.text("imported/notes.txt");
        assert!(notes.contains("changed  #/paths/~1scans/post/requestBody/content/"), "{notes}");
    }
}

#[test]
fn a_document_gives_the_same_spec_however_it_was_saved() {
    let clean = Out::of(zoo()).imported();
    let json: serde_yaml::Value = serde_yaml::from_str(&zoo()).unwrap();
    let json = serde_json::to_string_pretty(&json).unwrap();
    for text in [zoo(), json] {
        assert_eq!(
            Out::of(format!("\u{feff}\n{text}\n\n").replace('\n', "\r\n")).imported(),
            clean
        );
    }
}

#[test]
fn only_takes_the_named_operations_and_the_models_that_they_need() {
    let out = Out::of(zoo());
    let whole = out.spec();
    out.import(zoo(), &["tickets", "addAnimal"]).unwrap();
    assert_eq!(out.ids(), ["animals.add_animal", "tickets.get_day", "tickets.get_year"]);
    let models = tree(&out.text("imported/models.yaml"));
    assert!(models["models"].as_object().unwrap().keys().eq(["Animal", "Bird", "Cat"]));
    assert!(!out.spec().diff(&whole).is_breaking());

    let error = out.import(zoo(), &["tickets", "lions"]).unwrap_err();
    assert!(error.contains("fits `--only lions`"), "{error}");
}

#[test]
fn what_is_no_openapi_document_is_refused_by_name_and_nothing_is_written() {
    let aliases = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    for (document, message) in [
        ("swagger: '1.2'".to_owned(), "it is version \"1.2\""),
        ("openapi: 4.0.0".to_owned(), "only Swagger 2.0 and OpenAPI 3"),
        ("name: acme".to_owned(), "no `openapi` or `swagger` key"),
        (String::new(), "no `openapi` or `swagger` key"),
        ("openapi: 3.1.0".to_owned(), "no operation"),
        ("{\"openapi\": ".to_owned(), "bad JSON"),
        (format!("a: {}{}", "[".repeat(200), "]".repeat(200)), "limit of 100 levels"),
        (format!("a: {}", "[".repeat(100_000)), "limit of 1024 open brackets"),
        (format!("a: {}", "[\"]\", ".repeat(100_000)), "limit of 1024 open brackets"),
        (format!("a: [{}]", "0,".repeat(2_000_000)), "limit of 2000000 entries"),
        // As YAML, this would be over the limit of open brackets.
        (format!("{{\"a\": {}", "[".repeat(2000)), "bad JSON: it is nested past the limit"),
        (format!("a0: &a0 x\n{}", aliases.collect::<String>()), "limit"),
    ] {
        let out = Out::new();
        let error = out.import(document, &[]).unwrap_err();
        assert!(error.contains(message), "{error}");
        assert_eq!(fs::read_dir(&out.0).unwrap().count(), 0);
    }
}

#[test]
fn our_own_export_imports_back_with_its_limits() {
    for file in ["spec/itd.yaml", "spec/chastify.yaml", "itd-codegen/tests/specs/counters.yaml"] {
        let spec = Spec::load(repository(file)).unwrap();
        // The export has its own order, and gives each bucket its window.
        let [after, before] = [Out::of(spec.openapi()).spec(), spec].map(|spec| {
            let mut limits = spec.limits().clone();
            limits.buckets.sort_by_key(|bucket| bucket.name.clone());
            limits.buckets.iter_mut().for_each(|it| it.window = it.window.or(Some(limits.window)));
            limits.ceilings.sort_by_key(|ceiling| ceiling.name.clone());
            limits.routes.sort_by_key(|route| route.operation.clone());
            limits
                .signals
                .scope_header
                .iter_mut()
                .for_each(|it| it.values.sort_by_key(|it| it.0.clone()));
            limits
        });
        assert_eq!(after, before, "{file}");
    }
}

#[test]
fn the_client_for_the_real_meilisearch_is_what_its_document_gives() {
    let committed = ["operations", "models"]
        .map(|file| read(&format!("real-apis/meilisearch/imported/{file}.yaml")));
    assert_eq!(Out::of(read("real-apis/meilisearch/openapi.yaml")).imported(), committed);
}

/// The pointers to all values below `value`, which is at `place`.
fn places(value: &Value, place: &str) -> Vec<String> {
    let inner: Vec<_> = match value {
        Value::Object(map) => map.iter().map(|(key, it)| (key.replace('/', "~1"), it)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(n, it)| (n.to_string(), it)).collect()
        }
        _ => Vec::new(),
    };
    let below = |(key, value)| {
        let place = format!("{place}/{key}");
        places(value, &place).into_iter().chain([place])
    };
    inner.into_iter().flat_map(below).collect()
}

#[test]
fn no_one_oddity_fails_a_document() {
    survives_oddities(&tree(&zoo()), 6);
}

/// Puts odd values in random places of `document`, and expects that many operations each time.
fn survives_oddities(document: &Value, least_operations: usize) {
    let sections = document.as_object().into_iter().flatten();
    let places: Vec<_> = sections.flat_map(|(key, it)| places(it, &format!("/{key}"))).collect();
    let oddities = [
        json!(null),
        json!(-1.5),
        json!(""),
        json!("*/ \" {a} -- я\n"),
        json!("self"),
        json!([[]]),
        json!({ "$ref": "#/nowhere" }),
        json!({ "$ref": "#/components/schemas/Animal" }),
        json!({ "allOf": [{ "$ref": "#/components/schemas/Keeper" }], "required": ["home"] }),
    ];
    let mut random = fastrand::Rng::with_seed(14);
    for _ in 0..300 {
        let place = random.choice(&places).expect("a place");
        let oddity = random.choice(&oddities).expect("an oddity");
        let out = Out::new();
        let mut odd = document.clone();
        *odd.pointer_mut(place).expect(place) = oddity.clone();
        out.import(odd.to_string(), &[]).unwrap_or_else(|it| panic!("{oddity} at {place}: {it}"));
        assert!(out.ids().len() >= least_operations, "{oddity} at {place}");
    }
}
