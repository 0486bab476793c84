#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image. The variables let it be tried elsewhere.
set -euo pipefail
root=${AUTOGRADER:-/autograder}
python=${PYTHON:-python3}

# Ubuntu 22.04 comes with Python 3.10, and tcverify needs 3.11.
if ! "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))'; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get update
    apt-get install -y software-properties-common
    add-apt-repository -y ppa:deadsnakes/ppa
    apt-get install -y python3.12 python3.12-venv
    python=python3.12
fi

if grep -q ocamlopt "$root/source/rubric.toml" && ! command -v ocamlopt > /dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y ocaml-nox
fi

if [ -n "${INSTALLER:-}" ]; then
    "$python" -m venv --without-pip "$root/venv"
    "$INSTALLER" "$root/venv" "$root"/source/tcverify-*.whl
else
    "$python" -m venv "$root/venv"
    "$root/venv/bin/python" -m pip install "$root"/source/tcverify-*.whl
fi

# A broken reference should fail the build, not the students.
"$root/venv/bin/python" -m tcverify check "$root/source/reference.py" --no-pdf --timeout 300

# This also saves the suite, so that no submission waits for it to be made.
"$root/venv/bin/python" -m tcverify grade "$root/source/reference.py" --check-rubric \
    --rubric "$root/source/rubric.toml" --out "$root/graded"
