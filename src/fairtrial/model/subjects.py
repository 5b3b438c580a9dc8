"""Subject settings, as a plan states them."""

from typing import Annotated, Any

from msgspec import Meta

from fairtrial.model.value import NonNegative, Setting


class Price(Setting, frozen=True, kw_only=True):
    """US dollars per million tokens. Cached tokens cost the input price unless stated."""

    input: NonNegative
    output: NonNegative
    cached_input: NonNegative | None = None
    cache_write: NonNegative | None = None


class SubjectSettings(Setting, frozen=True, kw_only=True, tag_field="type"):
    skills: str | None = None

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class ChatModel(SubjectSettings, frozen=True, kw_only=True):
    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    system: str | None = None
    prompt: str | None = None
    temperature: NonNegative | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    params: dict[str, Any] = {}
    price: Price | None = None


class OpenAI(ChatModel, frozen=True, kw_only=True, tag="openai"):
    """Any Chat Completions server."""


class Anthropic(ChatModel, frozen=True, kw_only=True, tag="anthropic"):
    """Any Messages server."""


class Command(SubjectSettings, frozen=True, kw_only=True, tag="command"):
    """A shell command or an argument list: input on stdin, answer on stdout."""

    run: str | tuple[str, ...]
    system: str | None = None
    env: dict[str, str] = {}


class Function(SubjectSettings, frozen=True, kw_only=True, tag="python"):
    """A function, sync or async, named `file.py:name` or `module:name`."""

    function: str
    system: str | None = None
    params: dict[str, Any] = {}


class Router(SubjectSettings, frozen=True, kw_only=True, tag="router"):
    """A small embedding model that picks a skill, or none, by similarity. It needs no key."""

    model: str = "Xenova/all-MiniLM-L6-v2"
    temperature: NonNegative = 0.01
    none_at: Annotated[float, Meta(ge=-1, le=1)] = 0.2


SubjectSpec = OpenAI | Anthropic | Command | Function | Router
