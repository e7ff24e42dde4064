"""The verbs that admin tools share, for the term `DELETE` of a pattern."""

from hookd.util.regexes import lazy_regex


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DELETING = word_set(
    """delete del destroy purge rm remove rb rmdir drop terminate erase wipe prune truncate flush
    nuke teardown deprovision decommission deregister unregister revoke expunge obliterate forget
    empty trash deleteall rmr bulkdelete untag undeploy deltree"""
)
# What follows one of these is a name, whatever it looks like.
READING = frozenset({"get", "list", "ls", "describe", "show", "inspect", "status", "help"})
_OTHER_VERBS = word_set(
    """view info create add set put cat cp copy
    download upload read wait start stop restart enable undelete validate diff tail open new init
    find grep explain stat head lookup count pub call pause unpause resume serve produce reply ping
    assign comment print generate verify lint"""
)
# These are also nouns, as in `gcloud run services delete`, so a plain verb may still follow.
_NOUNS_OR_VERBS = word_set(
    """run logs log deploy search exec ssh scp connect update test build query import export sync
    use select switch link push pull publish apply edit check send trigger invoke restore install
    scale watch plan preview rename move mv mb mkdir attach tag label sub rollback
    cancel execute request history"""
)
# Before a single word these are verbs, and that word is a name: `logs delete`.
_TAKE_A_NAME = word_set(
    "logs consume sub ssh invoke manifests search run execute trigger history move deploy test"
)
# As a first word, these are about the tool's own setup on this machine.
_OWN_SETUP = word_set(
    """config configure context contexts plugin plugins extension extensions alias completion
    components autocomplete telemetry profile"""
)
_MODIFIERS = frozenset({"batch", "bulk", "force", "admin", "schedule", "hard", "soft"})
_NAME = lazy_regex(r"[A-Za-z][A-Za-z0-9:_-]*")
_PARTS = lazy_regex(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")


def parts_of(word: str) -> list[str]:
    """Split `delete-user`, `delete_user` and `DeleteUser` alike."""
    return [part.lower() for part in _PARTS.findall(word)]


def first_verb_deletes(words: list[str], maybe_values: set[int], start: int) -> bool:
    """The first verb from `start` on decides, so that `describe delete-me` deletes nothing."""
    surely_words = [index for index in range(len(words)) if index not in maybe_values]
    may_follow_verb = False  # Then `delete-me` is a name, and only a bare `delete` is a verb.
    for index, word in enumerate(words[start:], start):
        if not _NAME.fullmatch(word):
            continue
        parts = parts_of(word.rpartition(":")[2]) or [""]
        if parts[1:2] == ["to"]:  # `safe-to-destroy` is a question.
            return False
        verb = parts[1] if parts[0] in _MODIFIERS and len(parts) > 1 else parts[0]
        later = [words[other] for other in surely_words if other > index]
        is_surely_word = index not in maybe_values
        if is_surely_word:
            if index == 0 and word.partition(":")[0] in _OWN_SETUP:
                return False
            if verb in READING or (verb in _OTHER_VERBS and len(parts) == 1):
                return False
            if word in _TAKE_A_NAME and len(later) == 1:
                return False
        elif surely_words and not later:  # It ends the line, as in `things --filter delete`.
            continue
        if word.lower() in _DELETING:
            return word != "trash" or later[:1] not in (["ls"], ["list"], ["restore"])
        is_other_verb = verb in READING or verb in _OTHER_VERBS or verb in _NOUNS_OR_VERBS
        if is_other_verb or parts[-1] in READING:
            may_follow_verb = True
        elif not may_follow_verb and (verb in _DELETING or parts[-1] in _DELETING):
            is_value = not is_surely_word and ":" not in word and later  # `--app delete-me restart`
            is_noun = later and later[0] in READING  # `delete-policy show`
            if not is_value and not is_noun:
                return True
    return False
