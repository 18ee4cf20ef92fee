//! The user's calls. They must pass unchanged before and after the application changes.

use futures_util::TryStreamExt;
use library_api::models::*;
use library_api::own::client;
use library_api::{ErrorKind, Items, Timestamp, Upload};

async fn ids(books: Items<Book>) -> Vec<i64> {
    books.map_ok(|book| book.id).try_collect().await.unwrap()
}

#[tokio::test]
async fn a_book_comes_back_as_it_was_sent() {
    let never: Timestamp = "9999-12-31T23:59:59.999999Z".parse().unwrap();
    let edition = NewBookEdition::Audio(Audio::new(0.1 + 0.2));
    let book = NewBook::new("Том", edition).due(never);
    let book = client().books().add_books_post(book).await.unwrap();
    assert_eq!((book.title.as_str(), book.due), ("Том", Some(never)));
    assert!(matches!(book.edition, BookEdition::Audio(audio) if audio.hours == 0.1 + 0.2));
}

#[tokio::test]
async fn a_list_is_paged_by_the_url_in_its_reply() {
    let books = client().books().list_books_books_get().items();
    assert_eq!(ids(books).await, Vec::from_iter(1..=25));
}

#[tokio::test]
async fn a_search_is_paged_by_the_cursor_in_its_body() {
    let search = |query| client().books().search_books_search_post(query).items();
    assert_eq!(ids(search(Search::new("Volume"))).await, Vec::from_iter(1..=25));
    assert_eq!(ids(search(Search::new("Volume").after("3"))).await, Vec::from_iter(4..=25));
}

#[tokio::test]
async fn a_file_is_uploaded() {
    let image = Upload::bytes("cover.png", vec![0; 300]);
    let said = client().books().set_cover_books_id_cover_put(1, image).await.unwrap();
    assert_eq!(said, "cover.png of 300 bytes");
}

#[tokio::test]
async fn the_overlay_types_a_reply_and_an_error_has_its_reason() {
    let books = client().books();
    assert_eq!(books.get_books_id_get(2).await.unwrap().title, "Volume 2");
    let missing = books.get_books_id_get(99).await.unwrap_err();
    assert_eq!((missing.kind(), missing.message()), (ErrorKind::NotFound, "No such book"));
}

#[tokio::test]
async fn a_validation_error_names_each_field() {
    let book = NewBook::new("", NewBookEdition::Paper(Paper::new(0)));
    let error = client().books().add_books_post(book).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Validation);
    let fields: Vec<_> = error.field_errors().iter().map(|it| it.field.as_str()).collect();
    assert_eq!(fields, ["title", "edition.paper.pages"]);
    assert!(error.message().contains("at least 1 character"), "{error}");
    assert_eq!(error.body_as::<HttpValidationError>().unwrap().detail.unwrap().len(), 2);
}
