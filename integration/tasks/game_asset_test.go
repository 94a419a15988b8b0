package tasks

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

const barrelSides, barrelRings = 48, 24

// barrelOBJ returns a dense barrel with lids and UVs, as a scan or a sculpt would arrive.
func barrelOBJ() string {
	var text strings.Builder
	text.WriteString("o OldBarrel\ns 1\n")
	for ring := range barrelRings + 1 {
		up := float64(ring) / barrelRings
		radius := 0.3 + 0.08*math.Sin(up*math.Pi)
		for side := range barrelSides {
			sin, cos := math.Sincos(2 * math.Pi * float64(side) / barrelSides)
			fmt.Fprintf(&text, "v %f %f %f\n", radius*sin, up, radius*cos)
		}
		for side := range barrelSides + 1 {
			fmt.Fprintf(&text, "vt %f %f\n", float64(side)/barrelSides, up)
		}
	}
	corner := func(ring, side int) string {
		return fmt.Sprintf(" %d/%d", ring*barrelSides+side%barrelSides+1, ring*(barrelSides+1)+side+1)
	}
	var top, bottom strings.Builder
	for side := range barrelSides {
		for ring := range barrelRings {
			fmt.Fprintln(&text, "f"+corner(ring, side)+corner(ring, side+1)+corner(ring+1, side+1)+corner(ring+1, side))
		}
		top.WriteString(corner(barrelRings, side))
		bottom.WriteString(corner(0, barrelSides-side))
	}
	fmt.Fprintf(&text, "s off\nf%s\nf%s\n", &top, &bottom)
	return text.String()
}

// staveMap returns a PNG with a colour each for a barrel's wood, the gaps between its staves, and its hoops.
func staveMap(t *testing.T, wood, gap, hoop color.RGBA) []byte {
	const side = 128
	picture := image.NewRGBA(image.Rect(0, 0, side, side))
	for i := range side * side {
		x, y := i%side, i/side
		switch {
		case (y+18)%40 < 6:
			picture.Set(x, y, hoop)
		case x%8 == 0:
			picture.Set(x, y, gap)
		default:
			picture.Set(x, y, wood)
		}
	}
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, picture))
	return file.Bytes()
}

// gltf is the part of a glTF file's JSON that the test reads.
type gltf struct {
	Nodes     []struct{ Name string }
	Meshes    []struct{ Primitives []struct{ Indices int } }
	Accessors []struct{ Count int }
	Images    []struct{ URI string }
	Materials []rig.Object
}

func readGLB(t *testing.T, path string) gltf {
	const lengthAt, jsonAt = 12, 20
	data := []byte(rig.Read(t, path))
	length := binary.LittleEndian.Uint32(data[lengthAt:])
	var tree gltf
	require.NoError(t, json.Unmarshal(data[jsonAt:jsonAt+length], &tree))
	return tree
}

// "Import this barrel, give it the textures in that folder, and export a light version for my game."
func TestImportTextureAndExportAGameAsset(t *testing.T) {
	r := rig.Local(t)
	grey := func(value uint8) color.RGBA { return color.RGBA{value, value, value, 255} }
	flat := color.RGBA{128, 128, 255, 255}
	rig.Write(t, filepath.Join(r.Project, "barrel/barrel.obj"), barrelOBJ())
	for name, content := range map[string][]byte{
		"diff":   staveMap(t, color.RGBA{160, 95, 45, 255}, color.RGBA{50, 28, 12, 255}, grey(130)),
		"rough":  staveMap(t, grey(200), grey(255), grey(90)),
		"metal":  staveMap(t, grey(0), grey(0), grey(255)),
		"nor_gl": staveMap(t, flat, color.RGBA{190, 128, 238, 255}, flat),
	} {
		rig.Write(t, filepath.Join(r.Project, "barrel/maps", "oak_staves_"+name+"_1k.png"), content)
	}
	r.Call("new_file", `{"empty": true, "discard": true}`)

	work := begin(t, r)
	work.call("blender_upload", `{"local_path": "barrel"}`)
	work.find("import an OBJ model", "import_file")
	work.find("PBR textures from a folder", "create_pbr_material")
	work.find("fewer polygons with a decimate modifier", "add_modifier")
	work.find("export a glb for a game engine", "export_file")
	imported := work.call("run_tools", rig.Steps("import_file", `{"path": "barrel/barrel.obj"}`))
	name := imported.Get("steps.0.result.objects.0.name")
	exported := work.call("run_tools", rig.Steps(
		"create_pbr_material", fmt.Sprintf(`{"folder": "barrel/maps", "objects": [%q]}`, name),
		"add_modifier", fmt.Sprintf(`{"name": %q, "type": "DECIMATE", "settings": {"ratio": 0.25}}`, name),
		"export_file", `{"path": "game/barrel.glb"}`,
	)).Object("steps.2.result")
	work.call("blender_render_preview", `{"views": ["front", "corner"], "size": 480, "samples": 4}`)
	work.call("blender_download", fmt.Sprintf(`{"remote_path": %q}`, exported.Get("files.0")))

	assert.Greater(t, shareOf(work.picture, work.picture.Bounds(), isWarm), 0.1, "the wood is lit in an empty file")
	assert.Len(t, exported.Get("files"), 1)
	assert.Nil(t, exported.Get("lost"))

	path := filepath.Join(r.Project, "game/barrel.glb")
	assert.NotContains(t, rig.Read(t, path), r.Twin)
	file := readGLB(t, path)
	require.Len(t, file.Nodes, 1)
	assert.Equal(t, "OldBarrel", file.Nodes[0].Name)
	triangles := file.Accessors[file.Meshes[0].Primitives[0].Indices].Count / 3
	dense := 2*barrelSides*barrelRings + 2*(barrelSides-2)
	assert.InDelta(t, dense/4, triangles, 2)
	assert.EqualValues(t, triangles, exported.Get("triangles"))
	require.Len(t, file.Materials, 1)
	assert.NotNil(t, file.Materials[0].Get("normalTexture"))
	assert.NotNil(t, file.Materials[0].Get("pbrMetallicRoughness.baseColorTexture"))
	assert.NotNil(t, file.Materials[0].Get("pbrMetallicRoughness.metallicRoughnessTexture"))
	assert.Equal(t, make([]struct{ URI string }, 3), file.Images, "three pictures, all inside the file")
}
