//! The generated client against a real Meilisearch.

#![cfg(test)]

#[path = "../../server.rs"]
mod server;

use std::time::Duration;

use futures_util::TryStreamExt;
use meilisearch_api::models::{Book, Fault, Fetch, Problem, Queued, Status, Task};
use meilisearch_api::{ErrorKind, MeilisearchClient};

use self::server::{Server, Site};

const KEY: &str = "the-master-key-of-the-tests";
const INDEX: &str = "books";

/// A server with five books, written by its task 0.
async fn start() -> (Server, MeilisearchClient) {
    let site = Site::new();
    let mut command = site.command("meilisearch");
    command.args(["--no-analytics", "--master-key", KEY, "--http-addr", &site.address.to_string()]);
    let server = site.serve(&mut command);
    let client = MeilisearchClient::builder().base_url(server.url()).key(KEY).build().unwrap();

    let books = (1..=5).map(|id| Book::new(id).title(format!("Том {id}")).year(2000 + id));
    let queued = client.documents().add(INDEX, books).await.unwrap();
    assert_eq!(finished(&client, queued).await.status, Status::Succeeded);
    (server, client)
}

async fn finished(client: &MeilisearchClient, queued: Queued) -> Task {
    for _ in 0..1000 {
        let task = client.tasks().get(queued.task_uid).await.unwrap();
        if !matches!(task.status, Status::Enqueued | Status::Processing) {
            return task;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("{queued:?} does not finish");
}

#[tokio::test]
#[ignore = "needs Meilisearch from .ci/install"]
async fn what_is_written_comes_back_by_offset_and_by_page_number() {
    let (_server, client) = start().await;
    let documents = client.documents();
    let queued =
        documents.update(INDEX, "id:number,title\n5,\"Том 5, последний\"\n").await.unwrap();
    assert_eq!(finished(&client, queued).await.status, Status::Succeeded);

    let by_offset = documents.list(INDEX).limit(2).pages();
    let by_number = documents.search(INDEX, "том").hits_per_page(2).pages();
    for pages in [by_offset, by_number] {
        let pages: Vec<_> = pages.try_collect().await.unwrap();
        assert_eq!((pages.len(), pages[0].total), (3, Some(5)));
        let books: Vec<_> = pages.into_iter().flatten().collect();
        assert_eq!(books.iter().map(|book| book.id).collect::<Vec<_>>(), [1, 2, 3, 4, 5]);
        assert_eq!(books[4], Book::new(5).title("Том 5, последний").year(2005));
    }
}

#[tokio::test]
#[ignore = "needs Meilisearch from .ci/install"]
async fn an_offset_in_a_named_body_reaches_every_document() {
    let (_server, client) = start().await;
    let documents = client.documents();
    finished(&client, documents.add(INDEX, (6..=55).map(Book::new)).await.unwrap()).await;
    for (fetch, first) in [(Fetch::new(), 1), (Fetch::new().offset(30).limit(7), 31)] {
        let ids = documents.fetch(INDEX, fetch).items().map_ok(|book| book.id);
        assert_eq!(ids.try_collect::<Vec<_>>().await.unwrap(), Vec::from_iter(first..=55));
    }
}

#[tokio::test]
#[ignore = "needs Meilisearch from .ci/install"]
async fn every_item_of_a_list_in_the_query_counts_on_every_page() {
    let (_server, client) = start().await;
    let books = client.documents().list(INDEX).fields(["id", "year"]).limit(3).items();
    let expected: Vec<_> = (1..=5).map(|id| Book::new(id).year(2000 + id)).collect();
    assert_eq!(books.try_collect::<Vec<_>>().await.unwrap(), expected);

    finished(&client, client.indexes().create(INDEX).await.unwrap()).await;
    finished(&client, client.indexes().create("films").await.unwrap()).await;
    // The cursor is a task's number, and the last one is 0.
    let tasks = client.tasks().list().statuses([Status::Succeeded, Status::Failed]).limit(1);
    let tasks = tasks.items().map_ok(|task| (task.uid, task.error.map(|problem| problem.code)));
    let failure = Some("index_already_exists".to_owned());
    assert_eq!(tasks.try_collect::<Vec<_>>().await.unwrap(), [(2, None), (1, failure), (0, None)]);
}

#[tokio::test]
#[ignore = "needs Meilisearch from .ci/install"]
async fn an_error_has_its_kind_code_and_typed_body() {
    let (_server, client) = start().await;
    let missing = client.documents().list("none").await.unwrap_err();
    let invalid = client.indexes().create("two words").await.unwrap_err();
    let forbidden = client.with_key("another-key").tasks().list().await.unwrap_err();
    for (error, kind, code, fault) in [
        (missing, ErrorKind::NotFound, "index_not_found", Fault::InvalidRequest),
        (invalid, ErrorKind::Validation, "invalid_index_uid", Fault::InvalidRequest),
        (forbidden, ErrorKind::Forbidden, "invalid_api_key", Fault::Auth),
    ] {
        assert_eq!(
            (error.kind(), error.code(), error.outcome_unknown()),
            (kind, Some(code), false)
        );
        let problem: Problem = error.body_as().unwrap();
        assert_eq!((&*problem.message, problem.type_), (error.message(), fault));
    }
}
