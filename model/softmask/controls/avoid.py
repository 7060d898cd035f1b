"""The control `avoid` lists words that the model may not write."""

from softmask.controls.control import Control, Outline, typed
from softmask.controls.lists import read_list
from softmask.support.errors import InputError, shown
from softmask.text.tokens import checked_text, lookup_form, rejoined, typed_tokens

MAX_WORDS = 50
_EXAMPLE = "very, nice"


def folded(word: str) -> str:
    """Return a word in the form in which it is compared with a list: without case, and with straight quotes."""
    return lookup_form(word).casefold()


def listed_words(name: str, value: object, outline: Outline, example: str) -> list[str]:
    """Return the single words of a list called `name`, which was typed with commas or given as a list."""
    texts = value if isinstance(value, list | tuple) else [value]
    items = read_list([checked_text(name, typed(name, text, example)) for text in texts])
    if len(items) > MAX_WORDS or (texts and not items):
        raise InputError(f"{name} must have from 1 to {MAX_WORDS} words, not {len(items)}, as in {example}")
    for item in items:
        tokens = rejoined(typed_tokens(item.text), outline.known.__contains__)
        if len(tokens) > 1:
            raise InputError(
                f"{name} takes single words with commas between them, and {shown(item.text)} is {len(tokens)} tokens: "
                f"{shown(', '.join(tokens), 80)}. List those that you mean."
            )
    return list(dict.fromkeys(item.text for item in items))


def clean_list(words: list[str]) -> list[str]:
    """Return some words in a form that is read as the same ones again, also from a link. A mark needs quotes."""
    return [word if word.isalnum() else f"«{word}»" if '"' in word else f'"{word}"' for word in words]


def _apply(value: object, outline: Outline) -> object:
    """Add the words to avoid to the outline, and refuse any that another control asks for."""
    words = listed_words("The list of words to avoid", value, outline, _EXAMPLE)
    outline.avoided = frozenset(map(folded, words))

    keywords = outline.asked.get("keywords", [])
    assert isinstance(keywords, list)
    needed = {
        "a keyword": [item.text for item in read_list(keywords)],
        "the content": outline.goal.spoken,
        "a locked word": [outline.source[position] for position in outline.locked],
    }
    for control, texts in needed.items():
        for word in (word for text in texts for word in typed_tokens(text)):
            if folded(word) in outline.avoided:
                raise InputError(
                    f"{shown(str(word))} is to be avoided, but {control} asks for it. Leave one of them out."
                )
    return clean_list(words)


_HELP = "words, with commas between them, that the model may not write in any letter case"
CONTROL = Control("Avoid", "words to avoid", _HELP, _EXAMPLE, _apply)
