import json
import os
import random
import unittest

import bpy
import numpy as np
from snail_bridge.blender import compat, texture_sets
from snail_bridge.errors import CommandError
from test_materials import Rendered, pixels_of

# For each maker: the start and end of the names, what lies between for each map that is used, and other files.
EXPORTS = {
    "Poly Haven": (
        "textures/rusty_metal_{}_2k.jpg",
        {"base_color": "diff", "normal_opengl": "nor_gl", "height": "disp"}
        | dict.fromkeys(("occlusion", "roughness", "metallic"), "arm"),
        ["nor_dx", "rough", "rough_ao", "ao", "spec", "metal"],
    ),
    "ambientCG": (
        "PaintedMetal004{}.png",
        {
            "base_color": "_1K-PNG_Color",
            "metallic": "_1K-PNG_Metalness",
            "roughness": "_1K-PNG_Roughness",
            "normal_opengl": "_1K-PNG_NormalGL",
            "occlusion": "_1K-PNG_AmbientOcclusion",
            "alpha": "_1K-PNG_Opacity",
            "emission": "_1K-PNG_Emission",
        },
        ["", "_PREVIEW", "_1K-PNG_NormalDX"],
    ),
    "Substance": (
        "Lamp_Base_{}.png",
        {"base_color": "Base_Color", "normal_directx": "Normal_DirectX", "occlusion": "Mixed_AO", "height": "Height"},
        ["Normal"],
    ),
    "Substance for Unity": (
        "Crate_{}.tga",
        dict.fromkeys(("base_color", "alpha"), "AlbedoTransparency")
        | dict.fromkeys(("metallic", "gloss"), "MetallicSmoothness"),
        [],
    ),
    "a set whose name ends like a map's": ("Lamp_Base_{}.png", {"base_color": "Color", "normal": "Normal"}, []),
    "Poliigon": (
        "MetalRust001_{}.jpg",
        {"base_color": "COL_VAR1_3K", "gloss": "GLOSS_3K", "normal": "NRM_3K", "height": "DISP16_3K"},
        ["COL_VAR2_3K", "REFL_3K", "NRM16_3K", "BUMP_3K", "Sphere"],
    ),
    "Poliigon's workflows": (
        "Gold_{}.png",
        {"base_color": "COL_2K_METALNESS", "metallic": "METALNESS_2K_METALNESS", "roughness": "ROUGHNESS_2K_METALNESS"},
        ["COL_2K_SPECULAR", "GLOSS_2K_SPECULAR", "REFL_2K_SPECULAR"],
    ),
    "Quixel": (
        "Rusty_Metal_4K_{}.jpg",
        {"base_color": "Albedo", "normal": "Normal_LOD0", "roughness": "Roughness", "metallic": "Metalness"},
        ["Normal_LOD3", "NormalBump", "Gloss", "Specular", "Cavity", "Translucency"],
    ),
    "Quixel for Unreal": (
        "T_vd4pbg0_2K_{}.png",
        {"base_color": "D", "normal": "N"} | dict.fromkeys(("occlusion", "roughness", "height"), "ORDp"),
        [],
    ),
    "no set's name": ("wood/{}_1024.jpg", {"base_color": "albedo", "roughness": "roughness_map"}, []),
}


class Names(unittest.TestCase):
    def test_each_makers_names_in_any_case_and_order(self):
        shuffle = random.Random(1).shuffle
        for maker, (pattern, used, others) in EXPORTS.items():
            for cased in (str, str.upper, str.lower):
                with self.subTest(maker, cased=cased):
                    files = [cased(pattern.format(part)) for part in {*used.values(), *others}]
                    shuffle(files)
                    chosen = texture_sets.choose([*files, "licence.txt"])
                    found = {meaning: each.picture.path for meaning, each in chosen.maps.items()}
                    self.assertEqual(found, {meaning: cased(pattern.format(part)) for meaning, part in used.items()})
                    self.assertEqual(len(chosen.unused), len(others))

    def test_a_picture_with_only_the_sets_name_is_its_colour_if_no_other_is(self):
        files = ["old_bricks.jpg", "old_bricks_ao.jpg", "old_bricks_normal.jpg"]
        self.assertEqual(texture_sets.choose(files).maps["base_color"].picture.path, "old_bricks.jpg")
        self.assertEqual([each.path for each in texture_sets.choose([*files, "old_bricks_col.jpg"]).unused], files[:1])

    def test_any_names_are_all_accounted_for_or_refused(self):
        draw = random.Random(2)
        words = [
            "oak",
            "Base",
            "color",
            "ARM",
            "nor",
            "gl",
            "2k",
            "4K",
            "1001",
            "1002",
            "1024",
            "16",
            "",
            "T",
            "é",
            "(",
        ]
        for _ in range(500):
            files = {
                draw.choice("_.- ").join(draw.choices(words, k=draw.randint(1, 4))) + ".png"
                for _ in range(draw.randint(1, 6))
            }
            try:
                chosen = texture_sets.choose(files)
            except CommandError:
                continue
            pictures = {*(each.picture for each in chosen.maps.values()), *chosen.unused}
            self.assertEqual(sorted(file for picture in pictures for file in picture.files), sorted(files))


def hills():
    """An OpenGL normal map, and its heights."""
    y, x = np.mgrid[0:32, 0:32] * np.pi / 8
    normals = np.dstack([-np.cos(x) * np.sin(y) / 2, -np.sin(x) * np.cos(y) / 2, np.ones_like(x)])
    return normals / np.linalg.norm(normals, axis=2, keepdims=True) / 2 + 0.5, np.sin(x) * np.sin(y) / 2 + 0.5


class FromAFolder(Rendered):
    def write(self, name, colours):
        """A PNG that stores these numbers: one colour, or 32 rows of them."""
        pixels = np.ones((32, 32, 4), np.float32)
        pixels[..., : np.shape(colours)[-1]] = colours
        image = bpy.data.images.new("written", 32, 32, alpha=True)
        image.pixels.foreach_set(pixels.ravel())
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        image.filepath_raw, image.file_format = str(self.project / name), "PNG"
        image.save()
        bpy.data.images.remove(image)

    def exported(self):
        """The glTF file's material, and a function that reads one of its textures."""
        path = self.project / "cube.gltf"
        with compat.libraries_for_importers():
            bpy.ops.export_scene.gltf(filepath=str(path), export_format="GLTF_SEPARATE")
        file = json.loads(path.read_text())

        def texture(entry):
            return pixels_of(self.project / file["images"][file["textures"][entry["index"]]["source"]]["uri"])

        return file["materials"][0], texture

    def test_packed_maps_render_and_export(self):
        normals, heights = hills()
        self.write("oak/oak_diff_1k.png", [0, 0, 0])
        self.write("oak/oak_diff_2k.png", [0.2, 0.4, 0.6])
        self.write("oak/oak_arm_2k.png", [0.8, 0.4, 0.2])
        self.write("oak/oak_nor_gl_2k.png", normals)
        self.write("oak/oak_disp_2k.png", np.dstack([heights] * 3))
        self.write("oak/oak_emission_2k.png", [0.5, 0, 0])
        self.write("oak/oak_alpha_1k.png", [1, 1, 1])
        made = self.call("create_pbr_material", folder="oak", objects=["Cube"], tiling=2)
        self.assertEqual((made["name"], made["unused"]), ("oak", ["oak_diff_1k.png"]))
        self.assertIn("1k, 2k", made["notes"][0])
        self.assertClose(self.render()[16, 16], [0.214, 0, 0], 0.01)
        spaces = {image.name: image.colorspace_settings.is_data for image in bpy.data.images if image.filepath}
        self.assertEqual(
            [name for name, is_data in spaces.items() if not is_data], ["oak_diff_2k.png", "oak_emission_2k.png"]
        )
        material, texture = self.exported()
        surface = material["pbrMetallicRoughness"]
        self.assertClose(texture(surface["baseColorTexture"])[0, 0, :3], [0.2, 0.4, 0.6], 0.01)
        self.assertClose(texture(surface["metallicRoughnessTexture"])[0, 0, 1:3], [0.4, 0.2], 0.01)
        self.assertAlmostEqual(texture(material["occlusionTexture"])[0, 0, 0], 0.8, delta=0.01)
        self.assertLess(abs(texture(material["normalTexture"])[..., :3] - normals).max(), 0.01)
        for path in ("oak.fbx", "oak.obj"):
            lost = self.call("export_file", path=path, bake_size=0)["lost"]
            self.assertIn("the format has no place for what feeds Occlusion in: oak", lost)
        self.assertEqual(material["emissiveTexture"]["extensions"]["KHR_texture_transform"]["scale"], [2, 2])
        small = self.call("create_pbr_material", folder="oak", resolution="1K", name="Small")
        self.assertEqual(small["maps"]["base_color"], "oak_diff_1k.png")
        self.refused("NotFound", "create_pbr_material", folder="oak", resolution="8k")

    def test_gloss_and_directx_are_converted_for_exports_too(self):
        normals, _ = hills()
        self.write("maps/Crate_MetallicSmoothness.png", [1, 1, 1, 0.2])
        self.write("maps/Crate_Normal.png", normals * [1, -1, 1] + [0, 1, 0])
        self.write("maps/Lid_Normal.png", normals)
        self.write("maps/Lid_Gloss.png", [0.2] * 3)
        self.assertIn("Crate, Lid", str(self.refused("BadRequest", "create_pbr_material", folder="maps")))
        for name in ("crate", "lid"):
            self.call("create_pbr_material", folder="maps", texture_set=name, objects=["Cube"])
            material, texture = self.exported()
            roughness = texture(material["pbrMetallicRoughness"]["metallicRoughnessTexture"])[0, 0, 1]
            self.assertAlmostEqual(roughness, 0.8, delta=0.01)
            self.assertLess(abs(texture(material["normalTexture"])[..., :3] - normals).max(), 0.01)
        self.assertEqual(len(os.listdir(self.project / "maps")), 4)

    def test_udims_and_a_mesh_without_uvs(self):
        mesh = bpy.data.meshes["Cube"]
        mesh.uv_layers.remove(mesh.uv_layers[0])
        left_and_right = np.where(np.arange(32)[:, None] < 16, [1, 0, 0], [0, 1, 0])
        self.write("hero/Hero_Emissive.1001.png", left_and_right)
        self.write("hero/Hero_Emissive.1002.png", [0, 0, 1])
        for tile in (1001, 1002):
            self.write(f"hero/Hero_Glossiness.{tile}.png", [tile - 1001] * 3)
        alone = self.call("load_image_texture", material="Material", path="hero/Hero_Emissive.1002.png")
        self.assertIn("no UVs on Cube", alone["notes"][0])
        made = self.call("create_pbr_material", folder="hero", objects=["Cube"])
        self.assertIn("box projection", made["notes"][-1])
        self.assertClose(self.render()[16, [8, 24]].ravel(), [1, 0, 0, 0, 1, 0], 0.01)
        for corner in mesh.uv_layers[0].data:
            corner.uv.x += 1
        self.assertClose(self.render()[16, 16], [0, 0, 1], 0.01)
        # The second tile of the converted map, which is all gloss.
        self.call(
            "link_nodes",
            material="Hero",
            from_node="Roughness",
            from_socket="Color",
            to_node="Material Output",
            to_socket="Surface",
        )
        self.assertClose(self.render()[16, 16], [0, 0, 0], 0.01)

    def test_refusals(self):
        self.write("maps/photo.png", [1, 1, 1])
        self.assertIn("photo.png", str(self.refused("NotFound", "create_pbr_material", folder="maps")))
        self.refused("BadRequest", "create_pbr_material", folder="maps/photo.png")
        self.write("maps/oak_color.png", [1, 1, 1])
        self.refused("WrongType", "create_pbr_material", folder="maps", objects=["Cube", "Camera"])
        self.refused("NotFound", "create_pbr_material", folder="maps", texture_set="elm")
        (self.project / "maps/oak_normal.png").write_text("not a picture")
        self.refused("BadRequest", "create_pbr_material", folder="maps", objects=["Cube"])

    def test_a_normal_map_and_a_bump_map_keep_each_other(self):
        for number, channel in enumerate(("normal", "bump", "normal", "bump")):
            self.write(f"{channel}{number}.png", [0.5, 0.5, 1])
            self.call("load_image_texture", material="Material", path=f"{channel}{number}.png", channel=channel)
        present = bpy.data.materials["Material"].node_tree.nodes
        bump = present["Principled BSDF"].inputs["Normal"].links[0].from_node
        normal = bump.inputs["Normal"].links[0].from_node
        feeders = [each.links[0].from_node.image.name for each in (bump.inputs["Height"], normal.inputs["Color"])]
        self.assertEqual(feeders, ["bump3.png", "normal2.png"])
        self.assertEqual(len(present), 8)
