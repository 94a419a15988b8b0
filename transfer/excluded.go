package transfer

// Excluded says which of a transfer's paths a push would leave home, each by its far name and with the reason.
func Excluded(spec Spec) (map[string]string, error) {
	found, err := scanNear(spec)
	if err != nil {
		return nil, err
	}
	reasons := map[string]string{}
	for _, remark := range found.skipped {
		reasons[remark.Path] = remark.Reason
	}
	return reasons, nil
}

// Sendable lists the files that a push would send, each with its [Stamp]. It also names the links and the folders
// that cannot be read, whose files are therefore not listed.
func Sendable(spec Spec) (files map[string]string, passedOver []Remark, err error) {
	found, err := scanNear(spec)
	if err != nil {
		return nil, nil, err
	}
	files = map[string]string{}
	for name, s := range found.tree {
		switch {
		case s.isFile():
			files[name] = string(s)
		case s == symlink:
			passedOver = append(passedOver, Remark{name, "it is a link, which is never followed"})
		case s == unreadable:
			passedOver = append(passedOver, Remark{name, "it cannot be read"})
		}
	}
	return files, passedOver, nil
}

func scanNear(spec Spec) (*view, error) {
	near, err := openLocal(spec)
	if err != nil {
		return nil, err
	}
	defer near.close()
	return near.scan()
}
