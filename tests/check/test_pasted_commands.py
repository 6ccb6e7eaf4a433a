"""One command, in the forms in which people paste it. It gets the clean command's answer, or is refused."""

import pytest

START = "gcloud compute instances create"
GPU = "--accelerator=type=nvidia-tesla-t4,count=1"
FLAGS = ["--zone=us-central1-a", "--machine-type=n1-standard-8", GPU, "--maintenance-policy=TERMINATE"]
LINES = [f"{START} vm", *FLAGS]
COMMAND = " ".join(LINES)
CONTINUED = " \\\n  ".join(LINES)


def without_gpu(instead):
    return COMMAND.replace(GPU, instead)


@pytest.fixture
def check(cli):
    return lambda text: cli.json("check --demo -", stdin=text.encode())


SAME = {
    "continued": CONTINUED,
    "CRLF": CONTINUED.replace("\n", "\r\n"),
    "CR": f"# a VM\n{CONTINUED}\n".replace("\n", "\r"),
    "byte order mark": f"\ufeff{COMMAND}",
    "no-break spaces": COMMAND.replace(" ", "\xa0"),
    "blanks after the backslash": " \\  \n".join(LINES),
    "flattened": " \\ ".join(LINES),
    "flattened tightly": "\\  ".join(LINES),
    "terminal": "$ " + " \\\n> ".join(LINES),
    "terminal without its first prompt": " \\\n> ".join(LINES),
    "terminal with output": f"me@box:~$ {COMMAND}\nERROR: (gcloud.compute.instances.create) Could not fetch resource:",
    "terminal after ssh": f"$ gcloud compute ssh old\nme@old:~$ exit\n$ {COMMAND}",
    "quoted in a mail": "> " + " \\\n> ".join(LINES),
    "user at host": f"user@host$ {COMMAND}",
    "Cloud Shell": f"ana@cloudshell:~/work (acme-ml)$ {COMMAND}",
    "Fedora": f"[ana@box ~]$ {COMMAND}",
    "macOS": f"(base) ana@Anas-MacBook ~ % {COMMAND}",
    "notebook": f"!{COMMAND}",
    "PowerShell": "PS> " + " `\n>> ".join(LINES),
    "PowerShell with a path": "PS C:\\Users\\ana> " + " `\r\n  ".join(LINES),
    "PowerShell variable": '$gpu = "type=nvidia-tesla-t4"\n' + without_gpu("`\n --accelerator=$gpu"),
    "cmd": "C:\\Users\\ana>" + " ^\r\nMore? ".join(LINES),
    "batch file": f"@echo off\nset GPU={GPU}\ncall " + without_gpu("^\n %GPU%"),
    "backticks": " `\n".join(LINES),
    "carets": " ^\n".join(LINES),
    "fence": f"```bash\n{CONTINUED}\n```",
    "Markdown": f"Note: it's quick (mostly).\n\n```sh\n$ {CONTINUED}\n```\n\n```json\n{{\"a\": 1}}\n```\nThat's all.",
    "variable before it": f"LANG=C {COMMAND}",
    "if": f"if {COMMAND}; then echo made; fi",
    "wrappers": f"time sudo -E timeout 600 /opt/google-cloud-sdk/bin/{COMMAND} 2>&1 | tee log",
    "substitution": f'made=$({COMMAND} --format="value(name)")',
    "retried": f"until {COMMAND}; do sleep 60; done",
    "flags in a variable": f"GPU={GPU}\n{without_gpu('$GPU')}",
    "flags in an array": f"args=(\n  {GPU}  # one T4\n)\n" + without_gpu('"${args[@]}"'),
    "flags through a function": f"make() {{ {without_gpu(chr(34) + '$@' + chr(34))}; }}\nmake {GPU}",
    "eval": f'command="{COMMAND}"\necho "$command"\neval "$command"',
    "unknown name": COMMAND.replace(" vm ", ' "$1" '),
    "dated name": COMMAND.replace(" vm ", " vm-$(date +%s) "),
    "the default project": f"P=$(gcloud config get-value project)\n{COMMAND} --project=$P",
    "typography in quotes": f'{COMMAND} --description="Ana\u2019s \u201cfirst\u201d \u2014 keep"',
}


@pytest.mark.parametrize("form", SAME)
def test_the_form_does_not_change_the_answer(check, form):
    def gist(result):
        return result.status, result.json["vms"], [(each["zone"], each["gpu"]) for each in result.json["options"]]

    assert gist(check(SAME[form])) == (1, 1, [("us-central1-a", "nvidia-tesla-t4")])


REFUSED = [
    (without_gpu("$GPU"), "Line 1: $GPU is not known"),
    (without_gpu('"$GPU"'), "$GPU is not known"),
    ("\n\n" + without_gpu('"${args[@]}"'), "Line 3: ${args[@]} is not known"),
    (without_gpu('"$@"').replace(" vm ", ' "$1" '), "$@ is not known"),
    (without_gpu('--description "$@"'), "$@ is not known"),
    (without_gpu("$(cat flags)"), "$(cat flags) is not known"),
    (without_gpu("`cat flags`"), "`cat flags` is not known"),
    (without_gpu("%GPU%"), "%GPU% is not known"),
    (without_gpu("--$FLAG=x"), "$FLAG is not known"),
    (without_gpu("--novel $MORE"), "$MORE is not known"),
    (without_gpu("${GPU:+--accelerator=$GPU}"), "is not known"),
    (without_gpu("--accelerator=type=$TYPE"), "--accelerator holds the unfilled placeholder $TYPE"),
    (f'G=\nif [ -n "$1" ]; then G={GPU}; fi\n' + without_gpu("$G"), "Line 3: $G is not known"),
    (f'G=\n[ -n "$1" ] && G=" {GPU}"\n' + without_gpu("--tags=a$G"), "$G is not known"),
    (COMMAND.replace(" vm ", " $NAMES "), "$NAMES is not known"),
    (COMMAND.replace(" vm ", " $(seq -f vm-%g 8) "), "is not known"),
    (COMMAND.replace("create", "$ACTION"), "$ACTION hides which command"),
    (COMMAND.replace("gcloud", "gcloud $TRACK"), "$TRACK hides which command"),
    (COMMAND.replace("instances", "instance"), "Did you mean `gcloud compute instances create`"),
    (COMMAND.replace("--", "\u2013"), "U+2013 (en dash)"),
    (COMMAND.replace("--acc", "\u2014acc"), "U+2014 (em dash)"),
    (COMMAND.replace("machine-type", "machine\u2011type"), "U+2011"),
    (COMMAND.replace("--acc", "\u200b--acc"), "U+200B (zero width space)"),
    (COMMAND.replace("gcloud", "gcloud\u200b"), "U+200B"),
    (f"{COMMAND} --description=\u201cmy first VM\u201d", "U+201C"),
    (COMMAND.replace(f" {GPU}", f"\n{GPU}"), "Line 2: The command ends"),
    (COMMAND.replace(f" {GPU}", f" \\ # a T4\n{GPU}"), "ends before"),
    (f"for i in $(cat names); do\n{COMMAND}\ndone", "Line 2: Line 1 repeats the command"),
    (f"seq 8 | xargs -I{{}} {COMMAND}", "is run through 'xargs'"),
    (f"bash -c '{COMMAND}'", "is run through 'bash'"),
    (f"echo '{COMMAND}' | sh", "is run through 'sh'"),
    (f"cat > make.sh <<E\n{COMMAND}\nE\nbash make.sh", "is run through 'bash'"),
    (f'C="{COMMAND}"\n[ -n "$1" ] && C="$C --preemptible"\n$C', "is run through '$C'"),
    (f"source ./settings.sh\n{COMMAND}", "Line 1 runs code that is not read, and may set core/project"),
    (f"setenv CLOUDSDK_CORE_PROJECT other\n{COMMAND}", "may set core/project"),
    (f"gcloud config set $KEY other\n{COMMAND}", "Line 1: The property's name holds"),
    (f"export CLOUDSDK_CORE_PROJECT=$1\n{COMMAND}", "core/project holds the unfilled placeholder $1"),
]


@pytest.mark.parametrize(("text", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_what_may_hide_a_flag_or_a_count_is_refused(check, text, cause):
    result = check(text)
    assert (result.status, cause in result.json["error"]["message"] + result.json["error"]["remedy"]) == (2, True)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (without_gpu("--accelerators=type=nvidia-tesla-t4"), "Did you mean --accelerator?"),
        (without_gpu("--acelerator=type=nvidia-tesla-t4"), "Did you mean --accelerator?"),
        (without_gpu("-accelerator=type=nvidia-tesla-t4"), "Did you mean --accelerator?"),
        (without_gpu("--accel type=nvidia-tesla-t4"), "Did you mean --accelerator?"),
        (without_gpu("--gpus=1"), "Did you mean --accelerator?"),
        (without_gpu("--machine_type=g2-standard-4"), "Did you mean --machine-type?"),
        (without_gpu("--spot"), "Did you mean --provisioning-model?"),
        (without_gpu("--create-disk=sise=50"), "Did you mean size?"),
        (without_gpu("--reservation-affinity=NONE"), "Did you mean none?"),
        (without_gpu("--preemptible=false"), "takes no value"),
        (without_gpu("--image=a --image-family=b"), "does not take --image with --image-family"),
        (without_gpu("").replace(" vm ", " "), "needs a name"),
        (without_gpu("").replace(" vm ", " My_VM other_vm "), "'other_vm' is not a valid name"),
        (
            "gcloud compute reservations create r --zone=us-central1-a --vm-count=1 --machine-type=g2-standard-8"
            " --duration=2d",
            "Did you mean --delete-after-duration?",
        ),
    ],
)
def test_what_gcloud_would_refuse_is_blocked(check, text, said):
    result = check(text)
    assert result.status == 1
    assert any(said in each["message"] + each["remedy"] for each in result.findings("command-invalid"))


@pytest.mark.parametrize("flag", ["--request-valid-for-duration=1h", "--skip-guest-os-shutdown", "--graceful-shutdown"])
def test_a_flag_that_a_newer_gcloud_may_have_is_a_warning(check, flag):
    result = check(without_gpu(flag))
    assert (result.status, [each["severity"] for each in result.findings("gcloud-version")]) == (0, ["warning"])
