//! Gradient-boosted decision trees in the format that `bench/pages/fit.py` writes.
//!
//! Each line is one complete tree of [`DEPTH`] levels: the splits as feature index and threshold in breadth-first
//! order, then the leaf values. Lines that start with `#` are comments.

const DEPTH: usize = 5;
const LEAF_COUNT: usize = 1 << DEPTH;
/// Number of trees traversed in lockstep, to hide the data dependency between the levels of one tree.
const TREE_BATCH_SIZE: usize = 16;

pub(super) struct Forest(Vec<Tree>);

struct Tree {
    splits: [(usize, f32); LEAF_COUNT - 1],
    leaves: [f32; LEAF_COUNT],
}

impl Forest {
    pub(super) fn parse(model: &str) -> Self {
        let trees = model.lines().filter(|line| !line.starts_with('#')).map(|line| {
            let mut numbers = line.split(' ').map(str::parse::<f32>);
            let mut next_number = || numbers.next().and_then(Result::ok).expect("the built-in model is well formed");
            Tree {
                splits: std::array::from_fn(|_| (next_number() as usize, next_number())),
                leaves: std::array::from_fn(|_| next_number()),
            }
        });
        Self(trees.collect())
    }

    /// Returns the probability that the block described by `features` is content.
    pub(super) fn predict(&self, features: &[f32]) -> f32 {
        let mut log_odds = 0.0_f32;
        for trees in self.0.chunks(TREE_BATCH_SIZE) {
            let mut nodes = [0; TREE_BATCH_SIZE];
            for _ in 0..DEPTH {
                for (tree, node) in trees.iter().zip(&mut nodes) {
                    let (feature, threshold) = tree.splits[*node];
                    *node = 2 * *node + 1 + usize::from(features[feature] > threshold);
                }
            }
            trees.iter().zip(nodes).for_each(|(tree, node)| log_odds += tree.leaves[node - tree.splits.len()]);
        }
        1.0 / (1.0 + (-log_odds).exp())
    }
}
