"""Turn text as it was copied, from a terminal, a page or Windows, into plain shell. Lines keep their numbers."""

import re
from collections.abc import Iterator

_FENCE = re.compile(r"\s*+(?:`{3,}+|~{3,}+)\s*+\{?([\w-]*+)[^`]*+")
_SHELLS = {"", "bash", "sh", "shell", "zsh", "console", "terminal", "shell-session", "powershell", "pwsh", "cmd", "bat"}
_NOT_PROSE = re.compile(r"\s*+(?:gcloud |wb |dsub |export |\w++=|--\w|for \w++ in |while .*; do|do$|done\b)")
_CREATES = re.compile(r"\bgcloud [\w -]{0,60} (?:create|submit) ")
_ONLY_CODE = re.compile(r"[\s0-9.*-]*+`([^`]++)`\.?\s*+")
_WINDOWS_PROMPT = r"PS(?: [^>\n]{0,200})?> ?|[A-Z]:\\[^>\n]{0,200}> ?"
_PROMPT = re.compile(
    rf"""[ \t]*+(?:\([\w.-]++\)\ )?(?:
        (?-x:{_WINDOWS_PROMPT})
        | \[?[\w.-]++@[\w.-]++(?:[:\ ][^$\#%\n]{{0,200}})?\]?[$\#%]\ | (?:ba|z)?sh-[0-9.]++[$\#][ ]
        | ~[\w/.-]*+\ ?[$%]\ | [$%\u276f]\ | \u279c\ ++\S++\ (?:git:\S++\ )?(?:\u2717\ )?
        | >\ (?=gcloud\ |wb\ ) | !(?=[a-z])
    )""",
    re.X,
)
_SECOND_PROMPT = re.compile(r"[ \t]*+(?:>>?|More\?|(?:quote|dquote|heredoc|for)>)(?: |$)")
_WINDOWS_CONTINUATION = re.compile(r"(?<=[ \t])[\^`](?=[ \t]*+$| ++--)")
_WINDOWS = re.compile(rf"(?im)^(?:{_WINDOWS_PROMPT}|@echo off|set \"?\w++=|\$env:)| \^[ \t]*+$|^[^`\n]* `[ \t]*+$")
_WINDOWS_SPELLINGS = (
    (re.compile(r"\\(?!$)"), "/"),
    (re.compile(r"(?i)^\s*+(?:rem\b|::)"), "#"),
    (re.compile(r"(?i)^\s*+call "), ""),
    (re.compile(r'(?i)^\s*+set "?(\w++)=([^"]*+)"?$'), r'export \1="\2"'),
    (re.compile(r"(?i)^\s*+\$env:(\w++)\s*+=\s*+"), r"export \1="),
    (re.compile(r"^\s*+\$(\w++)\s*+=\s*+"), r"\1="),
    (re.compile(r"(?i)\$env:(\w++)"), r"${\1}"),
    (re.compile(r"%([A-Za-z_]\w++)%"), r"${\1}"),
)


def as_shell(text: str) -> str:
    lines = re.split(r"\r\n?|[\n\u2028\u2029]", text.removeprefix("\ufeff"))
    if all(line.startswith(">") for line in lines if line.strip()):  # quoted in a mail or in Markdown
        lines = [line[1:].removeprefix(" ") for line in lines]
    lines = list(_code(lines)) if _is_markdown(lines) else lines
    windows = _WINDOWS.search("\n".join(lines)) is not None and not lines[0].startswith("#!")
    lines = list(_without_prompts(lines))
    return "\n".join(map(_from_windows, lines) if windows else lines) + "\n"


def _is_markdown(lines: list[str]) -> bool:
    """A script may write Markdown, but only inside a here-document or quotes."""
    for line in lines:
        if _FENCE.fullmatch(line):
            return True
        if line.startswith("#!") or "<<" in line:
            break
    return False


def _code(lines: list[str]) -> Iterator[str]:
    """Blank the prose and the blocks in other languages. A command that stands among them is still a command."""
    language, continued = None, False
    for line in lines:
        if fence := _FENCE.fullmatch(line):
            language, line = fence[1].lower() if language is None else None, ""
        elif not (language in _SHELLS or continued or (language and _CREATES.search(line))):
            line = code[1] if (code := _ONLY_CODE.fullmatch(line)) else line
            line = line if _NOT_PROSE.match(line[_prompt_width(line) :]) else ""
        continued = line.rstrip().endswith("\\")
        yield line


def _prompt_width(line: str) -> int:
    return prompt.end() if (prompt := _PROMPT.match(line)) else 0


def _without_prompts(lines: list[str]) -> Iterator[str]:
    # In a script, `> name` is a redirection. It is a prompt only after another prompt, or where flags follow one.
    from_terminal = any((second := _SECOND_PROMPT.match(line)) and _is_flag(line[second.end() :]) for line in lines)
    prompted = continued = False
    for line in lines:
        second = _SECOND_PROMPT.match(line) if prompted or (continued and from_terminal) else None
        prompt = second or (None if continued else _PROMPT.match(line))
        prompted, continued = prompt is not None, line.rstrip().endswith(("\\", " ^", " `"))
        yield line[prompt.end() :] if prompt else line


def _is_flag(text: str) -> bool:
    return text.lstrip().startswith("--")


def _from_windows(line: str) -> str:
    for pattern, replacement in _WINDOWS_SPELLINGS:
        line = pattern.sub(replacement, line)
    return _WINDOWS_CONTINUATION.sub(r"\\", line)
