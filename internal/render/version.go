package render

import (
	"fmt"

	"snail/bridge"
	"snail/internal/render/job"
)

// A version of Blender is its major number times 100 plus its minor one, as a .blend's header has it.
type version int

// 5.0 changed the layout of a .blend, and of the older Blenders only 4.5 reads the new one.
const (
	firstWithNewLayout   version = 500
	firstToReadNewLayout version = 405
)

func (v version) String() string { return fmt.Sprintf("%d.%d", v/100, v%100) }

// oldEnough refuses a file that a newer Blender than the host's saved, unless the user accepts that and it can open.
// A dry run opens it too, in order to make the other checks.
func (d *draft) oldEnough(name string, savedBy version) error {
	opens := savedBy < firstWithNewLayout || d.blender >= firstToReadNewLayout
	if savedBy <= d.blender || (opens && (d.Options.Accepts("version") || d.Options.DryRun)) {
		return nil
	}
	err := bridge.Errorf(bridge.Unsupported, "%s", d.describeGap(name, savedBy))
	if !opens {
		return err.WithHint("%s; %s cannot open the file at all", d.upgradeAdvice(savedBy), d.blender)
	}
	return err.WithHint("%s; %s tries anyway", d.upgradeAdvice(savedBy), bridge.Option("accept", "version"))
}

func (d *draft) describeGap(name string, savedBy version) string {
	return fmt.Sprintf("%s was saved by Blender %s, and %s has Blender %s",
		name, savedBy, d.host.Settings.Name, d.blender)
}

// upgradeAdvice says how the host gets another Blender. snail installs none where the settings choose one.
func (d *draft) upgradeAdvice(wanted version) bridge.Hint {
	settings := d.host.Settings
	install := bridge.Command("up", settings.Name).With(bridge.Option("blender", wanted.String()))
	switch {
	case settings.Address != "":
		return bridge.Hintf("start the service of %s from Blender %s", settings.Name, wanted)
	case settings.Blender != "":
		return bridge.Hintf("point the `blender` setting of %s at a Blender %s, or remove that setting and run %s",
			settings.Name, wanted, install)
	default:
		return bridge.Hintf("install it there with %s", install)
	}
}

// versionWarning says what is lost if a file was opened in spite of its version.
func (d *draft) versionWarning() []job.Finding {
	name, savedBy := d.snapshot.tooNew(d.blender)
	if name == "" {
		return nil
	}
	message := d.describeGap(name, savedBy) + ", which drops the nodes and settings that it does not know"
	if savedBy >= firstWithNewLayout && d.blender < firstWithNewLayout {
		message += "; File Output nodes write no passes, and the compositor's picture may differ"
	}
	finding := job.Finding{Level: job.Warning, Check: "version", Message: message, Hint: d.upgradeAdvice(savedBy)}
	if !d.Options.Accepts("version") {
		finding.Level = job.Error
		finding.Hint = bridge.Hintf("%s; %s tries anyway", finding.Hint, bridge.Option("accept", "version"))
	}
	return []job.Finding{finding}
}

// sameBlender refuses hosts whose Blenders differ, since their frames would.
func (s *submission) sameBlender() error {
	first := s.drafts[0]
	for _, d := range s.drafts[1:] {
		if d.blender == first.blender || s.Options.Accepts("version") {
			continue
		}
		older := first
		if d.blender < first.blender {
			older = d
		}
		return bridge.Errorf(bridge.Unsupported, "%s has Blender %s and %s has %s, so their frames would differ",
			first.host.Settings.Name, first.blender, d.host.Settings.Name, d.blender).
			WithHint("%s, or add %s", older.upgradeAdvice(max(first.blender, d.blender)), bridge.Option("accept", "version"))
	}
	return nil
}
