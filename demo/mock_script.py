"""What the mock model does with a conversation: a few patterns, and no intelligence."""

import json
import re
from dataclasses import dataclass

from demo import Json

CHINESE = re.compile(r"[\u4e00-\u9fff]")
OPERATORS = {
    "plus": "+",
    "minus": "-",
    "times": "*",
    "divided by": "/",
    "×": "*",
    "÷": "/",
    "加": "+",
    "减": "-",
    "乘以": "*",
    "乘": "*",
    "除以": "/",
}
ARITHMETIC = re.compile(r"[(\d][\d.()\s]*(?:[-+*/%]+[\s(]*\d[\d.()\s]*)+")
DOCUMENTS = re.compile(r"\b(manual|document)s?\b|说明书|手册|文档")
MEMORIES = re.compile(r"^Memories \(.*\n((?:- .*\n?)+)", re.MULTILINE)
TIME = re.compile(r"\bwhat (time|day)\b|\bthe (time|date)\b|几点|几号|星期几")
FORECAST = re.compile(r"\b(forecast|rain|tomorrow)\b|预报|下雨|明天")
STATISTICS = re.compile(r"\b(average|highest|lowest|used?|count(ed)?)\b|平均|最高|最低|用了")
HISTORY = re.compile(r"\b(was|were|did|been|history)\b|上次|多久|几次|历史")
PERIOD = re.compile(
    r"today|yesterday|tomorrow|(this|last|next) (\d+ )?(minute|hour|day|week|month|year)s?"
    r"|[今昨明]天|[本上]周|本月|上个月"
)
# Neither a question about state nor a negation is an order.
NO_ORDER = re.compile(r"^(is|are|was|did|does|wh\w+|how)\b|\b(not|never)\b|n['’]t\b|[别不没吗]")
TURN_ON = re.compile(r"\b(on|open|lock|start)\b|开|锁上")
TURN_OFF = re.compile(r"\b(off|close|unlock|stop)\b|关|解锁")
LONGEST_REPORT = 400


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json


LOOK_AROUND = Call("homeassistant__GetLiveContext", {})


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def choose_call(sentence: str, names: list[str]) -> Call:
    said = symbols = sentence.lower()
    if DOCUMENTS.search(said):
        return Call("knowledge__search", {"query": sentence})
    for word, symbol in OPERATORS.items():
        symbols = symbols.replace(word, symbol)
    if found := ARITHMETIC.search(symbols):
        return Call("math__calculate", {"expression": found[0].strip(" .")})
    if TIME.search(said):
        return Call("time__now", {})
    period = {"period": found[0]} if (found := PERIOD.search(said)) else {}
    if FORECAST.search(said):
        return Call("weather__get_forecast", period)
    name = max((name for name in names if name.lower() in said), key=len, default=None)
    if name is None:
        return LOOK_AROUND
    rest = said.replace(name.lower(), " ")
    for pattern, namespace in ((STATISTICS, "statistics"), (HISTORY, "history")):
        if pattern.search(rest):
            return Call(f"{namespace}__get_summary", {"name": name} | period)
    if not NO_ORDER.search(rest):
        for pattern, tool in ((TURN_OFF, "intent__HassTurnOff"), (TURN_ON, "intent__HassTurnOn")):
            if pattern.search(rest):
                return Call(tool, {"name": name})
    return Call("homeassistant__GetLiveContext", {"name": name})


def readable(result: str) -> str:
    try:
        result = json.dumps(json.loads(result), ensure_ascii=False)
    except ValueError:
        result = " ".join(result.split())
    return result[:LONGEST_REPORT] + ("…" if len(result) > LONGEST_REPORT else "")


def best_passage(result: str) -> str | None:
    try:
        return str(json.loads(result)["results"][0]["text"])
    except ValueError, LookupError, TypeError:
        return None


def report(tool: str, result: str, *, chinese: bool) -> str:
    # Without its title and page, so that Achai is seen to add the source.
    if tool == "knowledge__search" and (passage := best_passage(result)):
        return report_found(readable(passage), chinese=chinese)
    if chinese:
        return f"我是按脚本运行的模拟模型。我调用了 {tool}，结果是：{readable(result)}"
    return f"I am a scripted model. I called {tool}, which returned: {readable(result)}"


def report_found(text: str, *, chinese: bool) -> str:
    start = (
        "我是按脚本运行的模拟模型。我看到的是："
        if chinese
        else "I am a scripted model, and read this:"
    )
    return f"{start}\n\n{text.strip()}"


def next_step(request: Json, names: list[str]) -> Call | str:
    """Call one tool for a new sentence and report what it returned, or read out the memories."""
    messages = request["messages"]
    asked = [text_of(message) for message in messages if message["role"] == "user"]
    # Achai puts its notes first, so the user's own words are the last paragraph.
    notes, _, sentence = (asked[-1] if asked else "").strip().rpartition("\n\n")
    chinese = bool(CHINESE.search(sentence))
    if messages[-1]["role"] == "tool":
        calls = next(m["tool_calls"] for m in reversed(messages) if m.get("tool_calls"))
        return report(calls[-1]["function"]["name"], text_of(messages[-1]), chinese=chinese)
    if request.get("tools") and request.get("tool_choice") != "none":
        call = choose_call(sentence, names)
        if call == LOOK_AROUND and (recalled := MEMORIES.search(notes)):
            return report_found(recalled[1], chinese=chinese)
        return call
    if chinese:
        return "我是按脚本运行的模拟模型，没有可用的工具。"
    return "I am a scripted model, and was offered no tools."
