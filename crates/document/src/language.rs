//! The languages that have a tree-sitter grammar.

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Go,
    Java,
    C,
    Cpp,
    Bash,
}

impl Language {
    pub fn from_extension(extension: &str) -> Option<Language> {
        Some(match extension {
            "rs" => Language::Rust,
            "py" | "pyi" | "pyw" | "bzl" | "star" => Language::Python,
            "js" | "mjs" | "cjs" | "jsx" => Language::JavaScript,
            "ts" | "mts" | "cts" => Language::TypeScript,
            "tsx" => Language::Tsx,
            "go" => Language::Go,
            "java" => Language::Java,
            "c" => Language::C,
            "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" | "cu" | "ino" => Language::Cpp,
            "sh" | "bash" => Language::Bash,
            _ => return None,
        })
    }

    pub(crate) fn from_shebang(line: &str) -> Option<Language> {
        line.split(['/', ' ']).find_map(|word| match word {
            "sh" | "bash" | "dash" => Some(Language::Bash),
            _ => word.contains("python").then_some(Language::Python),
        })
    }

    pub(crate) fn load_grammar(self) -> tree_sitter::Language {
        match self {
            Language::Rust => tree_sitter_rust::LANGUAGE,
            Language::Python => tree_sitter_python::LANGUAGE,
            Language::JavaScript => tree_sitter_javascript::LANGUAGE,
            Language::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Language::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Language::Go => tree_sitter_go::LANGUAGE,
            Language::Java => tree_sitter_java::LANGUAGE,
            Language::C => tree_sitter_c::LANGUAGE,
            Language::Cpp => tree_sitter_cpp::LANGUAGE,
            Language::Bash => tree_sitter_bash::LANGUAGE,
        }
        .into()
    }
}
