"""A damaged script is refused, or has no fewer GPUs than bash really asks gcloud for."""

import os
import random
import shutil
import subprocess

import pytest

from gpuhound.dialects.interface import Input
from gpuhound.dialects.script.dialect import DIALECT
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Severity

ROUNDS = range(int(os.environ.get("SEEDS", "150")))
BASH = shutil.which("bash")
CREATE = "gcloud compute instances create"
SCRIPTS = [
    f'G="--accelerator=type=t4,count=2"\nfor i in 1 2 3; do\n  {CREATE} "vm-$i" \\\n    --zone=z $G\ndone\n',
    f'args=(--zone z\n  --accelerator type=t4)\nmake() {{ {CREATE} "$@"; }}\nmake a{{1..2}} "${{args[@]}}"\n',
    f'N=4\nif [ "$N" -gt 2 ]; then X="type=t4,count=$N"; else X=type=t4; fi\n{CREATE} a b --accelerator "$X"\n',
    f"cat <<E >/dev/null\nit's text\nE\nout=$({CREATE} a --accelerator=type=t4) && {CREATE} b --accelerator=type=t4\n",
    f"K=big\ncase $K in\n big) C=8;;\n *) C=1;;\nesac # size\n{CREATE} a --accelerator=type=t4,count=${{C:-1}}\n",
]
SCRAPS = [*"\"'`$\\\n\t{}[]()|;#=! ", "\\\n", "$(", "${", "&&", "||", "<<E", "$U", '"$@"', "\nexit\n", "N=1;", "G=;"]
# With no PATH, this function is all that a script can run besides the shell's own commands.
STUB = "gcloud() { printf '%s\\1' gcloud \"$@\" >&3; printf '\\2' >&3; }; cat() { :; }; exec 3>&1 >/dev/null\n"


def gpus(*words):
    """None for what is refused or blocked."""
    try:
        items = DIALECT.read(Input(name="the command", words=words)).items
    except InputError:
        return None
    blocked = any(each.severity is Severity.ERROR for item in items for each in item.findings)
    return None if blocked else sum(item.workload.vms * item.workload.shape.gpu_count for item in items)


def gpus_in_bash(script, folder):
    done = subprocess.run(
        [BASH, "-fc", STUB + script], cwd=folder, env={"PATH": str(folder)}, input="", capture_output=True, text=True
    )
    return sum(gpus(*run.split("\1")[:-1]) or 0 for run in done.stdout.split("\2")[:-1])


@pytest.mark.skipif(not BASH, reason="bash is not installed")
def test_no_gpu_goes_uncounted(tmp_path):
    assert [gpus(script) for script in SCRIPTS] == [gpus_in_bash(script, tmp_path) for script in SCRIPTS]
    uncounted, read = [], 0
    for seed in ROUNDS:
        chance = random.Random(seed)
        script = chance.choice(SCRIPTS)
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(script))
            script = script[:at] + chance.choice(SCRAPS) + script[at + chance.choice([0, 0, 1, 5]) :]
        if (ours := gpus(script)) is not None:
            read += 1
            uncounted += [script] * (ours < gpus_in_bash(script, tmp_path))
    assert (uncounted, read > len(ROUNDS) / 20) == ([], True)
