package transfer

// Excluded says which of a transfer's paths a push would leave home, each by its far name and with the reason.
func Excluded(spec Spec) (map[string]string, error) {
	near, err := openLocal(spec)
	if err != nil {
		return nil, err
	}
	defer near.close()
	found, err := near.scan()
	if err != nil {
		return nil, err
	}
	reasons := map[string]string{}
	for _, remark := range found.skipped {
		reasons[remark.Path] = remark.Reason
	}
	return reasons, nil
}
