//! Content types, and their detection by file name.

use crate::language::Language;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ContentType {
    /// Also the fallback for output of no other type.
    Log,
    Source(Option<Language>),
    Json,
    /// YAML, TOML, INI and XML.
    Config,
    Prose,
    Diff,
    Search,
    Listing,
    Table,
}

const OTHER_SOURCE_EXTENSIONS: &str = "rb php cs kt kts scala swift m mm dart lua pl pm r jl ex exs erl hs ml mli fs clj el lisp zig nim v sv \
    zsh fish ps1 sql groovy gradle vue svelte css scss less proto graphql tf cmake mk f90 pas sol tcl vim nix \
    vb bat cmd psm1 gd elm cr cljs vhd svh mojo";

impl ContentType {
    pub fn is_data(self) -> bool {
        matches!(
            self,
            ContentType::Json | ContentType::Config | ContentType::Table | ContentType::Search | ContentType::Listing
        )
    }

    /// Uses the last known extension, so that `a.py.orig` is source and `build.log.1` is a log.
    pub fn from_path(path: &str) -> Option<ContentType> {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
        let (stem, extensions) = name.split_once('.').unwrap_or(("", &name));
        extensions
            .rsplit('.')
            .take(2)
            .find_map(ContentType::from_extension)
            .or_else(|| ContentType::from_extension(stem).filter(|_| stem.ends_with("file")))
    }

    fn from_extension(extension: &str) -> Option<ContentType> {
        Some(match extension {
            "log" | "out" => ContentType::Log,
            "json" | "jsonc" | "jsonl" | "ndjson" | "ipynb" | "har" | "geojson" => ContentType::Json,
            "yaml" | "yml" | "toml" | "ini" | "cfg" | "conf" | "properties" | "xml" | "html" | "htm" | "svg"
            | "csproj" | "plist" => ContentType::Config,
            "md" | "markdown" | "mdx" | "rst" | "adoc" | "tex" | "readme" | "changelog" | "license" => {
                ContentType::Prose
            }
            "diff" | "patch" => ContentType::Diff,
            "csv" | "tsv" => ContentType::Table,
            "makefile" | "dockerfile" | "rakefile" | "gemfile" | "jenkinsfile" => ContentType::Source(None),
            _ if OTHER_SOURCE_EXTENSIONS.split(' ').any(|known| known == extension) => ContentType::Source(None),
            _ => ContentType::Source(Some(Language::from_extension(extension)?)),
        })
    }
}
