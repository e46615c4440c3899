"""The ACP agents that need no entry in the config."""

from omc.agents.workers.acp.program import AcpProgram

ACP_PRESETS = {
    "cursor": AcpProgram(
        ["cursor-agent", "acp"],
        provider="cursor",
        short_name="cursor",
        keys=[],
        logins=["cursor_login"],
        login_hint="Run `cursor-agent login`, or set CURSOR_API_KEY.",
        caveat="untested against the real program",
    ),
    "grok": AcpProgram(
        # A leader is a process outside the sandbox, which would run the tools.
        ["grok", "--no-auto-update", "agent", "--no-leader", "stdio"],
        provider="xai",
        short_name="grok",
        keys=["XAI_API_KEY"],
        logins=["cached_token", "xai.api_key"],
        login_hint="Run `grok login`, or set XAI_API_KEY.",
        prompt_meta={"verbatim": True},  # or the model gets only a part of a long brief
    ),
}
