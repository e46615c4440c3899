"""What single models accept. The figures are from models.dev and the vendors' docs, as of December 2026."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

DEFAULT_OUTPUT_TOKENS = 32_000
EFFORTS = ("low", "medium", "high", "xhigh", "max")


@dataclass(frozen=True)
class Traits:
    """What one model accepts at one vendor. The defaults are for a model that omc does not know."""

    max_output_tokens: int = DEFAULT_OUTPUT_TOKENS
    thinking: Literal["optional", "switch", "required", "unsupported"] = "optional"
    """How it is told not to think: by no setting, by `disabled`, or not at all. `unsupported` takes no setting."""
    adaptive_thinking: bool = False
    """Whether thinking is turned on by `adaptive`, with no budget."""
    efforts: tuple[str, ...] = EFFORTS
    takes_sampling: bool = True
    """Whether temperature and top_p may be set."""
    lowest_temperature: float = 0
    takes_forced_tool: bool = True
    takes_image_urls: bool = True
    mistral_history: bool = False
    """Whether call ids must be nine letters and digits, and only the assistant may speak after a tool's result."""

    def nearest_effort(self, effort: str) -> str:
        """The effort itself if the model has it, else the next higher one that it has, else its highest."""
        if effort not in EFFORTS:
            return effort
        return next((each for each in EFFORTS[EFFORTS.index(effort) :] if each in self.efforts), self.efforts[-1])


ANY = ""
GLM_VENDORS = "zhipu zai"
MINIMAX_VENDORS = "minimax minimax-cn"
THREE_EFFORTS = ("low", "high", "max")
MISTRAL = {"mistral_history": True, "efforts": ("high",)}

# Each row: the vendors, a pattern for the start of the model's name, and its traits. A later row beats an earlier one.
# An output limit is always one vendor's, since hosts of the same model differ.
ROWS: list[tuple[str, str, dict[str, Any]]] = [
    ("deepseek", r"deepseek-(flash|v4)", {"max_output_tokens": 393_216}),
    (GLM_VENDORS, r"glm-(4\.[67]|5)", {"max_output_tokens": 131_072}),
    (GLM_VENDORS, r"glm-4\.5", {"max_output_tokens": 98_304}),
    (GLM_VENDORS, r"glm-4\.5v", {"max_output_tokens": 16_384}),
    (GLM_VENDORS, r"glm-4\.6v", {"max_output_tokens": 32_768}),
    (MINIMAX_VENDORS, r"minimax-m2", {"max_output_tokens": 131_072}),
    (MINIMAX_VENDORS, r"minimax-m3", {"max_output_tokens": 524_288, "adaptive_thinking": True}),
    ("kimi", r"kimi-for-coding", {"max_output_tokens": 32_768}),
    ("kimi", r"(kimi-)?k3", {"max_output_tokens": 131_072}),
    ("kimi", r"kimi-k2\.[67]", {"max_output_tokens": 262_144}),
    ("aliyun", r"qwen3\.[56]-plus|qwen3-coder-(plus|next)", {"max_output_tokens": 65_536}),
    ("aliyun", r"qwen3\.7-plus", {"max_output_tokens": 64_000}),
    ("aliyun", r"kimi-k2\.5", {"max_output_tokens": 32_768}),
    ("aliyun", r"minimax-m2", {"max_output_tokens": 24_576}),
    ("aliyun", r"glm-(4\.7|5$)", {"max_output_tokens": 16_384}),
    ("openai", r"gpt-[56](?!.*(chat|spark))", {"max_output_tokens": 128_000}),
    ("openai", r"gpt-4o|gpt-.*chat", {"max_output_tokens": 16_384}),
    ("gemini", r"gemini-(2\.5|3[.\d]*)-(flash|pro)(?!.*image)", {"max_output_tokens": 65_536}),
    ("mistral", r"codestral", {"max_output_tokens": 4096}),
    (ANY, r"deepseek-(flash|v4)", {"thinking": "switch"}),
    (ANY, r"glm-(4\.[5-7]|5(\.1)?(?![.\d]))", {"thinking": "switch"}),
    (ANY, r"glm-5\.[3-9]", {"thinking": "required", "efforts": THREE_EFFORTS}),
    (ANY, r"minimax-m3(?![.\d])", {"thinking": "switch"}),
    (MINIMAX_VENDORS, r"", {"lowest_temperature": 0.01}),
    ("kimi", r"kimi|k3", {"takes_sampling": False, "takes_forced_tool": False, "efforts": THREE_EFFORTS}),
    (ANY, r"kimi-k2\.[56]", {"thinking": "switch"}),
    (ANY, r"kimi-k2\.7", {"thinking": "required", "takes_sampling": False, "takes_forced_tool": False}),
    ("aliyun", r"qwen3\.[5-9]", {"thinking": "switch"}),
    ("aliyun", r"qwen[.\d]*-coder|qwen3?-max|minimax-m2", {"thinking": "unsupported"}),
    (ANY, r"gpt-[34]", {"thinking": "unsupported"}),
    ("ollama", r"", {"takes_forced_tool": False, "takes_image_urls": False}),
    (ANY, r".*((mi|mini|magi|code|dev|lean|math)stral|(mix|pix|vox)tral)", MISTRAL),
    ("mistral", r"", MISTRAL),
]


@lru_cache(maxsize=256)
def traits_of(vendor: str, model: str) -> Traits:
    """Looks a model up. Its name may have any case, and a prefix such as `mistralai/`."""
    name = model.lower().rpartition("/")[2]
    found: dict[str, Any] = {}
    for vendors, pattern, traits in ROWS:
        if (vendors == ANY or vendor in vendors.split()) and re.match(pattern, name):
            found |= traits
    return Traits(**found)
