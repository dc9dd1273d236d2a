"""Whether a passage is about a query, and not merely the best of what there is."""

import re
from collections.abc import Set as AbstractSet

from ..language.text import singular
from .terms import UNSPACED, normal, pieces

# Small talk, and the frame of a question: neither names a subject.
_FILLER = frozenset(
    pieces(
        "afternoon ago alright anything awesome bye called cheers cool day else evening ever fine "
        "get go going good goodbye goodnight great hello help hey hi kind know last let like lot "
        "many maybe mean mention mentioned morning name need never new nice night nothing now ok "
        "okay please really recall remember remind right say see something sorry sound sure tell "
        "thank thing think time today tomorrow tonight usually want well whats wheres whos yeah "
        "yes yesterday make"
    )
)
_CHINESE_FILLER = re.compile(
    "为什么|什么时候|怎么样|早上好|晚上好|下午好|什么|怎么|如何|多少|哪里|哪儿|哪个|哪些|你好|您好|"
    "谢谢|再见|晚安|早安|请问|告诉|知道|记得|名字|今天|明天|昨天|现在|几点|一下|可以|没有|不错|时候|"
    "[我你您他她它们的了吗呢吧啊呀是在有和对把给请帮这那哪谁几个很也都就还要想叫好嗯哦]"
)
# What is asked of a home every day. Sharing one of these says little about a memory.
_ROUTINE = frozenset(
    pieces(
        "ac alarm bathroom bedroom blind brighten brightness close curtain degree dim door down "
        "fan garage heating joke kitchen lamp light living lock lounge lower music mute open pause "
        "percent play raise room set shut start stop switch temperature thermostat timer turn tv "
        "unlock vacuum volume weather window bright brighter cooler darker decrease dimmer "
        "increase louder quieter warmer"
    )
)
_CHINESE_ROUTINE = re.compile(
    "打开|关闭|关掉|关上|调到|调高|调低|设置|设为|播放|暂停|停止|客厅|卧室|厨房|书房|车库|空调|窗帘|"
    "风扇|电视|音乐|音量|温度|亮度|天气|笑话|闹钟|声音|一点|[开关灯门]"
)
_ROUTINE_CLOSENESS = 1.7
"""What it takes for a routine request, which is close to all that names its room or device."""


class Subject:
    """What a query is about."""

    def __init__(self, query: str) -> None:
        text = normal(query)
        self._routine: set[str] = set(_CHINESE_ROUTINE.findall(text))
        self._own: set[str] = set()
        for piece in pieces(_CHINESE_FILLER.sub(" ", _CHINESE_ROUTINE.sub(" ", text))):
            forms = {piece, singular(piece)}
            if forms & _ROUTINE:
                self._routine.add(piece)
            elif not forms & _FILLER:
                self._own.add(piece)

    def is_met(self, terms: AbstractSet[str], closeness: float) -> bool:
        """Judge a passage by the terms that it has, and by how close its vector is."""
        if not self._own and not self._routine:
            return False
        if closeness >= (_ROUTINE_CLOSENESS if len(self._routine) >= len(self._own) else 1):
            return True
        # A number alone names no subject: "set it to 20" is not about the 20th.
        named = sum(_found(piece, terms) for piece in self._own if not piece[0].isdecimal())
        found = sum(_found(piece, terms) for piece in self._own | self._routine)
        share = found / sum(map(_size, self._own | self._routine))
        if not named:
            return share == 1 and (found >= 2 or not self._routine)
        if self._routine:
            return share > 0.5
        return share >= 0.5 or (found >= 2 and share >= 1 / 3)


def _size(piece: str) -> float:
    """Count words, taking two Chinese characters for one."""
    return max(len(piece) / 2, 1) if UNSPACED.match(piece) else 1


def _found(piece: str, terms: AbstractSet[str]) -> float:
    if len(piece) == 1 or not UNSPACED.match(piece):
        return piece in terms
    # A character counts in full within a pair, and for little by itself, as it may be chance.
    paired = {n + i for n in range(len(piece) - 1) if piece[n : n + 2] in terms for i in (0, 1)}
    return sum(1 if n in paired else 0.4 * (char in terms) for n, char in enumerate(piece)) / 2
