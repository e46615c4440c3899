"""Turns a `RunRequest` into a run's frozen `Spec`. All that can be refused without running a check is refused here."""

import time
from dataclasses import dataclass

from omc.core import debug
from omc.core.errors import UsageError
from omc.core.paths import state_dir
from omc.engine.spec import Limits, Spec
from omc.project.place import Place, locate, prepare_history
from omc.runs.build_spec import build_spec
from omc.runs.job import question_job, work_job
from omc.runs.request import RunRequest
from omc.runs.settings import settings_for
from omc.runs.verify_spec import build_verify_spec


@dataclass(frozen=True)
class Prepared:
    """A run that is ready to start, with the warnings to show when it does."""

    spec: Spec
    warnings: list[str]

    @property
    def limits(self) -> Limits:
        return Limits.model_validate(self.spec.config, from_attributes=True)


def prepare(request: RunRequest) -> Prepared:
    """Validates the request and snapshots the workspace. No agent or check is run, and no run is stored."""
    began = time.monotonic()
    place, loaded = settings_for(request.overrides, locate(request.cwd))
    if request.kind == "verify":
        spec, warnings = build_verify_spec(request, place, loaded)
    elif request.kind == "question":
        spec, warnings = build_spec(request, question_job(request), _place_for_a_question(place), loaded)
    else:
        job, loaded = work_job(request, place, loaded)
        spec, warnings = build_spec(request, job, place, loaded)
    if request.use_knowledge and any(role.writes for role in spec.roles.values()):
        # Imported here, since background drivers import this module and never look up notes.
        from omc.runs.knowledge import add_knowledge

        spec = add_knowledge(spec, warnings)
    debug.log("prepare", f"run {spec.id}: workflow {spec.workflow}, stages {', '.join(spec.stages)}", since=began)
    return Prepared(spec, warnings)


def _place_for_a_question(place: Place) -> Place:
    """A question can be asked anywhere. In a folder that cannot be snapshotted, the agents get an empty one."""
    try:
        prepare_history(place)
    except UsageError as error:
        debug.log("prepare", f"the agents answer in an empty folder: {error}")
        empty_folder = state_dir() / "no-project"
        empty_folder.mkdir(exist_ok=True)
        return Place(place.project, empty_folder, "", has_git=False)
    return place
