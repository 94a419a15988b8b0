import bpy
from harness import Case


class Modifiers(Case):
    def test_either_name_of_the_quick_boolean_solver_is_taken(self):
        self.call("add_primitive", kind="cube", name="Cutter", size=4, location=[2, 0, 0])
        for solver in ("FAST", "float"):
            self.call("add_modifier", name="Cube", type="BOOLEAN", settings={"object": "Cutter", "solver": solver})
            self.assertIn(bpy.data.objects["Cube"].modifiers[0].solver, ("FAST", "FLOAT"))
            self.assertClose(self.call("object_info", name="Cube")["dimensions"], [1, 2, 2])
            self.call("remove_modifier", name="Cube", modifier="Boolean")
