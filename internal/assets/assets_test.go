package assets

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/transfer"
)

// A laptop has the project shot, and the libraries props and scans. No host is ever reached.
type laptop struct {
	*Browser
	t    *testing.T
	home string
}

func newLaptop(t *testing.T, polyHaven string) laptop {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Setenv("HOME", home)
	l := laptop{t: t, home: home}
	l.write(".snail/hosts.yaml", "asset_libraries: {props: ~/props, scans: ~/scans}")
	l.write("shot/notes.txt", "")
	c, err := config.Load(config.Flags{Project: l.path("shot")}, []string{config.Prefix + "POLY_HAVEN=" + polyHaven})
	require.NoError(t, err)
	h, err := host.Open(c, "", host.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { h.Close() })
	l.Browser = &Browser{Config: c, Host: h}
	return l
}

func (l laptop) path(name string) string { return filepath.Join(l.home, name) }

func (l laptop) write(name, content string) {
	require.NoError(l.t, os.MkdirAll(filepath.Dir(l.path(name)), 0o755))
	require.NoError(l.t, os.WriteFile(l.path(name), []byte(content), 0o644))
}

func (l laptop) read(name string) string {
	content, err := os.ReadFile(l.path(name))
	require.NoError(l.t, err)
	return string(content)
}

func (l laptop) search(q Query) (ids []string, found *Found) {
	found, err := l.Search(l.t.Context(), q)
	require.NoError(l.t, err)
	for _, hit := range found.Assets {
		ids = append(ids, hit.ID)
	}
	return ids, found
}

// fetch does the part of [Browser.Add] that comes before the host.
func (l laptop) fetch(request Request) (*addition, asset, error) {
	store, err := l.openStore()
	require.NoError(l.t, err)
	l.t.Cleanup(func() { store.root.Close() })
	a := &addition{Browser: l.Browser, Request: request, store: store, libraries: l.libraries()}
	a.source.Moved = map[string]string{}
	found, err := a.fetch(l.t.Context())
	require.NoError(l.t, config.WriteState(store.copiesFile, copiesVersion, store.copies))
	return a, found, err
}

func smallPNG(t *testing.T) string {
	var encoded bytes.Buffer
	require.NoError(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 4, 4))))
	return encoded.String()
}

// redPanorama is 8 by 4 pixels, with each channel of a row in one run.
var redPanorama = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 4 +X 8\n" +
	strings.Repeat("\x02\x02\x00\x08\x88\xff\x88\x00\x88\x00\x88\x80", 4)

func startOfEXR(width, height int32) string {
	window, _ := binary.Append(nil, binary.LittleEndian, []int32{16, 0, 0, width - 1, height - 1})
	return "\x76\x2f\x31\x01\x02\x00\x00\x00dataWindow\x00box2i\x00" + string(window)
}

func TestASearchOffersOnlyWhatMayLeaveAndNamesWhatItSkips(t *testing.T) {
	l := newLaptop(t, "off")
	for name, content := range map[string]string{
		"props/seats/ArmChair_01.glb": "", "props/seats/stool.obj": "", "props/chair.stl": "",
		"props/sky/red.hdr": redPanorama, "props/sky/blue.exr": startOfEXR(64, 32),
		"props/junk.blend": "version https://git-lfs", "props/.snailignore": "client/", "props/client/chair.glb": "",
		"shot/renders/0001.exr": startOfEXR(1920, 1080), "shot/assets/props/chair.stl": "", "shot/own.ply": "",
		"elsewhere/chair.glb": "",
	} {
		l.write(name, content)
	}
	require.NoError(t, os.Symlink(l.path("elsewhere"), l.path("props/link")))

	ids, found := l.search(Query{Words: "the chairs"})
	assert.Equal(t, []string{"props/chair.stl", "props/seats/ArmChair_01.glb"}, ids)
	assert.Equal(t, []transfer.Remark{
		{Path: "scans", Reason: "the folder " + l.path("scans") + " is not there"},
		{Path: "props/junk.blend", Reason: "it is not a .blend file"},
		{Path: "props/link", Reason: "it is a link, which is never followed"},
	}, found.Skipped)
	assert.Nil(t, found.Sheet)
	ids, found = l.search(Query{Kind: "World"})
	assert.Equal(t, []string{"props/sky/blue.exr", "props/sky/red.hdr"}, ids)
	sheet, err := decode(bytes.NewReader(found.Sheet))
	require.NoError(t, err)
	red, green, _, _ := sheet.At(thumbnailSide*3/2, thumbnailSide/2).RGBA()
	assert.Greater(t, red, 4*green+0x4000)
	ids, found = l.search(Query{Catalog: "SEATS/", Limit: 1})
	assert.Equal(t, []any{1, 1}, []any{len(ids), found.More})
	ids, _ = l.search(Query{Source: "project"})
	assert.Equal(t, []string{"project/own.ply"}, ids)
	_, found = l.search(Query{Words: "dragon"})
	assert.Equal(t, map[string]int{"seats": 2, "sky": 2}, found.Catalogs)

	var read int64
	l.Progress = func(_, total int64, _ string) { read = total }
	l.search(Query{})
	assert.Zero(t, read, "a second search reads no file")
	l.write("props/sky/blue.exr", startOfEXR(100, 100)+" ")
	ids, _ = l.search(Query{Kind: "hdri"})
	assert.Equal(t, []any{int64(1), []string{"props/sky/red.hdr"}}, []any{read, ids})

	for kind, q := range map[bridge.Type]Query{
		bridge.BadRequest: {Kind: "materal"}, bridge.NotFound: {Source: "prop"}, bridge.Forbidden: {Source: "Poly Haven"},
	} {
		_, err := l.Search(t.Context(), q)
		assert.True(t, bridge.Is(err, kind), "%v", err)
	}
	for _, id := range []string{"props/client/chair.glb", "props/link/chair.glb", "props/../elsewhere/chair.glb"} {
		_, _, err := l.fetch(Request{ID: id})
		assert.Error(t, err, id)
	}
	_, _, err = l.fetch(Request{ID: "props/sky/red.hdr", Placement: Placement{Scale: 2}})
	assert.True(t, bridge.Is(err, bridge.BadRequest))
	assert.NoDirExists(t, l.path("shot/assets/props/sky"))
}

func TestTextureSetsAreToldApartByTheirColourMaps(t *testing.T) {
	want := []textureSet{
		{"Lamp", []string{"a/Lamp_Base_Color.png", "a/Lamp_Normal_DirectX.png"}},
		{"Metal004_1K-PNG", []string{"a/Metal004_1K-PNG_Color.png", "a/Metal004_1K-PNG_Roughness.png"}},
		{"Tiles05", []string{"a/Tiles05_COL_VAR1_3K.jpg", "a/Tiles05_COL_VAR2_3K.jpg", "a/Tiles05_NRM_3K.jpg"}},
		{"color_wall", []string{"a/color_wall_diff_2k.jpg", "a/color_wall_nor_gl_2k.exr"}},
		{"oak_dark", []string{"a/oak_dark_diff.png", "a/oak_dark_rough.png"}},
		{"oak", []string{"a/oak_diff.png", "a/oak_rough.png"}},
		{"moss", []string{"moss/albedo.png", "moss/normal.png"}},
		{"skin", []string{"u/skin_BaseColor.1001.png", "u/skin_BaseColor.1002.png", "u/skin_Height.1001.png"}},
	}
	names := []string{"a/lone_color.png", "a/oak_notes.txt", "a/protocol.png", "a/protocol_2.png"}
	for _, set := range want {
		names = append(names, set.files...)
	}
	assert.Equal(t, want, textureSets(slices.Sorted(slices.Values(names))))
}

func TestAModelBringsWhatItNamesAndNoEditedCopyIsReplaced(t *testing.T) {
	l := newLaptop(t, "off")
	l.write("props/vase/source/vase.obj", "mtllib vase.mtl\n")
	l.write("props/vase/source/vase.mtl", "map_Kd C:\\old\\blue glaze.png\nmap_Ks my%20shine.png")
	for _, name := range []string{"blue glaze.png", "my shine.png", "aze.png", "unused.png"} {
		l.write("props/vase/textures/"+name, "first")
	}
	request, copies := Request{ID: "props/vase/source/vase.obj"}, "assets/props/vase/"
	_, found, err := l.fetch(request)
	require.NoError(t, err)
	glaze, shine := copies+"textures/blue glaze.png", copies+"textures/my shine.png"
	assert.Equal(t, []string{copies + "source/vase.obj", copies + "source/vase.mtl", glaze, shine}, found.files)

	l.write("shot/"+shine, "retouched")
	l.write("props/vase/textures/my shine.png", "second")
	l.write("props/vase/textures/blue glaze.png", "second")
	a, _, err := l.fetch(request)
	require.NoError(t, err)
	assert.Equal(t, []string{"second", "retouched"}, []string{l.read("shot/" + glaze), l.read("shot/" + shine)})
	assert.Equal(t, []string{shine}, a.store.kept)

	require.NoError(t, os.RemoveAll(l.path("shot/assets")))
	require.NoError(t, os.Symlink(l.path("props"), l.path("shot/assets")))
	_, _, err = l.fetch(request)
	assert.Error(t, err)
	assert.NoDirExists(t, l.path("props/props"))
}

func TestAHostGetsOnlyMediaFromTheProjectAndTheLibraries(t *testing.T) {
	l := newLaptop(t, "off")
	for _, name := range strings.Fields(`props/a.stl props/maps/a.png props/notes.txt props/fire/f1.png props/fire/f2.png
		props/fire/other.png props/.git/a.png scans/b.png scans/c.png shot/d.png photos/me.png`) {
		l.write(name, "")
	}
	require.NoError(t, os.Symlink(l.path("photos/me.png"), l.path("props/me.png")))
	a, _, err := l.fetch(Request{ID: "props/a.stl"})
	require.NoError(t, err)
	for _, n := range []need{
		{Folder: "/twin/assets/props/maps", FromTwin: "assets/props/maps", Name: "a.png"},
		{Folder: "/twin/assets/props/fire", FromTwin: "assets/props/fire", Name: "f1.png", Sequence: true},
		{Folder: "/twin/assets/scans", FromTwin: "assets/scans", Name: "b.png"},
		{Folder: l.path("scans"), FromTwin: "../../scans", Name: "c.png"},
		{Folder: l.path("shot"), FromTwin: "../../shot", Name: "d.png"},

		{Folder: l.path("photos"), FromTwin: "../photos", Name: "me.png"},
		{Folder: l.path("props"), FromTwin: "assets/props", Name: "../photos/me.png"},
		{Folder: l.path("props"), FromTwin: "assets/props", Name: "me.png"},
		{Folder: l.path("props"), FromTwin: "assets/props", Name: "notes.txt"},
		{Folder: l.path("props/.git"), Name: "a.png"},
	} {
		require.NoError(t, a.meet(n))
	}
	assert.ElementsMatch(t, strings.Fields(`assets/props/a.stl assets/props/maps/a.png assets/props/fire/f1.png
		assets/props/fire/f2.png assets/scans/b.png assets/scans/c.png d.png`), a.store.unsent)
	assert.Equal(t, map[string]string{l.path("scans"): "assets/scans", l.path("shot"): "."}, a.source.Moved)
	assert.Len(t, a.missing, 5)
}

func TestCatalogsAreReadAsEditorsSaveThem(t *testing.T) {
	l := newLaptop(t, "off")
	l.write("cats", "\ufeff# UUID:path:name\r\n\r\nVERSION 1\r\n0F2A-01: Möbel/Stühle/ :Möbel-Stühle\r\n0f2a-02:Lamps")
	catalogs := map[string]string{}
	require.NoError(t, addCatalogs(catalogs, l.path("cats")))
	assert.Equal(t, []string{"Möbel/Stühle", "Lamps"}, []string{catalogs["0f2a-01"], catalogs["0f2a-02"]})
}

func TestADamagedPanoramaGivesAPictureOrAnError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := []byte(redPanorama)
		copy(
			content[rapid.IntRange(30, len(content)).Draw(t, "at"):],
			rapid.SliceOfN(rapid.Byte(), 0, 6).Draw(t, "bytes"),
		)
		if picture, err := decodeRadiance(bytes.NewReader(content)); err == nil {
			require.False(t, picture.Bounds().Empty())
		}
	})
}
