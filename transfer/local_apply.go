package transfer

import (
	"context"
	"errors"
	"io/fs"
)

func (l *local) apply(ctx context.Context, changes []change) ([]outcome, error) {
	from, to := cursor{project: l.root}, cursor{project: l.root}
	defer from.close()
	defer to.close()
	outcomes := make([]outcome, len(changes))
	for i, c := range changes {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		after, err := l.change(&from, &to, c)
		outcomes[i] = outcome{Stamp: after}.or(err)
	}
	return outcomes, nil
}

// change returns the stamp that the changed thing has afterwards.
func (l *local) change(from, to *cursor, c change) (stamp, error) {
	near := l.path(c.Name)
	switch {
	case near == "":
		return folder, nil
	case c.Do == mkdir:
		return folder, l.root.MkdirAll(near, 0o777)
	}
	at, err := from.at(near, false)
	switch {
	case errors.Is(err, fs.ErrNotExist) || (err == nil && at.stamp() != c.Replaces):
		return "", errChanged()
	case err != nil:
		return "", err
	case c.Do == remove:
		// A folder that still holds something, such as an excluded file, stays.
		if err := at.folder.Remove(at.name); c.Replaces != folder {
			return "", err
		}
		return at.stamp(), nil
	case c.Do != touch:
		if at, err = to.at(l.path(c.To), true); err != nil {
			return "", err
		}
		if c.Do == move && at.stamp() != "" {
			return "", errChanged()
		}
		if err := l.root.Rename(near, l.path(c.To)); err != nil || c.Do == rename {
			return at.stamp(), err
		}
	}
	err = at.setTimeAndMode(c.Stamp, at.name)
	return at.stamp().ifStill(c.Replaces.datedLike(c.Stamp)), err
}
