//! The HTTP API: who may use it, what it stores, and how it pages and streams.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::api::{Api, add_events};
use crate::support::server::{Message, Server};
use crate::support::{SESSION, World, eventually};

fn event(name: &str, session: &str) -> Value {
    json!({ "hook_event_name": name, "session_id": session })
}

fn id(delivery: impl std::fmt::Display) -> String {
    format!("x-delivery-id: {delivery}\r\n")
}

/// Every item of a paged route, and how many pages that took.
fn all_pages(api: &Api, first: &str, field: &str) -> (Vec<Value>, usize) {
    let (mut items, mut pages, mut next) = (Vec::new(), 0, Some(first.to_owned()));
    while let Some(path) = next {
        let page = api.get(&path).has_status(200);
        items.extend(page.json().as_array().unwrap().iter().map(|item| item[field].clone()));
        next = page.headers.get("link").map(|link| link[1..link.find('>').unwrap()].to_owned());
        pages += 1;
    }
    (items, pages)
}

#[test]
fn every_documented_route_needs_the_token_and_the_daemons_own_site() {
    let world = World::new();
    let api = world.api();
    let document = api.json("/api/openapi.json");
    let mut lines = vec!["GET /api/no-such-route".to_owned(), "DELETE /api/sessions".to_owned()];
    for (path, methods) in document["paths"].as_object().unwrap() {
        let path = path.replace("{id}", "s");
        lines.extend(methods.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())));
    }
    assert!(lines.contains(&"GET /api/stream".into()) && lines.contains(&"POST /api/hooks/event".into()));

    let (host, token, body) = (format!("host: {}\r\n", api.host), &api.token, event("Stop", "s").to_string());
    for line in &lines {
        for wrong in
            [String::new(), format!("Bearer {}", &token[1..]), format!("Bearer {token}0"), format!("Basic {token}")]
        {
            api.raw(line, &format!("{host}authorization: {wrong}\r\n"), &body).is_error(401, "Bearer");
        }
        api.raw(line, &host, &body).is_error(401, "Bearer");
        let port = api.host.split(':').nth(1).unwrap();
        for foreign in [format!("host: example.com:{port}\r\n"), "host: 127.0.0.1:1\r\n".into(), String::new()] {
            api.raw(line, &format!("{foreign}authorization: Bearer {token}\r\n"), &body).is_error(403, "Host");
        }
        for origin in ["null", "http://127.0.0.1:1", "https://example.com", &format!("http://{}.example.com", api.host)]
        {
            api.request(line, &format!("origin: {origin}\r\n"), &body).is_error(403, "Origin");
        }
    }
    assert_eq!(api.request("GET /api/sessions", &format!("origin: http://{}\r\n", api.host), "").json(), json!([]));
    let by_name = api.credentials().replace("127.0.0.1", "LOCALHOST").replace("Bearer", "bearer");
    api.raw("GET /api/sessions", &by_name, "").has_status(200);
    api.get("/api/no-such-route").is_error(404, "no such route");
    api.request("DELETE /api/sessions", "", "").is_error(405, "method");
}

#[test]
fn the_openapi_document_defines_all_that_it_refers_to_and_all_that_is_answered() {
    let world = World::new();
    let api = world.api();
    let document = api.json("/api/openapi.json");
    let text = document.to_string();
    for reference in text.split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
    api.deliver("", &event("Stop", "s"));
    for (path, schema) in [("sessions", "Session"), ("sessions/s/events", "Entry"), ("days", "Day")] {
        let keys =
            |object: &Value| object.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>();
        let documented = &document["components"]["schemas"][schema]["properties"];
        assert_eq!(keys(&api.json(&format!("/api/{path}"))[0]), keys(documented));
    }
}

#[test]
fn a_redelivery_is_not_stored_and_a_second_firing_is() {
    let world = World::new();
    let api = world.api();
    let first =
        json!({ "session_id": "s", "hook_event_name": "Made up", "more": { "a": 1, "b": [{ "c": 2, "d": 3 }] } });
    let shuffled =
        json!({ "more": { "b": [{ "d": 3, "c": 2 }], "a": 1 }, "hook_event_name": "Made up", "session_id": "s" });
    assert!(api.deliver(&id("one"), &first));
    assert!(!api.deliver(&id("one"), &shuffled));
    assert!(api.deliver(&id("two"), &first));
    assert!(api.deliver(&id("one"), &event("Other", "s")));

    assert!(api.deliver("", &first));
    for absent in [String::new(), id(""), id("three") + &id("four")] {
        assert!(!api.deliver(&absent, &first), "{absent}");
    }
    assert_eq!(api.timeline("s", "event"), json!(["Made up", "Made up", "Other", "Made up"]));

    world.kill_daemon();
    assert!(!world.api().deliver(&id("one"), &first));
}

#[test]
fn racing_redeliveries_store_one_event() {
    let world = World::new();
    let api = world.api();
    let stored = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..16).map(|_| scope.spawn(|| api.deliver(&id("same"), &event("Stop", "s")))).collect();
        racers.into_iter().map(|racer| usize::from(racer.join().unwrap())).sum::<usize>()
    });
    assert_eq!((stored, api.json("/api/sessions/s")["events"].clone()), (1, json!(1)));
}

#[test]
fn redaction_comes_before_the_key() {
    let world = World::new();
    let api = world.api();
    assert!(api.deliver("", &json!({ "event": "x", "password": "first-value", "api_key": "second-value" })));
    assert!(!api.deliver("", &json!({ "api_key": "third-value", "password": "fourth-value", "event": "x" })));
}

#[test]
fn bad_requests_name_the_cause_and_never_the_value() {
    let world = World::new();
    let api = world.api();
    let line = "POST /api/hooks/event";
    assert!(api.deliver(&id("é".repeat(200)), &event("Stop", "s")));
    let refused = api.request(line, &id("canary".repeat(34)), "{}").is_error(400, "X-Delivery-Id");
    assert!(!String::from_utf8_lossy(&refused.raw).contains("canary"));
    for body in ["", "[]", "\"canary\"", "{\"canary\":", &format!("{{\"a\":{}", "[".repeat(10_000))] {
        assert!(!api.request(line, "", body).is_error(400, "the body").json().to_string().contains("canary"));
    }
    let mut socket = api.connect();
    write!(socket.get_mut(), "{line} HTTP/1.1\r\n{}content-length: 17000000\r\n\r\n", api.credentials()).unwrap();
    Message::read(&mut socket).unwrap().is_error(413, "16 MiB");
    for query in ["limit=0", "limit=1001", "limit=many", "after=nonsense", "limt=5"] {
        api.get(&format!("/api/sessions?{query}")).has_status(400);
    }
    api.request("GET /api/stream", "last-event-id: soon\r\n", "").is_error(400, "Last-Event-ID");
    api.request(line, "", "\u{feff}{\"session\":\"s\",\"text\":\"\\ud83d\"}\r\n").has_status(202);
    assert_eq!(api.timeline("s", "event"), json!(["turn.end", "unknown"]));
}

#[test]
fn an_event_runs_nothing_and_leaves_no_text() {
    let hooks = Server::accepting();
    let world =
        World::with_hooks(json!([{ "event": "tool.before", "do": "webhook", "with": { "url": hooks.url("/") } }]));
    let api = world.api();
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    let fields = json!({
        "cwd": "/srv/canary-folder", "prompt": "canary-prompt", "tool_input": { "command": format!("curl {}", hooks.url("/canary")) },
        "agent_id": secret, "tool_name": "/usr/bin/canary"
    });
    assert!(api.deliver(&id("canary-delivery"), &world.payload("claude", "PreToolUse", fields)));
    assert!(api.deliver("", &event(&"canary ".repeat(20_000), SESSION)));

    let events = api.json(&format!("/api/sessions/{SESSION}/events"));
    assert_eq!((&events[0]["event"], &events[0]["source"]), (&json!("tool.before"), &json!("api")));
    assert!(events[0]["decision"].is_null() && events[0]["received_at"].is_string());
    assert!(!events.to_string().contains("canary") && !events.to_string().contains(&secret));
    assert!(world.files_holding("canary").is_empty() && world.files_holding(&secret).is_empty());
    assert!(hooks.requests().is_empty());
    assert_eq!(world.barbless(&["hooks", "log", "--json"]).ok().json(), json!([]));
}

#[test]
fn lists_are_paged_without_gaps_or_repeats() {
    let world = World::new();
    let api = world.api();
    let names: Vec<_> = (0..7).map(|number| format!("a session/{number}&")).collect();
    names.iter().for_each(|name| assert!(api.deliver("", &event("Stop", name))));
    let (listed, pages) = all_pages(&api, "/api/sessions?limit=3", "id");
    assert_eq!((json!(listed), pages), (names.iter().rev().cloned().collect(), 3));

    (0..5).for_each(|number| assert!(api.deliver(&id(number), &event("Stop", &names[0]))));
    let path = "/api/sessions/a%20session%2F0%26/events?limit=2";
    assert_eq!(json!(all_pages(&api, path, "id")), json!([[1, 8, 9, 10, 11, 12], 3]));
    assert_eq!(json!(all_pages(&api, &format!("{path}&order=newest"), "id")), json!([[12, 11, 10, 9, 8, 1], 3]));
}

#[test]
fn old_events_are_pruned_but_their_session_and_receipts_stay() {
    let world = World::new();
    world.send("claude", "UserPromptSubmit", json!({})).ok();
    world.send("claude", "Stop", json!({})).ok();
    assert_eq!(world.api().timeline(SESSION, "event"), json!(["prompt", "turn.end"]));
    world.kill_daemon();
    let store = rusqlite::Connection::open(world.home.join("store.db")).unwrap();
    let age = "UPDATE events SET received = received - 31 * 86400000000";
    assert!(store.execute(age, []).unwrap_err().to_string().contains("cannot be changed"));
    store.execute_batch(&format!("DROP TRIGGER events_are_append_only; {age}")).unwrap();

    let api = world.api();
    eventually("the events are pruned", || api.timeline(SESSION, "id") == json!([]));
    api.get("/api/sessions/another/events").is_error(404, "no session");
    api.get("/api/sessions/another").is_error(404, "no session");
    api.get("/api/sessions/%ff").is_error(404, "no session");
    assert_eq!(world.receipts().len(), 1);
    api.deliver("", &event("Stop", SESSION));
    assert_eq!(api.timeline(SESSION, "id"), json!([3]));
}

#[test]
fn the_stream_is_live_and_resumes() {
    let world = World::new();
    let api = world.api();
    api.deliver("", &event("UserPromptSubmit", "s"));
    let mut live = api.stream("");
    assert_eq!(live.next().unwrap().data["state"], "working");
    world.send("codex", "Stop", json!({ "session_id": "s" })).ok();
    let (stored, changed) = (live.next().unwrap(), live.next().unwrap());
    assert_eq!((stored.id, &*stored.event, &stored.data["event"]), (Some(2), "event", &json!("turn.end")));
    assert_eq!((changed.id, &*changed.event, &changed.data["state"]), (None, "session", &json!("waiting")));

    api.deliver("", &json!({ "event": "no session" }));
    let ids =
        |after: i64, count| api.stream(&format!("last-event-id: {after}\r\n")).filter_map(|frame| frame.id).take(count);
    assert_eq!(ids(0, 3).collect::<Vec<_>>(), [1, 2, 3]);
    assert_eq!(ids(2, 1).collect::<Vec<_>>(), [3]);
    world.barbless(&["daemon", "stop", "--yes"]).ok();
    assert!(live.all(|frame| frame.id == Some(3)));
}

#[test]
fn a_reader_that_does_not_read_delays_no_hook_and_misses_nothing() {
    const EVENTS: i64 = 30_000;
    let world = World::new();
    let api = world.api();
    // Far more than the sockets' buffers hold.
    add_events(&world, EVENTS);
    let stalled = api.stream("last-event-id: 0\r\n");
    for _ in 0..5 {
        world.shell("claude", "ls").goes_on();
    }
    assert_eq!(api.timeline(SESSION, "id").as_array().unwrap().len(), 5);
    assert!(stalled.filter_map(|frame| frame.id).take(EVENTS as usize + 5).eq(1..=EVENTS + 5));
}

#[test]
fn a_clients_events_are_stored_with_their_decisions_and_counted() {
    let refuse =
        json!({ "event": "tool.before", "when": { "runs": ["make"] }, "do": "refuse", "with": { "reason": "No." } });
    let world = World::with_hooks(json!([refuse]));
    world.shell("claude", "make canary").denied("No.");
    world.shell("claude", "ls").goes_on();
    // They are written with no further request, so a crash does not lose them.
    let store = rusqlite::Connection::open(world.home.join("store.db")).unwrap();
    eventually("both are written", || store.query_row("SELECT count(*) FROM events", [], |row| row.get(0)) == Ok(2));
    world.kill_daemon();

    let api = world.api();
    assert_eq!(api.timeline(SESSION, "decision"), json!(["refuse", "approve"]));
    assert_eq!(api.timeline(SESSION, "tool"), json!(["Bash", "Bash"]));
    let total = |field: &str| {
        api.json("/api/days").as_array().unwrap().iter().map(|day| day[field].as_i64().unwrap()).sum::<i64>()
    };
    assert_eq!(["events", "tool_calls", "approved", "asked", "refused"].map(total), [2, 2, 1, 0, 1]);
    assert!(total("hook_microseconds") > 0 && world.files_holding("canary").is_empty());
}
