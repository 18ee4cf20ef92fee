//! What `itd proxy` costs: processor time beside nginx, and memory for waiting requests. It reads
//! `/proc`, so it runs on Linux.

mod support;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use futures_util::future::try_join_all;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use self::support::{Program, Server, client};

const REPLY: usize = 20_000;
const CALLERS: u32 = 6;
/// The median of these is reported. The two proxies take turns, so that noise meets both.
const ROUNDS: usize = 5;

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    itd: Program,

    /// Requests in each round
    #[arg(long, default_value_t = 30_000)]
    calls: u32,

    /// Requests that are kept waiting
    #[arg(long, default_value_t = 10_000)]
    waiting: usize,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    let files = tempfile::tempdir()?;
    std::fs::write(files.path().join("reply"), "x".repeat(REPLY))?;
    let files = format!("root {}; try_files /reply =404;", files.path().display());
    let host = Server::nginx("access_log off;", &files).await?;
    processor_time(&args, &host).await?;
    memory(&args, &host).await
}

async fn processor_time(args: &Args, host: &Server) -> Result<()> {
    let upstream = format!(
        "access_log off; upstream host {{ server 127.0.0.1:{}; keepalive 16; }}",
        host.port
    );
    let pass = "location / { proxy_pass http://host; proxy_http_version 1.1; proxy_set_header Connection ''; }";
    let nginx = Server::nginx(&upstream, pass).await?;
    let itd = args.itd.proxy(host, "buckets: { default: { limit: 1000000, window: 1s } }").await?;

    let (mut of_nginx, mut of_itd) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        of_nginx.push(time_per_call(&nginx, args.calls).await?);
        of_itd.push(time_per_call(&itd, args.calls).await?);
    }
    let [nginx, itd] = [of_nginx, of_itd].map(|mut times| {
        times.sort_unstable();
        times[ROUNDS / 2].as_secs_f64() * 1e6
    });
    println!("Processor time for a reply of {REPLY} bytes, with {CALLERS} callers:");
    println!("  nginx      {nginx:6.1} µs");
    println!("  itd proxy  {itd:6.1} µs, {:.2} times nginx's", itd / nginx);
    Ok(())
}

async fn time_per_call(proxy: &Server, calls: u32) -> Result<Duration> {
    let (client, each, before) = (client()?, calls.div_ceil(CALLERS).max(1), time_used(proxy)?);
    let caller = async |_| {
        for id in 0..each {
            let reply = client
                .get(format!("{}/items/{id}", proxy.url()))
                .bearer_auth("token")
                .send()
                .await?;
            ensure!(reply.error_for_status()?.bytes().await?.len() == REPLY, "a reply was cut");
        }
        Ok(())
    };
    try_join_all((0..CALLERS).map(caller)).await?;
    Ok((time_used(proxy)? - before) / (each * CALLERS))
}

/// User and system time, over all threads.
fn time_used(server: &Server) -> Result<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.process.id()))?;
    let (_, fields) = stat.rsplit_once(')').context("no name in stat")?;
    fields.split_whitespace().skip(11).take(2).map(|ticks| Ok(TICK * ticks.parse()?)).sum()
}

async fn memory(args: &Args, host: &Server) -> Result<()> {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
    }
    let itd = args.itd.proxy(host, "buckets: { default: { limit: 1, window: 5m } }").await?;
    let client = client()?;
    client.get(itd.url()).send().await?.error_for_status()?;
    let idle = peak_mib(&itd)?;

    // As long as a browser's, with a token of the usual size.
    let (token, agent) = ("t".repeat(400), "a".repeat(100));
    let mut callers = Vec::new();
    for id in 0..args.waiting {
        let mut caller = TcpStream::connect(("127.0.0.1", itd.port)).await?;
        let request = format!(
            "GET /items/{id} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n\
             User-Agent: {agent}\r\nAccept: */*\r\nAccept-Encoding: gzip\r\n\r\n"
        );
        caller.write_all(request.as_bytes()).await?;
        callers.push(caller);
    }
    let all =
        format!("itd_proxy_waiting_requests{{host=\"api\",bucket=\"default\"}} {}\n", args.waiting);
    let began = Instant::now();
    while !client.get(itd.url() + "/_itd/metrics").send().await?.text().await?.contains(&all) {
        ensure!(began.elapsed().as_secs() < 60, "not all requests are waiting\n{}", itd.log()?);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    println!(
        "Memory: {idle:.0} MiB when idle, {:.0} MiB with {} waiting requests",
        peak_mib(&itd)?,
        args.waiting
    );
    Ok(())
}

fn peak_mib(server: &Server) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id()))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak.context("no peak in status")?.trim().parse::<f64>()? / 1024.0)
}
