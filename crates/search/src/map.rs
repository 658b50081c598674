//! Describes a tree: its directories, its main files and their main definitions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::FxHashMap;
use thresh_document::Section;
use thresh_text::format::pluralize;

use crate::answer::Answer;
use crate::file_kind::{FileKind, get_module_name, is_listed, split_path};
use crate::imports::list_imports;
use crate::parallel::filter_map_parallel;
use crate::question::normalize_name;
use crate::source_file::SourceFile;
use crate::tree::{Tree, TreeFile};

const MAX_DIRECTORY_COUNT: usize = 40;
const MAX_TOP_LEVEL_FILE_COUNT: usize = 20;
const FILES_PER_PAGE: usize = 24;
const MAX_DEFINITION_COUNT: usize = 7;
const MAX_NAME_BYTES: usize = 60;
/// The number of files whose imports are counted.
const MAX_SAMPLE_COUNT: usize = 2000;

pub(crate) fn write_map(tree: &Tree, answer: &mut Answer) -> Result<()> {
    if answer.page_index == 0 {
        write_directories(tree, answer);
    }
    let mut files = rank_main_files(tree)?;
    files.retain(|file| !answer.progress.contains_file(&file.path));
    let mut described = Vec::new();
    let mut batches = files.chunks(FILES_PER_PAGE);
    while described.is_empty()
        && let Some(batch) = batches.next()
    {
        described = filter_map_parallel(batch, tree.cancellation, |(): &mut (), file| {
            SourceFile::load(tree, file).map(|file| (list_main_definitions(&file).unwrap_or_default(), file))
        })?;
    }
    answer.has_more = batches.next().is_some();
    for (definitions, file) in &described {
        answer.write_file(file, &[]);
        let separator = if definitions.is_empty() { "" } else { ": " };
        answer.write_note(&format!("{}{separator}{definitions}", pluralize(file.line_count() as u64, "line")));
    }
    let file_count = pluralize(tree.files.len() as u64, "file");
    answer.clauses.push(format!("Map of {file_count}, {} of them described, main files first", described.len()));
    Ok(())
}

/// Writes the largest directories with their file counts, and the files at the top level.
fn write_directories(tree: &Tree, answer: &mut Answer) {
    let mut directories = BTreeMap::<&str, (u64, f32)>::new();
    for file in &tree.files {
        for (depth, (offset, _)) in file.path.match_indices('/').enumerate() {
            let (file_count, weight) = directories.entry(&file.path[..=offset]).or_default();
            *file_count += 1;
            // A parent always outweighs its children, so the listed directories form a tree.
            *weight += if file.kind == FileKind::Source { 1.0 } else { 0.2 } / (1 + depth * depth) as f32;
        }
    }
    let mut directories = Vec::from_iter(directories);
    directories.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
    let omitted_count = directories.len().saturating_sub(MAX_DIRECTORY_COUNT);
    directories.truncate(MAX_DIRECTORY_COUNT);
    directories.sort_by_key(|(path, _)| *path);
    answer
        .body
        .extend(directories.iter().map(|(path, (count, _))| format!("{path} ({})\n", pluralize(*count, "file"))));
    if omitted_count > 0 {
        answer.write_note(&format!("smaller directories not listed: {omitted_count}"));
    }
    let paths = tree.files.iter().filter(|file| file.kind > FileKind::Test).map(|file| &*file.path);
    let names: Vec<&str> = paths.filter(|path| !path.contains('/') && !path.starts_with('.')).collect();
    if !names.is_empty() {
        let ellipsis = if names.len() > MAX_TOP_LEVEL_FILE_COUNT { ", …" } else { "" };
        let names = names[..names.len().min(MAX_TOP_LEVEL_FILE_COUNT)].join(", ");
        answer.write_note(&format!("documents and configuration at the top level: {names}{ellipsis}"));
    }
}

/// Orders the files by kind, then by size, number of importers, depth and whether they are entry points.
fn rank_main_files<'t>(tree: &'t Tree) -> Result<Vec<&'t TreeFile>> {
    let sources: Vec<&TreeFile> = tree.files.iter().filter(|file| file.kind == FileKind::Source).collect();
    let sample: Vec<&TreeFile> = sources.iter().copied().step_by(sources.len() / MAX_SAMPLE_COUNT + 1).collect();
    let imports = filter_map_parallel(&sample, tree.cancellation, |buffer: &mut Vec<u8>, file| {
        tree.read_file(file, buffer).map(list_imports)
    })?;
    // For each module name: the number of importers, and of files that have that name.
    let mut counts = FxHashMap::<String, (f32, f32)>::default();
    imports.into_iter().flatten().for_each(|name| counts.entry(name).or_default().0 += 1.0);
    let normalize_module = |file: &TreeFile| normalize_name(get_module_name(&file.path));
    sources.iter().for_each(|file| counts.entry(normalize_module(file)).or_default().1 += 1.0);
    let mut files: Vec<&TreeFile> = tree.files.iter().collect();
    files.sort_by_cached_key(|file| {
        let (importer_count, namesake_count) = counts.get(&normalize_module(file)).copied().unwrap_or_default();
        let is_entry_point = is_listed("main lib app cli server readme", split_path(&file.path).1);
        let score = (file.byte_count.min(60_000) as f32).ln_1p()
            + 0.6 * (importer_count / namesake_count.max(1.0)).ln_1p()
            - 0.5 * file.path.matches('/').count() as f32
            + if is_entry_point { 1.5 } else { 0.0 };
        (file.kind, Reverse((score * 1000.0) as i32))
    });
    Ok(files)
}

/// Returns the names and line numbers of the largest definitions, in line order.
fn list_main_definitions(file: &SourceFile) -> Option<String> {
    let parsed = file.parse(true)?;
    let sections = &parsed.outline.sections;
    // The members of a class or a module that fills the file are listed too.
    let fills_file = |index: usize| sections[index].pieces.len() * 10 > parsed.document.len() * 7;
    let is_main = |section: &&Section| {
        section.is_listed
            && section.name.len() <= MAX_NAME_BYTES
            && section.name != "tests"
            && section.parent.is_none_or(fills_file)
    };
    let mut sizes = FxHashMap::<&str, (u64, usize)>::default();
    for section in sections.iter().filter(is_main) {
        let line = parsed.document.line_number(section.heading.start);
        sizes.entry(&section.name).or_insert((line, 0)).1 += section.pieces.len();
    }
    let mut definitions = Vec::from_iter(sizes);
    definitions.sort_by_key(|(name, (line, size))| (name.starts_with('_'), Reverse(*size), *line));
    let omitted_count = definitions.len().saturating_sub(MAX_DEFINITION_COUNT);
    definitions.truncate(MAX_DEFINITION_COUNT);
    definitions.sort_by_key(|(_, (line, _))| *line);
    let names = definitions.iter().map(|(name, (line, _))| format!("{name}:{line}"));
    Some(names.chain((omitted_count > 0).then(|| format!("{omitted_count} more"))).collect::<Vec<_>>().join(", "))
}
