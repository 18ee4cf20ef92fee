//! What the changed application has gained.

use library_api::own::client;

#[tokio::test]
async fn the_new_operation_and_the_new_field_are_there() {
    let books = client().books();
    assert_eq!(books.count_count_get().await.unwrap(), 25);
    assert_eq!(books.get_books_id_get(1).await.unwrap().shelf.as_deref(), Some("A"));
}
