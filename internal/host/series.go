package host

import (
	"fmt"

	"snail/addon"
)

// newestTested is the last series of Blender that snail's tests run, such as "5.3".
func newestTested() string {
	tested := addon.TestedBlenders()
	return tested[len(tested)-1]
}

// Series makes one number of a version's major and minor ones: 504 of "5.4.0 Alpha", and 0 of what is no version.
func Series(version string) int {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	return major*100 + minor
}
