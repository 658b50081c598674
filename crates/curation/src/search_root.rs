//! Finds the directory that the paths in search hits are relative to.

use std::io::Read;
use std::path::{Path, PathBuf};

use thresh_os::paths::resolve_path;
use thresh_output::{Source, parse_hit_path};
use thresh_shell::{CommandAnalysis, OutputKind};

const SAMPLE_BYTES: u64 = 8192;

/// Returns `None` unless `analysis` is that of a search and a hit in `source` names an existing file. `search_path` is
/// the `path` argument of Pi's `grep`, whose hits are relative to it.
pub(crate) fn find_search_root(
    source: &mut dyn Source,
    analysis: Option<&CommandAnalysis>,
    search_path: Option<&str>,
    cwd: &Path,
) -> Option<PathBuf> {
    let analysis = analysis.filter(|analysis| analysis.output_kind == OutputKind::SearchHits)?;
    let mut sample = Vec::new();
    source.rewind().and_then(|()| source.take(SAMPLE_BYTES).read_to_end(&mut sample)).ok()?;
    source.rewind().ok()?;
    let sample = thresh_text::terminal::strip_control_sequences(&String::from_utf8_lossy(&sample));
    // After `cd`, the directory of the command is an ancestor of its operands.
    let operands: Vec<PathBuf> = analysis.source_files.iter().map(|operand| operand.to_path(cwd)).collect();
    let candidates: Vec<PathBuf> = (search_path.map(|path| resolve_path(path, cwd)).into_iter())
        .chain(operands.iter().take(1).flat_map(|operand| operand.ancestors().map(Path::to_owned)))
        .chain([cwd.to_owned()])
        .collect();
    let mut hit_paths = sample.lines().filter_map(parse_hit_path);
    hit_paths.find_map(|path| candidates.iter().find(|root| root.join(path).is_file()).cloned())
}
