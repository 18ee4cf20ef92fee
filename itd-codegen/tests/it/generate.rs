//! What `generate` does to a user's folder.

use std::fs;
use std::path::Path;

use itd_codegen::{Runtime, Spec, WriteError};
use tempfile::TempDir;

use crate::support::{HEAD, contents, edit, folder, load, repository, stored_folder};

const URL: &str = "https://example.com/itd.git";

fn spec(ids: &[&str]) -> Spec {
    let operation = |id| format!("  {id}: {{ method: GET, path: /{id} }}\n");
    let operations: String = ids.iter().map(operation).collect();
    load(format!("{HEAD}operations:\n{operations}")).expect("a good spec")
}

fn at_commit(commit: &str) -> Runtime {
    format!("{URL}#{commit}").parse().expect("a URL")
}

fn generate(ids: &[&str], out: &Path) -> Result<String, WriteError> {
    let changes = spec(ids).generate(out, &at_commit("aaaaaaa"))?;
    Ok(changes.to_string().replace('\\', "/"))
}

fn generated(ids: &[&str]) -> TempDir {
    let out = TempDir::new().expect("a temporary folder");
    generate(ids, out.path()).expect("a crate");
    out
}

fn text(out: &TempDir, file: &str) -> String {
    fs::read_to_string(out.path().join(file)).expect(file)
}

#[test]
fn generating_again_changes_nothing_however_the_files_were_checked_out() {
    let out = generated(&["posts.get"]);
    assert_eq!(generate(&["posts.get"], out.path()).unwrap(), "");
    for (path, text) in contents(out.path()) {
        fs::write(path, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    }
    assert_eq!(generate(&["posts.get"], out.path()).unwrap(), "");
    assert!(generate(&["posts.list"], out.path()).unwrap().contains("updated  src/generated/"));
}

#[test]
fn the_users_manifest_and_library_keep_all_but_what_the_code_needs() {
    let out = generated(&["posts.get"]);
    let manifest = out.path().join("Cargo.toml");
    edit(&manifest, "\"0.1.0\"", "\"2.5.0\" # Ours.\nlicense = \"MIT\"");
    edit(&manifest, "acme-api", "shop");
    edit(&manifest, "\"aaaaaaa\" }", "\"aaaaaaa\", features = [\"redis\"] } # Why.\ntokio = \"1\"");
    edit(&out.path().join("src/lib.rs"), "mod generated;", "mod generated;\npub mod mine;");
    let expected_manifest = text(&out, "Cargo.toml")
        .replace("aaaaaaa", "bbbbbbb")
        .replace("[\"redis\"]", "[\"redis\", \"websocket\"]");
    let expected_library = text(&out, "src/lib.rs").replace("\"128\"", "\"256\"");

    let live = "operations: { live: { method: GET, path: /, stream: websocket, response: Post } }
models: { Post: { fields: { id: string } } }";
    load(format!("{HEAD}{live}")).unwrap().generate(&out, &at_commit("bbbbbbb")).unwrap();
    assert_eq!(text(&out, "Cargo.toml"), expected_manifest);
    assert_eq!(text(&out, "src/lib.rs"), expected_library);
    assert!(expected_library.contains("recursion_limit = \"256\""));
    assert!(text(&out, "src/generated/README.md").contains("use shop::"));
}

#[test]
fn the_runtime_is_set_in_whatever_form_the_user_gave_it() {
    let pinned = format!("git = \"{URL}\", rev = \"aaaaaaa\"");
    for (written, expected) in [
        ("itd-runtime = \"0.1\"", format!("itd-runtime = {{ version = \"0.1\", {pinned} }}")),
        ("itd-runtime = { git = \"x\", branch = \"y\" }", format!("itd-runtime = {{ {pinned} }}")),
        (
            "[dependencies.itd-runtime]\npath = \"/old\"",
            format!("[dependencies.itd-runtime]\n{}", pinned.replace(", ", "\n")),
        ),
        ("itd-runtime.workspace = true", "itd-runtime.workspace = true".to_owned()),
    ] {
        let manifest = |line| format!("[package]\nname = \"a\"\n[dependencies]\n{line}\n");
        let out = folder(&[("Cargo.toml", manifest(written))]);
        generate(&["posts.get"], out.path()).unwrap();
        assert_eq!(text(&out, "Cargo.toml"), manifest(&expected));
    }
}

#[test]
fn a_url_is_pinned_to_the_generators_commit_if_it_knows_it() {
    let out = TempDir::new().unwrap();
    let runtime: Runtime = URL.parse().unwrap();
    spec(&["a"]).generate(&out, &runtime).unwrap();
    let commit = option_env!("ITD_CODEGEN_REVISION");
    let pin = commit.map(|commit| format!(", rev = \"{commit}\"")).unwrap_or_default();
    assert!(text(&out, "Cargo.toml").contains(&format!("{{ git = \"{URL}\"{pin} }}")));
    assert_eq!(runtime.is_unpinned(), commit.is_none());
}

#[test]
fn a_path_to_the_runtime_is_written_as_relative() {
    let root = folder(&[("vendor/itd-runtime/Cargo.toml", "name = \"itd-runtime\"")]);
    let runtime = root.path().join("vendor").to_str().unwrap().parse().unwrap();
    spec(&["a"]).generate(root.path().join("crates/acme"), &runtime).unwrap();
    let manifest = text(&root, "crates/acme/Cargo.toml");
    assert!(manifest.contains("{ path = \"../../vendor/itd-runtime\" }"), "{manifest}");
}

#[test]
fn the_runtime_is_found_in_its_folder_or_its_workspace() {
    let parse = |path| repository(path).to_string_lossy().parse::<Runtime>();
    assert_eq!(parse("itd-runtime").unwrap(), parse("").unwrap());
    assert!(parse("docs").unwrap_err().to_string().contains("no itd-runtime"));
}

#[test]
fn only_files_as_they_were_generated_are_removed() {
    let out = generated(&["posts.get", "shop.orders.get", "tags.get"]);
    let folder = out.path().join("src/generated");
    fs::write(folder.join(".gitkeep"), "").unwrap();
    fs::copy(folder.join("posts.rs"), folder.join("copy.rs")).unwrap();
    edit(&folder.join("tags.rs"), "pub struct", "pub(crate) struct");

    let changes = generate(&["posts.get"], out.path()).unwrap();
    assert!(changes.contains("removed  src/generated/shop/orders.rs"), "{changes}");
    assert!(!folder.join("shop").exists());
    for name in [".gitkeep", "copy.rs", "tags.rs"] {
        assert!(changes.contains(&format!("kept     src/generated/{name}")), "{changes}");
        assert!(folder.join(name).exists());
    }
    let runtime = at_commit("aaaaaaa");
    assert!(spec(&["posts.get"]).compare_crate(&out, &runtime).unwrap().is_empty());
}

#[test]
fn an_edit_of_any_generated_file_stops_all_writing() {
    let out = generated(&["posts.get"]);
    let is_users = |path: &Path| path.ends_with("Cargo.toml") || path.ends_with("lib.rs");
    for (path, text) in contents(out.path()).into_iter().filter(|(path, _)| !is_users(path)) {
        fs::write(&path, format!("{text}// Mine.\n")).unwrap();
        let before = contents(out.path());
        let error = generate(&["posts.list"], out.path()).unwrap_err();
        assert!(matches!(&error, WriteError::Edited(edited) if *edited == path), "{error}");
        assert_eq!(contents(out.path()), before);
        fs::write(&path, text).unwrap();
    }
}

#[test]
fn another_projects_file_stops_all_writing() {
    for name in ["src/lib.rs", "Cargo.toml", "docs/buckets.md"] {
        let out = folder(&[(name, "# mine")]);
        let before = contents(out.path());
        let error = generate(&["posts.get"], out.path()).unwrap_err();
        assert!(matches!(error, WriteError::Foreign(path) if path.ends_with(name)));
        assert_eq!(contents(out.path()), before);
    }
}

#[test]
fn a_crate_of_the_release_c0f1124_carries_over_with_its_edits() {
    let out = stored_folder("c0f1124");
    edit(&out.path().join("Cargo.toml"), "serde_json", "tokio = \"1\"\nserde_json");
    edit(&out.path().join("src/lib.rs"), "mod generated;", "mod generated;\npub mod mine;");
    let spec = Spec::load(out.path().join("spec/api.yaml")).unwrap();
    spec.generate(&out, &at_commit("aaaaaaa")).unwrap();

    let manifest = text(&out, "Cargo.toml");
    assert!(manifest.starts_with("[package]") && manifest.contains("tokio"), "{manifest}");
    assert!(manifest.contains("rev = \"aaaaaaa\""), "{manifest}");
    let library = text(&out, "src/lib.rs");
    assert!(library.starts_with("#![doc = include_str!") && library.contains("mod mine"));
    assert!(spec.compare_crate(&out, &at_commit("aaaaaaa")).unwrap().is_empty());
}

#[test]
fn no_file_has_a_name_that_windows_reserves() {
    let out = generated(&["aux.get", "shop.con.nul.get", "com1.shop.get", "com10.get"]);
    for path in contents(out.path()).keys() {
        for name in path.strip_prefix(&out).unwrap() {
            let stem = Path::new(name).file_stem().unwrap().to_str().unwrap();
            assert!(!["aux", "con", "nul", "com1"].contains(&stem), "{}", path.display());
        }
    }
    assert!(text(&out, "src/generated/mod.rs").contains("pub mod aux;"));
}
