//! Collects the TypeScript declarations of methods and their types.

use std::any::TypeId;
use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use ts_rs::{Config, TS, TypeVisitor};

/// The methods of one Rust module, and every type that they mention.
#[derive(Default)]
pub(crate) struct Module {
    engine: String,
    host: String,
    pub declarations: BTreeMap<String, String>,
    visited: HashSet<TypeId>,
}

fn create_config() -> Config {
    Config::new().with_large_int("number")
}

impl TypeVisitor for Module {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if !self.visited.insert(TypeId::of::<T>()) {
            return;
        }
        if T::output_path().is_some() {
            let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&create_config()));
            self.declarations.insert(T::ident(&create_config()), declaration);
        }
        T::visit_dependencies(self);
        T::visit_generics(self);
    }
}

impl Module {
    pub(crate) fn add_engine_method<I: TS + 'static, O: TS + 'static>(mut self, name: &str) -> Self {
        let signature = self.declare_signature::<I, O>(name);
        self.engine += &signature;
        self
    }

    pub(crate) fn add_host_method<I: TS + 'static, O: TS + 'static>(mut self, name: &str) -> Self {
        let signature = self.declare_signature::<I, O>(name);
        self.host += &signature;
        self
    }

    fn declare_signature<I: TS + 'static, O: TS + 'static>(&mut self, name: &str) -> String {
        self.visit::<I>();
        self.visit::<O>();
        format!("  \"{name}\": {{ input: {}; output: {} }};\n", I::name(&create_config()), O::name(&create_config()))
    }

    pub(crate) fn render_source(&self, imported: &[&str]) -> String {
        let mut source = String::new();
        for (_, declaration) in self.declarations.iter().filter(|(name, _)| !imported.contains(&name.as_str())) {
            write!(source, "\n{declaration}").unwrap();
        }
        for (name, methods) in [("EngineMethods", &self.engine), ("HostMethods", &self.host)] {
            let shape = if methods.is_empty() { "unknown".to_owned() } else { format!("{{\n{methods}}}") };
            write!(source, "\nexport type {name} = {shape};\n").unwrap();
        }
        source.lines().map(|line| line.trim_end().to_owned() + "\n").collect()
    }
}
