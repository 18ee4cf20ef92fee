//! The memory that posting a 500 MB video adds, over loopback. The mock runs in this process, so
//! the figure includes the server's share. It reads `/proc`, and so needs Linux.

use std::io::Write;
use std::time::Instant;

use anyhow::{Context, ensure};
use itd_api::{ItdClient, Upload};
use itd_mock::ItdMock;

const SIZE: u64 = 500_000_000;
const BUDGET_MIB: f64 = 20.0;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut video = tempfile::NamedTempFile::new()?;
    video.write_all(b"\0\0\0\x18ftypisom")?;
    // The rest is a hole, which takes no room on disk.
    video.as_file().set_len(SIZE)?;

    let mock = ItdMock::new();
    let server = mock.serve().await?;
    let itd = ItdClient::builder().base_url(server.url()).access_token("demo").build()?;
    itd.users().me().await?;

    let before = mebibytes("VmRSS:")?;
    let start = Instant::now();
    itd.posts().publish("").attach([Upload::path(video.path())]).await?;
    let seconds = start.elapsed().as_secs_f64();
    let added = mebibytes("VmHWM:")? - before;
    ensure!(mock.demo().files().iter().map(|file| file.size).eq([SIZE]), "the file did not arrive");

    println!("| File | Time | Memory before | Added at the peak | Budget |");
    println!("|---|---|---|---|---|");
    let megabytes = SIZE / 1_000_000;
    println!(
        "| {megabytes} MB | {seconds:.1} s | {before:.1} MiB | {added:.1} MiB | {BUDGET_MIB} MiB |"
    );
    ensure!(added < BUDGET_MIB, "the upload took more memory than its budget");
    Ok(())
}

fn mebibytes(field: &str) -> anyhow::Result<f64> {
    let status =
        std::fs::read_to_string("/proc/self/status").context("this benchmark needs Linux")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
