use std::time::SystemTime;

use tempfile::TempDir;

use super::*;

const DAY: Duration = Duration::from_secs(24 * 3600);

fn create_store(max_bytes: u64) -> (TempDir, BlobStore) {
    let directory = TempDir::new().unwrap();
    let store = BlobStore::new(directory.path().to_owned(), Limits { max_bytes, max_age: 30 * DAY });
    (directory, store)
}

fn set_age(path: &Path, age: Duration) {
    File::options().write(true).open(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
}

fn save_with_age(store: &BlobStore, content: &str, age: Duration) -> String {
    let id = store.save(content.as_bytes(), &"metadata").unwrap();
    set_age(&store.path(&id), age);
    id
}

#[test]
fn load_removes_an_expired_output() {
    let (directory, store) = create_store(1000);
    let id = save_with_age(&store, "old", 31 * DAY);
    assert!(matches!(store.load::<String>(&id), Err(LoadError::NotFound)));
    assert_eq!(list_names(directory.path()).unwrap(), [SIZE_LOG.to_owned()].into());
}

#[test]
fn remove_expired_keeps_recent_outputs_active_drafts_and_unrelated_files() {
    let (directory, store) = create_store(1000);
    let recent = save_with_age(&store, "recent", 29 * DAY);
    save_with_age(&store, "expired", 31 * DAY);
    fs::remove_file(store.path(&save_with_age(&store, "orphaned", DAY))).unwrap();
    for (name, age) in [(".draft-abandoned", DAY), (".draft-active", Duration::ZERO), ("notes.json", 99 * DAY)] {
        fs::write(store.path(name), "text").unwrap();
        set_age(&store.path(name), age);
    }
    let mut totals = RemovalTotals::default();
    store.remove_expired(&mut totals).unwrap();
    assert_eq!(totals, RemovalTotals { output_count: 1, byte_count: 7 });
    let expected = [SIZE_LOG, ".draft-active", "notes.json", &recent, &format!("{recent}.json")].map(String::from);
    assert_eq!(list_names(directory.path()).unwrap(), expected.into());
}

#[test]
fn an_output_saved_again_after_it_was_listed_as_expired_is_kept() {
    let (_directory, store) = create_store(1000);
    let id = save_with_age(&store, "text", 31 * DAY);
    assert_eq!(store.save("text".as_bytes(), &"metadata").unwrap(), id);
    assert_eq!(store.remove_output(&id, 30 * DAY).unwrap(), None);
    assert_eq!(store.load::<String>(&id).unwrap().metadata, "metadata");
}

#[test]
fn eviction_removes_the_oldest_outputs_first() {
    let (_directory, store) = create_store(100);
    let ids = [("a", 3), ("b", 2), ("c", 1)].map(|(text, days)| save_with_age(&store, &text.repeat(40), days * DAY));
    assert_eq!(ids.map(|id| store.load::<String>(&id).is_ok()), [false, true, true]);
}

#[test]
fn an_oversized_output_is_rejected_and_leaves_no_file() {
    let (directory, store) = create_store(10);
    assert_eq!(store.save([0; 11].as_slice(), &"").unwrap_err().kind(), ErrorKind::FileTooLarge);
    assert!(list_names(directory.path()).unwrap().is_empty());
}
