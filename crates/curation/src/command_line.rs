//! Curation of a file, a pipe or a program's output, for agents that have only a shell.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use tempfile::SpooledTempFile;
use thresh_host::Call;
use thresh_output::{OutputMetadata, Request, Source, apply_policy, curate, derive_hints, truncate_output};

use crate::search_root::find_search_root;
use crate::tool_result::resolve_source_files;
use crate::usage_log::{UsageRecord, record_usage};

/// Longer input is spooled to a temporary file.
const MAX_MEMORY_BYTES: usize = 8 << 20;

pub(crate) fn curate_stream(
    call: &Call,
    source: &mut dyn Source,
    request: &Request,
    tool: &str,
) -> Result<Option<String>> {
    let cwd = &call.session.cwd;
    let analysis = request.command.map(thresh_shell::analyze);
    let hints = analysis.as_ref().map(derive_hints);
    let request = &Request { hints: hints.as_ref(), ..*request };
    let Some(mut source) = apply_policy(source, request, cwd)? else { return Ok(None) };
    let mut metadata = OutputMetadata::new(request);
    (metadata.tool, metadata.notice) = (Some(tool.to_owned()), source.notice());
    metadata.search_root = find_search_root(&mut source, analysis.as_ref(), None, cwd);
    let mut files = analysis.map(|analysis| resolve_source_files(&analysis, cwd)).unwrap_or_default();
    files.extend(request.path.and_then(|path| std::path::absolute(path).ok()).filter(|path| path.is_file()));
    metadata.record_source_files(files);
    let store = call.open_output_store()?;
    let rendered = store.render_redacted(&mut source, request, &metadata)?;
    if rendered.part.is_none() {
        record_usage(call, &UsageRecord::new(&call.session.id, tool, &rendered.text));
        return Ok(None);
    }
    let baseline = truncate_output(&mut source, request.origin, store.size_limits())?;
    record_usage(call, &UsageRecord::new(&call.session.id, tool, &baseline.text).with_excerpt(&rendered.text));
    Ok(Some(metadata.prepend_notice(rendered.text) + "\n"))
}

/// Returns one line that says why `source` is cut or left whole for `request`. Stores and records nothing.
pub fn explain_curation(call: &Call, source: &mut dyn Source, request: &Request) -> Result<String> {
    let Some(mut source) = apply_policy(source, request, &call.session.cwd)? else {
        return Ok("not cut: secret files and instruction files are never cut".to_owned());
    };
    Ok(curate(&mut source, request, call.open_output_store()?.size_limits())?.explain_decision())
}

/// Runs `program`, and returns its combined stdout and stderr and its exit code.
pub fn capture_output(program: &OsStr, arguments: &[OsString]) -> io::Result<(SpooledTempFile, i32)> {
    let (mut command, mut output) = (thresh_os::create_command(program), SpooledTempFile::new(MAX_MEMORY_BYTES));
    command.args(arguments);
    thresh_os::run_in_foreground(command, &mut output).map(|exit_code| (output, exit_code))
}

/// Copies `input` into a seekable buffer.
pub fn spool_input(mut input: impl Read) -> Result<SpooledTempFile> {
    let mut spooled = SpooledTempFile::new(MAX_MEMORY_BYTES);
    io::copy(&mut input, &mut spooled).context("cannot buffer the input")?;
    Ok(spooled)
}

/// Opens `path`, or standard input for `-`, as a seekable source.
pub fn open_input(path: &Path) -> Result<Box<dyn Source>> {
    if path == "-" {
        return Ok(Box::new(spool_input(io::stdin().lock())?));
    }
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    match file.metadata()? {
        metadata if metadata.is_dir() => bail!("{} is a directory", path.display()),
        metadata if metadata.is_file() && metadata.len() > 0 => Ok(Box::new(file)),
        _ => Ok(Box::new(spool_input(file)?)),
    }
}
