"""What no other command covers: Blender's operators, and Python."""

import contextlib
import io
import json
import traceback
from typing import Annotated, Any, Literal

import bpy

from ..blender import api_index, context, policy, rna
from ..blender.caller import caller
from ..blender.dispatch import edited
from ..declare import Effect, command
from ..errors import Code, CommandError, nearest
from ..schema import Length, Range, Settings
from ..wire import Json

_OUTPUT_KEPT = 20_000
OperatorName = Annotated[str, 'Dotted, such as "mesh.subdivide".']


def _operator(name: str) -> Any:
    kind, _, verb = name.removeprefix("bpy.ops.").partition(".")
    if kind in dir(bpy.ops) and verb in dir(getattr(bpy.ops, kind)):
        return getattr(getattr(bpy.ops, kind), verb)
    known = [f"{kind}.{verb}" for kind in dir(bpy.ops) for verb in dir(getattr(bpy.ops, kind))]
    raise CommandError(Code.NOT_FOUND, f'there is no operator "{name}"', nearest(name, known))


def _arguments(struct: Any, given: Json) -> Json:
    known = {prop.identifier: prop for prop in struct.properties if prop.identifier != "rna_type"}
    arguments = {}
    for name, value in given.items():
        prop = known.get(name)
        if prop is None or prop.type == "COLLECTION":
            takes = [other for other in known if known[other].type != "COLLECTION"]
            message = f'{struct.name} has no parameter "{name}"; it takes {", ".join(takes) or "none"}'
            raise CommandError(Code.BAD_REQUEST, message, nearest(name, takes))
        # The parts of a macro, such as extrude and move, each take their own.
        nested = prop.type == "POINTER" and isinstance(value, dict)
        arguments[name] = _arguments(prop.fixed_type, value) if nested else rna.convert(prop, value)
    return arguments


@command(skill="scripting", effect=Effect.READ)
def search_blender(
    query: Annotated[str, 'A few of Blender\'s words, such as "motion blur shutter".', Length(1, 200)],
    kind: Annotated[Literal["property", "type", "node", "operator"] | None, "Only this kind."] = None,
    limit: Annotated[int, "How many to return.", Range(1, 50)] = 6,
) -> Json:
    """Look up what this Blender calls a setting, node or operator, and where it is.

    A hit's path is for get_properties, where [*] reads every item. Put a name in its place to set it.
    """
    reply: Json = {"hits": [_hit(entry) for entry in api_index.search(query, kind, limit)]}
    if unknown := api_index.unknown_words(query):
        guess = nearest(unknown[0], api_index.known_words())
        reply["note"] = f"Blender has nothing with the word {unknown[0]}; {guess or 'try another'}"
    return reply


def _hit(entry: api_index.Entry) -> Json:
    is_refused = entry.kind == "operator" and caller().python == "off" and not policy.is_safe(entry.name)
    about = f"{entry.label}: {entry.description}" if entry.description else entry.label
    hit = {entry.kind: entry.name, "about": about[:160], "takes": entry.takes, "path": entry.path}
    return {key: value for key, value in {**hit, "needs_python": is_refused}.items() if value}


@command(skill="scripting", effect=Effect.READ)
def describe_operator(name: OperatorName) -> Json:
    """Look up a Blender operator's parameters, with their ranges, choices and defaults."""
    struct = _operator(name).get_rna_type()
    return {"name": name, "label": struct.name, "description": struct.description, "parameters": rna.describe(struct)}


@command(skill="scripting", effect=Effect.DESTRUCTIVE, outside=True, unguarded=True)
def run_operator(
    name: OperatorName,
    parameters: Annotated[Settings | None, "As describe_operator lists them. Angles are degrees."] = None,
    mode: Annotated[str | None, "Put the active object in this mode meanwhile: EDIT, POSE, SCULPT..."] = None,
    area: Annotated[str | None, "The editor that it needs, such as VIEW_3D. Only with a window."] = None,
) -> Json:
    """Run any Blender operator on the current selection, when no tool does the job. Leases do not apply.

    Most mesh operators need mode EDIT. With Python off, those that could run code or write files are refused.
    """
    operator = _operator(name)
    arguments = _arguments(operator.get_rna_type(), parameters or {})
    before = set(bpy.data.objects.keys())
    with contextlib.ExitStack() as stack:
        if area:
            stack.enter_context(context.area(area.upper()))
        try:
            if mode:
                context.operate(bpy.ops.object.mode_set, mode=mode.upper())
                stack.callback(context.operate, bpy.ops.object.mode_set, mode="OBJECT")
            context.operate(operator, **arguments)
        except TypeError as error:  # Only Blender knows the choices that depend on the context.
            raise CommandError(Code.BAD_REQUEST, str(error)) from None
    after, active = set(bpy.data.objects.keys()), bpy.context.view_layer.objects.active
    return {"added": sorted(after - before), "removed": sorted(before - after), "active": active and active.name}


def _plain(value: Any) -> Any:
    if isinstance(value, bpy.types.bpy_struct):
        return getattr(value, "name", repr(value))
    try:
        return list(value)
    except TypeError:
        return repr(value)


@command(skill="scripting", effect=Effect.DESTRUCTIVE, outside=True, unguarded=True)
def python(code: Annotated[str, "bpy is imported. Set `result` to return a value.", Length(max=1 << 20)]) -> Json:
    """Run Python in Blender, as a last resort: it is off unless the user allowed it, and leases do not apply.

    Returns what it printed and its `result`. A script that fails half way keeps what it did; undo_redo takes it back.
    """
    script, printed = policy.parse(code), io.StringIO()
    names: Json = {"bpy": bpy, "result": None, "__name__": "__main__"}
    try:
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed), context.in_window():
            exec(compile(script, "<script>", "exec"), names)
        result = json.loads(json.dumps(names.get("result"), default=_plain), parse_constant=str)
    except (Exception, SystemExit) as error:
        edited()
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<script>"]
        message = f"{type(error).__name__}: {error}" + (f" (line {lines[-1]})" if lines else "")
        hint = "correct the script; what it did before that line stays until undo_redo"
        raise CommandError(Code.PYTHON_FAILED, message, hint, output=printed.getvalue()[-_OUTPUT_KEPT:]) from None
    reply = {"result": result, "output": printed.getvalue()[-_OUTPUT_KEPT:]}
    tools, _ = policy.advice(script)
    return {**reply, "advice": f"tools do some of this, with leases and checks: {', '.join(tools)}"} if tools else reply
