#!/usr/bin/env python3
"""Records runs.jsonl.gz: real runs of tools that the corpus lacks, on small generated projects with a planted fault.

Needs go, g++, javac, mvn, node, prove, mocha, jest, tsc, eslint, ruff and mypy on the PATH. The gold lines of a run are
those that match its pattern; the patterns are model-written.
"""

import gzip
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TOPICS = [
    "parse",
    "merge",
    "render",
    "encode",
    "resolve",
    "retry_on_error",
    "reject_invalid",
    "flush",
    "report_failure",
    "sort",
]
VARIANTS = ["empty", "nested", "large", "unicode", "twice", "negative", "sparse", "mixed"]
NAMES = [f"{topic}_{variant}" for topic in TOPICS for variant in VARIANTS]
BAD = {"merge_unicode", "flush_twice"}


def each(template, good="", bad="", names=NAMES):
    return "".join(
        template.replace("NAME", name).replace("BODY", bad if name in BAD else good) + "\n" for name in names
    )


def go_tests(bad):
    return {
        "go.mod": "module shop\ngo 1.20\n",
        "shop_test.go": 'package shop\nimport "testing"\n'
        + each("func Test_NAME(t *testing.T) { BODY }", 't.Log("fixture ready")', bad),
    }


def js_tests(header, bad):
    return {"package.json": "{}", "shop.test.js": header + each("it('NAME', () => {\n  BODY\n});", "", bad)}


def py_tests(bad):
    return {
        "test_shop.py": "import logging, unittest\nclass Shop(unittest.TestCase):\n"
        + each("    def test_NAME(self):\n        BODY", "logging.warning('cache is cold')", bad)
    }


def cpp(bad):
    head = "#include <algorithm>\n#include <list>\n#include <string>\nint stock_level(int);\n"
    return {"shop.cpp": head + each("int NAME(int unused) { BODY return 0; }", "", bad, NAMES[:40]) + "int main() {}\n"}


def java(bad):
    methods = each(
        "  static void NAME() { java.util.List list = new java.util.ArrayList(); BODY }", "", bad, NAMES[:24]
    )
    calls = each('    System.out.println("INFO starting NAME"); NAME();', names=NAMES[:24])
    return "public class Shop {\n" + methods + "  public static void main(String[] a) {\n" + calls + "  }\n}\n"


POM = """<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
<build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId><version>3.11.0</version>
<configuration><compilerArgument>-Xlint:all</compilerArgument></configuration></plugin></plugins></build></project>"""
ASSERT = "const assert = require('node:assert');\n"
NODE = ASSERT + "const { it } = require('node:test');\n"

# A command, the files of its project, an intent, and the pattern of the gold lines.
RUNS = [
    (
        "go test -v ./...",
        go_tests('t.Errorf("total = %d, want %d", 41, 42)'),
        "see which tests fail",
        r"--- FAIL|total = ",
    ),
    (
        "go test -v ./...",
        go_tests('var m map[string]int; m["a"] = 1'),
        "why does it crash",
        r"--- FAIL|^panic: |shop_test.go:\d+ \+",
    ),
    ("go test -v ./...", go_tests(""), "run the tests", r"^ok "),
    (
        "node --test",
        js_tests(NODE, "assert.deepEqual({ sku: 1 }, { sku: 2 });"),
        "run the suite",
        r"^not ok|loosely deep-equal|^# fail",
    ),
    ("node --test --test-reporter=spec", js_tests(NODE, "null.price;"), "测试为什么失败", r"^✖ \w+_|TypeError|ℹ fail"),
    ("node --test", js_tests(NODE, ""), "check that everything passes", r"^# (pass|fail)"),
    (
        "mocha shop.test.js",
        js_tests(ASSERT, "assert.strictEqual('eur', 'usd');"),
        "what is failing",
        r"failing|\) \w+:|AssertionError|!==",
    ),
    (
        "jest --verbose",
        js_tests("", "expect([1, 2]).toEqual([1, 3]);"),
        "verify my change",
        r"● |^ +[-+] +\d,|^Tests:|toEqual\(expected",
    ),
    (
        "jest --verbose",
        js_tests("", "require('./gone');"),
        "pourquoi les tests échouent",
        r"● |Cannot find module|^Tests:",
    ),
    (
        "python3 -m unittest -v",
        py_tests("self.assertEqual(41, 42)"),
        "see the failures",
        r"^FAIL|^AssertionError|line \d+, in test",
    ),
    ("python3 -m unittest -v", py_tests("{}['sku']"), "did my fix work", r"^ERROR|^FAILED|^KeyError|line \d+, in test"),
    ("python3 -m unittest -v", py_tests("pass"), "how many tests ran", r"^Ran "),
    (
        "prove -v shop.t",
        {"shop.t": "use Test::More;\n" + each("is(BODY, 42, 'NAME');", "42", "41") + "done_testing;\n"},
        "warum schlagen die Tests fehl",
        r"^not ok|got:|expected:|^Result",
    ),
    ("g++ -Wall -Wextra shop.cpp", cpp("std::string s = 5;"), "build it", r"error: |std::string s = 5"),
    (
        "g++ -Wall -Wextra shop.cpp",
        cpp("std::list<int> l; std::sort(l.begin(), l.end());"),
        "find the compile error",
        r"error: |required from here",
    ),
    (
        "g++ -Wall -Wextra shop.cpp",
        cpp("stock_level(1);"),
        "why is there no binary",
        r"undefined reference|ld returned",
    ),
    (
        "javac -Xlint:all Shop.java",
        {"Shop.java": java("list.frob();")},
        "compile after the rename",
        r"error|symbol:|location:",
    ),
    (
        "java Shop.java",
        {
            "Shop.java": java(
                'try { Integer.parseInt("x"); } catch (Exception e) { throw new IllegalStateException("bad quantity", e); }'
            )
        },
        "почему программа падает",
        r"^Exception|^Caused by|at Shop\.",
    ),
    (
        "mvn -B -ntp compile",
        {"pom.xml": POM, "src/main/java/Shop.java": java('int n = "one";')},
        "does it compile",
        r"ERROR.*incompatible|BUILD FAILURE",
    ),
    (
        "tsc --noEmit --strict --extendedDiagnostics --types '' --lib es5 shop.ts",
        {"shop.ts": each("export function NAME(n: number): number { BODY }", "return n;", "return String(n);")},
        "typecheck",
        r"error TS",
    ),
    (
        "eslint --no-eslintrc --rule no-undef:2 --rule no-unused-vars:1 shop.js",
        {"shop.js": each("function NAME() { BODY }", "", "basket();")},
        "which lint errors block the commit",
        r"  error  |^/.*shop.js|problems",
    ),
    (
        "ruff check --no-cache shop.py",
        {"shop.py": each("import NAME", names=NAMES[:25]) + "print(basket)\n"},
        "is any name undefined",
        r"F821",
    ),
    (
        "mypy shop.py",
        {"shop.py": each("def NAME(n: int) -> int:\n    BODY", "return reveal_type(n)", "return str(n)")},
        "fix the type errors",
        r"error",
    ),
]


def record(number, command, files, intent, pattern):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        run = subprocess.run(
            command, shell=True, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
    tool = command.split()[0]
    text = run.stdout.replace(folder, "/home/dev/shop").replace(str(Path(shutil.which(tool)).parent.parent), "/usr")
    text = re.sub(r"https?://[\w.:-]+", "https://host.example", text)
    text = re.sub(r"(?<=Unknown host )[\w.-]+", "host.example", text)
    gold = [[at, at] for at, line in enumerate(text.split("\n"), 1) if re.search(pattern, line)]
    if not gold:
        sys.exit(f"{command}: no line matches {pattern}\n{text[-1000:]}")
    return {
        "id": f"run-{number}-{tool}",
        "source": f"runs:{tool}",
        "kind": "log",
        "tool": "bash",
        "command": command,
        "exit_code": run.returncode,
        "intent": intent,
        "text": text,
        "gold": gold,
        "labels": "model-labelled",
    }


if __name__ == "__main__":
    lines = "".join(json.dumps(record(number, *run)) + "\n" for number, run in enumerate(RUNS))
    Path(__file__).with_name("runs.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))
