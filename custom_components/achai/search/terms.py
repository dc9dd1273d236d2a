"""What the keyword index holds for a text. A change here leaves stored passages behind."""

import re
from datetime import datetime
from itertools import pairwise

from homeassistant.util import dt as dt_util

from ..language.text import fold

_UNSPACED = "぀-ヿ㐀-鿿가-힣\U00020000-\U0003134f"
UNSPACED = re.compile(f"[{_UNSPACED}]+")
_PIECE = re.compile(rf"[{_UNSPACED}]+|\d+(?:\.\d+)?|[^\W\d_{_UNSPACED}]+")
_LONGEST_WORD = 40
_POSSESSIVE = re.compile(r"['’]s\b", re.IGNORECASE)

STOP_WORDS = frozenset(
    _PIECE.findall(
        "a about after again all also am an and any are arent as at be because been before being "
        "both but by can cant could did didnt do does doesnt doing dont during each for from had "
        "has have having he her here hers herself him himself his how i if im in into is isnt it "
        "its itself ive just me more most much my myself no nor not of off on once only or other "
        "our ours out over own she should so some such than that the their theirs them themselves "
        "then there these they theyre this those through to too until up us very was wasnt we were "
        "weve what when where which while who whom whose why will with would you your youre yours"
    )
)
# Forms that no stemmer joins to their word.
_IRREGULAR: dict[str, str] = dict(
    re.findall(
        r"(\w+):(\w+)",
        "ate:eat began:begin bought:buy broke:break broken:break brought:bring built:build "
        "came:come caught:catch children:child chose:choose chosen:choose drank:drink drew:draw "
        "driven:drive drove:drive eaten:eat feet:foot felt:feel flew:fly forgot:forget found:find "
        "gave:give given:give gone:go goes:go got:get grew:grow heard:hear held:hold hid:hide "
        "hidden:hide kept:keep knew:know lent:lend lost:lose made:make men:man met:meet paid:pay "
        "ran:run said:say sang:sing saw:see seen:see sent:send slept:sleep sold:sell spent:spend "
        "spoke:speak taken:take taught:teach teeth:tooth thought:think told:tell took:take "
        "went:go woke:wake women:woman won:win wore:wear written:write wrote:write",
    )
)
# Everyday traditional characters, beyond those of homes and commands that `fold` knows.
_FORMS = (
    "媽妈 爺爷 孫孙 婦妇 師师 學学 醫医 藥药 療疗 診诊 歲岁 歡欢 愛爱 討讨 厭厌 習习 慣惯 鑰钥 "
    "屜屉 雞鸡 鴨鸭 豬猪 蝦虾 麵面 餅饼 湯汤 鹽盐 醬酱 蘋苹 蘿萝 蔔卜 蔥葱 鮮鲜 餵喂 養养 鳥鸟 "
    "馬马 龍龙 國国 語语 漢汉 詞词 譯译 寫写 筆笔 紙纸 畫画 圖图 館馆 區区 縣县 鄉乡 鎮镇 灣湾 "
    "島岛 橋桥 鐵铁 飛飞 輛辆 輪轮 駕驾 駛驶 證证 護护 險险 銀银 帳账 賬账 費费 價价 貴贵 賣卖 "
    "貨货 稅税 資资 產产 業业 職职 員员 經经 濟济 營营 專专 術术 藝艺 練练 課课 試试 題题 問问 "
    "聽听 見见 覺觉 憶忆 識识 講讲 談谈 論论 議议 約约 結结 紀纪 禮礼 慶庆 聖圣 誕诞 曉晓 舊旧 "
    "遠远 處处 際际 陸陆 隊队 軍军 戰战 爭争 黨党 權权 義义 歐欧 亞亚 蘇苏 韓韩 張张 陳陈 劉刘 "
    "楊杨 趙赵 吳吴 鄭郑 羅罗 鄰邻 維维 濾滤 換换 潔洁 髒脏 髮发 臉脸 腳脚 膚肤 齒齿 傷伤 "
    "種种 類类 質质 規规 標标 準准 範范 圓圆 寬宽 輕轻 細细 軟软 難难 簡简 雙双 隻只 萬万 億亿 "
    "塊块 頁页 冊册 軌轨 鍵键 鈕钮 盤盘 鏡镜 錶表 襪袜 褲裤 傘伞 絡络 連连 斷断 輸输 載载 選选 "
    "擇择 編编 組组 織织 構构 參参 註注 郵邮 遞递 訊讯 聯联 繫系 係系 異异 況况 導导 創创 劃划 "
    "據据 該该 須须 則则 雖虽 屬属 獲获 獎奖 賽赛 勝胜 敗败 樹树 農农 廠厂 礦矿 險险 禦御 齡龄"
)
_SIMPLIFIED = str.maketrans({pair[0]: pair[1] for pair in _FORMS.split()})
_MONTHS = _PIECE.findall(
    "january february march april may june july august september october november december"
)


def normal(text: str) -> str:
    """Remove differences of case, width and script."""
    return fold(_POSSESSIVE.sub("", text)).translate(_SIMPLIFIED)


def pieces(text: str) -> list[str]:
    """Split into words, numbers and runs of Chinese, without stop words."""
    found: list[str] = _PIECE.findall(normal(text))
    return [_plain(piece) for piece in found if piece not in STOP_WORDS]


def search_terms(text: str) -> list[str]:
    """Return the words, with Chinese as single characters and pairs."""
    found: list[str] = []
    for piece in pieces(text):
        if UNSPACED.match(piece):
            found += [*piece, *map("".join, pairwise(piece))]
        else:
            found.append(piece)
    return found


def date_terms(time: float | None) -> list[str]:
    """Return the local date, in words and digits."""
    if time is None:
        return []
    try:
        day = datetime.fromtimestamp(time, dt_util.get_default_time_zone())
    except OverflowError, OSError, ValueError:
        return []
    return [_MONTHS[day.month - 1], str(day.year), str(day.month), str(day.day)]


def in_scope(scope: int, term: str) -> str:
    """Return a term as it is indexed. A prefix with no vowel does not disturb the stemmer."""
    return f"{scope}.{term}"


def _plain(piece: str) -> str:
    if UNSPACED.match(piece):
        return piece
    if piece.isdecimal():
        piece = piece.lstrip("0") or "0"
    return _IRREGULAR.get(piece, piece)[:_LONGEST_WORD]
