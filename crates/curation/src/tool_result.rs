//! Replaces the baseline result of a tool call with an excerpt.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use thresh_host::Call;
use thresh_host::expand::ExcerptDetails;
use thresh_os::paths::resolve_path;
use thresh_output::{Curation, Excerpt, Origin, OutputMetadata, Request, Source, apply_policy, derive_hints};
use thresh_shell::{CommandAnalysis, OutputKind, analyze};

use crate::curator::{self, RerankResult};
use crate::events::{BaselineResult, CuratedResult, Replacement};
use crate::powershell::analyze_powershell;
use crate::search_root::find_search_root;
use crate::usage_log::{UsageRecord, record_usage};

pub(crate) fn curate_result(call: &Call, baseline: &BaselineResult) -> CuratedResult {
    let mut curated = CuratedResult::default();
    let mut record = UsageRecord::new(&call.session.id, &baseline.tool, &baseline.text);
    match select_and_save(call, baseline) {
        Ok(Some(selection)) => {
            let rerank = curator::rerank_excerpt(call, &selection.curation).unwrap_or_else(|error| {
                curated.warning = Some(format!("the curator model was not called: {error:#}"));
                None
            });
            curated.warning = curated.warning.or(rerank.as_ref().and_then(|result| result.warning.clone()));
            record.curator = rerank.as_ref().map(RerankResult::to_curator_usage);
            curated.usage = rerank.as_ref().map(|result| result.usage);
            let mut replacement = selection.into_replacement(rerank.and_then(|result| result.excerpt));
            if baseline.truncated || replacement.text.len() < baseline.text.len() {
                record = record.with_excerpt(&replacement.text);
                replacement.details.saved_tokens = Some(record.count_saved_tokens());
                curated.replacement = Some(replacement);
            }
        }
        Ok(None) => {}
        Err(error) => curated.warning = Some(format!("outputs are not curated: {error:#}")),
    }
    record_usage(call, &record);
    curated
}

/// The embedded selector's excerpt of a saved output.
struct Selection<'a> {
    curation: Curation,
    excerpt: Excerpt,
    id: String,
    saved_path: PathBuf,
    metadata: OutputMetadata,
    /// Pi's trailing notice, such as the exit status.
    notice: &'a str,
}

impl Selection<'_> {
    fn into_replacement(self, reranked_excerpt: Option<Excerpt>) -> Replacement {
        let excerpt = reranked_excerpt.unwrap_or(self.excerpt);
        let text = self.metadata.prepend_notice(insert_before_footer(&excerpt.render(&self.id), self.notice));
        let (shown_line_count, total_line_count) = (excerpt.shown_line_count(), excerpt.total_line_count());
        let notice_line_count = self.metadata.prepend_notice(String::new()).matches('\n').count();
        let preview = self.curation.select_preview(&excerpt);
        let details = ExcerptDetails {
            id: self.id,
            shown_line_count,
            total_line_count,
            saved_path: Some(self.saved_path),
            files: self.metadata.files,
            shown_ranges: Some(excerpt.list_input_ranges()),
            preview_indices: Some(preview.into_iter().map(|index| index + notice_line_count).collect()),
            ..ExcerptDetails::default()
        };
        Replacement { text, details }
    }
}

fn select_and_save<'a>(call: &Call, baseline: &'a BaselineResult) -> Result<Option<Selection<'a>>> {
    let (args, cwd) = (&baseline.args, &call.session.cwd);
    let store = call.open_output_store()?;
    let intent = args.intent.as_deref().unwrap_or_default();
    if intent.trim().is_empty() || !store.can_expand() {
        return Ok(None);
    }
    let Some((mut source, notice)) = open_full_output(baseline, cwd) else { return Ok(None) };
    let search_command = args.pattern.as_ref().map(|_| "grep -rn");
    let is_powershell = baseline.tool == "powershell";
    let powershell = args.command.as_deref().filter(|_| is_powershell).and_then(|text| analyze_powershell(text, cwd));
    let command = args.command.as_deref().or(search_command).filter(|_| baseline.tool != "read" && !is_powershell);
    let analysis = command.map(analyze);
    let hints = analysis.as_ref().map(derive_hints).or(powershell.as_ref().map(|output| output.hints.clone()));
    if analysis.as_ref().is_some_and(is_unguardable) || is_powershell && powershell.is_none() {
        return Ok(None);
    }
    let request = match baseline.tool.as_str() {
        "read" => Request { intent, path: args.path.as_deref(), origin: Origin::File, ..Request::default() },
        _ => Request { intent, command, hints: hints.as_ref(), exit_code: baseline.exit_code, ..Request::default() },
    };
    let Some(mut source) = apply_policy(&mut source, &Request { path: args.path.as_deref(), ..request }, cwd)? else {
        return Ok(None);
    };
    let curation = thresh_output::curate(&mut source, &request, store.size_limits())?;
    let Some(excerpt) = curation.excerpt().cloned() else { return Ok(None) };
    let mut metadata = OutputMetadata::new(&request);
    metadata.tool = Some(baseline.tool.clone());
    metadata.notice = source.notice();
    metadata.search_root = find_search_root(&mut source, analysis.as_ref(), args.path.as_deref(), cwd);
    metadata.record_source_files(match (&analysis, &args.path) {
        (Some(analysis), _) => resolve_source_files(analysis, cwd),
        _ if let Some(output) = powershell => output.source_files,
        (None, path) => path.iter().map(|path| resolve_path(path, cwd)).collect(),
    });
    let id = store.save_redacted(&mut source, &metadata)?;
    Ok(Some(Selection { curation, excerpt, saved_path: store.path(&id), id, metadata, notice }))
}

/// Returns true if the write guard could identify the printed file neither by its path nor by its content.
fn is_unguardable(analysis: &CommandAnalysis) -> bool {
    let is_listing = matches!(analysis.output_kind, OutputKind::SearchHits | OutputKind::Listing);
    analysis.has_unidentified_source && analysis.is_transformed && !is_listing
}

/// Returns the existing files whose content the analyzed command may print, sorted and without duplicates.
pub(crate) fn resolve_source_files(analysis: &CommandAnalysis, cwd: &Path) -> Vec<PathBuf> {
    let files: BTreeSet<PathBuf> = analysis.source_files.iter().flat_map(|file| file.resolve(cwd)).collect();
    files.into_iter().collect()
}

/// Returns the untruncated output and Pi's trailing notice, or `None` if the baseline must be kept.
fn open_full_output<'a>(baseline: &'a BaselineResult, cwd: &Path) -> Option<(Box<dyn Source + 'a>, &'a str)> {
    let text = baseline.text.as_str();
    let wrap_text = |text: &'a str| Box::new(Cursor::new(text.as_bytes())) as Box<dyn Source>;
    // Pi appends its notice after a blank line.
    let (output, trailer) = text.rsplit_once("\n\n").unwrap_or(("", text));
    match baseline.tool.as_str() {
        "read" if baseline.args.offset.is_some() || baseline.args.limit.is_some() => None,
        // Pi found the file under another spelling, so a `write` to it could not be guarded.
        "read" if !resolve_path(baseline.args.path.as_ref()?, cwd).exists() => None,
        "read" if baseline.truncated => {
            Some((Box::new(open_if_unchanged(&resolve_path(baseline.args.path.as_ref()?, cwd), output)?), ""))
        }
        "bash" | "powershell" if baseline.truncated => {
            let status = if baseline.is_error { trailer } else { "" };
            Some((Box::new(File::open(baseline.full_output_path.as_ref()?).ok()?), status))
        }
        "bash" | "powershell" if baseline.is_error => Some((wrap_text(output), trailer)),
        "grep" if trailer.starts_with('[') && !output.is_empty() => Some((wrap_text(output), trailer)),
        _ => Some((wrap_text(text), "")),
    }
}

/// Opens `path` if it is a regular file that starts with `expected_prefix`. It may have changed since Pi read it,
/// and a pipe can be read only once.
fn open_if_unchanged(path: &Path, expected_prefix: &str) -> Option<File> {
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    let mut actual_prefix = Vec::new();
    (&file).take(expected_prefix.len() as u64 + 4).read_to_end(&mut actual_prefix).ok()?;
    String::from_utf8_lossy(&actual_prefix).starts_with(expected_prefix).then_some(file)
}

fn insert_before_footer(excerpt: &str, notice: &str) -> String {
    match excerpt.rsplit_once('\n') {
        _ if notice.is_empty() => excerpt.to_owned(),
        Some((body, footer)) => format!("{body}\n\n{notice}\n{footer}"),
        None => format!("{notice}\n{excerpt}"),
    }
}
