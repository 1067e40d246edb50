"""Properties of the editor's document, under seeded random edits."""

import itertools
import random

import pytest
from editing import segment

VOCABULARY = ["a", "the", "The", "myna,", "sings.", "well-known", "鳥が鳴く", "🐦", "é"]

# Each edit is [paragraph, offset, paragraph, offset] as shares of what there is, then its text. Without shares it is a
# key at the caret, and an empty one is Backspace.
EDIT = """async ([segments, edits]) => {
    const { Transcript } = await import("./transcript/transcript.js");
    const { compare } = await import("./transcript/paragraphs.js");
    const { groupSegments, versionOf } = await import("./transcript/verbose-json.js");
    const transcript = Object.assign(new Transcript(), { duration: segments.at(-1).end });
    transcript.reset(versionOf(groupSegments(segments)));
    const original = transcript.version;
    const flat = () => transcript.paragraphs.map(({ text }) => text).join("\\n");
    const offsetOf = ({ paragraph, offset }) =>
        transcript.paragraphs.slice(0, paragraph).reduce((sum, { text }) => sum + text.length + 1, offset);
    const positionAt = (share, within) => {
        const paragraph = Math.floor(share * transcript.paragraphs.length);
        return { paragraph, offset: Math.round(within * transcript.paragraphs[paragraph].text.length) };
    };
    let caret = positionAt(0, 0);
    const steps = edits.map(([shares, text]) => {
        const key = [{ ...caret, offset: Math.max(0, caret.offset - !text) }, caret];
        const [from, to] = shares ? [positionAt(...shares[0]), positionAt(...shares[1])].sort(compare) : key;
        const expected = flat().slice(0, offsetOf(from)) + text + flat().slice(offsetOf(to));
        caret = transcript.replace({ from, to }, text, { typed: true });
        const isSpelt = transcript.paragraphs.every(({ text, words }) =>
            words.map(({ from, to }) => text.slice(from, to)).join("") === text.replaceAll(" ", ""));
        const words = transcript.paragraphs.flatMap(({ words }) => words);
        return [flat() === expected, isSpelt, words.flatMap(({ start, end }) => [start, end])];
    });
    while (transcript.undo()) continue;
    return [steps, transcript.version === original];
}"""
RETYPE = """async (cases) => {
    const { Transcript } = await import("./transcript/transcript.js");
    const { extentIn } = await import("./transcript/paragraphs.js");
    const { versionOf } = await import("./transcript/verbose-json.js");
    return cases.map(([segment, phrase]) => {
        const transcript = Object.assign(new Transcript(), { duration: segment.end });
        transcript.reset(versionOf([[segment]]));
        const { words } = transcript.paragraphs[0];
        transcript.replace(extentIn(0, { from: words[1].from, to: words.at(-2).to }), phrase);
        return transcript.paragraphs[0].words.map(({ from, to, start, end }) => (end - start) / (to - from));
    });
}"""
COMMON = """async (pairs) => {
    const { commonItems } = await import("./transcript/diff.js");
    return pairs.map((pair) => commonItems(...pair));
}"""


@pytest.fixture
def page(visit):
    return visit("transcribe")


def random_edit(rng):
    if rng.random() < 0.7:
        return None, rng.choice(["", "", "x", "y", " ", ".", "鳥"])
    start = [rng.random(), rng.random()]
    end = rng.choice([start, [start[0], rng.random()], [min(start[0] + 0.1, 0.99), rng.random()]])
    return [start, end], rng.choice([" ", "\n"]).join(rng.choices(["", *VOCABULARY], k=rng.randrange(5)))


def test_any_edits_leave_the_text_as_typed_and_the_times_in_order(page):
    for seed in range(20):
        rng = random.Random(seed)
        segments = [segment(6 * at, " ".join(rng.choices(VOCABULARY, k=rng.randint(1, 12)))) for at in range(8)]
        steps, is_undone = page.evaluate(EDIT, [segments, [random_edit(rng) for _ in range(80)]])
        assert is_undone
        for at, (is_as_typed, is_spelt, times) in enumerate(steps):
            assert is_as_typed and is_spelt, (seed, at)
            bounded = [0, *times, segments[-1]["end"]]
            assert all(earlier <= later + 1e-9 for earlier, later in itertools.pairwise(bounded)), (seed, at)


def test_no_word_of_a_retyped_phrase_is_squeezed_to_nothing(page):
    rng = random.Random(1)
    vocabulary = ["I", "a", "to", "did", "neither", "needed"]
    cases = []
    for _ in range(500):
        spoken = segment(0, " ".join(["Before", *rng.choices(vocabulary, k=rng.randint(1, 5)), "after."]))
        for word, following in itertools.pairwise(spoken["words"]):
            if word["word"] in ("I", "a"):  # A recogniser often gives such a word a frame or two.
                word["end"] = following["start"] = word["start"] + 0.02
        cases.append([spoken, " ".join(rng.choices(vocabulary, k=rng.randint(1, 5)))])
    for case, seconds_per_character in zip(cases, page.evaluate(RETYPE, cases), strict=True):
        assert min(seconds_per_character) >= 0.01 - 1e-9, case


def longest_common_length(a, b):
    row = [0] * (len(b) + 1)
    for item in a:
        above, row = row, [0]
        for at, other in enumerate(b):
            row.append(above[at] + 1 if item == other else max(above[at + 1], row[at]))
    return row[-1]


def test_the_diff_finds_a_longest_common_subsequence(page):
    rng = random.Random(1)
    lists = [[rng.choices("abcd", k=rng.randrange(30)) for _ in range(2)] for _ in range(100)]
    words = [str(at) for at in range(3000)]
    lists.append([words, [word if at % 3 else "other" for at, word in enumerate(words)]])  # Past the limit of paths.
    *short, long = page.evaluate(COMMON, lists)
    assert [len(pairs) for pairs in short] == [longest_common_length(a, b) for a, b in lists[:-1]]
    assert len(long) == 2000
    for (a, b), pairs in zip(lists, [*short, long], strict=True):
        assert all(a[x] == b[y] for x, y in pairs)
        assert all(x < next_x and y < next_y for (x, y), (next_x, next_y) in itertools.pairwise(pairs))
