//! Saves outputs, renders the part that a request needs, and reopens them by id.

use std::io::{Cursor, Seek};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use thresh_document::{Origin, Position, ReadOptions, Source};

use crate::baseline::{SizeLimits, truncate_output};
use crate::blob_store::{BlobStore, Limits, LoadError};
use crate::excerpt::{Excerpt, format_numbering_clause};
use crate::paging::read_page;
use crate::redacted::{RedactedSource, redact_json};
use crate::request::Request;
use crate::retention::{convert_days, get_persistent_directory};
use crate::selection::curate;
use crate::stored_output::{OutputMetadata, StoredOutput};

#[cfg(test)]
mod tests;

/// The part of a text that its reader receives.
pub struct RenderedOutput {
    pub text: String,
    /// `None` if `text` omits nothing.
    pub part: Option<SavedPart>,
}

/// The lines of a saved output that a [`RenderedOutput`] contains in full.
pub struct SavedPart {
    pub id: String,
    /// Inclusive, and numbered from 1.
    pub shown_ranges: Vec<(u64, u64)>,
    pub total_line_count: u64,
}

impl RenderedOutput {
    pub fn from_whole_text(text: String) -> Self {
        Self { text, part: None }
    }

    /// Renders `excerpt` of the saved output `id`.
    pub fn from_excerpt(excerpt: &Excerpt, id: String) -> Self {
        let (shown_ranges, total_line_count) = (excerpt.list_input_ranges(), excerpt.total_line_count());
        Self { text: excerpt.render(&id), part: Some(SavedPart { id, shown_ranges, total_line_count }) }
    }
}

/// Everything that a host decides about its store.
#[derive(Debug, Clone)]
pub struct StoreConfig {
    pub agent_directory: PathBuf,
    /// If set, new outputs are saved here instead of in the persistent directory.
    pub session_directory: Option<PathBuf>,
    pub max_days: u64,
    pub max_megabytes: u64,
    pub size_limits: SizeLimits,
    /// False if the reader has no `expand` tool, in which case nothing is saved.
    pub can_expand: bool,
}

pub struct OutputStore {
    persistent: BlobStore,
    session_store: Option<BlobStore>,
    config: StoreConfig,
    notice: Option<String>,
}

impl OutputStore {
    pub fn new(config: StoreConfig) -> Self {
        let limits =
            Limits { max_bytes: config.max_megabytes.saturating_mul(1 << 20), max_age: convert_days(config.max_days) };
        Self {
            persistent: BlobStore::new(get_persistent_directory(&config.agent_directory), limits),
            session_store: config.session_directory.clone().map(|directory| BlobStore::new(directory, limits)),
            config,
            notice: None,
        }
    }

    /// Sets the default [`OutputMetadata::notice`] of the outputs that this store saves.
    pub fn with_notice(self, notice: String) -> Self {
        Self { notice: Some(notice), ..self }
    }

    /// The limits on the size of the baseline and of a page.
    pub fn size_limits(&self) -> SizeLimits {
        self.config.size_limits
    }

    /// Returns true if the reader can retrieve omitted text.
    pub fn can_expand(&self) -> bool {
        self.config.can_expand
    }

    /// Saves `text` and returns its id. Fails if [`Self::can_expand`] is false.
    pub fn save(&self, text: &[u8], origin: Origin) -> Result<String> {
        self.save_with_metadata(&mut Cursor::new(text), &OutputMetadata::new(&Request { origin, ..Request::default() }))
    }

    pub fn save_with_metadata(&self, source: &mut dyn Source, metadata: &OutputMetadata) -> Result<String> {
        self.save_redacted(&mut RedactedSource::new(source)?, metadata)
    }

    /// The only function that writes to the store. It also redacts `metadata`.
    pub fn save_redacted(&self, source: &mut RedactedSource, metadata: &OutputMetadata) -> Result<String> {
        if !self.config.can_expand {
            bail!("expand is not an active tool");
        }
        source.rewind()?;
        let mut metadata = metadata.clone();
        let notice = metadata.notice.or_else(|| self.notice.clone());
        metadata.notice = match (notice, source.notice()) {
            (Some(notice), Some(redaction)) if !notice.contains(&redaction) => Some(format!("{notice}\n{redaction}")),
            (notice, redaction) => notice.or(redaction),
        };
        let mut metadata = serde_json::to_value(metadata)?;
        redact_json(&mut metadata);
        self.blob_store().save(source, &metadata).context("cannot save the output")
    }

    /// Returns the path of the output that this store saved as `id`.
    pub fn path(&self, id: &str) -> PathBuf {
        self.blob_store().path(id)
    }

    /// Returns the part of `text` that `request` needs, or all of `text` if it cannot be saved.
    pub fn render_excerpt(&self, text: &[u8], request: &Request) -> String {
        let rendered = self.render(&mut Cursor::new(text), request, &OutputMetadata::new(request));
        rendered.map_or_else(|_| String::from_utf8_lossy(text).into_owned(), |rendered| rendered.text)
    }

    /// Returns an excerpt of `source`, or its baseline if the selector skips it.
    /// After an error, the caller must return all of `source`.
    pub fn render(
        &self,
        source: &mut dyn Source,
        request: &Request,
        metadata: &OutputMetadata,
    ) -> Result<RenderedOutput> {
        let mut source = RedactedSource::new(source)?;
        let mut rendered = self.render_redacted(&mut source, request, metadata)?;
        if let Some(notice) = source.notice().filter(|_| rendered.part.is_some()) {
            rendered.text = format!("{notice}\n{}", rendered.text);
        }
        Ok(rendered)
    }

    /// As [`Self::render`], without the redaction notice. A text that is returned in full is not redacted.
    pub fn render_redacted(
        &self,
        mut source: &mut RedactedSource,
        request: &Request,
        metadata: &OutputMetadata,
    ) -> Result<RenderedOutput> {
        source.rewind()?;
        if let Some(excerpt) = curate(source, request, self.config.size_limits)?.excerpt() {
            return Ok(RenderedOutput::from_excerpt(excerpt, self.save_redacted(source, metadata)?));
        }
        let unredacted = truncate_output(&mut source.original, request.origin, self.config.size_limits)?;
        if !unredacted.is_truncated {
            return Ok(RenderedOutput::from_whole_text(unredacted.text));
        }
        let baseline = truncate_output(&mut source, request.origin, self.config.size_limits)?;
        let id = self.save_redacted(source, metadata)?;
        let numbering = request.get_numbering();
        if baseline.lines.is_empty() {
            let options = ReadOptions::new(request.origin, numbering);
            let page = read_page(&mut source, options, Position::START, self.config.size_limits)?;
            return Ok(RenderedOutput::from_excerpt(&page, id));
        }
        let [first, last] =
            [baseline.lines.start(), baseline.lines.end()].map(|line| line + numbering.first_line() - 1);
        let clause = format_numbering_clause(numbering, baseline.total_line_count);
        let partial_prefix = if baseline.is_partial { "the end of " } else { "" };
        let text = baseline.text.strip_suffix('\n').unwrap_or(&baseline.text);
        let text = format!(
            "{text}\n[{partial_prefix}lines {first}-{last} of {} shown{clause}; expand id={id}]",
            baseline.total_line_count
        );
        let range = (baseline.lines.start() + u64::from(baseline.is_partial), *baseline.lines.end());
        let shown_ranges = Vec::from_iter((range.0 <= range.1).then_some(range));
        let part = SavedPart { id, shown_ranges, total_line_count: baseline.total_line_count };
        Ok(RenderedOutput { text, part: Some(part) })
    }

    pub fn open(&self, id: &str) -> Result<StoredOutput> {
        let session_output = self.session_store.as_ref().and_then(|store| store.load(id).ok());
        let StoreConfig { max_days, max_megabytes, .. } = self.config;
        match session_output.map_or_else(|| self.persistent.load(id), Ok) {
            Ok(saved) => StoredOutput::from_blob(saved, self.config.size_limits),
            Err(LoadError::InvalidId) => {
                bail!("\"{id}\" is not an id. Copy it from after id= in the result's last line")
            }
            Err(LoadError::NotFound) => bail!(
                "{id} has expired, or is mistyped. Outputs are kept for {max_days} days and up to {max_megabytes} MB, \
                 and under --no-session until Pi exits. Read the file or run the command again"
            ),
            Err(LoadError::Io(error)) => Err(anyhow!(error).context(format!("cannot read {id}"))),
        }
    }

    fn blob_store(&self) -> &BlobStore {
        self.session_store.as_ref().unwrap_or(&self.persistent)
    }
}
