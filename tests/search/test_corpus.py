"""`--corpus`: what is saved, what a later run does with it, and what is never lost."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from native_support import PATIENCE, job_for
from oracle import all_trees
from tcverify.languages import arithmetic

import tcverify
from tcverify.model.printing import to_sexpr
from tcverify.search import policy
from tcverify.search.archive import Corpus
from tcverify.search.checkpoints import SavedEvidence
from tcverify.search.events import Kept
from tcverify.search.options import Options

FINDING = "(succ (if true false zero))"


@pytest.fixture
def folder(tmp_path):
    """A corpus in version 1 of the format."""
    return Path(shutil.copytree(Path(__file__).with_name("saved_corpus"), tmp_path / "corpus"))


def saved(folder, kind):
    return {text for path in (folder / kind).glob("*.json") for text in json.loads(path.read_text())["programs"]}


def texts(job, trees):
    return {to_sexpr(tree, job.question.syntax.start) for tree in trees}


def test_a_finding_is_saved_and_replayed_first_even_outside_the_bounds(tmp_path):
    first = tcverify.check(arithmetic.unchecked_if, corpus=tmp_path / "new", engine="enumerate")
    assert first.findings[0].program in saved(tmp_path / "new", "findings")
    again = tcverify.check(arithmetic.unchecked_if, corpus=tmp_path / "new", depth=2)
    assert (again.engine, again.findings[0].program) == ("corpus", first.findings[0].program)
    assert not again.findings[0].minimal


@pytest.mark.slow
def test_a_finding_that_was_mended_or_is_outside_the_sketch_stays(folder):
    assert tcverify.check(arithmetic.unchecked_if, corpus=folder, depth=2).findings[0].program == FINDING
    assert tcverify.check(arithmetic.language, corpus=folder, depth=2).verdict == "no-counterexample"
    result = tcverify.check(arithmetic.unchecked_if, corpus=folder, sketch="(pred ?)", size=3)
    assert (result.verdict, result.notes[0]) == ("no-counterexample", "skipped 1 saved finding outside the sketch")
    assert saved(folder, "findings") == {FINDING}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_read_the_same_as_an_editor_saves_them(folder, encoding):
    for path in folder.glob("*/*.json"):
        path.write_text(path.read_text(), encoding, newline="\r\n")
    job, notes = job_for(arithmetic.language), []
    corpus = Corpus(folder, job, notes)
    assert (texts(job, corpus.findings), len(corpus.starts), notes) == ({FINDING}, 3, [])


def test_what_cannot_be_read_is_skipped_with_a_note_and_kept(folder):
    damaged, outgrown = folder / "programs" / f"{'0' * 20}.json", folder / "programs" / f"{'1' * 20}.json"
    damaged.write_text('{"version": 1, "programs": ["ze')
    outgrown.write_text('{"version": 1, "programs": ["(plus zero zero)", "(pred zero)"]}')
    job, notes = job_for(arithmetic.language), []
    corpus = Corpus(folder, job, notes)
    corpus.save_programs(corpus.starts)
    assert "(pred zero)" in texts(job, corpus.starts)
    assert notes[0] == f"skipped {damaged}: it is damaged"
    assert notes[1].startswith("skipped 1 saved program that the grammar no longer fits, such as (plus zero zero)")
    assert damaged.exists() and outgrown.exists()


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Options(corpus="~/corpus").plan().corpus == tmp_path / "corpus"


def test_a_later_version_is_refused(folder, cli):
    (folder / "findings" / "later.json").write_text('{"version": 2}')
    ran = cli(f"check arithmetic --corpus {folder.name}")
    assert ran.code == 2
    assert "has version 2 of the corpus format" in ran.err


def test_a_failure_to_write_does_not_hide_the_verdict(tmp_path):
    (tmp_path / "file").touch()
    result = tcverify.check(arithmetic.unchecked_if, corpus=tmp_path / "file", engine="enumerate")
    assert result.verdict == "counterexample"
    assert sum("the corpus was not saved" in note for note in result.notes) == 1


def test_runs_at_once_keep_each_other_s_programs_and_those_outside_their_bounds(folder):
    before, job = saved(folder, "programs"), job_for(arithmetic.language, size=2)
    one, other = Corpus(folder, job, []), Corpus(folder, job, [])
    trees = all_trees(job.question.syntax, size=2)
    one.save_programs([*one.starts, *trees[:4]])
    other.save_programs([*other.starts, *trees[4:]])
    one.save_programs([*one.starts, *trees[:5]])
    assert saved(folder, "programs") == before | texts(job, trees)
    last = Corpus(folder, job, [])
    last.save_programs(last.starts)
    assert len(list((folder / "programs").iterdir())) == 1


def test_it_stays_bounded_and_guided_search_starts_from_it(folder):
    job = job_for(arithmetic.language)
    evidence = SavedEvidence(job, policy.Plan(), folder)
    assert texts(job, evidence.reseeded(0, False).starts) == saved(folder, "programs")
    trees = all_trees(job.question.syntax, size=6)
    evidence.record("explore", Kept(tuple(trees)), 1.0)
    assert len(trees) > len(saved(folder, "programs")) == policy.MOST_KEPT
    assert saved(folder, "findings") == {FINDING}


def test_a_search_that_is_killed_leaves_programs_to_resume_from(tmp_path):
    line = f"-m tcverify check arithmetic --engine explore --timeout {PATIENCE} --corpus corpus"
    with subprocess.Popen([sys.executable, *line.split()], cwd=tmp_path, stderr=subprocess.DEVNULL) as search:
        while search.poll() is None and not list(tmp_path.glob("corpus/programs/*.json")):
            time.sleep(0.05)
        search.kill()
    notes = []
    assert Corpus(tmp_path / "corpus", replace(job_for(arithmetic.language), any_width=True), notes).starts
    assert not notes
