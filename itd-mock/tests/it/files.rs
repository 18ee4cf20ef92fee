//! The files of posts, served as a CDN would.

use itd_api::{ErrorKind, ItdClient, Upload};
use itd_mock::ItdMock;

#[tokio::test]
async fn an_attachment_downloads_through_a_redirect_in_process_and_on_a_port() {
    let picture = &b"\x89PNG\r\n\x1a\n and the rest"[..];
    for on_port in [false, true] {
        let mock = ItdMock::new();
        let server = mock.serve().await.unwrap();
        let builder = ItdClient::builder().access_token("demo").base_url(server.url());
        let itd = if on_port { builder } else { builder.transport(mock.clone()) }.build().unwrap();
        let post = itd.posts().publish("").attach(Upload::bytes("a.png", picture)).await.unwrap();
        let file = &post.attachments.as_ref().unwrap()[0];

        let download = itd.download(&file.url).await.unwrap();
        assert_eq!(download.media_type(), Some("image/png"));
        assert_eq!(download.bytes(100).await.unwrap(), picture);
        let requests = mock.requests();
        let [.., link, object] = &requests[..] else { panic!() };
        assert_eq!((link.status, object.status), (Some(302), Some(200)));
        assert!([link, object].iter().all(|request| request.header("authorization").is_none()));

        itd.files().remove(&*mock.demo().files()[0].id).await.unwrap();
        assert_eq!(itd.download(&file.url).await.unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[tokio::test(start_paused = true)]
async fn a_large_file_comes_back_as_so_many_zeros() {
    let itd = ItdClient::builder().access_token("demo").transport(ItdMock::new()).build().unwrap();
    let size = (8 << 20) + 1;
    let file = itd.files().upload(Upload::bytes("a.png", vec![1; size])).await.unwrap();
    assert!(
        itd.download(file.url.unwrap()).await.unwrap().bytes(size).await.unwrap() == vec![0; size]
    );
}
