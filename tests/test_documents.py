import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.core.errors import InputError
from arena.data.documents import Document, read_document, read_folder
from arena.data.search import Index, split
from tests.sample_files import write_pdf


def test_an_offset_in_a_pdf_has_a_page(tmp_path):
    document = read_document(write_pdf(tmp_path / "a.pdf", "First page.", None, "Third page."))
    assert [document.page(document.text.index(word)) for word in ("First", "Third")] == [1, 3]
    assert document.unread_pages == (2,)


def test_a_word_file_keeps_its_tables_clause_numbers_and_tracked_changes(tmp_path):
    word = docx.Document()
    clause = word.add_paragraph("租金 is ")._p
    clause.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = 5
    clause.pPr.numPr.get_or_add_ilvl().val = 0
    clause.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>not </w:delText></w:r></w:del>"))
    clause.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>due.</w:t></w:r></w:ins>"))
    word.add_table(1, 1).cell(0, 0).text = "Deposit"
    word.save(tmp_path / "a.docx")
    document = read_document(tmp_path / "a.docx")
    assert document.text.split() == ["1)", "租金", "is", "due.", "Deposit"]
    assert document.page(0) is None


def test_a_web_page_gives_its_visible_text(tmp_path):
    page = "<style>p {}</style><h1>Lease</h1><script>x()</script><p>Caf&eacute; <b>rent</b></p>"
    (tmp_path / "a.html").write_text(page)
    assert read_document(tmp_path / "a.html").text == "Lease\n\nCafé rent"


@pytest.mark.parametrize(("name", "content"), [("a.pdf", "junk"), ("a.docx", "junk"), ("a.txt", " "), ("a.html", "")])
def test_a_damaged_or_empty_document_is_named(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=name):
        read_document(tmp_path / name)


def test_a_folder_gives_its_own_visible_documents(tmp_path):
    (tmp_path / "in" / "law").mkdir(parents=True)
    for name in "out.txt", "in/law/act.md", "in/.notes.txt", "in/~$lock.docx", "in/photo.png":
        (tmp_path / name).write_text("text")
    (tmp_path / "in" / "link.txt").symlink_to(tmp_path / "out.txt")
    assert [document.name for document in read_folder(tmp_path / "in")] == ["law/act.md"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("ab .。\n租", max_size=200), st.integers(1, 50))
def test_passages_hold_the_whole_text_at_their_offsets(text, size):
    passages = list(split(Document("d", text), size))
    assert all(len(p.text) <= size and text.startswith(p.text, p.start) for p in passages)
    assert "".join("".join(p.text for p in passages).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("query", "source"),
    [("Who may terminate it?", "end"), ("违约金是多少？", "penalty"), ("CAFE", "place"), ('"rent" OR NEAR( *', "rent")],
)
def test_search_matches_stems_accents_and_text_without_spaces(query, source):
    texts = {
        "end": "Termination needs notice.",
        "penalty": "逾期交付的违约金为五千元。",
        "deposit": "押金是两个月租金。",
        "place": "The café is what we let, to those who ask.",
        "rent": "Rent is due monthly.",
    }
    index = Index(Document(*item) for item in texts.items())
    assert index.search(query)[0].source == source
    assert index.search("zebra") == index.search("?") == []


def test_a_preferred_source_comes_before_an_equal_one():
    index = Index([Document("blog/a.md", "rent rises"), Document("law/a.md", "rent rules"), Document("law/b.md", "x")])
    assert [passage.source for passage in index.search("rent", prefer=["law/*"])] == ["law/a.md", "blog/a.md"]


def test_a_clause_is_found_by_its_heading_when_the_word_is_everywhere():
    clauses = [f"{n}. Signs. During the Term and any extended Term, a sign. {'More. ' * 60}" for n in range(1, 9)]
    clauses[5] = f"6. Term. It runs for five years. {'More. ' * 60}"
    assert Index([Document("d", "\n".join(clauses))]).search("How long is the term?")[0].text.startswith("6. Term.")
