//! Finds libackline, and tells cargo how to link it.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, os::unix};

const ADVICE: &str = "Set ACKLINE_PREFIX to the folder that holds lib/libackline.so: an unpacked \
    bundle, an installed prefix or a build tree. Or add PREFIX/lib/pkgconfig to PKG_CONFIG_PATH. \
    A plugin needs neither: depend on the crate with default-features = false.";

fn variable(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    let value = env::var_os(name).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

fn find_lib_dir() -> Result<PathBuf, String> {
    if let Some(prefix) = variable("ACKLINE_PREFIX") {
        // Cargo runs this in the crate's folder, not in the user's.
        if prefix.is_relative() {
            return Err(format!("ACKLINE_PREFIX is {prefix:?}, which is not an absolute path"));
        }
        return Ok(prefix.join("lib"));
    }
    variable("PKG_CONFIG_PATH");
    variable("PKG_CONFIG_LIBDIR");
    let found = Command::new(variable("PKG_CONFIG").unwrap_or("pkg-config".into()))
        .args(["--variable=libdir", "ackline"])
        .output()
        .map_err(|cause| format!("ACKLINE_PREFIX is not set, and pkg-config fails: {cause}"))?;
    if !found.status.success() {
        return Err("ACKLINE_PREFIX is not set, and pkg-config finds no ackline.pc".into());
    }
    let escaped = String::from_utf8_lossy(&found.stdout);
    Ok(escaped.trim().replace("\\ ", " ").into())
}

fn link() -> Result<(), String> {
    let lib_dir = find_lib_dir()?;
    let library = lib_dir.join("libackline.so");
    let unreadable = |cause| format!("{}: {cause}", library.display());
    let file = library.canonicalize().map_err(unreadable)?;
    if file.ends_with("libackline.so.1.0") {
        return Err(format!("{} has ABI 1.0, and this crate needs 1.1", file.display()));
    }
    let lib_dir = lib_dir.canonicalize().map_err(unreadable)?;

    // `cargo run` and `cargo test` give the loader only the search paths that are in the target
    // folder. The link is to the whole folder, so that the library's own $ORIGIN still works.
    let alias = Path::new(&env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("lib");
    let _ = fs::remove_file(&alias);
    unix::fs::symlink(&lib_dir, &alias).map_err(|cause| format!("{alias:?}: {cause}"))?;
    println!("cargo::rustc-link-search=native={}", alias.display());
    println!("cargo::rustc-link-lib=dylib=ackline");
    println!("cargo::metadata=lib_dir={}", lib_dir.display());
    println!("cargo::rerun-if-changed={}", library.display());
    Ok(())
}

fn main() -> ExitCode {
    // Docs and lints link nothing.
    if variable("DOCS_RS").is_some() || env::var_os("CARGO_FEATURE_LINK").is_none() {
        return ExitCode::SUCCESS;
    }
    let Err(cause) = link() else {
        return ExitCode::SUCCESS;
    };
    eprintln!("cannot find libackline: {cause}.\n{ADVICE}");
    ExitCode::FAILURE
}
