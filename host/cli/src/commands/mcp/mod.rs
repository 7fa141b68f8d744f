//! `barbless mcp`: the Model Context Protocol on standard input and output. Whoever connects counts as an agent.

mod arguments;
mod catalogue;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use barbless_channel::Home;
use barbless_daemon::desk::{Caller, Desk};
use barbless_pipeline::{Pipeline, Target};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

use crate::context::{Context, folder};
use crate::owner;

struct Server {
    pipeline: Arc<Pipeline>,
    home: Home,
    folder: PathBuf,
}

pub fn run(context: &Context) -> Result<()> {
    let (home, folder) = (context.created_home()?.clone(), folder(None)?);
    context.with_pipeline(async |pipeline| {
        Server { pipeline, home, folder }.serve(rmcp::transport::stdio()).await?.waiting().await?;
        Ok(())
    })
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("barbless", env!("CARGO_PKG_VERSION")))
            .with_instructions(catalogue::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = catalogue::tools(&self.pipeline.actions(&Target::Owner).await).into_iter().map(|tool| {
            // A proposal destroys nothing, and the same one twice is one.
            let hints =
                ToolAnnotations::new().read_only(tool.reads_only).destructive(false).idempotent(true).open_world(false);
            Tool::new(tool.name, tool.description, tool.schema).with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // Codex names its session in each call, and Claude Code in the server's environment.
        let meta = json!(context.meta);
        let named = meta.pointer("/x-codex-turn-metadata/session_id").or(meta.get("threadId"));
        let session = named.and_then(|id| id.as_str()).map(str::to_owned).or_else(owner::agent_session);
        let (pipeline, remote) = (self.pipeline.clone(), Some(self.home.clone()));
        let desk = Desk { pipeline, remote, caller: Caller::Agent(session), folder: self.folder.clone() };

        let answer = tools::call(&desk, &request.name, request.arguments.unwrap_or_default()).await;
        let text = |text: &str| vec![ContentBlock::text(tools::without_url_paths(text))];
        match answer {
            Some(Ok(value)) => Ok(CallToolResult::success(text(&value.to_string())).into()),
            Some(Err(error)) => Ok(CallToolResult::error(text(&format!("{error:#}"))).into()),
            None => Err(ErrorData::invalid_params(format!("there is no tool {}", request.name), None)),
        }
    }
}
