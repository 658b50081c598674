//! Links the Linux program at a fixed address. Relocating its tables would take a third of a usual `thresh curate`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has_value =
        |key: &str, value: &str| std::env::var(key).is_ok_and(|values| values.split(',').any(|part| part == value));
    if has_value("CARGO_CFG_TARGET_OS", "linux")
        && has_value("CARGO_CFG_TARGET_ENV", "gnu")
        && !has_value("CARGO_CFG_TARGET_FEATURE", "crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
