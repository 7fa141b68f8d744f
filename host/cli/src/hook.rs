//! `barbless-hook`, the program that agents run.

fn main() -> std::process::ExitCode {
    barbless_client::run().into()
}
