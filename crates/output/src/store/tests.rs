use std::path::Path;

use super::*;
use crate::ExpandRequest;

fn create_config(directory: &Path) -> StoreConfig {
    StoreConfig {
        agent_directory: directory.to_owned(),
        session_directory: None,
        max_days: 30,
        max_megabytes: 1,
        size_limits: SizeLimits { max_lines: 10, max_bytes: 4096 },
        can_expand: true,
    }
}

fn expand_lines(store: &OutputStore, id: &str, lines: &str) -> Result<String> {
    let mut output = store.open(id)?;
    let excerpt = output.expand(&ExpandRequest::Lines(lines))?;
    Ok(output.render(&excerpt, "ID"))
}

#[test]
fn a_text_above_the_host_limits_is_truncated_and_can_be_expanded() {
    let directory = tempfile::tempdir().unwrap();
    let store = OutputStore::new(create_config(directory.path()));
    let text: String = (1..=30).map(|number| format!("line {number}\n")).collect();
    let request = Request { origin: Origin::Command, ..Request::default() };
    let rendered = store.render(&mut Cursor::new(&text), &request, &OutputMetadata::new(&request)).unwrap();
    let id = rendered.part.unwrap().id;
    assert!(rendered.text.ends_with(&format!("line 30\n[lines 21-30 of 30 shown; expand id={id}]")));
    assert_eq!(expand_lines(&store, &id, "2").unwrap(), "@@ 2-2\nline 2\n[1 of 30 lines shown; expand id=ID]");
}

#[test]
fn a_session_store_reads_persistent_outputs_but_saves_privately() {
    let directory = tempfile::tempdir().unwrap();
    let config = create_config(directory.path());
    let session_directory = Some(directory.path().join("session"));
    let stores = [config.clone(), StoreConfig { session_directory, ..config }].map(OutputStore::new);
    let ids = [stores[0].save(b"a", Origin::File).unwrap(), stores[1].save(b"b", Origin::File).unwrap()];
    assert_eq!(stores.map(|store| ids.each_ref().map(|id| store.open(id).is_ok())), [[true, false], [true, true]]);
}

#[test]
fn nothing_is_saved_or_omitted_without_expand() {
    let directory = tempfile::tempdir().unwrap();
    let store = OutputStore::new(StoreConfig { can_expand: false, ..create_config(directory.path()) });
    let text = "line\n".repeat(30);
    assert_eq!(store.render_excerpt(text.as_bytes(), &Request::default()), text);
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_prefix_and_its_saved_output_are_redacted() {
    let directory = tempfile::tempdir().unwrap();
    let store = OutputStore::new(create_config(directory.path()));
    let text = format!("DB_PASSWORD=swordfish\n{}", "more text\n".repeat(100));
    let prefix = store.render_prefix(&text, &Request::default(), 20).unwrap().text;
    assert!(prefix.starts_with("DB_PASSWORD=[REDACTED]\n"), "{prefix}");
    let id = prefix.rsplit_once("id=").unwrap().1.trim_end_matches(']');
    assert!(!std::fs::read_to_string(store.path(id)).unwrap().contains("swordfish"));
}
