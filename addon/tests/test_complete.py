"""Whether a written picture counts as whole."""

import os

import bpy
from harness import Case
from snail_bridge.blender import formats
from snail_bridge.blender.rendering import is_whole


class Completeness(Case):
    def test_a_cut_or_empty_picture_is_not_whole(self):
        render = bpy.context.scene.render
        render.engine, render.resolution_x, render.resolution_y = "CYCLES", 40, 300
        bpy.context.scene.cycles.samples, bpy.context.scene.cycles.use_denoising = 1, False
        bpy.ops.render.render()
        for name in ("PNG", "JPEG", "OPEN_EXR", "OPEN_EXR_MULTILAYER", "TIFF", "WEBP"):
            with self.subTest(name):
                formats.switch(render.image_settings, name)
                path = self.project / f"frame{render.file_extension}"
                bpy.data.images["Render Result"].save_render(str(path))
                self.assertTrue(is_whole(path))
                for size in (path.stat().st_size * 3 // 4, 40, 0):
                    os.truncate(path, size)
                    self.assertFalse(is_whole(path), size)
