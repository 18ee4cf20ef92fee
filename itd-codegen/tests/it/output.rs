//! What is generated, and how a folder is compared with generated files.

use itd_codegen::{Files, Spec};

use crate::support::{HEAD, folder, load, read, repository};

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
    let options = read("itd-runtime/src/describe/options.rs");
    let (_, setters) = options.split_once("macro_rules! call_option_setters").expect("a macro");
    let (setters, _) = setters.split_once("($fields:tt").expect("its second rule");
    let call = read("itd-runtime/src/typed/macros/call.rs") + setters;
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
    assert!(lookups.contains("ErrorPlaces::default().message([") && !lookups.contains(".wait("));
    assert!(lookups.contains(r#"ErrorShape::default().failed_if_set(&["error"])"#));
}
