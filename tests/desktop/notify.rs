//! The `notify` action, against a notification service on the bus.

use std::collections::HashMap;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use serde_json::json;
use zbus::wire::OwnedVariant;

use crate::bus::Bus;
use crate::support::{AGENTS, World, run};

/// Passes on each banner's title, body and sound.
struct Notifications(Sender<[String; 3]>);

#[zbus::interface(name = "org.freedesktop.Notifications")]
impl Notifications {
    #[expect(clippy::too_many_arguments, reason = "the specification has these")]
    fn notify(
        &self,
        _application: String,
        _replaces: u32,
        _icon: String,
        title: String,
        body: String,
        _actions: Vec<String>,
        mut hints: HashMap<String, OwnedVariant>,
        _timeout: i32,
    ) -> u32 {
        self.0.send([title, body, hints.remove("sound-name").unwrap().try_into().unwrap()]).unwrap();
        1
    }
}

#[test]
fn a_banner_and_its_sound_reach_the_desktop_as_text() {
    let world = World::with_hooks(json!([
        { "event": "turn.end", "do": "notify", "with": { "message": "{agent} said {text}" } },
        { "event": "tool.before", "do": "notify", "with": { "message": "{command}", "sound": "error" } },
    ]));
    let (bus, (sender, banners)) = (Bus::start(&world), channel());
    let service = zbus::connection::Builder::address(bus.address.as_str()).name("org.freedesktop.Notifications");
    let _service =
        zbus::block_on(service.serve_at("/org/freedesktop/Notifications", Notifications(sender)).build()).unwrap();
    run(world.barbless_command(&["daemon", "start"]).env("DBUS_SESSION_BUS_ADDRESS", &bus.address), "").ok();

    let next = || banners.recv_timeout(Duration::from_secs(60)).unwrap();
    for agent in AGENTS {
        let title = format!("{agent} in project");
        world.send(agent, "Stop", json!({ "last_assistant_message": "<b>done</b>" })).ok();
        assert_eq!(next(), [&title, &format!("{agent} said &lt;b&gt;done&lt;/b&gt;"), "complete"]);
        world.shell(agent, "make").goes_on();
        assert_eq!(next(), [&title, "make", "dialog-error"]);
    }

    world.barbless_as_agent(&["hooks", "add", "{prompt}", "--event", "prompt", "--do", "refuse"]).ok();
    let [_, body, _] = next();
    assert!(body.starts_with("An agent proposes to add `{prompt}` to your hooks."), "{body}");
}
