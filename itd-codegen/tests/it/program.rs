//! The `itd-codegen` program: its output and exit codes.

use std::path::Path;
use std::process::Command;

use crate::support::{HEAD, contents, folder};

/// The exit code, standard output and standard error.
fn run(folder: &Path, arguments: &str) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_itd-codegen"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().expect("a run");
    let [out, err] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).expect("UTF-8"));
    (output.status.code(), out, err)
}

fn specs() -> tempfile::TempDir {
    let good = format!("{HEAD}operations:\n  ping: {{ method: GET, path: /ping, bucket: feed }}");
    folder(&[
        ("good.yaml", good.clone()),
        ("faster.yaml", good.replace("limit: 9", "limit: 90")),
        ("renamed.yaml", good.replace("ping:", "pong:")),
        ("odd.yaml", format!("{good}\nmodels: {{ U: {{ union: {{ a: json, b: string }} }} }}")),
        ("bad.yaml", good.replace("GET", "GOT")),
    ])
}

#[test]
fn each_command_has_its_output_and_exit_code() {
    let specs = specs();
    for (arguments, code, out, err) in [
        ("check good.yaml", 0, "no errors", ""),
        ("check bad.yaml", 1, "", "bad.yaml:6:19: error: unknown method `GOT`"),
        ("check odd.yaml", 0, "no errors", "odd.yaml:7:34: warning: `b` is never read"),
        ("check missing.yaml", 1, "", "cannot read missing.yaml"),
        ("check", 2, "", "<SPEC>"),
        ("openapi good.yaml", 0, "\"openapi\": \"3.1.0\"", ""),
        ("openapi bad.yaml", 1, "", "did you mean `GET`?"),
        ("diff good.yaml faster.yaml", 0, "compatible bucket feed: limit 9 -> 90", ""),
        ("diff good.yaml renamed.yaml", 3, "breaking   operation ping: removed", ""),
        ("diff good.yaml bad.yaml", 1, "", "bad.yaml:6:19"),
        ("schema", 0, "\"$schema\"", ""),
    ] {
        let got = run(specs.path(), arguments);
        let fits =
            |text: &str, part: &str| text.contains(part) && text.is_empty() == part.is_empty();
        assert!(
            got.0 == Some(code) && fits(&got.1, out) && fits(&got.2, err),
            "{arguments}: {got:?}"
        );
    }
}

#[test]
fn generate_writes_a_crate_or_nothing_and_check_only_looks() {
    let specs = specs();
    let generate = |arguments| {
        let runtime = "https://example.com/itd.git#0123abc";
        run(specs.path(), &format!("generate {arguments} --out out --runtime {runtime}"))
    };
    assert_eq!(generate("bad.yaml").0, Some(1));
    assert_eq!(generate("good.yaml --check").0, Some(1));
    assert!(!specs.path().join("out").exists());

    assert_eq!(generate("good.yaml").0, Some(0));
    assert_eq!(generate("good.yaml --check").0, Some(0));
    let before = contents(specs.path());
    let (code, _, errors) = generate("faster.yaml --check");
    assert!(code == Some(1) && errors.contains("stale    docs/buckets.md"), "{errors}");
    assert_eq!(contents(specs.path()), before);
}

#[test]
#[cfg(unix)]
fn a_full_disk_leaves_every_old_file_whole() {
    let specs = specs();
    let generate = |spec| format!("generate {spec} --out out --runtime https://example.com/r#1");
    assert_eq!(run(specs.path(), &generate("good.yaml")).0, Some(0));
    let before = contents(specs.path());

    // Two blocks hold the pages, which come first, and not the code.
    let script = format!("trap '' XFSZ; ulimit -f 2; exec \"$0\" {}", generate("renamed.yaml"));
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_itd-codegen")]).current_dir(&specs);
    let errors = String::from_utf8(shell.output().unwrap().stderr).unwrap();
    assert!(errors.contains("cannot use out/src/generated/"), "{errors}");
    assert_eq!(contents(specs.path()), before);
}
