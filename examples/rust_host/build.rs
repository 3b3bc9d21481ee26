//! Has the program look for libackline in `../lib`, as in a bundle, and then where it was built.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok(lib_dir) = std::env::var("DEP_ACKLINE_HOST_LIB_DIR") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN/../lib:{lib_dir}");
    }
}
