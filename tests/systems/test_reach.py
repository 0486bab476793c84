"""`reach`, `prove` and `run` on machines, against brute force and against each other."""

import copy
import itertools
import os
import pty
import shlex
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import machines
import pytest
from native_support import heed_ctrl_c

import tcverify
from tcverify import System, UsageError
from tcverify.model.hints import Discarded
from tcverify.model.syntax import build
from tcverify.search.options import Options
from tcverify.systems import state_graph
from tcverify.systems.inputs import Inputs
from tcverify.systems.reachability import problem_for
from tcverify.systems.safety import prove_system

EXHAUSTIVE = [("enumerate", "cadical"), ("symbolic", "cadical")]
COMMAND = [sys.executable, "-m", "tcverify"]
ENDLESS = "from tcverify import System\nsystem = System(0, bool, lambda s, x: 2 * s + x, error=lambda s: s < 0)\n"


def reach(system, **options):
    return tcverify.reach(system, **{"timeout": 120, **options})


def prove(system, invariant=None, **options):
    return prove_system(system, None, Options(**{"timeout": 120, "engine": "enumerate", **options}), invariant)


def ends(system, inputs):
    """Whether the last of the inputs, and no earlier one, reaches the target or crashes."""
    state = copy.deepcopy(system.initial, {id(each): each for each in (machines.IDLE, machines.BUSY)})
    for taken, given in enumerate(inputs):
        if system.target(state):
            return False
        try:
            state = system.step(state, given)
        except Discarded:
            return False
        except Exception:
            return taken == len(inputs) - 1
    return bool(system.target(state))


def distances(table):
    found, frontier = {0: 0}, [0]
    for state in frontier:
        for following in set(table[state]) - {None, *found}:
            found[following] = found[state] + 1
            frontier.append(following)
    return found


@pytest.mark.parametrize("name", machines.SHORTEST)
def test_the_engines_find_a_trace_as_short_as_brute_force_does(name):
    system, length = getattr(machines, name), machines.SHORTEST[name]
    inputs = [build(tree) for tree in Inputs(system).trees()]
    assert not any(ends(system, trace) for n in range(length) for trace in itertools.product(inputs, repeat=n))
    for engine in ("enumerate", "symbolic", "explore"):
        result = reach(system, engine=engine)
        (finding,) = result.findings
        assert ends(system, result.counterexample)
        assert finding.kind == {"jugs": "goal-reached", "crashing": "crash"}.get(name, "error-reached")
        assert finding.minimal == (engine != "explore" or length == 0)
        assert len(finding.extra["trace"]) == length or engine == "explore"


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_search_and_proof_agree_with_a_random_table(seed):
    system, table, bad = machines.random_system(seed)
    distance = distances(table)
    for engine, solver in [*EXHAUSTIVE, ("symbolic", "z3")][: 2 + seed % 2]:
        result = reach(system, engine=engine, solver=solver, depth=12)
        assert [finding.size for finding in result.findings] == ([distance[bad]] if bad in distance else [])
        assert result.verdict == ("counterexample" if bad in distance else "no-counterexample")
    reachable = tuple(distance)
    proof = prove(system, lambda state: state.n in reachable)
    assert proof.verdict == ("counterexample" if bad in distance else "proved")


@pytest.mark.parametrize("engine", ["enumerate", "symbolic"])
def test_a_depth_is_kept_and_reported(engine):
    result = reach("adder:n5-m3-l3", engine=engine, depth=4)
    assert (result.verdict, result.searched.depth) == ("no-counterexample", 4)
    assert reach("adder:n5-m3-l3", engine=engine, depth=5).findings[0].size == 5


@pytest.mark.slow
def test_numbers_that_no_trace_gives_do_not_pile_up():
    assert reach(machines.spills, engine="symbolic", depth=16).verdict == "no-counterexample"


def test_exhausting_the_states_is_a_complete_answer():
    result = reach("arbiter", engine="enumerate", depth=50)
    assert (result.verdict, result.searched.depth, result.extra["states"]) == ("no-counterexample", None, 4)
    assert "any length" in repr(result)
    assert reach("arbiter", engine="explore").verdict == "inconclusive"


@pytest.mark.parametrize("engine", ["enumerate", "symbolic"])
@pytest.mark.parametrize(
    ("system", "reason"), [(machines.spinning, "fuel"), (machines.blocked, "no input is possible")]
)
def test_a_search_that_tested_too_little_is_no_pass(engine, system, reason, capfd):
    result = reach(system, engine=engine, depth=2, fuel=8)
    assert (result.verdict, reason in result.reason) == ("inconclusive", True)
    assert capfd.readouterr() == ("", "")


def test_a_step_that_depends_on_more_than_its_arguments_is_never_passed():
    assert "nondeterministic" in reach(machines.dicey, engine="enumerate").error
    assert "outside the state" in reach(machines.remembering, engine="enumerate").reason
    assert reach(machines.remembering, engine="symbolic", depth=3).verdict == "no-counterexample"


def test_a_global_that_becomes_the_state_and_is_then_changed_is_noticed():
    assert reach(machines.scribbling, engine="enumerate").verdict in ("error", "inconclusive")
    with pytest.raises(UsageError, match="nondeterministic"):
        prove(machines.scribbling)


def test_code_that_the_symbolic_engine_refuses_is_left_to_the_others():
    assert reach(machines.native_only).counterexample == [True, False, True]
    assert "machines.py" in reach(machines.native_only, engine="symbolic").error


def test_a_long_range_is_solved_for_and_never_passed_on_a_sample():
    assert reach(machines.needle, engine="enumerate").verdict == "inconclusive"
    result = reach(machines.needle)
    assert (result.counterexample, result.findings[0].minimal) == ([123_456_789, 123_456_790], True)


def test_guided_search_follows_the_buckets_and_repeats_itself():
    first, second = (reach(machines.lock, engine="explore", seed=3) for _ in range(2))
    assert first.counterexample == second.counterexample == [n * 7 % 5 for n in range(30)]


@pytest.mark.parametrize("name", machines.UNPROVABLE)
@pytest.mark.slow
def test_nothing_false_is_proved(name):
    result = prove(machines.UNPROVABLE[name], fuel=8, depth=14)
    assert result.verdict in ("counterexample", "inconclusive")


def test_the_numbers_of_a_failed_proof_lead_the_search_to_a_trace():
    assert prove(machines.UNPROVABLE["needs a large bare int"]).counterexample[0] > 5


@pytest.mark.parametrize("name", machines.PROVABLE)
def test_an_inductive_invariant_is_proved(name):
    result = prove(machines.PROVABLE[name], depth=1)
    assert (result.verdict, result.reason) == ("proved", None)


@pytest.mark.parametrize("name", ["adder:n8-m4-l4", "adder:n64-m32-l32", "arbiter"])
def test_the_safe_examples_are_proved(cli, name):
    ran = cli(f"prove {name} --json --timeout 120")
    assert (ran.code, ran.json["verdict"]) == (0, "proved")


@pytest.mark.parametrize(("name", "length"), [("adder:n5-m3-l3", 5), ("adder:n8-m5-l4", 9), ("arbiter:no-priority", 1)])
def test_a_failed_proof_of_a_faulty_example_ends_in_a_trace_that_run_replays(cli, name, length):
    ran = cli(f"prove {name} --json --no-pdf --depth 10 --timeout 120")
    (finding,) = ran.json["findings"]
    assert (ran.code, len(finding["trace"]), finding["minimal"]) == (1, length, True)
    assert cli(f"run {name} {shlex.quote(finding['program'])}").code == 1
    assert cli(f"run {name}", stdin="\r\n".join(finding["trace"][:-1]).encode()).code == 0


def test_a_step_that_breaks_a_weak_invariant_is_shown_but_is_no_counterexample(cli):
    ran = cli("prove adder --invariant no_overflow --json --timeout 120")
    assert (ran.code, ran.json["findings"]) == (3, [])
    assert "overflow=False" in ran.json["step"]["state"] and "overflow=True" in ran.json["step"]["next"]


def test_reach_writes_the_same_pdf_each_time(cli, tmp_path):
    pdfs = []
    for _ in range(2):
        assert cli("reach arbiter:no-priority --engine enumerate").code == 1
        pdfs.append((tmp_path / "counterexamples/arbiter-no-priority.pdf").read_bytes())
    assert pdfs[0] == pdfs[1] and pdfs[0].startswith(b"%PDF")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("reach arithmetic", "try check"),
        ("check adder", "try reach"),
        ("reach adder:n5-m3-l4", "Did you mean"),
        ("reach adder --depth 0", "at least 1"),
        ("run adder 16", "not 16"),
        ("run adder:n64-m32-l32 4294967296", "is not in range"),
        ("run arbiter '(requests true)'", "takes 3 arguments"),
        ("prove adder --invariant no-overflo", "Did you mean no-overflow"),
        ("prove adder --invariant adder", "one argument"),
    ],
)
def test_bad_usage_names_the_cause(cli, line, message):
    ran = cli(line)
    assert (ran.code, message in ran.err) == (2, True)


def test_a_system_that_is_wrongly_put_together_is_refused():
    with pytest.raises(UsageError, match="a state and an input"):
        System(0, bool, lambda state: state)
    with pytest.raises(UsageError, match="not both"):
        replace(machines.jugs, error=bool)
    with pytest.raises(UsageError, match="no error and no goal"):
        reach(replace(machines.jugs, goal=None))


def test_systems_are_listed(cli):
    assert {"adder:n5-m3-l3", "arbiter", "adventure"} <= {each["name"] for each in cli("list --json").json["systems"]}


def test_a_timeout_reports_the_depth_that_was_finished(cli):
    assert cli("reach endless.py --depth 500 --timeout 0.5", endless=ENDLESS).code == 3


def test_ctrl_c_ends_the_search_and_its_workers(tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS)
    command = [*COMMAND, "reach", "endless.py", "--engine", "enumerate"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate()[0]
    assert process.returncode == 130


def test_the_prompt_survives_a_mistake_and_can_undo():
    ours, theirs = pty.openpty()
    os.write(ours, b"7\nnine\n7 7\nundo\n?\n7 7 7\n")
    ran = subprocess.run([*COMMAND, "run", "adder:n5-m3-l3"], stdin=theirs, capture_output=True, text=True, timeout=120)
    os.close(ours)
    os.close(theirs)
    assert (ran.returncode, "nine" in ran.stderr) == (1, True)
    assert "0, 1, 2" in ran.stdout and "total=3, added=5, overflow=True" in ran.stdout


def test_the_graph_has_every_reachable_state_and_marks_the_trace(tmp_path):
    counter = System(0, [1, 2], lambda state, step: (state + step) % 5, error=lambda state: state == 4)
    graph = state_graph.explore(problem_for(counter, Options()), None)
    assert sorted(text for _, text in graph.nodes(data="text")) == list("01234")
    result = tcverify.reach(counter, graph=True, out=tmp_path)
    assert Path(result.extra["graph"]).read_bytes().startswith(b"%PDF")
    drawing = state_graph._page(graph, state_graph.path_of(graph, result.findings[0].trace), None, "")[-1]
    assert [node["label"] for node in drawing["nodes"] if node["marked"]] == ["start: 0", "2", "4"]
    assert [caption["label"] for caption in drawing["captions"] if caption["marked"]] == ["2", "2"]


def test_a_graph_that_is_too_large_is_refused():
    endless = System(0, [1], lambda state, step: state + step, error=lambda state: state < 0)
    with pytest.raises(UsageError, match="at most 100 states"):
        tcverify.reach(endless, graph=True)
