//! Parses the result of reading a directory: `### path` starts a file, and `@@ first-last` a block of its lines.

/// The lines of one file that a result shows.
#[derive(Debug, PartialEq, Eq)]
pub struct FileBlocks<'a> {
    pub path: &'a str,
    /// The first line number and the lines of each block. Empty for a file that is only named.
    pub blocks: Vec<(usize, Vec<&'a str>)>,
}

/// Returns the files of `result` in order. An excerpt of one file has none, because a header inside a block is content.
pub fn parse_file_blocks(result: &str) -> Vec<FileBlocks<'_>> {
    let (mut files, mut lines) = (Vec::new(), result.split('\n'));
    while let Some(line) = lines.next() {
        if let Some(path) = line.strip_prefix("### ") {
            files.push(FileBlocks { path, blocks: Vec::new() });
        } else if let Some((first, last)) = parse_block_header(line) {
            let block = lines.by_ref().take(last.saturating_sub(first).saturating_add(1)).collect();
            if let Some(file) = files.last_mut() {
                file.blocks.push((first, block));
            }
        }
    }
    files
}

fn parse_block_header(line: &str) -> Option<(usize, usize)> {
    let (first, last) = line.strip_prefix("@@ ")?.split(' ').next()?.split_once('-')?;
    Some((first.parse().ok()?, last.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_inside_a_block_is_content() {
        let expected = [
            FileBlocks { path: "a.md", blocks: vec![(4, vec!["### Title", "@@ 1-2"])] },
            FileBlocks { path: "b.rs", blocks: vec![] },
        ];
        assert_eq!(parse_file_blocks("### a.md\n@@ 4-5\n### Title\n@@ 1-2\n@@ (note)\n### b.rs\n[footer]"), expected);
        assert_eq!(parse_file_blocks("@@ 1-1\n### Title\n[footer]"), []);
    }
}
