//! The client against a mock of the same spec, on a paused clock.
#![allow(clippy::unwrap_used)]

mod limits;
mod requests;
mod tools;

use chastify_api::{ChastifyClient, ChastifyClientBuilder};
use itd_mock::Mock;

fn mock() -> Mock {
    Mock::from_spec(concat!(env!("CARGO_MANIFEST_DIR"), "/../spec/chastify.yaml")).unwrap()
}

fn builder(mock: &Mock) -> ChastifyClientBuilder {
    let builder = ChastifyClient::builder().base_url("http://127.0.0.1:9").transport(mock.clone());
    builder.api_key("the-api-key")
}

fn client(mock: &Mock) -> ChastifyClient {
    builder(mock).build().unwrap()
}
