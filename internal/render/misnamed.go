package render

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"snail/bridge"
	"snail/internal/config"
)

// requireScene refuses a name that is no file of the project, and says what may have been meant.
func requireScene(project, file string) error {
	info, err := os.Stat(filepath.Join(project, file))
	if err != nil {
		return errNoScene(project, file)
	}
	if !info.IsDir() {
		return nil
	}
	folder := bridge.Errorf(bridge.BadRequest, "%s is a folder", file)
	if scenes := scenesIn(project, file); scenes != nil {
		return folder.WithHint("name a .blend file in it, such as %q", path.Join(file, scenes[0]))
	}
	return folder.WithHint("name a .blend file")
}

func errNoScene(project, file string) error {
	folder, name := path.Split(file)
	if path.Ext(name) == "" {
		name += ".blend"
	}
	var meant string
	if nearest := config.Nearest(name, scenesIn(project, folder)); nearest != "" {
		meant = folder + nearest
	} else {
		meant = sameNameBelow(project, name)
	}
	err := bridge.Errorf(bridge.NotFound, "there is no %s in %s", file, project)
	pull := bridge.Command("transfer pull", file)
	switch {
	case meant != "":
		return err.WithHint("did you mean %q? If it was saved on the host, %s fetches it", meant, pull)
	case !isBlendName(file):
		return err.WithHint("name only .blend files; a machine goes in %s, and frames in %s",
			bridge.Option("host"), bridge.Option("frames", "1,5,9-12"))
	}
	return err.WithHint("if it was saved on the host, %s fetches it", pull)
}

func scenesIn(project, folder string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(project, folder)) // A folder that cannot be read has nothing to suggest.
	for _, entry := range entries {
		if isBlendName(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// sameNameBelow finds a scene of this name in the project's top folders, where shots are kept.
func sameNameBelow(project, name string) string {
	for _, pattern := range []string{"*.blend", "*/*.blend", "*/*/*.blend"} {
		scenes, _ := fs.Glob(os.DirFS(project), pattern) // The patterns are sound.
		for _, scene := range scenes {
			if path.Base(scene) == name {
				return scene
			}
		}
	}
	return ""
}
