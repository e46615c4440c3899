import pytest

from omc.gateway import balance


def minimax_quota(name, hours, week, is_limited_by_week):
    left = {"current_interval_remaining_percent": hours, "current_weekly_remaining_percent": week}
    return {"model_name": name, "current_weekly_status": 1 if is_limited_by_week else 3, **left}


@pytest.mark.parametrize(
    ("provider", "answer", "shown"),
    [
        ("zai", {"data": {"limits": [{"type": "CREDIT_LIMIT", "percentage": used} for used in (11, 18)]}}, "82% left"),
        (
            "zhipu",
            {"data": {"limits": [{"type": "TIME_LIMIT", "percentage": 90}, {"type": "TOKENS_LIMIT", "percentage": 5}]}},
            "95% left",
        ),
        (
            "minimax",
            {"model_remains": [minimax_quota("video", 90, 90, True), minimax_quota("general", 70, 4, True)]},
            "4% left",
        ),
        ("minimax", {"model_remains": [minimax_quota("general", 70, 0, False)]}, "70% left"),
        ("openrouter", {"data": {"limit_remaining": None, "usage": 1.5}}, "$1.50 used"),
    ],
)
def test_a_balance_is_what_is_left_of_the_tightest_limit_on_text(provider, answer, shown):
    _, _, read = balance.ENDPOINTS[provider]
    assert read(answer) == shown
