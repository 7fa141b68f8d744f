"""Small projects with planted faults, the command that builds or tests each, and the facts its log must yield."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product

VERBS = ["parses", "rejects", "merges", "stores", "renders", "retries", "sorts", "escapes", "loads", "reports"]
THINGS = ["header", "invoice", "error", "cursor", "session", "failure", "token", "window", "queue", "warning"]
CASES = ["when empty", "with unicode", "after timeout", "in order", "without owner", "at limit", "from cache", "twice"]
NAMES = [" ".join(words) for words in product(VERBS, THINGS, CASES)]
SNAKE = [name.replace(" ", "_") for name in NAMES]
CAMEL = [name.title().replace(" ", "") for name in NAMES]


@dataclass
class Project:
    """`facts` are exact substrings of the log: test names, places and messages. A passing project has its summary."""

    name: str
    tool: str
    command: str
    files: dict[str, str]
    facts: list[str]
    setup: str = ""
    env: dict[str, str] = field(default_factory=dict)


def suite(names: list[str], render: Callable[[str, str], str], passing: str, faults: dict[int, str]) -> str:
    """One test a line, so that test N is on line N + 1."""
    return "".join(render(name, faults.get(index, passing)) + "\n" for index, name in enumerate(names))


def rust() -> Iterator[Project]:
    manifest = {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[workspace]\n'}
    faults = {
        120: 'assert_eq!(2 + 2, 5, "totals differ");',
        410: '"x1".parse::<u8>().unwrap();',
        700: "let v = vec![1]; let _ = v[v.len() + 2];",
    }
    for name, planted in [("cargo-test", faults), ("cargo-pass", {})]:
        tests = suite(SNAKE, lambda name, body: f"#[test] fn {name}() {{ {body} }}", "", planted)
        facts = [SNAKE[index] for index in planted] + [f"src/lib.rs:{index + 1}:" for index in planted]
        facts += ["totals differ", "right: 5", "InvalidDigit", "the index is 3"] if planted else ["800 passed"]
        yield Project(name, "cargo", "cargo test", manifest | {"src/lib.rs": tests}, facts, env={"RUST_BACKTRACE": "1"})
    faults = {40: 'let _n: u32 = "ten";', 130: "missing_helper();"}
    code = suite(SNAKE[:200], lambda name, body: f"pub fn {name}() {{ {body} }}", "old();", faults)
    files = manifest | {"src/lib.rs": code + '#[deprecated(note = "use new")]\npub fn old() {}\n'}
    facts = ["src/lib.rs:41:", "mismatched types", "src/lib.rs:131:", "cannot find function `missing_helper`"]
    yield Project("cargo-build", "cargo", "cargo build", files, [*facts, "use of deprecated function"])


def python() -> Iterator[Project]:
    library = {
        "shop.py": "def price(item):\n    return lookup(item) * 2\n\ndef lookup(item):\n    return {'a': 1}[item]\n"
    }
    faults = {
        90: "assert {'total': 3, 'tax': 1} == {'total': 4, 'tax': 1}",
        400: "[print('row', n, 'loaded') for n in range(300)]; shop.price('pear')",
        650: "raise TimeoutError('the till did not answer')",
    }
    facts = [SNAKE[index] for index in faults] + ["KeyError: 'pear'", "the till did not answer", "AssertionError"]
    for name, flags, planted in [
        ("pytest", "-v", faults),
        ("pytest-color", "-v --color=yes --tb=short", faults),
        ("pytest-pass", "-v", {}),
    ]:
        tests = suite(SNAKE, lambda name, body: f"def test_{name}(): {body}", "pass", planted) + "import shop\n"
        places = [
            "test_shop.py:91",
            "test_shop.py:401",
            "shop.py:5",
            "test_shop.py:651",
            "{'total': 3} != {'total': 4}",
        ]
        files = library | {"test_shop.py": tests}
        yield Project(name, "pytest", f"pytest {flags}", files, facts + places if planted else ["800 passed"])
    tests = suite(SNAKE, lambda name, body: f"  def test_{name}(self): {body}", "pass", faults)
    files = library | {"test_shop.py": f"import unittest, shop\nclass Shop(unittest.TestCase):\n{tests}"}
    places = ['test_shop.py", line 93', 'test_shop.py", line 403', 'shop.py", line 5', 'test_shop.py", line 653']
    yield Project("unittest", "python3", "python3 -m unittest -v", files, facts + places)
    files = {f"pkg/shop/{name}.py": "" for name in SNAKE[:400]} | {
        "pkg/shop/__init__.py": "",
        "pkg/fast.c": "#include <Python.h>\n#include <ledger.h>\n",
        "pkg/setup.py": "from setuptools import *\n"
        "setup(name='shop', version='1', packages=['shop'], ext_modules=[Extension('fast', ['fast.c'])])\n",
    }
    facts = ["fast.c:2:10", "ledger.h: No such file or directory", "Failed building wheel for shop"]
    yield Project("pip", "pip", "pip install --target out ./pkg", files, facts)


def javascript() -> Iterator[Project]:
    faults = {
        100: "expect({ total: 3, tax: 1 }).toEqual({ total: 4, tax: 1 })",
        420: "const cart = undefined; cart.items.push(1)",
        710: "expect('pear').toBe('plum')",
    }
    tests = suite(NAMES, lambda name, body: f"test('{name}', () => {{ {body} }});", "", faults)
    files = {"package.json": "{}", "shop.test.js": tests, "broken.test.js": "require('./gone');\n"}
    facts = [NAMES[index] for index in faults] + [f"shop.test.js:{index + 1}:" for index in faults]
    facts += ["reading 'items'", "plum", "Cannot find module './gone'", "broken.test.js:1:"]
    yield Project("jest", "jest", "jest --verbose", files, [*facts, '"total": 4'])
    yield Project("vitest", "vitest", "vitest run --globals --reporter=verbose", files, [*facts, '"total": 4'])
    faults = {100: "assert.strictEqual(3, 4)", 220: "throw new RangeError('no such shelf')"}
    tests = suite(NAMES[:400], lambda name, body: f"test('{name}', () => {{ {body} }});", "", faults)
    files = {
        "package.json": '{"scripts": {"test": "node --test"}}',
        "shop.test.js": "const { test } = require('node:test'), assert = require('assert'); " + tests,
    }
    facts = [NAMES[100], NAMES[220], "shop.test.js:101:", "shop.test.js:221:", "3 !== 4", "no such shelf"]
    yield Project("npm-test", "npm", "npm test", files, facts)
    files = {f"src/{name}.ts": "export const size: number = 1;\n" for name in SNAKE[:600]} | {
        "package.json": '{"scripts": {"build": "tsc --listEmittedFiles --listFiles"}}',
        "tsconfig.json": '{"compilerOptions": {"strict": true, "outDir": "out", "types": []}}',
        "src/cart.ts": "let a: number = 'ten';\nlet b: { id: number[] } = { id: [1] };\nlet c: { id: string[] } = b;\n",
    }
    facts = ["src/cart.ts(1,5)", "'string' is not assignable to type 'number'", "src/cart.ts(3,5)", "property 'id'"]
    yield Project("tsc", "tsc", "npm run build", files, facts)
    noisy = "var a = 1;\nconsole.log(a);\nif (a == 2) console.log(a);\n"
    rules = "{'no-var': 1, 'no-console': 1, eqeqeq: 1, 'no-const-assign': 2, 'no-dupe-keys': 2}"
    files = {f"src/{name}.js": noisy for name in SNAKE[:200]} | {
        "eslint.config.js": f"module.exports = [{{ rules: {rules} }}];\n",
        f"src/{SNAKE[70]}.js": noisy + "const limit = 1; limit = 2;\n",
        f"src/{SNAKE[150]}.js": noisy + "\nlet o = { id: 1, id: 2 };\n",
    }
    facts = [f"{SNAKE[70]}.js", "4:18", "'limit' is constant", f"{SNAKE[150]}.js", "5:18", "Duplicate key 'id'"]
    yield Project("eslint", "eslint", "eslint src", files, [*facts, "no-var", "no-console", "eqeqeq"])


def go() -> Iterator[Project]:
    faults = {
        150: 't.Errorf("total = %d, want %d", 3, 4)',
        380: 't.Fatal("the till is closed")',
        590: "var m map[int]int; m[1] = 2",
    }
    tests = suite(
        CAMEL[:600], lambda name, body: f"func Test{name}(t *testing.T) {{ {body} }}", 't.Log("opened shop")', faults
    )
    files = {"go.mod": "module shop\ngo 1.21\n", "shop_test.go": f'package shop; import "testing"; {tests}'}
    facts = [CAMEL[index] for index in faults] + [f"shop_test.go:{index + 1}" for index in faults]
    yield Project(
        "go-test", "go", "go test -v ./...", files, [*facts, "total = 3, want 4", "till is closed", "nil map"]
    )


def c() -> Iterator[Project]:
    def sources(faults: dict[int, str], compiler: str) -> dict[str, str]:
        body = "int spare; unsigned size = 3; if (n < size) return 1;"
        files = {
            f"src/{name}.c": f"int {name}(int n) {{\n  {body}\n  {faults.get(index, '')}\n  return 0;\n}}\n"
            for index, name in enumerate(SNAKE[:70])
        }
        rules = "shop: $(patsubst %.c,%.o,$(sort $(wildcard src/*.c)))\n\t$(CC) -o $@ $^\n"
        flags = f"CC = {compiler}\nCFLAGS = -g -Wall -Wextra -Werror=return-type\n"
        return files | {"src/main.c": "int main(void) { return 0; }\n", "Makefile": flags + rules}

    for compiler in ["gcc", "clang"]:
        files = sources({20: "n = shelf;", 45: "n = n.count;"}, compiler)
        facts = [
            f"{SNAKE[20]}.c:3:7",
            "undeclared",
            f"{SNAKE[45]}.c:3:8",
            "structure or union",
            "-Wunused-variable",
            "-Wsign-compare",
        ]
        yield Project(f"make-{compiler}", compiler, "make -k", files, facts)
    files = sources({30: "extern int audit(void); audit();"}, "gcc")
    yield Project(
        "make-link", "gcc", "make", files, [f"{SNAKE[30]}.c:3", "undefined reference to `audit'", "Makefile:4"]
    )


def java() -> Iterator[Project]:
    faults = {
        120: 'assertEquals("totals differ", 4, 3);',
        330: 'throw new IllegalStateException("the till is closed");',
    }
    chatter = (
        'System.out.println("INFO  shop.Store - opened connection " + System.nanoTime() + " to the test database");'
    )
    tests = suite(SNAKE[:500], lambda name, body: f"@Test public void {name}() {{ {body} }}", chatter, faults)
    source = f"import org.junit.*; import static org.junit.Assert.*; public class ShopTest {{ {tests} }}"
    files = {"src/test/java/ShopTest.java": source}
    facts = [
        SNAKE[120],
        SNAKE[330],
        "ShopTest.java:121",
        "ShopTest.java:331",
        "expected:<4> but was:<3>",
        "till is closed",
    ]
    plugins = "".join(
        f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
        for name, version in [("resources", "3.3.0"), ("compiler", "3.10.1"), ("surefire", "2.22.3")]
    )
    pom = (
        "<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId>"
        "<version>1</version><properties><maven.compiler.release>17</maven.compiler.release></properties>"
        "<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>"
        f"</dependency></dependencies><build><plugins>{plugins}</plugins></build></project>"
    )
    command = "mvn -o -Dmaven.repo.local=repo test"
    yield Project("maven", "mvn", command, files | {"pom.xml": pom}, facts, "cp -rL /usr/share/maven-repo repo || true")
    build = (
        "apply plugin: 'java'\n"
        "dependencies { testCompile files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }\n"
        "test.testLogging { events 'passed', 'failed', 'standardOut'; exceptionFormat 'full' }\n"
    )
    yield Project("gradle", "gradle", "gradle --offline --no-daemon test", files | {"build.gradle": build}, facts)


def known() -> Iterator[Project]:
    """The tools that trim was written against."""
    for language in (rust, python, javascript, go, c, java):
        yield from language()
