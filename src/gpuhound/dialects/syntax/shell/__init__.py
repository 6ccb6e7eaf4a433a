"""Shell scripts and pasted commands. They are read and followed, and nothing in them is ever run.

`paste` removes what copying added, `scanner` and `parser` build a `tree`, and `follow` walks it with a `state`,
using `expand` for words and `builtins` and `conditions` for the commands whose effect can be known.
"""
