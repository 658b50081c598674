//! The files that a command line writes, moves and removes.

use std::collections::HashMap;

use crate::expand::{Expander, Field};
use crate::options::{Arguments, is_listed};
use crate::path::{MovedFile, PathExpression, WorkingDirectory};
use crate::stream::{Content, Stream};
use crate::wrappers::GIT_OPTIONS;

/// A file whose content is replaced with text that does not derive from it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct OverwrittenFile {
    pub path: PathExpression,
    /// The new content, if it is statically known.
    pub text: Option<String>,
}

#[derive(Default)]
pub(crate) struct FileEffects {
    pub overwritten_files: Vec<OverwrittenFile>,
    pub moved_files: Vec<MovedFile>,
    pub modified_files: Vec<PathExpression>,
    /// The files that hold literal text, each with its index in `overwritten_files`.
    literal_files: HashMap<PathExpression, (Stream, usize)>,
}

impl FileEffects {
    pub(crate) fn get_literal_content(&self, path: &PathExpression) -> Option<&Stream> {
        self.literal_files.get(path).map(|(stream, _)| stream)
    }

    pub(crate) fn record_write(
        &mut self,
        path: PathExpression,
        stream: &Stream,
        is_append: bool,
        expander: &mut Expander,
    ) {
        if path.as_str().starts_with("/dev/")
            || path.as_str().starts_with(">(")
            || !expander.consume_budget(stream.estimate_size())
        {
            return;
        }
        self.modified_files.push(path.clone());
        let previous = self.literal_files.remove(&path);
        let (content, index) = match previous {
            Some((mut content, index)) if is_append => {
                content.append(stream.clone());
                (content, index)
            }
            _ if is_append || stream.content == Content::Computed || is_derived_from(stream, &path) => return,
            _ => {
                self.overwritten_files.push(OverwrittenFile { path: path.clone(), text: None });
                (stream.clone(), self.overwritten_files.len() - 1)
            }
        };
        self.overwritten_files[index].text = None;
        if let Content::Literal(text) = &content.content {
            self.overwritten_files[index].text =
                text.as_ref().filter(|text| expander.consume_budget(text.len())).cloned();
            self.literal_files.insert(path, (content, index));
        }
    }

    pub(crate) fn record_edit(&mut self, path: PathExpression) {
        if let Some((stream, index)) = self.literal_files.get_mut(&path) {
            stream.content = Content::Literal(None);
            self.overwritten_files[*index].text = None;
        }
        self.modified_files.push(path);
    }

    /// Records what `program` does to its operands.
    pub(crate) fn record_program(
        &mut self,
        program: &str,
        fields: &[Field],
        directory: &WorkingDirectory,
        expander: &mut Expander,
    ) {
        let mut directory = directory.clone();
        let value_options = match program {
            "git" => GIT_OPTIONS,
            "mv" | "cp" | "install" | "ln" => "-t --target-directory -S --suffix -m -o -g",
            "touch" | "truncate" => "-d -t -r -s --size --date --reference",
            "rm" | "unlink" | "shred" => "",
            _ => return,
        };
        let arguments = Arguments::parse(fields, value_options);
        let (mut action, mut operands) = (program, &arguments.operands[..]);
        if program == "git" {
            action = arguments.get_operand(0);
            let restores_files = action == "checkout" && fields.iter().any(|field| field.text == "--");
            if !is_listed("mv rm restore", action) && !restores_files || arguments.has_option("--cached --staged -n") {
                return;
            }
            let separator = fields.iter().position(|field| field.text == "--").filter(|_| restores_files);
            operands = separator.map_or(&operands[1..], |index| &fields[index + 1..]);
            arguments.get_values("-C").for_each(|target| directory.change_to(target, true));
        }
        let mut paths: Vec<PathExpression> = operands.iter().map(|operand| directory.create_path(operand)).collect();
        match action {
            "mv" | "cp" | "install" => {
                let target_directory =
                    arguments.get_value("-t --target-directory").map(|item| directory.create_path(item));
                let is_directory = target_directory.is_some() || paths.len() > 2;
                let Some(to) = target_directory.or_else(|| paths.pop()) else { return };
                let is_directory = is_directory || to.as_str().ends_with(['/', '.']);
                for from in paths {
                    if !expander.consume_budget(to.as_str().len()) {
                        return;
                    }
                    let target = if is_directory { to.join_file_name(&from) } else { to.clone() };
                    let content = match self.get_literal_content(&from) {
                        _ if from.as_str() == "/dev/null" => Stream::default(),
                        Some(content) if !arguments.has_option("-n --no-clobber") => content.clone(),
                        _ => Stream::from_content(Content::Computed),
                    };
                    self.record_write(target, &content, false, expander);
                    if action == "mv" {
                        self.literal_files.remove(&from);
                        self.modified_files.push(from.clone());
                    }
                    self.moved_files.push(MovedFile { from, to: to.clone(), is_copy: action != "mv" });
                }
            }
            "truncate" if arguments.get_value("-s --size").is_some_and(|size| size.text == "0") => {
                paths.into_iter().for_each(|path| self.record_write(path, &Stream::default(), false, expander));
            }
            "ln" => self.modified_files.extend(paths.pop()),
            _ => self.modified_files.extend(paths),
        }
    }
}

fn is_derived_from(stream: &Stream, path: &PathExpression) -> bool {
    let root = std::path::Path::new("/");
    let path = path.to_path(root);
    stream.sources.iter().any(|source| source.to_path(root) == path)
}
