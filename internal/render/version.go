package render

import (
	"fmt"

	"snail/bridge"
)

// A version of Blender is its major number times 100 plus its minor one, as a .blend's header has it.
type version int

// 5.0 changed the layout of a .blend, and of the older Blenders only 4.5 reads the new one.
const (
	firstWithNewLayout   version = 500
	firstToReadNewLayout version = 405
)

func (v version) String() string { return fmt.Sprintf("%d.%d", v/100, v%100) }

func parseVersion(text string) version {
	var major, minor int
	_, _ = fmt.Sscanf(text, "%d.%d", &major, &minor) // What cannot be read is older than any file.
	return version(major*100 + minor)
}

// oldEnough refuses a file that a newer Blender than the host's saved, unless the user accepts that and it can open.
func (d *draft) oldEnough(name string, savedBy version) error {
	opens := savedBy < firstWithNewLayout || d.blender >= firstToReadNewLayout
	if savedBy <= d.blender || (opens && d.accepts("version")) {
		return nil
	}
	err := bridge.Errorf(bridge.Unsupported, "%s", d.describeGap(name, savedBy))
	if !opens {
		return err.WithHint("%s; %s cannot open the file at all", d.upgradeAdvice(savedBy), d.blender)
	}
	return err.WithHint("%s; --accept version tries anyway", d.upgradeAdvice(savedBy))
}

func (d *draft) describeGap(name string, savedBy version) string {
	return fmt.Sprintf(
		"%s was saved by Blender %s, and %s has Blender %s",
		name,
		savedBy,
		d.host.Settings.Name,
		d.blender,
	)
}

// upgradeAdvice says how the host gets another Blender. snail installs none where the settings choose one.
func (d *draft) upgradeAdvice(wanted version) string {
	settings := d.host.Settings
	install := fmt.Sprintf("`snail up %s --blender %s`", settings.Name, wanted)
	switch {
	case settings.Address != "":
		return fmt.Sprintf("start the service of %s from Blender %s", settings.Name, wanted)
	case settings.Blender != "":
		return fmt.Sprintf("point the `blender` setting of %s at a Blender %s, or remove that setting and run %s",
			settings.Name, wanted, install)
	default:
		return "install it there with " + install
	}
}

// versionWarning says what is lost if a file was accepted in spite of its version.
func (d *draft) versionWarning() []Finding {
	name, savedBy := d.tooNew(d.blender)
	if name == "" {
		return nil
	}
	message := d.describeGap(name, savedBy) + ", which drops the nodes and settings that it does not know"
	if savedBy >= firstWithNewLayout && d.blender < firstWithNewLayout {
		message += "; File Output nodes write no passes, and the compositor's picture may differ"
	}
	return []Finding{{"warning", "version", message, bridge.Hintf("%s", d.upgradeAdvice(savedBy))}}
}
