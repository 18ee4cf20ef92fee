//! The token service of a spec with an OAuth 2 credential. Any client and any refresh token pass.

use axum::extract::Query;
use axum::response::Response;
use http::{Method, StatusCode, Uri};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::call::Call;
use crate::reply;

#[derive(Deserialize)]
struct Form {
    grant_type: Grant,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Grant {
    ClientCredentials,
    RefreshToken,
}

/// `None` unless the call asks for a token.
pub(crate) fn answer(call: &Call) -> Option<Response> {
    let request = &call.request;
    if request.method != Method::POST || !call.routes.issues_tokens_at(request.uri.path()) {
        return None;
    }
    // A form is written as a query is.
    let uri = Uri::try_from([b"/?", &request.body[..]].concat()).ok();
    let Some(Query(Form { grant_type })) = uri.and_then(|uri| Query::try_from_uri(&uri).ok())
    else {
        let refusal = json!({ "error": "unsupported_grant_type" });
        return Some(reply::json(StatusCode::BAD_REQUEST, &refusal));
    };
    let fresh = || Uuid::new_v4().to_string();
    let mut issued = json!({ "access_token": fresh(), "token_type": "Bearer", "expires_in": 3600 });
    if grant_type == Grant::RefreshToken {
        issued["refresh_token"] = fresh().into();
    }
    Some(reply::json(StatusCode::OK, &issued))
}
