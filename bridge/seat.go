package bridge

import "sync"

// A Seat is one user's place at one Blender. It takes the first Blender that answers and is never moved
// silently, and it remembers that Blender's run, so that its user is told once of a restart. The zero value is ready.
type Seat struct {
	mu sync.Mutex
	at blenderRun
}

// A blenderRun is one start of one Blender.
type blenderRun struct {
	Blender  string `json:"blender,omitempty"`
	Instance string `json:"instance,omitempty"`
}

// Move sends later commands to the Blender called name, or to the service's choice if name is empty.
func (s *Seat) Move(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name != s.at.Blender {
		s.at = blenderRun{Blender: name}
	}
}

// Blender is the name of the Blender that commands go to, or empty if there is none yet.
func (s *Seat) Blender() string { return s.get().Blender }

func (s *Seat) get() blenderRun {
	if s == nil {
		return blenderRun{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.at
}

// follow notes who answered a request, unless a later reply or a move has come first.
func (s *Seat) follow(asked, answered blenderRun) {
	if s == nil || answered.Instance == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.at == asked {
		s.at = answered
	}
}
