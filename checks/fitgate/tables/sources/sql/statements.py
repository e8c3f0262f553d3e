"""What can be told of a query from its text."""

import re

_COMMENTS_AND_BRACKETS = re.compile(r"(?:\s|\(|--[^\n]*|/\*.*?\*/)*", re.DOTALL)
_READING_WORD = re.compile(r"(select|with|from|table|values|pivot|unpivot)\b", re.IGNORECASE)
_QUOTES_AND_COMMENTS = re.compile(
    r"""\bE'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|`[^`]*`|(\$\w*\$).*?\1|--[^\n]*|/\*.*?\*/""",
    re.DOTALL | re.IGNORECASE,
)

# A second statement could commit, and files can be written even where tables are read-only.
_WRITES = re.compile(r";\s*[^;\s]|\bcopy\b.*\bto\b|\binto\s+(out|dump)file\b", re.DOTALL | re.I)


def is_one_query(text: str) -> bool:
    opening = _COMMENTS_AND_BRACKETS.sub("", text, count=1)
    bare = _QUOTES_AND_COMMENTS.sub(" ", text)
    return bool(_READING_WORD.match(opening)) and not _WRITES.search(bare)


def is_terminated(text: str) -> bool:
    """Whether it has a closing semicolon, as before a last comment, and so cannot be nested."""
    return ";" in _QUOTES_AND_COMMENTS.sub(" ", text)
