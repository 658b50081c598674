//! The features of a candidate file, and the linear model over them.

use serde::Serialize;

const WEIGHTS: Features = include!("weights.in");

/// A `relative` feature is divided by its maximum over the candidates, so that its scale is that of any other question.
macro_rules! define_features {
    (relative { $($(#[$relative_doc:meta])* $relative:ident,)* } absolute { $($(#[$doc:meta])* $absolute:ident,)* }) => {
        #[derive(Debug, Clone, Default, Serialize)]
        pub(crate) struct Features {
            $($(#[$relative_doc])* pub $relative: f32,)*
            $($(#[$doc])* pub $absolute: f32,)*
        }

        impl Features {
            /// Returns the log odds of the file, up to a constant.
            pub(super) fn compute_score(&self) -> f32 {
                0.0 $(+ self.$relative * WEIGHTS.$relative)* $(+ self.$absolute * WEIGHTS.$absolute)*
            }
        }

        pub(super) fn normalize_features(mut rows: Vec<&mut Features>) {
            $(
                let maximum = rows.iter().map(|row| row.$relative).fold(1e-3, f32::max);
                rows.iter_mut().for_each(|row| row.$relative /= maximum);
            )*
        }
    };
}

define_features! {
    relative {
        /// BM25 of the whole file.
        text,
        /// BM25 of the best two adjacent lines.
        best_lines,
        /// BM25 of the best window of lines.
        best_window,
        /// BM25 of the start of the file, which often describes it.
        head,
        /// Consecutive words of the intent that are adjacent in the file.
        word_pairs,
        /// BM25 of the defined names.
        definitions,
        /// BM25 of the names of types.
        types,
        /// The best defined name that consists of several words of the intent.
        described_definition,
        /// Names of the intent that the file defines. A name counts less if other files define it too.
        named_definitions,
        /// The weight of the terms in the file name.
        file_name,
        /// The weight of the terms in the directory.
        directory,
        /// The scores of the candidates that import the file.
        importers,
        /// The matching definitions that other candidates use.
        used_definitions,
        /// The best score of another candidate in the same directory.
        best_sibling,
    }
    absolute {
        /// The fraction of the file name's words that match.
        file_name_precision,
        /// 1 if the file name is a name of the intent.
        has_requested_name,
        /// The fraction of the intent's quotations, paths and qualified names that the file contains.
        phrases,
        /// The logarithm of the file size.
        size,
        /// The number of directories in the path.
        depth,
        /// 1 if the file is not of the requested kind.
        is_other_kind,
        /// 1 if, although of another kind, the file is of one that the intent mentions.
        is_mentioned_kind,
        /// 1 for a file such as `index.js` or `mod.rs`.
        is_index,
    }
}
