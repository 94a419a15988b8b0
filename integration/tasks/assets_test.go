package tasks

import (
	"crypto/md5"
	"encoding/json"
	"fmt"
	"image"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// readBack opens a file in plain Blender, and prints what it holds and how much of a small render is Blender's
// magenta for a missing texture.
const readBack = `
import bpy, json, os, sys
import numpy as np
bpy.ops.wm.open_mainfile(filepath=sys.argv[-1])
scene, data = bpy.context.scene, bpy.data
paths = [image.filepath for image in data.images if image.filepath and not image.packed_file]
images = {path: os.path.isfile(bpy.path.abspath(path)) for path in paths}
scene.render.resolution_percentage, scene.cycles.samples, scene.render.filepath = 4, 2, bpy.app.tempdir + "a.png"
bpy.ops.render.render(write_still=True)
r, g, b, _ = np.array(data.images.load(scene.render.filepath).pixels).reshape(-1, 4).T
def credit(block): return block and [block.get(f"asset_{key}") for key in ("source", "author", "license")]
print("FOUND", json.dumps({
    "images": images, "libraries": len(data.libraries), "magenta": float(np.mean(np.minimum(r, b) > g + 0.25)),
    "places": {o.name: [round(v, 3) for v in o.matrix_world.translation] for o in scene.objects},
    "floor": credit(scene.objects["Floor"].active_material), "world": credit(scene.world),
    "credits": {o.name: credit(o) for o in scene.objects},
}))
`

func openAtHome(t *testing.T, file string) (found rig.Object) {
	_, printed, _ := strings.Cut(rig.Script(t, readBack, file), "FOUND ")
	require.NoError(t, json.NewDecoder(strings.NewReader(printed)).Decode(&found))
	assert.Zero(t, found["libraries"])
	assert.Zero(t, found["magenta"])
	return found
}

func filesIn(t *testing.T, folder string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// idOf returns the id of the first hit of a search that has a word in it.
func idOf(t *testing.T, found rig.Object, word string) string {
	hits, _ := found["assets"].([]any)
	for _, hit := range hits {
		if id := hit.(map[string]any)["id"].(string); strings.Contains(id, word) {
			return id
		}
	}
	require.Fail(t, "not found", "%s in %v", word, found)
	return ""
}

func TestDressASceneFromAnAssetLibrary(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	library := filepath.Join(r.Home, "My Assets")
	rig.Default.RunFile(t, "assets_library.py", library, r.Project)
	rig.Write(t, filepath.Join(r.Home, ".snail", "hosts.yaml"), "asset_libraries:\n  home: ~/My Assets\n")
	site := standInForPolyHaven(t, library)
	r.Setenv("POLY_HAVEN", site.URL)

	work := begin(t, r)
	work.call("blender_upload", `{"local_path": "room.blend"}`)
	work.call("blender_open_file", `{"path": "room.blend"}`)
	work.find("furnish a room from my asset library", "search_assets", "add_asset")
	found := work.call("run_tools", rig.Steps("search_assets", `{"query": "sofa, chairs, table, lamp, tiled floor, evening"}`)).
		Object("steps.0.result")
	sheet := work.picture
	add := func(word, how string) string { return fmt.Sprintf(`{"id": %q%s}`, idOf(t, found, word), how) }
	added := work.call("run_tools", rig.Steps(
		"add_asset", add("Couch", `, "location": [0, 1.2, 0]`),
		"add_asset", add("Armchair", `, "location": [-1.5, 0, 0], "rotation": [0, 0, 75]`),
		"add_asset", add("Coffee Table", `, "location": [0.1, 0, 0]`),
		"add_asset", add("Floor Lamp", `, "location": [1.4, 1.3, 0]`),
		"add_asset", add("floor_tiles", `, "objects": ["Floor"]`),
		"add_asset", add("evening", ""),
	))
	work.call("blender_render_preview", `{"size": 320, "samples": 8}`)
	work.call("blender_save_file", `{}`)
	work.call("blender_download", `{"remote_path": "room.blend"}`)

	assert.Equal(t, rig.Object{
		"id": "home/furniture/living.blend/object/Couch", "kind": "object", "catalog": "Furniture/Seating",
		"tags": []any{"sofa", "fabric"}, "description": "Seats three.",
	}, hitCalled(found, idOf(t, found, "Couch")))
	assert.Equal(t, "home/furniture/half.blend", found.Get("skipped.0.path"))
	assert.True(
		t,
		hasColour(sheet, func(r, g, b int) bool { return g > r+30 && b > r+30 && g > b-15 }),
		"the teal couch",
	)
	assert.NotContains(t, fmt.Sprint(added), "missing")
	assert.Zero(t, site.requests.Load(), "nothing asked for Poly Haven")
	copies := []string{
		"furniture/living.blend", "hdris/evening_sky.hdr", "materials/maps/oak.png", "materials/woods.blend",
		"textures/floor_tiles/floor_tiles_diff_1k.png", "textures/floor_tiles/floor_tiles_rough_1k.png",
	}
	assert.Equal(t, copies, filesIn(t, filepath.Join(r.Twin, "assets", "home")))

	// The command line has both tools, and a search of the copies' project shows no asset twice.
	listed := r.Call("search_assets", `{"catalog": "furniture"}`)
	assert.Equal(t, rig.Object{"Furniture/Seating": 2.0, "Furniture/Tables": 1.0}, listed.Object("catalogs"))
	assert.Contains(
		t,
		r.Fail("NotFound", "call", "add_asset", `{"id": "home/hdris/evening_ski.hdr"}`)["hint"],
		"evening_sky",
	)
	r.Fail("NotFound", "call", "add_asset", `{"id": "home/../shot/room.blend"}`)

	require.NoError(t, os.RemoveAll(library))
	room := openAtHome(t, filepath.Join(r.Project, "room.blend"))
	assert.Equal(t, rig.Object{
		"//assets/home/" + copies[1]: true, "//assets/home/" + copies[2]: true,
		"//assets/home/" + copies[4]: true, "//assets/home/" + copies[5]: true,
	}, room.Object("images"))
	assert.Equal(t, []any{-1.5, 0.0, 0.0}, room.Get("places.Armchair"))
	assert.Equal(t, []any{0.1, 0.0, 0.38}, room.Get("places.Coffee Table 0"))
	assert.Equal(t, []any{idOf(t, found, "Couch"), "In house", "CC0"}, room.Get("credits.Couch"))
	assert.Equal(t, idOf(t, found, "floor_tiles"), room.Get("floor.0"))

	t.Run("and then from Poly Haven", func(t *testing.T) { dressFromPolyHaven(t, r, work.client) })
}

func hitCalled(found rig.Object, id string) rig.Object {
	for _, hit := range found["assets"].([]any) {
		if hit := hit.(map[string]any); hit["id"] == id {
			return hit
		}
	}
	return nil
}

func hasColour(picture image.Image, is func(r, g, b int) bool) bool {
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if r, g, b, _ := picture.At(x, y).RGBA(); is(int(r>>8), int(g>>8), int(b>>8)) {
				return true
			}
		}
	}
	return false
}

func dressFromPolyHaven(t *testing.T, r *rig.Rig, client *rig.MCP) {
	found := client.Step("search_assets", `{"source": "polyhaven"}`)
	assert.Contains(t, found["credit"], "Powered by Poly Haven")
	client.Step("add_asset", fmt.Sprintf(`{"id": %q}`, idOf(t, found, "dusk")))
	client.Step("add_asset", fmt.Sprintf(`{"id": %q, "objects": ["Floor"]}`, idOf(t, found, "tiles")))
	sail := client.Step("add_asset", fmt.Sprintf(`{"id": %q, "location": [2, 0, 0]}`, idOf(t, found, "sail")))
	assert.Equal(t, []any{[]any{2.0, 0.0, 0.0}, []any{3.0, 0.0, 1.0}}, sail.Get("added.bounds"))
	client.Call("blender_save_file", `{}`)
	client.Call("blender_download", `{"remote_path": "room.blend"}`)

	room := openAtHome(t, filepath.Join(r.Project, "room.blend"))
	credit := func(id string) []any { return []any{"https://polyhaven.com/a/" + id, "First, Second", "CC0-1.0"} }
	assert.Equal(t, credit("dusk"), room["world"])
	assert.Equal(t, credit("tiles"), room["floor"])
	assert.Equal(t, credit("sail"), room.Get("credits.Sail"))
	for _, name := range []string{"dusk/2k/dusk_2k.hdr", "tiles/2k/tiles_diff_2k.png", "tiles/2k/tiles_rough_2k.png"} {
		assert.Equal(t, true, room.Object("images")["//assets/polyhaven/"+name], name)
	}
	assert.Contains(t, rig.Read(t, filepath.Join(r.Project, "assets/polyhaven/sail/2k/source.json")), "CC0-1.0")
}

type standIn struct {
	*httptest.Server
	requests atomic.Int32
}

// standInForPolyHaven serves an asset of each type as the API's documentation describes, with a library's pictures.
func standInForPolyHaven(t *testing.T, library string) *standIn {
	site, pages := &standIn{}, map[string]string{}
	site.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		site.requests.Add(1)
		assert.Regexp(t, "^snail/", request.UserAgent())
		if page, known := pages[request.URL.Path]; known {
			fmt.Fprint(w, page)
		} else {
			http.NotFound(w, request)
		}
	}))
	t.Cleanup(site.Close)
	file := func(content string) string {
		name := fmt.Sprintf("%x", md5.Sum([]byte(content)))
		pages["/"+name] = content
		return fmt.Sprintf(`{"url": "%s/%s", "md5": %[2]q, "size": %d}`, site.URL, name, len(content))
	}
	from := func(name string) string { return file(rig.Read(t, filepath.Join(library, name))) }
	const one, zero = "\x00\x00\x80\x3f", "\x00\x00\x00\x00"
	triangle := zero + zero + zero + one + zero + zero + zero + one + zero
	sail := rig.With(
		file(`{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"name": "Sail", "mesh": 0}],
		"meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}], "bufferViews": [{"buffer": 0, "byteLength": 36}],
		"accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
		"buffers": [{"uri": "parts/sail.bin", "byteLength": 36}]}`),
		`"include": {"parts/sail.bin": `+file(triangle)+"}",
	)
	pages["/files/sail"] = `{"gltf": {"2k": {"gltf": ` + sail + `}}}`
	pages["/files/dusk"] = `{"hdri": {"2k": {"hdr": ` + from(
		"hdris/evening_sky.hdr",
	) + `}}, "tonemapped": ` + file(
		"a",
	) + "}"
	pages["/files/tiles"] = fmt.Sprintf(`{"Diffuse": {"2k": {"png": %s}}, "Rough": {"2k": {"png": %s}}}`,
		from("textures/floor_tiles/floor_tiles_diff_1k.png"), from("textures/floor_tiles/floor_tiles_rough_1k.png"))
	var listed []string
	for kind, id := range []string{"dusk", "tiles", "sail"} {
		pages["/info/"+id] = fmt.Sprintf(`{"type": %d, "authors": {"Second": "Processing", "First": "All"}}`, kind)
		listed = append(listed, fmt.Sprintf("%q: %s", id, pages["/info/"+id]))
	}
	pages["/assets"] = "{" + strings.Join(listed, ",") + "}"
	return site
}
