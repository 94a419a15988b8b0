//go:build linux

package soak

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// A scene has one object for each editor, who moves it a metre at a time. Its place counts the edits that took effect.
type scene []*editor

type editor struct {
	*soak
	name string
	rng  *rand.Rand
	// server is nil for the CLI, whose processes have no memory of the Blender that they last used.
	server *server
	// The object is between least and most. No crash can take it back beyond safe.
	safe, least, most int
	// An edit of unknown outcome may still be on its way. late counts them, until doubt more edits have been answered.
	late, doubt int
}

func newScene(s *soak, stdio, web *server) (all scene) {
	for name, server := range map[string]*server{"stdio": stdio, "http": web, "cli": nil} {
		s.Call("add_empty", fmt.Sprintf(`{"name": %q}`, name))
		all = append(all, &editor{soak: s, name: name, rng: dice("editor " + name), server: server})
	}
	s.Call("save_file", `{"path": "live.blend"}`)
	return all
}

func (all scene) actors() (actors []func()) {
	for _, e := range all {
		actors = append(actors, e.act)
	}
	return actors
}

func (all scene) settle() {
	for _, e := range all {
		e.await(func() string {
			if e.move() {
				return ""
			}
			return e.name + " still cannot edit"
		})
	}
}

func (e *editor) act() {
	switch roll := e.rng.IntN(100); {
	case roll < 2:
		if e.send("save_file", `{"overwrite": true}`).kind == "" {
			e.safe = e.least
			e.count("scene: saves")
		}
	case roll < 25:
		if e.send(pick(e.rng, "scene_info", "list_objects"), `{}`).kind == "" {
			e.count("scene: reads")
		}
	default:
		e.move()
	}
	if e.server == nil {
		pause(e.rng, 2*time.Second)
	}
	// The longer pauses let Blender write its recovery copy.
	pause(e.rng, pick(e.rng, 10*time.Millisecond, 50*time.Millisecond, 600*time.Millisecond))
}

// send runs a command, and widens the model by as much as an error says was lost.
func (e *editor) send(command, params string) (o outcome) {
	if e.server != nil {
		o = e.server.call("blender_"+command, params)
	} else {
		o = e.cli("call", command, params, "--timeout", patience.String())
	}
	e.expect(o)
	switch {
	case e.server == nil:
		// Only the first caller after a restart hears of it.
		if e.deadly {
			e.least = e.safe
		}
	case o.kind != "Restarted" || strings.Contains(o.message, "no finished edit was lost"):
	case strings.Contains(o.message, "; lost: ") && !strings.Contains(o.message, "may be lost"):
		e.least = max(e.safe, e.least-o.Int("error.details.lost.transform_object"))
	default:
		e.least = e.safe
	}
	return o
}

func (e *editor) move() bool {
	o := e.send("transform_object", fmt.Sprintf(`{"name": %q, "location": [1, 0, 0], "relative": true}`, e.name))
	if o.kind == killed || strings.Contains(o.message, "unknown") {
		e.late, e.doubt = e.late+1, 5
	}
	if o.kind != "" {
		return false
	}
	found := o.Int("location.0") - 1
	if found < e.least || found > e.most+e.late {
		e.fail("%s found %d of its edits in the scene; it should have %d to %d", e.name, found, e.least, e.most+e.late)
	}
	for range e.most - found {
		e.count("scene: edits lost in a crash")
	}
	if e.doubt--; e.doubt <= 0 {
		e.late = 0
	}
	e.least, e.most = found+1, found+1
	e.count("scene: edits by " + e.name)
	return true
}
