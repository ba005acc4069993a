//! Prints what a PRD is read as: `cargo run -p factory-documents --example show -- PATH`.

use std::process::ExitCode;

fn main() -> ExitCode {
    let path = std::env::args().nth(1).unwrap_or_default();
    match factory_documents::read(path.as_ref()) {
        Ok(document) => {
            print!("{}", document.text);
            document.mockups.iter().for_each(|(name, png)| eprintln!("mock-up {name}: {} bytes", png.len()));
            document.ignored.iter().for_each(|ignored| eprintln!("ignored {}: {}", ignored.what, ignored.why));
            ExitCode::SUCCESS
        }
        Err(refusal) => {
            eprintln!("{path} {refusal}");
            ExitCode::from(2)
        }
    }
}
