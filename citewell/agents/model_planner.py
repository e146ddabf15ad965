"""Plans with a chat model, falling back to the rules where its plan cannot be used."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel, Field

from citewell.agents.inert import addresses_in, without_addresses
from citewell.agents.local_planner import LocalPlanner
from citewell.agents.questions import MOST_PARTS, split_question
from citewell.agents.roles import Brief, Part, Plan
from citewell.agents.tool_use import main_argument, step_with, takes_words
from citewell.core.errors import UnusableReplyError, one_line
from citewell.core.models import ChatModel, Ledger
from citewell.core.names import contains_literal, identifiers, literals
from citewell.core.sources import Step, ToolSpec
from citewell.core.words import stems

_INSTRUCTIONS = """You plan searches of a company's documents. Do not answer the question.
questions: the user's question, split if it asks several things, each reworded to stand alone using the \
conversation. Keep names, identifiers and dates exactly.
searches: one or two for each question. question is its number, from 1. tool is a name from the list.
For "Who maintains the solar_yield report?" and a tool named find_pages, a plan is:
{"questions":["Who maintains the solar_yield report?"],\
"searches":[{"question":1,"tool":"find_pages","input":"solar_yield report owner"}]}"""
_TURNS = 4
_HITS = 14  # the writer sees only a part of the later ones, so more of them fit
_MOST_NAMES = 12
_PROPER_NAME = re.compile(r"\b[A-Z][a-z]+ [A-Z][a-z]+\b|(?<=[a-z,:] )[A-Z][A-Za-z]+\b")


class _Search(BaseModel):
    question: int
    tool: str
    input: str


class _Plan(BaseModel):
    questions: list[str] = Field(json_schema_extra={"maxItems": MOST_PARTS})
    searches: list[_Search] = Field(json_schema_extra={"maxItems": 6})


class ModelPlanner:
    def __init__(self, model: ChatModel) -> None:
        self._model = model
        self._rules = LocalPlanner(_HITS)

    async def plan(self, brief: Brief, ledger: Ledger) -> Plan:
        names = [tool.name for tool in brief.tools]
        tools = {tool.name if names.count(tool.name) == 1 else tool.key: tool for tool in brief.tools}
        try:
            reply = await self._model.reply(_INSTRUCTIONS, _prompt(brief, tools), _Plan, ledger)
        except UnusableReplyError as error:
            ledger.problems.append(f"The model's plan was unusable ({error}), so the search was planned by rule.")
            return await self._rules.plan(brief, ledger)
        parts = brief.parts or _faithful_parts(brief, reply.questions)
        asked = brief.parts_to_write or parts
        steps = []
        for search in reply.searches:
            part = asked[min(max(search.question, 1), len(asked)) - 1]
            if brief.calls and _has_foreign_address(search.input, brief):
                continue
            if search.tool in tools and (step := _step(tools[search.tool], search.input.strip()[:4000], part)):
                steps.append(step)
        return Plan(parts, await self._with_safety_net(replace(brief, parts=parts), steps, ledger))

    async def _with_safety_net(self, brief: Brief, steps: list[Step], ledger: Ledger) -> list[Step]:
        """A chosen search tool also gets the question as worded; a part left with no search gets the rules'."""
        done = {call.step.signature for call in brief.calls}
        in_words = {tool.name for tool in brief.tools if takes_words(tool)}
        chosen = {(s.question, s.source) for s in steps if s.tool in in_words and s.signature not in done}
        served = {question for question, _ in chosen}
        by_rule = (await self._rules.plan(brief, ledger)).steps
        as_worded = [s for s in by_rule if (s.question, s.source) in chosen and s.subject == s.question]
        return [*as_worded, *steps, *(step for step in by_rule if step.question not in served)]


def _prompt(brief: Brief, tools: dict[str, ToolSpec]) -> str:
    lines = ["Tools:"]
    for name, tool in tools.items():
        if main := main_argument(tool):
            takes = tool.properties[main[0]].get("description", main[0])
        else:
            takes = f"a JSON object of this schema: {json.dumps(tool.schema)}"
        lines.append(f"- {name}: {one_line(tool.description or name)} Input: {one_line(takes, 800)}")
    if brief.gaps:
        lines += [
            "\nAlready searched:",
            *(f"- {one_line(call.step.subject, 120)}" for call in brief.calls[-12:]),
        ]
        if names := _names_found(brief):
            lines.append(f"\nNames in what was found: {', '.join(names)}")
        lines.append("\nPlan different searches for what is missing:")
        lines += [
            f"{n}. {one_line(gap.part.text)} Missing: {one_line(gap.missing, 200)}"
            for n, gap in enumerate(brief.gaps, 1)
        ]
    else:
        if brief.history:
            lines += [
                "\nConversation:",
                *(f"{turn.role}: {one_line(turn.content or '-')}" for turn in brief.history[-_TURNS:]),
            ]
        lines.append(f"\nQuestion: {brief.question}")
    return "\n".join(lines)


def _names_found(brief: Brief) -> list[str]:
    """All that the planner learns of the evidence. A name can be searched for, but cannot give an order."""
    found = without_addresses("\n".join(finding.claim.text for finding in brief.findings), "")
    return [name[:60] for name in dict.fromkeys([*identifiers(found), *_PROPER_NAME.findall(found)])][:_MOST_NAMES]


def _has_foreign_address(given: str, brief: Brief) -> bool:
    """A tool is sent to no address but one that the user gave."""
    said = " ".join([brief.question, *(turn.content for turn in brief.history if turn.role == "user")])
    return any(address not in said for address in addresses_in(given))


def _faithful_parts(brief: Brief, questions: Sequence[str]) -> list[Part]:
    """The model's parts, unless they lose or invent something that the user's words fix."""
    by_rule = split_question(brief.question, brief.history)
    questions = list(dict.fromkeys(filter(None, (question.strip()[:1000] for question in questions))))[:MOST_PARTS]
    if len(questions) < len(by_rule) or (len(questions) == 1 and not brief.history):
        return by_rule
    reworded = " ".join(questions)
    said = " ".join([brief.question, *(turn.content for turn in brief.history)])
    keeps = all(contains_literal(reworded, exact) for exact in _exact_words(brief.question))
    invents = not all(contains_literal(said, exact) for exact in _exact_words(reworded))
    strays = any(len(stems(question) - stems(said)) > 1 for question in questions)
    return [Part(question) for question in questions] if keeps and not invents and not strays else by_rule


def _exact_words(text: str) -> list[str]:
    return [*literals(text), *re.findall(r"\b\d+\b", text)]


def _step(tool: ToolSpec, given: str, part: Part) -> Step | None:
    if main := main_argument(tool):
        # Small models copy the argument's description into its value.
        if not given or (len(given.split()) > 3 and given in str(tool.properties[main[0]])):
            return None
        lost = [name for name in literals(part.text) if main[1] == "words" and not contains_literal(given, name)]
        return step_with(tool, " ".join([given, *lost]), part.text, _HITS)
    try:
        arguments = json.loads(given)
    except (ValueError, RecursionError):
        return None
    if not isinstance(arguments, dict) or not set(tool.required) <= set(arguments) <= set(tool.properties):
        return None
    return Step(tool.source, tool.name, arguments, given, part.text)
