"""What AWX makes of a template and a launch's answers."""

from __future__ import annotations

from dataclasses import dataclass, field

from . import credentials
from .errors import require
from .kinds import PROMPTS, Json
from .store import Store
from .surveys import accepted_answers

_JOB_ID = 7


@dataclass(frozen=True)
class Launch:
    playbook: str
    options: list[str]
    # The answers with AWX's own variables, and then those of each credential.
    extra_vars: list[Json] = field(repr=False)
    env: dict[str, str] = field(repr=False)
    ignored_fields: Json


def launch(store: Store, template: Json, request: Json) -> Launch:
    """Like AWX, this goes ahead without whatever the template does not ask for."""
    given = request.get("extra_vars", {})
    survey = store.surveys[template["id"]] if template["survey_enabled"] else {}
    answers = accepted_answers(survey, given)
    if template["ask_variables_on_launch"]:
        answers |= given

    prompted = {key: request[key] for key in PROMPTS.keys() & request.keys()}
    ignored = {key: prompted.pop(key) for key in list(prompted) if not template[PROMPTS[key]]}
    if dropped := {name: value for name, value in given.items() if name not in answers}:
        ignored["extra_vars"] = dropped
    job = template | prompted

    own_variables = {
        "awx_job_id": _JOB_ID,
        "awx_job_template_name": template["name"],
        "awx_inventory_name": store.objects[job["inventory"]]["name"],
    }
    extra_vars = [answers | own_variables]
    env = {"JOB_ID": str(_JOB_ID), "INVENTORY_ID": str(job["inventory"])}
    for credential in _credentials(store, template, prompted.get("credentials")):
        credential_type = store.objects[credential["credential_type"]]
        env |= credentials.injected("env", credential, credential_type)
        if variables := credentials.injected("extra_vars", credential, credential_type):
            extra_vars.append(variables)
    return Launch(template["playbook"], _options(job), extra_vars, env, ignored)


def _credentials(store: Store, template: Json, chosen_ids: list[int] | None) -> list[Json]:
    own = store.related(template, "credentials")
    if chosen_ids is None:
        return own
    chosen = [store.objects[number] for number in chosen_ids]
    credentials.check_together(chosen, store.objects)
    is_complete = set(map(credentials.slot, own)) <= set(map(credentials.slot, chosen))
    require(is_complete, "A launch may replace a template's credential, but not leave it out.")
    return chosen


def _options(job: Json) -> list[str]:
    wanted = {
        "--check": job["job_type"] == "check",
        "--become": job["become_enabled"],
        "--diff": job["diff_mode"],
        f"--forks={job['forks']}": job["forks"],
        f"--limit={job['limit']}": job["limit"],
        f"-{'v' * job['verbosity']}": job["verbosity"],
    }
    return [option for option, is_wanted in wanted.items() if is_wanted]
