use std::process::ExitCode;

// Reuses the buffers that each chunk frees, where the system's allocator would map them afresh.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    unbson::cli::run(std::env::args_os()).into()
}
