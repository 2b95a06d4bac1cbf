import codecs

import pytest
from converted import convert, markdown

from docspider.convert import decode, is_binary, parse_html
from docspider.convert.dom import MAX_NESTING
from docspider.errors import ConversionError

WESTERN = "Le café “déjà vu” coûte 5 € – naïve"
JAPANESE = "キャッシュの保存先は設定ファイルで変更できます。変更したあとは、サーバーを再起動してください。"
CHINESE = "请先设置缓存目录，然后重新启动服务器。如果目录不存在，程序会自动创建这个目录并写入配置文件。"
KOREAN = "캐시 디렉터리를 먼저 설정한 다음 서버를 다시 시작하십시오. 디렉터리가 없으면 새로 만듭니다."
RUSSIAN = "Сначала укажите каталог для кэша, а затем перезапустите сервер и проверьте настройки."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "header", ["", "text/html; charset=utf-8", "text/html; charset=ISO-8859-1", "a; charset=utf-16"]
)
def test_the_bytes_outrank_the_header(encoding, header):
    body = WESTERN.encode(encoding)
    assert decode(body, header) == WESTERN
    assert not is_binary(body)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        (JAPANESE, "Shift_JIS"),
        (JAPANESE, "EUC-JP"),
        (JAPANESE, "ISO-2022-JP"),
        (CHINESE, "gb2312"),
        ("請先設定快取目錄", "Big5"),
        (KOREAN, "EUC-KR"),
        (RUSSIAN, "KOI8-R"),
        ("Zażółć gęślą", "ISO-8859-2"),
    ],
)
@pytest.mark.parametrize(
    ("opening", "header"),
    [
        ("", 'text/html; Charset="{}"'),
        ("<meta charset={}>", "text/html; charset=utf-8"),
        ('<meta http-equiv="Content-Type" content="text/html; charset={}">', "text/html; charset=iso-8859-1"),
        ('<?xml version="1.0" encoding="{}"?>', ""),
    ],
)
def test_legacy_encodings_are_read_as_declared(text, label, opening, header):
    body = f"{opening.format(label)}<p>{text}</p>".encode(label)
    assert parse_html(body, header.format(label)).findtext(".//p") == text


@pytest.mark.parametrize(
    ("text", "encoding"), [(JAPANESE, "cp932"), (CHINESE, "gbk"), (KOREAN, "cp949"), (RUSSIAN, "cp1251")]
)
def test_undeclared_legacy_encodings_are_recognised(text, encoding):
    assert decode(f"<p>{text}</p>".encode(encoding)) == f"<p>{text}</p>"


@pytest.mark.parametrize("label", ["nonsense", "rot13", "zlib", "utf-7", "unicode_escape", "idna"])
def test_a_label_that_is_no_web_encoding_is_ignored(label):
    assert decode(WESTERN.encode("cp1252"), f"text/html; charset={label}") == WESTERN


def test_one_damaged_byte_does_not_change_the_encoding():
    assert decode(WESTERN.encode() + b"\xff") == WESTERN + "\ufffd"


@pytest.mark.parametrize("body", [b"\x89PNG\r\n", b"%PDF-1.7 text", bytes(range(256)), bytes(100), b"\1\0" * 50])
def test_binary_files_are_recognised(body):
    assert is_binary(body)


@pytest.mark.parametrize("body", [b"", b" \n", codecs.BOM_UTF8, b"<!-- -->", b"<?xml?>", b"<html>", b"</p>", b"\0"])
def test_a_page_without_content_has_a_body(body):
    assert parse_html(body).find("body").text_content().strip() == ""


@pytest.mark.parametrize("early", ["</body>", "</html>", "</BODY >\n</html>", "</div></div>", "\0"])
def test_content_after_a_stray_end_stays_in_place(early):
    root = parse_html(f"<body><main><p>one</p>{early}<p>two</p></main>".encode())
    assert [p.text for p in root.findall("body/main/p")] == ["one", "two"]


def test_empty_xhtml_elements_swallow_nothing():
    assert markdown('<head><title/><script src="a.js"/></head><body><a id="x"/><p>Text</p>') == "Text"


@pytest.mark.parametrize(
    "opening",
    ["<div>", "<b>", "<ul>", "<ul><li>", "<blockquote>", "<table><tr><td>", "<dl><dt>a<dd>", '<span class="math">'],
)
def test_deep_nesting_loses_nothing(opening):
    text = convert(opening * 600 + "deep<pre>a\n  b</pre><p>after</p>").markdown
    assert all(word in text for word in ("deep", "  b", "after"))


def test_nesting_past_the_limit_is_refused():
    assert markdown("<div>" * (MAX_NESTING - 2) + "deep") == "deep"
    with pytest.raises(ConversionError, match="2,048 deep"):
        parse_html(b"<div>" * MAX_NESTING)
