//! The commands that need no server but their own.

use itd_api::{Bucket, Operation};

use crate::support::World;

#[tokio::test]
async fn ops_and_buckets_list_all_of_the_spec() {
    let world = World::new().await;
    let table = world.itd("ops").run().await.ok().stdout;
    assert_eq!(table.lines().count(), Operation::ALL.len() + 1);
    let ops = world.itd("--json ops").run().await.json();
    let buckets = world.itd("buckets --json").run().await.json();
    assert_eq!(buckets.as_array().unwrap().len(), Bucket::ALL.len());

    for (operation, listed) in Operation::ALL.iter().zip(ops.as_array().unwrap()) {
        let mut buckets = buckets.as_array().unwrap().iter();
        let bucket = buckets.find(|bucket| bucket["name"] == listed["bucket"]).unwrap();
        assert!(bucket["operations"].as_array().unwrap().contains(&operation.id().into()));
        assert_eq!(bucket["limit"], operation.bucket().limit());
        assert_ne!(listed["doc"], "");
    }
}

#[tokio::test]
async fn an_operations_help_comes_from_the_spec() {
    let world = World::new().await;
    let help = world.itd("call posts.list --help").run().await.ok().stdout;
    for part in ["GET /api/posts", "[--all]", "integer, optional", "One of popular, following"] {
        assert!(help.contains(part), "{help}");
    }
    assert_eq!(world.itd("ops posts.list").run().await.ok().stdout, help);
    assert!(world.itd("call --help").run().await.ok().shows("itd call [OPTIONS]"));
    world.itd("ops posts.lsit").run().await.fails(2, r#"did you mean "posts.list""#);
}

#[tokio::test]
async fn completions_know_the_operations() {
    let world = World::new().await;
    for shell in ["bash", "zsh"] {
        assert!(world.itd("completions").arg(shell).run().await.ok().shows("shop.orders.create"));
    }
}

#[tokio::test]
async fn the_mock_prints_its_url_first_and_takes_the_demo_token() {
    let world = World::new().await;
    let mut mock = world.itd("mock --port 0 --window 5s --counting sliding").start();
    let url = mock.line().await;
    let port = url.strip_prefix("http://127.0.0.1:").unwrap();
    assert!(world.itd("whoami").env("ITD_BASE_URL", &url).run().await.ok().shows("@demo"));
    assert_eq!(world.mock.requests().len(), 0);
    world.itd("mock --port").arg(port).run().await.fails(2, "cannot listen");
}

#[tokio::test]
async fn the_mock_serves_any_spec_and_reports_a_wrong_one() {
    let world = World::new().await;
    let spec = "name: acme\nhosts: { api: 'https://api.example.com' }\n\
                buckets: { default: { limit: 5 } }\n\
                operations:\n  things.pin: { method: POST, path: '/api/posts/{id}/pin' }\n";
    std::fs::write(world.home.path().join("acme.yaml"), spec).unwrap();
    let mut mock = world.itd("mock --spec acme.yaml").start();
    let url = mock.line().await;
    let acme = |words| world.itd(words).env("ITD_BASE_URL", &url).run();
    acme("call posts.pin postId=1").await.ok();
    acme("call users.me").await.fails(1, "404");

    std::fs::write(world.home.path().join("bad.yaml"), spec.replace("limit", "limt")).unwrap();
    world.itd("mock --spec bad.yaml").run().await.fails(2, "bad.yaml:3:");
}

#[tokio::test]
async fn the_demo_waits_resumes_is_never_refused_and_leaves_no_trace() {
    let world = World::new().await;
    let ended = world.itd("demo --window 2s").run().await.ok();
    for part in ["out of quota", "resumes", "100 posts read", " 0 refusals"] {
        assert!(ended.shows(part), "{}", ended.stdout);
    }
    assert!(!ended.shows("\x1b"));
    assert_eq!(world.home.path().read_dir().unwrap().count(), 0);
    assert_eq!(world.mock.requests().len(), 0);
}
