//! Complete excerpts of typical outputs. Review changes with `cargo insta review`.

use insta::assert_snapshot;

use crate::common::{build_command_request, build_file_request, render_excerpt, repeat_template};

#[test]
fn failed_test_log() {
    let log = repeat_template("test cart::case_# ... ok\n", 0..200)
        + "test cart::applies_coupon ... FAILED\n"
        + &repeat_template("test order::case_# ... ok\n", 0..200)
        + "\nfailures:\n\n---- cart::applies_coupon stdout ----\n\
           thread 'cart::applies_coupon' panicked at src/cart.rs:88:9:\n\
           assertion `left == right` failed\n  left: 90\n right: 85\n\n\
           test result: FAILED. 400 passed; 1 failed; 0 ignored\n";
    assert_snapshot!(render_excerpt(log, build_command_request("cargo test", 101, "why does the test fail")));
}

#[test]
fn source_definition() {
    let filler = "    def handler_#(self, event):\n        return self.dispatch(event, #)\n\n";
    let source = "class Cache:\n".to_owned()
        + &repeat_template(filler, 0..40)
        + "    # Removes the oldest entry.\n    def evict(self):\n        self.entries.popitem(last=False)\n\n"
        + &repeat_template(filler, 40..80);
    assert_snapshot!(render_excerpt(source, build_file_request("cache.py", "look at evict()")));
}

#[test]
fn diff_hunk() {
    let change = "diff --git a/f#.c b/f#.c\n--- a/f#.c\n+++ b/f#.c\n@@ -1,2 +1,2 @@\n int count;\n-int size = 1;\n+int size = #;\n";
    let diff = repeat_template(change, 0..10)
        + "@@ -90 +90 @@ void connect()\n-timeout = 5;\n+timeout = 9;\n"
        + &repeat_template(change, 10..60);
    assert_snapshot!(render_excerpt(diff, build_command_request("git diff", 0, "did the timeout change")));
}

#[test]
fn search_hits() {
    let hits = repeat_template("src/cart.rs:#:    let total = price(order, customer, region);\n", 1..200)
        + "src/tax.rs:9:    let vat = price(exempt);\n"
        + &repeat_template("src/order.rs:#:    let total = price(order, customer, region);\n", 1..200);
    assert_snapshot!(render_excerpt(hits, build_command_request("grep -rn price src", 0, "which call is exempt")));
}
