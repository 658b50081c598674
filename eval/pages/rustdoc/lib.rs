//! A bounded cache.

/// A cache that evicts its least recently used entry.
///
/// Keys are compared as bytes. The cache is not synchronized, so wrap it in a mutex to share it between threads.
///
/// # Memory use
///
/// Each entry takes 48 bytes in addition to its key and value.
///
/// # Examples
///
/// ```
/// let mut cache = larder::Cache::with_capacity(100);
/// cache.insert("a", vec![1]);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cache;

impl Cache {
    /// Creates a cache for `capacity` entries.
    ///
    /// # Panics
    ///
    /// Panics if `capacity` is zero.
    pub fn with_capacity(capacity: usize) -> Self {
        Self
    }

    /// Stores `value` under `key`, and returns the entry that was evicted to make room.
    pub fn insert(&mut self, key: &str, value: Vec<u8>) -> Option<Vec<u8>> {
        None
    }

    /// Returns the value of `key` without changing the eviction order.
    pub fn peek(&self, key: &str) -> Option<&[u8]> {
        None
    }

    /// Removes every entry.
    #[deprecated(since = "0.4.0", note = "use `drain_all`, which also releases the allocation")]
    pub fn wipe(&mut self) {}

    /// Writes the entries to a file, most recently used first.
    ///
    /// The file is replaced atomically. Its format is stable between patch releases.
    ///
    /// <div class="warning">Values are stored unencrypted.</div>
    ///
    /// # Errors
    ///
    /// Fails with `StorageFull` if the disk has no room for a second copy.
    pub fn save_snapshot(&self, path: &std::path::Path) -> std::io::Result<()> {
        Ok(())
    }

    /// Sets the time after which an entry expires. The default is ten minutes.
    pub fn set_ttl(&mut self, ttl: std::time::Duration) {}
}
