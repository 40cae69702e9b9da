"""gate flip on plain probes and on the formats that are checked against their specifications."""

import csv
import io
import json
import random

import pytest
from harness import configured

from gate.errors import GateError
from gate.reports import json_stream, source
from gate.workflows import flip
from gate.workflows.ruling import Leniency
from gate.workflows.session import Place


@pytest.fixture
def compare(tmp_path):
    def run(before, after, leniency=None, settings="", **options):
        for name, content in (("before", before), ("after", after)):
            text = content if isinstance(content, str | bytes) else json.dumps(content)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        how = flip.FlipOptions("before", "after", **options)
        report = flip.run(Place(tmp_path, configured(settings)), how, leniency or Leniency())
        return report.judgement.verdict, {cell: list(ids) for cell, ids in report.cells.items() if ids}

    return run


@pytest.mark.parametrize(
    ("before", "after", "verdict", "cell"),
    [
        ("pass", "skip", "block", "newly_skipped"),
        ("fail", "skip", "pass", "still_failing"),
        ("skip", "fail", "pass", "new"),
        ("skip", "skip", "pass", None),
        ("maybe", "pass", "pass", "fixed"),
        ("maybe", "fail", "inconclusive", "still_failing"),
        ("maybe", "skip", "inconclusive", "still_failing"),
        ("fail", "maybe", "pass", "still_failing"),
        ({"score": 1}, {"score": 1}, "inconclusive", "still_failing"),
        (True, {"PASSED": " ok ", "status": "fail"}, "pass", "held"),
    ],
)
def test_the_table(compare, before, after, verdict, cell):
    found, cells = compare({"a": before, "z": True}, {"a": after, "z": True})
    assert (found, next((name for name, ids in cells.items() if "a" in ids), None)) == (verdict, cell)


@pytest.mark.parametrize("seed", range(40))
def test_only_what_became_worse_decides_in_any_order(compare, seed):
    rng = random.Random(seed)
    before = {f"p{n}": rng.random() < 0.6 for n in range(30)}
    after = {
        name: not passed if rng.random() < (0.03 if passed else 0.5) else passed for name, passed in before.items()
    }
    allowed, broken = rng.randrange(2), sorted(name for name in before if before[name] and not after[name])
    shuffled = [{"id": name, "ok": passed} for name, passed in rng.sample(sorted(after.items()), len(after))]
    verdict, cells = compare(before, shuffled, Leniency(max_regressions=allowed))
    assert (verdict, cells.get("regressed", [])) == ("block" if len(broken) > allowed else "pass", broken)


@pytest.mark.parametrize("seed", range(60))
def test_a_table_reads_the_same_however_it_was_saved(compare, seed):
    rng = random.Random(seed)
    names = ["größe", "a, b; c", 'say "x"', "two\nlines", "007", "=1+1"]
    truth = {name: rng.random() < 0.5 for name in names}
    case, pad = rng.choice([str.lower, str.upper, str.title]), [""] * rng.randrange(3)
    rows = [["Nightly run"], []] * rng.randrange(2) + [[*pad, case("status"), "notes", case("id")]]
    rows += [[*pad, case("pass" if passed else "fail"), "x", name] for name, passed in truth.items()] + [["", ""]]
    out = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(out, delimiter=rng.choice(",;\t"), lineterminator=rng.choice(["\n", "\r\n"]), quoting=quoting).writerows(
        rows
    )
    verdict, cells = compare(truth, out.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    assert verdict == "pass" and cells.keys() <= {"held", "still_failing"}


@pytest.mark.parametrize(
    "after",
    [
        "results:\n  - {id: 007, passed: False}\n  - {name: b, status: OK}\n",
        "# run 3\n---\n007: &no fail\nb: true\n",
        '{"id": "007", "passed": false}\n{"id": "b", "passed": true}',
        '{"name": "nightly", "status": "done", "results": {"007": {"ok": false}, "b": {"ok": true}}}',
        'id,status,log\n007,fail,"\nok 1 - y\n1..1\n"\nb,pass,\nTotal,,\n',
        '```json\n{"007": false, "b": true}\n```\n',
        "sep=;\nID;Score\n007;0,25\nb;0,5\n",
    ],
)
def test_shapes(compare, after):
    assert compare({"007": True, "b": True}, after, pass_score=0.5) == ("block", {"regressed": ["007"], "held": ["b"]})


@pytest.mark.parametrize(("rate", "cell"), [(1, "regressed"), (2 / 3, "held"), (0.7, "regressed")])
def test_trials(compare, rate, cell):
    after = [
        {"id": "a", "trial": trial, "status": status} for trial, status in enumerate(["pass", "fail", "skip", "pass"])
    ]
    assert compare({"a": True}, after, min_pass_rate=rate)[1] == {cell: ["a"]}


def test_words_are_data(compare):
    settings = "results: {pass: [ja], fail: [nein], keys: [urteil]}"
    assert compare([{"id": 1, "Urteil": "JA"}], {"1": "nein"}, settings=settings)[1] == {"regressed": ["1"]}


def test_allowing_missing_cases_does_not_pass_a_run_of_nothing(compare):
    assert compare({"a": True}, "[]", Leniency(allow_missing=True))[0] == "inconclusive"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n", "empty"),
        ('{"a": true, "b": fal', "cut short"),
        ('{"a": true} trailing', "not valid JSON"),
        ('[{"id": "a", "ok": true}, {"id": "a", "ok": false}]', "'a' comes twice"),
        ('[{"id": "a", "trial": 1, "ok": true}, {"id": "a", "trial": 1, "ok": false}]', "'a' comes twice"),
        ('{"a": {"ok": false, "ok": true}}', "'ok' twice"),
        ("a: pass\na: fail\n", "'a' comes twice"),
        ('[{"ok": true}]', "record 1 has no id"),
        ("[1, 2]", "not a mapping"),
        ('id,status\n"a,pass\n', "cut short"),
        ("id,status\na,b,pass\n", "more cells"),
        ("<testsuite><testcase name='a'/>", "cut short"),
        ("<html></html>", "not JUnit"),
        ("1..3\nok 1 a\n", "a plan of 3"),
        ("test,result\na,pass\n", "no id column"),
        ("Case;Outcome\r\na;PASS\r\n", "no id column"),
        ("test,status,note\na,fail,error: boom\n", "no id column"),
        ('{"größe": true}'.encode("cp1252"), "not valid UTF-8"),
        ("a: pass\ngröße: pass".encode("cp1252"), "line 2: .*not UTF-8"),
        ("F841 unused\n --> a.py\n  |\n3 |     pass\n", "not known"),
        ("just some words\n", "not known"),
        ('{"name": "x", "version": "1.0.0"}', "not known"),
        (b"PK\x03\x04", "archive"),
        (bytes(range(256)), "not known"),
        ("[" * 100_000, "nested too deeply"),
        ("<testsuite>" * 1000, "nested deeper"),
    ],
    ids=lambda value: repr(value)[:30],
)
@pytest.mark.parametrize("side", ["before", "after"])
def test_bad_input_is_refused_by_name(compare, content, message, side):
    with pytest.raises(GateError, match=f"^{side}: .*{message}"):
        compare(**{"before": {"a": True}, "after": {"a": True}, side: content})


def test_an_oversized_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(source.MAX_BYTES + 1)
    with pytest.raises(GateError, match=r"huge: .*1 GiB"):
        flip.run(Place(tmp_path, configured()), flip.FlipOptions("huge", "huge"), Leniency())


def test_yaml_aliases_cannot_fill_memory(compare):
    bomb = "a: pass\nl0: &l0 [x, x]\n" + "".join(f"l{n}: &l{n} [*l{n - 1}, *l{n - 1}]\n" for n in range(1, 40))
    with pytest.raises(GateError, match="nodes after expanding aliases"):
        compare({"a": True}, bomb)


@pytest.mark.parametrize("seed", range(60))
def test_json_is_the_same_through_a_small_window(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)

    def value(depth):
        kind = rng.choice("sn" if depth > 3 else "snlld" if depth else "ld")
        if kind in "sn":
            return '"é\\ 😀' * rng.randrange(20) if kind == "s" else rng.choice([None, True, -1.5e10, 123456])
        items = [value(depth + 1) for _ in range(rng.randrange(6))]
        return items if kind == "l" else {f"k{at}": item for at, item in enumerate(items)}

    def whole(found):
        if isinstance(found, dict):
            return {key: whole(item) for key, item in found.items()}
        return [whole(item) for item in found] if isinstance(found, list | json_stream.LargeArray) else found

    monkeypatch.setattr(json_stream, "WINDOW", 32)
    documents = [value(0), value(0)]
    text = "\r\n".join(
        json.dumps(document, indent=rng.choice([None, 2]), ensure_ascii=rng.random() < 0.5) for document in documents
    )
    file = tmp_path / "a.json"
    file.write_bytes(text.encode(rng.choice(["utf-8", "utf-16"])))
    assert list(map(whole, json_stream.documents(source.Source("a", file)))) == documents
    file.write_text(text[:-1])
    with pytest.raises(GateError, match="not valid JSON"):
        list(json_stream.documents(source.Source("a", file)))


def promptfoo(*rows, provider="echo"):
    results = [
        {
            "promptIdx": 0,
            "testIdx": at,
            "provider": {"id": provider},
            "success": success,
            "testCase": case,
            "id": random.random(),
        }
        for at, (case, success) in enumerate(rows)
    ]
    return {"evalId": "x", "results": {"version": 3, "results": results, "stats": {}}}


def test_promptfoo_rows_are_paired_by_content(compare):
    short, polite, named = (
        {"vars": {"q": 1}, "assert": ["short"]},
        {"vars": {"q": 1}, "assert": ["polite"]},
        {"description": "greets"},
    )
    before = promptfoo((short, False), (polite, True), (named, True), (named, True))
    after = promptfoo(
        ({"vars": {"q": 0}}, False), (polite, False), (short, True), (named, True), (named, False), provider="other"
    )
    verdict, cells = compare(before, after)
    assert verdict == "block" and {cell: len(ids) for cell, ids in cells.items()} == {
        "regressed": 2,
        "fixed": 1,
        "new": 1,
    }
    assert compare(before, after, min_pass_rate=0.5)[1]["held"] == ["greets"]


@pytest.mark.parametrize("namesake", [{"assert": ["polite"]}, {"vars": {"q": 2}}])
@pytest.mark.parametrize("first", [{"description": "greets"}, {"description": "greets", "vars": {"q": 1}}])
def test_a_promptfoo_test_keeps_its_identity_when_a_namesake_is_added(compare, first, namesake):
    verdict, cells = compare(promptfoo((first, True)), promptfoo((first | namesake, False), (first, True)))
    assert (verdict, len(cells["held"]), len(cells["new"])) == ("pass", 1, 1)


def test_a_table_may_have_a_configured_id_column(compare):
    cells = compare("case,ok\na,true\n", "case,ok\na,false\n", settings="results: {ids: [case]}")[1]
    assert cells == {"regressed": ["a"]}


def ctrf(*tests, **more):
    return {"reportFormat": "CTRF", "results": {"summary": {}, "tests": list(tests), **more}}


def test_ctrf_variants_and_global_errors(compare):
    chrome, firefox = (
        {"name": "opens", "suite": ["ui"], "browser": name, "status": "passed"} for name in ("chrome", "firefox")
    )
    cells = compare(ctrf(chrome, firefox), ctrf(firefox | {"status": "other"}, chrome))[1]
    assert cells == {"regressed": ['ui > opens ("firefox")'], "held": ['ui > opens ("chrome")']}
    broken = ctrf(chrome, errors=[{"message": "teardown failed"}])
    assert [compare(before, broken, Leniency(9, True))[0] for before in (ctrf(chrome), broken)] == ["block", "pass"]


def test_tap_directives_and_bailing_out(compare):
    before = "TAP version 14\n1..4\nok 1 - a \\# SKIP\nok 2 b\nok 3 - c\nok\n"
    after = "1..4\nnot ok 1 - a \\# SKIP\nnot ok 2 b # todo later\nok 3 - c # Skipped: why\nBail out! no database\n"
    assert compare(before, after)[1] == {"regressed": ["a # SKIP"], "newly_skipped": ["b", "c"], "missing": ["test 4"]}


def test_junit_suites_tell_equal_names_apart_in_any_order(compare):
    def report(*suites):
        return (
            "<testsuites>"
            + "".join(
                f'<testsuite name="{name}"><testcase classname="C" name="t">{body}</testcase></testsuite>'
                for name, body in suites
            )
            + "</testsuites>"
        )

    cells = compare(report(("x", ""), ("y", "<failure/>")), report(("y", ""), ("x", "<error>\x1b[31m</error>")))[1]
    assert cells == {"regressed": ["C::t (x)"], "fixed": ["C::t (y)"]}
    assert compare(report(("x", "")), report(("x", "")).replace('name="x"', 'name="x" errors="1"'))[0] == "block"
