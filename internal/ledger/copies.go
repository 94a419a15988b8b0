package ledger

import "slices"

// Recognise returns what a host says is in its twin, with its origin if it is a copy of a render in history.
func (o Occupant) Recognise(history []Render) Occupant {
	o.Untouched = o.Untouched && o.Origin != nil
	for _, render := range history {
		if render.ID == o.ID && (!o.Untouched || outranks(render.Origin, *o.Origin)) {
			o.Origin, o.Untouched = &render.Origin, true
		}
	}
	return o
}

// IsAmong reports whether an untouched file is one of the renders, from the same job.
func (o Occupant) IsAmong(renders []Render) bool {
	return slices.ContainsFunc(renders, func(r Render) bool { return r.ID == o.ID && r.Origin.Job == o.Origin.Job })
}
