"""Holds a fake's requests and replies to the vendor's OpenAPI file, where that file is at hand."""

import json
import os
import re
from functools import cached_property
from pathlib import Path

import pytest
from openapi_schema_validator import OAS30Validator

CONTRACTS = Path(os.environ.get("SOURCE_CONTRACTS", Path(__file__).parents[4] / "shared/contracts"))
needs_specs = pytest.mark.skipif(not CONTRACTS.exists(), reason="set SOURCE_CONTRACTS to a folder of the OpenAPI files")


class Spec:
    """`base` stands before the file's paths. `further` names the parameters of the real service that it lacks."""

    def __init__(self, name, base="", further=()):
        self._file = CONTRACTS / f"{name}.openapi.json"
        self._base = base
        self._further = set(further)

    def breaches(self, request, path, reply):
        if not (found := self.operation(request.method, path)):
            return []
        stated, operation = found
        parameters = [self._resolved(p) for p in (*stated.get("parameters", ()), *operation.get("parameters", ()))]
        known = {parameter["name"] for parameter in parameters} | self._further
        wrong = [f"it has no parameter {name}" for name in request.lists if name not in known]
        if request.content:
            wrong += self._invalid("the request", operation.get("requestBody", {}), request.json)
        if 200 <= reply.status < 300 and reply.body is not None and not isinstance(reply.body, bytes):
            if str(reply.status) not in operation["responses"]:
                wrong.append(f"it never answers {reply.status}")
            wrong += self._invalid("the reply", operation["responses"].get(str(reply.status), {}), reply.body)
        return [f"{self._file.name}: {request.method} {path}: {problem}" for problem in wrong]

    def operation(self, method, path):
        for pattern, stated in self._paths:
            if pattern.fullmatch(path) and method.lower() in stated:
                return stated, stated[method.lower()]
        return None

    def _invalid(self, what, holder, value):
        schema = self._resolved(holder).get("content", {}).get("application/json", {}).get("schema")
        if not schema:
            return []
        validator = OAS30Validator({"allOf": [schema], "components": self._document.get("components", {})})
        return [f"{what}, at {error.json_path}: {error.message[:300]}" for error in validator.iter_errors(value)][:5]

    def _resolved(self, value):
        if "$ref" not in value:
            return value
        found = self._document
        for step in value["$ref"].split("/")[1:]:
            found = found[step]
        return self._resolved(found)

    @cached_property
    def _document(self):
        return json.loads(self._file.read_text("utf-8")) if self._file.exists() else {"paths": {}}

    @cached_property
    def _paths(self):
        def pattern(template):
            steps = re.split(r"(\{\w+\})", self._base + template)
            return re.compile("".join(".+" if s == "{path}" else "[^/]+" if "{" in s else re.escape(s) for s in steps))

        listed = sorted(self._document["paths"].items(), key=lambda item: item[0].count("{"))
        return [(pattern(template), stated) for template, stated in listed]
