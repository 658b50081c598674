use std::io::Cursor;

use crate::{ContentType, Document, Origin, Outline};

/// Returns the name and the line range of each named section.
fn list_sections(path: &str, text: &str) -> String {
    let document = Document::load(&mut Cursor::new(text), Origin::File.into()).unwrap();
    let outline = Outline::new(&document, ContentType::from_path(path).unwrap());
    let named = outline.sections.iter().filter(|section| section.is_listed);
    let entries = named.map(|section| format!("{} {}-{}", section.name, section.pieces.start + 1, section.pieces.end));
    entries.collect::<Vec<_>>().join(", ")
}

#[test]
fn csharp_members_have_their_names_and_attributes() {
    let text = "class Cache<T>
{
    [Obsolete]
    public (int, int) Measure<K>(K key)
    {
#if DEBUG
        return (0, 0);
#endif
    }
    public int Count
    {
        get { return 1; }
    }
    public object Clone() => new Cache<T>();
}";
    assert_eq!(list_sections("a.cs", text), "Cache 1-15, Measure 3-9, Count 10-13, Clone 14-14");
}

#[test]
fn kotlin_names_exclude_receivers_and_type_parameters() {
    let text = "enum class Color {
  RED,
}
fun <T> List<T>.second(
  fallback: T,
): T =
  getOrNull(1) ?: fallback
fun size() = 1";
    assert_eq!(list_sections("a.kt", text), "Color 1-3, second 4-7, size 8-8");
}

#[test]
fn ruby_methods_include_their_rescue_clauses() {
    let text = "class Loader
  def self.load(path)
    read(path)
  rescue IOError
    nil
  end # load
private
  def close; end
end
describe 'a loader' do
  run
end";
    assert_eq!(list_sections("a.rb", text), "Loader 1-9, load 2-6, close 8-8, a loader 10-12");
}

#[test]
fn php_bodies_follow_wrapped_parameters() {
    let text = "function send(
    $request
): Response
{
    return go($request);
}";
    assert_eq!(list_sections("a.php", text), "send 1-6");
}

#[test]
fn shell_functions_need_no_indentation() {
    assert_eq!(
        list_sections("a.sh", "log::info() {\necho 'a\n}'\n}\nfunction stop { exit; }\n"),
        "log::info 1-4, stop 5-5"
    );
}
