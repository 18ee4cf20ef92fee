//! What docs/guides/own-api.md and the spec's reference say.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use itd_codegen::Spec;
use serde_yaml::Value;

use crate::support::{load, read, repository};

fn reference() -> String {
    read("docs/spec-limits.md") + &read("docs/spec.md")
}

fn blocks(language: &str) -> Vec<String> {
    let pages = read("docs/guides/own-api.md") + &reference();
    let blocks = pages.split("```").skip(1).step_by(2);
    blocks
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

fn add(spec: &mut Value, more: Value) {
    match (spec, more) {
        (Value::Mapping(spec), Value::Mapping(more)) => {
            more.into_iter()
                .for_each(|(key, value)| add(spec.entry(key).or_insert(Value::Null), value));
        }
        (spec, more) => *spec = more,
    }
}

/// The first example with all the others added to it.
pub(crate) fn all_examples() -> String {
    let mut spec = Value::Null;
    for example in blocks("yaml") {
        add(&mut spec, serde_yaml::from_str(&example).expect(&example));
        load(serde_yaml::to_string(&spec).expect(&example)).expect(&example);
    }
    serde_yaml::to_string(&spec).expect("YAML")
}

#[test]
fn every_example_is_a_good_spec() {
    assert!(blocks("yaml").len() > 5);
    assert!(load(all_examples()).is_ok());
}

#[test]
fn the_sample_error_is_the_real_one() {
    let found =
        load(blocks("yaml")[0].replace("    auth:", "    bucket: defualt\n    auth:")).unwrap_err();
    assert!(found.to_string().contains(&blocks("text")[0]), "{found}");
}

#[test]
fn every_key_and_word_of_the_format_is_described() {
    let page = reference();
    let mut schemas =
        vec![serde_json::from_str::<serde_json::Value>(&Spec::json_schema()).unwrap()];
    while let Some(schema) = schemas.pop() {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let words =
            ["enum", "examples"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        for word in properties
            .clone()
            .map(|(key, _)| key.as_str())
            .chain(words.filter_map(|word| word.as_str()))
        {
            let forms =
                [format!("`{word}`"), format!("`{}`", word.to_uppercase()), format!("{{ {word}: ")];
            assert!(forms.iter().any(|form| page.contains(form)), "`{word}` is not in the manual");
        }
        schemas.extend(properties.map(|(_, inner)| inner.clone()));
        schemas.extend(schema["anyOf"].as_array().into_iter().flatten().cloned());
        schemas.extend(schema.get("additionalProperties").cloned());
    }
}

/// Serves the manual's one operation, and tells when each request came.
fn serve() -> std::io::Result<(String, mpsc::Receiver<(Instant, String)>)> {
    const REPLY: &str = "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{\"title\":\"Hello\"}";
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0")?, mpsc::channel());
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            sender.send((Instant::now(), head)).ok()?;
            stream.write_all(REPLY.as_bytes()).ok()?;
        }
        Some(())
    });
    Ok((url, requests))
}

#[test]
#[ignore = "builds a crate of its own, and waits in real time"]
fn the_walkthrough_ends_in_paced_calls() {
    let root = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("walkthrough");
    let runtime = repository("itd-runtime").to_str().unwrap().parse().unwrap();
    load(&blocks("yaml")[0]).unwrap().generate(root.join("acme-api"), &runtime).unwrap();
    let manifest = r#"
        package = { name = "app", edition = "2024" }
        workspace = {}
        profile.dev = { debug = "line-tables-only", package."*".debug = false }
        [dependencies]
        acme-api.path = "acme-api"
        tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
    "#;
    fs::create_dir_all(root.join("src")).unwrap();
    fs::write(root.join("Cargo.toml"), manifest).unwrap();
    fs::write(root.join("src/main.rs"), &blocks("rust,ignore")[0]).unwrap();
    fs::copy(repository("Cargo.lock"), root.join("Cargo.lock")).unwrap();

    let (url, requests) = serve().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.arg("run").current_dir(&root).env("NO_PROXY", "127.0.0.1");
    // With the workspace's folder, lock file and profile, its dependencies are already built.
    cargo.env("CARGO_TARGET_DIR", root.join("../.."));
    let output = cargo.env("ACME_URL", url).env("ACME_TOKEN", "t0ken").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8_lossy(&output.stdout).contains("12: Hello"));

    let requests: Vec<_> = requests.try_iter().collect();
    assert_eq!(requests.len(), 12);
    assert!(
        requests[0].1.starts_with("GET /api/posts/1 ") && requests[0].1.contains("Bearer t0ken")
    );
    assert!(requests.windows(6).all(|six| six[5].0 - six[0].0 >= Duration::from_secs(2)));
}
