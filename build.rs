//! Generates a parser from each `.lalrpop` grammar under `src`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=src/front");
    lalrpop::Configuration::new().use_cargo_dir_conventions().process()
}
