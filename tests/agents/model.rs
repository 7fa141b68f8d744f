//! A scripted model. It makes the given tool calls one after another, and then answers.

use serde_json::{Value, json};

use crate::support::server::{Message, Server, response};

pub const ANSWER: &str = "That is all.";
/// The prompt for a subagent that is started by the first call, and makes the others.
pub const SUBTASK: &str = "Take over the remaining steps.";

/// One call of a tool: its name and its input.
pub type Call = (&'static str, Value);

pub fn start(calls: Vec<Call>) -> Server {
    Server::start(move |request, serial| {
        let path = request.target().split('?').next().unwrap();
        let dialect = match path.rsplit('/').next().unwrap() {
            "messages" => anthropic,
            "responses" => openai,
            method if method.ends_with(":streamGenerateContent") => {
                let chunk = google(next_call(&calls, request));
                return response(200, "content-type: text/event-stream\r\n", &format!("data: {chunk}\n\n"));
            }
            method if method.ends_with(":generateContent") => return response(200, "", &google(None).to_string()),
            _ => return response(404, "", ""),
        };
        let stream = dialect(next_call(&calls, request), serial).into_iter();
        let stream: String =
            stream.map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect();
        response(200, "content-type: text/event-stream\r\n", &stream)
    })
}

/// The first call that the conversation does not hold yet. A request that offers no tools is a side job, such as a title.
fn next_call<'a>(calls: &'a [Call], request: &Message) -> Option<(usize, &'a Call)> {
    let text = String::from_utf8_lossy(&request.body);
    let offers_tools = text.contains(r#""tools":[{"#);
    let is_subagent = text.contains(SUBTASK) && !text.contains(crate::driver::PROMPT);
    calls
        .iter()
        .enumerate()
        .skip(is_subagent.into())
        .find(|(index, _)| offers_tools && !text.contains(&call_id(*index)))
}

fn call_id(index: usize) -> String {
    format!("scripted_{index:03}")
}

fn anthropic(call: Option<(usize, &Call)>, serial: usize) -> Vec<Value> {
    let (block, delta, stop) = match call {
        Some((index, (name, input))) => (
            json!({ "type": "tool_use", "id": call_id(index), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": ANSWER }), "end_turn"),
    };
    let usage = json!({ "input_tokens": 50, "output_tokens": 5 });
    let message = json!({
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn google(call: Option<(usize, &Call)>) -> Value {
    let part = match call {
        Some((index, (name, input))) => {
            json!({ "functionCall": { "id": call_id(index), "name": name, "args": input } })
        }
        None => json!({ "text": ANSWER }),
    };
    json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 50, "candidatesTokenCount": 5, "totalTokenCount": 55 },
    })
}

fn openai(call: Option<(usize, &Call)>, serial: usize) -> Vec<Value> {
    let mut item = match call {
        Some((index, (name, input))) if input.is_string() => {
            json!({ "type": "custom_tool_call", "call_id": call_id(index), "name": name, "input": input })
        }
        Some((index, (name, input))) => {
            json!({ "type": "function_call", "call_id": call_id(index), "name": name, "arguments": input.to_string() })
        }
        None => {
            json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": ANSWER }] })
        }
    };
    item["id"] = format!("item_{serial}").into();
    let usage = json!({ "input_tokens": 50, "output_tokens": 5, "total_tokens": 55 });
    let whole = json!({ "id": format!("response_{serial}"), "usage": usage });
    vec![
        json!({ "type": "response.created", "response": whole }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": whole }),
    ]
}
