import bpy
from test_pictures import PictureCase

# A lamp that shines only within 30 degrees of its axis.
NARROW_IES = "IESNA:LM-63-2002\nTILT=NONE\n1 -1 1 5 1 1 2 0 0 0\n1 1 10\n0 20 30 90 180\n0\n500 500 0 0 0\n"


class LightingCase(PictureCase):
    def setUp(self):
        super().setUp()
        bpy.context.scene.view_settings.view_transform = "Standard"

    def seen(self, **params):
        self.figures = self.call("render_preview", **{"size": 48, "samples": 8, **params})["picture"]
        return self.shown()[..., :3]

    def dark_floor(self):
        """A floor seen from above, with no light on it."""
        self.call("delete_objects", names=["Cube", "Light"])
        self.call("add_primitive", kind="plane", name="Floor", size=40)
        self.call("set_camera", location=[0, 0, 10], look_at=[0, 0, 0], lens=36)
        bpy.context.scene.world = None


class Lights(LightingCase):
    def test_a_temperature_looks_the_same_in_a_wider_working_space(self):
        self.dark_floor()
        self.call("add_light", name="Bulb", energy=300, kelvin=2500)
        warm = self.seen()[12, 24]
        self.assertGreater(warm[0], warm[2] + 0.2)
        if hasattr(bpy.data, "colorspace"):
            bpy.ops.wm.set_working_color_space(working_space="ACEScg", convert_colors=True)
        self.call("set_light", name="Bulb", kelvin=2500)
        # The brightest channel is 1 in either space, so only the hue is the same.
        wide = self.seen()[12, 24]
        self.assertClose(wide / wide[0], warm / warm[0], 0.03)

    def test_each_type_lights_a_floor_by_default(self):
        self.dark_floor()
        for kind in ("point", "sun", "spot", "area"):
            with self.subTest(kind):
                made = self.call("add_light", type=kind)
                self.assertEqual(bpy.data.objects[made["name"]].data.type, kind.upper())
                self.assertTrue(0.6 < self.seen()[13, 24].mean() < 0.99, self.seen()[13, 24])
                self.call("delete_objects", names=[made["name"]])

    def test_colour_beam_and_shadow(self):
        self.dark_floor()
        self.call("add_light", type="spot", name="Spot", look_at=[3, 0, 0], spot_size=20, kelvin=2500)
        red, green, blue = self.seen()[13, 38]
        self.assertTrue(red > green > blue)
        self.assertLess(self.seen()[13, 10].max(), 0.05)
        self.assertClose(self.call("set_light", name="Spot", kelvin=6500)["color"], [1, 1, 1], 0.07)
        self.call("add_primitive", kind="cube", size=1, location=[0.9, 0, 3.5])
        self.assertLess(self.seen()[13, 38].max(), 0.2)
        self.call("set_light", name="Spot", shadow=False, color=[0, 0, 1])
        self.assertGreater(self.seen()[13, 38, 2], 0.4)

    def test_settings_of_another_type_are_refused(self):
        self.assertIn("radius", str(self.refused("BadRequest", "set_light", name="Light", energy=5, size=2)))
        self.refused("BadRequest", "add_light", type="sun", spot_size=10)
        self.refused("BadRequest", "add_light", type="spot", spot_size=400)
        self.refused("BadRequest", "add_light", color=[1, 0, 0], kelvin=3000)
        self.refused("WrongType", "set_light", name="Cube", energy=5)
        self.assertEqual(self.call("add_light", type="area", size=2, size_y=1, spread=90)["shape"], "RECTANGLE")

    def test_an_ies_profile_shapes_the_beam(self):
        self.dark_floor()
        (self.project / "narrow.ies").write_text(NARROW_IES)
        self.call("add_light", name="Bulb", ies="narrow.ies", energy=100)
        self.assertTrue(self.seen()[13, 24].mean() > 0.3 and self.seen()[13, 1].mean() < 0.03)
        self.call("set_light", name="Bulb", ies="")
        self.assertGreater(self.seen()[13, 1].mean(), 0.1)
        (self.project / "other.ies").write_text("something else")
        self.refused("BadRequest", "set_light", name="Bulb", ies="other.ies", energy=1)

    def test_a_rig_exposes_any_size_alike(self):
        self.call("delete_objects", names=["Cube", "Light"])
        self.call("render_settings", transparent=True)
        means = []
        for size in (0.05, 50):
            self.call("add_primitive", kind="uv_sphere", name="Ball", size=size)
            self.call("set_camera", location=[0, -4 * size, 0], look_at=[0, 0, 0], clip_start=0.01, clip_end=1000)
            rig = self.call("light_rig", names=["Ball"])
            ball = self.seen(size=96)
            means.append(self.figures["mean_luminance"])
            self.assertGreater(ball[27, 40].mean(), ball[27, 56].mean())
            self.assertLess(self.figures["clipped_highlights"], 0.05)
            self.call("delete_objects", names=["Ball"])
        self.assertAlmostEqual(*means, delta=0.02)
        self.assertTrue(0.55 < means[0] < 0.85, means)
        self.assertEqual([light["name"] for light in rig["lights"]], ["Rig Key", "Rig Fill", "Rig Rim"])

    def test_a_rig_replaces_only_its_own_lamps(self):
        self.call("light_rig", names=["Cube"])
        rig = self.call("light_rig", names=["Cube"], roles=["key", "fill"], key_energy=100, fill_ratio=0.5)
        self.assertEqual(([light["energy"] for light in rig["lights"]], rig["other_lights"]), ([100, 50], ["Light"]))
        self.assertNotIn("Rig Rim", bpy.data.objects)
        self.call("add_empty", name="Rig Rim")
        self.refused("Exists", "light_rig", names=["Cube"])

    def test_linking(self):
        if not hasattr(bpy.data.objects["Light"], "light_linking"):
            self.lacks("light_linking", name="Light", receivers={"include": ["Cube"]})
            return
        self.dark_floor()
        self.call("add_primitive", kind="cube", name="Box", location=[0, 0, 1])
        self.call("add_light", type="sun", name="Sun")
        linked = self.call("light_linking", name="Sun", receivers={"exclude": ["Box"], "include": ["Floor"]})
        self.assertEqual(linked["receivers"], {"exclude": ["Box"], "include": ["Floor"]})
        self.assertTrue(self.seen()[13, 24].mean() < 0.1 < self.seen()[13, 4].mean())
        self.refused(
            "NotFound", "light_linking", name="Sun", receivers={"include": ["Box"]}, blockers={"exclude": ["?"]}
        )
        self.call("light_linking", name="Sun", clear=True)
        self.assertGreater(self.seen()[13, 24].mean(), 0.5)
