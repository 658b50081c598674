//! The flags of a log line, and the keywords that set them.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use thresh_document::words::split_words;

/// The number of low bits of [`LineFlags`] that are features of the scorer. The weights depend on their order.
pub(crate) const FEATURE_FLAG_COUNT: usize = 29;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub(crate) struct LineFlags: u32 {
        const ERROR = 1 << 0;
        /// `error:`, `[ERROR]`: the word is the line's level, not part of a sentence.
        const ERROR_LABEL = 1 << 1;
        const FAIL = 1 << 2;
        const FAIL_LABEL = 1 << 3;
        /// `TypeError`, `IOException`.
        const EXCEPTION = 1 << 4;
        /// `error.c`, `test_failure`: only a name.
        const ERROR_IDENTIFIER = 1 << 5;
        const PROBLEM_WORD = 1 << 6;
        const NEGATION = 1 << 7;
        const COMPARISON = 1 << 8;
        const WARNING = 1 << 9;
        const PASS = 1 << 10;
        /// The line reports one passed test, regardless of the words in its name.
        const TEST_PASSED = 1 << 11;
        const FAILURE_MARKER = 1 << 12;
        const PROGRESS = 1 << 13;
        /// `12 passed`, `Failures: 0`.
        const TEST_COUNT = 1 << 14;
        const FAILURE_COUNT = 1 << 15;
        const NONZERO_EXIT = 1 << 16;
        const ZERO_EXIT = 1 << 17;
        const LOCATION = 1 << 18;
        const STACK_FRAME = 1 << 19;
        const QUOTED_SOURCE = 1 << 20;
        const NUMBERED_ITEM = 1 << 21;
        const BULLET = 1 << 22;
        const RULE = 1 << 23;
        /// A step of a CI job starts.
        const STEP_START = 1 << 24;
        const RED = 1 << 25;
        const BLANK = 1 << 26;
        const WORDLESS = 1 << 27;
        /// A CI service reports that a step failed.
        const STEP_FAILED = 1 << 28;
        /// Set only on keywords: a word that yields `TEST_COUNT` next to a number.
        const COUNTABLE = 1 << 31;
    }
}

const KEYWORDS: [(LineFlags, &str); 10] = [
    (
        LineFlags::ERROR,
        "error errors err errored fatal exception panic panicked traceback aborted aborting crashed segmentation \
         segfault sigsegv sigabrt sigkill critical severe emerg fehler erreur erro errore",
    ),
    (LineFlags::FAIL, "fail fails failed failing failure failures problems offenses violations fehlgeschlagen"),
    (
        LineFlags::PROBLEM_WORD,
        "cannot unable couldn undefined undeclared unresolved unexpected unexpectedly unhandled uncaught unrecognized \
         unsupported unknown unmet missing invalid illegal incorrect incompatible denied refused rejected forbidden \
         unauthorized unreachable timeout timed exceeded exceeds mismatch mismatched conflict conflicts broken corrupt \
         wrong bad killed terminated dumped deadlock overflow leak leaked violation caused differ differs duplicate \
         stalled died oom enoent eacces econnrefused etimedout",
    ),
    (LineFlags::NEGATION, "not no could doesn didn isn wasn can must never too required requires please"),
    (
        LineFlags::COMPARISON,
        "expected expect expecting actual received got want wanted assert assertion but instead diff",
    ),
    (LineFlags::WARNING, "warning warnings warn deprecated deprecation notice"),
    (LineFlags::PASS, "ok pass passed passing passes success successful successfully succeeded finished"),
    (
        LineFlags::PROGRESS,
        "downloading downloaded download installing installed compiling fetching unpacking selecting preparing setting \
         get hit ign cloning checking building resolving collecting using processing creating copying extracting \
         receiving remote updating adding generating loading linking reading writing info debug progress",
    ),
    (LineFlags::NONZERO_EXIT, "exit exited"),
    (LineFlags::COUNTABLE, "tests examples specs assertions skipped pending ignored"),
];

static FLAGS_BY_KEY: LazyLock<FxHashMap<u64, LineFlags>> = LazyLock::new(|| {
    KEYWORDS.iter().flat_map(|(flags, keywords)| split_words(keywords).map(|word| (word.key, *flags))).collect()
});

/// Returns the flags of the keyword whose hash is `key`, or empty flags for any other word.
pub(crate) fn classify_keyword(key: u64) -> LineFlags {
    FLAGS_BY_KEY.get(&key).copied().unwrap_or_default()
}

/// Returns the flags for status symbols, and for error words in other languages.
pub(crate) fn classify_non_ascii(line: &str) -> LineFlags {
    const ERROR_WORDS: [&str; 12] =
        ["错误", "錯誤", "失败", "失敗", "异常", "エラー", "오류", "실패", "шибка", "ОШИБКА", "сбой", "échec"];
    let symbol_flags = line.chars().take(40).fold(LineFlags::empty(), |flags, symbol| match symbol {
        '✗' | '✘' | '✖' | '✕' | '×' | '❌' | '●' | '⨯' | '💥' | '🚨' => {
            flags | LineFlags::FAILURE_MARKER
        }
        '✓' | '✔' | '√' | '✅' => flags | LineFlags::TEST_PASSED,
        '⚠' => flags | LineFlags::WARNING,
        _ => flags,
    });
    let has_letters = line.chars().any(|c| !c.is_ascii() && c.is_alphabetic());
    symbol_flags
        | if has_letters && ERROR_WORDS.iter().any(|word| line.contains(word)) {
            LineFlags::ERROR | LineFlags::ERROR_LABEL
        } else {
            LineFlags::empty()
        }
}
