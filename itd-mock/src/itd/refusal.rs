//! The error replies of итд.com, in the shapes that its layers give them.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde::Serialize;

use crate::reply;

/// Why a request is turned down.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{message} ({code})")]
    Coded { status: StatusCode, code: &'static str, message: &'static str },
    /// A part of the request (`body` or `query`) does not fit its schema.
    #[error("malformed {0}")]
    Schema(&'static str),
    #[error("Invalid or expired token")]
    Token,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, code: &'static str, message: &'static str) -> Self {
        Self::Coded { status, code, message }
    }

    pub(super) fn bad_request(code: &'static str, message: &'static str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }

    pub(super) fn unauthorized(code: &'static str, message: &'static str) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, code, message)
    }

    pub(super) fn invalid(message: &'static str) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "VALIDATION_ERROR", message)
    }

    pub(super) fn not_found(message: &'static str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "NOT_FOUND", message)
    }

    pub(super) fn forbidden(message: &'static str) -> Self {
        Self::new(StatusCode::FORBIDDEN, "FORBIDDEN", message)
    }

    pub(super) fn conflict(message: &'static str) -> Self {
        Self::new(StatusCode::CONFLICT, "CONFLICT", message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "validation")]
        struct Validation {
            on: &'static str,
        }

        match self {
            Self::Coded { status, code, message } => reply::coded(status, code, message),
            Self::Schema(on) => reply::json(StatusCode::UNPROCESSABLE_ENTITY, Validation { on }),
            Self::Token => reply::uncoded(StatusCode::UNAUTHORIZED, "Invalid or expired token"),
        }
    }
}

impl From<Refusal> for crate::Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.to_string())
    }
}
