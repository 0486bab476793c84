"""The worked course, and files for a class."""

from pathlib import Path

COURSE = Path(__file__).parents[2] / "docs/course"
CORRECT = (COURSE / "submissions/correct.py").read_text(encoding="utf-8")
CRASHES = (COURSE / "submissions/unbound_variable_crashes.py").read_text(encoding="utf-8")


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def feedback(name):
    return Path(f"out/feedback/{name}.txt").read_text(encoding="utf-8")


def edited(text, old, new):
    assert old in text
    return text.replace(old, new)


def replay_command(name):
    return next(line for line in feedback(name).splitlines() if line.startswith("  replay")).split(None, 1)[1]
