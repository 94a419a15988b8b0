"""Every path in Blender's property tables is one that a job sends, or one that is listed with a reason."""

from pathlib import Path

import bpy
from harness import Case
from snail_bridge.blender import strip_layout
from snail_bridge.worker import path_properties


def declared():
    """Each path property that can be set and is not left out, under the type that declares it."""
    kinds = (getattr(bpy.types, name) for name in dir(bpy.types))
    operators = (bpy.types.Operator, bpy.types.OperatorProperties)
    tables = [kind.bl_rna for kind in kinds if hasattr(kind, "bl_rna") and not issubclass(kind, operators)]
    return {
        f"{table.identifier}.{name}"
        for table in tables
        for name in path_properties.declared_by(table)
        if not (table.base and name in table.base.properties)
    }


class PathProperties(Case):
    def fill_scene(self):
        """Give the file one of everything that reads a file."""
        path = str(self.project / "a.png")
        picture = bpy.data.images.new("Picture", 4, 4)
        picture.save_render(path)
        picture.source, picture.filepath = "FILE", path
        bpy.data.movieclips.load(path)
        bpy.data.sounds.load(path)
        bpy.data.volumes.new("Volume").filepath = path
        bpy.data.fonts.load(str(next(Path(bpy.utils.system_resource("DATAFILES"), "fonts").glob("*Mono*"))))
        bpy.ops.cachefile.open(filepath=path)
        bpy.data.cache_files[0].layers.new(path + ".abc")

        strips = strip_layout.members(bpy.context.scene.sequence_editor_create())
        strips.new_image("Image", path, 1, 1)
        strips.new_movie("Movie", path, 2, 1)

        cube = bpy.data.objects["Cube"]
        cube.modifiers.new("Multires", "MULTIRES")
        bpy.ops.object.multires_subdivide(modifier="Multires")
        bpy.ops.object.multires_external_save(filepath=path + ".btx")
        cube.modifiers.new("Cache", "MESH_CACHE").filepath = path

        for kind in ("ShaderNodeScript", "ShaderNodeTexIES"):
            node = bpy.data.materials["Material"].node_tree.nodes.new(kind)
            node.mode, node.filepath = "EXTERNAL", path
        camera = bpy.data.cameras[0]
        if hasattr(camera, "custom_mode"):
            camera.type, camera.custom_mode, camera.custom_filepath = "CUSTOM", "EXTERNAL", path + ".oso"

    def add_importers(self):
        tree = bpy.data.node_groups.new("Importers", "GeometryNodeTree")
        for kind in (name for name in dir(bpy.types) if name.startswith("GeometryNodeImport")):
            tree.nodes.new(kind).inputs[0].default_value = "//a"
        return tree

    def test_each_is_found_in_a_scene_or_listed_with_a_reason(self):
        self.fill_scene()
        self.add_importers()
        references = [each for block in bpy.data.user_map() for each in path_properties.of(block)]
        found = {f"{each.owner.bl_rna.identifier}.{each.attribute}" for each in references}
        self.assertEqual(declared() - found, set(), "have path_properties.of reach it, or add it to LEFT_OUT")
        self.assertIn("Image.filepath", found)

    def test_each_import_node_has_its_path_found(self):
        tree = self.add_importers()
        self.assertEqual({each.part for each in path_properties.of(tree)}, set(tree.nodes))
