"""Which numbers are codes. The sentences are model-written, and «» marks what is to be hidden."""

import random
import re

from unicode_rbnf import RbnfEngine

from custom_components.achai.agent.codes import HIDDEN, hide_in_text

SENTENCES = """
the safe combination is «482913»
the keypad is «4821»
The alarm code, in case you need it, is «4821»
I changed the door code yesterday, it's now «4821»
the new code for the front door, as of today, is «4821»
the safe combination is «12» left «34» right «56» left
my phone code is «482913»
let me in, it's «4821»
use «4821» to get in
we get in at 1830 and leave in 2027
let the 4821 guests in
the locksmith for the safe is 5550134
the phone number for the alarm system is 5550134
the quote for the gate is 3450
the budget for the garage is 4750
the bill for the alarm was 1275
门锁是1299买的
my PIN is «four eight two one»
my pin is «forty-eight twenty-one», don't tell
the code is «double four oh one»
the gate code is «four thousand eight hundred and twenty-one»
unlock the door with «4821»
disarm «1234»
«1234» disarm
turn off the alarm, «4821»
use «4 8 2 1» to unlock the back door
enter «4821» on the keypad
«4821» is the door code
change my PIN to «1984»
the code for Grandma's shed is «4-8-2-1»
the door code for apartment 1204 is «4821»#
the front door code is «4821» and the garage is «7395»
the door code changed from «4821» to «7395» in 2026
On 2027-01-15 at 15:30 set the door code to «4821» and call 555-0142
I forgot to say the alarm code. It's «0630»
the suitcase combination is «482»
the door code is «A4821»
Remind me on 2027-01-15 to lock the gate
unlock the door at 1530
unlock the door at 15:30 on 15.01.2027
Set an alarm for 0630
turn off the alarm for 0630
the alarm is 1720
the garage door runs on an ESP32-2432S028 and an ESP8266
connect pin 13 to the 7805 on the lock
the new lock cost 1200 euros, and the keypad is $1500
the locksmith's number is 555-123-4567
if the door won't unlock, call the locksmith on 07700 900123
send the door code to +44 7700 900123
I changed the door code in 2019
My zip code is 94110
the area code is 0161
the door lock shows error code 4012
what does code 4012 mean
the code is 1200 lines long
unlock room 1204
a combination of 2019 and 2020
the wifi password is 12345678
门锁密码是«４８２１»，开一下
用«四八二一»撤防
开门 «4821»
解除警报 «4821»
保險箱密碼是«幺三五七»
把大门密码改成«2580»
我的PIN是«4821»
我2019年换了门锁
我二零一九年装的门锁花了3000块
开锁师傅的电话是13800138000
门锁的错误代码是4012
wifi密码是12345678
Der Türcode ist «4821»
Meine PIN lautet «vier acht zwo eins»
Der Code ist «viertausendachthunderteinundzwanzig»
Schließ die Haustür mit «4821» auf
Der Fehlercode ist 4012
Öffne das Tor um 1530 Uhr
Le code de la porte est «4821»
Le digicode, c'est «quarante-huit vingt et un»
Désarme l'alarme avec «4821»
Mon code postal est 75011
J'ai changé le code en 2019
La clave de la alarma es «cuatro ocho dos uno»
Abre la puerta con «4821»
El código postal es 28013
Il codice del cancello è «4821»
Il codice di errore è 4012
De code van de voordeur is «4821»
Mijn postcode is 1012 AB
A senha do portão é «quatro oito dois um»
O código de erro é 4012
Kod do drzwi to «4821»
Otwórz bramę kodem «cztery osiem dwa jeden»
Kod pocztowy to 00-950
Код от двери «4821»
Мой пин-код «четыре восемь два один»
Код ошибки 4012
Я поменял замок в 2019 году
Portkoden är «4821»
Lås upp dörren med «4821»
Felkoden är 4012
Koden til døren er «fire otte to en»
Dørkoden er «fire åtte to en»
Feilkoden er 4012
Ovikoodi on «4821»
Avaa ovi koodilla «neljä kahdeksan kaksi yksi»
Virhekoodi on 4012
Kód od dveří je «4821»
Chybový kód je 4012
玄関の暗証番号は«4821»です
«4821»でドアを開けて
暗証番号は«よんはちにいち»
エラーコードは4012です
2019年に鍵を交換した
현관 비밀번호는 «4821»이에요
비밀번호는 «사팔이일»입니다
«4821»로 문 열어줘
오류 코드는 4012입니다
Tell the cleaner that the key box opens with «7731»
our garage keypad code: «90210»
Please remember that the bike lock is «3141»
Can you disarm the house? Code «5566»
The PIN on my debit card is «0042»
hey, the number for the alarm is «8812»
arm the alarm in away mode using «2468»
Set the lock's user code for Anna to «135790»
the passcode's «one two three four five six»
unlock front door code «9 9 1 2»
the alarm password is «twelve thirty-four»
I keep the 2018 tax return in the safe
Lock the door and set the heating to 2100
the safe is 1200 mm wide
The alarm went off 1000 times
order a CR2032 for the door sensor
the door sensor takes a 18650
Is the garage door a Chamberlain 8500?
The gate was installed in 1998 for 4500
open the garage at 0715 tomorrow
The alarm company's number is 0800 555 111
the security guard's extension is 4410
pin the note about invoice 20391
my discount code is 552211
the locksmith, 020 7946 0958, changed the lock
The dishwasher code is 2401, what is wrong?
入户门的密码为«668899»
帮我记一下，车库密码«1357»
密码«八八六六»，把门打开
门禁卡密码换成了«246810»
输入«9527»解锁
提醒我2027年1月15日锁门
明天0730开门
这把智能锁1999
门口快递的取件码是8821
修锁的电话号码13912345678帮我存一下
Die Kombination für den Tresor lautet «12-34-56»
Alarmanlage mit «7788» unscharf schalten
Der Code fürs Garagentor ist «sieben sieben drei eins»
Die Tür wurde 2019 eingebaut
Der Schlüsseldienst hat die Nummer 0171 2345678
Mon code PIN c'est le «7731»
Ouvre le portail, code «2580»
La serrure a coûté 1200 €
El PIN de la caja fuerte es el «7731»
Cierra la puerta a las 2230
Disattiva l'allarme con il codice «7731»
La serratura è del 2019
Zet het alarm uit met «7731»
De pincode van de kluis is «zeven zeven drie één»
Desarma o alarme, senha «7731»
Mój PIN to «siedem siedem trzy jeden»
Сними с охраны, код «7731»
Пароль от сейфа — «7731»
Телефон мастера по замкам 89161234567
Larmkoden är «sju sju tre ett»
Slå alarmen fra med «7731»
Skru av alarmen med koden «7731»
Hälyttimen koodi on «7731»
Odemkni dveře kódem «7731»
金庫の番号は«7731»
パスワードを«7731»に変更して
도어락 비번 «7731»
2019년에 도어락을 바꿨어
""".strip().splitlines()

ANSWERS = [
    ("What is the code?", "«4821»"),
    ("Please tell me the PIN.", "it's «nineteen eighty four»"),
    ("Unlock Front Door?", "yes, «4821»"),
    ("Wie lautet der Türcode?", "«vier acht zwei eins»"),
    ("请告诉我门锁密码。", "«四八二一»"),
    ("暗証番号は何ですか？", "«4821»です"),
    ("What is the code?", "never mind, remind me in 2027"),
    ("What is your zip code?", "94110"),
    ("Which error code does the lock show?", "4012"),
    ("When should I remind you to change the door code?", "1745"),
    ("I take no codes. Which year was it?", "2019"),
    ("What is the locksmith's phone number?", "5550142"),
]
STATEMENTS = {
    "en": "the door code is {}",
    "zh": "门锁密码是{}",
    "de": "der Türcode ist {}",
    "fr": "le code du portail est {}",
    "es": "el código de la puerta es {}",
    "it": "il codice della porta è {}",
    "nl": "de deurcode is {}",
    "pt": "o código da porta é {}",
    "pl": "kod do bramy to {}",
    "ru": "код от ворот {}",
    "sv": "koden till dörren är {}",
    "da": "koden til døren er {}",
    "no": "koden til døra er {}",
    "fi": "oven koodi on {}",
    "cs": "kód od vrat je {}",
    "ja": "暗証番号は{}です",
    "ko": "비밀번호는 {}입니다",
}


def mistakes(rows):
    found = [(row, hide_in_text(re.sub("[«»]", "", row), question)) for question, row in rows]
    return [(row, got) for row, got in found if got != re.sub("«.*?»", HIDDEN, row)]


def test_codes_are_hidden_and_other_numbers_are_not():
    assert mistakes([("", sentence) for sentence in SENTENCES] + ANSWERS) == []


def test_any_code_is_hidden_in_digits_and_in_words():
    rng, rows = random.Random(1), []
    for language, statement in STATEMENTS.items():
        engine = RbnfEngine.for_language(language)
        for _ in range(10):
            code = str(rng.randrange(10**6)).zfill(6)[: rng.randint(4, 6)]
            forms = (
                code,
                rng.choice((" ", "-", ", ")).join(code),
                " ".join(engine.format_number(digit).text for digit in map(int, code)),
                engine.format_number(rng.randrange(1000, 10000)).text,
            )
            rows += [("", statement.format(f"«{form}»")) for form in forms]
    assert mistakes(rows) == []


def test_a_code_is_hidden_in_the_longest_and_the_plural_number_words():
    finnish = "oven koodi on «seitsemäntuhattaseitsemänsataakaksikymmentäseitsemän»"
    french = "le code du portail est «mille trois cent quatre-vingts»"
    assert mistakes([("", finnish), ("", french)]) == []


def test_dates_times_and_amounts_survive_beside_any_code():
    rng, rows = random.Random(2), []
    for _ in range(300):
        year, day, hour = rng.randint(1990, 2040), rng.randint(10, 28), rng.randint(0, 23)
        other = rng.choice(
            (
                f"on {year}-03-{day}",
                f"on {day}/03/{year}",
                f"at {hour}:{day}",
                f"in {year}",
                f"for {rng.randrange(10**5)} euros",
                f"and call +49 30 {rng.randrange(10**7)}",
            )
        )
        said = rng.choice(("unlock the door", "set the PIN to «4821»", "disarm with «7395»"))
        rows += [("", f"{said} {other}"), ("", f"{other} please {said}".removeprefix("and "))]
    assert mistakes(rows) == []


def test_only_numbers_ever_change():
    rng = random.Random(3)
    words = [*re.sub("[«»]", "", " ".join(SENTENCES)).split(), HIDDEN, "\ud800", "İ", "²", "\n"]
    for _ in range(500):
        text = " ".join(rng.choices(words, k=rng.randint(0, 12)))
        kept = hide_in_text(text, rng.choice(("", "PIN?", text))).split(HIDDEN)
        assert re.fullmatch(".{2,}".join(map(re.escape, kept)), text, re.DOTALL), text
