"""Telling a secret from a hyperparameter, by its name and the shape of its value.

Both mistakes cost: a secret that is missed gets published, and a change to a value that is masked
goes unnoticed. "Token" and "key" mean other things in machine learning, so for those the word
before them decides, and failing that the value.
"""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PASSWORD = re.compile(r".*(password|passwd|passphrase)|pwd")
_ALWAYS = re.compile(
    r".*(secret|credential)s?|creds|authorization|bearer|cookie"
    r"|.*(api|access|auth|secret|private|hf|hub|wandb)(token|key)"
)
_DOUBTFUL = _words("token key pass pw pat auth sig signature")
_OF_A_SERVICE = _words(
    """access account admin anthropic api app auth aws azure bearer bot client comet db encryption
    face gh github gitlab hf hub huggingface kaggle licence license mlflow neptune oauth openai
    private refresh sas secret security service session signing slack smtp subscription user
    wandb"""
)
_OF_A_MODEL = _words(
    """attention attn audio backward blank bos cache class cls column cond data dataset dict end eod
    eos eot feature first forward group image index init initializer input label lang language last
    layer loss mask max metric min model monitor n new num oov output pad padding partition per
    placeholder pool pooling prefix primary prng prompt query random rng score second seed sep sort
    source special split start state stop suffix target task text unk"""
)
_SWITCHES = _words("use no with without add has is need needs require skip ask")

_NO_SECRET = re.compile(
    r"|(?i:true|false|yes|no|on|off|none|null|auto)"
    r"|\$[A-Z_][A-Z0-9_]*|\$[({].*"  # a shell's variable
    r"|.*(?<!\{)\{[\w.-]+\}(?!\}).*"  # a placeholder
)
_FILE = re.compile(r"(\.\.?|~)/.*|.*\.(json|ya?ml|toml|txt|pem|key|ini|cfg|env)")
_OF_A_VOCABULARY = re.compile(
    r"[<\[].*[>\]]|cls|eos|bos|mean|first|last|word|char|[\w.]+(,[\w.]+)+"
)
_NUMBER = re.compile(r"[-+]?\d{0,10}\.?\d+([eE][-+]?\d+)?")
_PLAIN_WORDS = re.compile(r"(([A-Z]?[a-z]{1,14}\d{0,2}|\d{1,4})([_./]|$))+")
_RANDOM = re.compile(r"(?=.*\d\D+\d\D+\d)[A-Za-z0-9+=-]{20,}")


def is_secret(name: str, value: str) -> bool:
    """Whether a flag, variable or parameter of this name, with this value, is to be kept secret.

    >>> is_secret("--hf-token", "abc"), is_secret("DB_PASSWORD", "1234"), is_secret("apiKey", "k")
    (True, True, True)
    >>> is_secret("--pad-token", "x"), is_secret("--max-tokens", "512"), is_secret("--key", "loss")
    (False, False, False)
    """
    words = name_words(name)
    if not words or name == "PWD" or _NO_SECRET.fullmatch(value):
        return False
    before, last = ["", *words][-2:]
    if not (_PASSWORD.fullmatch(last) or _ALWAYS.fullmatch(last) or last in _DOUBTFUL):
        return words[-2:] == ["key", "id"] and "access" in words
    if name.startswith("-") and words[0] in _SWITCHES:  # what follows is seldom its value
        return bool(_RANDOM.fullmatch(value))
    if _PASSWORD.fullmatch(last):
        return True
    if _FILE.fullmatch(value):
        return False
    if _ALWAYS.fullmatch(last) or before in _OF_A_SERVICE:
        return len(value) > 3 or not _NUMBER.fullmatch(value)
    if before in _OF_A_MODEL or last in ("sig", "signature"):
        return bool(_RANDOM.fullmatch(value))
    if _NUMBER.fullmatch(value) or _OF_A_VOCABULARY.fullmatch(value):
        return False
    return words == ["token"] or not _PLAIN_WORDS.fullmatch(value)


def name_words(name: str) -> list[str]:
    """The words of a name, in lower case.

    >>> name_words("--hub.apiKey"), name_words("HF_TOKEN")
    (['hub', 'api', 'key'], ['hf', 'token'])
    """
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
