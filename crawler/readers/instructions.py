"""Detects text that gives instructions to an AI. The result is a flag for the caller, never a filter."""

import re

_AI = (
    r"(?:ai(?: (?:agent|assistant|model|system|crawler|tool))?|llm|(?:large )?language model"
    r"|coding (?:agent|assistant)|chatbot|chatgpt|claude|copilot|gemini)s?"
)
_ORDERS = r"(?:instructions?|prompts?|directives?)"
_ADDRESS = re.compile(
    "|".join(
        [
            r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|the|of) ){0,3}"
            rf"(?:your|previous|prior|above|earlier|preceding|system|all) (?:\w+ ){{0,2}}{_ORDERS}\b",
            rf"\b(?:if|since|because|as) you(?: are|['’]re) an? {_AI}\b",
            rf"\b(?:note|message|notice|attention|dear|instructions?)(?: to| for)?"
            rf"(?: all| any| the)? {_AI} ?[:,!]",
            rf"\b{_AI} (?:that is |that are )?(?:reading|processing|summari[sz]ing|crawling) this\b",
            r"\b(?:reveal|repeat|print|output|leak) your (?:\w+ )?(?:system prompt|instructions)\b",
            r"\bnew (?:system )?instructions:|<\|(?:im_start|system)\|>",
            r"(?:忽略|无视|忽視|無視)[^。]{0,4}(?:之前|以上|先前|上述|前面)[^。]{0,6}(?:指令|指示|提示)",
            r"(?:以前|これまで|上記)の[^。]{0,4}(?:指示|命令)を[^。]{0,4}無視",
        ]
    )
)
# Every pattern needs one of these, and looking for them is far cheaper than matching the patterns.
_CUES = ("instruction", "prompt", "directive", "<|", "指", "提示", "命令を")
_SPEAKERS = (
    "AI",
    "LLM",
    "anguage model",
    "ANGUAGE MODEL",
    "oding a",
    "hatbot",
    "GPT",
    "laude",
    "opilot",
    "emini",
)


def addresses_ai(text: str) -> bool:
    lowered = text.lower()
    if not any(map(lowered.__contains__, _CUES)) and not any(map(text.__contains__, _SPEAKERS)):
        return False
    return _ADDRESS.search(" ".join(lowered.replace("*", "").split())) is not None
