//! `barbless demo`.

use crate::support::{World, run};

#[test]
fn the_demo_shows_each_step_and_leaves_nothing() {
    let world = World::new();
    let done = run(world.barbless_command(&["demo"]).env("TMPDIR", &world.project), "").ok();
    done.says("Open a pull request instead.")
        .says("discards uncommitted work")
        .says("-> pnpm install")
        .says("no hook file and no restart")
        .says("TOKEN_MISSING")
        .says("paired by id, verified")
        .says("public key alone")
        .says("claude in shop is waiting");
    assert_eq!(std::fs::read_dir(&world.project).unwrap().count(), 0);
}
