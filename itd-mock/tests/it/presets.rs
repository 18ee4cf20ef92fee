//! A mock of a spec that has only limits and routes.

use itd_mock::Mock;
use serde_json::json;

use crate::wire::Wire;

fn serve(preset: &str, bucket: &str, limit: u32) -> Wire {
    let mock = Mock::from_spec(format!("../spec/presets/{preset}.yaml")).unwrap();
    mock.set_limit(bucket, limit).unwrap();
    Wire::to(&mock).header("content-type", "application/json")
}

#[tokio::test(start_paused = true)]
async fn a_request_is_charged_to_each_of_its_buckets() {
    let wire = serve("openai", "tokens", 1000);
    let complete =
        |model| wire.send("POST /v1/responses", json!({ "model": model, "max_tokens": 600 }));
    let first = complete("large").await;
    assert_eq!((first.status, first.header("x-ratelimit-remaining-tokens")), (200, Some("400")));
    assert_eq!(complete("large").await.status, 429);
    assert_eq!(complete("small").await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn counts_costs_and_a_refusal_stand_in_the_body_where_the_spec_puts_them() {
    let wire = serve("shopify", "graphql", 1200);
    let query = || wire.send("POST /admin/api/graphql.json", json!({ "query": "{ shop }" }));
    let cost = &query().await.body["extensions"]["cost"];
    assert_eq!(cost["actualQueryCost"], 500);
    assert_eq!(cost["throttleStatus"]["currentlyAvailable"], 700);

    let refused = query().await;
    assert_eq!((refused.status, refused.text("/errors/0/extensions/code")), (200, "THROTTLED"));
}
