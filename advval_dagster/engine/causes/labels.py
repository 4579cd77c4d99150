"""Labels that were respelled, cut short or renamed, or are simply new."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.causes.finding import SIDES, Finding, Proof
from advval_dagster.engine.causes.terms import changed_terms
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.sample.marginals import MIN_HIT_ROWS, NEW_RATIO, Marginals
from advval_dagster.result.wording import COMMON, percent

SEPARATORS = " _-.\t"
NOTABLE_SHARE = 0.05  # of rows that are cut short, or have new labels
MAX_RENAMED = 50
MOST_EXAMPLES = 3


def respelled(sides: Marginals) -> Finding | None:
    train, test = sides.counts
    # Messy labels have a few odd spellings on both sides, so "new" allows for some in train.
    rare = (sides.shares[0] * NEW_RATIO < sides.shares[1]) & ~sides.only(MISSING)
    if test[rare].sum() < MIN_HIT_ROWS or sides.singleton_share > 0.5 > sides.order_distance:
        return None
    merged = _merged(_plain(sides.column.labels))
    if np.all(merged == np.arange(len(merged))):
        return None
    in_train = np.bincount(merged, train)[merged] - train  # under the label's other spellings
    hit = rare & (in_train > train)
    # Typed text has odd spellings anyway: as many as train has that the rest of train lacks.
    odd = sides.singletons & (in_train > 0) | (test == 0) & (in_train > train)
    if not sides.has_surplus(hit, also_in_other=train @ (odd & ~hit)):
        return None
    if not sides.regrouped(merged).roughly_match():
        return None
    new = int(np.where(hit, test, 0).argmax())
    old = int(np.where(merged == merged[new], train, 0).argmax())
    names = [level_name(sides.column, level) for level in (new, old)]
    example = f", such as {names[0]} for {names[1]}" if all(names) else ""
    share = sides.shares[1, hit].sum()
    text = f"{percent(share)} of test has train's labels in another case or spacing{example}."
    # In a code of one or two characters, the case may be what tells two things apart.
    is_word = len(sides.column.label(old)) > 2
    return Finding(
        "labels", text, Proof.CERTAIN if is_word else Proof.LIKELY, share, hit, novel=True
    )


def truncated(sides: Marginals) -> Finding | None:
    column = sides.column
    lengths = np.insert(pc.utf8_length(column.labels).to_numpy(), 0, 0)
    longest = np.where(sides.counts > 0, lengths, 0).max(axis=1)
    short = int(longest[1] < longest[0])
    limit = int(longest[short])
    longer = lengths > limit
    share = sides.shares[1 - short, longer].sum()
    # One longer label may as well be a new name.
    if not limit or share < NOTABLE_SHARE or np.count_nonzero(sides.counts[:, longer]) < 2:
        return None
    cut = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(column.labels, 0, limit))
    after = column.by_level(np.nan, pc.utf8_length(cut).to_numpy(), np.nan)
    piled_up = sides.has_surplus(
        (lengths >= limit - 1) & ~longer & (sides.counts[1 - short] == 0), short
    )
    if not piled_up or sides.distance_in(after) > sides.tolerance:
        return None
    if not sides.regrouped(_merged(cut)).without(MISSING).shares_match():
        return None
    text = (
        f"{SIDES[short]}'s text stops at {limit} characters; {percent(share)} of "
        f"{SIDES[1 - short]}'s is longer."
    )
    return Finding("truncated", text, Proof.LIKELY, share)


def renamed(sides: Marginals) -> Finding | None:
    """Labels that are gone, and as many new ones with the same shares."""
    train, test = sides.counts
    labelled, fewest = ~sides.only(MISSING), COMMON * sides.design_effect
    gone = np.flatnonzero(labelled & (test == 0) & (train >= fewest))
    new = np.flatnonzero(labelled & (train == 0) & (test >= fewest))
    if not 0 < len(gone) == len(new) <= MAX_RENAMED:
        return None
    gone, new = gone[np.argsort(-train[gone])], new[np.argsort(-test[new])]
    merged, hit = np.arange(sides.column.levels), sides.only(new)
    merged[new] = gone
    undone = sides.regrouped(merged)
    if (
        not sides.has_surplus(hit)
        or any(map(undone.share_moved, gone.tolist()))
        or not undone.shares_match()
    ):
        return None
    share = sides.shares[1, new].sum()
    was, now = (level_name(sides.column, levels[0]) or "one label" for levels in (gone, new))
    text = f"{was} is gone, and {now} has taken its place in {percent(share)} of test."
    if len(new) > 1:
        text = (
            f"{len(gone)} labels are gone, and as many new ones make up {percent(share)} of test."
        )
    return Finding("labels", text, Proof.POSSIBLE, share, hit)


def new_labels(sides: Marginals) -> Finding | None:
    train, test = sides.counts
    new, gone = (train == 0) & (test > 0) & ~sides.only(MISSING), (test == 0) & (train > 0)
    share = sides.shares[1, new].sum()
    if share - sides.singleton_share < max(NOTABLE_SHARE, sides.noise):
        return None
    if not sides.without(new, gone).shares_match():
        return None
    commonest = np.argsort(-test * new, kind="stable")[:MOST_EXAMPLES]
    names = [level_name(sides.column, level) for level in commonest if new[level]]
    examples = f", such as {' and '.join(filter(None, names))}" if any(names) else ""
    if not examples and (terms := changed_terms(sides)):
        examples = f"; {terms}"
    text = f"{percent(share)} of test has labels that train's sample lacks{examples}."
    return Finding("labels", text, share=share)


def _plain(labels: pa.Array) -> pa.Array:
    """Without case, separators or padding zeros. The sign in "A-" is no separator."""
    if not pc.all(pc.string_is_ascii(labels)).as_py():
        labels = pc.utf8_normalize(labels, "NFKD")
    labels = pc.if_else(pc.ends_with(labels, "-"), pc.replace_substring(labels, "-", "~"), labels)
    content = set(
        np.flatnonzero(np.bincount(np.frombuffer(labels.buffers()[2], np.uint8))).tolist()
    )
    for separator in (one for one in SEPARATORS if ord(one) in content):
        labels = pc.replace_substring(labels, separator, "")
    return pc.ascii_ltrim(pc.utf8_lower(labels), "0")


def _merged(labels: pa.Array) -> np.ndarray:
    """For each level, the first one whose rewritten label is the same."""
    groups = labels.dictionary_encode().indices.to_numpy()  # numbered as they first occur
    first = np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))
    return np.insert(1 + first[groups], 0, 0)
