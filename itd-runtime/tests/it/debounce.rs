use itd_runtime::*;
use tokio::time::sleep;

use crate::support::*;

async fn writer(server: &Server) -> DebouncedWriter<u32> {
    let client = server.client(defaults());
    DebouncedWriter::start(move |value| client.request(Method::Put, "/state").json(&value)).await
}

fn written(server: &Server) -> Vec<(f64, String)> {
    server
        .seen()
        .into_iter()
        .map(|seen| (tenths(seen.at), String::from_utf8(seen.body).unwrap()))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn the_last_value_is_written_half_a_second_after_it_is_set() {
    let server = Server::new(|_| ok());
    let writer = writer(&server).await;
    for value in 1..=3 {
        writer.set(value).unwrap();
        sleep(ms(400)).await;
    }
    sleep(secs(5)).await;
    assert_eq!(written(&server), [(1.3, "3".into())]);
}

#[tokio::test(start_paused = true)]
async fn writes_do_not_overlap_and_close_flushes() {
    let server = Server::new(|_| ok().after(secs(2)));
    let writer = writer(&server).await;
    writer.set(1).unwrap();
    sleep(secs(1)).await;
    writer.set(2).unwrap();
    writer.set(3).unwrap();
    writer.close().await.unwrap();
    assert_eq!((written(&server), server.now()), (vec![(0.5, "1".into()), (2.5, "3".into())], 4.5));
}

#[tokio::test(start_paused = true)]
async fn a_failed_write_is_reported_once_and_a_dropped_writer_still_writes() {
    let server = Server::new(|seen| status(if seen.index < 2 { 403 } else { 200 }));
    let writer = writer(&server).await;
    writer.set(1).unwrap();
    sleep(secs(1)).await;
    assert_eq!(writer.set(2).unwrap_err().kind(), ErrorKind::Forbidden);
    writer.flush().await.unwrap_err();
    writer.set(3).unwrap();
    drop(writer);
    sleep(ms(1)).await;
    assert_eq!(written(&server).last(), Some(&(1., "3".into())));
}
