"""What a render of the active view layer holds. The scene's report and its findings are both made from one Survey."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

import bpy

from ..worker import blocks
from . import engines, framing, visibility, weights
from .visibility import Branch, Cause


class Survey:
    def __init__(self) -> None:
        self.scene, self.layer = bpy.context.scene, bpy.context.view_layer
        self.engine = engines.name_of(self.scene)
        self.branches = visibility.branches(self.layer)
        # The objects that render in their own place, and those together with the ones in instanced collections.
        self.placed = framing.rendered(self.layer)
        self.rendered = self.placed | visibility.instanced(self.placed)

    @cached_property
    def hidden(self) -> dict[Any, Cause]:
        """The scene's objects that do not render."""
        homes: dict[Any, list[Branch]] = defaultdict(list)
        for branch in self.branches:
            for item in set(branch.entry.collection.objects) - self.rendered:
                homes[item].append(branch)
        causes = ((item, visibility.why_hidden(item, homes[item])) for item in sorted(homes, key=lambda o: o.name))
        return {item: cause for item, cause in causes if cause}

    @cached_property
    def lamps(self) -> list[Any]:
        return sorted((item for item in self.rendered if item.type == "LIGHT"), key=lambda item: item.name)

    @cached_property
    def faces(self) -> dict[Any, weights.Faces]:
        """The heaviest first."""
        needed = any(map(weights.needs_evaluation, self.rendered))
        depsgraph = bpy.context.evaluated_depsgraph_get() if needed else None
        counted = [(item, weights.faces(item, depsgraph)) for item in self.rendered]
        return dict(sorted(counted, key=lambda entry: (-entry[1].render, entry[0].name)))

    @cached_property
    def instances(self) -> Counter[Any]:
        if not any(map(weights.may_instance, self.placed)):
            return Counter()
        counted = weights.instances(bpy.context.evaluated_depsgraph_get())
        return Counter({item: count for item, count in counted.items() if item in self.placed})

    @cached_property
    def blocks(self) -> set[Any]:
        """The datablocks that the rendered objects and the world lead to."""
        return blocks.behind([*self.rendered, *filter(None, [self.scene.world, self.layer.material_override])])

    @cached_property
    def texture_side(self) -> int:
        """The size that Simplify shrinks pictures to."""
        is_limited = self.engine == "cycles" and self.scene.render.use_simplify
        limit = self.scene.cycles.texture_limit_render if is_limited else "OFF"
        return 1 << 20 if limit == "OFF" else int(limit)

    @cached_property
    def textures(self) -> list[weights.Texture]:
        """The largest first."""
        images = (block for block in self.blocks if isinstance(block, bpy.types.Image) and block.source != "VIEWER")
        sized = (texture for texture in map(weights.texture, images) if texture.width)
        return sorted(sized, key=lambda each: (-each.megabytes(self.texture_side), each.image.name))
