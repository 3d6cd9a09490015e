//! Generates the Rust types of the control messages. `protox` parses the schema, so the build needs no
//! `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let descriptors = protox::compile(["nearside.proto"], ["proto"])?;
    Ok(prost_build::compile_fds(descriptors)?)
}
