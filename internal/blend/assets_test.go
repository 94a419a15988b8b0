//go:build unix

package blend

import (
	"bytes"
	"image/color"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"snail/bridge"
	"snail/integration/rig"
)

// library saves marked data, and a file that links one of those. A preview's upper row is red.
const library = `
import bpy, sys
folder, data = sys.argv[-1], bpy.data
bpy.ops.wm.read_homefile(use_empty=True)
chair = data.objects.new("Stuhl für zwei", None)
moss, pose = data.node_groups.new("Moss", "ShaderNodeTree"), data.actions.new("Pose")
for block in chair, moss, pose, data.collections.new("Set"), data.materials.new("Oak"), data.worlds.new("Dusk"):
    block.asset_mark()
data.materials.new("Unmarked").use_fake_user = True
about, preview = chair.asset_data, chair.preview_ensure()
about.description, about.author, about.catalog_id = "Wide.", "In house", "0f2a1e2c-77aa-4bcd-8e00-0123456789ab"
about.tags.new("seat"), about.tags.new("wood")
preview.image_size = 1, 2
preview.image_pixels_float = 0, 0, 1, 1, 1, 0, 0, 1
bpy.ops.wm.save_as_mainfile(filepath=folder + "/plain.blend", compress=False)
bpy.ops.wm.save_as_mainfile(filepath=folder + "/packed.blend", compress=True)
bpy.ops.wm.read_homefile(use_empty=True)
packed = {"pack": True} if bpy.app.version >= (5, 0) else {}
with data.libraries.load(folder + "/plain.blend", link=True, **packed) as (_, wanted):
    wanted.collections = ["Set"]
bpy.context.scene.collection.children.link(wanted.collections[0])
bpy.ops.wm.save_as_mainfile(filepath=folder + "/user.blend")
`

func assetsOf(t *testing.T, name string) (map[string]Asset, error) {
	found := map[string]Asset{}
	return found, Assets(t.Context(), name, func(a Asset) { found[a.Kind] = a })
}

func TestAssetsAreReadAsBlenderMarkedThem(t *testing.T) {
	for _, build := range []rig.Build{rig.Default, rig.Executable} {
		folder := t.TempDir()
		build.Script(t, library, folder)
		for _, name := range []string{"plain.blend", "packed.blend"} {
			found, err := assetsOf(t, filepath.Join(folder, name))
			require.NoError(t, err)
			assert.Len(t, found, 5)
			for kind, name := range map[string]string{"collection": "Set", "material": "Oak", "world": "Dusk", "node_group": "Moss"} {
				assert.Equal(t, name, found[kind].Name)
			}
			chair := found["object"]
			require.NotNil(t, chair.Preview)
			assert.Equal(t, color.NRGBA{R: 255, A: 255}, chair.Preview.At(0, 0))
			chair.Preview = nil
			assert.Equal(t, Asset{
				Kind: "object", Name: "Stuhl für zwei", CatalogID: "0f2a1e2c-77aa-4bcd-8e00-0123456789ab",
				Description: "Wide.", Author: "In house", Tags: []string{"seat", "wood"},
			}, chair)
		}
		found, err := assetsOf(t, filepath.Join(folder, "user.blend"))
		require.NoError(t, err)
		assert.Empty(t, found, "what a file takes from a library is not its own")
		checkDamage(t, filepath.Join(folder, "plain.blend"))
	}
}

// checkDamage has a cut always noticed, and other damage either noticed or harmless.
func checkDamage(t *testing.T, name string) {
	whole, err := os.ReadFile(name)
	require.NoError(t, err)
	// Most of a file is what no reader looks at.
	var marks []int
	for _, mark := range []string{"OBStuhl", "Wide.", "seat", "SDNANAME", "TLEN", "STRC"} {
		marks = append(marks, bytes.LastIndex(whole, []byte(mark)))
	}
	rapid.Check(t, func(r *rapid.T) {
		content, isCut := bytes.Clone(whole), rapid.Bool().Draw(r, "cut")
		if isCut {
			content = content[:rapid.IntRange(0, len(whole)-1).Draw(r, "length")]
		} else {
			at := rapid.SampledFrom(marks).Draw(r, "mark") + rapid.IntRange(-300, 300).Draw(r, "offset")
			copy(content[at:], rapid.SliceOfN(rapid.Byte(), 1, 16).Draw(r, "bytes"))
		}
		require.NoError(r, os.WriteFile(name, content, 0o600))
		_, err := assetsOf(t, name)
		isNoticed := bridge.Is(err, bridge.Corrupt) || bridge.Is(err, bridge.BadRequest)
		require.True(r, isNoticed || (err == nil && !isCut), "%v", err)
	})
}
