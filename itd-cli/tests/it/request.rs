use itd_mock::Fault;
use serde_json::json;

use crate::content::{HOSTILE, assert_harmless};
use crate::support::World;

#[tokio::test]
async fn an_unknown_route_is_sent_as_written_with_the_token() {
    let world = World::new().await;
    let ended =
        world.itd("request put /api/new-route?page=2 -").feed("\u{feff}{\"a\": 1}\r\n").await;
    ended.fails(1, "404");
    let [request] = &world.mock.requests()[..] else { panic!("not one request") };
    assert!(request.uri.to_string().ends_with("/api/new-route?page=2"));
    assert_eq!(request.headers["authorization"], "Bearer demo");
    assert_eq!(world.last_body(), json!({ "a": 1 }));
}

#[tokio::test]
async fn a_route_of_the_spec_is_paced_as_its_operation() {
    let world = World::new().await;
    let post = || world.itd(r#"request POST /api/posts {"content":"raw"} --max-wait 1s"#).run();
    for _ in 0..5 {
        post().await.ok();
    }
    post().await.fails(4, "posts.create");
    assert_eq!((world.mock.demo().posts().len(), world.mock.refusals()), (5, 0));

    world.itd("request GET /api/posts/user/%61lice?limit=2&new=a%26b").run().await.ok();
    let uri = world.mock.requests().last().unwrap().uri.to_string();
    assert!(uri.ends_with("/api/posts/user/alice?limit=2&new=a%26b"), "{uri}");
}

#[tokio::test]
async fn a_query_keeps_its_spelling() {
    let world = World::new().await;
    for path in ["/api/posts", "/api/new-route"] {
        for (query, sent) in [
            ("flag&a=b,c&d=%20+%ff&e[]=~&&f==", "flag&a=b,c&d=%20+%ff&e[]=~&&f=="),
            ("q=я b", "q=%D1%8F%20b"),
        ] {
            world.itd("request GET").arg(&format!("{path}?{query}")).run().await;
            assert_eq!(world.mock.requests().last().unwrap().uri.query(), Some(sent));
        }
    }
}

#[tokio::test]
async fn any_reply_is_one_line_of_harmless_json() {
    let world = World::new().await;
    let reply = async |body: String| {
        world.mock.inject(Fault::reply(200, body)).unwrap();
        world.itd("request GET /api/users/me").run().await.ok().stdout
    };
    let json = reply(format!("{:#}", json!({ "text": HOSTILE }))).await;
    assert_harmless(&json);
    assert_eq!(json.lines().count(), 1);
    assert!(reply("\x1b[2J".to_owned()).await.contains(r#""length":4,"base64":"G1sySg==""#));
    assert_eq!(reply(String::new()).await, "null\n");
}

#[tokio::test]
async fn a_wrong_path_or_body_is_not_sent() {
    let world = World::new().await;
    for (words, message) in [
        ("GET new-route", "starts with"),
        ("GET /api/../new-route", "starts with"),
        ("GET /api/posts?a=#b", "starts with"),
        ("GET /api/posts/%2e%2e", "postId"),
        ("POST /api/posts {secret", "not JSON"),
        ("POST /api/posts {\"a\": secret}", "quote it"),
        ("FETCH /api/posts", "GET"),
    ] {
        assert!(
            !world.itd(&format!("request {words}")).run().await.fails(2, message).shows("secret")
        );
    }
    assert_eq!(world.mock.requests().len(), 0);
}
