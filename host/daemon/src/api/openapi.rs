//! Adds a route and its description in one step, so that the OpenAPI document cannot leave one out.

use std::sync::Arc;

use axum::handler::Handler;
use axum::{Json, Router, routing};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::Error;
use crate::Gateway;

const DOCUMENT: &str = "/api/openapi.json";

pub(super) struct Api {
    router: Router<Arc<Gateway>>,
    paths: Value,
    schemas: SchemaGenerator,
}

/// The description of one route.
pub(super) struct Operation<'a> {
    json: &'a mut Value,
    schemas: &'a mut SchemaGenerator,
}

impl Default for Api {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
        Self { router: Router::new(), paths: json!({}), schemas: settings.into_generator() }
    }
}

impl Api {
    pub(super) fn get<T: 'static>(&mut self, path: &str, handler: impl Handler<T, Arc<Gateway>>) -> Operation<'_> {
        self.router = std::mem::take(&mut self.router).route(path, routing::get(handler));
        self.describe("get", path)
    }

    pub(super) fn post<T: 'static>(&mut self, path: &str, handler: impl Handler<T, Arc<Gateway>>) -> Operation<'_> {
        self.router = std::mem::take(&mut self.router).route(path, routing::post(handler));
        self.describe("post", path)
    }

    fn describe(&mut self, method: &str, path: &str) -> Operation<'_> {
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let in_path = |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } });
        let json = &mut self.paths[path][method];
        *json = json!({ "parameters": names.map(in_path).collect::<Value>() });
        Operation { json, schemas: &mut self.schemas }
            .fails(401, "The token is missing or wrong.")
            .fails(403, "The Host or the Origin is foreign.")
    }

    /// The routes, with one more that serves their description.
    pub(super) fn finish(mut self) -> Router<Arc<Gateway>> {
        self.describe("get", DOCUMENT).about("This document.").answers::<Value>(200, "OpenAPI 3.1.");
        let document = json!({
            "openapi": "3.1.0",
            "info": { "title": "barbless", "version": env!("CARGO_PKG_VERSION") },
            "security": [{ "token": [] }],
            "paths": self.paths,
            "components": {
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
                "schemas": self.schemas.take_definitions(true),
            },
        });
        let document = Arc::new(document);
        self.router.route(DOCUMENT, routing::get(async move || Json(Value::clone(&document))))
    }
}

impl Operation<'_> {
    pub(super) fn about(self, summary: &str) -> Self {
        self.json["summary"] = summary.into();
        self
    }

    fn parameter(self, parameter: Value) -> Self {
        self.json["parameters"].as_array_mut().expect("it begins as a list").push(parameter);
        self
    }

    pub(super) fn header(self, name: &str, about: &str) -> Self {
        self.parameter(json!({ "name": name, "in": "header", "description": about, "schema": { "type": "string" } }))
    }

    /// Its query takes the fields of `T`, which are all optional.
    pub(super) fn query<T: JsonSchema>(self) -> Self {
        let schema = T::json_schema(self.schemas).to_value();
        let fields = schema["properties"].as_object().into_iter().flatten();
        let described = fields.fold(self, |operation, (name, schema)| {
            operation.parameter(
                json!({ "name": name, "in": "query", "description": schema["description"], "schema": schema }),
            )
        });
        described.fails(400, "The request cannot be read.")
    }

    pub(super) fn body<T: JsonSchema>(self) -> Self {
        let schema = self.schemas.subschema_for::<T>();
        self.json["requestBody"] = json!({ "required": true, "content": { "application/json": { "schema": schema } } });
        self.fails(400, "The request cannot be read.").fails(413, "The body is over 16 MiB.")
    }

    pub(super) fn answers<T: JsonSchema>(self, status: u16, about: &str) -> Self {
        self.answers_as::<T>("application/json", status, about)
    }

    pub(super) fn answers_as<T: JsonSchema>(self, media: &str, status: u16, about: &str) -> Self {
        let content = json!({ media: { "schema": self.schemas.subschema_for::<T>() } });
        self.json["responses"][status.to_string()] = json!({ "description": about, "content": content });
        self
    }

    /// It answers with a page of `T`.
    pub(super) fn pages<T: JsonSchema>(self, about: &str) -> Self {
        let operation = self.answers::<Vec<T>>(200, about);
        operation.json["responses"]["200"]["headers"]["Link"] = json!({ "description": "The next page, as `rel=\"next\"`, if there is one.", "schema": { "type": "string" } });
        operation
    }

    pub(super) fn fails(self, status: u16, about: &str) -> Self {
        self.answers::<Error>(status, about)
    }
}
