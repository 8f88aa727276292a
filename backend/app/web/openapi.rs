//! The description of the JSON API, generated from its handlers and types.

use axum::Json;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::{OpenApi, ToSchema};

use super::{api, files, upload};

#[derive(OpenApi)]
#[openapi(
    info(title = "thunkscope"),
    paths(api::list_runs, upload::create_run, upload::add_files, api::report, api::export, api::compare, files::download, files::remove, api::delete_run),
    components(schemas(crate::export::Format)),
    security(("bearer" = []))
)]
struct Description;

/// The body of every failure.
#[derive(serde::Serialize, ToSchema)]
pub struct Failure {
    pub error: String,
}

pub async fn describe() -> Json<utoipa::openapi::OpenApi> {
    let mut description = Description::openapi();
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    description
        .components
        .get_or_insert_default()
        .add_security_scheme("bearer", bearer);
    Json(description)
}
