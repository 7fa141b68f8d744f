//! Dropped-in actions, their manifests, and `barbless plugin`.

use serde_json::json;

use crate::support::guest::probe;
use crate::support::{AGENTS, World};

#[test]
fn a_dropped_in_action_needs_no_hook_file_and_is_replaced_without_a_restart() {
    let world = World::new();
    for agent in AGENTS {
        world.drop_in("mine", probe(json!({}), json!([["refuse", "first"]])));
        world.shell(agent, "make").denied("first");
        world.drop_in("mine", probe(json!({}), json!([["refuse", "second"]])));
        world.shell(agent, "make").denied("second");
    }
}
