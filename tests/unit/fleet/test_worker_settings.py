from omc.agents.roster import Role, built_in_roster
from omc.config.schema import Config
from omc.fleet import worker_settings


def test_a_request_can_only_narrow_a_machines_role():
    rules = {"bash": {"git push": "deny", "rm": "ask"}, "webfetch": "deny"}
    roster = built_in_roster(
        Config.model_validate({"agents": {"executor": {"permission": rules, "permissions": "workspace"}}})
    )
    asked = {"bash": {"git push origin": "allow", "rm": "allow", "curl": "deny"}, "webfetch": "allow", "edit": "deny"}
    role = worker_settings.role_for(
        Role(name="their-own", prompt="Go.", web=True, permissions="full", permission=asked), roster, "w"
    )
    assert (role.prompt, role.permissions, role.web) == ("Go.", "workspace", False)
    assert role.permission == {"bash": rules["bash"] | {"curl": "deny"}, "webfetch": "deny", "edit": "deny"}
