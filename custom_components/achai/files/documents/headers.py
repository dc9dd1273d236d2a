"""Decides whether a table's row names its columns. In doubt it does not, as a wrong label lies."""

import re
from collections.abc import Sequence
from itertools import pairwise

_VALUE = re.compile(
    r"[-+−(~<>≈ ]*(?:[a-z]{0,2}[$€£¥￥₹₽₩] ?|(?:usd|eur|gbp|chf|cny|rmb|kr\.?) ?)?[-−.,]?\d.*"
    r"|[a-z]{3,9}\.? \d{1,2}\w{0,2},? \d{4}.*|[^\s@]+@\S+\.\w+|https?://\S+|true|false",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(19|20)\d\d")
_WORD = re.compile(r"[A-Z]?[a-zß-ÿ]+|[^\W\d_]+")
# What people write where a value is missing.
_PLACEHOLDERS = {
    *"- – — ? / n/a na none null nil tbd tba unknown free included paid pending varies".split(),
    *"yes no ja nein keine unbekannt kostenlos inklusive 无 未知 免费 待定 是 否".split(),
}
# Words that often name a column, and are seldom a value. The list is model-written.
_NAMES = frozenset(
    """account action address age amount appliance area assignee author balance birthday bought
    brand category cause chore city code color colour comment contact cost count country date day
    description detail device due duration email entity error event expense expires expiry fault
    field floor frequency id ingredient interval item key label location manufacturer meaning
    model month name note number owner part person phone place price priority product qty quantity
    question answer reading remedy role room score serial setting size solution state status
    subject supplier task temperature time title total type unit usage value vendor warranty watts
    weight what when where who year
    adresse anzahl artikel aufgabe bedeutung bemerkung beschreibung betrag bezeichnung datum fehler
    gerät hersteller kategorie kosten menge modell monat notiz nummer ort preis produkt raum tag
    telefon typ uhrzeit wert zimmer
    nom prix pièce quantité montant nombre precio fecha cantidad nome prezzo preço naam prijs
    nazwa cena ilość název товар цена название имя дата количество сумма
    名称 名稱 名字 姓名 项目 項目 物品 商品 品名 设备 設備 价格 價格 单价 金额 金額 费用 数量 數量
    日期 时间 時間 月份 房间 房間 位置 地址 电话 電話 备注 備註 类型 类别 状态 型号 品牌 说明 描述
    任务 负责人 编号 序号 代码 含义 原因 单位 数值 名前 価格 値段 日付""".split()
)


def is_value(cell: str) -> bool:
    """Return whether a cell is a number, an amount, a date or an address, rather than words."""
    return bool(_VALUE.fullmatch(cell[:100])) or cell.lower() in _PLACEHOLDERS


def value_columns(rows: Sequence[Sequence[str]]) -> set[int]:
    """Return the columns in which nearly all cells are values."""
    balance: dict[int, int] = {}
    for row in rows:
        for column, cell in enumerate(row):
            if cell:
                balance[column] = balance.get(column, 0) + (1 if is_value(cell) else -4)
    return {column for column, score in balance.items() if score > 0}


def has_values(row: Sequence[str]) -> bool:
    """Return whether a row has values. Years that follow each other may name columns."""
    values = [cell for cell in row if is_value(cell) and cell.lower() != "no"]  # Or "number".
    if values[1:] and all(map(_YEAR.fullmatch, values)):
        return any(abs(int(a) - int(b)) != 1 for a, b in pairwise(values))
    return bool(values)


def reads_as_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Judge a row that the file does not mark, by its words and by the cells below it."""
    names = {column: cell for column, cell in enumerate(row) if cell}
    if len(set(names.values())) < 2 or has_values(row):
        return False
    below = [other for other in below if other != row]
    for other in below:
        for name, cell in zip(row, other, strict=False):
            if name and (name == cell or (_YEAR.fullmatch(name) and _YEAR.fullmatch(cell))):
                return False
    known = {column for column, name in names.items() if _is_name(name)}
    above_values = value_columns(below) & names.keys()
    if len(known) > len(names) / 2 or len(above_values) > 1:
        return bool(below)
    if not above_values:
        return False
    # In "Name, Ann" above "Age, 42", the labels run down the first column.
    first = min(names)
    has_side_labels = any(_is_name(other[first]) for other in below if other[first:])
    return bool(known & above_values or (known and (len(names) > 2 or not has_side_labels)))


def named_share(row: Sequence[str]) -> float:
    """Return the share of a row's cells that are common names of columns."""
    return sum(map(_is_name, filter(None, row))) / sum(map(bool, row))


def _is_name(cell: str) -> bool:
    """Match "Price", "Unit prices (€)" or "购买日期", but not "Room 2"."""
    bare = re.split(r"[(\[（]", cell[:100])[0]
    if not (words := _WORD.findall(bare)) or re.search(r"\d", bare):
        return False
    last = words[-1].lower()
    # A room is often called "Living room", which is a value.
    if words[1:] and last in ("room", "floor", "area"):
        return False
    return not _NAMES.isdisjoint(
        (last, last.removesuffix("s"), "" if last.isascii() else last[-2:])
    )
