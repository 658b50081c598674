//! Each supported layout loses its secret and nothing else.

mod common;

use common::{ATTRIBUTED_LAYOUTS, LAYOUTS, PREFIX_COUNT, add_prefix};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use thresh_secrets::{KnownValues, REDACTION_MARK, StreamRedactor, redact};

const RANDOM: &str = "R7mQ2xVb9KdL4sTn8WcY3hJf6ZpA1uEg5NoB";

#[test]
fn only_the_value_is_replaced_under_every_prefix() {
    let prefixed = LAYOUTS.iter().flat_map(|layout| (0..PREFIX_COUNT).map(|index| add_prefix(layout, index)));
    let mut failures = Vec::new();
    for layout in prefixed.chain(ATTRIBUTED_LAYOUTS.iter().map(|layout| layout.to_string())) {
        for value in ["swordfish", "Tr0ub4dor-3!x", RANDOM] {
            let actual = redact(&layout.replacen("@@", value, 1)).into_owned();
            if actual != layout.replacen("@@", REDACTION_MARK, 1) {
                failures.push(format!("{actual:?}"));
                break;
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn bare_key_is_secret_only_in_a_signing_section() {
    assert_eq!(redact(&format!(r#"{{"Jwt":{{"Key":"{RANDOM}"}}}}"#)), r#"{"Jwt":{"Key":"[REDACTED]"}}"#);
    assert!(!thresh_secrets::contains_secret(&format!(r#"{{"cache":{{"key":"{RANDOM}"}}}}"#)));
}

#[test]
fn generated_literals_in_source_code_are_redacted() {
    let layouts = [
        "define( 'DB_PASSWORD', '@@' );",
        "#define WIFI_PASSWORD \"@@\"",
        "key = os.environ.get('SECRET_KEY', '@@')",
        "const secret = process.env.JWT_SECRET || '@@';",
        "req.Header.Set(\"X-Api-Key\", \"@@\")",
        "get(url, auth=(\"admin\", \"@@\"))",
        "String PASSWORD =\n    \"@@\";",
        "pass = @@",
    ];
    for layout in layouts {
        assert_eq!(redact(&layout.replace("@@", RANDOM)), layout.replace("@@", REDACTION_MARK));
    }
}

#[test]
fn vendor_tokens_need_no_key() {
    let prefixes =
        [["gh", "p_"], ["sk-", "ant-api03-"], ["xox", "b-1-"], ["AI", "za"], ["gl", "pat-"], ["sk_", "live_"]];
    let mut tokens = prefixes.map(|parts| parts.concat() + RANDOM).to_vec();
    tokens.push(["AK", "IA", "Q3EGRT5WXZ2MB7NP"].concat());
    tokens.push(["ey", "JhbGciOiJIUzI1NiJ9.", "ey", "JzdWIiOiIxIn0.", RANDOM].concat());
    for token in tokens {
        assert_eq!(redact(&format!("using {token}.")), "using [REDACTED].", "{token}");
    }
}

#[test]
fn private_keys_are_redacted_even_if_truncated() {
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} EC PRIVATE {}-----", "KEY"));
    let body = format!("{RANDOM}/{RANDOM}\n{RANDOM}+{RANDOM}\nZm9v==");
    let whole = format!("{begin}\n{body}\n{end}");
    let keys = [
        format!("{begin}\n{body}"),
        format!("{body}\n{end}"),
        whole.replace('\n', "\\n"),
        whole.replace('\n', " "),
        whole,
    ];
    for (key, prefix_index) in keys.iter().flat_map(|key| (0..PREFIX_COUNT).map(move |index| (key, index))) {
        let redacted = redact(&add_prefix(&format!("{key}\nerror: bad key"), prefix_index)).into_owned();
        assert!(
            !redacted.contains(RANDOM) && !redacted.contains("Zm9v") && redacted.contains("error: bad key"),
            "{redacted}"
        );
    }
}

#[test]
fn a_hunk_header_of_a_secret_file_is_redacted() {
    assert_eq!(
        redact("+++ b/.env\n@@ -4 +4 @@ A=one\n+B=two\n"),
        "+++ b/.env\n@@ -4 +4 @@ A=[REDACTED]\n+B=[REDACTED]\n"
    );
}

#[test]
fn a_distinctive_value_is_redacted_wherever_it_occurs() {
    assert_eq!(redact("tried swordfish\npassword: swordfish"), "tried [REDACTED]\npassword: [REDACTED]");
    assert_eq!(redact("DB_PASSWORD=postgres\nstarting postgres"), "DB_PASSWORD=[REDACTED]\nstarting postgres");
    let mut known = KnownValues::default();
    known.collect(&format!("DB_PASSWORD=swordfish\nSALT={RANDOM}\nHOST=localhost\n"), true);
    assert_eq!(known.redact(&format!("swordfish, {RANDOM}, localhost")), "[REDACTED], [REDACTED], localhost");
}

fn generate_document() -> impl Strategy<Value = (String, Vec<String>)> {
    let entry = (select(LAYOUTS), 0..PREFIX_COUNT, "[g-w]{3}[0-9][A-Za-z0-9]{6,30}");
    prop::collection::vec(entry, 1..8).prop_map(|entries| {
        let blocks = entries.iter().map(|(layout, index, value)| add_prefix(&layout.replacen("@@", value, 1), *index));
        (blocks.collect::<Vec<_>>().join("\n---\n"), entries.into_iter().map(|(.., value)| value).collect())
    })
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..Config::default() })]

    #[test]
    fn redaction_is_complete_and_idempotent_and_keeps_lines((text, values) in generate_document()) {
        let redacted = redact(&text);
        prop_assert!(values.iter().all(|value| !redacted.contains(value)), "{}", redacted);
        prop_assert_eq!(redacted.lines().count(), text.lines().count());
        prop_assert_eq!(&redact(&redacted), &redacted);
    }

    #[test]
    fn chunk_boundaries_do_not_matter((text, _) in generate_document(), chunk_bytes in 20..300usize) {
        let text = text.repeat(3);
        let mut output = Vec::new();
        let redactor = StreamRedactor::scan_in_chunks(&mut text.as_bytes(), Default::default(), chunk_bytes, 1000).unwrap();
        redactor.write_redacted(&mut text.as_bytes(), &mut output).unwrap();
        prop_assert_eq!(String::from_utf8(output).unwrap(), redact(&text));
    }
}
