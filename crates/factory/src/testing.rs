//! Shared configuration of the unit tests.

use proptest::test_runner::{Config, RngSeed};

pub(crate) fn create_proptest_config() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
