import bpy
import numpy as np
from test_lighting import LightingCase
from test_pictures import write_pixels


class World(LightingCase):
    def test_a_flat_colour_and_its_strength(self):
        bpy.context.scene.world = None
        self.call("set_world", color=[0.428, 0, 0])
        self.call("set_world", strength=0.5)
        self.assertClose(self.seen()[1, 1], [0.5, 0, 0], 0.03)

    def test_an_hdri_turns_and_gives_way_to_a_colour(self):
        sky = np.ones((8, 16, 4))
        sky[:, :8, 1:3], sky[:, 8:, 0:2] = 0, 0
        write_pixels(self.project / "sky.exr", sky, "OPEN_EXR", deep=True)
        self.call("set_camera", location=[0, 5, 0], look_at=[0, 9, 0])
        self.call("set_world", hdri="sky.exr")
        before = self.seen()[13, 24]
        self.call("set_world", rotation=180)
        self.assertClose(sorted([before[0], self.seen()[13, 24, 0]]), [0, 1], 0.03)
        self.assertIsNone(self.call("set_world", color=[0, 1, 0])["hdri"])
        self.assertClose(self.seen()[13, 24], [0, 1, 0], 0.03)
        self.refused("BadRequest", "set_world", rotation=90, strength=3)
        self.refused("BadRequest", "set_world", hdri="sky.exr", color=[1, 1, 1])

    def test_fog_veils_by_distance_and_leaves_the_light(self):
        self.dark_floor()
        self.call("add_light", type="sun", color=[0, 0, 1], energy=np.pi / 0.8)
        self.call("set_world", color=[0, 0, 0], fog_distance=10, fog_color=[1, 0, 0], mist_start=2, mist_depth=30)
        # Half of the light is lost and half of the fog's is gained, which sRGB shows as 0.735.
        self.assertClose(self.seen(samples=64)[12:15, 22:26].mean((0, 1)), [0.735, 0, 0.735], 0.06)
        self.assertEqual(bpy.context.scene.world.mist_settings.depth, 30)
        self.call("set_world", fog_distance=0)
        self.assertClose(self.seen()[13, 24], [0, 0, 1], 0.04)
        self.refused("BadRequest", "set_world", fog_color=[1, 1, 1])

    def test_a_sky_exposes_well_all_day_and_its_lamp_follows(self):
        self.call("delete_objects", names=["Cube", "Light"])
        self.call("add_primitive", kind="plane", size=1000)
        self.call("create_material", name="Grey", base_color=[0.3] * 3, roughness=1, assign_to="Plane")
        self.call("set_camera", location=[0, 0, 2], look_at=[0, 9, 2], lens=24)
        # Mapping the sky's brightness would take most of each render.
        bpy.context.scene.world.cycles.sampling_method = "NONE"
        for elevation in (60, 4, -3):
            self.call("set_sky", sun_elevation=elevation, sun_rotation=90)
            picture = self.seen(samples=2)
            for half in (picture[:10], picture[-10:]):
                self.assertTrue(0.15 < half.mean() < 0.8, (elevation, half.mean()))
        state = self.call("set_sky", sun_elevation=4, brightness=2, haze=2)
        lamp = bpy.data.objects[state["sun"]]
        self.assertClose(lamp.rotation_euler.to_matrix().col[2], [0.998, 0, 0.07], 0.001)
        self.assertGreater(lamp.data.color.r, 5 * lamp.data.color.b)
        self.assertEqual(self.call("set_sky", sun_rotation=0), {**state, "sun_rotation": 0})
        energy = lamp.data.energy
        self.call("set_world", strength=self.call("set_world")["strength"] / 2)
        self.assertAlmostEqual(lamp.data.energy, energy / 2, 3)
        flat = self.call("set_world", color=[1, 1, 1])
        self.assertEqual((flat["removed"], flat["strength"]), (state["sun"], 1))
        self.assertNotIn(state["sun"], bpy.data.objects)

    def test_colour_management(self):
        self.call("set_world", color=[0.107] * 3)
        state = self.call("set_color_management", view_transform="standard", exposure=1)
        self.assertClose(self.seen()[1, 1], [0.5] * 3, 0.02)
        transform = "AgX" if "AgX" in state["choices"]["view_transform"] else "Filmic"
        state = self.call("set_color_management", view_transform=transform, look="high contrast")
        self.assertTrue(bpy.context.scene.view_settings.look.endswith("High Contrast"))
        self.refused("BadRequest", "set_color_management", view_transform="Standard", look="Moody")
        if "use_white_balance" not in state:
            self.lacks("set_color_management", exposure=3, white_balance=3000)
            return
        self.call("set_color_management", white_balance=3000)
        red, _, blue = self.seen()[1, 1]
        self.assertGreater(blue, red + 0.1)
