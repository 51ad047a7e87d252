//! The `paramcheck` command.

fn main() -> std::process::ExitCode {
    paramcheck::cli::main()
}
