//! Saved outputs in one directory: `<id>` holds the bytes and `<id>.json` the metadata.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use thresh_os::files::get_age;
use thresh_os::private;
use xxhash_rust::xxh3::Xxh3;

#[cfg(test)]
mod tests;

/// Digits cost a model fewer tokens than hexadecimal does. Fifteen of them make a collision unlikely.
const ID_DIGITS: usize = 15;
/// Lists the sizes saved since the last eviction, so that most saves need not list the directory.
/// It is also the lock file that orders a save and a removal of the same id.
const SIZE_LOG: &str = "added";
const MAX_SIZE_LOG_BYTES: usize = 4096;
const EVICTION_INTERVAL: Duration = Duration::from_secs(3600);
/// Eviction frees `limits.max_bytes / HEADROOM_DIVISOR`, and runs again when as much has been saved.
const HEADROOM_DIVISOR: u64 = 20;
const DRAFT_PREFIX: &str = ".draft";
/// A draft that was not written to for this long belongs to a process that was killed.
const MAX_DRAFT_AGE: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub max_bytes: u64,
    pub max_age: Duration,
}

pub(crate) struct BlobStore {
    directory: PathBuf,
    limits: Limits,
}

pub(crate) struct Blob<Metadata> {
    pub file: File,
    pub path: PathBuf,
    pub metadata: Metadata,
}

/// The number of removed outputs and the size of their content.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RemovalTotals {
    pub output_count: u64,
    pub byte_count: u64,
}

impl RemovalTotals {
    pub(crate) fn add_output(&mut self, byte_count: u64) {
        self.output_count += 1;
        self.byte_count += byte_count;
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum LoadError {
    #[error("not an id")]
    InvalidId,
    #[error("expired")]
    NotFound,
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for LoadError {
    fn from(error: io::Error) -> Self {
        if error.kind() == ErrorKind::NotFound { Self::NotFound } else { Self::Io(error) }
    }
}

impl BlobStore {
    pub(crate) fn new(directory: PathBuf, limits: Limits) -> Self {
        Self { directory, limits }
    }

    pub(crate) fn path(&self, id: &str) -> PathBuf {
        self.directory.join(id)
    }

    /// Saves atomically and returns the id, which is the same for the same `content` and `metadata`.
    pub(crate) fn save(&self, content: impl Read, metadata: &impl Serialize) -> io::Result<String> {
        private::create_dir_all(&self.directory)?;
        let metadata = serde_json::to_vec(metadata)?;
        let mut hash = Xxh3::new();
        let (content, size) = self.write_temporary_file(content, &mut hash)?;
        let (metadata, _) = self.write_temporary_file(metadata.as_slice(), &mut hash)?;
        let id = format!("o{:0ID_DIGITS$}", hash.digest() % 10u64.pow(ID_DIGITS as u32));
        let size_log = self.lock();
        metadata.persist(self.metadata_path(&id))?;
        content.persist(self.path(&id))?;
        // The output is saved, and a later save evicts if this one cannot.
        if let Ok(true) = size_log.and_then(|size_log| self.record_size(size_log, size)) {
            let _ = self.evict(&id);
        }
        Ok(id)
    }

    /// Opens the output `id`. An output older than `limits.max_age` is removed instead.
    pub(crate) fn load<Metadata: DeserializeOwned>(&self, id: &str) -> Result<Blob<Metadata>, LoadError> {
        if !is_id(id) {
            return Err(LoadError::InvalidId);
        }
        let path = self.path(id);
        let file = File::open(&path)?;
        if get_age(&file.metadata()?) > self.limits.max_age {
            let _ = self.remove_output(id, self.limits.max_age);
            return Err(LoadError::NotFound);
        }
        let metadata = serde_json::from_slice(&fs::read(self.metadata_path(id))?).map_err(io::Error::from)?;
        Ok(Blob { file, path, metadata })
    }

    /// Removes outputs whose age is at least `limits.max_age`, orphaned metadata and abandoned drafts.
    /// Continues after a failure, and returns the first one.
    pub(crate) fn remove_expired(&self, totals: &mut RemovalTotals) -> io::Result<()> {
        let names = list_names(&self.directory)?;
        let max_age = self.limits.max_age;
        let mut result = Ok(());
        for name in &names {
            let path = self.directory.join(name);
            let has_age = |min_age| path.symlink_metadata().is_ok_and(|metadata| get_age(&metadata) >= min_age);
            let removal = match name.strip_suffix(".json") {
                Some(id) if is_id(id) && !names.contains(id) => self.remove_output(id, max_age),
                None if is_id(name) && has_age(max_age) => self.remove_output(name, max_age),
                _ if name.starts_with(DRAFT_PREFIX) && has_age(MAX_DRAFT_AGE.min(max_age)) => {
                    remove_if_present(&path).map(|()| None)
                }
                _ => continue,
            };
            result = result.and(removal.map(|size| size.into_iter().for_each(|size| totals.add_output(size))));
        }
        result
    }

    /// Removes `id` and its metadata, unless it was saved again within `min_age`. Returns the removed content's size.
    fn remove_output(&self, id: &str, min_age: Duration) -> io::Result<Option<u64>> {
        let _lock = self.lock();
        let content = self.path(id).symlink_metadata().ok();
        if content.as_ref().is_some_and(|content| get_age(content) < min_age) {
            return Ok(None);
        }
        remove_if_present(&self.path(id))?;
        remove_if_present(&self.metadata_path(id))?;
        Ok(content.map(|content| content.len()))
    }

    /// Opens and locks the size log. On a file system without locks it stays unlocked.
    fn lock(&self) -> io::Result<File> {
        let path = self.directory.join(SIZE_LOG);
        let size_log = private::create_open_options().read(true).write(true).create(true).truncate(false).open(path)?;
        let _ = size_log.lock();
        Ok(size_log)
    }

    fn write_temporary_file(&self, content: impl Read, hash: &mut Xxh3) -> io::Result<(NamedTempFile, u64)> {
        let mut draft = NamedTempFile::with_prefix_in(DRAFT_PREFIX, &self.directory)?;
        let mut content = BufReader::with_capacity(64 * 1024, content);
        let mut size = 0;
        while let chunk @ [_, ..] = content.fill_buf()? {
            let length = chunk.len();
            size += length as u64;
            if size > self.limits.max_bytes {
                let message = format!("output exceeds thresh.expand.maxMegabytes ({} MB)", self.limits.max_bytes >> 20);
                return Err(io::Error::new(ErrorKind::FileTooLarge, message));
            }
            hash.update(chunk);
            draft.write_all(chunk)?;
            content.consume(length);
        }
        Ok((draft, size))
    }

    /// Appends `size` to `size_log` and returns false, or truncates it and returns true if eviction is due.
    fn record_size(&self, mut size_log: File, size: u64) -> io::Result<bool> {
        let mut sizes = String::new();
        size_log.read_to_string(&mut sizes)?;
        let added_bytes = size + sizes.lines().filter_map(|size| size.parse::<u64>().ok()).sum::<u64>();
        // The length limit bounds the time to read the log, and triggers eviction in a store that is never idle.
        let is_due = added_bytes > self.limits.max_bytes / HEADROOM_DIVISOR
            || sizes.len() >= MAX_SIZE_LOG_BYTES
            || get_age(&size_log.metadata()?) >= EVICTION_INTERVAL;
        if is_due { size_log.set_len(0) } else { size_log.write_all(format!("{size}\n").as_bytes()) }?;
        Ok(is_due)
    }

    /// Removes the oldest outputs other than `newest_id` until the rest fits in `limits.max_bytes`, less the headroom.
    fn evict(&self, newest_id: &str) -> io::Result<()> {
        let mut outputs: Vec<_> = (list_names(&self.directory)?.into_iter().filter(|name| is_id(name)))
            .filter_map(|id| {
                self.path(&id).metadata().ok().map(|file| (id != newest_id, get_age(&file), file.len(), id))
            })
            .collect();
        outputs.sort();
        let max_bytes = self.limits.max_bytes - self.limits.max_bytes / HEADROOM_DIVISOR;
        let mut used_bytes = 0;
        for (is_evictable, age, size, id) in outputs {
            used_bytes += size;
            if is_evictable && used_bytes > max_bytes {
                let _ = self.remove_output(&id, age);
            }
        }
        Ok(())
    }

    fn metadata_path(&self, id: &str) -> PathBuf {
        self.path(id).with_extension("json")
    }
}

/// Returns the entry names of `directory`, which has none if it does not exist.
pub(crate) fn list_names(directory: &Path) -> io::Result<HashSet<String>> {
    match fs::read_dir(directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(HashSet::new()),
        entries => entries?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect(),
    }
}

pub(crate) fn remove_if_present(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn is_id(text: &str) -> bool {
    text.strip_prefix('o').is_some_and(|digits| digits.len() == ID_DIGITS && digits.bytes().all(|b| b.is_ascii_digit()))
}
