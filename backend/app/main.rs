//! The `thunkscope` command and its dashboard.

mod cli;
mod demo;
mod intake;
mod library;
mod render;
mod secret;
mod store;
mod web;

fn main() -> std::process::ExitCode {
    cli::run()
}
