//! The dashboard: static files that anyone may fetch, and the JSON that they read with the user token.
//! The token travels in a header and never in a cookie, so no other site can make a browser use it.

mod actions;
mod views;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::{
    AUTHORIZATION, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use factory_common::wire::MESSAGE_LIMIT;
use include_dir::{Dir, include_dir};
use serde::Serialize;
use tonic::{Code, Status};

use crate::Services;
use crate::api::Guard;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/dashboard");

/// With Trusted Types and no policy, the browser itself refuses to turn any string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

pub fn routes(services: Arc<Services>, guard: Guard) -> Router {
    let data = Router::new()
        .route("/runs", get(views::overview).post(actions::submit))
        .route("/runs/{id}/from/{entry}", get(views::run))
        .route("/runs/{id}/tasks/{*name}", get(views::task))
        .route("/runs/{id}/spending", get(views::spending))
        .route("/runs/{id}/cancel", post(actions::cancel))
        .route("/runs/{id}/resume", post(actions::resume))
        .route("/runs/{id}/app", get(actions::download_app))
        .route("/runs/{id}/export", get(actions::download_export))
        .layer(axum::extract::DefaultBodyLimit::max(MESSAGE_LIMIT))
        .route_layer(from_fn_with_state(guard, require_token))
        .with_state(services);
    let secure = async |response: Response| {
        let headers = [
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (REFERRER_POLICY, "no-referrer"),
            (CACHE_CONTROL, "no-store"),
        ];
        (headers, response)
    };
    Router::new()
        .route("/", get(|| file(Path("index.html".to_owned()))))
        .route("/dashboard/{*path}", get(file))
        .nest("/api", data)
        .route_layer(map_response(secure))
}

async fn file(Path(path): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let media_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => return Err(StatusCode::NOT_FOUND),
    };
    Ok(([(CONTENT_TYPE, media_type)], FILES.get_file(path).ok_or(StatusCode::NOT_FOUND)?.contents()))
}

async fn require_token(State(guard): State<Guard>, request: Request, next: Next) -> Result<Response, Refusal> {
    guard.admit(request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()))?;
    Ok(next.run(request).await)
}

/// What the gRPC service would have said, as plain text.
struct Refusal(Status);

impl<E: Into<Status>> From<E> for Refusal {
    fn from(cause: E) -> Self {
        Self(cause.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.code() {
            Code::Unauthenticated | Code::PermissionDenied => StatusCode::UNAUTHORIZED,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::InvalidArgument => StatusCode::BAD_REQUEST,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, self.0.message().to_owned()).into_response()
    }
}

type Answer = Result<Response, Refusal>;

fn json(value: &impl Serialize) -> Answer {
    let text = serde_json::to_vec(value).map_err(crate::api::unavailable)?;
    Ok(([(CONTENT_TYPE, "application/json")], text).into_response())
}
