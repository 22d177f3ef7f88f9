//! The `gwt` executable.

fn main() -> std::process::ExitCode {
    gwt::cli::main()
}
