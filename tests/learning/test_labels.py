import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InputError
from app.learning.label_files import animal_and_day, folder_words, match, read_table, uploaded_words
from app.learning.plan import Example, make_plan
from app.learning.presets import LARVAE
from app.learning.report import Split
from app.learning.vocabulary import Answer, Vocabulary, majority

TWO = Vocabulary(classes=["a", "b"])


def test_naming_a_defect_denies_the_rest_and_the_bare_class_denies_nothing():
    answer = LARVAE.answer(["Up_Curved_Tail", "edema"])
    assert answer.present == ["edema", "up curved tail", "up curved tail or fish"]
    assert answer.class_name == "other" and answer.phenotypes["normal"] is False
    assert LARVAE.answer(["other"]).phenotypes == LARVAE.answer(["dead"]).phenotypes == {}
    either = LARVAE.answer(["Up curved tail/fish"]).phenotypes
    assert either["up curved tail or fish"] and "up curved tail" not in either
    for words in (["dead", "edema"], ["normal", "edema"], ["dead", "chorion"], ["oedema"], []):
        with pytest.raises(InputError):
            LARVAE.answer(words)


def test_a_majority_is_more_than_half_and_a_tie_is_unknown():
    dead, edema, both = map(LARVAE.answer, (["dead"], ["edema"], ["edema", "short tail"]))
    assert majority([dead, edema]) is None
    assert majority([edema, both, both]) == both
    tied = majority([dead, edema, both])
    assert tied.present == ["edema"] and "short tail" not in tied.phenotypes


@pytest.mark.parametrize(
    ("path", "words", "animal", "day"),
    [
        ("set/edema+Short_Tail/x.png", ["edema", "Short_Tail"], None, None),
        ("dead/Day_03/Fish 07/x.png", ["dead"], "fish 7", "day 3"),
        ("2026-03-01\\normal\\B07.tif", ["normal"], "well b07 2026-03-01", "2026-03-01"),
        ("larva_3dpf_001.png", [], None, None),
        ("fish_2026-03-01.png", [], None, "2026-03-01"),
    ],
)
def test_a_path_gives_its_label_animal_and_day(path, words, animal, day):
    assert (folder_words(path, LARVAE), *animal_and_day(path)) == (words, animal, day)


def test_rows_find_their_images_whichever_has_more_folders():
    table = b"Image;Embryo_ID;Class\nb/1.png;7;x\nC:\\lab\\2.png;8;y\n9.png;9;x\n"
    rows = read_table(table, "t.csv", TWO)
    paths = {1: "top/a/1.png", 2: "top/b/1.png", 3: "2.png"}
    assert [(row.animal, key) for row, key in match(rows, paths)] == [
        ("7", 2),
        ("8", 3),
        ("9", None),
    ]
    with pytest.raises(InputError, match=r"line 2: 1\.png could be any of"):
        list(match(read_table(b"file,label\n1.png,x", "t.csv", TWO), paths))


@given(st.text('ab,;\n"./\\ +', max_size=40), st.booleans())
def test_any_table_is_read_or_refused(text, has_header):
    try:
        rows = read_table(("file,label\n" * has_header + text).encode(), "t.csv", LARVAE)
        assert len(list(match(rows, {1: "a/b"}))) == len(rows) > 0
    except InputError as error:
        assert "t.csv" in str(error)


def examples(animal=lambda at: None, day=lambda at: None):
    return [Example(Answer(class_name="ab"[at % 2]), animal(at), day(at)) for at in range(24)]


def test_days_are_held_back_unless_that_would_part_an_animal():
    by_day = examples(day=lambda at: str(at // 6))
    assert make_plan(by_day, TWO, None).groups == [at // 6 for at in range(24)]
    followed = examples(animal=lambda at: str(at % 6), day=lambda at: str(at // 6))
    plan = make_plan(followed, TWO, None)
    assert (plan.split, plan.groups) == (Split.ANIMAL, [at % 6 for at in range(24)])
    with pytest.raises(InputError, match="same animals appear on several days"):
        make_plan(followed, TWO, Split.DAY)


def test_a_set_that_cannot_be_tested_is_refused_with_its_lack():
    with pytest.raises(InputError, match="takes 5 images labelled b, and the set has 4"):
        make_plan(examples()[:9], TWO, None)
    two_animals = examples(animal=lambda at: str(at % 2))
    with pytest.raises(InputError, match="labelled a are of one animal"):
        make_plan(two_animals, TWO, None)
    assert "too high" in make_plan(two_animals, TWO, Split.IMAGE).notes[0]


def test_images_loose_in_the_chosen_folder_are_unlabelled():
    paths = ("set/1.png", "set/day 2/1.png", "dead/1.png", "set/daed/1.png")
    assert [uploaded_words(path, LARVAE) for path in paths] == [[], [], ["dead"], ["daed"]]
