"""The tools, resources and prompts that the MCP conformance suite asks a server for, by the names it uses.

Run: python -m tests.gateway.conformance_server PORT (0 takes a free one). The URL is the first line on stderr.
"""

import base64
import io
import json
import re
import socket
import struct
import sys
import warnings
import wave
import zlib

import anyio
import mcp_types as types
import uvicorn
from mcp.server import Server
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.exceptions import MCPDeprecationWarning, MCPError
from mcp.shared.message import ServerMessageMetadata
from mcp.shared.subscriptions import PromptsListChanged, ToolsListChanged

NAME = "conformance-fixture"
TOOLS = {}
PROMPTS = {}
CHANGES = InMemorySubscriptionBus()


# Content


def grey_pixel():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + zlib.compress(b"\0\x80")) + chunk(b"IEND")


def silence():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16))
    return file.getvalue()


IMAGE = types.ImageContent(data=base64.b64encode(grey_pixel()).decode(), mime_type="image/png")
AUDIO = types.AudioContent(data=base64.b64encode(silence()).decode(), mime_type="audio/wav")


def text(words):
    return types.TextContent(text=words)


def embedded(uri):
    return types.EmbeddedResource(resource=types.TextResourceContents(uri=uri, mime_type="text/plain", text="A note."))


def result(*content):
    return types.CallToolResult(content=list(content))


def fields(**kinds):
    return {"type": "object", "properties": {name: {"type": kinds[name]} for name in kinds}, "required": list(kinds)}


def question(message, schema):
    return types.ElicitRequest(params=types.ElicitRequestFormParams(message=message, requested_schema=schema))


def sampling(prompt):
    message = types.SamplingMessage(role="user", content=text(prompt))
    return types.CreateMessageRequest(params=types.CreateMessageRequestParams(messages=[message], max_tokens=100))


# Tools


def tool(name, description, schema=None):
    def register(handler):
        TOOLS[name] = types.Tool(name=name, description=description, input_schema=schema or fields()), handler
        return handler

    return register


def fixed_tool(name, description, *content, schema=None, is_error=False):
    @tool(name, description, schema)
    async def answer(ctx, params):
        return types.CallToolResult(content=list(content), is_error=is_error)


CONTACT = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", **fields(street="string", city="string")}},
    "properties": {
        **fields(name="string", phone="string", email="string")["properties"],
        "address": {"$ref": "#/$defs/address"},
        "contactMethod": {"type": "string", "enum": ["phone", "email"]},
    },
    "allOf": [{"anyOf": [{"required": [way]} for way in ("phone", "email")]}],
    "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}
REGION = {**fields(region="string"), "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}

fixed_tool("test_simple_text", "Returns text.", text("Plain words."))
fixed_tool("test_image_content", "Returns an image.", IMAGE)
fixed_tool("test_audio_content", "Returns a sound.", AUDIO)
fixed_tool("test_embedded_resource", "Returns a resource.", embedded("test://embedded-resource"))
fixed_tool("test_multiple_content_types", "Returns three kinds.", text("Three kinds."), IMAGE, embedded("test://mixed"))
fixed_tool("test_error_handling", "Always fails.", text("Failed, as it should."), is_error=True)
fixed_tool("test_reconnection", "Answers at once: there is no session to resume.", text("Still connected."))
fixed_tool("json_schema_2020_12_tool", "Has a schema with 2020-12 keywords.", text("Noted."), schema=CONTACT)


@tool("test_custom_headers", "Repeats an argument that also travels as a header.", REGION)
async def repeat_region(ctx, params):
    return result(text(f"Region: {(params.arguments or {}).get('region')}"))


@tool("test_tool_with_progress", "Reports progress three times.")
async def report_progress(ctx, params):
    for done in (0, 50, 100):
        await ctx.session.report_progress(done, 100)
        await anyio.sleep(0.05)
    return result(text("Reported."))


@tool("test_tool_with_logging", "Logs three lines.")
@tool("test_logging_tool", "Logs three lines.")
async def log_lines(ctx, params):
    for line in ("Starting.", "Working.", "Finishing."):
        await ctx.session.send_log_message("info", line, related_request_id=ctx.request_id)
        await anyio.sleep(0.05)
    return result(text("Logged."))


@tool("test_missing_capability", "Refuses a client that cannot sample.")
async def require_sampling(ctx, params):
    if "sampling" not in declared(ctx):
        needed = {"requiredCapabilities": {"sampling": {}}}
        raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, "Declare the sampling capability.", needed)
    return result(text("Sampling is declared."))


def declared(ctx):
    return (ctx.session.client_capabilities or types.ClientCapabilities()).model_dump(exclude_none=True)


# The lists really change, for a gateway that compares them before it tells its own listeners.


@tool("test_trigger_tool_change", "Adds a spare tool, or takes it away again.")
async def change_tools(ctx, params):
    if not TOOLS.pop("test_spare_tool", None):
        fixed_tool("test_spare_tool", "Comes and goes.", text("Here for now."))
    await CHANGES.publish(ToolsListChanged())
    return result(text("Changed."))


@tool("test_trigger_prompt_change", "Adds a spare prompt, or takes it away again.")
async def change_prompts(ctx, params):
    if not PROMPTS.pop("test_spare_prompt", None):
        prompt("test_spare_prompt", "Comes and goes.", lambda: [text("Here for now.")])
    await CHANGES.publish(PromptsListChanged())
    return result(text("Changed."))


# Tools that ask the client by returning input_required (2026-07-28)


def unanswered(params, requests):
    return requests.keys() - (params.input_responses or {}).keys()


def answers(params, requests):
    return " ".join(params.input_responses[key].model_dump_json(exclude_none=True) for key in requests)


def asking_tool(name, **requests):
    @tool(name, "Asks for input, then repeats it.")
    async def ask(ctx, params):
        if unanswered(params, requests):
            return types.InputRequiredResult(input_requests=requests)
        return result(text(answers(params, requests)))


def stateful_tool(name, *rounds):
    @tool(name, "Asks for input, and counts the rounds in its request state.")
    async def ask(ctx, params):
        current = int(params.request_state or 0)
        if params.request_state and not unanswered(params, rounds[current]):
            current += 1
        if current < len(rounds):
            return types.InputRequiredResult(input_requests=rounds[current], request_state=str(current))
        return result(text(f"state-ok {answers(params, rounds[-1])}"))


WHO = question("Who is asking?", fields(name="string"))
CONFIRM = question("Go ahead?", fields(ok="boolean"))
COLOUR = question("Which colour?", fields(color="string"))
GREETING = sampling("Say hello.")
ROOTS = types.ListRootsRequest(params=types.RequestParams())

asking_tool("test_streaming_elicitation", user_name=WHO)
asking_tool("test_input_required_result_elicitation", user_name=WHO)
asking_tool("test_input_required_result_sampling", capital_question=sampling("Name France's capital."))
asking_tool("test_input_required_result_list_roots", client_roots=ROOTS)
stateful_tool("test_input_required_result_request_state", {"confirm": CONFIRM})
stateful_tool("test_input_required_result_tampered_state", {"confirm": CONFIRM})
stateful_tool("test_input_required_result_multi_round", {"step1": WHO}, {"step2": COLOUR})
stateful_tool(
    "test_input_required_result_multiple_inputs", {"user_name": WHO, "greeting": GREETING, "client_roots": ROOTS}
)


@tool("test_input_required_result_capabilities", "Asks only for what the client says it can give.")
async def ask_within_capabilities(ctx, params):
    possible = {"elicitation": WHO, "sampling": GREETING, "roots": ROOTS}
    requests = {kind: request for kind, request in possible.items() if kind in declared(ctx)}
    if unanswered(params, requests):
        return types.InputRequiredResult(input_requests=requests)
    return result(text(answers(params, requests)))


# Tools that send the client a request in mid-call (2025-11-25). A stateless server has no way to hear the reply,
# so the SDK refuses them.


def calling_back_tool(name, request_for, reply_type, schema=None):
    @tool(name, "Sends the client a request, then repeats the reply.", schema)
    async def call_back(ctx, params):
        request = request_for(**params.arguments or {})
        this_call = ServerMessageMetadata(related_request_id=ctx.request_id)
        reply = await ctx.session.send_request(request, reply_type, metadata=this_call)
        return result(text(reply.model_dump_json(exclude_none=True)))


def ask_for_account(message):
    return question(message, fields(username="string", email="string"))


def ask_with_defaults():
    properties = {
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": True},
    }
    return question("Check these details.", {"type": "object", "properties": properties})


def ask_with_choices():
    plain = {"type": "string", "enum": ["option1", "option2", "option3"]}
    titled = [{"const": f"value{number}", "title": f"Value {number}"} for number in (1, 2, 3)]
    properties = {
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    }
    return question("Choose.", {"type": "object", "properties": properties})


calling_back_tool("test_sampling", sampling, types.CreateMessageResult, fields(prompt="string"))
calling_back_tool("test_elicitation", ask_for_account, types.ElicitResult, fields(message="string"))
calling_back_tool("test_elicitation_sep1034_defaults", ask_with_defaults, types.ElicitResult)
calling_back_tool("test_elicitation_sep1330_enums", ask_with_choices, types.ElicitResult)


async def list_tools(ctx, params):
    return types.ListToolsResult(tools=[listed for listed, _ in TOOLS.values()])


async def call_tool(ctx, params):
    if params.name not in TOOLS:
        raise MCPError(types.INVALID_PARAMS, f"There is no tool {params.name}.")
    return await TOOLS[params.name][1](ctx, params)


# Prompts


def prompt(name, description, write, arguments=(), requests=None):
    required = [types.PromptArgument(name=argument, required=True) for argument in arguments]
    PROMPTS[name] = types.Prompt(name=name, description=description, arguments=required), write, requests or {}


prompt("test_simple_prompt", "Only text.", lambda: [text("Say something.")])
prompt("test_prompt_with_arguments", "Two arguments.", lambda a, b: [text(f"Compare {a} with {b}.")], ["arg1", "arg2"])
prompt("test_prompt_with_embedded_resource", "A resource.", lambda uri: [embedded(uri), text("Read.")], ["resourceUri"])
prompt("test_prompt_with_image", "An image.", lambda: [IMAGE, text("Describe it.")])
prompt(
    "test_input_required_result_prompt",
    "Asks for its subject first.",
    lambda: [text("Write about the subject.")],
    requests={"user_context": question("On what subject?", fields(context="string"))},
)


async def list_prompts(ctx, params):
    return types.ListPromptsResult(prompts=[listed for listed, _, _ in PROMPTS.values()])


async def get_prompt(ctx, params):
    if params.name not in PROMPTS:
        raise MCPError(types.INVALID_PARAMS, f"There is no prompt {params.name}.")
    listed, write, requests = PROMPTS[params.name]
    values = [(params.arguments or {}).get(argument.name) for argument in listed.arguments]
    if None in values:
        raise MCPError(types.INVALID_PARAMS, f"Give every argument of {params.name}.")
    if unanswered(params, requests):
        return types.InputRequiredResult(input_requests=requests)
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=part) for part in write(*values)])


async def complete(ctx, params):
    values = [word for word in ("parcel", "partner", "price") if word.startswith(params.argument.value)]
    return types.CompleteResult(completion=types.Completion(values=values, total=len(values), has_more=False))


# Resources

RESOURCES = [
    types.TextResourceContents(uri="test://static-text", mime_type="text/plain", text="Words that stay the same."),
    types.BlobResourceContents(uri="test://static-binary", mime_type="image/png", blob=IMAGE.data),
    types.TextResourceContents(uri="test://watched-resource", mime_type="text/plain", text="Nothing has changed."),
]
TEMPLATE = types.ResourceTemplate(uri_template="test://template/{id}/data", name="record", description="Holds its id.")


async def list_resources(ctx, params):
    return types.ListResourcesResult(
        resources=[
            types.Resource(uri=each.uri, name=each.uri.removeprefix("test://"), description=f"Some {each.mime_type}.")
            for each in RESOURCES
        ]
    )


async def list_resource_templates(ctx, params):
    return types.ListResourceTemplatesResult(resource_templates=[TEMPLATE])


async def read_resource(ctx, params):
    contents = [each for each in RESOURCES if each.uri == params.uri]
    if match := re.fullmatch(r"test://template/(?P<id>[^/]+)/data", params.uri):
        record = json.dumps(match.groupdict())
        contents = [types.TextResourceContents(uri=params.uri, mime_type="application/json", text=record)]
    if not contents:
        raise MCPError(types.INVALID_PARAMS, "There is no such resource.", {"uri": params.uri})
    return types.ReadResourceResult(contents=contents)


async def acknowledge(ctx, params):
    """Without a session there is nowhere to keep a log level or a subscription."""
    return types.EmptyResult()


def build_server():
    server = Server(
        NAME,
        version="1",
        get_tool_input_schema=lambda name: TOOLS[name][0].input_schema if name in TOOLS else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        on_completion=complete,
        on_list_resources=list_resources,
        on_list_resource_templates=list_resource_templates,
        on_read_resource=read_resource,
        on_subscribe_resource=acknowledge,
        on_unsubscribe_resource=acknowledge,
        on_set_logging_level=acknowledge,
        on_subscriptions_listen=ListenHandler(CHANGES),
    )
    server.middleware.append(RequestStateBoundary(RequestStateSecurity.ephemeral(), default_audience=NAME))
    return server


def main(port):
    warnings.simplefilter("ignore", MCPDeprecationWarning)  # the suite still checks logging
    app = build_server().streamable_http_app(stateless_http=True)
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)).run([listener])


if __name__ == "__main__":
    main(int(sys.argv[1]))
