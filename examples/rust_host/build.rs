use std::process::Command;

fn main() {
    let found = Command::new("pkg-config")
        .args(["--variable=libdir", "ackline"])
        .output()
        .expect("pkg-config must be installed");
    assert!(
        found.status.success(),
        "no ackline.pc: set PKG_CONFIG_PATH to PREFIX/lib/pkgconfig"
    );
    let libdir = String::from_utf8(found.stdout).expect("a UTF-8 path");
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    println!("cargo:rustc-link-search=native={}", libdir.trim());
    println!("cargo:rustc-link-lib=ackline");
    println!("cargo:rustc-link-arg=-Wl,-rpath,{}", libdir.trim());
}
