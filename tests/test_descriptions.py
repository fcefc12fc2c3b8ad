"""`measurand describe` explains each built-in measure without help from the manual."""

import json
import re

import attrs
import pytest

import measurand as ms

REGISTRY = ms.Registry.installed(["measurand"])
parametrize_measures = pytest.mark.parametrize(
    "spec", REGISTRY.measures(), ids=lambda spec: spec.name
)

SURVEYS = ("Bommert (2020)", "Lorena et al. (2019)")
#: One letter or a few capitals, with any subscript. The sign of a sum needs no definition.
SYMBOL = re.compile(r"(?<![A-Za-z_-])(?!Σ)([A-Z]{2,3}|[A-Za-zΑ-ω])(?:_[A-Za-z]+)?(?![A-Za-z_])")
ARTICLE = re.compile(r"(?<![+−·/] )\b[Aa] (?=[a-z]{2})")


def find_undefined_symbols(spec):
    """Return the symbols that neither the glossary nor a clause such as "x counts" defines."""
    text = " . ".join([spec.formula, *spec.glossary.values()])
    text = ARTICLE.sub("", text.replace("'s", "").replace("'", ""))
    defined = {*spec.glossary, *re.findall(r"(?:features?,?|class|depths) (\w)\b", text)}
    for clause in re.finditer(r"(?:(\w+) and )?(\w+) (?:is|are|counts|sums|=) ", text):
        defined.update(clause.groups())
    # r_f defines r_g too, provided that g is defined.
    stems = {name.partition("_")[0] for name in defined if name and "_" in name}

    def is_defined(symbol):
        stem, _, index = symbol.partition("_")
        return symbol in defined or ((stem in stems or symbol in stems) and index in {"", *defined})

    return {match[0] for match in SYMBOL.finditer(text) if not is_defined(match[0])}


@parametrize_measures
def test_every_symbol_is_defined(spec):
    assert spec.formula
    assert not find_undefined_symbols(spec)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("kappa", {"r", "e", "a", "b"}), ("classification.c2", {"K", "n", "n_c"}), ("s1", {"n", "y"})],
)
def test_undefined_symbol_is_detected(name, expected):
    assert find_undefined_symbols(attrs.evolve(REGISTRY.get(name), symbols={})) == expected


@parametrize_measures
def test_source_cites_a_primary_reference(spec):
    assert re.search(r"\w\.? \(\d{4}\), \S", spec.source)
    assert not spec.source.startswith(SURVEYS)


@parametrize_measures
def test_reading_and_caution_are_documented(spec):
    for sentence in (spec.reading, spec.caution):
        assert re.fullmatch(r"[A-Z].{10,}\.", sentence)
        assert sentence not in spec.formula


def test_a_docstring_is_split_and_only_the_symbols_in_use_are_shown():
    symbols = {"p": "all features", "e": "half of p", "s": "unused", "n": "unused", "n_c": "a size"}

    @ms.measure(symbols=symbols, interval=False)
    def mine(data: ms.Selections):
        """Mine.

        A run's e + n_c.

        High: Much,
        or more.
        Caution: Seldom.
        """

    registry = ms.Registry()
    registry.register(mine)
    (record,) = json.loads(registry.measures().to_json())
    texts = [record[key] for key in ("formula", "reading", "caution")]
    assert texts == ["A run's e + n_c.", "Much, or more.", "Seldom."]
    assert list(record["symbols"]) == ["p", "e", "n_c"]
    description = str(registry.describe("mine"))
    for row in ("e +half of p", "a high value +Much", "caution +Seldom", "interval +refused"):
        assert re.search(row, description)
    assert "unused" not in description


@pytest.mark.parametrize("symbols", ["p", {"p": 1}])
def test_symbols_must_be_text(symbols):
    with pytest.raises(ms.PluginError, match="symbols="):
        ms.measure(lambda data: 0, symbols=symbols)
