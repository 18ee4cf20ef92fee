//! Clients that others wrote, unchanged but for their base URL. `.ci/install` fetches them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use itd_api::Counting;
use tokio::net::TcpSocket;
use tokio::process::Command;

use super::Proxy;
use crate::support::{World, soon};

fn tools() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools")
}

async fn run(mut client: Command, script: &str, world: &World, proxy: &Proxy) {
    // A request for the real host would end at this port, on which nothing listens.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let dead_end = format!("http://{}", closed.local_addr().unwrap());
    client.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    client.env("HTTPS_PROXY", dead_end).env("NODE_USE_ENV_PROXY", "1");
    client.env("HOME", world.home.path()).env("NODE_PATH", tools().join("node_modules"));
    client.arg(Path::new("tests/clients").join(script)).arg(&proxy.url).kill_on_drop(true);
    let output = soon(client.output()).await.expect("run .ci/install");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Each script signs in by a refresh cookie, and then makes more calls than a window allows.
async fn run_through_the_proxy(client: Command, script: &str) {
    let world = World::new().await;
    world.mock.set_window(Duration::from_secs(3));
    world.mock.set_counting(Counting::Sliding, Duration::ZERO);
    let proxy = Proxy::start(world.itd("proxy --window 3s --max-wait 30s")).await;
    run(client, script, &world, &proxy).await;

    let mock = &world.mock;
    assert_eq!(
        (mock.demo().posts().iter().filter(|post| post.content.starts_with("Paced")).count()),
        8
    );
    assert_eq!((mock.calls("hashtags.trending"), mock.refusals()), (30, 0));
    assert_eq!((mock.refreshes(), mock.refused_refreshes()), (2, 0));
}

#[tokio::test]
#[ignore = "needs Node.js and .ci/install"]
async fn the_npm_client_is_never_refused() {
    run_through_the_proxy(Command::new("node"), "itd-api.cjs").await;
}

#[tokio::test]
#[ignore = "needs Python and .ci/install"]
async fn the_pypi_client_is_never_refused() {
    run_through_the_proxy(Command::new(tools().join("venv/bin/python")), "itd_sdk.py").await;
}

#[tokio::test]
#[ignore = "needs Python and .ci/install"]
async fn the_pypi_client_knows_the_proxys_own_429() {
    let world = World::new().await;
    let proxy = Proxy::start(world.itd("proxy --max-wait 1s")).await;
    run(Command::new(tools().join("venv/bin/python")), "itd_sdk_refused.py", &world, &proxy).await;
}
