// Package version says which snail this is.
//
// The number is the add-on's, and the rest is what the go command recorded, so no build needs linker flags.
package version

import (
	"runtime"
	"runtime/debug"

	"snail/addon"
)

// Info describes a build.
type Info struct {
	// Version is the bare number, such as 1.2.0, only for a build of that tag. Others are 1.2.0+dev.COMMIT.
	Version string `json:"version"`
	// Commit is empty if the source was no git checkout. Modified says that it had uncommitted changes.
	Commit   string `json:"commit"`
	Modified bool   `json:"modified"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	// Addon is the version that Blender shows, and AddonBuild the digest that a host reports.
	Addon      string `json:"addon"`
	AddonBuild string `json:"addon_build"`
}

// Current describes the running binary.
func Current() Info {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		build = &debug.BuildInfo{}
	}
	return describe(build)
}

func describe(build *debug.BuildInfo) Info {
	info := Info{
		Version: addon.Version(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Addon: addon.Version(), AddonBuild: addon.Digest(),
	}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			info.Commit = setting.Value
		case "vcs.modified":
			info.Modified = setting.Value == "true"
		}
	}
	if build.Main.Version != "v"+info.Version {
		if info.Version += "+dev"; info.Commit != "" {
			info.Version += "." + info.Commit[:min(len(info.Commit), 7)]
		}
	}
	return info
}
