"""One report on what a file holds, what of it renders, and what may be wrong with it."""

import itertools
from collections import Counter
from typing import Annotated, Literal

import bpy

from .. import lists
from ..blender import diagnosis, engines, external_files, weights
from ..blender.external_files import shown
from ..blender.survey import Survey
from ..blender.visibility import Branch
from ..declare import Effect, command
from ..schema import Length, Range
from ..wire import Json

Section = Literal["findings", "collections", "files", "heaviest"]


@command(skill="base", effect=Effect.READ)
def scene_report(
    sections: Annotated[list[Section] | None, "Only these parts.", Length(min=1)] = None,
    limit: Annotated[int, "How many of the heaviest to list. Other lists grow with it.", Range(1, 250)] = 5,
) -> Json:
    """Explain a file: what really renders, missing files, the heaviest parts, and why it is dark, noisy or slow.

    Each finding's `fix` is values for set_properties. Findings are likely causes, and some may be the artist's choice.
    """
    survey = Survey()
    parts = {"findings": _findings, "collections": _collections, "files": _files, "heaviest": _heaviest}
    report = {"render": _settings(survey)}
    for section in sections or parts:
        report.update(parts[section](survey, limit))
    return report


def _settings(survey: Survey) -> str:
    scene, render = survey.scene, survey.scene.render
    width, height = (side * render.resolution_percentage // 100 for side in (render.resolution_x, render.resolution_y))
    words = [
        f"cycles on the {scene.cycles.device}" if survey.engine == "cycles" else survey.engine,
        f"{width}x{height}",
    ]
    if setting := engines.samples_setting(scene):
        words.append(f"{getattr(*setting)} samples")
    words += [scene.view_settings.view_transform, f"view layer {survey.layer.name}"]
    words += [f"{kind} {each.name}" for kind, each in (("camera", scene.camera), ("world", scene.world)) if each]
    return ", ".join(words)


def _findings(survey: Survey, limit: int) -> Json:
    found, listed = diagnosis.findings(survey), []
    # Each kind has its own limit, so that many of one cannot crowd out another.
    for kind, group in itertools.groupby(found, key=lambda finding: finding.kind):
        entries = [{kind: finding.text, **({"fix": finding.fix} if finding.fix else {})} for finding in group]
        listed += entries[: 2 * limit]
        listed += [{kind: f"and {len(entries) - 2 * limit} more"}] if entries[2 * limit :] else []
    return {"findings": listed}


def _collections(survey: Survey, limit: int) -> Json:
    """One line each, indented by depth."""
    lines = [_branch_line(branch, survey) for branch in survey.branches]
    alone = [item.name for item in survey.hidden if item.hide_render]
    return {
        "collections": lists.cut(lines, 4 * limit),
        **({"hidden_objects": lists.cut(alone, limit)} if alone else {}),
    }


def _branch_line(branch: Branch, survey: Survey) -> str:
    entry, members = branch.entry, list(branch.entry.collection.objects)
    kinds = Counter(item.type.lower() for item in members)
    words = [", ".join(f"{count} {kind}" for kind, count in kinds.most_common()) or "no objects"]
    flags = {
        "hidden from renders": entry.collection.hide_render,
        "excluded": entry.exclude,
        "holdout": entry.holdout,
        "indirect only": entry.indirect_only,
        "linked": entry.collection.library,
        "hidden in the viewport": entry.hide_viewport or entry.collection.hide_viewport,
    }
    words += [flag for flag, is_set in flags.items() if is_set]
    placed = sum(item in survey.placed for item in members)
    instanced = sum(item in survey.rendered for item in members) - placed
    if placed < len(members):
        words.append(f"{placed} of {len(members)} render" + (f", and {instanced} as instances" if instanced else ""))
    return f"{'  ' * branch.depth}{entry.name}: {'; '.join(words)}"


def _files(_: Survey, limit: int) -> Json:
    lines = [
        f"{shown(bpy.path.abspath(library.filepath))}: {len(blocks)} datablocks"
        for library, blocks in external_files.linked_blocks().items()
    ]
    return {**({"libraries": lists.cut(lines, limit)} if lines else {}), **external_files.warning(limit)}


def _heaviest(survey: Survey, limit: int) -> Json:
    objects = [
        f"{item.name}: {faces.render:,}" + (f" ({faces.viewport:,} in the viewport)" * (faces.render != faces.viewport))
        for item, faces in list(survey.faces.items())[:limit]
        if faces.render
    ]
    report: Json = {"render_faces": {"total": sum(each.render for each in survey.faces.values()), "most": objects}}
    if instances := survey.instances:
        most = [f"{item.name}: {count:,}" for item, count in instances.most_common(limit)]
        is_cut = instances.total() + len(survey.placed) >= weights.MOST_INSTANCES
        report["viewport_instances"] = {"at_least" if is_cut else "total": instances.total(), "most": most}
    if textures := survey.textures:
        sizes = [texture.megabytes(survey.texture_side) for texture in textures]
        most = [
            f"{t.image.name}: {t.width}x{t.height}, {mb:.3g} MB" for t, mb in zip(textures, sizes[:limit], strict=False)
        ]
        report["textures"] = {"count": len(textures), "total_mb": round(sum(sizes)), "most": most}
    return report
