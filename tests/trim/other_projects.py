"""Projects whose tools trim has no rules for."""

from collections.abc import Iterator

from projects import CAMEL, NAMES, SNAKE, Project, suite


def runners() -> Iterator[Project]:
    faults = {200: "assert.deepStrictEqual([1, 2], [1, 3])", 610: "JSON.parse('{')"}
    tests = suite(NAMES, lambda name, body: f"it('{name}', () => {{ {body} }});", "", faults)
    files = {"test/shop.js": f"const assert = require('assert'); describe('shop', () => {{ {tests} }});"}
    facts = [NAMES[200], NAMES[610], "shop.js:201:", "shop.js:611:", "strictly deep-equal", "SyntaxError"]
    yield Project("mocha", "mocha", "mocha", files, facts, env={"FORCE_COLOR": "1"})

    faults = {150: "expect(3).to eq(4)", 520: "nil.upcase"}
    tests = suite(NAMES, lambda name, body: f"it('{name}') {{ {body} }}", "", faults)
    files = {"spec/shop_spec.rb": f"RSpec.describe('the shop') {{ context('on a weekday') {{ {tests} }} }}"}
    facts = [
        NAMES[150],
        NAMES[520],
        "shop_spec.rb:151",
        "shop_spec.rb:521",
        "expected: 4",
        "got: 3",
        "undefined method",
    ]
    yield Project("rspec", "rspec", "rspec -fd", files, facts)

    faults = {60: "[ 3 -eq 4 ]", 170: "ls /no/shelf"}
    tests = suite(NAMES[:220], lambda name, body: f'@test "{name}" {{\n{body}\n}}', "true", faults)
    facts = [NAMES[60], NAMES[170], "line 182", "line 512", "[ 3 -eq 4 ]", "cannot access '/no/shelf'"]
    yield Project("bats", "bats", "bats shop.bats", {"shop.bats": tests}, facts)

    faults = {240: "$this->assertSame(4, 3);", 660: "intdiv(1, 0);"}
    tests = suite(CAMEL, lambda name, body: f"function test{name}() {{ {body} }}", "$this->assertTrue(true);", faults)
    files = {"ShopTest.php": f"<?php class ShopTest extends PHPUnit\\Framework\\TestCase {{ {tests} }}"}
    facts = [CAMEL[240], CAMEL[660], "ShopTest.php:241", "ShopTest.php:661", "3 is identical to 4", "Division by zero"]
    yield Project("phpunit", "phpunit", "phpunit --debug ShopTest.php", files, facts)

    faults = {110: "EXPECT_EQ(1 + 2, 4);", 290: 'ASSERT_TRUE(false) << "the till is closed";'}
    tests = suite(CAMEL[:400], lambda name, body: f"TEST(Shop, {name}) {{ {body} }}", "", faults)
    facts = [CAMEL[110], CAMEL[290], "shop.cc:112", "shop.cc:292", "Which is: 3", "the till is closed"]
    files = {"shop.cc": f"#include <gtest/gtest.h>\n{tests}"}
    yield Project("gtest", "g++", "./shop", files, facts, "g++ shop.cc -o shop -lgtest -lgtest_main")

    faults = {90: 'sh -c "echo ledger is 3 short; exit 1"', 210: 'sh -c "kill -SEGV $$"'}
    tests = suite(SNAKE[:300], lambda name, body: f"add_test({name} {body})", "true", faults)
    facts = [SNAKE[90], SNAKE[210], "ledger is 3 short", "SEGFAULT"]
    yield Project("ctest", "ctest", "ctest --output-on-failure", {"CTestTestfile.cmake": tests}, facts)

    faults = {330: "is(3, 4, $name)", 570: "like('pear', qr/plum/, $name)"}
    tests = suite(NAMES, lambda name, body: f"$name = '{name}'; {body};", "ok(1, $name)", faults)
    facts = [NAMES[330], NAMES[570], "line 331", "line 571", "got: '3'", "expected: '4'", "doesn't match"]
    yield Project("prove", "prove", "prove -v", {"t/shop.t": f"use Test::More; {tests} done_testing;"}, facts)

    faults = {140: "-body {expr 3} -result 4", 500: "-body {open_till}"}
    tests = suite(SNAKE, lambda name, body: f"test {name} {{}} {body}", "-body {}", faults)
    start = "package require tcltest; namespace import tcltest::*; configure -verbose {pass body error start}; "
    facts = [SNAKE[140], SNAKE[500], "Result should have been", 'invalid command name "open_till"']
    yield Project("tcltest", "tclsh", "tclsh shop.test", {"shop.test": f"{start}{tests}cleanupTests\n"}, facts)

    faults = {50: "assert_equal 4, 3", 300: "raise 'the till is closed'"}
    tests = suite(SNAKE, lambda name, body: f"def test_{name}; {body}; end", "", faults)
    files = {"shop.rb": f"require 'minitest/autorun'; class Shop < Minitest::Test; {tests} end"}
    facts = [SNAKE[50], SNAKE[300], "shop.rb:51", "shop.rb:301", "Expected: 4", "the till is closed"]
    yield Project("minitest", "ruby", "ruby shop.rb -v", files, facts)


def builders() -> Iterator[Project]:
    faults = {170: "return undefined_total", 420: "return len(1, 2).missing(value, extra=other)"}
    code = suite(SNAKE[:500], lambda name, body: f"def {name}(value): {body}", "return 1", faults)
    facts = ["shop.py:171:", "Undefined variable 'undefined_total'", "shop.py:421:", "Undefined variable 'other'"]
    yield Project("pylint", "pylint", "pylint shop.py", {"shop.py": code}, [*facts, "unused-argument"])

    faults = {index: f"return total_{index}" for index in range(0, 500, 25)}
    code = suite(SNAKE[:500], lambda name, body: f"def {name}(): {body}", "spare = 1", faults)
    facts = [fact for index in faults for fact in (f"shop.py:{index + 1}:", f"`total_{index}`")]
    yield Project("ruff", "ruff", "ruff check --select F821,N,ANN201 .", {"shop.py": code}, facts)

    files = {"shop.sh": "#!/bin/sh\n" + "echo $1\n" * 200 + "echo $10\n" + "echo $2\n" * 100}
    yield Project("shellcheck", "shellcheck", "shellcheck shop.sh", files, ["line 202", "SC1037", "SC2086"])

    faults = {130: 'int n = "ten";', 260: "openTill();"}
    code = suite(SNAKE[:300], lambda name, body: f"void {name}() {{ {body} }}", "new java.util.Date(1, 2, 3);", faults)
    facts = [
        "Shop.java:131",
        "String cannot be converted to int",
        "Shop.java:261",
        "cannot find symbol",
        "method openTill()",
    ]
    yield Project(
        "javac", "javac", "javac -Xlint:all -Xmaxwarns 999 Shop.java", {"Shop.java": f"class Shop {{ {code} }}"}, facts
    )

    files = {f"src/{name}.js": "export default 1;\n" for name in SNAKE[:300]}
    files["src/index.js"] = "".join(f"import './{name}.js';\n" for name in [*SNAKE[:300], "gone"])
    files[f"src/{SNAKE[77]}.js"] = "\nlet total = ;\n"
    facts = [f"{SNAKE[77]}.js 2:12", "Unexpected token", "index.js 301:0", "Can't resolve './gone.js'"]
    yield Project("webpack", "webpack", "webpack --mode development --stats verbose", files, facts)

    files = {f"{name}.cc": f"int {name}() {{ return 1; }}\n" for name in SNAKE[:170]}
    files[f"{SNAKE[88]}.cc"] = (
        "#include <algorithm>\n#include <list>\nvoid f(std::list<int> l) {\n  std::sort(l.begin(), l.end());\n}\n"
    )
    files["CMakeLists.txt"] = (
        "cmake_minimum_required(VERSION 3.20)\nproject(shop CXX)\nfile(GLOB all *.cc)\nadd_library(shop ${all})\n"
    )
    facts = [f"{SNAKE[88]}.cc:4:", "no match for", "build stopped"]
    yield Project("ninja", "ninja", "ninja -C out -v -k 0 -j 1", files, facts, "cmake -G Ninja -B out")


def others() -> Iterator[Project]:
    yield from runners()
    yield from builders()
