//! The export to an OpenTelemetry collector.

use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::api::add_events;
use crate::support::server::{Server, response};
use crate::support::{SESSION, World, eventually, run, write};

fn records(collector: &Server) -> Vec<Value> {
    let of = |body: Value| body["resourceLogs"][0]["scopeLogs"][0]["logRecords"].as_array().unwrap().clone();
    collector.requests().iter().flat_map(|request| of(request.json())).collect()
}

fn attribute(record: &Value, key: &str) -> String {
    let found = record["attributes"].as_array().unwrap().iter().find(|attribute| attribute["key"] == key).unwrap();
    found["value"].as_object().unwrap().values().next().unwrap().as_str().unwrap().to_owned()
}

fn status(world: &World) -> Value {
    world.barbless(&["otlp", "status", "--json"]).ok().json()
}

fn emit(world: &World, name: &str) {
    world.barbless(&["emit", name]).ok();
}

#[test]
fn only_new_events_are_exported_while_it_is_on_and_without_text() {
    let collector = Server::accepting();
    let world = World::with_hooks(json!([{ "event": "tool.before", "do": "refuse", "with": { "reason": "canary" } }]));
    run(world.barbless_command(&["daemon", "start"]).env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url("")), "").ok();
    world.shell("claude", "before").denied("canary");
    assert_eq!(status(&world), json!({ "on": false }));
    run(&mut world.barbless_command(&["secrets", "set", "otel", "-y"]), "Bearer collector-key").ok();
    world.barbless(&["otlp", "on", "-y", &collector.url("/base/"), "--header", "Authorization=otel"]).ok();
    world.shell("claude", "echo canary").denied("canary");

    let request = collector.wait_for(1).remove(0);
    assert_eq!((request.target(), &*request.headers["authorization"]), ("/base/v1/logs", "Bearer collector-key"));
    let body = String::from_utf8_lossy(&request.body);
    assert!(!body.contains("canary") && !body.contains("project"), "{body}");
    let keys = ["barbless.event.id", "session.id", "barbless.tool", "barbless.decision"];
    assert_eq!(keys.map(|key| attribute(&records(&collector)[0], key)), ["2", SESSION, "Bash", "refuse"]);
    eventually("it is counted", || status(&world)["sent"] == 1);

    world.barbless(&["otlp", "off"]).ok();
    emit(&world, "while-off");
    world.barbless(&["otlp", "on", "-y", &collector.url("/v1/logs")]).ok();
    emit(&world, "again");
    assert_eq!(collector.wait_for(2)[1].target(), "/v1/logs");
    assert_eq!(
        records(&collector).iter().map(|record| record["eventName"].clone()).collect::<Value>(),
        json!(["barbless.tool.before", "barbless.again"])
    );
}

#[test]
fn a_passing_failure_is_retried_across_a_restart_and_a_lasting_one_is_counted() {
    let answer = Arc::new(AtomicU16::new(503));
    let shared = answer.clone();
    let collector = Server::start(move |_, _| response(shared.load(Ordering::SeqCst), "retry-after: 2\r\n", ""));
    let world = World::new();
    world.barbless(&["otlp", "on", "-y", &collector.url("")]).ok();
    emit(&world, "first");
    let tries = collector.wait_for(2);
    assert!(tries[0].body == tries[1].body && (tries[1].time - tries[0].time).as_secs() >= 2);
    world.barbless(&["otlp", "status"]).says("0 sent, 1 waiting").says("503");

    world.kill_daemon();
    answer.store(200, Ordering::SeqCst);
    world.start();
    eventually("it is sent", || status(&world)["sent"] == 1);
    answer.store(400, Ordering::SeqCst);
    emit(&world, "second");
    eventually("it is dropped", || status(&world)["dropped"] == 1);
    world.barbless(&["otlp", "status"]).says("0 waiting").says("400");
}

#[test]
fn a_collector_that_hangs_delays_no_hook_and_the_queue_is_bounded() {
    let gate = Arc::new(Mutex::new(()));
    let (shared, closed) = (gate.clone(), gate.lock().unwrap());
    let collector = Server::start(move |_, _| (drop(shared.lock()), response(200, "", "{}")).1);
    let world = World::new();
    world.barbless(&["otlp", "on", "-y", &collector.url("")]).ok();
    emit(&world, "first");
    collector.wait_for(1);
    world.shell("claude", "ls").goes_on();
    world.api().json("/api/sessions");
    add_events(&world, 12_000);
    drop(closed);
    emit(&world, "last");
    eventually("all is dealt with", || status(&world)["waiting"] == 0);
    let [sent, dropped] = ["sent", "dropped"].map(|count| status(&world)[count].as_u64().unwrap());
    assert!(sent + dropped == 12_003 && (10_001..=10_002).contains(&sent), "{sent} {dropped}");
}

#[test]
fn only_the_owner_names_a_collector_and_bad_ones_are_refused() {
    let world = World::new();
    world.barbless_as_agent(&["otlp", "on", "-y", "http://localhost:4318"]).fails_with("is for the owner");
    for (arguments, cause) in [
        (&["localhost:4318"][..], "such as http://"),
        (&["https://me:canary@collector.invalid"], "holds a credential"),
        (&["http://collector.invalid", "--header", "a=b"], "use https"),
        (&["https://collector.invalid", "--header", "a b=c"], "not a header's name"),
        (&["https://collector.invalid", "--header", "a=canary"], "secrets list"),
    ] {
        world.barbless(&[&["otlp", "on", "-y"], arguments].concat()).fails_with(cause).never_says("canary");
    }
    assert_eq!(status(&world), json!({ "on": false }));
    write(&world.home.join("otlp.sealed"), r#"{"url":"http://collector.invalid","headers":[],"since":0}"#);
    world.barbless(&["otlp", "status"]).fails_with("was changed");
}
