"""The words that some models were trained to see before a query or a passage."""

import re

_BY_NAME = (
    (r"(?<![a-z0-9])e5[-_ ](small|base|large)", "query: ", "passage: "),
    (r"bge[-_ ](small|base|large)[-_ ]zh", "为这个句子生成表示以用于检索相关文章：", ""),
    (
        r"bge[-_ ](small|base|large)[-_ ]en",
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
)


def prefixes_for(name: str) -> tuple[str, str]:
    """Return the prefix of a query and that of a passage. These models' files do not say."""
    for pattern, query, passage in _BY_NAME:
        if re.search(pattern, name, re.IGNORECASE):
            return query, passage
    return "", ""
