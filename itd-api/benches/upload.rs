//! The memory that posting a 500 MB video adds, and sending 2 GiB in a chat, over loopback. The mock
//! runs in this process, so the figures include the server's share. It reads `/proc`, and so needs
//! Linux.

use std::io::Write;
use std::time::Instant;

use anyhow::{Context, ensure};
use itd_api::{ItdClient, Upload};
use itd_mock::ItdMock;

const VIDEO: u64 = 500_000_000;
const CHAT_FILE: u64 = 2 << 30;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mock = ItdMock::new();
    // 410 parts would otherwise wait for minutes.
    mock.enforce_limits(false);
    mock.enforce_ceilings(false);
    let server = mock.serve().await?;
    let itd = ItdClient::builder().base_url(server.url()).access_token("demo");
    let itd = itd.rate_limit(itd_api::RateLimitOptions::default().ceilings(false)).build()?;
    itd.set_limit("chats", 1000)?;
    let (demo, alice) = (mock.demo(), mock.user("alice")?);
    let chat = itd.chats().create_direct(alice.id()).await?.chat_id;

    println!("| File | Time | Memory before | Added at the peak | Budget |");
    println!("|---|---|---|---|---|");
    // The process's peak never falls, so the smaller budget comes first.
    measure("500 MB in a post", VIDEO, 20.0, async |file| {
        itd.posts().publish("").attach(file).await?;
        Ok(demo.files().pop())
    })
    .await?;
    measure("2 GiB in a chat", CHAT_FILE, 30.0, async |file| {
        itd.chats().send_file(&chat, file, "").await?;
        Ok(alice.messages_with(&demo).pop().and_then(|mut message| message.attachments.pop()))
    })
    .await
}

/// `send` gives what the mock got.
async fn measure(
    label: &str,
    size: u64,
    budget: f64,
    send: impl AsyncFnOnce(Upload) -> anyhow::Result<Option<itd_mock::File>>,
) -> anyhow::Result<()> {
    let mut video = tempfile::NamedTempFile::new()?;
    video.write_all(b"\0\0\0\x18ftypisom")?;
    // The rest is a hole, which takes no room on disk.
    video.as_file().set_len(size)?;

    let (before, start) = (mebibytes("VmRSS:")?, Instant::now());
    let arrived = send(Upload::path(video.path())).await?;
    let (seconds, added) = (start.elapsed().as_secs_f64(), mebibytes("VmHWM:")? - before);
    ensure!(arrived.is_some_and(|file| file.size == size), "the file did not arrive");

    println!("| {label} | {seconds:.1} s | {before:.1} MiB | {added:.1} MiB | {budget} MiB |");
    ensure!(added < budget, "the upload took more memory than its budget");
    Ok(())
}

fn mebibytes(field: &str) -> anyhow::Result<f64> {
    let status =
        std::fs::read_to_string("/proc/self/status").context("this benchmark needs Linux")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
