//! The `thunkscope` command and its dashboard.

mod cli;
mod demo;
mod export;
mod intake;
mod library;
mod params;
mod render;
mod secret;
mod signals;
mod store;
mod view;
mod web;

fn main() -> std::process::ExitCode {
    cli::run()
}
