"""Does the steps that read and keep an agent's recipe."""

from omc.core.redact import redact_json
from omc.engine.spec import Spec
from omc.engine.steps import TextResult
from omc.gate.recipe_search import KeepProposal, ReadProposal
from omc.toolchains.model import Tree
from omc.toolchains.recipes import learned
from omc.toolchains.recipes.model import Recipe


def read_proposal(spec: Spec, base: Tree, step: ReadProposal) -> Recipe:
    proposal = step.proposal or learned.kept_proposal(spec.place.project, spec.place.start)
    return learned.as_recipe(proposal, base, spec.place.start) if proposal else Recipe(sort="learned")


def keep_proposal(spec: Spec, step: KeepProposal) -> TextResult:
    masked = learned.Proposal.model_validate(redact_json(step.proposal.model_dump()))
    return TextResult(text=str(learned.keep_proposal(masked, spec.place.project, spec.place.start)))
