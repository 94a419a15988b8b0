"""Which output node of a material or world counts. One from before Blender 2.8 has one for each engine."""

import contextlib
from collections.abc import Iterator
from typing import Any

import bpy

from . import context, engines, nodes

_EEVEE_ONLY = ("ShaderNodeEeveeSpecular", "ShaderNodeShaderToRGB")


def rendered(tree: Any) -> Any:
    """The output that the active scene's engine takes, or None."""
    return tree.get_output_node("EEVEE" if engines.name_of(bpy.context.scene) == "eevee" else "CYCLES")


def needs_eevee(output: Any) -> bool:
    special = {node for node in output.id_data.nodes if node.bl_idname in _EEVEE_ONLY}
    return bool(special) and not special.isdisjoint(nodes.upstream(output))


def for_cycles(tree: Any) -> Any:
    """The output with which Cycles comes nearest to a render, or None."""
    shown, own = rendered(tree), tree.get_output_node("CYCLES")
    return own if own and shown != own and (shown is None or needs_eevee(shown)) else shown


@contextlib.contextmanager
def lent_to_cycles(notes: list[str]) -> Iterator[None]:
    """Have Cycles draw what an EEVEE scene's materials and worlds show, and note those that it cannot."""
    unfit = []
    with contextlib.ExitStack() as stack:
        for block in (*bpy.data.materials, *bpy.data.worlds):
            output = block.users and not nodes.ignores_nodes(block) and for_cycles(block.node_tree)
            if not output:
                continue
            if needs_eevee(output):
                unfit.append(block.name)
            if output != block.node_tree.get_output_node("CYCLES"):
                for node in (node for node in block.node_tree.nodes if node.type == output.type):
                    stack.enter_context(context.temporarily(node, target="CYCLES" if node == output else "EEVEE"))
        if unfit:
            names = ", ".join(unfit[:3]) + (f" and {len(unfit) - 3} more" if unfit[3:] else "")
            notes.append(f"only engine eevee draws the Specular BSDF or Shader to RGB of {names}, which may be black")
        yield
