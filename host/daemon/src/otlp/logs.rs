//! Events as OTLP log records, in the protocol's JSON encoding, where a 64-bit number is a string.

use barbless_store::Entry;
use serde_json::{Value, json};

const INFO: (u8, &str) = (9, "INFO");
const WARN: (u8, &str) = (13, "WARN");

fn text(key: &str, value: Option<&str>) -> Option<Value> {
    Some(json!({ "key": key, "value": { "stringValue": value? } }))
}

fn number(key: &str, value: Option<i64>) -> Option<Value> {
    Some(json!({ "key": key, "value": { "intValue": value?.to_string() } }))
}

fn record(entry: &Entry) -> Value {
    let attributes = [
        number("barbless.event.id", Some(entry.id)),
        text("barbless.event.native", Some(&entry.native_event)),
        text("barbless.source", Some(&entry.source)),
        text("barbless.agent", Some(&entry.agent)),
        text("session.id", entry.session.as_deref()),
        text("barbless.subagent", entry.subagent.as_deref()),
        text("barbless.tool", entry.tool.as_deref()),
        text("barbless.decision", entry.decision.as_deref()),
        text("barbless.state", entry.state.map(|state| state.name())),
        number("barbless.microseconds", entry.microseconds),
        number("barbless.trimmed_bytes", Some(entry.trimmed_bytes).filter(|bytes| *bytes > 0)),
    ];
    let is_trouble = entry.decision.as_deref() == Some("refuse") || entry.event == "agent.error";
    let (severity, label) = if is_trouble { WARN } else { INFO };
    json!({
        // When it happened is not known, only when it was received.
        "observedTimeUnixNano": entry.received_at.as_nanosecond().to_string(),
        "severityNumber": severity,
        "severityText": label,
        "eventName": format!("barbless.{}", entry.event),
        "body": { "stringValue": entry.event },
        "attributes": attributes.into_iter().flatten().collect::<Value>(),
    })
}

/// An `ExportLogsServiceRequest`.
pub(super) fn request(host: &str, entries: &[Entry]) -> Value {
    let resource = [("service.name", "barbless"), ("service.version", env!("CARGO_PKG_VERSION")), ("host.name", host)];
    json!({ "resourceLogs": [{
        "resource": { "attributes": resource.map(|(key, value)| text(key, Some(value))) },
        "scopeLogs": [{ "scope": { "name": "barbless" }, "logRecords": entries.iter().map(record).collect::<Value>() }],
    }] })
}

/// How many records an `ExportLogsServiceResponse` says were rejected.
pub(super) fn rejected(response: &[u8]) -> u64 {
    let response: Value = serde_json::from_slice(response).unwrap_or_default();
    let count = &response["partialSuccess"]["rejectedLogRecords"];
    count.as_u64().or_else(|| count.as_str()?.parse().ok()).unwrap_or(0)
}
