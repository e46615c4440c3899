"""The tokens that an agent's turns used, as its program reports them."""

from collections.abc import Iterable

from omc.core.record import Record


class TokenUse(Record):
    input_tokens: int = 0
    """Those that were neither read from a cache nor written to one."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0

    @property
    def whole_input(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    def since(self, earlier: "TokenUse") -> "TokenUse":
        """What a running total has gained. If it has fallen, the program has started to count from zero again."""
        gains = {name: number - getattr(earlier, name) for name, number in self}
        return TokenUse(**gains) if min(gains.values()) >= 0 else self


def total_tokens(uses: Iterable[TokenUse | None]) -> TokenUse | None:
    """The sum of those that are known, or None if that is nothing."""
    known = [use for use in uses if use]
    total = TokenUse(**{name: sum(getattr(use, name) for use in known) for name in TokenUse.model_fields})
    return None if total == TokenUse() else total
