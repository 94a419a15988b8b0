"""Why a card cannot be used, on made-up systems."""

import contextlib
import os
import sys
from types import SimpleNamespace
from unittest import mock

import bpy
from harness import Case
from snail_bridge.blender import cards, devices, opengl
from snail_bridge.blender.caller import Caller
from snail_bridge.blender.dispatch import dispatch
from snail_bridge.errors import CommandError

OFFICIAL = cards.Build(["OPTIX", "CUDA", "HIP"], ["kernel_sm_86.cubin.zst", "kernel_gfx1100.fatbin.zst"])
CARD = {"name": "H100", "type": "CUDA", "id": "card"}
NVIDIA, AMD = "0x10de", "0x1002"


class Cards(Case):
    def setUp(self):
        super().setUp()
        self.root, self.libraries = self.project / "system", set()
        self.system = cards.System(self.root)
        for patch in (
            mock.patch.object(cards, "_loads", self.libraries.__contains__),
            mock.patch.dict(os.environ, {"PATH": str(self.root / "bin")}, clear=True),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def write(self, name, text=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def plug_in(self, slot, vendor, module="", kind="0x030200"):
        device = self.write(f"sys/bus/pci/devices/{slot}/vendor", vendor + "\n").parent
        (device / "class").write_text(kind + "\n")
        (device / "driver").unlink(missing_ok=True)
        if module:
            (device / "driver").symlink_to(f"../../drivers/{module}")

    def have_nvidia_smi(self, says, status):
        self.write("bin/nvidia-smi", f"#!/bin/sh\necho '{says}'\nexit {status}\n").chmod(0o755)

    def expect(self, cause, backend=None, build=OFFICIAL):
        self.assertIn(cause, self.system.for_cycles(backend, build).cause)

    def test_a_system_without_a_card_has_nothing_to_explain(self):
        self.plug_in("network", "0x8086", "e1000", kind="0x020000")
        self.plug_in("console", "0x1a03", "ast")
        self.assertEqual((self.system.for_cycles(None, OFFICIAL), self.system.for_opengl()), (None, None))

    def test_each_cause_is_named_until_it_is_mended(self):
        self.plug_in("built in", "0x8086", "i915")
        self.plug_in("card", NVIDIA)
        self.expect("an NVIDIA card, but this Blender was built without OPTIX and CUDA", build=cards.Build([], []))
        self.expect("HIP is not for such a card", "HIP")
        self.expect("no kernel driver is loaded")
        self.plug_in("card", NVIDIA, "nouveau")
        self.expect("its kernel driver is nouveau")
        self.plug_in("card", NVIDIA, "nvidia")
        self.expect("there is no /dev/nvidia")
        self.write(".dockerenv")
        self.expect("this container was not given it")
        # Not even root can open a folder for writing.
        (self.root / "dev/nvidia0").mkdir(parents=True)
        self.expect("may not open /dev/nvidia0")
        self.write("dev/nvidia1")
        for hidden in ("", "-1", "7"):
            os.environ["CUDA_VISIBLE_DEVICES"] = hidden
            self.expect(f'CUDA_VISIBLE_DEVICES is "{hidden}"')
        os.environ["CUDA_VISIBLE_DEVICES"] = "0,1"
        self.expect("libcuda.so.1 is missing")
        self.libraries.add("libcuda.so.1")
        self.expect("no kernels", build=cards.Build(["CUDA"], ["kernel_gfx1100.fatbin.zst"]))
        self.have_nvidia_smi("Failed to initialize NVML: Driver/library version mismatch", 18)
        self.expect("version mismatch")
        self.have_nvidia_smi("Tesla K80, 470.57", 0)
        self.expect("libnvoptix.so.1 is missing", "OPTIX")
        self.expect("does not support the card or its driver (Tesla K80, 470.57)")

    def test_an_amd_card(self):
        self.plug_in("card", AMD, "amdgpu")
        self.expect("an AMD card, but there is no /dev/kfd")
        self.write("dev/kfd")
        self.expect("libamdhip64.so is missing")

    def test_why_opengl_is_software(self):
        self.write("proc/driver/nvidia/version")
        self.write("dev/nvidia0")
        self.write(".dockerenv")
        trouble = self.system.for_opengl()
        self.assertIn("libEGL_nvidia.so.0 is missing", trouble.cause)
        self.assertIn("NVIDIA_DRIVER_CAPABILITIES", trouble.remedy)
        os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"
        self.assertIn("LIBGL_ALWAYS_SOFTWARE", self.system.for_opengl().cause)
        self.assertFalse(opengl.is_software("NVIDIA H100 80GB HBM3/PCIe/SSE2"))
        self.assertFalse(opengl.is_software("AMD Radeon RX 7900 XTX (radeonsi, navi31, LLVM 15.0.7, DRM 3.54)"))

    def test_a_refusal_gives_the_cause(self):
        self.plug_in("card", NVIDIA, "nouveau")
        bpy.context.scene.render.engine, bpy.context.scene.cycles.device = "CYCLES", "GPU"
        bpy.context.scene.cycles.use_denoising = False
        with mock.patch.object(cards, "System", lambda: self.system), mock.patch.object(devices, "gpus", lambda *_: []):
            refusal = self.refused("Unavailable", "render_image", path="out.png")
            self.assertIn("it has an NVIDIA card, but", str(refusal))
            self.assertIn("it has an NVIDIA card, but", self.call("blender_info")["unusable"]["cause"])

    def test_a_card_in_a_sandbox_with_a_blender_that_has_no_kernels(self):
        self.write("dev/nvidia0")
        self.libraries.add("libcuda.so.1")
        cycles = mock.Mock(__path__=[str(self.root)])
        with (
            mock.patch.object(cards, "System", lambda: self.system),
            mock.patch.object(devices, "_built_in", lambda: ["CUDA"]),
            mock.patch.object(devices, "gpus", lambda *_: []),
            mock.patch.dict(sys.modules, cycles=cycles),
        ):
            trouble = self.call("blender_info")["unusable"]
        self.assertEqual(trouble["cause"], "it has an NVIDIA card, but this Blender has no kernels for it")
        self.assertIn("blender.org", trouble["remedy"])

    def drivers_loaded_by(self, backend, command, **params):
        """On a machine with one CUDA card. Cycles loads a backend's driver when it is asked for its devices."""
        blender, loaded = mock.MagicMock(), set()
        preferences = blender.context.preferences.addons["cycles"].preferences
        preferences.compute_device_type = "NONE"
        preferences.get_devices_for_type = lambda asked: loaded.add(asked) or [SimpleNamespace(**CARD)]
        with (
            mock.patch.object(devices, "bpy", blender),
            mock.patch.object(devices, "_built_in", lambda: ["CUDA", "HIP", "ONEAPI"]),
            contextlib.suppress(CommandError),
        ):
            dispatch(command, params, Caller(self.data, self.project, "tester", backend=backend))
        return loaded

    def test_only_the_hosts_backend_is_loaded(self):
        for backend in ("CUDA", "HIP"):
            self.assertEqual(self.drivers_loaded_by(backend, "blender_info"), {backend})
            self.assertEqual(self.drivers_loaded_by(backend, "set_cycles", device="gpu"), {backend})
        self.assertEqual(self.drivers_loaded_by("CPU", "blender_info"), set())
        self.assertEqual(self.drivers_loaded_by("AUTO", "set_cycles", device="gpu"), {"CUDA"})
