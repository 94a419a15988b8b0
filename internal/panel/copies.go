package panel

import (
	"os"
	"path/filepath"
	"time"

	"snail/internal/config"
)

// A folder that is this old is of a Blender that was closed or has crashed.
const folderLife = 7 * 24 * time.Hour

// RemoveCopy deletes a saved copy of the open scene, if it is in one of the folders that the add-on makes for a render.
// It clears the old ones of those too. What cannot be removed is tried again the next time.
func RemoveCopy(c *config.Config, scene string) {
	all := c.State("panel")
	if filepath.Dir(filepath.Dir(scene)) == all {
		_ = os.Remove(scene)
	}
	config.RemoveOlder(all, folderLife)
}
