package host

import (
	"fmt"
	"slices"

	"snail/addon"
)

// newestTested is the last series of Blender that snail's tests run, such as "5.3".
func newestTested() string {
	tested := addon.TestedBlenders()
	return tested[len(tested)-1]
}

// isNewerSeries reports whether a version, such as "5.4.0 Alpha", belongs to a later series than the other.
func isNewerSeries(version, other string) bool {
	return slices.Compare(series(version), series(other)) > 0
}

// series is a version's major and minor number.
func series(version string) []int {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // What is no version comes before every series.
	return []int{major, minor}
}
