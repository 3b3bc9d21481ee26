//! Passes the library's folder on, as cargo gives it only to a crate's direct dependents.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok(lib_dir) = std::env::var("DEP_ACKLINE_LIB_DIR") {
        println!("cargo::metadata=lib_dir={lib_dir}");
        println!("cargo::rustc-env=ACKLINE_LIB_DIR={lib_dir}"); // For the tests.
    }
}
