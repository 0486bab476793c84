"""`--known`: a gate that fails on new findings alone, and never takes a new one for an old."""

import json

import pytest
from tiny_bugs import causes, tiny

import tcverify

FLAGS = "--size 5 --engine enumerate --no-pdf --json"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """The report of a plain `check`, by the bugs that are planted."""
    folder, made = tmp_path_factory.mktemp("known"), {}

    def report(*bugs):
        if bugs not in made:
            (path := folder / f"before{len(made)}.py").write_text(tiny(*bugs), encoding="utf-8")
            made[bugs] = tcverify.check(path, size=5, engine="enumerate").to_json()
        return json.loads(json.dumps(made[bugs]))

    return report


@pytest.fixture
def gate(cli, tmp_path):
    def run(report, source, encoding="utf-8", flags=FLAGS):
        (tmp_path / "known.json").write_text(json.dumps(report), encoding=encoding)
        return cli(f"check moved.py --known known.json {flags}", moved=source)

    return run


def test_a_finding_stays_known_when_its_file_is_moved_and_lines_are_added(gate, reports):
    before = reports("neg")
    ran = gate(before, "# A comment.\n" * 7 + tiny("neg"), encoding="utf-16")
    assert (ran.code, ran.json["verdict"], ran.json["findings"]) == (0, "only-known", [])
    (old,), (known,) = before["findings"], ran.json["known"]
    assert known["id"] == old["id"]
    assert known["blame"][0]["line"] == old["blame"][0]["line"] + 7


def test_a_report_that_has_no_ids_and_a_byte_order_mark_will_do(gate, reports):
    before = reports("neg")
    before["findings"] = [{key: each[key] for key in ("kind", "program")} for each in before["findings"]]
    ran = gate(before, tiny("neg"), encoding="utf-8-sig", flags=FLAGS.removesuffix("--json"))
    assert ran.code == 0
    assert ran.out.startswith("No new counterexample in moved.py among programs up to size 5: only 1 known finding.")


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("neg", "odd is int", "Odd"),
        ("left", "right", "Add"),
        *(
            pytest.param(*row, marks=pytest.mark.slow)
            for row in [
                ("neg", "not", "Not"),
                ("odd is int", "neg", "Neg"),
                ("test", "branches", "If"),
                ("branches", "test", "If"),
                ("neg", "expect", "expect"),
                ("neg", "one crashes", "One"),
                ("neg", "yes is int", "Yes"),
            ]
        ),
    ],
)
def test_a_new_bug_that_ends_at_the_same_raise_is_not_known(gate, reports, old, new, rule):
    ran = gate(reports(old), tiny(old, new), flags=f"{FLAGS} --size 6")
    assert (ran.code, causes(ran.json["findings"])) == (1, [rule])


def test_a_known_program_that_now_fails_for_another_cause_is_new(gate, reports):
    before = reports("neg")
    ran = gate(before, tiny("yes is int"))
    assert (ran.code, ran.json["known"]) == (1, [])
    assert [each["program"] for each in ran.json["findings"]] == [each["program"] for each in before["findings"]]


def test_a_finding_that_is_fixed_is_said_to_be(gate, reports):
    ran = gate(reports("neg"), tiny(), flags=f"{FLAGS} --size 3")
    assert (ran.code, ran.json["verdict"], ran.json["known"]) == (0, "no-counterexample", [])
    assert [each["program"] for each in ran.json["fixed"]] == ["(neg yes)"]


@pytest.mark.slow
def test_a_search_that_could_not_pass_is_inconclusive(gate, reports):
    ran = gate(reports("neg"), tiny("neg"), flags="--engine explore --timeout 1.5 --json")
    assert (ran.code, ran.json["verdict"], len(ran.json["known"])) == (3, "inconclusive", 1)


@pytest.mark.slow
def test_bounds_that_only_the_masked_search_finishes_come_with_a_warning(gate, reports):
    ran = gate(reports("neg"), tiny("neg"), flags="--depth 5 --timeout 30 --json")
    assert (ran.json["verdict"], ran.json["searched"]["depth"]) == ("only-known", 5)
    assert "use a faulty rule (type_of, case Neg)" in ran.json["warnings"][0]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "cannot read known.json"),
        (b"", "known.json is empty"),
        (b"Counterexample in", "known.json is not JSON"),
        (b"\xff\x00\xfe", "known.json is not JSON"),
        (b"[]", "not a report of tcverify"),
        (b'{"schema": 2, "findings": []}', "has schema 2"),
        (b'{"verdict": "error", "error": "no such file", "findings": []}', "a run that failed: no such file"),
        (b'{"findings": [{"id": "1"}]}', 'finding 1 of known.json has no "program"'),
        (b'{"command": "diff", "findings": [{"program": "one"}]}', "a report of diff, not of check"),
    ],
)
def test_a_file_that_is_no_report_is_refused(cli, tmp_path, content, complaint):
    if content is not None:
        (tmp_path / "known.json").write_bytes(content)
    ran = cli("check arithmetic --known known.json")
    assert ran.code == 2
    assert complaint in ran.err
