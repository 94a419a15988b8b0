"""Makes random edits to a shot that has been rendered, and has a real worker render each edited shot.

Every frame that the worker holds, reuses or draws from kept data is compared with plain Blender's. The edits are drawn
from Blender's own tables. All of it happens in one Blender, since starting one would take longer than the rest.
Arguments: the seed, the number of edits, and a folder, where report.jsonl gets a line for each. Some edits crash
Blender; it can then be started again, and goes on with the next.
"""

import hashlib
import json
import os
import random
import re
import shutil
import sys
from pathlib import Path

import bpy

sys.dont_write_bytecode = True
sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).resolve().parents[2] / "addon")]
import kit  # noqa: E402
from snail_bridge.jobs.folder import Folder, below, freeze, mirror_name  # noqa: E402
from snail_bridge.jobs.model import Source  # noqa: E402
from snail_bridge.worker.main import Worker  # noqa: E402

seed, count, root = sys.argv[-3:]
root, chance = Path(root), random.Random()
FRAMES = (1, 2, 3, 4, 5)
NOT_ENTERED = ("rna_type", "tool_settings", "ffmpeg", "depsgraph")
# These would make a render slow, need a GPU, or change which files are written, which is not what is tested here.
LEFT_ALONE = re.compile(
    r"""engine | .*device | resolution_(x|y|percentage) | file_format | media_type | save_output | time_limit
    | frame_(start|end|step) | use_(multiview|file_extension|freestyle|guiding|denoising|persistent_data|stamp)""",
    re.VERBOSE,
)


def build():
    """The cube moves, stands still for two frames, and moves again."""
    shot = kit.Shot(root, root)
    shot.start()
    scene, cube = shot.scene, shot.cube
    scene.render.resolution_x, scene.render.resolution_y, scene.cycles.samples = 24, 16, 1
    scene.frame_end, scene.render.threads_mode, scene.render.threads = FRAMES[-1], "FIXED", 1
    kit.key(cube, "location", {1: -1, 2: 0, 3: 0, 4: 0.5, 5: 1}, index=2)
    cube.modifiers.new("Bevel", "BEVEL")
    cube.shape_key_add()
    cube.shape_key_add().data[0].co.z = 3
    tree, source, result = kit.geometry_nodes(cube)
    insert(tree, "GeometryNodeTransform", source, result)
    tree, source, result = kit.compositor(scene)
    insert(tree, "CompositorNodeExposure", source, result)
    shot.save()
    return shot.file


def insert(tree, kind, source, target):
    node = tree.nodes.new(kind)
    tree.links.new(source, node.inputs[0])
    tree.links.new(node.outputs[0], target)


def holders():
    """Each struct that the picture may depend on, by the datablock that it belongs to."""
    data, scene = bpy.data, bpy.context.scene
    trees = [*data.node_groups, scene.world.node_tree, data.materials["Material"].node_tree]
    starts = [scene, *data.objects, *data.meshes, *data.cameras, *data.lights, *data.shape_keys, *data.actions, *trees]
    return [list(within(start)) for start in [*starts, data.materials["Material"], scene.world, scene.cycles]]


def within(holder, depth=6):
    yield holder
    for prop in holder.bl_rna.properties if depth else ():
        if prop.type not in ("POINTER", "COLLECTION") or prop.identifier in NOT_ENTERED:
            continue
        value = getattr(holder, prop.identifier)
        inner = list(value) if prop.type == "COLLECTION" else [value]
        # What leads back, or to a part of something else, would never end.
        if not prop.identifier.endswith(("_node", "_socket", "node", "group", "links", "relative_key", "key")):
            for each in inner[:8]:
                if each is not None and not isinstance(each, bpy.types.ID):
                    yield from within(each, depth - 1)


def random_value(prop, now):
    if prop.type == "BOOLEAN":
        return not now
    if prop.type == "ENUM":
        return chance.choice([item.identifier for item in prop.enum_items if item.identifier != now])
    if prop.type == "INT":
        return max(prop.hard_min, min(prop.hard_max, now + chance.choice((-1, 1))))
    return max(prop.hard_min, min(prop.hard_max, now * chance.uniform(0.3, 1.7) + chance.uniform(-0.5, 0.5)))


def random_property(animatable=False):
    holder = chance.choice(chance.choice(holders()))
    props = [prop for prop in holder.bl_rna.properties if prop.type in ("BOOLEAN", "ENUM", "INT", "FLOAT")]
    props = [prop for prop in props if not prop.is_readonly and not LEFT_ALONE.fullmatch(prop.identifier)]
    prop = chance.choice([prop for prop in props if prop.is_animatable or not animatable])
    return holder, prop, chance.randrange(prop.array_length) if getattr(prop, "is_array", False) else -1


def change(holder, prop, index):
    now = getattr(holder, prop.identifier)
    if index < 0:
        setattr(holder, prop.identifier, random_value(prop, now))
    else:
        now[index] = random_value(prop, now[index])
    return f"{holder!r}.{prop.identifier}[{index}]"


def set_a_property():
    return change(*random_property())


def key_a_property():
    holder, prop, index = random_property(animatable=True)
    for frame in sorted(chance.sample(FRAMES, 2)):
        changed = change(holder, prop, index)
        holder.keyframe_insert(prop.identifier, index=index, frame=frame)
    return changed


def drive_a_property():
    holder, prop, index = random_property(animatable=True)
    holder.driver_add(prop.identifier, index).driver.expression = "frame / 4"
    return f"{holder!r}.{prop.identifier}[{index}]"


def change_a_key():
    curve = bpy.data.actions[0].layers[0].strips[0].channelbags[0].fcurves[0]
    point = chance.choice(curve.keyframe_points)
    name = chance.choice(["co", "co", "handle_left", "handle_right", "interpolation"])
    bpy.context.scene.frame_set(chance.choice(FRAMES))
    bpy.context.scene.render.use_motion_blur = chance.random() < 0.3
    return change(point, point.bl_rna.properties[name], -1 if name == "interpolation" else chance.randrange(2))


def add_a_modifier():
    kinds = bpy.types.Modifier.bl_rna.properties["type"].enum_items.keys()
    kind = chance.choice([kind for kind in kinds if kind not in ("OCEAN", "FLUID")])
    return bpy.data.objects["Cube"].modifiers.new("Added", kind).type


def add_a_constraint():
    kind = chance.choice(bpy.types.Constraint.bl_rna.properties["type"].enum_items.keys())
    constraint = bpy.context.scene.camera.constraints.new(kind)
    constraint.target, constraint.influence = bpy.data.objects["Cube"], 0.1
    return kind


def add_a_node():
    """Its first output takes the place of some value."""
    tree = chance.choice([*bpy.data.node_groups, bpy.data.materials["Material"].node_tree])
    family = tree.bl_idname.removesuffix("Tree")
    target = chance.choice([socket for node in tree.nodes for socket in node.inputs if socket.type != "CUSTOM"])
    kind = chance.choice([name for name in dir(bpy.types) if name.startswith(family)])
    tree.links.new(tree.nodes.new(kind).outputs[0], target)
    return f"{kind} into {target!r}"


EDITS = [set_a_property] * 4 + [key_a_property] * 4 + [change_a_key] * 3
EDITS += [drive_a_property, add_a_modifier, add_a_constraint, add_a_node]


def edited(original):
    """Returns the path of an edited copy, and what was done. Not every edit that is drawn can be made."""
    while True:
        bpy.ops.wm.open_mainfile(filepath=str(original))
        edit = chance.choice(EDITS)
        try:
            done = f"{edit.__name__}: {edit()}"
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            continue
        bpy.ops.wm.save_as_mainfile(filepath=str(root / "edited.blend"), copy=True)
        return root / "edited.blend", done


def render_with_worker(file, number):
    """Returns the job's folder, and its frames' results. A frame that fails has none."""
    folder, snapshot = Folder(root / "data/jobs" / f"{number:08x}"), hashlib.sha256(file.read_bytes()).hexdigest()
    folder.create()
    source = Source(scene=mirror_name(str(file)), inspected=True)
    freeze(file, below(folder.inputs, source.scene))
    tasks = [{"kind": "frame", "key": f"{snapshot}{n}", "frame": n, "outputs": [{"name": f"{n}.png"}]} for n in FRAMES]
    header = {"job": folder.path.name, "path": str(file), "hosts": ["here"]}
    job = {"header": header, "snapshot": snapshot, "setup": "plain", "takes": [{"camera": "", "layer": ""}]}
    folder.save_source(source)
    folder.save("job", {**job, "tasks": tasks})
    folder.save("progress", {"publishes": False})
    folder.save("offer", {"tasks": list(range(len(tasks)))})
    errors = os.dup(2)
    Worker(folder, "worker", None).work(slot=0)
    os.dup2(errors, 2)  # The worker has sent them to its log.
    os.close(errors)
    events, _ = folder.events("worker", 0)
    return folder, [event["result"] for event in events if "result" in event]


def pixels(path):
    image = bpy.data.images.load(str(path))
    return tuple(image.size), image.pixels[:]


def stale_frames(file, folder, frames):
    bpy.ops.wm.open_mainfile(filepath=str(file))
    scene = bpy.context.scene
    scene.render.filepath = str(root / "plain" / "#")
    scene.frame_start, scene.frame_end = min(frames), max(frames)
    bpy.ops.render.render(animation=True)
    return [frame for frame in frames if pixels(root / f"plain/{frame}.png") != pixels(folder.out / f"{frame}.png")]


def try_edit(original, number):
    chance.seed(f"{seed} {number}")
    file, edit = edited(original)
    (root / "latest").write_text(edit)
    folder, results = render_with_worker(file, number)
    ways = {FRAMES[each["task"]]: each["copy"] or ("kept" if each["kept_data"] else "") for each in results}
    shortened = [frame for frame, way in ways.items() if way]
    stale = stale_frames(file, folder, shortened) if shortened else []
    shutil.rmtree(folder.path)
    return {"edit": edit, "ways": [way or "rendered" for way in ways.values()], "stale": stale}


def main():
    original, report = root / "scene.blend", root / "report.jsonl"
    if not original.exists():
        render_with_worker(build(), 0)
        report.touch()
    while len(report.read_text().splitlines()) < int(count):
        number = len(list(root.glob("data/begun-*"))) + 1
        (root / f"data/begun-{number}").touch()
        outcome = try_edit(original, number)
        with report.open("a") as lines:
            print(json.dumps(outcome), file=lines)


main()
