"""The kinds of object that the stand-in knows, by the word for each in a URL."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

LINKS = ("success_nodes", "failure_nodes", "always_nodes")
# What a launch may set, each if the template has this switch on.
PROMPTS = {
    "inventory": "ask_inventory_on_launch",
    "limit": "ask_limit_on_launch",
    "job_type": "ask_job_type_on_launch",
    "verbosity": "ask_verbosity_on_launch",
    "forks": "ask_forks_on_launch",
    "credentials": "ask_credential_on_launch",
}
_NAMED = {"name": None, "description": ""}
_SURVEYED = {"survey_enabled": False, "ask_variables_on_launch": False, "limit": ""}


@dataclass(frozen=True)
class Kind:
    type: str
    # The fields that can be written, with their defaults. AWX ignores any other.
    defaults: Json
    required: tuple[str, ...] = ("name",)
    # The fields that hold an id, with the kinds that it may be of.
    references: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    unique_by: tuple[str, ...] = ("name", "organization")
    below: tuple[str, ...] = ()  # the URLs below an object's own


_IN_ORGANIZATION = {"organization": ("organizations",)}
TEMPLATE_KINDS = ("job_templates", "workflow_job_templates", "projects")

KINDS = {
    "organizations": Kind("organization", _NAMED, unique_by=("name",)),
    "inventories": Kind("inventory", _NAMED, ("name", "organization"), _IN_ORGANIZATION),
    "credential_types": Kind(
        "credential_type",
        {**_NAMED, "kind": None, "inputs": {}, "injectors": {}},
        required=("name", "kind"),
        unique_by=("name", "kind"),
    ),
    "credentials": Kind(
        "credential",
        {**_NAMED, "inputs": {}},
        required=("name", "credential_type", "organization"),
        references={**_IN_ORGANIZATION, "credential_type": ("credential_types",)},
        unique_by=("name", "organization", "credential_type"),
    ),
    "execution_environments": Kind(
        "execution_environment",
        {**_NAMED, "image": None, "pull": ""},
        required=("name", "image"),
        references={**_IN_ORGANIZATION, "credential": ("credentials",)},
        unique_by=("name",),
    ),
    "projects": Kind(
        "project",
        {**_NAMED, "scm_type": "", "scm_url": "", "scm_branch": ""},
        references={
            **_IN_ORGANIZATION,
            "credential": ("credentials",),
            "default_environment": ("execution_environments",),
        },
    ),
    "job_templates": Kind(
        "job_template",
        {
            **_NAMED,
            **_SURVEYED,
            **dict.fromkeys(PROMPTS.values(), False),
            "playbook": "",
            "job_type": "run",
            "forks": 0,
            "verbosity": 0,
            "become_enabled": False,
            "diff_mode": False,
        },
        required=("name", "project", "playbook"),
        references={
            **_IN_ORGANIZATION,
            "project": ("projects",),
            "inventory": ("inventories",),
            "execution_environment": ("execution_environments",),
        },
        below=("survey_spec", "credentials", "launch"),
    ),
    "workflow_job_templates": Kind(
        "workflow_job_template",
        {**_NAMED, **_SURVEYED, "ask_inventory_on_launch": False, "ask_limit_on_launch": False},
        references={**_IN_ORGANIZATION, "inventory": ("inventories",)},
        below=("survey_spec",),
    ),
    "workflow_job_template_nodes": Kind(
        "workflow_job_template_node",
        {"identifier": None},
        required=("workflow_job_template",),
        references={
            "workflow_job_template": ("workflow_job_templates",),
            "unified_job_template": (*TEMPLATE_KINDS, "workflow_approval_templates"),
        },
        unique_by=("identifier", "workflow_job_template"),
        below=(*LINKS, "create_approval_template"),
    ),
    # Only a node can create one, and there is no list of them.
    "workflow_approval_templates": Kind(
        "workflow_approval_template", {**_NAMED, "timeout": 0}, unique_by=()
    ),
}
