//! What `generate` does to a folder, and how a folder is compared with generated files.

use std::fs;
use std::path::Path;

use itd_codegen::{Files, Runtime, Spec, WriteError};

use crate::support::{HEAD, folder, load, read, repository};

fn spec(ids: &[&str]) -> Spec {
    let operation = |id| format!("  {id}: {{ method: GET, path: /{id} }}\n");
    let operations: String = ids.iter().map(operation).collect();
    load(format!("{HEAD}operations:\n{operations}")).expect("a good spec")
}

fn generate(ids: &[&str], out: &Path) -> Result<String, WriteError> {
    let runtime = "https://example.com/itd.git".parse().expect("a URL");
    spec(ids).generate(out, &runtime).map(|changes| changes.to_string().replace('\\', "/"))
}

#[test]
fn generating_again_changes_nothing() {
    let out = tempfile::tempdir().unwrap();
    assert!(generate(&["posts.get"], out.path()).unwrap().contains("created  Cargo.toml"));
    assert_eq!(generate(&["posts.get"], out.path()).unwrap(), "");
}

#[test]
fn only_generated_files_are_removed() {
    let out = folder(&[("src/generated/notes.txt", "mine"), ("tests/mine.rs", "")]);
    generate(&["posts.get", "shop.orders.get"], out.path()).unwrap();
    let changes = generate(&["posts.get"], out.path()).unwrap();
    assert!(changes.contains("removed  src/generated/shop/orders.rs"), "{changes}");
    assert!(changes.contains("kept     src/generated/notes.txt"), "{changes}");
    assert!(!out.path().join("src/generated/shop.rs").exists());
    assert!(out.path().join("src/generated/notes.txt").exists());
    assert!(out.path().join("tests/mine.rs").exists());
}

#[test]
fn a_file_in_the_way_stops_all_writing() {
    let out = folder(&[("src/lib.rs", "// mine")]);
    let error = generate(&["posts.get"], out.path()).unwrap_err();
    assert!(matches!(error, WriteError::Foreign(path) if path.ends_with("src/lib.rs")));
    assert_eq!(fs::read_to_string(out.path().join("src/lib.rs")).unwrap(), "// mine");
    assert!(!out.path().join("Cargo.toml").exists());
}

#[test]
fn a_comparison_finds_stale_missing_and_leftover_files_but_not_line_endings() {
    let root =
        folder(&[("g/crlf", "a\r\n"), ("g/stale", "b\n"), ("g/deep/old", ""), ("other", "")]);
    let (mut inner, mut files) = (Files::default(), Files::default());
    for name in ["crlf", "new", "stale"] {
        inner.insert(name, "a\n".into());
    }
    files.fill("g", inner);

    let changes = files.compare(root.path()).unwrap().to_string().replace('\\', "/");
    assert_eq!(changes, "leftover g/deep/old\nmissing  g/new\nstale    g/stale\n");
    files.overwrite(root.path()).unwrap();
    assert!(files.compare(root.path()).unwrap().is_empty());
    assert!(root.path().join("other").exists());
}

#[test]
fn the_runtime_is_found_in_its_folder_or_its_workspace() {
    let parse = |path| repository(path).to_string_lossy().parse::<Runtime>();
    assert_eq!(parse("itd-runtime").unwrap(), parse("").unwrap());
    assert!(parse("docs").unwrap_err().to_string().contains("no itd-runtime"));
}

#[test]
fn every_operation_of_the_awkward_spec_has_a_sample() {
    let spec = Spec::load(repository("itd-codegen/tests/specs/awkward.yaml")).unwrap();
    let routes = spec.blueprint().routes;
    let bodiless = routes.iter().filter(|route| route.sample.is_none()).map(|route| &route.id);
    assert_eq!(bodiless.collect::<Vec<_>>(), ["upload", "new", "keywords.fn"]);
}

/// The methods that the runtime's macros give to clients, to builders and to calls.
fn methods_of_the_macros() -> [Vec<String>; 3] {
    let macros = read("itd-runtime/src/typed/macros/client.rs");
    let (client, builder) = macros.split_once("macro_rules! builder_methods").expect("a macro");
    let call = read("itd-runtime/src/typed/macros/call.rs");
    let methods = |source: &str| -> Vec<String> {
        let lines = source.lines().map(str::trim);
        let heads = lines.filter_map(|line| match line.split_once("fn ") {
            Some((_, head)) => Some(head),
            None => line.ends_with(");").then_some(line),
        });
        let names = heads.filter_map(|head| head.split(['(', '<']).next());
        let is_name = |name: &&str| name.chars().all(|c| c == '_' || c.is_ascii_lowercase());
        names.filter(is_name).map(str::to_owned).collect()
    };
    [client, builder, &call].map(methods)
}

#[test]
fn the_macros_add_the_released_methods_and_no_others() {
    let released = [
        "call request rate_limit_state quota estimate set_limit close dispose runtime",
        "base_url host_url rate_limit retry timeout max_wait max_reply_size proxy transport \
         user_agent header cache",
        "new options timeout max_wait rate_limit_bucket retry header fresh estimate reply \
         into_future pages items open",
    ];
    let found = methods_of_the_macros().map(|names| names.join(" "));
    assert_eq!(found, released, "a new option goes in itd-codegen/src/emit/rust/options.rs");
}

#[test]
fn no_name_in_a_spec_takes_a_method_that_the_runtime_adds() {
    let [client, builder, call] = methods_of_the_macros();
    let operation = "operations: { get: { method: GET, path: / } }";
    let stream =
        "operations: { get: { method: GET, path: /, stream: sse, query: { NAME: string? } } }";
    for (methods, spec) in [
        (client, format!("{HEAD}operations: {{ NAME: {{ method: GET, path: / }} }}")),
        (builder, HEAD.replace("token", "NAME") + operation),
        (call, format!("{HEAD}{stream}")),
    ] {
        // The checker refuses these two as parameters of a paged operation.
        for name in methods.into_iter().filter(|name| name != "pages" && name != "items") {
            let files = load(spec.replace("NAME", &name)).unwrap().client();
            assert!(files.iter().any(|(_, text)| text.contains(&format!("fn {name}_("))), "{name}");
        }
    }
}

#[test]
fn the_places_of_an_error_reach_the_table() {
    let lookups = crate::support::read("chastify-api/src/generated/lookups.rs");
    let lookups: String = lookups.split_whitespace().collect();
    assert!(lookups.contains(r#"ErrorShape::DEFAULT.code(&["error.code","code","error"])"#));
    assert!(lookups.contains(".cases(&[])") && !lookups.contains(".wait("));
}

#[test]
fn later_methods_give_way_to_the_names_of_a_spec() {
    let operation = "estimatePlan: { method: GET, path: /, query: { whenSome: string? } }";
    let files = load(format!("{HEAD}operations: {{ {operation} }}")).unwrap().client();
    for head in ["fn estimate_plan(", "fn estimate_plan_(", "fn when_some(", "fn when_some_<"] {
        assert!(files.iter().any(|(_, text)| text.contains(head)), "{head}");
    }
}
