"""Texts on assorted subjects, whose mean vector stands for "nothing in particular"."""

_ENGLISH = (
    "The bus was late again this morning.",
    "My cousin is learning to bake bread.",
    "We painted the fence last spring.",
    "He prefers window seats on long flights.",
    "The invoice is due at the end of the month.",
    "Hold the button for five seconds to reset the unit.",
    "She has a meeting with her manager on Thursday.",
    "I don't enjoy horror films.",
    "There are spare towels in the hall cupboard.",
    "Our neighbour's rabbit got out twice.",
    "It should stay dry until the weekend.",
    "The children have a spelling test tomorrow.",
    "My knee hurts after a long walk.",
    "Thanks, that sounds like a good plan!",
    "What did we decide about the holiday?",
    "The old bridge was built of local stone.",
)
_CHINESE = (
    "今天早上地铁特别挤。",
    "表姐最近在学做蛋糕。",
    "我们去年秋天换了窗帘。",
    "他出差时喜欢住安静的酒店。",
    "物业费月底之前要交。",
    "长按按钮五秒即可恢复出厂设置。",
    "她周四下午要和同事开会。",
    "我不太爱看恐怖片。",
    "干净的毛巾放在过道的柜子里。",
    "邻居家的兔子又跑出来了。",
    "这个周末可能会降温。",
    "孩子明天有语文测验。",
    "走路久了我的膝盖会疼。",
    "谢谢，这个主意不错！",
    "假期的事我们是怎么商量的？",
    "这座古桥是用当地的石头建成的。",
)


def everyday_texts(language: str) -> tuple[str, ...]:
    """Return texts in the home's language, since a language is itself a direction."""
    if language.startswith("en"):
        return _ENGLISH
    return _CHINESE if language.startswith("zh") else _ENGLISH + _CHINESE
