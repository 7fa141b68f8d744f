//! How many events the API stores in a second, and how listing sessions grows with the store.

mod inputs;
#[path = "../support/mod.rs"]
mod support;
mod timing;

use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::json;
use support::World;
use support::api::Api;
use support::server::Message;

const CLIENTS: usize = 32;
const ROUNDS: usize = 3;
const ROUND: Duration = Duration::from_secs(2);

fn exchange(socket: &mut BufReader<TcpStream>, request: &str, status: u16) -> Message {
    socket.get_mut().write_all(request.as_bytes()).unwrap();
    Message::read(socket).unwrap().has_status(status)
}

/// Has each client send one request after another for a round. Gives how many were answered, and how many a second.
fn load(api: &Api, status: u16, request: impl Fn(usize, usize) -> String + Sync) -> (usize, f64) {
    let (began, request) = (Instant::now(), &request);
    let client = |client| {
        let mut socket = api.connect();
        let serials = (0..).take_while(|_| began.elapsed() < ROUND);
        serials.inspect(|serial| drop(exchange(&mut socket, &request(client, *serial), status))).count()
    };
    let answered: usize = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|number| scope.spawn(move || client(number))).collect();
        clients.into_iter().map(|client| client.join().unwrap()).sum()
    });
    (answered, answered as f64 / began.elapsed().as_secs_f64())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn storing() {
    let world = World::new();
    let api = world.api();
    // Compiling the built-ins is over once one has answered.
    world.shell("claude", "ls").goes_on();
    let body = |client: usize| {
        let fixture = ["PreToolUse", "PostToolUse", "PostToolUse.Edit", "Stop"][client % 4];
        world.payload("claude", fixture, json!({ "session_id": format!("load-{client}") })).to_string()
    };
    let bodies: Vec<_> = (0..CLIENTS).map(body).collect();
    let (mut stored, mut empty, mut acknowledged) = (Vec::new(), Vec::new(), 0);
    for round in 0..ROUNDS {
        let (count, rate) = load(&api, 202, |client, serial| {
            let (head, body) = (api.credentials(), &bodies[client]);
            format!(
                "POST /api/hooks/event HTTP/1.1\r\n{head}x-delivery-id: {round}-{serial}\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            )
        });
        acknowledged += count;
        stored.push(rate);
        empty.push(load(&api, 404, |_, _| format!("GET /api/nothing HTTP/1.1\r\n{}\r\n", api.credentials())).1);
    }
    world.kill_daemon();
    let store = rusqlite::Connection::open(world.home.join("store.db")).unwrap();
    let count = "SELECT count(*) FROM timeline JOIN events USING (serial) WHERE source = 'api'";
    assert_eq!(store.query_row(count, [], |row| row.get(0)), Ok(acknowledged as i64), "some were lost");
    let (stored, empty) = (median(stored), median(empty));
    println!(
        "{CLIENTS} clients: {stored:.0} stored events a second, {:.2}x an empty route's {empty:.0}",
        stored / empty
    );
    println!("all {acknowledged} that were acknowledged are in the store after kill -9");
}

fn listing() {
    let worlds = [1000, 1_000_000].map(|events| {
        let world = World::new();
        inputs::fill_events(&world, events);
        world
    });
    let apis = worlds.each_ref().map(World::api);
    let (mut sockets, mut times) = (apis.each_ref().map(Api::connect), [Vec::new(), Vec::new()]);
    for which in (0..600).map(|round| round % 2) {
        let request = format!("GET /api/sessions HTTP/1.1\r\n{}\r\n", apis[which].credentials());
        let began = Instant::now();
        let page = exchange(&mut sockets[which], &request, 200);
        times[which].push(began.elapsed().as_secs_f64());
        assert_eq!(page.json().as_array().unwrap().len(), 100);
    }
    let [small, large] = times.map(median);
    println!(
        "listing 100 sessions with a million events: {:.2}x the {:.2} ms with a thousand",
        large / small,
        small * 1e3
    );
}

fn main() {
    storing();
    listing();
}
