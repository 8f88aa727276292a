fn main() {
    // Macros embed these folders, and cannot tell Cargo to watch them for new files.
    for folder in ["fixtures", "migrations", "static"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
