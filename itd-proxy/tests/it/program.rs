//! The `itd-proxy` program.

use std::process::Stdio;

use itd_codegen::Spec;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::support::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_itd-proxy");

/// The process, and its URL.
async fn start(command: &mut Command) -> (Child, String) {
    command.args(["--quota-store", "memory"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    (child, soon(lines.next_line()).await.unwrap().unwrap())
}

#[tokio::test]
async fn it_has_no_api_of_its_own() {
    let ended =
        Command::new(PROGRAM).env("ITD_BASE_URL", "http://127.0.0.1:9").output().await.unwrap();
    assert_eq!(ended.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("--upstream"));
}

#[tokio::test]
async fn a_specs_warnings_are_shown_and_its_host_can_be_replaced() {
    let spec = tempfile::NamedTempFile::new().unwrap();
    let text_of_spec = "name: a\nhosts: { api: 'http://127.0.0.1:9' }
rules: [{ match: { method: POST }, timeout: 1s }]\noperations: { a: { method: GET, path: /a } }";
    std::fs::write(&spec, text_of_spec).unwrap();
    let mut command = Command::new(PROGRAM);
    command.arg("--spec").arg(spec.path()).args(["--upstream", &host(echo("api")).await]);
    let (mut child, url) = start(&mut command).await;
    assert!(text(client().get(url + "/a")).await.starts_with("api /a"));
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(soon(said.next_line()).await.unwrap().unwrap().contains("warning"));
}

#[tokio::test]
async fn a_preset_can_be_printed_and_pointed_at_another_host() {
    let printed = Command::new(PROGRAM).args(["--print-preset", "GitHub"]).output().await.unwrap();
    let text_of_spec = String::from_utf8(printed.stdout).unwrap();
    assert_eq!(Spec::parse("printed", &text_of_spec).unwrap().limits().name, "github");

    let mut command = Command::new(PROGRAM);
    command.args(["--preset", "shopify"]);
    let without_a_store = command.output().await.unwrap();
    assert!(String::from_utf8_lossy(&without_a_store.stderr).contains("add --upstream"));
    let (_child, url) = start(command.args(["--upstream", &host(echo("api")).await])).await;
    assert!(text(client().get(url + "/a")).await.starts_with("api /a"));
}

#[cfg(unix)]
#[tokio::test]
async fn silent_connections_make_way_for_others() {
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -n 200; exec "$0" "$@""#, PROGRAM]);
    let (_child, url) = start(command.args(["--upstream", &host(echo("api")).await])).await;
    let mut silent = Vec::new();
    for _ in 0..250 {
        silent.push(TcpStream::connect(&url["http://".len()..]).await.unwrap());
    }
    assert_eq!(send(client().get(url + "/a")).await.status(), 200);
}
