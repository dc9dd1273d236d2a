"""Text as comparable words, in English and Chinese alike."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

HAN = "㐀-鿿"
_HAS_HAN = re.compile(f"[{HAN}]")
WORD = re.compile(rf"[{HAN}]|\d+(?:\.\d+)?|[^\W\d_{HAN}]+")
# Traditional and simplified forms of the characters that homes and commands are named with.
_FORMS = (
    "燈灯 關关 開开 門门 鎖锁 廳厅 廚厨 臥卧 書书 衛卫 間间 車车 庫库 樓楼 層层 陽阳 臺台 檯台 "
    "園园 調调 溫温 濕湿 溼湿 風风 電电 視视 腦脑 機机 掃扫 淨净 熱热 涼凉 製制 氣气 簾帘 戶户 "
    "閥阀 響响 樂乐 聲声 靜静 暫暂 繼继 續续 啟启 啓启 閉闭 設设 為为 爲为 這这 裡里 裏里 個个 "
    "們们 幫帮 請请 煩烦 謝谢 嗎吗 麼么 麽么 點点 兩两 幾几 現现 時时 會会 沒没 別别 還还 後后 "
    "鐘钟 鬧闹 計计 號号 紅红 綠绿 藍蓝 黃黄 顏颜 轉转 換换 變变 減减 動动 運运 場场 單单 購购 "
    "買买 東东 辦办 務务 項项 條条 將将 給给 讓让 對对 確确 認认 錯错 當当 狀状 態态 數数 裝装 "
    "備备 傳传 應应 顯显 頂顶 頭头 帶带 牆墙 邊边 側侧 兒儿 親亲 遊游 戲戏 過过 飯饭 廁厕 櫃柜 "
    "爐炉 壺壶 鍋锅 飲饮 乾干 攝摄 華华 檔档 級级 緩缓 離离 來来 進进 發发 復复 長长 無无 與与 "
    "並并 著着 滅灭 報报 碼码 歷历 曆历 週周 預预 雲云 陰阴 內内 廣广 頻频 歸归 從从 強强 擋挡 "
    "節节 線线 網网 總总 儲储 雜杂 閣阁 棟栋 壓压 劇剧 觀观 閱阅 讀读 圍围 環环 統统 檢检 測测 "
    "煙烟 體体 滿满 齊齐 刪删 實实 樣样 誰谁 訴诉 說说 話话 記记 錄录 錢钱 貓猫 魚鱼 寵宠 於于 "
    "儘尽 盡尽 捲卷 葉叶 媽妈 爺爷 孫孙 嬸婶 "
)
FOLDED_HAN = {ord(pair[0]): pair[1] for pair in _FORMS.split()}
"""What `fold` does to Chinese characters, as a table for `str.translate`."""
_SIMPLIFIED = FOLDED_HAN | {ord("'"): "", ord("’"): ""}
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u0652]")
_LONGEST_LINE = 300
HIDDEN = "[hidden]"
_SHORTEST_ANYWHERE = 8


def has_han(text: str) -> bool:
    """Return whether `text` has a Chinese character."""
    return _HAS_HAN.search(text) is not None


def fold(text: str) -> str:
    """Remove differences of case, width, script and apostrophes."""
    return unicodedata.normalize("NFKC", text).casefold().translate(_SIMPLIFIED)


def without_accents(text: str) -> str:
    """Remove accents, and the vowel marks of Hebrew and Arabic."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


@lru_cache(maxsize=8192)  # Also lets thousands of names share their words.
def singular(word: str) -> str:
    """Drop an English plural ending. It need only treat a word and its plural alike."""
    if len(word) <= 3 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("ches", "shes", "xes")) else word[:-1]


def words(text: str) -> tuple[str, ...]:
    """Split into folded, singular words. Each Chinese character is one."""
    return tuple(map(singular, WORD.findall(fold(text))))


def terms(text: str) -> set[str]:
    """Return what a keyword search compares: words, and pairs of Chinese characters."""
    found = words(text)
    return {*found, *(a + b for a, b in pairwise(found) if has_han(a) and has_han(b))}


def shortened(text: str, most: int) -> str:
    """Keep at most so many characters."""
    return text if len(text) <= most else f"{text[:most]}…"


def shortened_to_bytes(text: str, most: int) -> str:
    """Keep at most so many bytes of UTF-8, and no half of a character."""
    data = text.encode()
    return text if len(data) <= most else f"{data[:most].decode(errors='ignore')}…"


def one_line(value: object) -> str:
    """Return a value as one short line, for use inside a message."""
    return shortened(" ".join(str(value).split()), _LONGEST_LINE)


def without_keys(text: str, keys: Iterable[str | None]) -> str:
    """Hide each key. Do this before cutting the text, or half a key may remain."""
    for key in filter(None, keys):
        if len(key) >= _SHORTEST_ANYWHERE:
            text = text.replace(key, HIDDEN)
        else:  # A key such as "x" must not riddle every word. Chinese has no spaces around it.
            text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", HIDDEN, text, flags=re.ASCII)
    return text
