//! A module that the user adds to the generated crate.

use crate::LibraryClient;

/// A client for the application that `cargo xtask fastapi` has started.
pub fn client() -> LibraryClient {
    let url = std::env::var("LIBRARY_URL").expect("the application's URL");
    LibraryClient::builder().base_url(url).api_key_header("the-key-of-the-tests").build().unwrap()
}
