"""Search in scripts that are written without spaces, and across characters that nobody sees."""

import sqlite3

import pytest
from searching import found, put, settings

from docspider.store import fulltext

PAGES = {
    "th": "# ก\n\nกรุณาตั้งค่าโฟลเดอร์แคชก่อนเริ่มใช้งานDockerทุกครั้ง",
    "th2": "# ข\n\nการติดตั้งโปรแกรมต้องใช้สิทธิ์ผู้ดูแลระบบ",
    "lo": "# ກ\n\nກະລຸນາປ່ຽນລະຫັດຜ່ານກ່ອນເລີ່ມ",
    "km": "# ក\n\nសូមប្តូរពាក្យសម្ងាត់ជាមុនសិន",
    "my": "# က\n\nကျေးဇူးပြု၍စကားဝှက်ကိုပြောင်းပါ",
    "bo": "# ཀ\n\nཐོག་མར་གསང་ཨང་བསྒྱུར་རོགས།",
    "zh": "# 甲\n\n请写𠮷田的名字",
    "en": "# Candles\n\nTrim the wick.",
}
QUERIES = [
    ("แคช", "th"),
    ("ตั้งค่า", "th"),
    ("ค่า", "th"),
    ("docker", "th"),
    ('"ผู้ดูแล"', "th2"),
    ("วิธีติดตั้งโปรแกรม", "th2"),
    ("ລະຫັດຜ່ານ", "lo"),
    ("ពាក្យសម្ងាត់", "km"),
    ("စကားဝှက်", "my"),
    ("གསང་ཨང", "bo"),
    ("𠮷田", "zh"),
    ("wi\u200bck", "en"),
]


@pytest.mark.parametrize(("query", "answer"), QUERIES)
def test_a_word_within_a_run_is_found(query, answer):
    put(PAGES)
    assert found(query)[0].partition("#")[0] == answer


def test_a_mark_alone_finds_nothing():
    put(PAGES)
    assert found("\u0e48") == []


def test_an_index_that_did_not_split_these_scripts_is_brought_up_to_date():
    put(PAGES)
    connection = sqlite3.connect(settings().database, isolation_level=None)
    connection.execute("UPDATE sections SET hidden = ''")
    assert found("แคช") == []
    fulltext.split_words_again(connection)
    assert fulltext.problems(connection) == []
    connection.close()
    assert found("แคช")[0].startswith("th#")
